//! Linear Thompson sampling on the unit ball, with the past discounted.
//!
//! The posterior's covariance is kept as a square root S S' and updated by Potter's method, so a
//! round is quadratic in the dimension and a draw is one product.

use crate::error::{MAGNITUDES, Result, ensure, within};
use crate::learner::capabilities::{Capabilities, Fact};
use crate::learner::{Declaration, Learner, Outcome, restore_vector};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::*;
use crate::saved;

#[derive(Clone, Debug)]
pub struct Thompson {
    dim: usize,
    discount: f64,
    noise: f64,
    /// In units of the noise, as is the root.
    mean: Vec<Lanes>,
    /// The columns of S, and zero ones up to a multiple of eight.
    root: Vec<Lanes>,
    stream: Stream,
    factors: Vec<Lanes>,
    gain: Vec<Lanes>,
}

impl Thompson {
    /// The prior gives the loss vector a norm of about `signal`.
    pub fn new(dim: usize, discount: f64, signal: f64, noise: f64, seed: Seed) -> Result<Self> {
        let width = width(within("dim", dim, 1..=2048)?);
        within("noise", noise, MAGNITUDES)?;
        let deviation = within("signal / noise", signal / noise, 1e-6..=1e6)? / (dim as f64).sqrt();
        let mut root = vec![Lanes::ZERO; LANES * width * width];
        flat_mut(&mut root)
            .iter_mut()
            .step_by(LANES * width + 1)
            .take(dim)
            .for_each(|entry| *entry = deviation);
        Self::assemble(discount, noise, &vec![0.0; dim], root, seed.stream(Role::Direction))
    }

    /// `gain = S factors`
    #[inline(always)]
    fn apply_root<S: Simd>(&mut self, simd: S, width: usize) {
        for (column, gain) in self.gain[..width].iter_mut().enumerate() {
            let mut sum = splat(simd, 0.0);
            for (block, factors) in self.factors[..width].iter().enumerate() {
                sum += combine_rows(
                    simd,
                    &self.root[block * LANES * width + column..],
                    width,
                    factors,
                );
            }
            gain.store(sum);
        }
    }

    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, action: &[Lanes], loss: f64) {
        let width = action.len();
        for (factors, columns) in self.factors.iter_mut().zip(self.root.chunks_exact(LANES * width))
        {
            factors.store(dot_rows(simd, columns, action));
        }
        self.apply_root(simd, width);
        let (factors, gain) = (&self.factors[..width], &self.gain[..width]);
        let variance = 1.0 + dot(simd, factors, factors);
        let residual =
            (loss / self.noise).clamp(-1e12, 1e12) - dot(simd, &self.mean[..width], action);
        add_scaled(simd, &mut self.mean[..width], residual / variance, gain);
        // Forgetting stops before rounding in S could swamp what is known.
        let widen = if variance < 1e12 { 1.0 / self.discount.sqrt() } else { 1.0 };
        let shrink = -widen / (variance + variance.sqrt());
        for (column, factor) in self.root.chunks_exact_mut(width).zip(flat(factors)) {
            blend(simd, widen, column, shrink * factor, gain);
        }
    }

    pub fn restore(
        saved::Thompson { discount, noise, mean, root, stream }: saved::Thompson,
    ) -> Result<Self> {
        let dim = mean.len();
        let is_square = root.len() == dim && root.iter().all(|column| column.len() == dim);
        ensure!(is_square, "the covariance does not fit");
        let mut root: Vec<_> = root.iter().flat_map(|column| padded(column)).collect();
        root.resize(LANES * width(dim) * width(dim), Lanes::ZERO);
        Self::assemble(discount, noise, &mean, root, Stream::restore(&stream))
    }

    fn assemble(
        discount: f64,
        noise: f64,
        mean: &[f64],
        root: Vec<Lanes>,
        stream: Stream,
    ) -> Result<Self> {
        let (dim, discount) = (mean.len(), within("discount", discount, 0.5..=1.0)?);
        let mean = restore_vector(mean, dim, 1e150)?;
        Ok(Self { dim, discount, noise, mean, root, stream, factors: zeros(dim), gain: zeros(dim) })
    }
}

impl Learner for Thompson {
    fn name(&self) -> &str {
        "DiscountedThompson"
    }

    fn declaration(&self) -> Declaration {
        Declaration { floats: LANES * self.root.len(), ..super::on_unit_ball(self.dim, 0) }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let width = self.mean.len();
        vectorized!(simd => unrolled!(width in [1] => {
            self.stream.fill_normal(simd, &mut self.factors[..width]);
            self.apply_root(simd, width);
            let drawn = &mut self.gain[..width];
            add_scaled(simd, drawn, 1.0, &self.mean[..width]);
            set_scaled(simd, &mut play[..width], -INSIDE / (norm(simd, drawn) + 1e-150), drawn);
        }));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            let width = self.mean.len();
            vectorized!(simd => unrolled!(width in [1] => self.learn(simd, &play[..width], loss)));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let length = vectorized!(simd => norm(simd, &self.mean)) + 1e-150;
        vectorized!(simd => set_scaled(simd, out, -INSIDE / length, &self.mean));
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let Self { dim, discount, noise, .. } = *self;
        let root =
            self.root.chunks(width(dim)).take(dim).map(|column| unpadded(column, dim)).collect();
        let (mean, stream) = (unpadded(&self.mean, dim), self.stream.save());
        Ok(saved::State::Thompson(saved::Thompson { discount, noise, mean, root, stream }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Thompson {
    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "loss_vector").then(|| {
            Fact::Vector(
                flat(&self.mean)[..self.dim].iter().map(|mean| mean * self.noise).collect(),
            )
        })
    }
}
