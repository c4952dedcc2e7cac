//! Learners made of other learners.

mod scale_direction;
pub mod team;
mod uniform_sampling;

pub use scale_direction::ScaleDirection;
pub use uniform_sampling::UniformSampling;
