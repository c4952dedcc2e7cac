//! A tracker as checkpoints hold it.

use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use super::{Settings, Tracker};
use crate::error::{MOST_ROUNDS, Result, ensure, within};
use crate::features::Features;
use crate::filter::Model;
use crate::learner::restore_vector;
use crate::math::random::{Seed, Stream};
use crate::saved::{self, Cache, Cached};

#[derive(Serialize, Deserialize)]
struct State {
    model: Model,
    features: Features,
    coverage: Option<Coverage>,
    lead: Option<(Vec<f64>, u32)>,
}

impl Cached for State {
    const REVISION: u32 = 1;

    fn resume(&mut self) -> Result<()> {
        self.model.resume()?;
        let dim = self.model.dim();
        ensure!(self.features.fit(dim), "the size of a feature is out of range");
        self.lead.iter().try_for_each(|(lead, _)| restore_vector(lead, dim, 1e20).map(drop))?;
        self.coverage.iter_mut().try_for_each(|coverage| coverage.resume(dim))
    }
}

impl Tracker {
    pub(super) fn to_saved(&self) -> saved::Tracker {
        let Self { settings, features, model, policy, clock, .. } = self.clone();
        let Settings { dim, radius, bounds, offset, lipschitz, .. } = settings;
        let (stream, summary) = (policy.stream.save(), model.summary());
        let cache =
            Cache::of(&State { model, features, coverage: policy.coverage, lead: policy.lead });
        saved::Tracker { dim, radius, bounds, offset, lipschitz, clock, stream, summary, cache }
    }

    pub fn restore(saved: saved::Tracker) -> Result<Self> {
        let saved::Tracker {
            dim,
            radius,
            bounds,
            offset,
            lipschitz,
            clock,
            stream,
            summary,
            cache,
        } = saved;
        let (budget, seed) = (None, Seed::default());
        let mut tracker =
            Self::new(Settings { dim, radius, bounds, offset, lipschitz, budget, seed })?;
        let State { model, features, coverage, lead } = match cache.read()? {
            Some(state) => state,
            None => {
                let learned = summary.learned;
                let model = Model::from_summary(summary, dim, tracker.settings.offset())?;
                let mut state = State {
                    features: Features::of(&model, learned),
                    model,
                    coverage: None,
                    lead: None,
                };
                state.resume().map(|()| state)?
            }
        };
        within("the model's dim", model.dim(), dim..=dim)?;
        let policy = &mut tracker.policy;
        (policy.stream, policy.coverage, policy.lead) = (Stream::restore(&stream), coverage, lead);
        Ok(Self {
            model,
            features,
            clock: within("the rounds", clock, 0..=MOST_ROUNDS)?,
            ..tracker
        })
    }
}
