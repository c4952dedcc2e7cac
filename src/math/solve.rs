//! Small linear systems, by Gauss-Jordan elimination on whole columns.
//!
//! At sixteen unknowns or fewer a library's blocking and dispatch cost more than the arithmetic.
//! Each step removes two unknowns, which halves the passes over memory. It waits for a division, so
//! the caller takes the steps one at a time and can interleave those of several systems.

use super::lanes::*;
use super::larger;

/// `A x = b`. There is no pivoting, so A must be positive definite up to a scaling of its rows,
/// with a diagonal of order one at the most.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// The columns of A and then b, each `width` long.
    columns: Vec<Lanes>,
    size: usize,
    width: usize,
    /// No true pivot is below this; one that rounding takes below it is put back.
    least_pivot: f64,
}

impl System {
    /// Returns the `size + 1` columns, to be filled. `size` must be even.
    #[inline(always)]
    pub fn reset(&mut self, size: usize, width: usize, least_pivot: f64) -> &mut [Lanes] {
        (self.size, self.width, self.least_pivot) = (size, width, least_pivot);
        let len = (size + 1) * width;
        if self.columns.len() < len {
            self.columns.resize(len, Lanes::ZERO);
        }
        &mut self.columns[..len]
    }

    #[inline(always)]
    pub fn steps(&self) -> usize {
        self.size / 2
    }

    /// Steps past the last do nothing.
    #[inline(always)]
    pub fn eliminate<S: Simd>(&mut self, simd: S, step: usize) {
        match self.width {
            _ if step >= self.steps() => {}
            1 => self.eliminate_pair::<S, 1>(simd, 2 * step, 1),
            2 => self.eliminate_pair::<S, 2>(simd, 2 * step, 2),
            width => self.eliminate_pair::<S, 1>(simd, 2 * step, width),
        }
    }

    /// Takes `BLOCKS` blocks of rows at a time, so that their factors stay in registers.
    #[inline(always)]
    fn eliminate_pair<S: Simd, const BLOCKS: usize>(&mut self, simd: S, row: usize, width: usize) {
        let (pivots, rest) =
            self.columns[row * width..(self.size + 1) * width].split_at_mut(2 * width);
        let (first, second) = pivots.split_at(width);
        let (own_block, lane) = (row / LANES % width, row % LANES / 2 * 2);
        let (below, beside) = (first[own_block][lane + 1], second[own_block][lane]);
        // The second pivot is the determinant over the first, so neither division waits.
        let pivot = larger(first[own_block][lane], self.least_pivot);
        let determinant =
            larger(pivot * second[own_block][lane + 1] - below * beside, pivot * self.least_pivot);
        let (inverse, next_inverse) = (1.0 / pivot, pivot / determinant);
        let carry = splat(simd, -below * inverse);
        // The pivots' own rows go last, since every other is worked out from them.
        for turn in 1..=width / BLOCKS {
            let start = (own_block / BLOCKS + turn) * BLOCKS % width;
            let mut factors = [(carry, carry); BLOCKS];
            for (block, factors) in (start..).zip(&mut factors) {
                // A pivot's row is to be divided by it, and taken from each of the others.
                let of_first =
                    (unit_column(simd, 1.0, row, block) - first[block].load(simd)) * inverse;
                let reduced = fma(of_first, beside, second[block].load(simd));
                *factors =
                    (of_first, (unit_column(simd, 1.0, row + 1, block) - reduced) * next_inverse);
            }
            for column in rest.chunks_exact_mut(width) {
                let entry = splat(simd, column[own_block][lane]);
                let next_entry = fma(carry, entry, column[own_block][lane + 1]);
                for (lanes, &(of_first, of_second)) in
                    column[start..start + BLOCKS].iter_mut().zip(&factors)
                {
                    lanes.store(fma(of_second, next_entry, fma(of_first, entry, lanes.load(simd))));
                }
            }
        }
    }

    /// x, once every step has been taken.
    #[inline(always)]
    pub fn solution(&self) -> &[Lanes] {
        &self.columns[self.size * self.width..][..self.width]
    }
}
