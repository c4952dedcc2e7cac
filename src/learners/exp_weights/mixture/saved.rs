//! A [`Mixture`] as checkpoints hold it: only what cannot be recomputed to the same bits.

use super::{Mixture, expiry};
use crate::error::{DIMS, MOST_ROUNDS, Result, ensure, within};
use crate::math::lanes::*;
use crate::math::low_rank::LowRank;
use crate::saved::{self, Component};

impl Mixture {
    pub fn save(&self) -> saved::Mixture {
        let component = |index: usize| {
            let (block, lane) = (&self.blocks[index / LANES], index % LANES);
            Component {
                birth: block.birth[lane] as u64,
                weight: block.weight[lane],
                log_weight: block.log_weight[lane],
                tilt: unpadded(&self.tilts.row(index), self.dim),
            }
        };
        let components = (0..self.len).map(component).collect();
        saved::Mixture { components, total: self.total, gram: self.tilts.save_gram() }
    }

    pub fn restore(saved::Mixture { components, total, gram }: saved::Mixture) -> Result<Self> {
        let dim = within("dim", components.first().map_or(0, |first| first.tilt.len()), DIMS)?;
        for Component { birth, weight, log_weight, tilt } in &components {
            within("a birth", *birth, 1..=MOST_ROUNDS)?;
            ensure!(*weight == 0.0 || (1e-50..1e20).contains(weight), "a weight is out of range");
            within("a log-weight", *log_weight, -1e100..=0.0)?;
            ensure!(
                tilt.len() == dim && tilt.iter().all(|entry| entry.abs() < 1e50),
                "a tilt is out of range"
            );
        }
        let sum: f64 = components.iter().map(|component| component.weight).sum();
        within("the weights over their total", sum / total, 0.999..=1.001)?;

        let mut mixture = Self::empty(dim);
        let tilts: Vec<_> = components.iter().map(|component| padded(&component.tilt)).collect();
        mixture.tilts = LowRank::restore(dim, &tilts, gram)?;
        (mixture.len, mixture.total) = (components.len(), total);
        (0..width(mixture.len)).for_each(|_| mixture.add_block());
        vectorized!(simd => {
            mixture.locate(simd);
            mixture.renormalise(simd);
        });
        for (index, &Component { birth, weight, log_weight, .. }) in components.iter().enumerate() {
            let (block, lane) = (&mut mixture.blocks[index / LANES], index % LANES);
            (block.weight[lane], block.log_weight[lane]) = (weight, log_weight);
            (block.birth[lane], block.expiry[lane]) = (birth as f64, expiry(birth));
            (mixture.births, mixture.youngest) =
                (mixture.births, mixture.youngest).max((birth, index));
        }
        Ok(mixture)
    }
}
