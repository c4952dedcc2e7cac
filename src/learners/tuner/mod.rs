//! Follows an optimum that lies inside the ranges of its knobs.
//!
//! It is not from the paper, and has no regret bound. A [`QuadraticModel`] learns the loss about a
//! centre, a [`Search`] moves that centre downhill, and [`Probes`] play about it.

mod dips;
mod estimate;
mod order;
mod probes;
mod search;
mod walls;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::capabilities::{Capabilities, Fact, Observe};
use crate::checkpoint::saved::{self, Setting};
use crate::error::{Result, ensure, within};
use crate::features::knobs::{self, Knob};
use crate::filter::quadratic::{self, FirstLosses, MOST_KNOBS, QuadraticModel, Scale};
use crate::learner::{Declaration, Feedback, Learner, Outcome, check_log};
use crate::math::between;
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::sets::{ActionSet, Bounds};
use dips::{Dips, SHORT};
use probes::Probes;
use search::Search;
use walls::{Advice, Walls};

/// A knob that is looked at closely is looked at as before, once it is this far from its bounds.
const ZOOM_OUT: f64 = 2.0;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    knobs: IndexMap<String, knobs::Settings>,
    /// If not, the names are only the knobs' places.
    is_named: bool,
    max_step: Option<f64>,
    maximize: bool,
    seed: Seed,
}

#[derive(Clone, Debug)]
pub struct Tuner {
    knobs: Vec<Knob>,
    is_named: bool,
    max_step: Option<f64>,
    maximize: bool,
    stream: Stream,
    /// The position of the start.
    start: Vec<f64>,
    /// The setting last drawn.
    last: Vec<f64>,
    search: Search,
    probes: Probes,
    dips: Dips,
    walls: Walls,
    /// How often it has gone back over a wall. Losses still to come from beyond it are left out.
    returns: f64,
    first: FirstLosses,
    model: Option<QuadraticModel>,
}

impl Tuner {
    pub fn new(Settings { knobs, is_named, max_step, maximize, seed }: Settings) -> Result<Self> {
        let knobs = knobs.into_iter().map(|(name, settings)| Knob::new(name, settings));
        Self::of(
            knobs.collect::<Result<_>>()?,
            is_named,
            max_step,
            maximize,
            seed.stream(Role::Direction),
        )
    }

    fn of(
        knobs: Vec<Knob>,
        is_named: bool,
        max_step: Option<f64>,
        maximize: bool,
        stream: Stream,
    ) -> Result<Self> {
        let dim = within("the number of knobs", knobs.len(), 1..=MOST_KNOBS)?;
        let start: Vec<_> = knobs.iter().map(|knob| knob.position(knob.start)).collect();
        Ok(Self {
            max_step: max_step.map(|share| within("max_step", share, 1e-6..=1.0)).transpose()?,
            last: knobs.iter().map(|knob| knob.start).collect(),
            search: Search::new(start.clone()),
            probes: Probes::new(dim),
            dips: Dips::new(dim),
            walls: Walls::default(),
            returns: 0.0,
            first: FirstLosses::default(),
            model: None,
            knobs,
            is_named,
            maximize,
            stream,
            start,
        })
    }

    pub fn restore(saved: saved::Tuner) -> Result<Self> {
        let saved::Tuner {
            is_named,
            max_step,
            maximize,
            last,
            search,
            probes,
            refuge,
            returns,
            ..
        } = saved;
        let knobs = saved.knobs.into_iter().map(Knob::restore).collect::<Result<_>>()?;
        let fresh = Self::of(knobs, is_named, max_step, maximize, Stream::restore(&saved.stream))?;
        let dim = fresh.knobs.len();
        ensure!(
            [&last, &search.centre, &search.best, &search.home, &search.recent, &probes.offset]
                .map(Vec::len)
                == [dim; 6]
                && probes.sizes.len() == dim
                && probes.left <= 2
                && refuge
                    .iter()
                    .map(|refuge| &refuge.position)
                    .chain(&probes.inserted)
                    .all(|one| one.len() == dim)
                && returns.is_finite()
                && fresh.knobs.iter().zip(&last).all(|(knob, &value)| knob.can_be(value)),
            "the tuner is out of range"
        );
        Ok(Self {
            last,
            search: Search(search),
            probes: Probes(probes),
            dips: Dips::restore(saved.dips, dim)?,
            walls: Walls(refuge),
            returns,
            first: FirstLosses::restore(saved.first, dim)?,
            model: saved.model.map(|model| QuadraticModel::restore(model, dim)).transpose()?,
            ..fresh
        })
    }

    /// A loss from an outcome, or the reverse.
    fn signed(&self, value: f64) -> f64 {
        if self.maximize { -value } else { value }
    }

    /// The setting for a position. The start is exact, whatever its position has lost by rounding.
    #[inline(always)]
    fn value(&self, index: usize, position: f64) -> f64 {
        let knob = &self.knobs[index];
        if position == self.start[index] { knob.start } else { knob.value(position) }
    }

    fn learn(&mut self, setting: &[f64], outcome: f64) {
        let (dim, loss, mut offset) = (self.knobs.len(), self.signed(outcome), [0.0; MOST_KNOBS]);
        let offset = &mut offset[..dim];
        for (index, knob) in self.knobs.iter().enumerate() {
            offset[index] = knob.position(setting[index]) - self.search.0.centre[index];
        }
        if self.review_zoom(offset, loss) {
            return;
        }
        let excess = self.model.as_mut().and_then(|model| model.learn(offset, loss));
        if excess.is_some_and(|excess| excess < 0.0)
            && offset.iter().any(|entry| entry.abs() > SHORT.0)
        {
            self.probes.take_hope();
        }
        let advice =
            self.walls.advise(&self.search.0, offset, loss, excess.filter(|&excess| excess > 0.0));
        let must_step_back = matches!(advice, Advice::StepBack);
        if !must_step_back {
            self.search.note(offset, loss);
        }
        match advice {
            Advice::GoOn | Advice::StepBack => {}
            Advice::KeepWithin(radius) => self.search.keep_within(radius),
            Advice::Play(position) => self.probes.insert(position),
        }
        match &self.model {
            None => self.first.add(offset, loss).into_iter().for_each(|scale| self.begin(scale)),
            Some(model) if self.search.is_on_plateau() && !model.expects_ties() => {
                // Wider and wider probes will look for its edge.
                (self.model, self.search.0.radius) = (None, self.probes.largest());
            }
            Some(model) if must_step_back || model.is_due() => self.step(must_step_back),
            Some(_) => {}
        }
        if self.model.as_ref().is_none_or(QuadraticModel::is_lost) {
            self.model = None;
            self.probes.size_blindly(self.first.seen, self.search.0.radius);
        }
    }

    /// Makes the model from the first losses.
    #[cold]
    fn begin(&mut self, scale: Scale) {
        let mut first = std::mem::take(&mut self.first);
        if let Some(step) = first.centre_on_gains(&scale) {
            self.search = Search::new(
                self.search.0.centre.iter().zip(step).map(|(own, step)| own + step).collect(),
            );
        }
        self.search.0.radius = self.search.0.radius.max(self.probes.largest());
        self.model = Some(QuadraticModel::new(self.knobs.len(), &first, scale));
        self.step(false);
    }

    /// Starts again if a knob has a dip beside its bound, or has left one. Returns whether it did.
    #[inline(always)]
    fn review_zoom(&mut self, offset: &[f64], loss: f64) -> bool {
        let Self { knobs, search, dips, model: Some(model), .. } = self else { return false };
        let centre = &search.0.centre;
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
        position[index] -= if dip.is_some() { SHORT.0.copysign(position[index]) } else { 0.0 };
        let factor = knobs[index].zoom(dip.is_some());
        (position[index], self.start[index]) =
            (position[index] * factor, self.start[index] * factor);
        self.start_at(position);
        true
    }

    /// Forgets all that it has learned.
    #[cold]
    fn start_at(&mut self, position: Vec<f64>) {
        (self.probes, self.dips) = (Probes::new(position.len()), Dips::new(position.len()));
        (self.search, self.walls) = (Search::new(position), Walls::default());
        (self.first, self.model) = (FirstLosses::default(), None);
    }

    /// Moves the centre: back, or else downhill with probes of a new size.
    #[inline(never)]
    fn step(&mut self, must_step_back: bool) {
        let Self { knobs, search, probes, dips, model: Some(model), .. } = self else { return };
        let (mut pressed, [mut step, mut lead]) = ([false; MOST_KNOBS], [[0.0; MOST_KNOBS]; 2]);
        let (step, lead) = (&mut step[..knobs.len()], &mut lead[..knobs.len()]);
        if must_step_back {
            search.step_back(knobs, step);
        } else {
            search.find_pressed(knobs, model, &mut pressed);
            model.survey(&pressed);
            if model.is_lost() {
                return;
            }
            probes.size(model, knobs, &search.0, dips, &pressed);
            search.descend(model.shape(), &pressed, step);
        }
        search.take(model.shape(), knobs, step, lead);
        model.recentre(step, lead);
    }

    fn bounds(&self) -> Bounds {
        let (low, high) = self.knobs.iter().map(|knob| (knob.low, knob.high)).unzip();
        Bounds { low, high }
    }
}

impl Learner for Tuner {
    fn name(&self) -> &str {
        "Tuner"
    }

    fn declaration(&self) -> Declaration {
        let (dim, action_set) = (self.knobs.len(), ActionSet::from(self.bounds()));
        let max_norm =
            action_set.radius().map(|radius| radius * (1.0 + 1e-12)).filter(|&radius| radius > 0.0);
        Declaration {
            action_set,
            floats: quadratic::floats(dim),
            ..Declaration::new(dim, Feedback::Bandit, max_norm, 2)
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let (shape, play) = (self.model.as_ref().map(QuadraticModel::shape), flat_mut(play));
        self.probes.prepare(&mut self.stream, shape, &self.knobs, &self.search.0.best);
        let mut has_arrived = true;
        for (index, &best) in self.search.0.best.iter().enumerate() {
            let target = self.value(index, self.probes.target(index, best));
            play[index] = self.max_step.map_or(target, |share| {
                let (least, most) = self.knobs[index].reach(self.last[index], share);
                between(target, least, most)
            });
            has_arrived &= play[index] == target;
        }
        self.last.copy_from_slice(&play[..self.knobs.len()]);
        let is_refuge = has_arrived && self.probes.0.inserted.is_some();
        play[LANES * width(self.knobs.len())..][..2]
            .copy_from_slice(&[self.returns, f64::from(is_refuge)]);
        // Small steps walk all the way to each probe, which would otherwise be too small to see.
        if has_arrived {
            self.probes.advance();
        }
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let (dim, play) = (self.knobs.len(), flat(play));
        let (returns, is_refuge) = (play[LANES * width(dim)], play[LANES * width(dim) + 1] != 0.0);
        if let Outcome::Loss(outcome) = outcome
            && returns == self.returns
        {
            if is_refuge && let Some(position) = self.walls.judge(self.signed(outcome)) {
                self.start_at(position);
                self.search.keep_within(0.0);
                self.returns += 1.0;
            }
            self.learn(&play[..dim], outcome);
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        for (index, &position) in self.search.0.best.iter().enumerate() {
            flat_mut(out)[index] = self.value(index, position);
        }
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        Ok(saved::State::Tuner(Box::new(saved::Tuner {
            knobs: self.knobs.iter().map(Knob::save).collect(),
            is_named: self.is_named,
            max_step: self.max_step,
            maximize: self.maximize,
            stream: self.stream.save(),
            last: self.last.clone(),
            search: self.search.0.clone(),
            probes: self.probes.0.clone(),
            dips: self.dips.0.clone(),
            refuge: self.walls.0.clone(),
            returns: self.returns,
            first: (self.first.kept.clone(), self.first.seen),
            model: self.model.as_ref().map(QuadraticModel::save),
        })))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Observe for Tuner {
    fn admit(&self, settings: &[f64], losses: &[f64]) -> Result<()> {
        for (row, setting) in settings.chunks_exact(self.knobs.len()).enumerate() {
            for (knob @ Knob { name, low, high, .. }, &value) in self.knobs.iter().zip(setting) {
                ensure!(
                    knob.holds(value),
                    "knob {name} must be between {low:?} and {high:?}, but row {row} has {value:?}; \
                     drop the rows that are out of range"
                );
            }
        }
        check_log(settings, losses, self.knobs.len(), f64::MAX)
    }

    fn reorder(&self, settings: &[f64]) -> Option<Vec<usize>> {
        order::shuffled(settings, self.knobs.len())
    }

    fn observe(&mut self, setting: &[f64], outcome: f64) {
        self.learn(setting, outcome);
    }
}

impl Capabilities for Tuner {
    fn as_observer(&mut self) -> Option<&mut dyn Observe> {
        Some(self)
    }

    fn named_knobs(&self) -> Option<Vec<(&str, bool)>> {
        self.is_named.then(|| self.knobs.iter().map(|knob| (&*knob.name, knob.integer)).collect())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        let describe = |knob: &Knob| {
            let Knob { ref name, low, high, integer, log, .. } = *knob;
            let name = Fact::One(if self.is_named {
                Setting::Text(name.clone())
            } else {
                Setting::Absent
            });
            Fact::Several(vec![
                name,
                low.into(),
                high.into(),
                integer.into(),
                log.into(),
                knob.start.into(),
            ])
        };
        Some(match name {
            "knobs" => Fact::Several(self.knobs.iter().map(describe).collect()),
            "max_step" => self.max_step.into(),
            "maximize" => self.maximize.into(),
            "estimate" => self.estimate(),
            _ => return None,
        })
    }
}
