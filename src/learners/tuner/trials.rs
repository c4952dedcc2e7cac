//! Single plays that test for a wall, at a refuge or beyond a limit, and what follows from them.

use super::Tuner;
use super::limits::Limit;
use super::walls::Refuge;
use crate::filter::quadratic::interval;

impl Tuner {
    /// Away from any limit, since that wall may have passed over the guess.
    #[cold]
    pub(super) fn seek_refuge(&mut self) {
        let Some(mut refuge) = self.walls.0.take() else { return };
        self.limits.retreat(&self.knobs, &mut refuge.position);
        self.play_refuge(refuge);
    }

    fn play_refuge(&mut self, refuge: Refuge) {
        self.probes.insert(self.setting(&refuge.position));
        self.walls.0 = Some(refuge);
    }

    /// Takes in the loss at the refuge. If it is low, the guess is beyond a wall.
    #[cold]
    pub(super) fn judge_refuge(&mut self, loss: f64) {
        let Some(mut refuge) = self.walls.0.take_if(|refuge| refuge.high > 1) else { return };
        if loss < refuge.bar {
            self.start_at(refuge.position);
            self.search.keep_within(0.0);
            self.returns += 1.0;
        } else if self.limits.retreat(&self.knobs, &mut refuge.position) {
            self.play_refuge(refuge);
        }
    }

    /// Takes in a loss from beyond the limit at that place. The model never learns from one.
    #[cold]
    pub(super) fn judge_limit(&mut self, place: usize, setting: &[f64], offset: &[f64], loss: f64) {
        let Some((expected, _)) = self.model.as_mut().map(|model| model.expected(offset)) else {
            return;
        };
        if let Some(index) = self.limits.judge(place, &self.ranges, setting, loss, expected) {
            let mut from = self.setting(&self.search.centre);
            from[index] = setting[index];
            self.move_limit(index, from);
        }
    }

    /// Starts again near that setting, since the model has learned from beyond the limit, or not far enough.
    #[cold]
    pub(super) fn move_limit(&mut self, index: usize, setting: Vec<f64>) {
        self.narrow(index);
        self.start_at(
            self.knobs.iter().zip(setting).map(|(knob, value)| knob.position(value)).collect(),
        );
        self.returns += 1.0;
    }

    /// Plays beyond a limit, if the slope towards it has long been steep enough to pay for that.
    #[cold]
    pub(super) fn test_limits(&mut self) {
        let Self { limits, knobs, search, model: Some(model), .. } = self else { return };
        let forgone = |limit: &Limit| {
            let (knob, position) = (&knobs[limit.knob], search.centre[limit.knob]);
            let is_there = limit.side() * position >= knob.end;
            let belief = model.along_knob(limit.knob);
            // Hopeful, since a knob that is left with one value shows no slope.
            let slope = (belief.slope_variance.sqrt() - limit.side() * belief.slope) * model.unit();
            if is_there { slope.max(0.0) * interval(knobs.len()) as f64 } else { 0.0 }
        };
        if let Some(limit) = limits.due(forgone) {
            let (index, value) = (limit.knob, limit.beyond(&self.ranges[limit.knob]));
            let mut setting = self.setting(&self.search.best);
            setting[index] = value;
            self.probes.insert(setting);
        }
    }
}
