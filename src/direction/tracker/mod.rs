//! A Bayesian tracker of a moving loss vector, for actions in a ball, a box or a list.
//!
//! It is not from the paper, and has no worst-case regret bound. Its few constants were chosen on
//! random problems of many sizes and kinds, and none has units, so it needs no loss scale. A round
//! costs time quadratic in the dimension.

mod belief;
mod births;
mod filters;
mod policy;
mod scales;
mod units;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::error::{MAGNITUDES, Result, ensure, within};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::{INSIDE, norm, scale};
use belief::Belief;
use units::Unit;

/// At the limit the covariances take 67 MB.
const DIMS: RangeInclusive<usize> = 1..=512;
/// The sizes of features whose prior variances stay far from overflow.
const EXTENTS: RangeInclusive<f64> = 1e-20..=1e20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub dim: usize,
    pub radius: f64,
    /// The lowest and highest corners of a box, which replaces the ball.
    pub bounds: Option<(Vec<f64>, Vec<f64>)>,
    pub offset: bool,
    pub lipschitz: Option<f64>,
}

impl Settings {
    fn check(&mut self) -> Result<()> {
        let dim = within("dim", self.dim, DIMS)?;
        within("radius", self.radius, EXTENTS)?;
        within("lipschitz", self.lipschitz.unwrap_or(1.0), MAGNITUDES)?;
        ensure!(
            !self.offset || self.lipschitz.is_none(),
            "lipschitz needs exact losses, so it cannot go with offset; drop one"
        );
        let Some((low, high)) = &mut self.bounds else { return Ok(()) };
        ensure!(self.radius == 1.0, "give radius or bounds, not both");
        for corner in [&mut *low, &mut *high] {
            ensure!(
                [1, dim].contains(&corner.len()),
                "each of bounds must be one number or {dim}, got {}",
                corner.len()
            );
            corner.resize(dim, corner[0]);
        }
        for (&low, &high) in low.iter().zip(&*high) {
            ensure!(
                low <= high && low.abs().max(high.abs()) <= *EXTENTS.end(),
                "bounds must have low <= high, both at most 1e20 in size, got {low:?} and {high:?}"
            );
        }
        ensure!(low != high, "bounds leave nothing to choose; make some high exceed its low");
        Ok(())
    }

    /// The least and the most that a coordinate can be.
    #[inline(always)]
    fn range(&self, index: usize) -> (f64, f64) {
        self.bounds
            .as_ref()
            .map_or((-self.radius, self.radius), |(low, high)| (low[index], high[index]))
    }

    /// The size of a coordinate's changes or, if it is fixed, its own.
    fn extent(&self, index: usize) -> f64 {
        let (low, high) = self.range(index);
        let extent = if low < high { (high - low) / 2.0 } else { high.abs() };
        extent.max(*EXTENTS.start())
    }

    /// In one dimension a ball is a box.
    fn is_box(&self) -> bool {
        self.bounds.is_some() || self.dim == 1
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tracker {
    settings: Settings,
    belief: Belief,
    stream: Stream,
    units: Vec<Unit>,
    #[serde(skip)]
    mean: Vec<Lanes>,
    /// An action, and then a 1 for the offset.
    #[serde(skip)]
    features: Vec<Lanes>,
}

impl Tracker {
    pub fn new(mut settings: Settings, seed: Seed) -> Result<Self> {
        settings.check()?;
        let shape = (0..settings.dim).map(|index| settings.extent(index).powi(2).recip()).collect();
        let middle = |(low, high)| if settings.offset { f64::midpoint(low, high) } else { 0.0 };
        let units =
            (0..settings.dim).map(|index| Unit::centred(middle(settings.range(index)))).collect();
        let belief = Belief::new(shape, settings.offset);
        let stream = seed.stream(Role::Direction);
        Self { settings, belief, stream, units, mean: Vec::new(), features: Vec::new() }.checked()
    }

    /// Writes the chosen one of the candidates, which lie end to end, and returns its index.
    pub fn choose(&mut self, candidates: &[f64], play: &mut [Lanes]) -> Result<usize> {
        let dim = self.settings.dim;
        ensure!(!candidates.is_empty(), "candidates must have at least one row");
        check_entries("candidates", candidates, dim, *EXTENTS.end())?;
        self.centre_on_first(candidates);
        for (index, unit) in self.units.iter_mut().enumerate() {
            unit.note(column(candidates, dim, index), index, &mut self.belief);
        }
        let choice = vectorized!(simd => self.among(simd, candidates));
        flat_mut(play)[..dim].copy_from_slice(&candidates[choice * dim..][..dim]);
        Ok(choice)
    }

    /// Checks a log of actions, which lie end to end, and suits the prior to their units.
    /// [`Self::learn`] can then take its rows.
    pub fn prepare_for(&mut self, actions: &[f64], losses: &[f64]) -> Result<()> {
        let (dim, count) = (self.settings.dim, losses.len());
        ensure!(
            actions.len() == count * dim,
            "loss must have one number for each of the {} actions, got {count}",
            actions.len() / dim
        );
        check_entries("action", actions, dim, *EXTENTS.end())?;
        check_entries("loss", losses, 1, 1e100)?;
        if count == 0 {
            return Ok(());
        }
        // A log far larger or smaller than the action set is of candidates, in units of their own.
        let is_large = |settings: &Settings, unit: &Unit, index| {
            let (low, high) = settings.range(index);
            unit.size_of(column(actions, dim, index))
                > 2.0 * (low - unit.centre).abs().max((high - unit.centre).abs())
        };
        if self.units.iter().enumerate().any(|(index, unit)| is_large(&self.settings, unit, index))
        {
            self.centre_on_first(actions);
        }
        for (index, unit) in self.units.iter_mut().enumerate() {
            let is_small = count >= 10
                && unit.size_of(column(actions, dim, index)) < 0.01 * self.settings.extent(index);
            if is_small || is_large(&self.settings, unit, index) {
                unit.note(column(actions, dim, index), index, &mut self.belief);
            }
        }
        Ok(())
    }

    /// Centres cannot move once anything has been learned.
    fn centre_on_first(&mut self, rows: &[f64]) {
        if self.settings.offset && self.belief.rounds == 0 {
            let dim = self.settings.dim;
            self.units = (0..dim).map(|index| Unit::for_first(column(rows, dim, index))).collect();
        }
    }

    pub fn learn(&mut self, action: &[f64], loss: f64) {
        let (dim, size, features) =
            (action.len(), self.belief.size(), flat_mut(&mut self.features));
        for ((feature, entry), unit) in features.iter_mut().zip(action).zip(&self.units) {
            *feature = entry - unit.centre;
        }
        features[dim] = 1.0;
        vectorized!(simd => self.belief.learn(simd, &features[..size], loss));
    }

    /// The loss of the action zero.
    fn baseline(&self) -> f64 {
        let at_centre =
            self.belief.origin + vectorized!(simd => self.belief.mean_of(simd, self.settings.dim));
        at_centre
            - self
                .means()
                .iter()
                .zip(&self.units)
                .map(|(mean, unit)| mean * unit.centre)
                .sum::<f64>()
    }

    fn means(&self) -> Vec<f64> {
        (0..self.settings.dim)
            .map(|index| vectorized!(simd => self.belief.mean_of(simd, index)))
            .collect()
    }

    fn covariances(&self) -> Vec<Vec<f64>> {
        let means = self.means();
        let each = || means.iter().copied().enumerate();
        let entry = |row, column| vectorized!(simd => self.belief.covariance(simd, row, column));
        each().map(|row| each().map(|column| entry(row, column)).collect()).collect()
    }
}

fn column(rows: &[f64], dim: usize, index: usize) -> impl Iterator<Item = f64> + Clone {
    rows[index..].iter().step_by(dim).copied()
}

fn check_entries(name: &str, entries: &[f64], dim: usize, limit: f64) -> Result<()> {
    let bad = entries.iter().position(|entry| !(-limit..=limit).contains(entry));
    ensure!(
        bad.is_none(),
        "{name} must be finite and at most {limit:?} in size, but row {} has {:?}",
        bad.unwrap_or(0) / dim,
        entries[bad.unwrap_or(0)]
    );
    Ok(())
}

#[typetag::serde]
impl Learner for Tracker {
    fn declaration(&self) -> Declaration {
        let Settings { dim, radius, ref bounds, lipschitz, .. } = self.settings;
        let max_norm = bounds.as_ref().map_or(radius, |(low, high)| {
            let farthest = low.iter().zip(high).map(|(low, high)| (low * low).max(high * high));
            farthest.sum::<f64>().sqrt() / INSIDE
        });
        let feedback = Feedback::Bandit;
        Declaration {
            dim,
            feedback,
            max_norm: Some(max_norm),
            budget: None,
            lipschitz,
            play_len: width(dim),
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let action = &mut play[..width(self.settings.dim)];
        vectorized!(simd => match self.settings.is_box() {
            true => self.in_box(simd, action),
            false => self.in_ball(simd, action),
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            self.learn(&flat(play)[..self.settings.dim], loss);
        }
        Ok(())
    }

    /// The best guess, or the centre while there is none.
    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        out.copy_from_slice(&padded(&self.means()));
        if self.settings.is_box() {
            for (index, entry) in flat_mut(out)[..self.settings.dim].iter_mut().enumerate() {
                let (low, high) = self.settings.range(index);
                *entry = if *entry == 0.0 {
                    f64::midpoint(low, high)
                } else if *entry > 0.0 {
                    low
                } else {
                    high
                };
            }
        } else {
            let length = vectorized!(simd => norm(simd, out)).max(1e-150);
            vectorized!(simd => scale(simd, out, -self.settings.radius * INSIDE / length));
        }
        Ok(())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        let (Settings { radius, bounds, offset, .. }, scales) =
            (&self.settings, &self.belief.scales);
        Some(match name {
            "radius" => bounds.is_none().then_some(*radius).into(),
            "bounds" => bounds.clone().map(|(low, high)| vec![low, high]).into(),
            "offset" => (*offset).into(),
            "loss_vector" => self.means().into(),
            "covariance" => self.covariances().into(),
            "noise" => scales.noise.sqrt().into(),
            "baseline" => if *offset { self.baseline() } else { 0.0 }.into(),
            _ => return None,
        })
    }

    fn check(&mut self) -> Result<()> {
        self.settings.check()?;
        let dim = self.settings.dim;
        ensure!(
            self.units.len() == dim && self.units.iter().all(Unit::is_valid),
            "the sizes of the features do not fit"
        );
        (self.mean, self.features) = (zeros(dim), zeros(dim + 1));
        self.belief.check(dim, self.settings.offset)
    }

    fn footprint(&self) -> usize {
        self.belief.banks.len() * (LANES + 1) * (self.belief.size() + 2).pow(2)
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}
