//! Direction learners: their actions are bounded.

pub mod exp_weights;
