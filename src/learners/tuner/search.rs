//! The best guess, which takes Newton's steps within reach of the recent data.

use crate::checkpoint::saved;
use crate::features::knobs::Knob;
use crate::filter::quadratic::{Belief, QuadraticModel, Shape, interval};
use crate::math::between;

/// How far along an axis the centre may be from the recent positions, beyond their own spread.
const REACH: f64 = 0.4;
/// How much of the mean of the recent positions is renewed from one step to the next.
const RENEWAL: f64 = 0.65;
/// The precision of a prior that the optimum is near the start. It keeps an idle knob there.
const HOME: f64 = 0.82;
/// The most that a knob moves to suit an integer, over the move of that integer.
const FOLLOWING: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Search(pub saved::Search);

/// The belief about a knob that is held on its bound by its slope, with inwards as its direction.
/// For an integer that is the slope between the bound and the next value.
pub fn pressure(knob: &Knob, position: f64, belief: Belief) -> Option<Belief> {
    let sign = -position.signum();
    let inwards =
        Belief { slope: sign * belief.slope, covariance: sign * belief.covariance, ..belief };
    Some(inwards.at(0.5 * knob.spacing(position, sign))).filter(|belief| belief.slope > 0.0)
}

/// Moves an integer knob by `distance`, and takes the continuous ones along the valley with it.
pub fn carry(
    shape: Option<&Shape>,
    knobs: &[Knob],
    held: usize,
    distance: f64,
    position: &mut [f64],
) {
    position[held] += distance;
    let Some(shape) = shape.filter(|shape| !shape.state.axes.is_empty()) else { return };
    for (index, _) in knobs.iter().enumerate().filter(|(_, knob)| !knob.integer) {
        position[index] += distance * between(shape.follows(index, held), -FOLLOWING, FOLLOWING);
    }
}

impl Search {
    pub fn new(centre: Vec<f64>) -> Self {
        Self(saved::Search { recent: centre.clone(), best: centre.clone(), centre, spread: 0.0 })
    }

    /// Takes note of a position whose loss is known, and leaves its offset from the centre.
    #[inline(always)]
    pub fn note(&mut self, position: &mut [f64]) {
        let saved::Search { centre, recent, spread, .. } = &mut self.0;
        let (rate, mut square) = (RENEWAL / interval(centre.len()) as f64, 0.0);
        for ((position, recent), centre) in position.iter_mut().zip(recent).zip(&*centre) {
            square += (*position - *recent).powi(2);
            *recent += rate * (*position - *recent);
            *position -= centre;
        }
        *spread += rate * (square - *spread);
    }

    /// Writes whether each knob is held on its bound.
    pub fn find_pressed(&self, knobs: &[Knob], model: &QuadraticModel, pressed: &mut [bool]) {
        for (index, (knob, &position)) in knobs.iter().zip(&self.0.centre).enumerate() {
            pressed[index] = position.abs() >= knob.end
                && pressure(knob, position, model.along_knob(index)).is_some();
        }
    }

    /// Moves the centre, and writes the step. `lead` is left as the centre less the recent mean.
    pub fn step(
        &mut self,
        shape: &Shape,
        knobs: &[Knob],
        pressed: &[bool],
        start: &[f64],
        step: &mut [f64],
        lead: &mut [f64],
    ) {
        let saved::Search { centre, best, recent, spread } = &mut self.0;
        let reach = REACH + (*spread / centre.len() as f64).sqrt();
        step.fill(0.0);
        for (axis, belief) in shape.beliefs.iter().enumerate().filter(|(axis, _)| !pressed[*axis]) {
            let (own, curvature) = (shape.along(axis, centre), shape.state.curvatures[axis]);
            let pull = HOME * belief.slope_variance / curvature;
            let slope = belief.slope_given(curvature) + pull * (own - shape.along(axis, start));
            let middle = shape.along(axis, recent) - own;
            let length = between(-slope / (curvature + pull), middle - reach, middle + reach);
            shape.axis(axis).for_each(|(knob, share)| step[knob] += share * length);
        }
        for (index, centre) in centre.iter_mut().enumerate() {
            let moved = between(*centre + step[index], -knobs[index].end, knobs[index].end);
            (step[index], lead[index], *centre) = (moved - *centre, moved - recent[index], moved);
        }
        best.copy_from_slice(centre);
        for (index, knob) in knobs.iter().enumerate().filter(|(_, knob)| knob.integer) {
            let rounding = knob.position(knob.value(centre[index])) - centre[index];
            carry(Some(shape), knobs, index, rounding, best);
        }
    }
}
