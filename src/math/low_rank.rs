//! Solves with Q = ridge I + sum_k c_k r_k r_k', for rows r_k that all move by the same step.
//!
//! With few dimensions Q is formed and solved. With few rows R, Woodbury's identity
//! Q^-1 x = (x - R' y) / ridge, where (ridge I + C R R') y = C R x, makes the cost linear in the
//! dimension; the Gram matrix R R' is then kept up to date as the rows move.

use super::lanes::*;
use super::solve::solve;
use super::vector::{combine_rows, dot, dot_rows};

/// Moves after which the Gram matrix is rebuilt, so that rounding cannot pile up in it.
const GRAM_LIFETIME: u32 = 256;

#[derive(Clone, Debug, Default)]
pub struct LowRank {
    dim: usize,
    len: usize,
    /// Whole blocks of eight rows. Those from `len` on hold finite numbers that mean nothing.
    rows: Vec<Lanes>,
    gram: Option<Gram>,
    scratch: Vec<Lanes>,
}

#[derive(Clone, Debug, Default)]
struct Gram {
    /// A square of `8 * width` columns, each `width` long.
    entries: Vec<Lanes>,
    width: usize,
    age: u32,
}

/// Calls the function with `$width` as a constant where it is `$common`, so that loops unroll.
macro_rules! unrolled {
    ($width:ident in [$($common:literal),+] => $call:expr) => {
        match $width {
            $($common => { let $width = $common; $call })+
            _ => $call,
        }
    };
}

impl LowRank {
    pub fn new(dim: usize) -> Self {
        Self { dim, gram: (dim > LANES).then(Gram::default), ..Self::default() }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[Lanes] {
        &self.rows[index * width(self.dim)..][..width(self.dim)]
    }

    #[inline(always)]
    pub fn push_zero(&mut self) {
        let (index, width) = (self.len, width(self.dim));
        if self.rows.len() == index * width {
            self.add_block();
        }
        self.len += 1;
        for lanes in &mut self.rows[index * width..][..width] {
            *lanes = Lanes::ZERO;
        }
        if let Some(gram) = &mut self.gram {
            gram.entries[index * gram.width..][..gram.width].fill(Lanes::ZERO);
            for column in flat_mut(&mut gram.entries).chunks_exact_mut(LANES * gram.width) {
                column[index] = 0.0;
            }
        }
    }

    #[cold]
    fn add_block(&mut self) {
        let (blocks, width) = (self.len / LANES + 1, width(self.dim));
        self.rows.resize(blocks * LANES * width, Lanes::ZERO);
        if self.len > self.dim.max(2 * LANES) {
            self.gram = None;
        }
        let mut scratch = (self.dim + 1) * width;
        if let Some(gram) = &mut self.gram {
            let mut entries = vec![Lanes::ZERO; LANES * blocks * blocks];
            let old_columns = gram.entries.chunks(gram.width.max(1));
            for (new, old) in entries.chunks_mut(blocks).zip(old_columns) {
                new[..old.len()].copy_from_slice(old);
            }
            (gram.entries, gram.width) = (entries, blocks);
            scratch = (LANES * blocks + 1) * blocks;
        }
        self.scratch.resize(scratch, Lanes::ZERO);
    }

    /// Removes a row; the last takes its place.
    #[inline(always)]
    pub fn swap_remove(&mut self, index: usize) {
        self.len -= 1;
        let (last, width) = (self.len, width(self.dim));
        for column in 0..width {
            self.rows[index * width + column] = self.rows[last * width + column];
        }
        if let Some(Gram { entries, width, .. }) = &mut self.gram {
            entries.copy_within(last * *width..(last + 1) * *width, index * *width);
            for column in flat_mut(entries).chunks_exact_mut(LANES * *width) {
                column[index] = column[last];
            }
        }
    }

    /// Adds `factor * vector` to every row, and writes the rows' new squared norms.
    #[inline(always)]
    pub fn shift<S: Simd>(&mut self, simd: S, factor: f64, vector: &[Lanes], norms: &mut [Lanes]) {
        let (width, blocks) = (vector.len(), width(self.len));
        if self.gram.is_some() {
            self.shift_gram(simd, factor, vector);
        }
        for (block, norms) in norms[..blocks].iter_mut().enumerate() {
            let rows = &mut self.rows[block * LANES * width..];
            norms.store(
                unrolled!(width in [1] => shift_block(simd, rows, factor, &vector[..width])),
            );
        }
        if let Some(gram) = self.gram.as_mut().filter(|gram| gram.age >= GRAM_LIFETIME) {
            gram.age = 0;
            for (index, row) in self.rows.chunks_exact(width).take(self.len).enumerate() {
                for block in 0..blocks {
                    let products = dot_rows(simd, &self.rows[block * LANES * width..], row);
                    gram.entries[index * gram.width + block].store(products);
                }
            }
        }
    }

    /// <r_j + s, r_k + s> = <r_j, r_k> + h_j + h_k, where h_k = <r_k, s> + |s|^2 / 2.
    #[inline(always)]
    fn shift_gram<S: Simd>(&mut self, simd: S, factor: f64, vector: &[Lanes]) {
        let Some(gram) = &mut self.gram else { return };
        let halves = &mut self.scratch[..width(self.len)];
        let half_square = 0.5 * factor * factor * dot(simd, vector, vector);
        for (half, rows) in halves.iter_mut().zip(self.rows.chunks_exact(LANES * vector.len())) {
            half.store(dot_rows(simd, rows, vector) * factor + half_square);
        }
        for (column, &own) in gram.entries.chunks_exact_mut(gram.width).zip(flat(halves)) {
            for (lanes, half) in column.iter_mut().zip(&*halves) {
                lanes.store(lanes.load(simd) + (half.load(simd) + own));
            }
        }
        gram.age += 1;
    }

    /// `out = Q^-1 x`. There is one of `coefficients` per row, and the rest are zero.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        ridge: f64,
        coefficients: &[Lanes],
        x: &[Lanes],
        out: &mut [Lanes],
    ) {
        let (width, blocks) = (x.len(), width(self.len));
        if self.gram.is_some() {
            unrolled!(blocks in [2] => self.solve_by_rows(simd, ridge, &coefficients[..blocks], x, out));
        } else {
            let coefficients = &coefficients[..blocks];
            unrolled!(width in [1] => self.solve_directly(simd, ridge, coefficients, &x[..width], out));
        }
    }

    #[inline(always)]
    fn solve_directly<S: Simd>(
        &mut self,
        simd: S,
        ridge: f64,
        coefficients: &[Lanes],
        x: &[Lanes],
        out: &mut [Lanes],
    ) {
        let (dim, width) = (self.dim, x.len());
        let system = &mut self.scratch[..(dim + 1) * width];
        // One tile of eight columns by eight rows at a time, to keep it in registers.
        for tile_column in 0..width {
            for tile_row in 0..width {
                let mut tile = [splat(simd, 0.0); LANES];
                for (row, &coefficient) in self.rows.chunks_exact(width).zip(flat(coefficients)) {
                    let scaled = row[tile_row].load(simd) * coefficient;
                    for (sum, &entry) in tile.iter_mut().zip(&*row[tile_column]) {
                        *sum += scaled * entry;
                    }
                }
                for (lane, &sum) in tile.iter().enumerate() {
                    let column = LANES * tile_column + lane;
                    if column < dim {
                        system[column * width + tile_row]
                            .store(sum + diagonal(simd, ridge, column, tile_row));
                    }
                }
            }
        }
        system[dim * width..].copy_from_slice(x);
        solve(simd, system, dim, width, ridge);
        out[..width].copy_from_slice(&system[dim * width..]);
    }

    #[inline(always)]
    fn solve_by_rows<S: Simd>(
        &mut self,
        simd: S,
        ridge: f64,
        coefficients: &[Lanes],
        x: &[Lanes],
        out: &mut [Lanes],
    ) {
        let Some(gram) = &self.gram else { return };
        let (len, width, blocks) = (self.len, x.len(), coefficients.len());
        let system = &mut self.scratch[..(len + 1) * blocks];
        for (block, coefficients) in coefficients.iter().enumerate() {
            let coefficients = coefficients.load(simd);
            for column in 0..len {
                let scaled = gram.entries[column * gram.width + block].load(simd) * coefficients;
                system[column * blocks + block]
                    .store(scaled + diagonal(simd, ridge, column, block));
            }
            let products = dot_rows(simd, &self.rows[block * LANES * width..], x);
            system[len * blocks + block].store(products * coefficients);
        }
        solve(simd, system, len, blocks, ridge);
        let inverse = 1.0 / ridge;
        for (column, (out, x)) in out.iter_mut().zip(x).enumerate() {
            let mut rest = x.load(simd);
            for (block, factors) in system[len * blocks..].iter().enumerate() {
                rest -= combine_rows(
                    simd,
                    &self.rows[block * LANES * width + column..],
                    width,
                    factors,
                );
            }
            out.store(rest * inverse);
        }
    }
}

/// The `block`th eight entries of that column of `ridge * I`.
#[inline(always)]
fn diagonal<S: Simd>(simd: S, ridge: f64, column: usize, block: usize) -> Wide<S> {
    let lane = column as i64 - (LANES * block) as i64;
    Lanes::INDICES.load(simd).simd_eq(lane as f64).select(splat(simd, ridge), splat(simd, 0.0))
}

/// Moves eight rows, and returns their squared norms.
#[inline(always)]
fn shift_block<S: Simd>(simd: S, rows: &mut [Lanes], factor: f64, vector: &[Lanes]) -> Wide<S> {
    let width = vector.len();
    let rows = &mut rows[..LANES * width];
    let mut squares = [splat(simd, 0.0); LANES];
    for (column, lanes) in vector.iter().enumerate() {
        let step = lanes.load(simd) * factor;
        for (row, square) in squares.iter_mut().enumerate() {
            let lanes = &mut rows[row * width + column];
            let moved = lanes.load(simd) + step;
            lanes.store(moved);
            *square += moved * moved;
        }
    }
    sum_each(squares)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::math::random::{Role, Seed};

    proptest! {
        #![proptest_config(crate::math::seeded_cases())]

        #[test]
        fn the_solution_leaves_no_residual(dim in 1_usize..40, len in 1_usize..45, seed: u64) {
            let mut stream = Seed::new(Some(seed)).stream(Role::Direction);
            let mut matrix = LowRank::new(dim);
            let (mut x, mut solution, mut norms) = (zeros(dim), zeros(dim), zeros(len + 1));
            for round in 0..2 * len {
                matrix.push_zero();
                if matrix.len > len {
                    matrix.swap_remove(round % len);
                }
                vectorized!(simd => {
                    stream.normal_vector(simd, dim, &mut x);
                    matrix.shift(simd, 0.5, &x, &mut norms);
                });
            }
            let coefficients: Vec<f64> = (0..len).map(|_| stream.uniform()).collect();
            vectorized!(simd => matrix.solve(simd, 0.1, &padded(&coefficients), &x, &mut solution));

            let mut product: Vec<f64> = flat(&solution).iter().map(|entry| 0.1 * entry).collect();
            for (index, coefficient) in coefficients.iter().enumerate() {
                let row = flat(matrix.row(index));
                let along: f64 = row.iter().zip(flat(&solution)).map(|(a, b)| a * b).sum();
                for (sum, entry) in product.iter_mut().zip(row) {
                    *sum += coefficient * along * entry;
                }
            }
            for (found, expected) in product.iter().zip(flat(&x)) {
                prop_assert!((found - expected).abs() < 1e-7, "{found} against {expected}");
            }
        }
    }
}
