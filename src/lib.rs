//! Learning from bandit feedback in a changing world.
//!
//! Each module uses only those declared above it.

#![forbid(unsafe_code)]

pub mod error;

pub mod math;

pub mod learner;
pub mod player;

pub mod checkpoint;

pub mod scale;

pub mod direction;

pub mod combine;

pub mod baselines;

pub mod recipes;

pub mod sim;

#[cfg(feature = "python")]
mod python;
