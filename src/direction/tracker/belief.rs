//! What the tracker believes about the loss vector: Kalman filters that differ in how they think it
//! moves, weighted by how well each has predicted the losses.

use serde::{Deserialize, Serialize};

use super::births::{Births, DRIFTS, MOST_BANKS, Occasion, first_banks};
use super::filters::{Filters, Prior};
use super::scales::Scales;
use crate::error::{MOST_ROUNDS, Result, ensure};
use crate::math::elementary::{exp, ln};
use crate::math::lanes::*;

/// A squared residual this many times its variance (3.5 deviations) may be an outlier.
const OUTLYING: f64 = 12.25;
/// A filter with less weight is dead, and waits to be replaced.
const LEAST_WEIGHT: f64 = 1e-30;
const LARGEST_LOSS: f64 = 1e100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Belief {
    pub banks: Vec<Filters>,
    pub scales: Scales,
    /// Each coordinate's prior variance, up to a common factor: one over its feature's square.
    pub shape: Vec<f64>,
    /// With an offset, losses are measured from the first.
    pub origin: f64,
    pub rounds: u64,
    pub births: Births,
    #[serde(skip)]
    cross: Vec<Lanes>,
    /// Room for one filter's beliefs.
    #[serde(skip)]
    pub copy: Vec<f64>,
}

impl Belief {
    pub fn new(shape: Vec<f64>, offset: bool) -> Self {
        let (banks, (scales, births, cross, copy)) =
            (first_banks(&shape, offset), Default::default());
        let mut belief = Self { banks, scales, shape, origin: 0.0, rounds: 0, births, cross, copy };
        belief.make_room();
        belief
    }

    fn make_room(&mut self) {
        let size = self.size();
        (self.cross, self.copy) =
            (vec![Lanes::ZERO; MOST_BANKS * size], vec![0.0; size * (size + 1)]);
    }

    pub fn check(&mut self, dim: usize, offset: bool) -> Result<()> {
        let fits = self.banks.len() == DRIFTS + 1 + usize::from(offset)
            && self.banks.iter().all(|bank| bank.is_valid(dim + usize::from(offset)))
            && self.shape.len() == dim
            && self.shape.iter().all(|shape| (1e-50..1e50).contains(shape));
        let counters = self.rounds <= MOST_ROUNDS && self.origin.abs() <= LARGEST_LOSS;
        ensure!(fits && counters && self.scales.are_valid(), "the filters are out of range");
        self.make_room();
        Ok(())
    }

    /// The number of coordinates, with the offset.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.banks[0].mean.len()
    }

    /// The chance that theta jumps in a round, and the fraction of its variance that drifts.
    #[inline(always)]
    pub fn rates<S: Simd>(&self, simd: S) -> (f64, f64) {
        let (mut hazard, mut drift) = (splat(simd, 0.0), splat(simd, 0.0));
        for bank in &self.banks {
            let elapsed = bank.elapsed.load(simd) + (self.rounds as f64 - bank.born.load(simd));
            hazard = fma(bank.weight.load(simd), bank.stretches.load(simd) / elapsed, hazard);
            drift = fma(bank.weight.load(simd), bank.drift.load(simd), drift);
        }
        (hazard.reduce_sum(), drift.reduce_sum())
    }

    /// The mean of theta, without the offset.
    #[inline(always)]
    pub fn mean<S: Simd>(&mut self, simd: S, out: &mut [Lanes]) {
        for index in 0..self.shape.len() {
            let shares = self.shares_of_mean(simd, index);
            self.cross[index].store(shares);
        }
        add_across(simd, &self.cross[..self.shape.len()], out);
    }

    #[inline(always)]
    pub fn mean_of<S: Simd>(&self, simd: S, index: usize) -> f64 {
        self.shares_of_mean(simd, index).reduce_sum()
    }

    #[inline(always)]
    fn shares_of_mean<S: Simd>(&self, simd: S, index: usize) -> Wide<S> {
        let mut sum = splat(simd, 0.0);
        for bank in &self.banks {
            sum = fma(bank.weight.load(simd), bank.mean[index].load(simd), sum);
        }
        sum
    }

    /// Of two coordinates, each given with its mean. The filters' disagreement counts.
    #[inline(always)]
    pub fn covariance<S: Simd>(
        &self,
        simd: S,
        (row, row_mean): (usize, f64),
        (column, column_mean): (usize, f64),
    ) -> f64 {
        let mut sum = splat(simd, 0.0);
        for bank in &self.banks {
            let own = bank.covariance[row * bank.mean.len() + column].load(simd);
            let (down, across) =
                (bank.mean[row].load(simd) - row_mean, bank.mean[column].load(simd) - column_mean);
            sum = fma(bank.weight.load(simd), fma(down, across, own), sum);
        }
        sum.reduce_sum()
    }

    #[inline(always)]
    pub fn deviation<S: Simd>(&self, simd: S, index: usize, mean: f64) -> f64 {
        self.covariance(simd, (index, mean), (index, mean)).abs().sqrt()
    }

    /// The covariance times `x`, which must be orthogonal to the mean. Leaves out the offset, and
    /// banks that hardly count.
    #[inline(always)]
    pub fn times<S: Simd>(&mut self, simd: S, x: &[f64], out: &mut [Lanes]) {
        let (sums, own) = self.cross.split_at_mut(x.len());
        sums.fill(Lanes::ZERO);
        for bank in &self.banks {
            if bank.weight.load(simd).simd_lt(0.01).all_true() {
                continue;
            }
            let (along, _) = bank.project(simd, x, own);
            for ((sum, own), mean) in sums.iter_mut().zip(&*own).zip(&bank.mean) {
                let product = fma(mean.load(simd), along, own.load(simd));
                sum.store(fma(bank.weight.load(simd), product, sum.load(simd)));
            }
        }
        add_across(simd, &sums[..self.shape.len()], out);
    }

    /// `x` ends with a 1 if there is an offset.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, x: &[f64], loss: f64) {
        let (size, dim, loss) =
            (x.len(), self.shape.len(), loss.clamp(-LARGEST_LOSS, LARGEST_LOSS));
        if self.rounds == 0 && size > dim {
            self.origin = loss;
        }
        let loss = loss - self.origin;
        // A switch may have come just now. A filter born for it should see this loss too.
        let mut guess = splat(simd, 0.0);
        for (index, &feature) in x.iter().enumerate() {
            guess = fma(self.shares_of_mean(simd, index), feature, guess);
        }
        let miss = loss - guess.reduce_sum();
        if self.scales.are_known() && miss * miss > 4.0 * self.scales.noise {
            self.give_birth(simd, Occasion::Surprise);
        }
        self.rounds += 1;
        self.scales.note_reach(
            x.iter().zip(&self.shape).map(|(x, shape)| x * x * shape).sum(),
            self.rounds,
        );
        if !self.scales.are_known() && loss != 0.0 {
            self.adopt_scale(loss * loss);
        }

        let zero = splat(simd, 0.0);
        let (mut best, mut predicted, mut expected) = (zero + f64::NEG_INFINITY, zero, zero);
        let mut verdicts =
            [Verdict { residual: zero, precision: zero, log_density: zero }; MOST_BANKS];
        for ((bank, cross), verdict) in
            self.banks.iter().zip(self.cross.chunks_exact_mut(size)).zip(&mut verdicts)
        {
            let (mean, variance) = bank.project(simd, x, cross);
            let (weight, variance) = (bank.weight.load(simd), variance.abs() + self.scales.noise);
            *verdict = Verdict::new(loss - mean, variance, self.scales.usual_square());
            best = weight.simd_gt(0.0).select(best.max(verdict.log_density), best);
            predicted = fma(weight, mean, predicted);
            expected = fma(weight, variance, expected);
        }
        let (mut best, residual, expected) =
            (best.reduce_max(), loss - predicted.reduce_sum(), expected.reduce_sum());
        if self.scales.is_rare_event(residual * residual, expected) {
            best = self.temper(simd, &mut verdicts, best);
        }
        let prior =
            Prior { signal: self.scales.signal, shape: &self.shape, noise: self.scales.noise };
        let (mut total, mut surprise, mut signal) = (zero, zero, zero);
        for ((bank, cross), verdict) in
            self.banks.iter_mut().zip(self.cross.chunks_exact_mut(size)).zip(&verdicts)
        {
            let &Verdict { residual, precision, log_density } = verdict;
            let weight = bank.weight.load(simd) * exp((log_density - best).clamp(-60.0, 0.0));
            bank.weight.store(weight);
            bank.learn(simd, cross, residual, precision, &prior);
            total += weight;
            surprise = fma(weight, residual * precision * residual, surprise);
            signal = fma(weight, bank.mean_square(simd, &self.shape), signal);
        }
        let (total, signal) = (total.reduce_sum(), signal.reduce_sum());
        if !(total > 0.0 && signal < 1e250) {
            return self.start_over();
        }
        self.normalise(simd, total);
        let mut shocked = false;
        if self.scales.are_known() {
            self.scales.learn(surprise.reduce_sum() / total, signal / total);
            shocked = self.scales.watch(loss, residual * residual, expected);
        }
        self.give_birth(simd, if shocked { Occasion::Shock } else { Occasion::Routine });
    }

    /// A rare event among tied losses, such as a click, is far less evidence than a Gaussian makes
    /// it: gains over the average filter are cut to their logarithm. Returns the new best.
    #[inline(always)]
    fn temper<S: Simd>(&self, simd: S, verdicts: &mut [Verdict<S>], best: f64) -> f64 {
        let mut average = splat(simd, 0.0);
        for (bank, verdict) in self.banks.iter().zip(&*verdicts) {
            average = fma(bank.weight.load(simd), verdict.log_density, average);
        }
        let average = average.reduce_sum();
        for Verdict { log_density, .. } in verdicts {
            let gain = *log_density - average;
            *log_density = gain.min(ln(gain.abs() + 1.0));
        }
        ln(splat(simd, (best - average).abs() + 1.0))[0]
    }

    #[inline(always)]
    pub fn normalise<S: Simd>(&mut self, simd: S, total: f64) {
        for bank in &mut self.banks {
            let weight = bank.weight.load(simd) * (1.0 / total);
            bank.weight.store(weight.simd_gt(LEAST_WEIGHT).select(weight, splat(simd, 0.0)));
        }
    }

    /// Until the first loss that is not zero, variances are in arbitrary units.
    #[cold]
    fn adopt_scale(&mut self, square: f64) {
        self.scales.reset(square);
        for bank in &mut self.banks {
            flat_mut(&mut bank.covariance)
                .iter_mut()
                .for_each(|entry| *entry *= self.scales.signal);
        }
    }

    /// For losses and features that have swung so wildly that the filters are near overflow.
    #[cold]
    fn start_over(&mut self) {
        *self = Self::new(self.shape.clone(), self.size() > self.shape.len());
    }

    #[cold]
    pub fn reshape(&mut self, index: usize, shape: f64) {
        self.shape[index] = shape;
        for bank in &mut self.banks {
            bank.revise_prior(index, self.scales.signal * self.shape[index]);
        }
    }
}

/// How eight filters fared on one loss.
#[derive(Clone, Copy)]
struct Verdict<S: Simd> {
    residual: Wide<S>,
    precision: Wide<S>,
    log_density: Wide<S>,
}

impl<S: Simd> Verdict<S> {
    /// Gaussian, up to a limit. Beyond it the density falls only as one over the residual, and the
    /// farther out a residual is, the less it moves the filter.
    #[inline(always)]
    fn new(residual: Wide<S>, variance: Wide<S>, usual_square: f64) -> Self {
        let (square, limit) = (residual * residual, (variance * OUTLYING).max(usual_square));
        let (precision, excess) =
            (splat(residual.simd, 1.0) / variance, (square / limit).clamp(1.0, 1e50));
        let log_density = (square.min(limit) * precision + ln(variance * excess)) * -0.5;
        Self { residual, precision: precision * (limit / square.max(limit)), log_density }
    }
}
