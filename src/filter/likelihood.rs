//! What one loss says of each filter.

use crate::math::elementary::ln;
use crate::math::lanes::*;

/// How eight filters fared on one loss.
#[derive(Clone, Copy)]
pub struct Fit<S: Simd> {
    pub residual: Wide<S>,
    /// One over the variance with which the residual is to be learned from.
    pub precision: Wide<S>,
    pub log_density: Wide<S>,
}

impl<S: Simd> Fit<S> {
    /// Gaussian, up to `outlying` times the variance or to `usual_square`. Beyond both, the density
    /// is the same for every filter, and the farther out a residual is, the less it moves them.
    #[inline(always)]
    pub fn new(residual: Wide<S>, variance: Wide<S>, outlying: f64, usual_square: f64) -> Self {
        let (square, limit) = (residual * residual, (variance * outlying).max(usual_square));
        let precision = splat(residual.simd, 1.0) / variance;
        let is_outlier = square.simd_gt(limit);
        let distance = is_outlier.select(splat(residual.simd, outlying), square * precision);
        let width = is_outlier.select(square * (1.0 / outlying), variance);
        let log_density = (distance + ln(width)) * -0.5;
        Self { residual, precision: precision * (limit / square.max(limit)), log_density }
    }

    /// A rare event, such as a click, is far less evidence than a Gaussian makes it. A gain g in
    /// log-density over the average filter is cut to ln(1 + g), as under a Poisson law.
    #[inline(always)]
    pub fn temper(&mut self, average: f64) {
        let gain = self.log_density - average;
        self.log_density = average + gain.min(ln(gain.abs() + 1.0));
    }

    /// Those filters neither learn from the loss nor gain or lose by it.
    #[inline(always)]
    pub fn excuse(&mut self, excused: Mask<S>, log_density: f64) {
        let simd = self.residual.simd;
        self.precision = excused.select(splat(simd, 0.0), self.precision);
        self.log_density = excused.select(splat(simd, log_density), self.log_density);
    }
}
