//! Small linear systems, by Gauss-Jordan elimination on whole columns.
//!
//! At sixteen unknowns or fewer a library's blocking and dispatch cost more than the arithmetic.

use super::lanes::*;

/// Solves `A x = b` in place. `system` holds the `size` columns of A and then b, each `width`
/// long, and x replaces b.
///
/// There is no pivoting, so A must be positive definite up to a scaling of its rows. No true pivot
/// is below `least_pivot`; one that rounding takes below it is put back.
#[inline(always)]
pub fn solve<S: Simd>(simd: S, system: &mut [Lanes], size: usize, width: usize, least_pivot: f64) {
    let system = &mut system[..(size + 1) * width];
    for step in 0..size {
        let (done, rest) = system.split_at_mut((step + 1) * width);
        let pivot_column = &mut done[step * width..];
        let (block, lane) = (step / LANES, step % LANES);
        let pivot = pivot_column[block][lane];
        let inverse = 1.0 / if pivot > least_pivot { pivot } else { least_pivot };
        // The pivot's own row is divided by it, and taken from each of the others.
        let own_row = only_lane(simd, lane);
        let zero = splat(simd, 0.0);
        let own_block = own_row.select(zero - 1.0, pivot_column[block].load(simd));
        for column in rest.chunks_exact_mut(width) {
            let quotient = column[block][lane] * inverse;
            for (index, (lanes, pivots)) in column.iter_mut().zip(&*pivot_column).enumerate() {
                lanes.store(if index == block {
                    own_row.select(zero, lanes.load(simd)) - own_block * quotient
                } else {
                    lanes.load(simd) - pivots.load(simd) * quotient
                });
            }
        }
    }
}
