//! A tuner as checkpoints hold it.

use serde::{Deserialize, Serialize};

use super::Tuner;
use super::dips::Dips;
use super::limits::{Limit, Limits};
use super::probes::Probes;
use super::search::Search;
use super::walls::Walls;
use crate::error::{MOST_ROUNDS, Result, all_within, ensure};
use crate::features::knobs::Knob;
use crate::filter::quadratic::{FirstLosses, QuadraticModel};
use crate::math::random::Stream;
use crate::saved::{self, Cache, Cached, Wall};

#[derive(Serialize, Deserialize)]
struct State {
    search: Search,
    probes: Probes,
    dips: Dips,
    walls: Walls,
    limits: Limits,
    returns: f64,
    learned: u64,
    first: FirstLosses,
    model: Option<QuadraticModel>,
}

impl Cached for State {
    const REVISION: u32 = 1;

    fn resume(&mut self) -> Result<()> {
        let Self { search, probes, dips, walls, .. } = &*self;
        let vectors = [&search.best, &search.home, &search.recent, &probes.offset].into_iter();
        let vectors =
            vectors.chain(walls.0.iter().map(|refuge| &refuge.position)).chain(&probes.inserted);
        let dim = search.centre.len();
        ensure!(
            vectors.map(Vec::len).chain([probes.sizes.len(), dips.0.len()]).all(|len| len == dim)
                && probes.left <= 2
                && self.returns.is_finite()
                && self.learned <= MOST_ROUNDS,
            "the tuner is out of range"
        );
        self.first.check(dim)?;
        self.model.iter_mut().try_for_each(|model| model.resume(dim))
    }
}

impl Tuner {
    pub(super) fn to_saved(&self) -> saved::Tuner {
        let Self {
            search, probes, dips, walls, limits, returns, learned, first, model, last, ..
        } = self.clone();
        let wall =
            |&Limit { knob, is_high, value, excess, .. }| Wall { knob, is_high, value, excess };
        let summary = saved::TunerSummary {
            centre: search.centre.clone(),
            best: search.best.clone(),
            radius: search.radius,
            walls: limits.known.iter().map(wall).collect(),
            first: first.kept.clone(),
            model: model.as_ref().map(QuadraticModel::summary),
        };
        saved::Tuner {
            knobs: self
                .ranges
                .iter()
                .zip(&self.knobs)
                .map(|(range, knob)| range.save(knob.zoom))
                .collect(),
            is_named: self.is_named,
            max_step: self.max_step,
            maximize: self.maximize,
            stream: self.stream.save(),
            last,
            summary,
            cache: Cache::of(&State {
                search,
                probes,
                dips,
                walls,
                limits,
                returns,
                learned,
                first,
                model,
            }),
        }
    }

    pub fn restore(saved: saved::Tuner) -> Result<Self> {
        let saved::Tuner { knobs, is_named, max_step, maximize, stream, last, summary, cache } =
            saved;
        let ranges = knobs.iter().map(Knob::restore).collect::<Result<_>>()?;
        let fresh = Self::of(ranges, is_named, max_step, maximize, Stream::restore(&stream))?;
        let cached = cache.read()?;
        let is_cached = cached.is_some();
        let State { search, probes, dips, walls, limits, returns, learned, first, model } =
            cached.map_or_else(|| State::from_summary(summary, knobs.len()), Ok)?;
        limits.check(&fresh.ranges)?;
        let can_be = |setting: &Vec<f64>| {
            setting.len() == knobs.len()
                && fresh.ranges.iter().zip(setting).all(|(knob, &value)| knob.can_be(value))
        };
        ensure!(
            search.centre.len() == knobs.len() && probes.inserted.iter().chain([&last]).all(can_be),
            "the tuner is out of range"
        );
        let mut tuner = Self {
            last,
            search,
            probes,
            dips,
            walls,
            limits,
            returns,
            learned,
            first,
            model,
            ..fresh
        };
        for (index, knob) in knobs.iter().enumerate() {
            tuner.narrow(index);
            for _ in 0..knob.zoom {
                tuner.zoom(index, true);
            }
        }
        if !is_cached {
            tuner.survey(&mut vec![false; knobs.len()]);
        }
        Ok(tuner)
    }
}

impl State {
    fn from_summary(summary: saved::TunerSummary, dim: usize) -> Result<Self> {
        let saved::TunerSummary { centre, best, radius, walls, first, model } = summary;
        ensure!(
            [&centre, &best].iter().all(|one| all_within(one, -1e9..=1e9)),
            "the best guess is out of range"
        );
        let model = model.map(|model| QuadraticModel::from_summary(model, dim)).transpose()?;
        let mut state = Self {
            search: Search { best, radius, ..Search::new(centre) },
            probes: Probes::new(dim),
            dips: Dips::new(dim),
            walls: Walls::default(),
            limits: Limits { known: walls.into_iter().map(Into::into).collect(), falls: None },
            returns: 0.0,
            learned: model.as_ref().map_or(0, QuadraticModel::age),
            first: FirstLosses { seen: first.len() as u64, kept: first },
            model,
        };
        state.resume().map(|()| state)
    }
}
