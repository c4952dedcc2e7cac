//! A chooser as checkpoints hold it.

use std::sync::Arc;

use super::intake::Told;
use super::{Chooser, Settings, State};
use crate::choice::{Decision, LARGEST_NUMBER};
use crate::error::{Result, within};
use crate::features::Vocabulary;
use crate::filter::options::OptionModel;
use crate::filter::outliers::{Outliers, Peaks, RUN};
use crate::math::lanes::*;
use crate::math::random::{Seed, Stream};
use crate::saved::{self, Cache, Cached};

impl Cached for State {
    const REVISION: u32 = 1;

    fn resume(&mut self) -> Result<()> {
        let Outliers { run, doubted, .. } = &self.outliers;
        within("the outcomes that wait", run.len().max(doubted.len()), 0..=RUN - 1)?;
        within("the share from logs", self.from_logs, 0.0..=1.0)?;
        for (told, residual) in run.iter().chain(doubted) {
            within("an outcome", told.gain, -LARGEST_NUMBER..=LARGEST_NUMBER)?;
            within("a residual", *residual, -1e120..=1e120)?;
        }
        self.context_words.check()?;
        self.option_words.check()?;
        self.model.check()
    }
}

impl Chooser {
    pub(super) fn to_saved(&self) -> saved::Chooser {
        let State { model, context_words, option_words, outliers, from_logs } = &self.state;
        let unlearned = outliers.doubted.iter().chain(&outliers.run);
        let summary = saved::ChooserSummary {
            model: model.summary(),
            context_words: context_words.summary(),
            option_words: option_words.summary(),
            peaks: outliers.peaks.0,
            unlearned: unlearned
                .map(|(told, _)| ((*told.decision).clone().into(), told.gain))
                .collect(),
            from_logs: *from_logs,
        };
        let (maximize, explore, stream) = (self.maximize, self.explore, self.stream.save());
        saved::Chooser { maximize, explore, stream, summary, cache: Cache::of(&self.state) }
    }

    pub fn restore(
        saved::Chooser { maximize, explore, stream, summary, cache }: saved::Chooser,
    ) -> Result<Self> {
        let mut chooser = Self::new(Settings { maximize, explore, seed: Seed::default() })?;
        chooser.stream = Stream::restore(&stream);
        match cache.read()? {
            Some(state) => chooser.state = state,
            None => chooser.start_from(summary)?,
        }
        Ok(chooser)
    }

    fn start_from(&mut self, summary: saved::ChooserSummary) -> Result<()> {
        self.state = State {
            model: OptionModel::from_summary(summary.model)?,
            context_words: Vocabulary::from_summary(summary.context_words),
            option_words: Vocabulary::from_summary(summary.option_words),
            outliers: Outliers { peaks: Peaks(summary.peaks), ..Outliers::default() },
            from_logs: summary.from_logs,
        };
        self.state.resume()?;
        for (decision, gain) in summary.unlearned {
            let decision = Arc::new(Decision::try_from(decision)?);
            let gain = within("an outcome", gain, -LARGEST_NUMBER..=LARGEST_NUMBER)?;
            let (model, outliers) = (&self.state.model, &mut self.state.outliers);
            let residual = gain - vectorized!(simd => model.level(simd));
            match model.learned() > 0
                && outliers.excess(residual) > 1.0
                && outliers.doubted.len() < 2
            {
                true => outliers
                    .doubted
                    .push((Told { decision, gain, turn: Some(model.turn()) }, residual)),
                false => self.admit(&decision, gain, None),
            }
        }
        Ok(())
    }
}
