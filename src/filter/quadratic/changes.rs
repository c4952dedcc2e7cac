//! Which change each filter stands for, and the births of filters.
//!
//! Four lasting filters expect the optimum to drift, at learning rates on both sides of one that
//! follows their weights. Each of the other four expects it to have jumped at some recent time. A
//! newborn starts from the leader's beliefs, with the prior probability of its event as its weight.

use super::filters::Filters;
use super::noise::Noise;
use super::shape::{Shape, dot};
use super::tuning::*;
use crate::checkpoint::saved;
use crate::filter::changes::vacate;
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};

const LASTING: usize = 4;

#[derive(Clone, Debug)]
pub struct Changes(pub saved::Changes);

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
        Self(saved::Changes {
            weights: std::array::from_fn(|lane| f64::from(lane < LASTING) / LASTING as f64),
            born: [now; LANES],
            stretches: [1.0; LANES],
            elapsed: [FIRST_STRETCH; LANES],
            rate: FIRST_RATE / (dim as f64 * rarity.sqrt()),
            births: 0,
            last_birth: now,
        })
    }

    /// Multiplies each weight by its likelihood.
    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, likelihood: Wide<S>) {
        let weights = Wide::load_array_ref(likelihood.simd, &self.0.weights) * likelihood;
        fma(weights, 1.0 / weights.reduce_sum(), 1e-60).store_array(&mut self.0.weights);
    }

    /// Lets the optimum drift for that many rounds.
    pub fn drift(&self, filters: &mut Filters, shape: &Shape, noise: f64, rounds: f64) {
        // A filter that probes as the tuner does settles at the learning rate k if the variance of
        // the slope's step is k^1.5 times the curvature times the deviation of the noise.
        let (of_slopes, of_curvatures) = vectorized!(simd => {
            let rates = exp(Lanes(LOG_RATES).load(simd)) * self.0.rate;
            let rates = rates.min(2.0 * FASTEST_RATE / filters.terms.dim as f64);
            (Lanes(*(rates * rates.sqrt())), Lanes(*(rates * (CURVATURE_DRIFT * rounds))))
        });
        let scale = rounds * noise.sqrt() / shape.state.mean_curvature;
        shape.widen_slopes(filters, &of_slopes, |axis| scale * shape.leverage(axis));
        shape.widen_curvatures(filters, &of_curvatures);
    }

    /// Gives birth if enough rounds have passed to tell a newborn from the last one.
    pub fn review(&mut self, filters: &mut Filters, shape: &Shape, noise: &Noise, now: f64) {
        let (dim, curvature) = (filters.terms.dim as f64, shape.state.mean_curvature);
        let (waited, faintness) = (now - self.0.last_birth, noise.0.variance / curvature.powi(2));
        if waited < BIRTH_WAIT + BIRTH_WAIT_PER_KNOB * dim + FAINT_WAIT * smaller(faintness, 1.0) {
            return;
        }
        let (leader, hazard, turn) = (self.leader(), self.hazard(now), self.0.births);
        (self.0.last_birth, self.0.births) = (now, turn.wrapping_add(1));
        let distance = JUMP_VARIANCES[turn as usize % 2];
        let rise = 0.5 * distance * curvature * dim;
        let jump = Jump {
            distance,
            reshaping: JUMP_RESHAPING * distance,
            novelty: 0.0,
            rise: (0.5 * rise, rise * rise * (0.3 + 2.0 / dim)),
        };
        self.add(filters, shape, leader, smaller(hazard * waited, 0.3), jump, now);

        // The lasting filters take turns to get a share. One lighter than that starts again.
        let lane = turn as usize % LASTING;
        let share = smaller(DRIFT_SHARES[lane] * hazard * waited, 0.15);
        if self.0.weights[lane] < share {
            self.copy(filters, lane, leader);
        }
        self.0.weights[lane] += share;
        let state = &mut self.0;
        let pace = RATE_PACE.0 * dim.sqrt() * state.rate
            + RATE_PACE.1 / (now + 100.0)
            + RATE_PACE.2 / noise.rarity();
        let rate =
            state.rate * libm::exp(dot(&state.weights, &LOG_RATES) * smaller(waited * pace, 0.5));
        state.rate = between(rate, SLOWEST_RATE / larger(now, 300.0), FASTEST_RATE / dim);
        self.normalise();
    }

    /// Before a residual that no filter expects: either the optimum or the baseline may have leapt.
    #[cold]
    pub fn surprise(&mut self, filters: &mut Filters, shape: &Shape, residual: f64, now: f64) {
        let (leader, dim, square) = (self.leader(), filters.terms.dim as f64, residual * residual);
        let chance = smaller(self.hazard(now) * larger(now - self.0.last_birth, 4.0), 0.3);
        self.0.last_birth = now;
        let leap = Jump { rise: (0.0, square), ..Jump::default() };
        let jump = Jump {
            distance: smaller(
                SURPRISE_DISTANCE * residual.abs() / (shape.state.mean_curvature * dim),
                0.3,
            ),
            reshaping: SURPRISE_RESHAPING,
            novelty: SURPRISE_NOVELTY * square / dim,
            ..leap
        };
        // An optimum that leaves makes the loss worse.
        let share = if residual > 0.0 { 1.0 } else { LEAP_SHARE };
        self.add(filters, shape, leader, chance * share, jump, now);
        self.add(filters, shape, leader, chance * LEAP_SHARE, leap, now);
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
        let (state, terms) = (&mut self.0, filters.terms);
        let lane = vectorized!(simd => {
            let among = Mask::from_bitmask(simd, ((1 << LANES) - (1 << LASTING)) & !(1 << leader));
            vacate(simd, &mut state.weights, &state.born, among, now)
        });
        self.copy(filters, lane, leader);
        let state = &mut self.0;
        let elapsed = state.elapsed[lane] + now - state.born[lane];
        state.elapsed[lane] =
            STRETCH_FADE * smaller(elapsed, LONGEST_STRETCH * state.stretches[lane]);
        state.stretches[lane] = STRETCH_FADE * state.stretches[lane] + 1.0;
        (state.born[lane], state.weights[lane]) = (now, weight);

        let only =
            |factor| Lanes(std::array::from_fn(|each| if each == lane { factor } else { 0.0 }));
        shape.widen_slopes(filters, &only(1.0), |axis| {
            let pressure = PRESSURE_CHANGE * shape.state.pressures[axis].powi(2);
            jump.distance * (shape.leverage(axis) + pressure) + jump.novelty
        });
        shape.widen_curvatures(filters, &only(jump.reshaping));
        for own in (0..terms.dim).map(|knob| terms.curvature(knob, knob)) {
            filters.widen(own, own, &only(1.0), jump.novelty);
        }
        filters.mean[terms.level()][lane] += jump.rise.0;
        filters.widen(terms.level(), terms.level(), &only(1.0), jump.rise.1);
    }

    fn copy(&mut self, filters: &mut Filters, to: usize, from: usize) {
        filters.copy(to, from);
        for each in [&mut self.0.born, &mut self.0.stretches, &mut self.0.elapsed] {
            each[to] = each[from];
        }
    }

    pub fn has_jumped_since(&self, time: f64) -> bool {
        let leader = self.leader();
        leader >= LASTING && self.0.born[leader] > time
    }

    fn leader(&self) -> usize {
        let weights = &self.0.weights;
        (1..LANES).fold(0, |best, lane| if weights[lane] > weights[best] { lane } else { best })
    }

    /// The chance of a jump in a round, from the stretches that the filters believe in.
    fn hazard(&self, now: f64) -> f64 {
        let saved::Changes { weights, born, stretches, elapsed, .. } = &self.0;
        let each: [f64; LANES] =
            std::array::from_fn(|lane| stretches[lane] / (elapsed[lane] + now - born[lane]));
        larger(dot(weights, &each), 1.0 / LONGEST_STRETCH)
    }

    fn normalise(&mut self) {
        vectorized!(simd => self.weigh(splat(simd, 1.0)));
    }
}
