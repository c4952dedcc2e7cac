//! Small linear systems, by Gauss-Jordan elimination on whole columns.
//!
//! At sixteen unknowns or fewer a library's blocking and dispatch cost more than the arithmetic.
//! Each step waits for a division, so steps are taken one at a time: the caller can interleave
//! those of several systems.

use super::lanes::*;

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
    /// Returns the `size + 1` columns, to be filled.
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
    pub fn size(&self) -> usize {
        self.size
    }

    /// Steps from `size` on do nothing.
    #[inline(always)]
    pub fn eliminate<S: Simd>(&mut self, simd: S, step: usize) {
        if step >= self.size {
            return;
        }
        let (width, least_pivot) = (self.width, self.least_pivot);
        unrolled!(width in [1, 2] => {
            let (pivots, rest) = self.columns[step * width..(self.size + 1) * width].split_at_mut(width);
            let pivot = flat(pivots)[step];
            let inverse = 1.0 / super::larger(pivot, least_pivot);
            // The pivot's row is to be divided by it, and taken from each of the others.
            for (block, lanes) in pivots.iter_mut().enumerate() {
                lanes.store((unit_column(simd, 1.0, step, block) - lanes.load(simd)) * inverse);
            }
            for column in rest.chunks_exact_mut(width) {
                let entry = flat(column)[step];
                for (lanes, factors) in column.iter_mut().zip(&*pivots) {
                    lanes.store(fma(factors.load(simd), entry, lanes.load(simd)));
                }
            }
        });
    }

    /// x, once every step has been taken.
    #[inline(always)]
    pub fn solution(&self) -> &[Lanes] {
        &self.columns[self.size * self.width..][..self.width]
    }
}
