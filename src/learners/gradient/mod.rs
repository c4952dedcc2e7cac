//! Gradient descent, from gradients and from bandit feedback.

pub mod descent;
pub mod perturbed;

pub use descent::OnlineGradientDescent;
pub use perturbed::PerturbedGradient;
