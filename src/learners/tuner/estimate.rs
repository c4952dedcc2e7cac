//! What is believed of each knob, for users to read.

use super::Tuner;
use super::dips::DIPS;
use super::search::{Search, pressure};
use crate::constants::constants;
use crate::filter::quadratic::QuadraticModel;
use crate::learner::capabilities::Fact;
use crate::math::{between, larger};

/// A radius beyond any range.
const WHOLE: f64 = 1e6;
const NORMAL_975: f64 = 1.959_963_984_540_054;
constants! {
    ESTIMATE: Tuning {
        /// A knob matters if its curvature is this many deviations from zero. The bar is high since
        /// probes shrink when a curvature seems to show, which keeps it as it seems.
        clear_curvature: 3.0,
        /// Or if its slope is this many.
        clear_slope: 3.5,
        /// Or at this many of its curvature, which stays in doubt where there is no noise,
        placed_curvature: 1.6,
        /// if its best value is known this closely.
        placed_radius: 0.04,
        /// Within this many deviations of zero, a knob may be flat.
        flat: 1.9,
    }
}

impl Tuner {
    /// For each knob the ends of an interval, and whether it matters. Then the outcome that is
    /// expected at the best guess, and the deviation of the noise.
    pub(super) fn estimate(&self) -> Fact {
        let (Search { centre, best, .. }, dim) = (&self.search, self.knobs.len());
        let (mut radii, mut matters, mut outcome) = (vec![WHOLE; dim], vec![0.0; dim], [None; 2]);
        if let Some(mut model) = self.model.clone() {
            radii = self.radii(&mut model);
            for (knob, (matters, radius)) in matters.iter_mut().zip(&mut radii).enumerate() {
                let belief = model.along_knob(knob);
                let is_at_end = centre[knob].abs() >= self.knobs[knob].end;
                let inwards = is_at_end.then(|| pressure(&self.knobs[knob], centre[knob], belief));
                let belief = inwards.flatten().unwrap_or(belief);
                let by_slope = belief.slope.abs() / belief.slope_variance.sqrt();
                let by_curvature = belief.curvature.abs() / belief.curvature_variance.sqrt();
                let is_placed = !is_at_end
                    && by_curvature > ESTIMATE.placed_curvature
                    && *radius < ESTIMATE.placed_radius;
                *matters = f64::from(
                    by_curvature > ESTIMATE.clear_curvature
                        || by_slope > ESTIMATE.clear_slope
                        || is_placed,
                );
                // As in Fieller's interval for a ratio, it has no end if the knob may be flat.
                let flatness = (ESTIMATE.flat / larger(by_curvature, by_slope)).powi(2);
                if !is_placed {
                    *radius = if flatness < 1.0 { *radius / (1.0 - flatness) } else { WHOLE };
                }
                if is_at_end && self.dips.is_open(knob, &self.knobs[knob], centre[knob]) {
                    *radius = larger(*radius, DIPS.longest_short);
                }
            }
            let offset: Vec<_> =
                best.iter().zip(centre).map(|(best, centre)| best - centre).collect();
            let (loss, noise) = model.expected(&offset);
            outcome = [self.signed(loss), noise]
                .map(|value| Some(value).filter(|value| value.is_finite()));
        }
        let ends = |side: f64| {
            let each = best.iter().zip(&radii).enumerate();
            let mut ends: Vec<_> =
                each.map(|(index, (own, radius))| self.value(index, own + side * radius)).collect();
            // The wall is somewhere beyond its limit.
            for limit in self.limits.known.iter().filter(|limit| limit.side() == side) {
                if ends[limit.knob] == limit.value {
                    ends[limit.knob] = limit.beyond(&self.ranges[limit.knob]);
                }
            }
            Fact::Vector(ends)
        };
        Fact::Several(vec![
            ends(-1.0),
            ends(1.0),
            matters.into(),
            outcome[0].into(),
            outcome[1].into(),
        ])
    }

    fn radii(&self, model: &mut QuadraticModel) -> Vec<f64> {
        let (centre, dim) = (&self.search.centre, self.knobs.len());
        let (mut pressed, mut squares) = (vec![false; dim], vec![0.0; dim]);
        self.search.find_pressed(&self.knobs, model, &mut pressed);
        model.survey(&pressed);
        let shape = model.shape();
        for (axis, &belief) in shape.beliefs.iter().enumerate() {
            let inwards = pressed[axis].then(|| pressure(&self.knobs[axis], centre[axis], belief));
            let slope = match inwards.flatten() {
                Some(inwards) => {
                    larger(NORMAL_975 * inwards.slope_variance.sqrt() - inwards.slope, 0.0)
                }
                // The centre may be short of where the model has the optimum.
                None => {
                    NORMAL_975 * belief.slope_variance.sqrt()
                        + belief.slope_given(shape.curvatures[axis]).abs()
                }
            };
            let radius = slope / shape.curvatures[axis];
            shape.axis(axis).for_each(|(knob, share)| squares[knob] += (share * radius).powi(2));
        }
        squares.into_iter().map(|square| between(square.sqrt(), 0.0, WHOLE)).collect()
    }
}
