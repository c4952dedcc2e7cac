//! The learners that have arithmetic of their own.

pub mod baselines;
pub mod chooser;
pub mod exp_weights;
pub mod gradient;
pub mod scale;
pub mod tracker;
pub mod tuner;
