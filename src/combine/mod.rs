//! Learners made of other learners.

mod scale_direction;
mod uniform_sampling;

pub use scale_direction::ScaleDirection;
pub use uniform_sampling::UniformSampling;
