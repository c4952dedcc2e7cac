//! Learning from bandit feedback in a changing world.
//!
//! Each module uses only those declared above it.

#![forbid(unsafe_code)]

mod constants;
pub mod error;

pub mod saved;

pub mod math;

pub mod choice;
pub mod sets;

pub mod learner;

pub mod player;

pub mod filter;

pub mod features;

pub mod combine;

pub mod learners;

pub mod recipes;

pub mod spec;

pub mod checkpoint;

pub mod sim;

#[cfg(feature = "python")]
mod python;
