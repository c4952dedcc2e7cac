//! Exact samples from the density proportional to exp(<theta, x>) on the unit ball of R^d.
//!
//! That is the law of the first d coordinates of a von Mises-Fisher vector on the sphere of
//! R^(d+2), which Wood (1994) samples by rejection. His proposal for the coordinate along theta is
//! w = (p + t) / (1 + p t), with t a coordinate of a uniform point of that sphere and p the peak.
//! With s = p t his test reduces to (d + 1) (ln(1 + s) - s / (1 + s)) <= an exponential variate.

use rand_distr::{Exp1, Gamma, StandardNormal};

use super::lanes::*;
use super::random::Stream;
use super::vector::{INSIDE, blend, dot};

#[derive(Clone, Debug)]
pub struct TiltedBall {
    dim: usize,
    /// The squared norm of d + 1 standard normals.
    across: Gamma<f64>,
}

impl TiltedBall {
    pub fn new(dim: usize) -> Self {
        let across = Gamma::new((dim + 1) as f64 / 2.0, 2.0).expect("shape and scale are positive");
        Self { dim, across }
    }

    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        simd: S,
        tilt: &[Lanes],
        tilt_squared: f64,
        stream: &mut Stream,
        out: &mut [Lanes],
    ) {
        let sphere_dim = (self.dim + 1) as f64;
        let tilt_norm = tilt_squared.sqrt();
        let per_tilt = if tilt_norm > 0.0 { 1.0 / tilt_norm } else { 0.0 };
        let root = (4.0 * tilt_squared + sphere_dim * sphere_dim).sqrt();
        let factor = 2.0 / (sphere_dim + root);
        let (peak, one_less_peak_squared) = (tilt_norm * factor, sphere_dim * factor);

        // One normal vector of R^(d+2) gives the direction across theta and, independently of
        // that, the first proposal. Of its last two coordinates only the squared norm matters.
        stream.normal_vector(simd, self.dim, out);
        let hidden_squared = 2.0 * stream.sample::<f64>(Exp1);
        let normal_along = dot(simd, out, tilt) * per_tilt;
        let normal_across_squared =
            (dot(simd, out, out) - normal_along * normal_along).max(0.0) + hidden_squared;

        let (mut along, mut across_squared) = (normal_along, normal_across_squared);
        let radius = loop {
            let radius = (along * along + across_squared).sqrt();
            let allowance = stream.sample::<f64>(Exp1) / sphere_dim;
            if !rejects(peak * along, radius, allowance) {
                break radius;
            }
            (along, across_squared) = (stream.sample(StandardNormal), stream.sample(self.across));
        };

        let shrink = INSIDE / (radius + peak * along);
        let height = (peak * radius + along) * shrink;
        let spread =
            (one_less_peak_squared * across_squared / normal_across_squared).sqrt() * shrink;
        blend(simd, spread, out, (height - spread * normal_along) * per_tilt, tilt);
    }
}

/// Whether ln(1 + s) - s / (1 + s) exceeds `allowance`, for s = `shift / radius`.
#[inline(always)]
fn rejects(shift: f64, radius: f64, allowance: f64) -> bool {
    // ln(1 + s) <= s (6 + s) / (6 + 4 s) settles nearly every acceptance without a logarithm.
    let surely_accepts = shift * shift * (3.0 * radius + shift)
        <= allowance * radius * (radius + shift) * (6.0 * radius + 4.0 * shift);
    !surely_accepts && libm::log1p(shift / radius) - shift / (radius + shift) > allowance
}
