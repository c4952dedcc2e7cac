//! Which change each filter stands for, and the births of filters.
//!
//! Four lasting filters expect the optimum to drift, at learning rates on both sides of one that
//! follows their weights. Each of the other four expects it to have jumped at some recent time. A
//! newborn starts from the leader's beliefs, with the prior probability of its event as its weight.

use serde::{Deserialize, Serialize};

use super::filters::Filters;
use super::shape::{Shape, dot};
use super::tuning::*;
use crate::filter::hypotheses::{HYPOTHESES, Stretches, Vacancy};
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};

const LASTING: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changes {
    pub weights: Lanes,
    stretches: Stretches,
    /// The learning rate about which the filters' own lie.
    pub rate: f64,
    births: u64,
    last_birth: f64,
}

/// What a newborn filter believes has just happened.
#[derive(Clone, Copy, Default)]
struct Jump {
    /// The variance of each knob's move.
    distance: f64,
    /// That of the curvatures' change, over their squares.
    reshaping: f64,
    /// A further variance of each slope and curvature, for a loss that is not the one that it was.
    novelty: f64,
    /// The mean and the variance of the level's step.
    rise: (f64, f64),
}

impl Changes {
    pub fn new(dim: usize, rarity: f64, now: f64) -> Self {
        Self {
            weights: Lanes(std::array::from_fn(|lane| f64::from(lane < LASTING) / LASTING as f64)),
            stretches: Stretches::new(QUADRATIC.first_stretch, now),
            rate: QUADRATIC.first_rate / (dim as f64 * rarity.sqrt()),
            births: 0,
            last_birth: now,
        }
    }

    /// Multiplies each weight by its likelihood.
    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, likelihood: Wide<S>) {
        let weights = self.weights.load(likelihood.simd) * likelihood;
        self.weights.store(fma(weights, 1.0 / weights.reduce_sum(), 1e-60));
    }

    /// Lets the optimum drift for that many rounds.
    pub fn drift(&self, filters: &mut Filters, shape: &Shape, noise: f64, rounds: f64) {
        // A filter that probes as the tuner does settles at the learning rate k if the variance of
        // the slope's step is k^1.5 times the curvature times the deviation of the noise.
        let (of_slopes, of_curvatures) = vectorized!(simd => {
            let rates = exp(Lanes(LOG_RATES).load(simd)) * self.rate;
            let rates = rates.min(2.0 * QUADRATIC.fastest_rate / filters.terms.dim as f64);
            (Lanes(*(rates * rates.sqrt())), Lanes(*(rates * (QUADRATIC.curvature_drift * rounds))))
        });
        let scale = rounds * noise.sqrt() / shape.mean_curvature;
        shape.widen_slopes(filters, &of_slopes, |axis| scale * shape.leverage(axis));
        shape.widen_curvatures(filters, &of_curvatures);
    }

    /// Gives birth if enough rounds have passed to tell a newborn from the last one.
    pub fn review(&mut self, filters: &mut Filters, shape: &Shape, now: f64) {
        let (dim, curvature) = (filters.terms.dim as f64, shape.mean_curvature);
        let waited = now - self.last_birth;
        if waited < QUADRATIC.birth_wait + QUADRATIC.birth_wait_per_knob * dim {
            return;
        }
        let (leader, hazard, turn) = (self.leader(), self.hazard(now), self.births);
        (self.last_birth, self.births) = (now, turn.wrapping_add(1));
        let distance = JUMP_VARIANCES[turn as usize % 2];
        let rise = 0.5 * distance * curvature * dim;
        let jump = Jump {
            distance,
            reshaping: QUADRATIC.jump_reshaping * distance,
            novelty: 0.0,
            rise: (0.5 * rise, rise * rise * (0.3 + 2.0 / dim)),
        };
        self.add(filters, shape, leader, smaller(hazard * waited, 0.3), jump, now);

        // The lasting filters take turns to get a share. One lighter than that starts again.
        let lane = turn as usize % LASTING;
        let share = smaller(DRIFT_SHARES[lane] * hazard * waited, 0.15);
        if self.weights[lane] < share {
            filters.copy(lane, leader);
            vectorized!(simd => self.stretches.set(simd, lane, self.stretches.get(leader)));
        }
        self.weights[lane] += share;
        let pace =
            QUADRATIC.pace_by_rate * dim.sqrt() * self.rate + QUADRATIC.pace_by_age / (now + 100.0);
        let rate =
            self.rate * libm::exp(dot(&*self.weights, &LOG_RATES) * smaller(waited * pace, 0.5));
        self.rate = between(
            rate,
            QUADRATIC.slowest_rate / larger(now, 300.0),
            QUADRATIC.fastest_rate / dim,
        );
        self.normalise();
    }

    /// Before a residual that no filter expects: either the optimum or the baseline may have leapt.
    #[cold]
    pub fn surprise(&mut self, filters: &mut Filters, shape: &Shape, residual: f64, now: f64) {
        let (leader, dim, square) = (self.leader(), filters.terms.dim as f64, residual * residual);
        let chance = smaller(self.hazard(now) * larger(now - self.last_birth, 4.0), 0.3);
        self.last_birth = now;
        let leap = Jump { rise: (0.0, square), ..Jump::default() };
        let jump = Jump {
            distance: smaller(
                QUADRATIC.surprise_distance * residual.abs() / (shape.mean_curvature * dim),
                0.3,
            ),
            reshaping: QUADRATIC.surprise_reshaping,
            novelty: QUADRATIC.surprise_novelty * square / dim,
            ..leap
        };
        // An optimum that leaves makes the loss worse.
        let share = if residual > 0.0 { 1.0 } else { QUADRATIC.leap_share };
        self.add(filters, shape, leader, chance * share, jump, now);
        self.add(filters, shape, leader, chance * QUADRATIC.leap_share, leap, now);
        self.normalise();
    }

    fn add(
        &mut self,
        filters: &mut Filters,
        shape: &Shape,
        leader: usize,
        weight: f64,
        jump: Jump,
        now: f64,
    ) {
        let terms = filters.terms;
        let lane = vectorized!(simd => {
            let among = Mask::from_bitmask(simd, ((1 << LANES) - (1 << LASTING)) & !(1 << leader));
            let vacancy = Vacancy::find(self.weights.load(simd), &self.stretches.born, among, now);
            vacancy.fill(&mut self.weights, weight);
            self.stretches.set(simd, vacancy.lane, self.stretches.get(leader).changed(now));
            vacancy.lane
        });
        filters.copy(lane, leader);

        let only =
            |factor| Lanes(std::array::from_fn(|each| if each == lane { factor } else { 0.0 }));
        shape.widen_slopes(filters, &only(1.0), |axis| {
            let pressure = QUADRATIC.pressure_change * shape.pressures[axis].powi(2);
            jump.distance * (shape.leverage(axis) + pressure) + jump.novelty
        });
        shape.widen_curvatures(filters, &only(jump.reshaping));
        for own in (0..terms.dim).map(|knob| terms.curvature(knob, knob)) {
            filters.widen(own, own, &only(1.0), jump.novelty);
        }
        filters.mean[terms.level()][lane] += jump.rise.0;
        filters.widen(terms.level(), terms.level(), &only(1.0), jump.rise.1);
    }

    pub fn resume_at(&mut self, now: f64, rate: f64) {
        (self.last_birth, self.rate) = (now, rate);
    }

    /// The filters that believe in no jump since that time.
    #[inline(always)]
    pub fn were_alive<S: Simd>(&self, simd: S, time: f64) -> Mask<S> {
        self.stretches.born.load(simd).simd_le(time)
    }

    pub fn has_jumped_since(&self, time: f64) -> bool {
        let leader = self.leader();
        leader >= LASTING && self.stretches.born[leader] > time
    }

    fn leader(&self) -> usize {
        let weights = &self.weights;
        (1..LANES).fold(0, |best, lane| if weights[lane] > weights[best] { lane } else { best })
    }

    /// The chance of a jump in a round, from the stretches that the filters believe in.
    fn hazard(&self, now: f64) -> f64 {
        let hazard = vectorized!(simd => (self.weights.load(simd) * self.stretches.hazards(simd, now)).reduce_sum());
        larger(hazard, 1.0 / HYPOTHESES.longest_stretch)
    }

    fn normalise(&mut self) {
        vectorized!(simd => self.weigh(splat(simd, 1.0)));
    }
}
