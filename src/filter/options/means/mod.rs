//! The level that all options share, and each option's own mean above it.
//!
//! Those means are drawn from one normal population, of variance tau^2. In each filter the level is
//! normal, with mean l and variance P. An option keeps the average y of its outcomes less the level,
//! and one over its count, c. So with noise R
//!
//! ```text
//! rho = tau^2 / (tau^2 + c R)        mean = l + rho y        variance = rho c R
//! ```
//!
//! and tau^2 and R can be revised at any time. Were the level higher by d, that average would be
//! y + b d. Keeping this *link* b for the options played lately makes the filter exact for them, so a
//! level that moves is not credited to the option that happens to be played. An option is aged only
//! when it is played, so learning takes constant time.

mod saved;

use serde::{Deserialize, Serialize};

use super::changes::{Changes, GROUPS, Groups, MOVING, mix};
use super::tuning::OPTIONS;
use crate::filter::pace::Pace;
use crate::filter::variance::Variance;
use crate::math::lanes::*;
use crate::math::table::{Table, forget_half};
use crate::math::{larger, smaller};

/// The c of a filter that has seen nothing.
const UNSEEN: f64 = 1e30;
/// P at first, and the most that a leap adds to it, over the noise.
const UNKNOWN_LEVEL: f64 = 1e4;
/// About 80 MB.
const MOST_KNOWN: usize = 1 << 17;
/// The options whose links are kept.
const LINKED: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Means {
    pub changes: Changes,
    /// l, and P over the pooled noise.
    levels: Groups,
    doubts: Groups,
    pace: Pace,
    /// The mean of the options' means. A level that moves leaves it adrift from zero.
    centre: f64,
    /// tau^2 as the options show it.
    spread: Variance,
    options: Table<Own>,
    /// Each with its place among the options.
    links: Vec<(usize, Groups)>,
    /// When the noise fell steeply, until it is known whether the older filters still hold.
    fall: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Own {
    /// y and c.
    averages: Groups,
    counts: Groups,
    /// When it was last played, and how often in all.
    pub last: f64,
    pub tries: f64,
    pub noise: Variance,
    /// The odds that it had then risen unseen, over the number of options.
    pub risen: f64,
}

const UNKNOWN: Own = Own {
    averages: [Lanes::ZERO; GROUPS],
    counts: [Lanes([UNSEEN; LANES]); GROUPS],
    last: 0.0,
    tries: 0.0,
    noise: Variance::UNKNOWN,
    risen: 0.0,
};

/// What holds for every option in a round.
#[derive(Clone, Copy)]
pub struct Scales {
    /// The outcomes learned.
    pub now: f64,
    /// The pooled noise, and its kurtosis.
    pub noise: f64,
    pub kurtosis: f64,
    /// tau^2 as it is used.
    pub spread: f64,
}

/// The mixture's belief in an option's mean above the level.
#[derive(Clone, Copy)]
pub struct Belief {
    pub mean: f64,
    /// The filters' own on average. Their means also differ in where each puts the level, which is
    /// no doubt of the option.
    pub variance: f64,
    pub noise: f64,
}

/// An outcome less the effects of features.
#[derive(Clone, Copy)]
pub struct Input {
    pub outcome: f64,
    /// The variance of those effects.
    pub rest: f64,
    /// If it is late, the outcomes that had been learned when its turn came.
    pub turn: Option<f64>,
    /// Its variance, if that follows from its mean.
    pub variance: Option<f64>,
}

/// How the mixture fared on it.
pub struct Surprise {
    pub residual: f64,
    pub variance: f64,
    /// Its estimate of the noise, by the weights that it has left.
    pub square: f64,
}

impl Own {
    /// Shrunk towards the pooled noise.
    #[inline(always)]
    fn noise(&self, scales: &Scales) -> f64 {
        let (Variance { value, count, .. }, prior) =
            (self.noise, OPTIONS.pooling * scales.kurtosis);
        (count * value + prior * scales.noise) / (count + prior)
    }
}

impl Means {
    pub fn new() -> Self {
        Self {
            changes: Changes::new(),
            levels: [Lanes::ZERO; GROUPS],
            doubts: [Lanes([UNKNOWN_LEVEL; LANES]); GROUPS],
            pace: Pace::new(1.0),
            centre: 0.0,
            spread: Variance::UNKNOWN,
            options: Table::default(),
            links: Vec::new(),
            fall: None,
        }
    }

    #[inline(always)]
    pub fn scales(&self, now: f64, pooled: &Variance) -> Scales {
        // Without a floor, variances would shrink into their own rounding errors.
        let noise = larger(pooled.value, 1e-9 * self.spread.value + 1e-200);
        let known = larger(self.options.len() as f64, 1.0);
        let share = OPTIONS.least_spread + OPTIONS.early_spread * known / (now + 1.0);
        let spread = self.spread.value + share * noise;
        Scales { now, noise, kurtosis: pooled.kurtosis(), spread }
    }

    /// Whether any outcomes have differed.
    pub fn have_spread(&self) -> bool {
        self.spread.value > 0.0
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> &Own {
        self.options.get(&id).unwrap_or(&UNKNOWN)
    }

    #[inline(always)]
    pub fn level<S: Simd>(&self, simd: S) -> f64 {
        self.centre + mix(simd, &self.changes.leading, &self.levels)
    }

    /// Over the pooled noise.
    #[inline(always)]
    pub fn level_variance<S: Simd>(&self, simd: S) -> f64 {
        mix(simd, &self.changes.leading, &self.doubts)
    }

    /// Each filter's c R / tau^2 now, given R / tau^2.
    #[inline(always)]
    fn ignorance<S: Simd>(
        &self,
        simd: S,
        own: &Own,
        group: usize,
        ratio: f64,
        now: f64,
    ) -> Wide<S> {
        let counts = own.counts[group].load(simd);
        self.changes.aged(group, counts * ratio, UNSEEN * ratio, own.last, now)
    }

    #[inline(always)]
    pub fn belief<S: Simd>(&self, simd: S, scales: &Scales, own: &Own) -> Belief {
        let (noise, zero) = (own.noise(scales), splat(simd, 0.0));
        let (ratio, mut means, mut unknowns) = (noise / scales.spread, zero, zero);
        for group in 0..GROUPS {
            let weights = self.changes.weights[group].load(simd);
            let known =
                splat(simd, 1.0) / (self.ignorance(simd, own, group, ratio, scales.now) + 1.0);
            let mean = known * (own.averages[group].load(simd) - self.centre);
            (means, unknowns) = (
                fma(self.changes.leading[group].load(simd), mean, means),
                fma(weights, 1.0 - known, unknowns),
            );
        }
        Belief { mean: means.reduce_sum(), variance: scales.spread * unknowns.reduce_sum(), noise }
    }

    /// The variance of the option's mean with the level, as users read it.
    pub fn whole_variance<S: Simd>(&self, simd: S, scales: &Scales, own: &Own) -> f64 {
        let (noise, mut means, mut squares) =
            (own.noise(scales), splat(simd, 0.0), splat(simd, 0.0));
        let centre = self.level(simd) - self.centre;
        for group in 0..GROUPS {
            let ignorance = self.ignorance(simd, own, group, noise / scales.spread, scales.now);
            let known = splat(simd, 1.0) / (ignorance + 1.0);
            let mean = fma(
                known,
                own.averages[group].load(simd) - self.centre,
                self.levels[group].load(simd) - centre,
            );
            // A level that stands still is no doubt of an option that is well known.
            let exposure = if group < MOVING { 1.0 - known } else { splat(simd, 1.0) };
            let level = exposure * exposure * self.doubts[group].load(simd) * scales.noise;
            let weights = self.changes.leading[group].load(simd);
            means = fma(weights, mean, means);
            squares = fma(
                weights,
                fma(mean, mean, fma(known * ignorance, scales.spread, level)),
                squares,
            );
        }
        (squares.reduce_sum() - means.reduce_sum().powi(2)).abs()
    }

    /// The level takes a step of that variance over the noise, in the groups from `first` on.
    #[inline(always)]
    fn walk<S: Simd>(&mut self, simd: S, first: usize, variance: f64) {
        for group in first..GROUPS {
            let doubt = self.doubts[group].load(simd);
            let kept = doubt / (doubt + variance);
            self.doubts[group].store(doubt + variance);
            for (place, links) in &mut self.links {
                let (link, counts) =
                    (links[group].load(simd), &mut self.options[*place].counts[group]);
                counts.store(fma(link * link, kept * variance, counts.load(simd)));
                // Rounding takes it to zero, rather than through the slow subnormal floats.
                links[group].store(fma(link, kept, 1e-20) - 1e-20);
            }
        }
    }

    /// The level has leapt by about the root of that, in every filter. The options may have changed too.
    #[cold]
    pub fn leap(&mut self, scales: &Scales, square: f64) {
        vectorized!(simd => self.walk(simd, 0, smaller(square / scales.noise, UNKNOWN_LEVEL)));
        self.give_birth(scales.now, OPTIONS.leap_change);
    }

    /// The noise has fallen steeply, as it does in new units. So the weight goes to a filter that knows
    /// nothing. If the others are still right, then with so little noise they win it back at once.
    #[cold]
    pub fn note_fall(&mut self, noise: &Variance, now: f64, outcome: f64) {
        self.fall = Some(now);
        self.spread = Variance::new(larger(noise.value, 1e-9 * self.spread.value), 1.0);
        self.options.values_mut().for_each(|own| own.noise = Variance::UNKNOWN);
        let lane = self.give_birth(now, OPTIONS.fall_change);
        for group in [1, MOVING + 1] {
            // The others know the level only to within the old noise.
            self.levels[group][lane] = outcome - self.centre;
            self.doubts[group][lane] = UNKNOWN_LEVEL;
        }
    }

    /// If they have not won it back, it starts afresh. In the new units, their errors would drown the
    /// noise at any weight.
    #[cold]
    fn review_fall(&mut self, scales: &Scales, fall: f64, outcome: f64) {
        self.fall = None;
        if vectorized!(simd => self.changes.weight_since(simd, fall)) > 0.5 {
            let levels = [Lanes([outcome; LANES]); GROUPS];
            let changes = Changes::resumed(scales.now, self.changes.moving());
            *self =
                Self { changes, levels, spread: Variance::new(scales.noise, 1.0), ..Self::new() };
        }
    }

    /// A newborn knows the level as well as those do that agree with it on whether the level moves.
    #[inline(never)]
    fn give_birth(&mut self, now: f64, chance: f64) -> usize {
        vectorized!(simd => self.add_lane(simd, now, chance))
    }

    #[inline(always)]
    fn add_lane<S: Simd>(&mut self, simd: S, now: f64, chance: f64) -> usize {
        let mut inherited = [(0.0, 0.0); 2];
        for (first, inherited) in [0, MOVING].into_iter().zip(&mut inherited) {
            let (weights, total) = self.changes.family(simd, first);
            *inherited = (
                mix(simd, weights, &self.levels[first..]) / total,
                mix(simd, weights, &self.doubts[first..]) / total,
            );
        }
        let lane = self.changes.give_birth(simd, now, chance);
        for (group, (level, doubt)) in [(1, inherited[0]), (MOVING + 1, inherited[1])] {
            self.levels[group].set(simd, lane, level);
            self.doubts[group].set(simd, lane, doubt);
            for (_, links) in &mut self.links {
                links[group].set(simd, lane, 0.0);
            }
        }
        lane
    }

    /// The option's place, and that of its link. The link least lately used makes room.
    #[inline(always)]
    fn enter(&mut self, id: u64) -> (usize, usize) {
        if self.options.len() >= MOST_KNOWN {
            forget_half(&mut self.options, |own| own.last);
            self.links.clear();
        }
        let entry = self.options.entry(id);
        let place = entry.index();
        entry.or_insert(UNKNOWN);
        if let Some(link) = self.links.iter().position(|link| link.0 == place) {
            return (place, link);
        }
        if self.links.len() >= LINKED {
            let last = |&link: &usize| self.options[self.links[link].0].last as u64;
            self.links.swap_remove((0..self.links.len()).min_by_key(last).unwrap_or(0));
        }
        self.links.push((place, [Lanes::ZERO; GROUPS]));
        (place, self.links.len() - 1)
    }

    /// A late outcome moves no weight, and the filters born since its turn leave it out. To the rest,
    /// whatever they believe has drifted or moved since then is noise.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        scales: &Scales,
        id: u64,
        input: Input,
    ) -> (Surprise, &mut Own) {
        let (Input { outcome, rest, turn, .. }, now) = (input, scales.now);
        if turn.is_none() {
            if let Some(fall) = self.fall.filter(|fall| now > fall + OPTIONS.fall_trial) {
                self.review_fall(scales, fall, outcome);
            }
            if let Some(chance) = self.changes.due(simd, now, scales.noise / scales.spread) {
                self.give_birth(scales.now, chance);
            }
            self.walk(simd, MOVING, self.pace.wander());
        }
        let ((place, link), zero) = (self.enter(id), splat(simd, 0.0));
        let (noise, per_pooled) = (self.options[place].noise(scales), 1.0 / scales.noise);
        let ratio = noise / scales.spread;
        let walked = turn.map_or(0.0, |turn| (now - turn) * self.pace.wander() * scales.noise);
        let ([mut residuals, mut squares], mut variances) = ([[Lanes::ZERO; GROUPS]; 2], zero);
        for group in 0..GROUPS {
            let drifted = self.changes.aged(group, zero, 0.0, turn.unwrap_or(now), now);
            let rest =
                fma(drifted, scales.spread, if group < MOVING { rest } else { rest + walked });
            let blur = fma(rest, 1.0 / noise, 1.0);
            let ignorance = self.ignorance(simd, &self.options[place], group, ratio, now);
            let (own, links) = (&mut self.options[place], &mut self.links[link].1[group]);
            let (known, count) =
                (splat(simd, 1.0) / (ignorance + 1.0), (ignorance * (1.0 / ratio)).min(UNSEEN));
            let (level, doubt) = (self.levels[group].load(simd), self.doubts[group].load(simd));
            let (average, weights) =
                (own.averages[group].load(simd), self.changes.weights[group].load(simd));
            let (residual, exposure) = (
                outcome - level - fma(known, average - self.centre, self.centre),
                fma(known, links.load(simd), 1.0),
            );
            let unshared = fma(known * ignorance, scales.spread, rest + noise) * per_pooled;
            let variance = fma(exposure * exposure, doubt, unshared);
            residuals[group].store(residual);
            squares[group].store(residual * residual / variance);
            variances = fma(weights, variance, variances);

            let is_alive = self.changes.were_alive(simd, group, turn.unwrap_or(f64::MAX));
            let gain = is_alive.select(count / (count + blur), zero);
            own.averages[group].store(fma(gain, outcome - level - average, average));
            own.counts[group].store(is_alive.select(gain * blur, count));
            links.store(links.load(simd) - gain * (links.load(simd) + 1.0));
            let share = is_alive.select(doubt / variance, zero);
            let step = exposure * share * residual;
            self.levels[group].store(level + step);
            self.doubts[group].store(is_alive.select(share * unshared, doubt));
            for (place, links) in &self.links {
                let averages = &mut self.options[*place].averages[group];
                averages.store(fma(links[group].load(simd), step, averages.load(simd)));
            }
        }
        let residual = mix(simd, &self.changes.leading, &residuals);
        let variance = variances.reduce_sum() * scales.noise;
        if turn.is_none() && self.have_spread() {
            let (weights, total) = self.changes.family(simd, MOVING);
            let moving = mix(simd, weights, &residuals[MOVING..]) / total;
            self.pace.learn(simd, moving, variance, noise / variance, scales.kurtosis / 3.0);
            self.changes.weigh(simd, &residuals, residual, input.variance.unwrap_or(variance));
        }
        (
            Surprise {
                residual,
                variance,
                square: mix(simd, &self.changes.leading, &squares) * noise * per_pooled,
            },
            &mut self.options[place],
        )
    }

    /// A step of expectation maximisation for the centre and tau^2, on one option in turn.
    #[inline(always)]
    pub fn review_spread<S: Simd>(&mut self, simd: S, scales: &Scales) {
        let count = self.options.len();
        let Belief { mean, variance, .. } =
            self.belief(simd, scales, &self.options[scales.now as usize % count]);
        self.centre += OPTIONS.centring * mean / (count as f64 + 8.0);
        let square = mean * mean + variance * (self.spread.value / scales.spread);
        self.spread.learn(square, OPTIONS.spread_memory * scales.now, true);
    }

    pub fn shown_spread(&self) -> f64 {
        self.spread.value
    }
}
