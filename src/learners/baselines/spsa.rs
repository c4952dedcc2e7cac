//! Simultaneous perturbation stochastic approximation (Spall, 1992), in a box.
//!
//! In shares of each range, pair k plays x + c_k s and then x - c_k s, for random signs s. With
//! their losses y and y', x moves by -a_k g s, where g = (y - y') / (2 c_k). The gains are
//! c_k = c / (k + 1)^0.101 and a_k = a / (k + 1 + A)^0.602, or else constant.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::{DIMS, HORIZONS, MAGNITUDES, Result, ensure, within};
use crate::features::SIZES;
use crate::learner::capabilities::{Capabilities, Fact};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::INSIDE;
use crate::saved;
use crate::sets::{ActionSet, Bounds};

const STEP_DECAY: f64 = 0.602;
const PERTURBATION_DECAY: f64 = 0.101;
/// A, as a share of the pairs in the horizon.
const STABILITY: f64 = 0.1;
/// The mean size of this many first slopes sets a, so the units of the losses do not matter.
const CALIBRATION: u64 = 20;
/// A slope counts as at most this many times that mean, or a flat start would make it diverge.
const STEEPEST: f64 = 4.0;
/// Counts of pairs stay exact in a play's notes.
const MOST_PAIRS: u64 = 1 << 53;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    dim: usize,
    horizon: u64,
    bounds: (Vec<f64>, Vec<f64>),
    step: Option<f64>,
    perturbation: Option<f64>,
    decay: bool,
    seed: Seed,
}

#[derive(Clone, Debug)]
pub struct Spsa {
    bounds: Bounds,
    gains: saved::SpsaGains,
    /// x, in shares of each range.
    point: Vec<f64>,
    /// The latest pair.
    pair: saved::SpsaPair,
    /// Pairs of which one half has ended, with its loss if it had one.
    halves: BTreeMap<u64, Option<f64>>,
    steps: u64,
    /// The number of slopes that set a, and the sum of their sizes.
    slopes: (u64, f64),
    stream: Stream,
}

impl Spsa {
    pub fn new(settings: Settings) -> Result<Self> {
        let Settings { dim, horizon, bounds, step, perturbation, decay, seed } = settings;
        let root = (within("dim", dim, DIMS)? as f64).sqrt();
        let (usual_step, usual_perturbation) = if decay { (0.02, 0.08) } else { (0.015, 0.04) };
        let step = step.unwrap_or(usual_step / root);
        let perturbation = perturbation.unwrap_or(usual_perturbation / root.sqrt());
        let (centre, signs) = (vec![0.5; dim], vec![1.0; dim]);
        Self::restore(saved::Spsa {
            bounds,
            gains: saved::SpsaGains { horizon, step, perturbation, decay },
            point: centre.clone(),
            pair: saved::SpsaPair { number: 0, centre, signs, size: 0.0, is_half_drawn: false },
            halves: BTreeMap::new(),
            steps: 0,
            slopes: (0, 0.0),
            stream: seed.stream(Role::Direction).save(),
        })
    }

    pub fn restore(saved: saved::Spsa) -> Result<Self> {
        let saved::Spsa { bounds: (low, high), gains, point, pair, halves, steps, slopes, stream } =
            saved;
        let dim = within("dim", point.len(), DIMS)?;
        let bounds = Bounds::new(low, high, dim, *SIZES.end())?;
        ensure!(
            bounds.sides().any(|(low, high)| high - low >= 2.0 * MAGNITUDES.start()),
            "bounds leave nothing to choose; make some high exceed its low"
        );
        within("horizon", gains.horizon, HORIZONS)?;
        within("step", gains.step, 1e-9..=1.0)?;
        within("perturbation", gains.perturbation, 1e-9..=0.5)?;
        within("the number of pairs", pair.number.max(steps), 0..=MOST_PAIRS)?;
        within("the sum of the slopes", slopes.1, 0.0..=f64::MAX)?;
        let is_share = |share: &f64| (0.0..=1.0).contains(share);
        ensure!(
            [pair.centre.len(), pair.signs.len()] == [dim; 2]
                && point.iter().chain(&pair.centre).chain([&pair.size]).all(is_share)
                && pair.signs.iter().all(|sign| sign.abs() == 1.0),
            "a point does not fit the box"
        );
        let stream = Stream::restore(&stream);
        Ok(Self { bounds, gains, point, pair, halves, steps, slopes, stream })
    }

    /// The share of a gain that is left after the steps so far.
    fn left(&self, delay: f64, exponent: f64) -> f64 {
        match self.gains.decay {
            true => libm::pow(1.0 + self.steps as f64 / (1.0 + delay), -exponent),
            false => 1.0,
        }
    }

    fn begin_pair(&mut self) {
        let size = self.gains.perturbation * self.left(0.0, PERTURBATION_DECAY);
        (self.pair.number, self.pair.size) = (self.pair.number + 1, size);
        // Near a wall the pair moves inwards whole, since clipping one half would bias the slope.
        for (centre, share) in self.pair.centre.iter_mut().zip(&self.point) {
            *centre = share.clamp(size, 1.0 - size);
        }
        self.pair.signs.fill_with(|| 1.0_f64.copysign(self.stream.uniform() - 0.5));
    }

    fn descend(&mut self, slope: f64, signs: &[f64]) {
        // A tie says nothing of the losses' size.
        if slope.is_normal() {
            if self.slopes.0 < CALIBRATION {
                self.slopes = (self.slopes.0 + 1, (self.slopes.1 + slope.abs()).min(f64::MAX));
            }
            let relative =
                (slope / self.slopes.1 * self.slopes.0 as f64).clamp(-STEEPEST, STEEPEST);
            let delay = STABILITY * self.gains.horizon as f64 / 2.0;
            let length = self.gains.step * self.left(delay, STEP_DECAY) * relative;
            for (share, sign) in self.point.iter_mut().zip(signs) {
                *share = (*share - length * sign).clamp(0.0, 1.0);
            }
        }
        self.steps += 1;
    }

    /// Writes those shares of the ranges in the user's units.
    fn place(&self, shares: impl Iterator<Item = f64>, out: &mut [Lanes]) {
        for ((out, share), (low, high)) in
            flat_mut(out).iter_mut().zip(shares).zip(self.bounds.sides())
        {
            *out = (low + share * (high - low)).clamp(low, high);
        }
    }

    /// A play's action, and its notes: its pair's number, c_k, and the signs of its own side.
    fn split<'a>(&self, play: &'a mut [Lanes]) -> (&'a mut [Lanes], &'a mut [f64]) {
        let (action, notes) = play.split_at_mut(width(self.point.len()));
        (action, &mut flat_mut(notes)[..2 + self.point.len()])
    }
}

impl Learner for Spsa {
    fn name(&self) -> &str {
        "SPSA"
    }

    fn declaration(&self) -> Declaration {
        let (dim, action_set) = (self.point.len(), ActionSet::from(self.bounds.clone()));
        let max_norm = action_set.radius().map(|radius| radius / INSIDE);
        let own = Declaration::new(dim, Feedback::Bandit, max_norm, 2 + dim);
        Declaration { action_set, floats: dim, ..own }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        if self.pair.is_half_drawn {
            self.pair.signs.iter_mut().for_each(|sign| *sign = -*sign);
        } else {
            self.begin_pair();
        }
        self.pair.is_half_drawn ^= true;
        let saved::SpsaPair { number, centre, signs, size, .. } = &self.pair;
        let (action, notes) = self.split(play);
        self.place(centre.iter().zip(signs).map(|(centre, sign)| centre + size * sign), action);
        (notes[0], notes[1]) = (*number as f64, *size);
        notes[2..].copy_from_slice(signs);
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let (_, notes) = self.split(play);
        let (number, size) = (notes[0] as u64, notes[1]);
        let loss = if let Outcome::Loss(loss) = outcome { Some(loss) } else { None };
        if loss.is_none() && self.pair.is_half_drawn && number == self.pair.number {
            // Its other half would be played for nothing.
            self.pair.is_half_drawn = false;
        } else if let Some(other) = self.halves.remove(&number) {
            if let Some((own, other)) = loss.zip(other) {
                self.descend((own - other) / (2.0 * size), &notes[2..]);
            }
        } else {
            self.halves.insert(number, loss);
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.place(self.point.iter().copied(), out);
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let Self { bounds, gains, point, pair, halves, steps, slopes, stream } = self.clone();
        let (bounds, stream) = ((bounds.low, bounds.high), stream.save());
        let saved = saved::Spsa { bounds, gains, point, pair, halves, steps, slopes, stream };
        Ok(saved::State::Spsa(Box::new(saved)))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Spsa {
    fn fact(&self, name: &str) -> Option<Fact> {
        Some(match name {
            "horizon" => self.gains.horizon.into(),
            "bounds" => vec![self.bounds.low.clone(), self.bounds.high.clone()].into(),
            "step" => self.gains.step.into(),
            "perturbation" => self.gains.perturbation.into(),
            "decay" => self.gains.decay.into(),
            _ => return None,
        })
    }
}
