//! The parts that only the baselines use. [`crate::recipes::baselines`] tunes and assembles them.

mod ader;
mod bandit_over_bandit;
mod beta_thompson;
mod corral;
mod discounted_ucb;
mod dynamic_mirror;
mod exp3s;
mod mirror_descent;
mod one_point;
mod scrible;
pub mod spsa;
mod tallies;
mod thompson;

pub use ader::Ader;
pub use bandit_over_bandit::BanditOverBandit;
pub use beta_thompson::BetaThompson;
pub use corral::Corral;
pub use discounted_ucb::DiscountedUcb;
pub use dynamic_mirror::DynamicMirror;
pub use exp3s::Exp3S;
pub use mirror_descent::MirrorDescent;
pub use one_point::{OnePoint, Perturbation};
pub use scrible::Scrible;
pub use spsa::Spsa;
pub use thompson::Thompson;

use crate::learner::{Declaration, Feedback};

/// For actions in the unit ball, with that many notes to a play.
fn on_unit_ball(dim: usize, notes: usize) -> Declaration {
    Declaration::new(dim, Feedback::Bandit, Some(1.0), notes)
}

/// The index that lies at `position` when the probabilities are laid end to end.
#[inline(always)]
fn index_at(probabilities: impl ExactSizeIterator<Item = f64>, position: f64) -> usize {
    let (last, mut end) = (probabilities.len() - 1, 0.0);
    let passed = probabilities.map(|probability| {
        end += probability;
        usize::from(end <= position)
    });
    passed.sum::<usize>().min(last)
}
