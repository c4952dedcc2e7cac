//! What a loss sets in motion: the model learns it, the centre moves, or the search starts again.

use super::Tuner;
use super::dips::{DIPS, Dips};
use super::probes::Probes;
use super::search::Search;
use super::walls::{Advice, Walls};
use crate::features::knobs::Knob;
use crate::filter::quadratic::{FirstLosses, MOST_KNOBS, QuadraticModel, Scale};

/// A knob that is looked at closely is looked at as before, once it is this far from its bounds.
const ZOOM_OUT: f64 = 2.0;

impl Tuner {
    /// One that was passed over comes `lateness` losses after its turn. If the loss has changed
    /// since then, it is no news.
    pub(super) fn learn(&mut self, setting: &[f64], outcome: f64, lateness: Option<f64>) {
        match (lateness, &self.model) {
            (Some(lateness), Some(model)) if model.has_changed_within(lateness) => return,
            _ => self.learned += 1,
        }
        let (dim, loss, mut offset) = (self.knobs.len(), self.signed(outcome), [0.0; MOST_KNOBS]);
        let offset = &mut offset[..dim];
        for (index, knob) in self.knobs.iter().enumerate() {
            offset[index] = knob.position(setting[index]) - self.search.centre[index];
        }
        if let Some(place) = self.limits.crossed(setting) {
            return self.judge_limit(place, setting, offset, loss);
        }
        if self.review_zoom(offset, loss) {
            return;
        }
        let excess = self.model.as_mut().and_then(|model| model.learn(offset, loss, lateness));
        if excess.is_some_and(|excess| excess < 0.0)
            && offset.iter().any(|entry| entry.abs() > DIPS.short)
        {
            self.probes.take_hope();
        }
        let excess = excess.filter(|&excess| excess > 0.0);
        if let Some(index) =
            self.limits.note(&self.knobs, setting, loss, excess, self.model.as_ref())
        {
            return self.move_limit(index, self.setting(&self.search.centre));
        }
        let advice = self.walls.advise(&self.search, offset, loss, excess);
        let must_step_back = matches!(advice, Advice::StepBack);
        if !must_step_back {
            self.search.note(offset, loss);
        }
        match advice {
            Advice::GoOn | Advice::StepBack => {}
            Advice::KeepWithin(radius) => self.search.keep_within(radius),
            Advice::PlayRefuge => self.seek_refuge(),
        }
        match &self.model {
            None => self.first.add(offset, loss).into_iter().for_each(|scale| self.begin(scale)),
            Some(model) if self.search.is_on_plateau() && !model.expects_ties() => {
                // Wider and wider probes will look for its edge.
                (self.model, self.search.radius) = (None, self.probes.largest());
            }
            Some(model) if must_step_back || model.is_due() => self.step(must_step_back),
            Some(_) => {}
        }
        if self.model.as_ref().is_none_or(QuadraticModel::is_lost) {
            self.model = None;
            self.probes.size_blindly(self.first.seen, self.search.radius);
        }
    }

    /// Makes the model from the first losses.
    #[cold]
    fn begin(&mut self, scale: Scale) {
        let mut first = std::mem::take(&mut self.first);
        if let Some(step) = first.centre_on_gains(&scale) {
            self.search = Search::new(
                self.search.centre.iter().zip(step).map(|(own, step)| own + step).collect(),
            );
        }
        self.search.radius = self.search.radius.max(self.probes.largest());
        self.model = Some(QuadraticModel::new(self.knobs.len(), &first, scale));
        self.step(false);
    }

    /// Starts again if a knob has a dip beside its bound, or has left one. Returns whether it did.
    #[inline(always)]
    fn review_zoom(&mut self, offset: &[f64], loss: f64) -> bool {
        let Self { knobs, search, dips, model: Some(model), .. } = self else { return false };
        let centre = &search.centre;
        let contrast = |knob: usize| {
            let mut stayed = [0.0; MOST_KNOBS];
            stayed[..offset.len()].copy_from_slice(offset);
            stayed[knob] = 0.0;
            model.contrast(&stayed[..offset.len()], loss)
        };
        let has_left =
            |(knob, position): (&Knob, &f64)| knob.zoom > 0 && knob.end - position.abs() > ZOOM_OUT;
        let (dip, left) = (
            dips.review(knobs, centre, offset, contrast),
            knobs.iter().zip(centre).position(has_left),
        );
        let Some(index) = dip.or(left) else { return false };
        let mut position = centre.clone();
        position[index] -= if dip.is_some() { DIPS.short.copysign(position[index]) } else { 0.0 };
        position[index] *= self.zoom(index, dip.is_some());
        self.start_at(position);
        true
    }

    /// Forgets all that it has learned, except for limits.
    #[cold]
    pub(super) fn start_at(&mut self, position: Vec<f64>) {
        (self.probes, self.dips) = (Probes::new(position.len()), Dips::new(position.len()));
        (self.search, self.walls) = (Search::new(position), Walls::default());
        (self.first, self.model) = (FirstLosses::default(), None);
    }

    /// Finds the bowl's axes and the knobs that are `pressed` on their bounds, and sizes the probes.
    /// Returns whether there is a model that is not lost.
    pub(super) fn survey(&mut self, pressed: &mut [bool]) -> bool {
        let Self { knobs, search, probes, dips, model: Some(model), .. } = self else {
            return false;
        };
        search.find_pressed(knobs, model, pressed);
        model.survey(pressed);
        if !model.is_lost() {
            probes.size(model, knobs, search, dips, pressed);
        }
        !model.is_lost()
    }

    /// Moves the centre: back, or else downhill with probes of a new size.
    #[inline(never)]
    fn step(&mut self, must_step_back: bool) {
        let (mut pressed, [mut step, mut lead]) = ([false; MOST_KNOBS], [[0.0; MOST_KNOBS]; 2]);
        let dim = self.knobs.len();
        let (pressed, step, lead) = (&mut pressed[..dim], &mut step[..dim], &mut lead[..dim]);
        if !must_step_back && !self.survey(pressed) {
            return;
        }
        let Self { knobs, search, model: Some(model), .. } = self else { return };
        match must_step_back {
            true => search.step_back(knobs, step),
            false => search.descend(model.shape(), pressed, step),
        }
        search.take(model.shape(), knobs, step, lead);
        model.recentre(step, lead);
        if !self.limits.known.is_empty() && self.walls.0.is_none() {
            self.test_limits();
        }
    }
}
