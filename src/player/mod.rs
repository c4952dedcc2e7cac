//! The protocol that users see: act, then update or forfeit. A refused call changes nothing.

mod columns;
pub mod ids;
mod lags;
mod queue;
mod saved;
mod tickets;

pub use tickets::{Claim, MOST_OPEN, Ticket};

use crate::error::{Error, Result, ensure};
use crate::learner::capabilities::{Decide, Observe, Select, Trace};
use crate::learner::{Declaration, Learner, Outcome, Part, SLACK};
use crate::math::lanes::*;
use crate::math::random::Seed;
use crate::math::vector::norm;

#[derive(Clone)]
pub struct Player {
    learner: Part,
    declaration: Declaration,
    is_native: bool,
    play: Vec<Lanes>,
    pending: bool,
    rounds: u64,
    queue: queue::Queue,
    /// See [`Self::look`].
    preview: Option<Part>,
    columns: Option<Vec<String>>,
}

impl Player {
    pub fn new(learner: Part) -> Self {
        let declaration = learner.declaration();
        let play = vec![Lanes::ZERO; declaration.play_len];
        let is_native = learner.is_native();
        Self {
            learner,
            declaration,
            is_native,
            play,
            pending: false,
            rounds: 0,
            queue: Default::default(),
            preview: None,
            columns: None,
        }
    }

    /// Copies of the learner's parts, as if no action were pending and no ticket open.
    pub fn snapshots(&self) -> Result<Vec<Part>> {
        let mut copy = self.clone();
        if copy.pending {
            copy.update_unchecked(Outcome::Cancelled)?;
        }
        copy.queue.cancel_all(&mut *copy.learner)?;
        Ok(copy.learner.parts().to_vec())
    }

    pub fn learner(&self) -> &dyn Learner {
        &*self.learner
    }

    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// Rounds finished, forfeited ones included.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// A copy of the learner, for a combiner to own.
    pub fn to_part(&mut self) -> Result<Part> {
        if self.learner.as_decider().is_some() {
            return Err(Error::Type("a Chooser plays no vectors, so it cannot be combined".into()));
        }
        ensure!(
            !self.pending && self.queue.is_empty(),
            "this {} has an action pending or a ticket open; settle them before combining it",
            self.learner.name()
        );
        Ok(self.learner.clone())
    }

    /// The pending action, which is drawn if there is none.
    #[inline(always)]
    pub fn act(&mut self) -> Result<&[Lanes]> {
        if !self.pending {
            match self.queue.held.is_empty() {
                true => self.learner.draw(&mut self.play)?,
                false => self.drawing(1, |this| this.learner.draw(&mut this.play))?,
            }
            self.pending = true;
        }
        Ok(self.action())
    }

    /// Makes one of the candidates, which lie end to end, the pending action.
    pub fn choose(&mut self, candidates: &[f64]) -> Result<usize> {
        ensure!(
            !self.pending,
            "an action is pending; call update() or forfeit() before choosing again"
        );
        selector(&mut *self.learner)?.offer(candidates)?;
        let choice = self.drawing(1, |this| {
            Ok(selector(&mut *this.learner)?.select(candidates, &mut this.play))
        })?;
        self.pending = true;
        Ok(choice)
    }

    /// Gives a replica random streams of its own.
    pub fn reseed(&mut self, seed: u64) {
        self.learner.reseed(Seed::new(Some(seed)).at(u64::MAX));
    }

    pub fn observer(&mut self) -> Result<&mut dyn Observe> {
        self.lend()
            .0
            .as_observer()
            .ok_or_else(|| Error::Type("only a Tracker or a Tuner can observe".into()))
    }

    /// The latest action drawn by [`Self::act`].
    #[inline(always)]
    pub fn action(&self) -> &[Lanes] {
        &self.play[..width(self.declaration.dim)]
    }

    pub fn update(&mut self, outcome: Outcome) -> Result<()> {
        ensure!(self.pending, "no action is pending; call act() first, or name a ticket");
        self.check(self.action(), outcome)?;
        self.update_unchecked(outcome)
    }

    /// For a caller that has just acted, and has checked the whole loss vector.
    #[inline(always)]
    pub fn update_unchecked(&mut self, outcome: Outcome) -> Result<()> {
        self.learner.settle(&mut self.play, outcome)?;
        (self.pending, self.preview) = (false, None);
        self.rounds += 1;
        Ok(())
    }

    /// Whether no action is pending, and no loss is held.
    pub fn is_at_rest(&self) -> bool {
        !self.pending && self.queue.held.is_empty()
    }

    /// Lends the learner, at rest, and its count of rounds to a caller that plays whole rounds.
    pub fn lend(&mut self) -> (&mut dyn Learner, &mut u64) {
        self.preview = None;
        (&mut *self.learner, &mut self.rounds)
    }

    /// Of the latest play.
    #[inline(always)]
    pub fn trace(&self) -> Trace {
        self.learner.trace(&self.play)
    }

    pub fn mean(&mut self) -> Result<Vec<Lanes>> {
        let mut mean = zeros(self.declaration.dim);
        self.look()?.mean(&mut mean)?;
        Ok(mean)
    }

    fn check(&self, action: &[Lanes], outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Loss(loss) => {
                ensure!(
                    loss.is_finite(),
                    "loss must be finite, got {loss}; call forfeit() if it is unknown"
                );
                if let Some(lipschitz) = self.declaration.lipschitz {
                    let limit = lipschitz * vectorized!(simd => norm(simd, action));
                    ensure!(
                        loss.abs() <= limit * SLACK
                            || loss.abs() <= lipschitz * careful_norm(action) * SLACK,
                        "loss {loss:?} is beyond lipschitz * |action| = {limit:?}; pass the exact \
                         loss of the last action, or make the learner with a larger lipschitz"
                    );
                } else if loss.abs() > LONGEST_GRADIENT {
                    let limit = LONGEST_GRADIENT * vectorized!(simd => norm(simd, action)).max(1.0);
                    ensure!(
                        loss.abs() <= limit * SLACK,
                        "loss {loss:?} is beyond {limit:?}; rescale the losses"
                    );
                }
            }
            Outcome::Gradient(gradient) => self.declaration.check_gradient("gradient", gradient)?,
            Outcome::Function(_) | Outcome::Forfeited | Outcome::Cancelled => {}
        }
        Ok(())
    }
}

fn selector(learner: &mut dyn Learner) -> Result<&mut dyn Select> {
    let reason =
        "only a Tracker without a budget can choose among candidates, which cannot be shrunk";
    learner.as_selector().ok_or_else(|| Error::Type(reason.into()))
}

pub fn decider(learner: &mut dyn Learner) -> Result<&mut dyn Decide> {
    learner
        .as_decider()
        .ok_or_else(|| Error::Type("only a Chooser picks among named options".into()))
}

/// The longest gradient that a learner without a `lipschitz` is given.
pub const LONGEST_GRADIENT: f64 = 1e100;

impl Declaration {
    /// Whether the learner can take a loss with this gradient, whatever it plays.
    #[inline(always)]
    pub fn admits<S: Simd>(&self, simd: S, gradient: &[Lanes]) -> bool {
        let limit = self.lipschitz.unwrap_or(LONGEST_GRADIENT) * SLACK;
        crate::math::vector::dot(simd, gradient, gradient) <= limit * limit
    }

    pub fn check_gradient(&self, name: &str, gradient: &[Lanes]) -> Result<()> {
        match vectorized!(simd => self.admits(simd, gradient)) {
            true => Ok(()),
            false => Err(self.refusal(name, gradient)),
        }
    }

    /// Why the gradient, which the user knows as `name`, is not admitted.
    #[cold]
    pub fn refusal(&self, name: &str, gradient: &[Lanes]) -> Error {
        let entries = flat(gradient);
        let length = careful_norm(gradient);
        Error::Value(match (entries.iter().position(|entry| !entry.is_finite()), self.lipschitz) {
            (Some(at), _) => format!("{name} must be finite, but entry {at} is {}", entries[at]),
            (None, Some(lipschitz)) => format!(
                "{name} has norm {length:?}, beyond lipschitz = {lipschitz:?}; rescale the losses, \
                 or make the learner with a larger lipschitz"
            ),
            (None, None) => {
                format!(
                    "{name} has norm {length:?}, beyond {LONGEST_GRADIENT:?}; rescale the losses"
                )
            }
        })
    }
}

/// Slow, but its squares neither overflow nor underflow.
#[cold]
fn careful_norm(vector: &[Lanes]) -> f64 {
    flat(vector).iter().fold(0.0, |sum, entry| libm::hypot(sum, *entry))
}
