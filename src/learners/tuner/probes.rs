//! Where to play about the centre: in opposite pairs, which cancel the baseline.
//!
//! A probe's cost and what it tells of the slope both grow with its square. So the best size along
//! an axis is about the deviation of the optimum there, whether that is still or drifting: probing
//! then costs about as much as not knowing does. On a bound a probe's cost is linear in its size,
//! so the same amount is spent on fewer and longer ones. So it is between whole numbers.

use super::search::pressure;
use crate::checkpoint::saved;
use crate::features::knobs::Knob;
use crate::filter::quadratic::{Belief, Shape};
use crate::math::random::Stream;
use crate::math::{between, larger, smaller};

/// The size of the first probes, with one knob.
const FIRST_SIZE: f64 = 0.14;
/// While the first losses are all alike, probes grow as the root of their count over this.
const FLAT_ROUNDS: f64 = 8.0;
/// A probe's usual size over the deviation of the optimum.
const SIZE: f64 = 0.8;
/// That deviation is for a curvature that is kept above zero by this share of its own.
const CAUTION: f64 = 0.53;
/// The largest usual size, and how it grows with the logarithm of the rarity of events.
const LARGEST: (f64, f64) = (0.22, 0.086);
/// Pairs vary in size by up to e to this power, so that they show the curvature.
const VARIETY: f64 = 0.62;
/// From a bound: the share of the expected regret that is spent, and the largest usual size.
const FROM_BOUND: (f64, f64) = (0.63, 0.38);

#[derive(Clone, Debug)]
pub struct Probes(pub saved::Probes);

impl Probes {
    /// The first round plays the centre itself.
    pub fn new(dim: usize) -> Self {
        let mut probes =
            Self(saved::Probes { sizes: vec![(0.0, 1.0); dim], offset: vec![0.0; dim], left: 1 });
        probes.size_blindly(0);
        probes
    }

    /// Before there is a model, with that many losses seen.
    pub fn size_blindly(&mut self, seen: u64) {
        let first = FIRST_SIZE / (self.0.sizes.len() as f64).sqrt().sqrt();
        self.0
            .sizes
            .fill((smaller(first * larger(seen as f64 / FLAT_ROUNDS, 1.0).sqrt(), 1.0), 1.0));
    }

    pub fn size(
        &mut self,
        shape: &Shape,
        rarity: f64,
        knobs: &[Knob],
        centre: &[f64],
        pressed: &[bool],
    ) {
        let largest = LARGEST.0 * (1.0 + LARGEST.1 * libm::log(rarity));
        for (axis, (out, &belief)) in self.0.sizes.iter_mut().zip(&shape.beliefs).enumerate() {
            let (curvature, knob, position) =
                (belief.positive(CAUTION), &knobs[axis], centre[axis]);
            let Some(Belief { slope, slope_variance, .. }) =
                pressed[axis].then(|| pressure(knob, position, belief)).flatten()
            else {
                *out = (smaller(SIZE * belief.slope_variance.sqrt() / curvature, largest), 1.0);
                continue;
            };
            let size = smaller((slope + slope_variance.sqrt()) / curvature, FROM_BOUND.1);
            let size = larger(size, knob.spacing(position, -position));
            // This falls far more slowly than a Gaussian's tail, so that no bound is left untried.
            let doubt = slope_variance / (slope_variance + slope * slope);
            let regret = slope_variance / curvature * doubt * doubt.sqrt();
            *out = (size, FROM_BOUND.0 * regret / (size * (slope + 0.5 * curvature * size)));
        }
    }

    /// The sign with which to play the offset.
    #[inline(always)]
    pub fn next(
        &mut self,
        stream: &mut Stream,
        shape: Option<&Shape>,
        knobs: &[Knob],
        centre: &[f64],
    ) -> f64 {
        if self.0.left == 0 {
            self.draw_pair(stream, shape, knobs, centre);
        }
        if self.0.left == 2 { 1.0 } else { -1.0 }
    }

    /// The offset has been played.
    pub fn advance(&mut self) {
        self.0.left -= 1;
    }

    fn draw_pair(
        &mut self,
        stream: &mut Stream,
        shape: Option<&Shape>,
        knobs: &[Knob],
        centre: &[f64],
    ) {
        let saved::Probes { sizes, offset, left } = &mut self.0;
        // Both random factors have a mean square of about one.
        let common = libm::exp(VARIETY * (2.0 * stream.uniform() - 1.0 - VARIETY / 3.0));
        offset.fill(0.0);
        for (axis, &(size, chance)) in sizes.iter().enumerate() {
            if chance < 1.0 && stream.uniform() >= chance {
                continue;
            }
            let signed = 2.0 * stream.uniform() - 1.0;
            let length = size * common * (0.25_f64.copysign(signed) + 1.35 * signed);
            match shape {
                Some(shape) => {
                    shape.axis(axis).for_each(|(knob, share)| offset[knob] += share * length)
                }
                None => offset[axis] = length,
            }
        }
        for ((offset, knob), &position) in offset.iter_mut().zip(knobs).zip(centre) {
            // Of the two directions, one that is not blocked by a bound.
            let spacing = knob.spacing(position, if position < 0.0 { 1.0 } else { -1.0 });
            if offset.abs() < spacing {
                let is_taken = stream.uniform() * spacing * spacing < *offset * *offset;
                *offset = if is_taken { spacing.copysign(*offset) } else { 0.0 };
            }
            *offset = between(*offset, -2.0, 2.0);
        }
        *left = 2;
    }
}
