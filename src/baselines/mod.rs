//! The parts that only the baselines use. [`crate::recipes::baselines`] tunes and assembles them.

pub mod ader;
pub mod bandit_over_bandit;
pub mod corral;
pub mod dynamic_mirror;
pub mod exp3s;
pub mod mirror_descent;
pub mod one_point;
pub mod scrible;
pub mod thompson;

use crate::learner::{Declaration, Feedback};
use crate::math::lanes::width;

/// For actions in the unit ball, with `notes` more lanes to a play.
fn on_unit_ball(dim: usize, notes: usize) -> Declaration {
    let play_len = width(dim) + notes;
    Declaration {
        dim,
        feedback: Feedback::Bandit,
        max_norm: Some(1.0),
        play_len,
        ..Declaration::default()
    }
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
