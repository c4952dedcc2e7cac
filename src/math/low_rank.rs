//! Solves with Q = ridge I + sum_k c_k r_k r_k', for rows r_k that all move by the same step.
//!
//! With few dimensions Q is formed and solved. With few rows R, Woodbury's identity
//! Q^-1 x = (x - R' y) / ridge, where (ridge I + C R R') y = C R x, makes the cost linear in the
//! dimension; the Gram matrix R R' is then kept up to date as the rows move.

use super::lanes::*;
use super::solve::System;
use super::vector::{combine_rows, dot, dot_rows};
use crate::error::{Result, ensure};

/// Moves after which the Gram matrix is rebuilt, so that rounding cannot pile up in it.
const GRAM_LIFETIME: u32 = 256;

#[derive(Clone, Debug, Default)]
pub struct LowRank {
    dim: usize,
    len: usize,
    /// Whole blocks of eight rows. Those from `len` on hold finite numbers that mean nothing.
    rows: Vec<Lanes>,
    gram: Option<Gram>,
    pub system: System,
}

#[derive(Clone, Debug, Default)]
struct Gram {
    /// A square of `8 * width` columns, each `width` long.
    entries: Vec<Lanes>,
    width: usize,
    age: u32,
    scratch: Vec<Lanes>,
}

impl LowRank {
    pub fn new(dim: usize) -> Self {
        Self { dim, gram: (dim > LANES).then(Gram::default), ..Self::default() }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[Lanes] {
        &self.rows[index * width(self.dim)..][..width(self.dim)]
    }

    /// The Gram matrix, if one is kept, and its age.
    pub fn gram(&self) -> Option<(Vec<Vec<f64>>, u32)> {
        let gram = self.gram.as_ref()?;
        let columns = gram.entries.chunks_exact(gram.width).take(self.len);
        Some((columns.map(|column| flat(column)[..self.len].to_vec()).collect(), gram.age))
    }

    /// Fills an empty matrix with these rows and what [`Self::gram`] gave for them.
    pub fn restore<'a>(
        &mut self,
        rows: impl ExactSizeIterator<Item = &'a [f64]>,
        saved: Option<(Vec<Vec<f64>>, u32)>,
    ) -> Result<()> {
        let (len, width) = (rows.len(), width(self.dim));
        let fits = |column: &Vec<f64>| {
            column.len() == len && column.iter().all(|entry| entry.abs() < 1e120)
        };
        ensure!(
            match &saved {
                Some((columns, age)) =>
                    columns.len() == len && columns.iter().all(fits) && *age < GRAM_LIFETIME,
                // It is dropped only once there are more rows than dimensions, and few go again.
                None => self.dim <= len + 64,
            },
            "the Gram matrix does not fit the tilts"
        );
        (self.len, self.rows) = (len, rows.flat_map(padded).collect());
        self.rows.resize(len.next_multiple_of(LANES) * width, Lanes::ZERO);
        self.gram = saved.map(|(columns, age)| {
            let width = len.div_ceil(LANES);
            let mut entries: Vec<_> = columns.iter().flat_map(|column| padded(column)).collect();
            entries.resize(LANES * width * width, Lanes::ZERO);
            Gram { entries, width, age, scratch: zeros(len) }
        });
        Ok(())
    }

    /// What [`Self::shift`] last wrote.
    #[inline(always)]
    pub fn squared_norms<S: Simd>(&mut self, simd: S, norms: &mut [Lanes]) {
        let nowhere = zeros(self.dim);
        for (norms, rows) in norms.iter_mut().zip(self.rows.chunks_exact_mut(LANES * nowhere.len()))
        {
            norms.store(shift_block(simd, rows, 0.0, &nowhere).0);
        }
    }

    /// Sets a row to zero. If `index` is the number of rows, that adds one.
    #[inline(always)]
    pub fn clear_row<S: Simd>(&mut self, simd: S, index: usize) {
        let width = width(self.dim);
        if self.rows.len() == index * width {
            self.add_block();
        }
        self.len = self.len.max(index + 1);
        unrolled!(width in [1] => self.rows[index * width..][..width].fill(Lanes::ZERO));
        if let Some(Gram { entries, width, .. }) = &mut self.gram {
            let width = *width;
            unrolled!(width in [2] => {
                entries[index * width..][..width].fill(Lanes::ZERO);
                for column in entries.chunks_exact_mut(width) {
                    column[index / LANES].set(simd, index % LANES, 0.0);
                }
            });
        }
    }

    #[cold]
    fn add_block(&mut self) {
        let blocks = self.len / LANES + 1;
        self.rows.resize(blocks * LANES * width(self.dim), Lanes::ZERO);
        if self.len > self.dim.max(2 * LANES) {
            self.gram = None;
        }
        if let Some(gram) = &mut self.gram {
            let mut entries = vec![Lanes::ZERO; LANES * blocks * blocks];
            let old_columns = gram.entries.chunks(gram.width.max(1));
            for (new, old) in entries.chunks_mut(blocks).zip(old_columns) {
                new[..old.len()].copy_from_slice(old);
            }
            (gram.entries, gram.width) = (entries, blocks);
            gram.scratch.push(Lanes::ZERO);
        }
    }

    /// Removes a row; the last takes its place.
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
        let Some(gram) = &mut self.gram else {
            for (block, norms) in norms[..blocks].iter_mut().enumerate() {
                let rows = &mut self.rows[block * LANES * width..];
                norms.store(
                    unrolled!(width in [1] => shift_block(simd, rows, factor, &vector[..width]).0),
                );
            }
            return;
        };
        let half_square = 0.5 * factor * factor * dot(simd, vector, vector);
        for (block, (norms, half)) in norms[..blocks].iter_mut().zip(&mut gram.scratch).enumerate()
        {
            let (squares, products) =
                shift_block(simd, &mut self.rows[block * LANES * width..], factor, vector);
            norms.store(squares);
            half.store(products - half_square);
        }
        match gram.width {
            2 => gram.shift(simd, &[gram.scratch[0], gram.scratch[1]]),
            _ => {
                let halves = std::mem::take(&mut gram.scratch);
                gram.shift(simd, &halves);
                gram.scratch = halves;
            }
        }
        if gram.age >= GRAM_LIFETIME {
            gram.age = 0;
            for (index, row) in self.rows.chunks_exact(width).take(self.len).enumerate() {
                for block in 0..blocks {
                    let products = dot_rows(simd, &self.rows[block * LANES * width..], row);
                    gram.entries[index * gram.width + block].store(products);
                }
            }
        }
    }

    /// Sets up the [`System`] behind Q^-1 x. There is one of `coefficients` per row, and the rest
    /// are zero.
    #[inline(always)]
    pub fn begin_solve<S: Simd>(
        &mut self,
        simd: S,
        ridge: f64,
        coefficients: &[Lanes],
        x: &[Lanes],
    ) {
        let (size, blocks) = (self.dim.next_multiple_of(2), width(self.len));
        if self.gram.is_some() {
            unrolled!(blocks in [2] => self.form_by_rows(simd, ridge, &coefficients[..blocks], x));
        } else {
            let coefficients = &coefficients[..blocks];
            unrolled!(size in [2, 4, 6, 8] => {
                self.form_directly(simd, size, ridge, coefficients, x);
            });
        }
    }

    /// `out = Q^-1 x`, once the system has been solved.
    #[inline(always)]
    pub fn end_solve<S: Simd>(&self, simd: S, ridge: f64, x: &[Lanes], out: &mut [Lanes]) {
        let (solution, width) = (self.system.solution(), x.len());
        if self.gram.is_none() {
            return unrolled!(width in [1] => out[..width].copy_from_slice(&solution[..width]));
        }
        let (inverse, blocks) = (1.0 / ridge, solution.len());
        unrolled!(blocks in [2] => for (column, (out, x)) in out.iter_mut().zip(x).enumerate() {
            let mut rest = x.load(simd);
            for (block, factors) in solution[..blocks].iter().enumerate() {
                let rows = &self.rows[block * LANES * width + column..];
                rest -= combine_rows(simd, rows, width, factors);
            }
            out.store(rest * inverse);
        });
    }

    #[inline(always)]
    fn form_directly<S: Simd>(
        &mut self,
        simd: S,
        size: usize,
        ridge: f64,
        coefficients: &[Lanes],
        x: &[Lanes],
    ) {
        let width = width(size);
        let columns = self.system.reset(size, width, ridge);
        // One tile of eight columns by eight rows at a time, to keep it in registers.
        for tile_column in 0..width {
            for tile_row in 0..width {
                let mut tile = [splat(simd, 0.0); LANES];
                for (lane, sum) in tile.iter_mut().enumerate() {
                    *sum = unit_column(simd, ridge, LANES * tile_column + lane, tile_row);
                }
                for (rows, coefficients) in self.rows.chunks_exact(LANES * width).zip(coefficients)
                {
                    for (row, &coefficient) in rows.chunks_exact(width).zip(&**coefficients) {
                        let scaled = row[tile_row].load(simd) * coefficient;
                        for (sum, &entry) in tile.iter_mut().zip(&*row[tile_column]) {
                            *sum = fma(scaled, entry, *sum);
                        }
                    }
                }
                for (lane, &sum) in tile.iter().enumerate() {
                    let column = LANES * tile_column + lane;
                    if column < size {
                        columns[column * width + tile_row].store(sum);
                    }
                }
            }
        }
        columns[size * width..].copy_from_slice(&x[..width]);
    }

    #[inline(always)]
    fn form_by_rows<S: Simd>(&mut self, simd: S, ridge: f64, coefficients: &[Lanes], x: &[Lanes]) {
        let Some(gram) = &self.gram else { return };
        let (len, blocks) = (self.len.next_multiple_of(2), coefficients.len());
        let columns = self.system.reset(len, blocks, ridge);
        let (matrix, right_side) = columns.split_at_mut(len * blocks);
        let pairs = matrix.chunks_exact_mut(blocks).zip(gram.entries.chunks_exact(gram.width));
        for (index, (column, products)) in pairs.enumerate() {
            for (block, (lanes, products)) in column.iter_mut().zip(&products[..blocks]).enumerate()
            {
                let diagonal = unit_column(simd, ridge, index, block);
                lanes.store(fma(products.load(simd), coefficients[block].load(simd), diagonal));
            }
        }
        for (block, lanes) in right_side.iter_mut().enumerate() {
            let products = dot_rows(simd, &self.rows[block * LANES * x.len()..], x);
            lanes.store(products * coefficients[block].load(simd));
        }
    }
}

impl Gram {
    /// <r_j + s, r_k + s> = <r_j, r_k> + h_j + h_k, where h_k = <r_k + s, s> - |s|^2 / 2.
    #[inline(always)]
    fn shift<S: Simd>(&mut self, simd: S, halves: &[Lanes]) {
        for (column, &own) in self.entries.chunks_exact_mut(halves.len()).zip(flat(halves)) {
            for (lanes, half) in column.iter_mut().zip(halves) {
                lanes.store(lanes.load(simd) + (half.load(simd) + own));
            }
        }
        self.age += 1;
    }
}

/// Moves eight rows, and returns their squared norms and their products with the step.
#[inline(always)]
fn shift_block<S: Simd>(
    simd: S,
    rows: &mut [Lanes],
    factor: f64,
    vector: &[Lanes],
) -> (Wide<S>, Wide<S>) {
    let width = vector.len();
    let rows = &mut rows[..LANES * width];
    let [mut squares, mut products] = [[splat(simd, 0.0); LANES]; 2];
    for (column, lanes) in vector.iter().enumerate() {
        let step = lanes.load(simd) * factor;
        for (row, (square, product)) in squares.iter_mut().zip(&mut products).enumerate() {
            let lanes = &mut rows[row * width + column];
            let moved = lanes.load(simd) + step;
            lanes.store(moved);
            (*square, *product) = (fma(moved, moved, *square), fma(moved, step, *product));
        }
    }
    (sum_each(squares), sum_each(products))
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
                vectorized!(simd => matrix.clear_row(simd, matrix.len));
                if matrix.len > len {
                    matrix.swap_remove(round % len);
                }
                vectorized!(simd => {
                    stream.normal_vector(simd, dim, &mut x);
                    matrix.shift(simd, 0.5, &x, &mut norms);
                });
            }
            let coefficients: Vec<f64> =
                (0..len).map(|index| stream.uniform() / flat(&norms)[index]).collect();
            vectorized!(simd => {
                matrix.begin_solve(simd, 0.1, &padded(&coefficients), &x);
                for step in 0..matrix.system.steps() {
                    matrix.system.eliminate(simd, step);
                }
                matrix.end_solve(simd, 0.1, &x, &mut solution);
            });

            let mut product: Vec<f64> = flat(&solution).iter().map(|entry| 0.1 * entry).collect();
            for (index, coefficient) in coefficients.iter().enumerate() {
                let row = flat(matrix.row(index));
                let along: f64 = row.iter().zip(flat(&solution)).map(|(a, b)| a * b).sum();
                for (sum, entry) in product.iter_mut().zip(row) {
                    *sum += coefficient * along * entry;
                }
            }
            for (found, expected) in product.iter().zip(flat(&x)) {
                prop_assert!((found - expected).abs() < 1e-11, "{found} against {expected}");
            }
        }
    }
}
