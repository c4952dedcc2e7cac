//! From beliefs to actions: lean against the mean, and explore as much as will pay.

use rand_distr::StandardNormal;

use super::coverage::Coverage;
use crate::constants::constants;
use crate::filter::{FilterBank, Form, Model, NARROW};
use crate::math::basis::Basis;
use crate::math::lanes::*;
use crate::math::random::Stream;
use crate::math::vector::*;
use crate::math::{larger, smaller};
use crate::sets::Bounds;

constants! {
    /// How much it explores.
    TURNS: Tuning {
        /// In a ball, the squared tangent of a turn for each unit of doubt and of worth.
        turn: 0.5,
        /// Its ceiling when the mean is well known. Past some 30 degrees a turn costs more for what
        /// it shows.
        widest_turn: 0.4,
        /// How much each unit of doubt raises that ceiling.
        widening: 0.2,
        /// How fast drift spoils what a turn has shown, over the rate at which it adds variance.
        drift_fading: 1.5,
        /// How much of the belief's spread goes into the mean's length, when an offset masks it.
        length_spread: 0.65,
        /// The same for a coordinate of a box.
        box_spread: 0.55,
        /// The same for the gap between two candidates.
        candidate_spread: 0.8,
        /// The same while the candidates stay as they are, so that nothing is tried by the way.
        fixed_spread: 1.5,
        /// The mean of that draw then, in deviations.
        fixed_optimism: 0.45,
        /// How often it probes for a hidden change, as a multiple of the rate in `is_worth_probing`.
        probing: 0.28,
        /// The plays needed to see such a change, for each unit of noise over its square.
        probe_plays: 0.4,
        /// A probe whose loss is this many deviations better than expected is repeated at once.
        lead: 2.5,
        /// The most times that one is repeated, to see whether a jackpot recurs.
        longest_lead: 150.0,
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    dim: usize,
    pub stream: Stream,
    /// Made when it first plays in a box or a list.
    pub coverage: Option<Coverage>,
    /// An action that is to be tried again at once, and how many times.
    pub lead: Option<(Vec<f64>, u32)>,
    /// Room for the bank's mean, and for a vector with an offset.
    mean: Vec<Lanes>,
    vector: Vec<Lanes>,
    /// Room for each candidate's expected loss, and for a guess at the variance of its gap.
    rivals: Vec<(f64, f64)>,
    diagonal: Vec<f64>,
    /// Made when it first plays in a ball with diagonal covariances.
    basis: Option<Basis>,
}

/// A departure from the best guess, as [`Policy::is_worth_probing`] weighs it.
struct Probe {
    /// Its expected excess loss.
    cost: f64,
    /// The variance of that under a fresh theta.
    variance: f64,
    /// How many independent departures there are.
    ways: usize,
}

impl Policy {
    pub fn new(dim: usize, stream: Stream) -> Self {
        Self {
            dim,
            stream,
            coverage: None,
            lead: None,
            mean: zeros(dim),
            vector: zeros(dim + 1),
            rivals: Vec::new(),
            diagonal: Vec::new(),
            basis: None,
        }
    }

    /// Takes in how a probe went: its residual, in deviations. A gain that is taken for an outlier
    /// may be a jackpot, and only more plays can show that it recurs.
    pub fn note_probe(&mut self, action: &[f64], residual: f64, may_recur: bool) {
        if residual < -TURNS.lead {
            let times =
                if may_recur { smaller(-residual / TURNS.lead, TURNS.longest_lead) } else { 1.0 };
            self.lead = Some((action.to_vec(), times as u32));
        }
    }

    fn take_lead(&mut self) -> Option<Vec<f64>> {
        let (action, times) = self.lead.take()?;
        self.lead = (times > 1).then(|| (action.clone(), times - 1));
        Some(action)
    }

    /// Turns from the best guess towards a direction in which the belief is uncertain.
    ///
    /// A small turn by an angle a costs |mean| a^2 / 2 now. It removes a^2 v^2 / noise of the
    /// variance v there, which saves that over 2 |mean| in every round for which the knowledge
    /// lasts. `worth` is the ratio of the saving to the cost, so the turn grows steeply with it.
    #[inline(always)]
    pub fn in_ball<S: Simd>(
        &mut self,
        simd: S,
        bank: &mut FilterBank,
        radius: f64,
        round: u64,
        out: &mut [Lanes],
    ) {
        let Self { dim, stream, mean, vector, basis, .. } = self;
        let (dim, size, unit) = (*dim, bank.size(), bank.prior_variance(0));
        let shape = bank.shape()[0];
        let is_dense = bank.form() == Form::Dense;
        if is_dense {
            stream.normal_vector(simd, dim, out);
        } else {
            // Such a bank cannot say which directions it has tried, so they are taken in turn.
            let (index, sign) =
                (round + (stream.label() >> 8), 1.0_f64.copysign(stream.uniform() - 0.5));
            basis.get_or_insert_with(|| Basis::new(dim)).vector(simd, index, sign, out);
        }
        flat_mut(mean)[..dim].copy_from_slice(&bank.mean(simd)[..dim]);
        let (mean_square, (hazard, drift)) = (dot(simd, mean, mean), bank.rates(simd));
        if !(1e-20 * unit..1e300).contains(&mean_square) {
            return scale(simd, out, radius / norm(simd, out));
        }
        scale(simd, mean, 1.0 / mean_square.sqrt());

        add_scaled(simd, out, -dot(simd, out, mean), mean);
        flat_mut(vector)[dim] = 0.0;
        // Two steps of the power method, across the mean, favour the most uncertain directions.
        for _ in 0..if is_dense { 2 } else { 0 } {
            set_scaled(simd, vector, 1.0, out);
            bank.covariance_times(simd, &flat(vector)[..size], out);
            blend(simd, 1.0 / unit, out, -dot(simd, out, mean) * (1.0 / unit), mean);
        }
        let square = dot(simd, out, out) + 1e-200;
        let variance = match is_dense {
            true => unit * (square / (dot(simd, out, vector).abs() + 1e-100)),
            false => bank.mean_variance(simd) * shape + 1e-100 * unit,
        };

        let lifetime = 1.0 / (hazard + TURNS.drift_fading * drift * unit / variance);
        let relative = smaller(variance / mean_square, 1e20);
        let worth = lifetime * relative * variance / (bank.noise() / (radius * radius) + variance);
        let doubt = (dim - 1) as f64 * relative;
        let (wanted, widest) =
            (TURNS.turn * doubt * worth * worth.sqrt(), TURNS.widest_turn + TURNS.widening * doubt);
        let turn = (wanted * widest / ((wanted + widest) * square)).sqrt();

        let mut along = 1.0;
        if size > dim {
            let deviation = bank.offset_deviation(simd);
            along += TURNS.length_spread * deviation / (radius * mean_square.sqrt())
                * stream.sample::<f64>(StandardNormal);
        }
        blend(simd, turn, out, -along, mean);
        match norm(simd, out) {
            length @ 1e-100..1e100 => scale(simd, out, radius / length),
            _ => set_scaled(simd, out, -radius, mean),
        }
    }

    /// Draws each coordinate of theta alone, and plays the corner against the draw. Returns whether
    /// the action is a probe.
    #[inline(always)]
    pub fn in_box<S: Simd>(
        &mut self,
        simd: S,
        model: &mut Model,
        bounds: &Bounds,
        out: &mut [Lanes],
    ) -> bool {
        let ((bank, shape), dim) = (model.beliefs(), self.dim);
        self.stream.normal_vector(simd, dim, out);
        bank.variances(simd, &mut self.vector);
        flat_mut(&mut self.mean)[..dim].copy_from_slice(&bank.mean(simd)[..dim]);
        for ((draw, mean), variance) in out.iter_mut().zip(&self.mean).zip(&self.vector) {
            let deviation = variance.load(simd).abs().sqrt() * TURNS.box_spread;
            draw.store(fma(draw.load(simd), deviation, mean.load(simd)));
        }
        let action = &mut flat_mut(out)[..dim];
        for (entry, (low, high)) in action.iter_mut().zip(bounds.sides()) {
            *entry = if *entry > 0.0 { low } else { high };
        }
        let is_corner = |(entry, side): (&f64, (f64, f64))| <[_; 2]>::from(side).contains(entry);
        let mut is_probe = true;
        if let Some(lead) =
            self.take_lead().filter(|lead| lead.iter().zip(bounds.sides()).all(is_corner))
        {
            action.copy_from_slice(&lead);
        } else {
            let side = self.stream.below(dim as u32) as usize;
            let (low, high) = (bounds.low[side], bounds.high[side]);
            let other = if action[side] == low { high } else { low };
            let step = other - action[side];
            let (cost, variance) =
                (flat(&self.mean)[side] * step, bank.prior_variance(side) * step * step);
            let gap = (0..dim).map(|index| if index == side { step } else { 0.0 });
            is_probe = self.is_worth_probing(
                simd,
                (bank, shape),
                Probe { cost, variance, ways: dim },
                gap,
            );
            action[side] = if is_probe { other } else { action[side] };
        }
        self.coverage.get_or_insert_with(|| Coverage::new(dim)).note(simd, action, shape);
        is_probe
    }

    /// Returns the index of a candidate, and whether it is a probe.
    #[inline(always)]
    pub fn among<S: Simd>(
        &mut self,
        simd: S,
        model: &mut Model,
        candidates: &[f64],
    ) -> (usize, bool) {
        let ((bank, shape), dim) = (model.beliefs(), self.dim);
        let (count, row) =
            (candidates.len() / dim, |index: usize| &candidates[index * dim..][..dim]);
        let is_fixed = self
            .coverage
            .as_ref()
            .is_some_and(|coverage| (0..count).any(|index| row(index) == coverage.previous()));
        let draw = self.stream.sample::<f64>(StandardNormal);
        let optimism = match is_fixed {
            true => TURNS.fixed_optimism + TURNS.fixed_spread * draw,
            false => TURNS.candidate_spread * draw,
        };
        let hopeful = self.most_hopeful(simd, bank, candidates, optimism);
        let lead = self.take_lead().and_then(|lead| (0..count).find(|&index| row(index) == lead));
        let mut choice = lead.unwrap_or(hopeful);
        if lead.is_none() && count > 1 {
            let other =
                (hopeful + 1 + (self.stream.uniform() * (count - 1) as f64) as usize) % count;
            let gap = row(other).iter().zip(row(hopeful)).map(|(own, other)| own - other);
            let mut probe = Probe { cost: 0.0, variance: 0.0, ways: dim.min(count - 1) };
            for (index, (gap, mean)) in gap.clone().zip(flat(&self.mean)).enumerate() {
                probe.cost += gap * mean;
                probe.variance += gap * gap * bank.prior_variance(index);
            }
            if self.is_worth_probing(simd, (bank, shape), probe, gap) {
                choice = other;
            }
        }
        self.coverage.get_or_insert_with(|| Coverage::new(dim)).note(simd, row(choice), shape);
        (choice, lead.is_some() || choice != hopeful)
    }

    /// Any action may have become the best while it was not played.
    ///
    /// Suppose that each of m departures changes by G at the rate h / m, and that n plays show it.
    /// Trying one at the rate r costs r times its excess loss, and leaves a change unseen for n / r
    /// rounds. The sum is least at r = sqrt(h n G / (m cost)). Tries that come anyway count.
    #[inline(always)]
    fn is_worth_probing<S: Simd>(
        &mut self,
        simd: S,
        (bank, shape): (&FilterBank, &[f64]),
        Probe { cost, variance, ways }: Probe,
        gap: impl Iterator<Item = f64>,
    ) -> bool {
        let (change, ways, draw) = (variance.sqrt(), ways as f64, self.stream.uniform());
        let plays = 1.0 + TURNS.probe_plays * bank.noise() / variance;
        let rate = TURNS.probing
            * (bank.rates(simd).0 * plays * change / (ways * larger(cost, 0.2 * change))).sqrt();
        let chance = smaller(ways * rate, 0.25);
        match &mut self.coverage {
            Some(coverage) if variance > 0.0 && draw < chance => {
                draw * coverage.rate(simd, gap, shape).powi(2) < chance * rate * rate
            }
            _ => false,
        }
    }

    /// Credits each candidate with that many deviations of its gap to the best guess.
    /// What all the candidates share then counts for nothing.
    #[inline(always)]
    fn most_hopeful<S: Simd>(
        &mut self,
        simd: S,
        bank: &mut FilterBank,
        candidates: &[f64],
        optimism: f64,
    ) -> usize {
        let Self { dim, stream, mean, vector, rivals, .. } = self;
        let (dim, count) = (*dim, candidates.len() / *dim);
        let (mean, row) =
            (&mut flat_mut(mean)[..dim], |index: usize| &candidates[index * dim..][..dim]);
        mean.copy_from_slice(&bank.mean(simd)[..dim]);
        // Ties go to whichever comes first from a random start.
        let start = (stream.uniform() * count as f64) as usize;
        let order = (start..count).chain(0..start);
        rivals.resize(count, (0.0, 0.0));
        let mut greedy = (f64::INFINITY, start);
        for index in order.clone() {
            let loss = dot_slices(simd, row(index), mean);
            rivals[index].0 = loss;
            greedy = if loss < greedy.0 { (loss, index) } else { greedy };
        }
        if optimism <= 0.0 {
            return greedy.1;
        }

        // Where exact variances would cost more than the filters, only the likeliest rivals get one.
        // The diagonal guesses at the others, and is scaled by how far off it was on the last.
        let leader = bank.leading_covariance(simd);
        let affordable = (2 + (1 << 16) / (dim * dim)).min(count);
        let is_short = dim > NARROW && leader.form == Form::Dense && affordable < count;
        if is_short {
            let diagonal = &mut self.diagonal;
            diagonal.resize(dim, 0.0);
            leader.diagonal(diagonal);
            for (index, (_, guess)) in rivals.iter_mut().enumerate() {
                set_gap(vector, row(index), row(greedy.1));
                *guess = weighted_square(simd, flat(vector), diagonal).abs().sqrt();
            }
            rivals[greedy.1].0 = f64::INFINITY;
        }
        let (mut best, mut credit) = (greedy, optimism);
        for mut index in order.clone().take(if is_short { affordable } else { count }) {
            if is_short {
                let hope = |index: usize| rivals[index].0 - credit * rivals[index].1;
                index = order
                    .clone()
                    .fold(index, |best, one| if hope(one) < hope(best) { one } else { best });
            }
            set_gap(vector, row(index), row(greedy.1));
            let (bonus, (loss, guess)) =
                (optimism * leader.variance(simd, vector).sqrt(), rivals[index]);
            best = if loss - bonus < best.0 { (loss - bonus, index) } else { best };
            (rivals[index].0, credit) =
                (f64::INFINITY, if guess > 0.0 { bonus / guess } else { credit });
        }
        best.1
    }
}

#[inline(always)]
fn set_gap(out: &mut [Lanes], one: &[f64], other: &[f64]) {
    for ((gap, one), other) in flat_mut(out).iter_mut().zip(one).zip(other) {
        *gap = one - other;
    }
}
