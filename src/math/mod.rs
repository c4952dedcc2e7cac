//! Numerical building blocks. Nothing here knows what a learner is.

pub mod bessel;
pub mod elementary;
pub mod lanes;
pub mod low_rank;
pub mod random;
pub mod solve;
pub mod sum;
pub mod tilted_ball;
pub mod vector;

#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
