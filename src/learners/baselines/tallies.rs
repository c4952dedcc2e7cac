//! What the learners that pick one of `dim` options have in common.

use crate::error::{DIMS, MOST_ROUNDS, Result, ensure, within};
use crate::learner::{Declaration, Feedback};
use crate::math::lanes::*;
use crate::math::random::Stream;
use crate::saved;
use crate::sets::ActionSet;

/// A smaller count is forgotten, before it turns subnormal and slows every round.
const FAINTEST: f64 = 1e-100;
/// Far beyond any loss that a player admits, and too small for differences to overflow.
const LARGEST_LOSS: f64 = 1e200;

/// Each option's discounted number of plays, and its mean loss under the same discount.
#[derive(Clone, Debug)]
pub struct Tallies {
    discount: f64,
    counts: Vec<f64>,
    means: Vec<f64>,
}

impl Tallies {
    pub fn new(dim: usize, discount: f64) -> Result<Self> {
        let none = vec![0.0; within("dim", dim, DIMS)?];
        Self::restore(saved::Tallies { discount, counts: none.clone(), means: none })
    }

    pub fn restore(saved::Tallies { discount, counts, means }: saved::Tallies) -> Result<Self> {
        ensure!(within("dim", counts.len(), DIMS)? == means.len(), "the tallies do not fit");
        for (&count, &mean) in counts.iter().zip(&means) {
            within("a count", count, 0.0..=MOST_ROUNDS as f64)?;
            within("a mean loss", mean, -2.0 * LARGEST_LOSS..=2.0 * LARGEST_LOSS)?;
        }
        Ok(Self { discount: within("discount", discount, 0.0..=1.0)?, counts, means })
    }

    pub fn save(&self) -> saved::Tallies {
        let Self { discount, counts, means } = self.clone();
        saved::Tallies { discount, counts, means }
    }

    /// A play's first note is its option. There are `more` after it.
    pub fn declaration(&self, more: usize) -> Declaration {
        let dim = self.counts.len();
        let action_set = ActionSet::Simplex { dim };
        Declaration { action_set, ..Declaration::new(dim, Feedback::Bandit, Some(1.0), 1 + more) }
    }

    /// Each option's count and mean loss.
    pub fn each(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.counts.iter().copied().zip(self.means.iter().copied())
    }

    pub fn notes<'a>(&self, play: &'a mut [Lanes]) -> &'a mut Lanes {
        &mut play[width(self.counts.len())]
    }

    /// Plays the option whose count and mean loss give the least key. Ties are broken at random, so
    /// that a batch of tickets spreads over the untried options.
    pub fn play_least(
        &self,
        stream: &mut Stream,
        play: &mut [Lanes],
        key: impl Fn(&mut Stream, f64, f64) -> f64,
    ) {
        let (mut least, mut chosen, mut ties) = (f64::INFINITY, 0, 0);
        for (option, (count, mean)) in self.each().enumerate() {
            let key = key(stream, count, mean);
            if key < least {
                (least, chosen, ties) = (key, option, 1);
            } else if key == least {
                ties += 1;
                chosen = if stream.below(ties) == 0 { option } else { chosen };
            }
        }
        play[..width(self.counts.len())].fill(Lanes::ZERO);
        flat_mut(play)[chosen] = 1.0;
        self.notes(play)[0] = chosen as f64;
    }

    /// Writes the even mixture of the options with the least key.
    pub fn mix_least(&self, out: &mut [Lanes], key: impl Fn(f64, f64) -> f64) {
        let keys = self.each().map(|(count, mean)| key(count, mean));
        let least = keys.clone().fold(f64::INFINITY, f64::min);
        let share = 1.0 / keys.clone().filter(|&key| key == least).count() as f64;
        for (out, key) in flat_mut(out).iter_mut().zip(keys) {
            *out = if key == least { share } else { 0.0 };
        }
    }

    /// Discounts every option's past, and counts the loss towards the one that was played.
    pub fn learn(&mut self, play: &mut [Lanes], loss: f64) {
        for count in &mut self.counts {
            *count = if *count < FAINTEST { 0.0 } else { *count * self.discount };
        }
        let option = (self.notes(play)[0] as usize).min(self.counts.len() - 1);
        let (count, mean) = (&mut self.counts[option], &mut self.means[option]);
        let total = *count * *mean + loss.clamp(-LARGEST_LOSS, LARGEST_LOSS);
        *count += 1.0;
        *mean = total / *count;
    }
}
