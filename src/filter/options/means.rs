//! The mean outcome of each option, and how it changes.
//!
//! Options' means are drawn from one normal population, of mean mu and variance tau^2. A filter
//! keeps an option's weighted average y and one over its effective count c, so that with noise R
//!
//! ```text
//! rho = tau^2 / (tau^2 + c R)        mean = mu + rho (y - mu)        variance = rho c R
//! ```
//!
//! and mu, tau^2 and R can be revised at any time. There are four groups of eight filters:
//!
//! | Group | What it believes | Its weights |
//! | --- | --- | --- |
//! | `DRIFT` | every mean drifts, at one of eight rates | shared by all options |
//! | `LEVEL` | so does a level that all share, at one of four | the same, and normalised with `DRIFT` |
//! | `JOINT` | all were redrawn at once, at one of eight times | shared |
//! | `LONE` | this option was redrawn, at one of eight times | the option's own |
//!
//! The three kinds of change are weighed against each other by their predictions. An option is
//! brought up to date only when it is played, so learning takes constant time.

mod population;
mod restarts;

use super::Tuning;
use super::load;
use super::outcomes::{Judge, Outcomes};
use crate::checkpoint::saved::{self, OptionMean};
use crate::math::elementary::{exp, ln};
use crate::math::lanes::*;
use crate::math::table::{Table, forget_half};
use crate::math::{larger, smaller};
use restarts::{add_change, chance_of, first_restarts, give_birth, reweigh};

const DRIFT: usize = 0;
const LEVEL: usize = 1;
const JOINT: usize = 2;
const LONE: usize = 3;
/// The kind of change that each group stands for.
const KINDS: [usize; 4] = [0, 0, 1, 2];
/// The c of a filter that has seen nothing.
const UNSEEN: f64 = 1e30;
/// About 100 MB.
pub const MOST_KNOWN: usize = 1 << 17;
/// The variance of the level's step, over that of the noise, and the drifts that each goes with.
const WANDERS: [f64; LANES] = [1e-1, 1e-1, 3e-3, 3e-3, 1e-4, 1e-4, 3e-6, 3e-6];
const LEVEL_DRIFTS: [f64; LANES] = [0.5, 10.0, 0.5, 10.0, 0.5, 10.0, 0.5, 10.0];

#[derive(Clone, Debug)]
pub struct Means {
    pub state: saved::Means,
    pub options: Table<OptionMean>,
}

/// What holds for every option in a round.
#[derive(Clone, Copy)]
pub struct Rates {
    pub now: f64,
    /// The rounds so far, within limits.
    pub age: f64,
    joint: f64,
    lone: f64,
    /// Of changes that only playing the option would show.
    pub hidden: f64,
    /// Of any change to one option.
    pub overall: f64,
    /// What each group counts for in a prediction.
    groups: [f64; 4],
    /// The noise of all options, if they have the same.
    common_noise: Option<f64>,
    prior_count: f64,
}

impl Rates {
    /// The same rates, in another round.
    #[inline(always)]
    pub fn at(self, now: f64) -> Self {
        Self { now, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Belief {
    pub mean: f64,
    /// The filters' own variance on average, and that of their means.
    pub within: f64,
    pub between: f64,
    pub noise: f64,
    /// About how long it is since the option was well tried.
    pub untried: f64,
    pub tries: f64,
}

/// Each filter's prediction for the option that was played.
pub struct Forecast<S: Simd> {
    place: usize,
    means: [Wide<S>; 4],
    variances: [Wide<S>; 4],
    pub mean: f64,
    pub variance: f64,
    pub noise: f64,
}

impl Means {
    pub fn new() -> Self {
        let state = saved::Means {
            kinds: [1.0 / 3.0; 3],
            weights: [[0.99 / 8.0; LANES], [0.01 / 8.0; LANES]],
            joint: first_restarts(),
            spread: 1e-3,
            ..Default::default()
        };
        Self { state, options: Table::default() }
    }

    /// `is_plain` if no features take part.
    #[inline(always)]
    pub fn rates(&self, tuning: &Tuning, outcomes: &Outcomes, now: f64, is_plain: bool) -> Rates {
        let state = &self.state;
        let age = smaller(now + tuning.first_rounds, tuning.longest_calm);
        let from_drift = tuning.drift_hazard * state.drift;
        let joint = (state.joint_changes + tuning.joint_changes) / age + from_drift;
        let lone = (state.lone_changes + tuning.lone_changes * tuning.lone_prior)
            / (state.exposure + tuning.lone_prior * age)
            + from_drift;
        let [of_drift, of_joint, of_lone] = state.kinds;
        // With two values, the population's variance takes from the noise, as in a beta prior.
        let common_noise = outcomes.pair().map(|pair| match is_plain {
            true => {
                let total = outcomes.pair_noise(pair, state.mean + state.level);
                larger(total - state.spread, 0.6 * total)
            }
            false => outcomes.0.noise,
        });
        Rates {
            now,
            age,
            joint,
            lone,
            hidden: of_lone * lone,
            overall: of_drift * state.drift + of_joint * joint + of_lone * lone,
            groups: [
                of_drift * (1.0 - state.level_weight),
                of_drift * state.level_weight,
                of_joint,
                of_lone,
            ],
            common_noise,
            prior_count: tuning.prior_events * larger(outcomes.0.gap, 10.0),
        }
    }

    #[inline(always)]
    fn noise_of(option: &OptionMean, rates: &Rates, overall: f64) -> f64 {
        rates.common_noise.unwrap_or_else(|| {
            // Taking an option for quiet can stop it from being tried, so that needs more evidence.
            let is_quiet = option.squares < overall * option.plays;
            let prior = if is_quiet { 5.0 * rates.prior_count } else { rates.prior_count };
            (option.squares + prior * overall) / (option.plays + prior)
        })
    }

    /// Each filter's c R / tau^2, as it is `waited` rounds after the option was last played.
    #[inline(always)]
    fn doubt<S: Simd>(
        &self,
        simd: S,
        option: &OptionMean,
        group: usize,
        ratio: f64,
        waited: f64,
    ) -> Wide<S> {
        let own = load(simd, &option.counts[group]) * ratio;
        match group {
            DRIFT | LEVEL => fma(load(simd, &self.state.drifts[group]), 2.0 * waited, own),
            JOINT => load(simd, &self.state.joint.born)
                .simd_gt(option.last)
                .select(splat(simd, UNSEEN * ratio), own),
            _ => own,
        }
    }

    /// Each filter's mean, less the population's, and its variance over tau^2.
    #[inline(always)]
    fn posterior<S: Simd>(
        &self,
        tuning: &Tuning,
        option: &OptionMean,
        group: usize,
        doubt: Wide<S>,
    ) -> (Wide<S>, Wide<S>) {
        let (simd, state) = (doubt.simd, &self.state);
        let breadth = if group < JOINT { 1.0 } else { tuning.restart_breadth };
        let known = splat(simd, breadth) / (doubt + breadth);
        // Each group's averages are net of its own idea of the level.
        let gap = match group {
            DRIFT => load(simd, &option.averages[group]) - (state.level + state.mean),
            LEVEL => {
                load(simd, &option.averages[group]) + load(simd, &state.levels)
                    - (state.level + state.mean)
            }
            _ => load(simd, &option.averages[group]) - state.mean,
        };
        (known * gap, known * doubt)
    }

    #[inline(always)]
    fn weights<'a>(&'a self, option: &'a OptionMean, group: usize) -> &'a [f64; LANES] {
        match group {
            DRIFT | LEVEL => &self.state.weights[group],
            JOINT => &self.state.joint.weights,
            _ => &option.lone.weights,
        }
    }

    /// Leaves out groups that hardly count.
    #[inline(always)]
    pub fn belief<S: Simd>(
        &self,
        simd: S,
        tuning: &Tuning,
        rates: &Rates,
        noise: f64,
        id: u64,
    ) -> Belief {
        let (spread, centre) = (self.state.spread, self.state.mean + self.state.level);
        let Some(option) = self.options.get(&id) else {
            let noise = rates.common_noise.unwrap_or(noise);
            return Belief {
                mean: centre,
                within: spread,
                between: 0.0,
                noise,
                untried: 0.0,
                tries: 0.0,
            };
        };
        let (noise, waited) = (Self::noise_of(option, rates, noise), rates.now - option.last);
        let changed = chance_of(rates.lone * waited);
        let (zero, ratio) = (splat(simd, 0.0), noise / spread);
        let (mut means, mut squares, mut variances, mut total) = (zero, zero, zero, 0.0);
        for (group, kind) in KINDS.into_iter().enumerate() {
            if rates.groups[group] < 0.01 {
                continue;
            }
            let (mean, variance) = self.posterior(
                tuning,
                option,
                group,
                self.doubt(simd, option, group, ratio, waited),
            );
            let share = self.state.kinds[kind] * if group == LONE { 1.0 - changed } else { 1.0 };
            let weight = load(simd, self.weights(option, group)) * share;
            total += rates.groups[group];
            means = fma(weight, mean, means);
            squares = fma(weight * mean, mean, squares);
            variances = fma(weight, variance, variances);
        }
        let per_total = 1.0 / total;
        let mean = means.reduce_sum() * per_total;
        Belief {
            mean: centre + mean,
            within: spread * (variances.reduce_sum() + rates.groups[LONE] * changed) * per_total,
            between: larger(squares.reduce_sum() * per_total - mean * mean, 0.0),
            noise,
            untried: option.untried + waited,
            tries: option.tries,
        }
    }

    /// The variance of the level that all share.
    pub fn level_variance(&self) -> f64 {
        let state = &self.state;
        state.weights[LEVEL]
            .iter()
            .zip(&state.level_variances)
            .map(|(weight, variance)| weight * variance)
            .sum()
    }

    /// The rounds since all options changed at once, if it believes that they have.
    pub fn since_joint_change(&self, now: f64) -> Option<f64> {
        let state = &self.state;
        (state.kinds[KINDS[JOINT]] > 0.5 && state.joint.counted > 0.0)
            .then_some(now - state.joint.counted)
    }

    /// When it was last played, if it has been.
    pub fn last_played(&self, id: u64) -> Option<f64> {
        self.options.get(&id).map(|option| option.last)
    }

    /// Brings the option up to date, and says what its filters expect.
    #[inline(always)]
    pub fn forecast<S: Simd>(
        &mut self,
        simd: S,
        tuning: &Tuning,
        rates: &Rates,
        overall: f64,
        id: u64,
    ) -> Forecast<S> {
        let now = rates.now;
        if self.options.len() >= MOST_KNOWN {
            forget_half(&mut self.options, |option| option.last);
        }
        if now % 64.0 == 1.0 {
            self.spread_drift(simd, rates.age);
        }
        let entry = self.options.entry(id);
        let place = entry.index();
        entry.or_insert_with(|| OptionMean {
            counts: [[UNSEEN; LANES]; 4],
            lone: first_restarts(),
            last: now,
            ..Default::default()
        });
        let (noise, spread) =
            (Self::noise_of(&self.options[place], rates, overall), self.state.spread);
        let (waited, ratio) = (now - self.options[place].last, noise / spread);
        let patience = larger(
            smaller(
                tuning.birth_evidence * overall / spread,
                0.02 / larger(rates.joint, rates.lone),
            ),
            2.0,
        );

        let joint = &mut self.state.joint;
        if now - joint.latest >= patience {
            let chance = chance_of(rates.joint * (now - joint.latest));
            give_birth(simd, joint, now - 0.5);
            add_change(simd, joint, chance);
        }
        let option = &mut self.options[place];
        if now - option.lone.latest >= patience && waited > 0.0 {
            option.counts[LONE][give_birth(simd, &mut option.lone, now - 0.5)] = UNSEEN;
        }
        add_change(simd, &mut option.lone, chance_of(rates.lone * waited));
        fma(load(simd, &WANDERS), overall, load(simd, &self.state.level_variances))
            .store_array(&mut self.state.level_variances);

        let zero = splat(simd, 0.0);
        let (mut means, mut variances, mut mean, mut variance) = ([zero; 4], [zero; 4], zero, zero);
        for group in 0..4 {
            let option = &self.options[place];
            let doubt = self.doubt(simd, option, group, ratio, waited);
            let own = self.posterior(tuning, option, group, doubt);
            let weight = load(simd, self.weights(option, group)) * self.state.kinds[KINDS[group]];
            (means[group], variances[group]) =
                (own.0 + (self.state.mean + self.state.level), own.1 * spread);
            if group == LEVEL {
                variances[group] += load(simd, &self.state.level_variances);
            }
            (mean, variance) =
                (fma(weight, means[group], mean), fma(weight, variances[group], variance));
            (doubt * (1.0 / ratio)).min(UNSEEN).store_array(&mut self.options[place].counts[group]);
        }
        Forecast {
            place,
            means,
            variances,
            mean: mean.reduce_sum(),
            variance: variance.reduce_sum(),
            noise,
        }
    }

    /// Down to the slowest that could have shown by now.
    #[inline(always)]
    fn spread_drift<S: Simd>(&mut self, simd: S, age: f64) {
        let steps = ln(splat(simd, 0.1 * age)) * Lanes::INDICES.load(simd) * (1.0 / 7.0);
        (exp(steps) * (0.1 / age)).store_array(&mut self.state.drifts[DRIFT]);
        (load(simd, &LEVEL_DRIFTS) * (1.0 / age)).store_array(&mut self.state.drifts[LEVEL]);
    }

    /// Learns from the part of the outcome that features do not explain. `rest` is the mean and
    /// the variance of the part that they do. Filters born after the round `then` leave it out.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        forecast: &Forecast<S>,
        own_part: f64,
        rest: (f64, f64),
        then: f64,
    ) {
        let (simd, state) = (forecast.means[0].simd, &mut self.state);
        let (option, noise) = (&mut self.options[forecast.place], forecast.noise + rest.1);
        let mut level_step = 0.0;
        for group in 0..4 {
            let (mut level, mut count) = (
                splat(simd, if group == DRIFT { 0.0 } else { state.level }),
                splat(simd, noise / forecast.noise),
            );
            if group == LEVEL {
                let doubt = load(simd, &state.level_variances);
                let gain = doubt / (forecast.variances[group] + noise);
                let step = gain * (own_part - forecast.means[group]);
                level = load(simd, &state.levels);
                count = fma(doubt, 1.0 / forecast.noise, count);
                (level + step).store_array(&mut state.levels);
                (doubt - gain * doubt).store_array(&mut state.level_variances);
            }
            let (average, old) =
                (load(simd, &option.averages[group]), load(simd, &option.counts[group]));
            if group >= JOINT {
                let born = if group == JOINT { &state.joint.born } else { &option.lone.born };
                count = load(simd, born).simd_gt(then).select(splat(simd, UNSEEN * UNSEEN), count);
            }
            let gain = old / (old + count);
            fma(gain, own_part - level - average, average).store_array(&mut option.averages[group]);
            (gain * count).store_array(&mut option.counts[group]);
            if group == LEVEL {
                // The other groups take the level from this one, once it is clearly right.
                let moved = load(simd, &state.weights[LEVEL]) * (load(simd, &state.levels) - level);
                level_step = moved.reduce_sum() * state.level_weight.powi(3);
            }
        }
        state.level += level_step;
    }

    /// Weighs the filters by their predictions, and counts the changes that have become clear.
    #[inline(always)]
    pub fn weigh<S: Simd>(
        &mut self,
        tuning: &Tuning,
        rates: &Rates,
        forecast: &Forecast<S>,
        judge: Judge,
        rest: (f64, f64),
    ) {
        let (simd, state) = (forecast.means[0].simd, &mut self.state);
        let (option, mut likelihoods) = (&mut self.options[forecast.place], forecast.means);
        let blur = (rest.1 > 0.0).then_some(splat(simd, rest.1));
        for (likelihood, variance) in likelihoods.iter_mut().zip(forecast.variances) {
            *likelihood =
                judge.likelihood(*likelihood + rest.0, variance + (forecast.noise + rest.1), blur);
        }
        let drifting = [
            load(simd, &state.weights[DRIFT]) * likelihoods[DRIFT],
            load(simd, &state.weights[LEVEL]) * likelihoods[LEVEL],
        ];
        let of_drift = (drifting[0] + drifting[1]).reduce_sum();
        let shared = tuning.rate_sharing / rates.age;
        let mut roots = splat(simd, 0.0);
        for (group, share) in [(DRIFT, 1.0 - tuning.level_share), (LEVEL, tuning.level_share)] {
            let weights = fma(drifting[group], (1.0 - shared) / of_drift, shared * share / 8.0);
            roots = fma(weights, load(simd, &state.drifts[group]).sqrt(), roots);
            weights.store_array(&mut state.weights[group]);
        }
        (state.drift, state.level_weight) =
            (roots.reduce_sum().powi(2), load(simd, &state.weights[LEVEL]).reduce_sum());

        let (of_joint, is_joint) = reweigh(tuning, &mut state.joint, likelihoods[JOINT], rates.now);
        let (of_lone, is_lone) = reweigh(tuning, &mut option.lone, likelihoods[LONE], rates.now);
        let fits = [state.kinds[0] * of_drift, state.kinds[1] * of_joint, state.kinds[2] * of_lone];
        let shared = tuning.kind_sharing / rates.age;
        let keep = (1.0 - shared) / (fits[0] + fits[1] + fits[2]);
        state.kinds = fits.map(|fit| fit * keep + shared / 3.0);

        let seen = smaller(rates.now - option.last, tuning.watched);
        let fade = if rates.age < tuning.longest_calm { 1.0 } else { 1.0 - 1.0 / rates.age };
        state.joint_changes = fade * state.joint_changes + f64::from(u8::from(is_joint));
        state.lone_changes = fade * state.lone_changes + f64::from(u8::from(is_lone));
        state.exposure = fade * state.exposure + seen;
    }

    /// Ends the round. `square` is its estimate of the noise, which is averaged over `memory` plays.
    #[inline(always)]
    pub fn close<S: Simd>(&mut self, forecast: &Forecast<S>, now: f64, square: f64, memory: f64) {
        let option = &mut self.options[forecast.place];
        let is_quiet = square * option.plays < 1e-3 * option.squares;
        self.state.quiet = if is_quiet { self.state.quiet + 1.0 } else { 0.0 };
        let keep = smaller(memory / (option.plays + 1.0), 1.0);
        (option.squares, option.plays) =
            (option.squares * keep + square, option.plays * keep + 1.0);
        option.untried = (option.untried + now - option.last) * forecast.noise
            / (forecast.noise + self.state.spread);
        (option.last, option.tries) = (now, option.tries + 1.0);
    }
}
