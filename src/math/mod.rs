//! Numerical building blocks. Nothing here knows what a learner is.

pub mod basis;
pub mod bessel;
pub mod eigen;
pub mod elementary;
pub mod lanes;
pub mod low_rank;
pub mod quad;
pub mod random;
pub mod solve;
pub mod sum;
pub mod table;
pub mod tilted_ball;
pub mod vector;

/// One instruction, where `f64::max` takes several to treat NaN specially.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// Unlike `clamp`, it never panics, and takes NaN for the lowest.
#[inline(always)]
pub fn between(value: f64, low: f64, high: f64) -> f64 {
    smaller(larger(value, low), high)
}

#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
