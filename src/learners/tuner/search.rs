//! The best guess, which takes Newton's steps within a radius of the recent data. That radius
//! shrinks at a wall, and slowly grows again.

use serde::{Deserialize, Serialize};

use crate::constants::constants;
use crate::features::knobs::Knob;
use crate::filter::quadratic::{Belief, QuadraticModel, Shape, interval};
use crate::math::{between, larger};

constants! {
    SEARCH: Tuning {
        /// The least that the radius can be.
        least_radius: 1e-3,
        /// And the most.
        most_radius: 0.4,
        /// The factor by which it grows at each step.
        regrowth: 1.02,
        /// The equal losses in a row that make a plateau.
        plateau: 150.0,
        /// How much of the mean of the recent positions is renewed from one step to the next.
        renewal: 0.65,
        /// The precision of a prior that the optimum is near where the search began. It keeps an idle knob there.
        home: 1.0,
        /// The most that a knob moves to suit an integer, over the move of that integer.
        following: 4.0,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    /// The best guess if every knob were continuous, and the best guess.
    pub centre: Vec<f64>,
    pub best: Vec<f64>,
    /// Where this search began.
    pub home: Vec<f64>,
    /// The mean of the recent positions learned from, and their mean squared distance from it.
    pub recent: Vec<f64>,
    pub spread: f64,
    /// How far along an axis the model is trusted.
    pub radius: f64,
    /// The last loss, the equal ones in a row before it, and how many of those were elsewhere.
    pub ties: (f64, f64, f64),
}

/// The belief about a knob that is held on its bound by its slope, with inwards as its direction.
/// With only two values, the slope that can be learned is that half-way between them.
pub fn pressure(knob: &Knob, position: f64, belief: Belief) -> Option<Belief> {
    let sign = -position.signum();
    let inwards =
        Belief { slope: sign * belief.slope, covariance: sign * belief.covariance, ..belief };
    let is_switch = knob.integer && knob.high - knob.low == 1.0;
    Some(inwards.at(if is_switch { knob.end } else { 0.0 })).filter(|belief| belief.slope > 0.0)
}

/// Moves an integer knob by `distance`. It takes along the valley with it the continuous knobs, and
/// the integers from `loose` on.
pub fn carry(
    shape: Option<&Shape>,
    knobs: &[Knob],
    held: usize,
    distance: f64,
    position: &mut [f64],
    loose: usize,
) {
    position[held] += distance;
    let Some(shape) = shape.filter(|shape| !shape.axes.is_empty()) else { return };
    for index in (0..knobs.len()).filter(|&index| !knobs[index].integer || index >= loose) {
        position[index] +=
            distance * between(shape.follows(index, held), -SEARCH.following, SEARCH.following);
    }
}

impl Search {
    pub fn new(centre: Vec<f64>) -> Self {
        let [recent, best, home] = [(); 3].map(|()| centre.clone());
        Self {
            centre,
            best,
            home,
            recent,
            spread: 0.0,
            radius: SEARCH.most_radius,
            ties: Default::default(),
        }
    }

    /// Takes note of the loss at that offset from the centre.
    #[inline(always)]
    pub fn note(&mut self, offset: &[f64], loss: f64) {
        let Self { centre, recent, spread, ties, .. } = self;
        let (rate, mut square) = (SEARCH.renewal / interval(centre.len()) as f64, 0.0);
        for ((offset, recent), centre) in offset.iter().zip(recent).zip(&*centre) {
            let gap = centre + offset - *recent;
            (square, *recent) = (square + gap * gap, *recent + rate * gap);
        }
        *spread += rate * (square - *spread);
        *ties = match *ties {
            (last, count, moves) if last == loss => {
                (loss, count + 1.0, moves + f64::from(square > 1e-14))
            }
            _ => (loss, 0.0, 0.0),
        };
    }

    /// Whether the loss has long been the same, although the position has not.
    #[inline(always)]
    pub fn is_on_plateau(&self) -> bool {
        self.ties.1 >= SEARCH.plateau && self.ties.2 >= 0.5 * SEARCH.plateau
    }

    pub fn keep_within(&mut self, radius: f64) {
        self.radius = between(radius, larger(0.25 * self.radius, SEARCH.least_radius), self.radius);
    }

    /// Writes whether each knob is held on its bound.
    pub fn find_pressed(&self, knobs: &[Knob], model: &QuadraticModel, pressed: &mut [bool]) {
        for (index, (knob, &position)) in knobs.iter().zip(&self.centre).enumerate() {
            pressed[index] = position.abs() >= knob.end
                && pressure(knob, position, model.along_knob(index)).is_some();
        }
    }

    /// Adds Newton's step to `step`.
    pub fn descend(&mut self, shape: &Shape, pressed: &[bool], step: &mut [f64]) {
        let Self { centre, home, recent, spread, radius, .. } = self;
        *radius = between(*radius * SEARCH.regrowth, SEARCH.least_radius, SEARCH.most_radius);
        let reach = *radius + (*spread / centre.len() as f64).sqrt();
        for (axis, belief) in shape.beliefs.iter().enumerate().filter(|(axis, _)| !pressed[*axis]) {
            let (own, curvature) = (shape.along(axis, centre), shape.curvatures[axis]);
            let pull = SEARCH.home * belief.slope_variance / curvature;
            let slope = belief.slope_given(curvature) + pull * (own - shape.along(axis, home));
            let middle = shape.along(axis, recent) - own;
            let length = between(-slope / (curvature + pull), middle - reach, middle + reach);
            shape.axis(axis).for_each(|(knob, share)| step[knob] += share * length);
        }
    }

    /// Writes the step back to the recent positions. A knob that is pressed on a bound stays there.
    #[cold]
    pub fn step_back(&self, knobs: &[Knob], step: &mut [f64]) {
        let Self { centre, recent, .. } = self;
        for (index, knob) in knobs.iter().enumerate() {
            let has_stayed =
                centre[index].abs() >= knob.end && (recent[index] - centre[index]).abs() < 0.05;
            step[index] = if has_stayed { 0.0 } else { recent[index] - centre[index] };
        }
    }

    /// Takes as much of the step as the bounds allow, and leaves that in `step`. `lead` is left as
    /// the centre less the mean of the recent positions.
    pub fn take(&mut self, shape: &Shape, knobs: &[Knob], step: &mut [f64], lead: &mut [f64]) {
        let Self { centre, best, recent, .. } = self;
        for (index, (centre, knob)) in centre.iter_mut().zip(knobs).enumerate() {
            let moved = between(*centre + step[index], -knob.end, knob.end);
            (step[index], lead[index], *centre) = (moved - *centre, moved - recent[index], moved);
        }
        best.copy_from_slice(centre);
        for (index, knob) in knobs.iter().enumerate().filter(|(_, knob)| knob.integer) {
            let rounding = knob.position(knob.value(best[index])) - best[index];
            carry(Some(shape), knobs, index, rounding, best, index + 1);
        }
    }
}
