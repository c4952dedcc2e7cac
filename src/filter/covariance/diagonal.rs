//! A covariance that is diagonal but for one direction.
//!
//! A learner plays much the same action a, round after round, so it knows c = <theta, a> far better
//! than a diagonal can express. Here theta has the diagonal covariance D, conditioned on c, and c has
//! a variance C of its own:
//!
//! ```text
//! P = D - D a a' D / A + C D a a' D / A^2                  where A = a' D a
//! ```
//!
//! An action is x = z a + r with z = a' D x / A, and its loss has variance z^2 C + r' D r. The mean
//! takes the exact Kalman step for that P. Then D learns from r alone, a moves a little towards x,
//! and C becomes the exact variance along the new a. An offset is one more coordinate.
//!
//! The entries are C and then D.

use serde::{Deserialize, Serialize};

use super::{Prior, Step, dense};
use crate::math::lanes::*;
use crate::math::vector::weighted_square;

/// How far the usual action moves towards each new one.
const PACE: f64 = 1.0 / 16.0;
/// Keeps A from zero, before there is a usual action.
const LEAST_VARIANCE: f64 = 1e-290;

/// a.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Usual(pub Vec<f64>);

impl Usual {
    /// Leaves A, z and r' D r in `notes`.
    #[inline(always)]
    pub fn project<S: Simd>(
        &self,
        simd: S,
        entries: &[Lanes],
        mean: &[Lanes],
        x: &[f64],
        notes: &mut [Lanes],
    ) -> (Wide<S>, Wide<S>) {
        let zero = splat(simd, 0.0);
        let (mut along, mut own, mut shared, mut usual) = (zero, zero, zero, zero + LEAST_VARIANCE);
        for (((entry, mean), &x), &a) in entries[1..].iter().zip(mean).zip(x).zip(&self.0) {
            let (entry, x, a) = (entry.load(simd), splat(simd, x), splat(simd, a));
            along = fma(mean.load(simd), x, along);
            own = fma(entry, x * x, own);
            shared = fma(entry, x * a, shared);
            usual = fma(entry, a * a, usual);
        }
        let z = shared / usual;
        let rest = (own - z * shared).max(0.0);
        for (note, value) in notes.iter_mut().zip([usual, z, rest]) {
            note.store(value);
        }
        (along, fma(z * entries[0].load(simd), z, rest))
    }

    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        entries: &mut [Lanes],
        mean: &mut [Lanes],
        x: &[f64],
        notes: &[Lanes],
        Step { residual, precision, drift, wander }: Step<S>,
        prior: &Prior,
    ) -> Wide<S> {
        let (simd, dim) = (drift.simd, prior.shape.len());
        let (usual, z, rest) = (notes[0].load(simd), notes[1].load(simd), notes[2].load(simd));
        let (level, diagonal) = entries.split_at_mut(1);
        let (step, with_usual) = (residual * precision, z * level[0].load(simd));
        let (keep, back, turn) = (1.0 - drift * 0.5, -z, with_usual / usual - z);
        let (keep_twice, renewed, mut squares) =
            (keep * keep, drift * prior.signal, splat(simd, 0.0));

        // Two passes, so that each one's constants fit in the registers.
        let rows = x.iter().zip(&self.0);
        let (along_x, along_usual, lost) =
            (step * keep, turn * step * keep, -precision * keep_twice);
        for (((entry, mean), (&x, &a)), &square) in
            diagonal.iter().zip(&mut *mean).zip(rows.clone()).zip(prior.squares)
        {
            let entry = entry.load(simd);
            let moved = fma(entry, fma(along_usual, a, along_x * x), mean.load(simd) * keep);
            mean.store(moved);
            squares = fma(fma(moved, moved, entry), square, squares);
        }
        for ((entry, (&x, &a)), &shape) in diagonal.iter_mut().zip(rows).zip(prior.shape) {
            let cross = entry.load(simd) * fma(back, a, x);
            entry.store(fma(
                cross * lost,
                cross,
                fma(entry.load(simd), keep_twice, renewed * shape),
            ));
        }
        let walked = wander * prior.noise;
        if let Some(entry) = diagonal.get_mut(dim) {
            let (own, a) = (entry.load(simd), self.0[dim]);
            mean[dim].store(fma(own * fma(turn, a, x[dim]), step, mean[dim].load(simd)));
            let cross = own * fma(back, a, x[dim]);
            entry.store(own - cross * precision * cross + walked);
        }

        // An action of zeros says nothing of what is usual, and would wear it away.
        let pace = if x.iter().any(|&x| x != 0.0) { PACE } else { 0.0 };
        for (a, x) in self.0.iter_mut().zip(x) {
            // What is no longer played goes to zero, and not on to slow subnormal floats.
            *a = (*a + pace * (x - *a) + 1e-100) - 1e-100;
        }
        let stays = fma(z, pace, 1.0 - pace);
        let with_new = fma(stays, with_usual, rest * pace);
        let before = fma(stays * level[0].load(simd), stays, rest * (pace * pace));
        let after = (before - with_new * precision * with_new).max(0.0);
        let added = fma(
            renewed,
            weighted_square(simd, &self.0, prior.shape),
            walked * self.offset_square(dim),
        );
        level[0].store(fma(after, keep_twice, added));
        squares
    }

    #[inline(always)]
    fn offset_square(&self, dim: usize) -> f64 {
        self.0.get(dim).map_or(0.0, |a| a * a)
    }

    /// C and the offset's entry, once a filter with these entries has jumped.
    #[inline(always)]
    pub fn jump<S: Simd>(
        &self,
        simd: S,
        entries: &[f64],
        jump: super::Jump,
        prior: &Prior,
    ) -> (f64, f64) {
        let (dim, kept) = (prior.shape.len(), jump.correlation * jump.correlation);
        let (own, square) = (entries.get(dim + 1).map_or(0.0, |own| *own), self.offset_square(dim));
        let (of_theta, of_offset) =
            (weighted_square(simd, &self.0, &entries[1..=dim]), own * square);
        let usual = of_theta + of_offset + LEAST_VARIANCE;
        let (known, shared) = (1.0 - entries[0] / usual, jump.correlation * of_theta + of_offset);
        let left = (kept * of_theta + of_offset - known * shared * (shared / usual)).abs();
        let renewed = (1.0 - kept) * prior.signal * weighted_square(simd, &self.0, prior.shape);
        // What c told of the offset is no longer in c, so the offset's own entry must keep it.
        let offset = own * (1.0 - (1.0 - kept) * known * (of_offset / usual));
        (left + renewed + jump.leap * square, offset.abs() + jump.leap)
    }

    /// The variance of the last coordinate.
    #[inline(always)]
    pub fn last_variance<S: Simd>(&self, simd: S, entries: &[Lanes]) -> Wide<S> {
        let (usual, own) = (self.variance(simd, entries), entries[self.0.len()].load(simd));
        let share = own * self.offset_square(self.0.len() - 1) / usual;
        own * fma(entries[0].load(simd) / usual - 1.0, share, 1.0)
    }

    /// D a over the root of A, and C / A - 1.
    #[inline(always)]
    pub fn factor<S: Simd>(&self, simd: S, entries: &[Lanes]) -> (Vec<Lanes>, Lanes) {
        let (usual, mut factor, mut weight) =
            (self.variance(simd, entries), entries[1..].to_vec(), Lanes::ZERO);
        let per_root = splat(simd, 1.0) / usual.sqrt();
        for (entry, &a) in factor.iter_mut().zip(&self.0) {
            entry.store(entry.load(simd) * a * per_root);
        }
        weight.store(entries[0].load(simd) / usual - 1.0);
        (factor, weight)
    }

    /// A.
    #[inline(always)]
    fn variance<S: Simd>(&self, simd: S, entries: &[Lanes]) -> Wide<S> {
        let mut sum = splat(simd, LEAST_VARIANCE);
        for (entry, a) in entries[1..].iter().zip(&self.0) {
            sum = fma(entry.load(simd), a * a, sum);
        }
        sum
    }

    /// Adds the rest of P to a triangle that holds D.
    #[inline(always)]
    pub fn fill_in<S: Simd>(&self, simd: S, entries: &[Lanes], triangle: &mut [Lanes]) {
        let (factor, weight) = self.factor(simd, entries);
        for (row, own) in factor.iter().enumerate() {
            let own = own.load(simd) * weight.load(simd);
            for (entry, other) in triangle[dense::start(row)..][..=row].iter_mut().zip(&factor) {
                entry.store(fma(own, other.load(simd), entry.load(simd)));
            }
        }
    }
}
