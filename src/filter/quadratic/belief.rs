//! What is believed of the slope and the curvature along one direction.

use crate::math::between;

/// A Gaussian over the two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Belief {
    pub slope: f64,
    pub curvature: f64,
    pub slope_variance: f64,
    pub curvature_variance: f64,
    pub covariance: f64,
}

impl Belief {
    /// The curvature, kept above zero by that share of its own deviation.
    #[inline(always)]
    pub fn positive(&self, caution: f64) -> f64 {
        let floor = 4.0 * caution * caution * self.curvature_variance;
        0.5 * (self.curvature + (self.curvature * self.curvature + floor).sqrt()) + 1e-100
    }

    /// The slope if the curvature is that. The two are linked wherever the centre has left the data.
    #[inline(always)]
    pub fn slope_given(&self, curvature: f64) -> f64 {
        let most = 3.0 * self.curvature_variance.sqrt();
        let surprise = between(curvature - self.curvature, -most, most);
        self.slope + self.covariance / self.curvature_variance * surprise
    }

    /// The same belief, about a point that far along.
    #[inline(always)]
    pub fn at(&self, distance: f64) -> Self {
        let covariance = self.covariance + distance * self.curvature_variance;
        Self {
            slope: self.slope + distance * self.curvature,
            slope_variance: (self.slope_variance + distance * (self.covariance + covariance)).abs(),
            covariance,
            ..*self
        }
    }
}
