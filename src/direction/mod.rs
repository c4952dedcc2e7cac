//! Direction learners: their actions are bounded.

pub mod exp_weights;
pub mod gradient_descent;
pub mod perturbed_gradient;
pub mod tracker;
