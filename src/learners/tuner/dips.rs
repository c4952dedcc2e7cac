//! Dips beside a bound, too narrow for the usual probes to see.
//!
//! Those probes overshoot such a dip, so that each confirms a slope towards the bound. A knob on its
//! bound is therefore also moved by a little, until a test that needs no model of its loss shows
//! whether that is better or worse. If it is better, the tuner looks closer at that knob.

use crate::error::{Result, ensure};
use crate::features::knobs::Knob;

/// The usual size of a short probe, and the largest that counts as one.
pub const SHORT: (f64, f64) = (0.05, 0.13);
/// The deviations by which they must be worse to end the test, or better to show a dip.
const CLEAR: (f64, f64) = (3.0, 3.5);
/// With fewer, the model may be about to leave the bound anyway.
const FEWEST: f64 = 30.0;
/// What the evidence still counts for after a round, so that the test is made again now and then.
const FADE: f64 = 0.9999;
/// It is dropped when the knob is this far from the bound.
const AWAY: f64 = 0.3;

/// For each knob, a sum of standardised contrasts and their count.
#[derive(Clone, Debug)]
pub struct Dips(pub Vec<(f64, f64)>);

impl Dips {
    pub fn new(dim: usize) -> Self {
        Self(vec![(0.0, 0.0); dim])
    }

    pub fn restore(saved: Vec<(f64, f64)>, dim: usize) -> Result<Self> {
        ensure!(saved.len() == dim, "the tests for dips have the wrong size");
        Ok(Self(saved))
    }

    /// Whether a dip beside its bound has yet to be ruled out. Few whole numbers leave no room for one.
    pub fn is_open(&self, index: usize, knob: &Knob, position: f64) -> bool {
        let (sum, count) = self.0[index];
        sum <= CLEAR.0 * count.sqrt() && knob.spacing(position, -position) < SHORT.0
    }

    /// Takes in a round. `contrast(knob)` is how much worse its loss was than if that knob had stayed,
    /// in deviations. Returns a knob that has a dip.
    #[inline(always)]
    pub fn review(
        &mut self,
        knobs: &[Knob],
        centre: &[f64],
        offset: &[f64],
        mut contrast: impl FnMut(usize) -> f64,
    ) -> Option<usize> {
        let mut found = None;
        for (index, knob) in knobs.iter().enumerate() {
            let room = knob.end - centre[index].abs();
            let is_short = room <= 0.0 && offset[index] != 0.0 && offset[index].abs() < SHORT.1;
            let (counts, (sum, count)) =
                (is_short && self.is_open(index, knob, centre[index]), &mut self.0[index]);
            let kept = if room < AWAY { FADE } else { 0.0 };
            (*sum, *count) = (*sum * kept, *count * kept);
            if counts {
                (*sum, *count) = (*sum + contrast(index), *count + 1.0);
                found =
                    found.or((*count > FEWEST && *sum < -CLEAR.1 * count.sqrt()).then_some(index));
            }
        }
        found
    }
}
