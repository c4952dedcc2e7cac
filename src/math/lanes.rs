//! Eight floats at a time, on the widest instructions that the processor has.
//!
//! Every kernel works on eight lanes whatever the register width, sums in a fixed order and uses
//! only exactly rounded operations, so all instruction sets give the same bits. Kernels generic
//! over [`Simd`] must be `#[inline(always)]` and free of closures: code that is not inlined into
//! `vectorized!` is compiled for the oldest processors.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
pub use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8, mask64x8};
use serde::{Deserialize, Serialize};

pub const LANES: usize = 8;

/// Eight floats in registers.
pub type Wide<S> = f64x8<S>;

pub type Mask<S> = mask64x8<S>;

/// Eight floats in memory, on one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
    pub const INDICES: Self = Self([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);

    /// A vector in one dimension.
    #[inline(always)]
    pub fn first(value: f64) -> Self {
        Self([value, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Wide<S> {
        Wide::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Wide<S>) {
        value.store_array(&mut self.0);
    }

    /// Sets one lane by writing all eight: a wide load would wait long for a narrow store.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, lane: usize, value: f64) {
        self.store(Mask::from_bitmask(simd, 1 << lane).select(splat(simd, value), self.load(simd)));
    }
}

impl Deref for Lanes {
    type Target = [f64; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// How many [`Lanes`] hold `len` floats. The lanes left over are always zero.
#[inline(always)]
pub const fn width(len: usize) -> usize {
    len.div_ceil(LANES)
}

pub fn zeros(len: usize) -> Vec<Lanes> {
    vec![Lanes::ZERO; width(len)]
}

pub fn padded(values: &[f64]) -> Vec<Lanes> {
    let mut lanes = zeros(values.len());
    flat_mut(&mut lanes)[..values.len()].copy_from_slice(values);
    lanes
}

/// Each value eight times, as filters that agree hold it.
pub fn in_every_lane(values: &[f64]) -> Vec<Lanes> {
    values.iter().map(|&value| Lanes([value; LANES])).collect()
}

pub fn one_lane(rows: &[Lanes], lane: usize) -> Vec<f64> {
    rows.iter().map(|row| row[lane]).collect()
}

pub fn unpadded(lanes: &[Lanes], len: usize) -> Vec<f64> {
    flat(lanes)[..len].to_vec()
}

#[inline(always)]
pub fn flat(lanes: &[Lanes]) -> &[f64] {
    bytemuck::must_cast_slice(lanes)
}

#[inline(always)]
pub fn flat_mut(lanes: &mut [Lanes]) -> &mut [f64] {
    bytemuck::must_cast_slice_mut(lanes)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Wide<S> {
    Wide::splat(simd, value)
}

/// `a * b + c` with one rounding, which is emulated on processors that lack the instruction.
#[inline(always)]
pub fn fma<S: Simd>(
    a: Wide<S>,
    b: impl SimdInto<Wide<S>, S>,
    c: impl SimdInto<Wide<S>, S>,
) -> Wide<S> {
    /// Out of line, because the emulation is long and would multiply the size of every kernel.
    #[cfg(target_arch = "x86_64")]
    #[inline(never)]
    fn emulated<S: Simd>(a: Wide<S>, b: Wide<S>, c: Wide<S>) -> Wide<S> {
        a.mul_add_precise(b, c)
    }
    #[cfg(target_arch = "x86_64")]
    if a.simd.level().as_avx2().is_none() {
        return emulated(a, b.simd_into(a.simd), c.simd_into(a.simd));
    }
    a.mul_add_precise(b, c)
}

/// The position of the first least key, unless that is infinity.
#[inline(always)]
pub fn least<S: Simd>(simd: S, keys: &[Lanes]) -> Option<usize> {
    let mut lowest = splat(simd, f64::MAX);
    for lanes in keys {
        lowest = lowest.min(lanes.load(simd));
    }
    let lowest = lowest.reduce_min();
    let mut position = usize::MAX;
    for (block, lanes) in keys.iter().enumerate().rev() {
        let found = lanes.load(simd).simd_eq(lowest).to_bitmask();
        let here = LANES * block + found.trailing_zeros() as usize;
        position = std::hint::select_unpredictable(found != 0, here, position);
    }
    (position != usize::MAX).then_some(position)
}

/// `values` with every lane from `count` on set to zero.
#[inline(always)]
pub fn keep_first<S: Simd>(values: Wide<S>, count: usize) -> Wide<S> {
    let simd = values.simd;
    Lanes::INDICES.load(simd).simd_lt(count as f64).select(values, splat(simd, 0.0))
}

/// Lane `i` of the result is the sum of `rows[i]`.
#[inline(always)]
pub fn sum_each<S: Simd>(rows: [Wide<S>; LANES]) -> Wide<S> {
    #[inline(always)]
    fn pairs<S: Simd>(left: Wide<S>, right: Wide<S>) -> Wide<S> {
        left.unzip_low(right) + left.unzip_high(right)
    }
    let [a, b, c, d, e, f, g, h] = rows;
    pairs(pairs(pairs(a, b), pairs(c, d)), pairs(pairs(e, f), pairs(g, h)))
}

/// Entry i of `out` is the sum of `rows[i]`.
#[inline(always)]
pub fn add_across<S: Simd>(simd: S, rows: &[Lanes], out: &mut [Lanes]) {
    for (out, rows) in out.iter_mut().zip(rows.chunks(LANES)) {
        let mut padded = [splat(simd, 0.0); LANES];
        for (lane, padded) in padded.iter_mut().enumerate() {
            *padded = rows.get(lane).unwrap_or(&Lanes::ZERO).load(simd);
        }
        out.store(sum_each(padded));
    }
}

/// The `block`th eight entries of that column of `diagonal * I`.
#[inline(always)]
pub fn unit_column<S: Simd>(simd: S, diagonal: f64, column: usize, block: usize) -> Wide<S> {
    let lanes = if column / LANES == block { 1 << (column % LANES) } else { 0 };
    Mask::from_bitmask(simd, lanes).select(splat(simd, diagonal), splat(simd, 0.0))
}

/// Makes `out` the axis `signed / 2`, negated if `signed` is odd.
#[inline(always)]
pub fn set_signed_axis<S: Simd>(simd: S, out: &mut [Lanes], signed: usize) {
    let sign = 1.0 - 2.0 * (signed % 2) as f64;
    for (block, lanes) in out.iter_mut().enumerate() {
        lanes.store(unit_column(simd, sign, signed / 2, block));
    }
}

/// Lane `i` of the result is the sum of lanes `0..=i`.
#[inline(always)]
pub fn running_sum<S: Simd>(mut values: Wide<S>) -> Wide<S> {
    values += values.shift_elements_right::<1>(0.0);
    values += values.shift_elements_right::<2>(0.0);
    values + values.shift_elements_right::<4>(0.0)
}

/// The best instruction set at hand, or the lesser one that `DRIFTWISE_SIMD` names.
pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    match std::env::var("DRIFTWISE_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
});

/// Keeps the baseline's stack frame out of the caller's.
#[inline(never)]
pub fn out_of_line<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// Compiles the expression once per instruction set, and runs the one for [`LEVEL`].
#[cfg(target_arch = "x86_64")]
macro_rules! vectorized {
    // `dispatch!` would also compile for SSE4.2, which gains nothing here over the baseline.
    ($simd:ident => $body:expr) => {
        match *$crate::math::lanes::LEVEL {
            fearless_simd::Level::Avx512($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            fearless_simd::Level::Avx2($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            level => {
                let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
                $crate::math::lanes::out_of_line(|| $body)
            }
        }
    };
}
#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorized {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(*$crate::math::lanes::LEVEL, $simd => $body)
    };
}
pub(crate) use vectorized;

/// Compiles the expression with `$size` as a constant for each common value, so that loops unroll.
macro_rules! unrolled {
    ($size:ident in [$($common:literal),+] => $body:expr) => {
        match $size {
            $($common => { let $size: usize = $common; $body })+
            _ => $body,
        }
    };
}
pub(crate) use unrolled;
