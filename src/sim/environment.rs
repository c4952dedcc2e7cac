//! Losses l_t = edge * m_t + (1 - edge) * z_t: a unit vector m_t that moves, and noise z_t.
//!
//! An environment is immutable. Each block of noise and each m has a stream of its own, so any
//! stretch can be generated alone.

use super::sequence::{Block, Sequence, block_rows};
use crate::error::{DIMS, HORIZONS, Result, within};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed};
use crate::math::vector::{blend, norm};

#[derive(Clone, Debug)]
pub struct Environment {
    dim: usize,
    horizon: u64,
    switches: u64,
    edge: f64,
    seed: Seed,
}

impl Environment {
    /// m is redrawn at equally spaced switches, and z is uniform on the sphere.
    pub fn switching(
        dim: usize,
        horizon: u64,
        switches: u64,
        edge: f64,
        seed: Seed,
    ) -> Result<Self> {
        within("dim", dim, DIMS)?;
        within("horizon", horizon, HORIZONS)?;
        within("switches", switches, 0..=horizon - 1)?;
        within("edge", edge, 0.0..=1.0)?;
        Ok(Self { dim, horizon, switches, edge, seed })
    }

    pub fn seed(&self) -> u64 {
        self.seed.root()
    }

    fn segment_of(&self, round: u64) -> u64 {
        (u128::from(round) * u128::from(self.switches + 1) / u128::from(self.horizon)) as u64
    }

    pub fn segment_start(&self, segment: u64) -> u64 {
        (u128::from(segment) * u128::from(self.horizon)).div_ceil(u128::from(self.switches + 1))
            as u64
    }

    #[inline(always)]
    fn fill_bests<S: Simd>(&self, simd: S, first: u64, len: usize, block: &mut Block) {
        let (mut row, first_segment) = (0, self.segment_of(first));
        for slot in 0..len {
            let segment = first_segment + slot as u64;
            block.bests.resize((slot + 1) * block.width, Lanes::ZERO);
            let best = &mut block.bests[slot * block.width..];
            self.seed.at(segment).stream(Role::LossMean).unit_vector(simd, self.dim, best);
            let end = (self.segment_start(segment + 1) - first).min(len as u64) as usize;
            block.best_of[row..end].fill(slot as u32);
            row = end;
            if row == len {
                break;
            }
        }
    }

    #[inline(always)]
    fn fill_rows<S: Simd>(&self, simd: S, index: u64, len: usize, block: &mut Block) {
        let Block { width, rows, bests, best_of } = block;
        let (dim, width) = (self.dim, *width);
        // Normals are drawn end to end, so that none is wasted on padding, and then spread out.
        let mut stream = self.seed.at(index).stream(Role::LossNoise);
        stream.fill_normal(simd, &mut rows[..(len * dim).div_ceil(LANES)]);
        unrolled!(width in [1] => {
            for row in (0..if dim.is_multiple_of(LANES) { 0 } else { len }).rev() {
                for column in (0..width).rev() {
                    let normals = Wide::from_slice(simd, &flat(rows)[row * dim + LANES * column..][..LANES]);
                    rows[row * width + column].store(keep_first(normals, dim - LANES * column));
                }
            }
            for (loss, &best) in rows.chunks_exact_mut(width).zip(&best_of[..len]) {
                let best = &bests[best as usize * width..][..width];
                blend(simd, (1.0 - self.edge) / norm(simd, loss), loss, -self.edge, best);
            }
        });
    }
}

impl Sequence for Environment {
    fn dim(&self) -> usize {
        self.dim
    }

    fn horizon(&self) -> u64 {
        self.horizon
    }

    fn edge(&self) -> Option<f64> {
        Some(self.edge)
    }

    fn fill(&self, index: u64, len: usize, block: &mut Block) {
        vectorized!(simd => {
            self.fill_bests(simd, index * block_rows(self.dim) as u64, len, block);
            self.fill_rows(simd, index, len, block);
        });
    }
}
