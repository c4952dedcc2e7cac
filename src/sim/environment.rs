//! Losses l_t = edge * m_t + (1 - edge) * z_t: a unit vector m_t that moves, and noise z_t.
//! Or else clicks, at rates that move.
//!
//! An environment is immutable. Each block has random streams of its own, so any stretch of rounds
//! can be generated alone.

use rand_distr::ChiSquared;
use serde::Deserialize;

use super::clicks::{Rates, Redraw, draw_clicks};
use super::motion::{Jump, Path, Times, set_signs};
use super::sequence::{Block, NOISES, Sequence};
use crate::error::{DIMS, HORIZONS, Result, within};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::{blend, dot, scale};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    dim: usize,
    horizon: u64,
    seed: Seed,
    noise: f64,
    tails: Option<f64>,
    motion: Motion,
    // Each motion reads only its own of these.
    #[serde(default)]
    edge: f64,
    #[serde(default)]
    switches: u64,
    times: Option<Times>,
    #[serde(default)]
    pace: f64,
    #[serde(default)]
    turns: f64,
    #[serde(default)]
    rate: f64,
    #[serde(default)]
    spread: f64,
    #[serde(default)]
    redraw: Redraw,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Motion {
    Switches,
    Flips,
    Corners,
    Walk,
    Rotation,
    Clicks,
}

/// The distribution of z, or of the whole row.
#[derive(Clone, Copy, Debug)]
enum Scatter {
    Sphere,
    /// Independent signs over sqrt(d).
    Signs,
    /// The sphere, stretched as in a Student t with that many degrees of freedom.
    Tails(f64),
    Clicks,
}

#[derive(Clone, Debug)]
pub struct Environment {
    pub path: Path,
    edge: f64,
    scatter: Scatter,
    /// The deviation of the Gaussian noise on each observed loss.
    noise: f64,
}

impl Environment {
    pub fn new(settings: Settings) -> Result<Self> {
        let Settings {
            dim,
            horizon,
            seed,
            edge,
            noise,
            tails,
            motion,
            switches,
            times,
            pace,
            turns,
            rate,
            spread,
            redraw,
        } = settings;
        let (dim, horizon) = (within("dim", dim, DIMS)?, within("horizon", horizon, HORIZONS)?);
        let switching =
            |jump| Path::switching(dim, horizon, seed, switches, times.unwrap_or_default(), jump);
        let path = match motion {
            Motion::Switches => switching(Jump::Redraw),
            Motion::Flips => switching(Jump::Flip),
            Motion::Corners => switching(Jump::Corner),
            Motion::Clicks => switching(Jump::Rates(Rates::new(rate, spread, redraw)?)),
            Motion::Walk => switching(Jump::Redraw)?.walking(pace),
            Motion::Rotation => Path::rotation(dim, horizon, seed, turns),
        }?;
        let scatter = match tails {
            _ if motion == Motion::Clicks => Scatter::Clicks,
            _ if motion == Motion::Corners => Scatter::Signs,
            Some(freedom) => Scatter::Tails(within("tails", freedom, 1.0..=1e6)?),
            None => Scatter::Sphere,
        };
        // The expected row of clicks is minus their rates.
        let edge = if motion == Motion::Clicks { 1.0 } else { edge };
        let (edge, noise) = (within("edge", edge, 0.0..=1.0)?, within("noise", noise, NOISES)?);
        Ok(Self { path, edge, scatter, noise })
    }

    /// Turns points of the sphere into draws of z.
    #[inline(always)]
    fn reshape<S: Simd>(&self, simd: S, stream: &mut Stream, rows: &mut [Lanes]) {
        let (dim, width) = (self.path.dim, width(self.path.dim));
        match self.scatter {
            Scatter::Sphere | Scatter::Clicks => {}
            Scatter::Signs => rows.chunks_exact_mut(width).for_each(|row| set_signs(row, dim)),
            Scatter::Tails(freedom) => {
                let squares = ChiSquared::new(freedom).expect("it was checked");
                for row in rows.chunks_exact_mut(width) {
                    scale(simd, row, (freedom / (stream.sample(squares) + 1e-100)).sqrt());
                }
            }
        }
    }

    #[inline(always)]
    fn fill_rows<S: Simd>(&self, simd: S, index: u64, len: usize, block: &mut Block) {
        let Block { width, rows, bests, best_of, best_losses, .. } = block;
        let (dim, width, seed) = (self.path.dim, *width, self.path.seed.at(index));
        let rows = &mut rows[..len * width];
        let mut stream = seed.stream(Role::LossNoise);
        if let Scatter::Clicks = self.scatter {
            for (row, &best) in rows.chunks_exact_mut(width).zip(&*best_of) {
                let rates = &flat(&bests[best as usize * width..])[..dim];
                draw_clicks(&mut stream, rates, flat_mut(row));
            }
        } else {
            stream.unit_rows(simd, dim, rows);
            self.reshape(simd, &mut stream, rows);
            let each = rows.chunks_exact_mut(width).zip(&*best_of).zip(best_losses);
            unrolled!(width in [1] => for ((row, &best), best_loss) in each {
                let (row, best) = (&mut row[..width], &bests[best as usize * width..][..width]);
                blend(simd, 1.0 - self.edge, row, -self.edge, best);
                *best_loss = dot(simd, row, best);
            });
        }
    }
}

impl Sequence for Environment {
    fn dim(&self) -> usize {
        self.path.dim
    }

    fn horizon(&self) -> u64 {
        self.path.horizon
    }

    fn edge(&self) -> Option<f64> {
        Some(self.edge)
    }

    fn has_unit_bests(&self) -> bool {
        !matches!(self.scatter, Scatter::Clicks)
    }

    fn longest(&self) -> Option<f64> {
        match self.scatter {
            Scatter::Sphere | Scatter::Signs => Some(1.0),
            Scatter::Tails(_) => None,
            Scatter::Clicks => Some((self.dim() as f64).sqrt()),
        }
    }

    fn is_noisy(&self) -> bool {
        self.noise > 0.0
    }

    fn approach(&self, round: u64) -> bool {
        self.path.approach(round)
    }

    fn fill(&self, index: u64, len: usize, block: &mut Block) {
        self.path.fill(index, len, block);
        vectorized!(simd => self.fill_rows(simd, index, len, block));
        block.draw_noise(self.path.seed.at(index), self.noise, len);
    }
}
