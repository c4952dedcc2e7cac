//! From beliefs to actions: lean against the mean, and explore as much as will pay.

use rand_distr::StandardNormal;

use serde::{Deserialize, Serialize};

use crate::filter::FilterBank;
use crate::filter::tuning::constants;
use crate::math::lanes::*;
use crate::math::random::Stream;
use crate::math::smaller;
use crate::math::vector::*;
use crate::sets::{ActionSet, Bounds};

constants! {
    /// How much it explores.
    Tuning {
        /// In a ball, the squared tangent of a turn for each unit of doubt and of worth.
        turn: 0.5,
        /// Its ceiling when the mean is well known. Past some 35 degrees a turn costs more for what
        /// it shows.
        widest_turn: 0.5,
        /// How much each unit of doubt raises that ceiling.
        widening: 0.2,
        /// How much of the belief's spread goes into the mean's length, when an offset masks it.
        length_spread: 0.65,
        /// The same for a coordinate of a box.
        box_spread: 0.55,
        /// The same for the gap between two candidates.
        candidate_spread: 0.8,
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    tuning: Tuning,
    dim: usize,
    stream: Stream,
    /// Room for the bank's mean, and for a vector with an offset.
    mean: Vec<Lanes>,
    vector: Vec<Lanes>,
}

impl Policy {
    pub fn new(tuning: Tuning, dim: usize, stream: Stream) -> Self {
        Self { tuning, dim, stream, mean: zeros(dim), vector: zeros(dim + 1) }
    }

    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn stream_mut(&mut self) -> &mut Stream {
        &mut self.stream
    }

    #[inline(always)]
    pub fn in_set<S: Simd>(
        &mut self,
        simd: S,
        bank: &mut FilterBank,
        set: &ActionSet,
        out: &mut [Lanes],
    ) {
        match *set {
            // In one dimension a ball is a box.
            ActionSet::Ball { radius } if self.dim > 1 => {
                self.in_ball(simd, bank, radius * INSIDE, out)
            }
            _ => self.in_box(simd, bank, set, out),
        }
    }

    /// The action that is best under that mean.
    #[inline(always)]
    pub fn best_guess<S: Simd>(&self, simd: S, mean: &[Lanes], set: &ActionSet, out: &mut [Lanes]) {
        let set = match *set {
            ActionSet::Ball { radius } if self.dim > 1 => {
                ActionSet::Ball { radius: radius * INSIDE }
            }
            ActionSet::Ball { radius } => Bounds { low: vec![-radius], high: vec![radius] }.into(),
            _ => set.clone(),
        };
        out.fill(Lanes::ZERO);
        set.best_against(simd, mean, out);
    }

    /// Turns from the best guess towards a direction in which the belief is uncertain.
    ///
    /// A small turn by an angle a costs |mean| a^2 / 2 now. It removes a^2 v^2 / noise of the
    /// variance v there, which saves that over 2 |mean| in every round for which the knowledge
    /// lasts. `worth` is the ratio of the saving to the cost, so the turn grows steeply with it.
    #[inline(always)]
    fn in_ball<S: Simd>(&mut self, simd: S, bank: &mut FilterBank, radius: f64, out: &mut [Lanes]) {
        let Self { tuning, dim, stream, mean, vector } = self;
        let (dim, size, unit) = (*dim, bank.size(), bank.prior_variance(0));
        stream.normal_vector(simd, dim, out);
        bank.mean(simd, mean);
        let (mean_square, (hazard, drift)) = (dot(simd, mean, mean), bank.rates(simd));
        if !(1e-20 * unit..1e300).contains(&mean_square) {
            return scale(simd, out, radius / norm(simd, out));
        }
        scale(simd, mean, 1.0 / mean_square.sqrt());

        // Two steps of the power method, across the mean, favour the most uncertain directions.
        add_scaled(simd, out, -dot(simd, out, mean), mean);
        flat_mut(vector)[dim] = 0.0;
        for _ in 0..2 {
            set_scaled(simd, vector, 1.0, out);
            bank.covariance_times(simd, &flat(vector)[..size], out);
            blend(simd, 1.0 / unit, out, -dot(simd, out, mean) * (1.0 / unit), mean);
        }
        let square = dot(simd, out, out) + 1e-200;
        let variance = unit * (square / (dot(simd, out, vector).abs() + 1e-100));

        let lifetime = 1.0 / (hazard + 2.0 * drift * unit / variance);
        let relative = smaller(variance / mean_square, 1e20);
        let worth = lifetime * relative * variance / (bank.noise() / (radius * radius) + variance);
        let doubt = (dim - 1) as f64 * relative;
        let (wanted, widest) = (
            tuning.turn * doubt * worth * worth.sqrt(),
            tuning.widest_turn + tuning.widening * doubt,
        );
        let turn = (wanted * widest / ((wanted + widest) * square)).sqrt();

        let mut along = 1.0;
        if size > dim {
            let deviation = bank.deviation(simd, dim, bank.mean_of(simd, dim));
            along += tuning.length_spread * deviation / (radius * mean_square.sqrt())
                * stream.sample::<f64>(StandardNormal);
        }
        blend(simd, turn, out, -along, mean);
        match norm(simd, out) {
            length @ 1e-100..1e100 => scale(simd, out, radius / length),
            _ => set_scaled(simd, out, -radius, mean),
        }
    }

    /// Draws each coordinate of theta alone, and plays the corner against the draw.
    #[inline(always)]
    fn in_box<S: Simd>(&mut self, simd: S, bank: &FilterBank, set: &ActionSet, out: &mut [Lanes]) {
        self.stream.normal_vector(simd, self.dim, out);
        for (index, out) in flat_mut(out)[..self.dim].iter_mut().enumerate() {
            let mean = bank.mean_of(simd, index);
            let drawn = mean + self.tuning.box_spread * bank.deviation(simd, index, mean) * *out;
            let (low, high) = set.range(index);
            *out = if drawn > 0.0 { low } else { high };
        }
    }

    /// Draws one level of optimism, and credits each candidate with that many deviations of its
    /// gap to the best guess. What all the candidates share then counts for nothing.
    #[inline(always)]
    pub fn among<S: Simd>(&mut self, simd: S, bank: &mut FilterBank, candidates: &[f64]) -> usize {
        let (dim, size) = (self.dim, bank.size());
        bank.mean(simd, &mut self.mean);
        let mean = &flat(&self.mean)[..dim];
        // Ties go to whichever comes first from a random start.
        let count = candidates.len() / dim;
        let start = (self.stream.uniform() * count as f64) as usize;
        let order =
            (start..count).chain(0..start).map(|index| (index, &candidates[index * dim..][..dim]));
        let mut greedy = (f64::INFINITY, start);
        for (index, row) in order.clone() {
            let loss = dot_slices(simd, row, mean);
            greedy = if loss < greedy.0 { (loss, index) } else { greedy };
        }
        let optimism = self.tuning.candidate_spread * self.stream.sample::<f64>(StandardNormal);
        if optimism <= 0.0 {
            return greedy.1;
        }

        let (covariance, gap) =
            (bank.leading_covariance(simd), &mut flat_mut(&mut self.vector)[..dim]);
        let mut best = greedy;
        for (index, row) in order {
            for ((gap, own), other) in gap.iter_mut().zip(row).zip(&candidates[greedy.1 * dim..]) {
                *gap = own - other;
            }
            let mut variance = 0.0;
            for (covariances, &entry) in covariance.chunks_exact(size).zip(&*gap) {
                if entry != 0.0 {
                    variance += entry * dot_slices(simd, gap, &covariances[..dim]);
                }
            }
            let hoped = dot_slices(simd, row, mean) - optimism * variance.abs().sqrt();
            best = if hoped < best.0 { (hoped, index) } else { best };
        }
        best.1
    }
}
