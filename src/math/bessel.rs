//! The normaliser and moments of the density exp(<theta, x>) on the unit ball of R^d.
//!
//! With k = |theta| and nu = d / 2, relative to the uniform distribution,
//!
//! ```text
//! Z = Gamma(nu + 1) (2 / k)^nu I_nu(k)      a = I_{nu+1} / (k I_nu)      b = I_{nu+2} / (k^2 I_nu)
//! E x = a theta                             E x x' = a I + b theta theta'
//! ```
//!
//! Put c = nu + 4, s = sqrt(k^2 + c^2) and u = c / s, which maps every k into (0, 1]. Two
//! polynomials in u then serve all k, with no branch and no table:
//!
//! - One gives r = I_{nu+2} / (k I_{nu+1}). The Bessel recurrence gives a = 1 / (d + 2 + k^2 r)
//!   and b = a r, neither of which cancels.
//! - Since d(ln Z)/ds = s a = 1 - (d + 1) u / (2 c) + u^2 H(u) with H smooth,
//!   ln Z = (s - c) + (d + 1) / 2 ln u + c (integral of H from u to 1). The other gives the integral.
//!
//! All three are good to 1e-10, relative, for every d and k.

use std::array::from_fn;
use std::f64::consts::PI;

use super::elementary::{ln, polynomial};
use super::lanes::*;

const TERMS: usize = 24;
type Coefficients = [f64; TERMS];

#[derive(Clone, Debug, Default)]
pub struct BesselRatios {
    dim: f64,
    /// c above.
    offset: f64,
    /// r / u, in x = 2 u - 1.
    ratio: Coefficients,
    /// c times the mean of H over [u, 1], in x.
    remainder: Coefficients,
}

pub struct Moments<T> {
    pub log_normaliser: T,
    /// a above.
    pub isotropic: T,
    /// b above.
    pub axial: T,
}

impl BesselRatios {
    pub fn new(dim: usize) -> Self {
        let dim = dim as f64;
        let offset = dim / 2.0 + 4.0;
        let nodes: Coefficients = from_fn(|i| libm::cos(PI * (i as f64 + 0.5) / TERMS as f64));
        let u = nodes.map(|x| (x + 1.0) / 2.0);
        let tilt = u.map(|u| offset / u * ((1.0 - u) * (1.0 + u)).sqrt());
        let r = ratio_over_argument(dim / 2.0 + 2.0, &tilt);
        let h = from_fn(|i| {
            let slope = offset / u[i] / (dim + 2.0 + tilt[i] * tilt[i] * r[i]);
            (slope - 1.0 + (dim + 1.0) / (2.0 * offset) * u[i]) / (u[i] * u[i])
        });
        // The mean of x^n over [x, 1] is (1 + x + ... + x^n) / (n + 1).
        let mut remainder = interpolate(&nodes, &h);
        let mut tail = 0.0;
        for (power, coefficient) in remainder.iter_mut().enumerate().rev() {
            tail += offset * *coefficient / (power + 1) as f64;
            *coefficient = tail;
        }
        let ratio = interpolate(&nodes, &from_fn(|i| r[i] / u[i]));
        Self { dim, offset, ratio, remainder }
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, tilt_squared: Wide<S>) -> Moments<Wide<S>> {
        let (one, c) = (splat(tilt_squared.simd, 1.0), self.offset);
        let s = (tilt_squared + c * c).sqrt();
        let u = (one * c) / s;
        let x = fma(u, 2.0, -1.0);
        let r = polynomial(&self.ratio, x) * u;
        let isotropic = one / fma(tilt_squared, r, self.dim + 2.0);
        // Near k = 0 both s - c and ln u must keep their relative accuracy.
        let rise = tilt_squared / (s + c);
        let relative_rise = rise * (1.0 / c);
        let rounded = relative_rise + 1.0;
        let minus_ln_u = fma(relative_rise - (rounded - 1.0), u, ln(rounded));
        let with_integral = fma(polynomial(&self.remainder, x), relative_rise * u, rise);
        let log_normaliser = fma(minus_ln_u, -0.5 * (self.dim + 1.0), with_integral);
        Moments { log_normaliser, isotropic, axial: isotropic * r }
    }
}

/// I_order(k) / (k I_{order-1}(k)) by Perron's continued fraction, which converges fast for all k
/// (Gautschi and Slavik, 1978).
fn ratio_over_argument(order: f64, k: &Coefficients) -> Coefficients {
    let mut tail = [0.0; TERMS];
    for level in (1..=48).rev().map(f64::from) {
        tail = from_fn(|i| {
            (2.0 * (order + level) - 1.0) * k[i] / (2.0 * (order + k[i]) + level - tail[i])
        });
    }
    from_fn(|i| 1.0 / (2.0 * order + k[i] - tail[i]))
}

/// The polynomial through `values` at the Chebyshev `nodes`, lowest power first.
fn interpolate(nodes: &Coefficients, values: &Coefficients) -> Coefficients {
    let mut result = [0.0; TERMS];
    // Chebyshev polynomials n - 1 and n, as values at the nodes and as coefficients.
    let mut at_nodes = (*nodes, [1.0; TERMS]);
    let power = |n| from_fn(|i| if i == n { 1.0 } else { 0.0 });
    let mut basis: (Coefficients, Coefficients) = (power(1), power(0));
    for degree in 0..TERMS {
        let projection: f64 = values.iter().zip(at_nodes.1).map(|(a, b)| a * b).sum();
        let weight = projection * if degree == 0 { 1.0 } else { 2.0 } / TERMS as f64;
        result = from_fn(|i| result[i] + weight * basis.1[i]);
        at_nodes = (at_nodes.1, from_fn(|i| 2.0 * nodes[i] * at_nodes.1[i] - at_nodes.0[i]));
        basis = (basis.1, from_fn(|i| if i > 0 { 2.0 * basis.1[i - 1] } else { 0.0 } - basis.0[i]));
    }
    result
}
