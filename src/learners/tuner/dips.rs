//! Dips beside a bound, too narrow for the usual probes to see.
//!
//! Those probes overshoot such a dip, so that each confirms a slope towards the bound. A knob on its
//! bound is therefore also moved by a little, until a test that needs no model of its loss shows
//! whether that is better or worse. If it is better, the tuner looks closer at that knob.

use serde::{Deserialize, Serialize};

use crate::constants::constants;
use crate::features::knobs::Knob;

constants! {
    DIPS: Tuning {
        /// The usual size of a short probe.
        short: 0.05,
        /// The largest that counts as one.
        longest_short: 0.13,
        /// The deviations by which they must be worse to end the test.
        clearly_worse: 3.0,
        /// Those by which they must be better to show a dip.
        clearly_better: 3.5,
        /// With fewer, the model may be about to leave the bound anyway.
        fewest: 30.0,
        /// What the evidence still counts for after a round, so that the test is made again now and then.
        fade: 0.9999,
        /// It is dropped when the knob is this far from the bound.
        away: 0.3,
    }
}

/// For each knob, a sum of standardised contrasts and their count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dips(pub Vec<(f64, f64)>);

impl Dips {
    pub fn new(dim: usize) -> Self {
        Self(vec![(0.0, 0.0); dim])
    }

    /// Whether a dip beside its bound has yet to be ruled out. Few whole numbers leave no room for one.
    pub fn is_open(&self, index: usize, knob: &Knob, position: f64) -> bool {
        let (sum, count) = self.0[index];
        sum <= DIPS.clearly_worse * count.sqrt() && knob.spacing(position, -position) < DIPS.short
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
            let is_short =
                room <= 0.0 && offset[index] != 0.0 && offset[index].abs() < DIPS.longest_short;
            let (counts, (sum, count)) =
                (is_short && self.is_open(index, knob, centre[index]), &mut self.0[index]);
            let kept = if room < DIPS.away { DIPS.fade } else { 0.0 };
            (*sum, *count) = (*sum * kept, *count * kept);
            if counts {
                (*sum, *count) = (*sum + contrast(index), *count + 1.0);
                found = found
                    .or((*count > DIPS.fewest && *sum < -DIPS.clearly_better * count.sqrt())
                        .then_some(index));
            }
        }
        found
    }
}
