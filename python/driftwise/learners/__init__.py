"""The classes of the native learners. Their arithmetic is all in the Rust core."""
