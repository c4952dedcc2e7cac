//! Format version 2, which held each filter of a tracker, a chooser or a tuner.
//!
//! These types name only the fields that are read, and never change. Each mixture of filters becomes
//! its mean and covariance. Every other learner is saved as it was then.

mod chooser;
pub mod tracker;
mod tuner;

use serde::Deserialize;

use crate::error::{Result, ensure};
use crate::saved;

#[derive(Deserialize)]
pub enum State {
    Tracker(Box<tracker::Tracker>),
    Chooser(Box<chooser::Chooser>),
    Tuner(Box<tuner::Tuner>),
    #[serde(untagged)]
    Unchanged(saved::State),
}

pub fn migrate(player: saved::Player<State>) -> Result<saved::Player> {
    let saved::Player { learner, rounds, pending, tickets, columns } = player;
    Ok(saved::Player { learner: migrate_learner(learner)?, rounds, pending, tickets, columns })
}

fn migrate_learner(
    saved::Learner { state, parts }: saved::Learner<State>,
) -> Result<saved::Learner> {
    let state = match state {
        State::Tracker(tracker) => saved::State::Tracker(Box::new(tracker.migrate()?)),
        State::Chooser(chooser) => saved::State::Chooser(Box::new(chooser.migrate())),
        State::Tuner(tuner) => saved::State::Tuner(Box::new(tuner.migrate()?)),
        State::Unchanged(state) => state,
    };
    Ok(saved::Learner {
        state,
        parts: parts.into_iter().map(migrate_learner).collect::<Result<_>>()?,
    })
}

/// The time of a large residual, the residual, and the action.
type Event = (u64, f64, Vec<f64>);

#[derive(Default, Deserialize)]
pub struct Tails {
    recent: Vec<Event>,
    is_lopsided: bool,
}

impl Tails {
    fn migrate(self, unit: f64) -> saved::LargeResiduals {
        let recent =
            self.recent.into_iter().map(|(time, residual, action)| (time, unit * residual, action));
        saved::LargeResiduals { recent: recent.collect(), count_in_full: self.is_lopsided }
    }
}

/// Each filter has a weight, a mean and a covariance, which is a triangle or else a diagonal.
fn collapse(filters: &[(f64, saved::Normal)]) -> Result<saved::Normal> {
    let sizes = |(_, one): &(f64, saved::Normal)| (one.mean.len(), one.covariance.len());
    ensure!(
        filters.first().is_some_and(
            |first| first.1.fits() && filters.iter().all(|one| sizes(one) == sizes(first))
        ),
        "a filter has the wrong size"
    );
    Ok(saved::Normal::of_mixture(filters))
}
