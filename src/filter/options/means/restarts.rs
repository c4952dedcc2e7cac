//! Eight filters, each of which believes in a change at its own time: their births and weights.

use crate::checkpoint::saved::Restarts;
use crate::filter::changes::vacate;
use crate::filter::options::{Tuning, load};
use crate::math::lanes::*;

pub fn first_restarts() -> Restarts {
    // The other lanes are older, so that only the first is taken for the youngest.
    let mut born = [-1.0; LANES];
    born[0] = 0.0;
    Restarts { weights: Lanes::first(1.0).0, born, ..Restarts::default() }
}

/// The probability of an event that is expected that many times, near enough.
#[inline(always)]
pub fn chance_of(expected: f64) -> f64 {
    let odds = expected * (1.0 + 0.5 * expected);
    odds / (1.0 + odds)
}

/// Makes room for a filter that believes in a change at that time, and returns its lane.
#[inline(always)]
pub fn give_birth<S: Simd>(simd: S, restarts: &mut Restarts, time: f64) -> usize {
    let lane = vacate(simd, &mut restarts.weights, &restarts.born, Mask::splat(simd, true), time);
    (restarts.weights[lane], restarts.born[lane], restarts.gains[lane]) = (0.0, time, 1.0);
    restarts.latest = time;
    lane
}

/// Gives the youngest filter the chance of a change.
#[inline(always)]
pub fn add_change<S: Simd>(simd: S, restarts: &mut Restarts, chance: f64) {
    let (weights, zero) = (load(simd, &restarts.weights), splat(simd, 0.0));
    let gained = load(simd, &restarts.born).simd_ge(restarts.latest).select(zero + chance, zero);
    let weights = fma(weights, (1.0 - chance) / (weights.reduce_sum() + 1e-300), gained);
    weights.store_array(&mut restarts.weights);
}

/// Returns the likelihood of their mixture, and whether a change has just become clear.
#[inline(always)]
pub fn reweigh<S: Simd>(
    tuning: &Tuning,
    restarts: &mut Restarts,
    likelihood: Wide<S>,
    now: f64,
) -> (f64, bool) {
    let (simd, zero) = (likelihood.simd, splat(likelihood.simd, 0.0));
    let total = (load(simd, &restarts.weights) * likelihood).reduce_sum();
    let gain = likelihood * (1.0 / total);
    let (weights, gains) = (
        load(simd, &restarts.weights) * gain,
        (load(simd, &restarts.gains) * gain).max(1e-30).min(1e30),
    );
    weights.simd_gt(1e-30).select(weights, zero).store_array(&mut restarts.weights);
    gains.store_array(&mut restarts.gains);
    let is_new = load(simd, &restarts.born).simd_gt(restarts.counted);
    let is_clear = (weights.simd_gt(0.6) & gains.simd_gt(tuning.clear_change) & is_new).any_true();
    if is_clear {
        restarts.counted = now;
    }
    (total, is_clear)
}
