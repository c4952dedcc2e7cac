//! A tuner as checkpoints hold it.

use super::Tuner;
use super::dips::Dips;
use super::limits::Limits;
use super::probes::Probes;
use super::search::Search;
use super::walls::Walls;
use crate::checkpoint::saved;
use crate::error::{Result, ensure};
use crate::features::knobs::Knob;
use crate::filter::quadratic::{FirstLosses, QuadraticModel};
use crate::math::random::Stream;

impl Tuner {
    pub(super) fn to_saved(&self) -> saved::Tuner {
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
            last: self.last.clone(),
            search: self.search.0.clone(),
            probes: self.probes.0.clone(),
            dips: self.dips.0.clone(),
            refuge: self.walls.0.clone(),
            limits: self.limits.known.clone(),
            falls: self.limits.falls.clone(),
            returns: self.returns,
            first: (self.first.kept.clone(), self.first.seen),
            model: self.model.as_ref().map(QuadraticModel::save),
        }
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
        let knobs = saved.knobs.iter().map(Knob::restore).collect::<Result<_>>()?;
        let mut fresh =
            Self::of(knobs, is_named, max_step, maximize, Stream::restore(&saved.stream))?;
        let dim = fresh.knobs.len();
        fresh.limits = Limits::restore(saved.limits, saved.falls, &fresh.ranges)?;
        for (index, knob) in saved.knobs.iter().enumerate() {
            fresh.narrow(index);
            for _ in 0..knob.zoom {
                fresh.zoom(index, true);
            }
        }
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
                && probes.inserted.iter().chain([&last]).all(|setting| fresh
                    .ranges
                    .iter()
                    .zip(setting)
                    .all(|(knob, &value)| knob.can_be(value))),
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
}
