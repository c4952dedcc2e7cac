//! From beliefs to actions: lean against the mean, and explore as much as will pay.

use rand_distr::StandardNormal;

use super::Tracker;
use crate::math::lanes::*;
use crate::math::smaller;
use crate::math::vector::*;

/// How much of the belief's spread goes into a draw: for a coordinate of a box, for the length of
/// the mean when an offset masks it, and for the gap between two candidates.
const BOX_SPREAD: f64 = 0.55;
const LENGTH_SPREAD: f64 = 0.65;
const CANDIDATE_SPREAD: f64 = 0.8;

impl Tracker {
    /// Turns from the best guess towards a direction in which the belief is uncertain.
    ///
    /// A small turn by an angle a costs |mean| a^2 / 2 now. It removes a^2 v^2 / noise of the
    /// variance v there, which saves that over 2 |mean| in every round for which the knowledge
    /// lasts. `worth` is the ratio of the saving to the cost, so the turn grows steeply with it.
    #[inline(always)]
    pub(super) fn in_ball<S: Simd>(&mut self, simd: S, out: &mut [Lanes]) {
        let Self { settings, belief, stream, mean, features, .. } = self;
        let (dim, size, radius) = (settings.dim, belief.size(), settings.radius * INSIDE);
        let unit = belief.scales.signal * belief.shape[0];
        stream.normal_vector(simd, dim, out);
        belief.mean(simd, mean);
        let (mean_square, (hazard, drift)) = (dot(simd, mean, mean), belief.rates(simd));
        if !(1e-20 * unit..1e300).contains(&mean_square) {
            return scale(simd, out, radius / norm(simd, out));
        }
        scale(simd, mean, 1.0 / mean_square.sqrt());

        // Two steps of the power method, across the mean, favour the most uncertain directions.
        add_scaled(simd, out, -dot(simd, out, mean), mean);
        flat_mut(features)[dim] = 0.0;
        for _ in 0..2 {
            set_scaled(simd, features, 1.0, out);
            belief.times(simd, &flat(features)[..size], out);
            blend(simd, 1.0 / unit, out, -dot(simd, out, mean) * (1.0 / unit), mean);
        }
        let square = dot(simd, out, out) + 1e-200;
        let variance = unit * (square / (dot(simd, out, features).abs() + 1e-100));

        let lifetime = 1.0 / (hazard + 2.0 * drift * unit / variance);
        let relative = smaller(variance / mean_square, 1e20);
        let worth =
            lifetime * relative * variance / (belief.scales.noise / (radius * radius) + variance);
        let doubt = (dim - 1) as f64 * relative;
        // Past some 35 degrees a turn costs more for what it shows, unless the mean is a guess too.
        let (wanted, widest) = (0.5 * doubt * worth * worth.sqrt(), 0.5 + 0.2 * doubt);
        let turn = (wanted * widest / ((wanted + widest) * square)).sqrt();

        let mut along = 1.0;
        if size > dim {
            let deviation = belief.deviation(simd, dim, belief.mean_of(simd, dim));
            along += LENGTH_SPREAD * deviation / (radius * mean_square.sqrt())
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
    pub(super) fn in_box<S: Simd>(&mut self, simd: S, out: &mut [Lanes]) {
        self.stream.normal_vector(simd, self.settings.dim, out);
        for (index, out) in flat_mut(out)[..self.settings.dim].iter_mut().enumerate() {
            let mean = self.belief.mean_of(simd, index);
            let drawn = mean + BOX_SPREAD * self.belief.deviation(simd, index, mean) * *out;
            let (low, high) = self.settings.range(index);
            *out = if drawn > 0.0 { low } else { high };
        }
    }

    /// Draws one level of optimism, and credits each candidate with that many deviations of its
    /// gap to the best guess. What all the candidates share then counts for nothing.
    #[inline(always)]
    pub(super) fn among<S: Simd>(&mut self, simd: S, candidates: &[f64]) -> usize {
        let (dim, size) = (self.settings.dim, self.belief.size());
        self.belief.mean(simd, &mut self.mean);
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
        let optimism = CANDIDATE_SPREAD * self.stream.sample::<f64>(StandardNormal);
        if optimism <= 0.0 {
            return greedy.1;
        }

        let (bank, lane) = self.belief.leader(simd);
        self.belief.banks[bank].read(lane, &mut self.belief.copy);
        let (covariance, gap) =
            (&self.belief.copy[size..], &mut flat_mut(&mut self.features)[..dim]);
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
