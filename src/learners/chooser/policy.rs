//! From predictions to probabilities.
//!
//! Each option has an index: its mean, plus what trying it may be worth. With variance v, noise R
//! and knowledge that lasts for H rounds, that bonus is
//!
//! ```text
//! a sqrt(v ln(1 + b H v / R))
//! ```
//!
//! which has the shape of Gittins's index for normal outcomes (Brezzi and Lai, 2002). Plays whose
//! outcomes are awaited count as made: n of them divide the bonus by 1 + n v / R.
//!
//! Suppose that the next N choices go to one option, and let L be the highest index that any would
//! then have. Each option's share is in proportion to the plays that would bring its own down to L.
//! With N = 1 that is all but a choice of the top index. With many it weighs by inverse gaps. N grows
//! with the open tickets, and where a level moves under options that are hard to tell apart.
//!
//! To that share is added the odds, at most 1, that the option has risen unseen. They are never zero.

use crate::constants::constants;
use crate::filter::options::Prediction;
use crate::math::elementary::ln;
use crate::math::lanes::*;
use crate::math::{larger, smaller};

constants! {
    CHOICE: Tuning {
        /// a.
        optimism: 1.2,
        /// b.
        patience: 0.21,
        /// One over H is one over the clock, plus this times the rate of changes,
        change_weight: 1.8,
        /// plus this times the rate of drift.
        drift_weight: 0.7,
        /// What the variance of effects counts for in v.
        effect_weight: 0.5,
        /// The plays that each of an option's open tickets counts for.
        own_ticket: 2.1,
        /// What N gains for each play that it takes to tell two options apart. Options that take turns
        /// meet the same level, where those played in runs do not.
        taking_turns: 15.0,
        /// What each open ticket adds to N.
        any_ticket: 0.5,
        /// N while it learns from logs, since it may then be copied to serve many choices.
        snapshot: 4000.0,
        /// The hidden rises that are expected over the clock, among all options.
        rises: 0.06,
        /// What each expected change of all options adds to that,
        rises_by_change: 0.08,
        /// and each unit of drift.
        rises_by_drift: 0.1,
    }
}

/// What holds for every option.
pub struct Setting {
    pub clock: f64,
    /// The variance among the options' own means, and the noise times the chance that the level moves.
    pub spread: f64,
    pub moving_noise: f64,
    /// In a round: the chance of a change, and the part of the means' variance that drifts.
    pub rates: (f64, f64),
    /// The open tickets, and how far its recent outcomes have come from logs.
    pub open: f64,
    pub from_logs: f64,
    /// The share that is spread evenly.
    pub explore: f64,
}

/// Eight options.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    mean: Lanes,
    /// v, and then the bonus.
    bonus: Lanes,
    /// R, and then the part by which a play cuts the bonus.
    gain: Lanes,
    open: Lanes,
    risen: Lanes,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    count: usize,
    /// The lowest and the highest mean.
    range: (f64, f64),
    blocks: Vec<Block>,
    probabilities: Vec<Lanes>,
}

impl Policy {
    #[inline(always)]
    pub fn begin(&mut self, count: usize) {
        let ones = Lanes([1.0; LANES]);
        (self.count, self.range) = (count, (f64::MAX, f64::MIN));
        self.probabilities.resize(width(count), Lanes::ZERO);
        self.blocks.resize(width(count), Block::default());
        self.blocks[width(count) - 1] =
            Block { mean: Lanes([-1e300; LANES]), bonus: ones, gain: ones, ..Block::default() };
    }

    /// `open` counts the option's open tickets.
    #[inline(always)]
    pub fn set(&mut self, index: usize, prediction: Prediction, open: f64) {
        let Prediction { mean, variances: [own, effects], noise, risen } = prediction;
        let (block, lane) = (&mut self.blocks[index / LANES], index % LANES);
        block.bonus[lane] = own + CHOICE.effect_weight * effects;
        (block.mean[lane], block.gain[lane], block.open[lane]) = (mean, noise, open);
        block.risen[lane] = risen;
        self.range = (smaller(self.range.0, mean), larger(self.range.1, mean));
    }

    #[inline(always)]
    pub fn probabilities(&self) -> &[f64] {
        &flat(&self.probabilities)[..self.count]
    }

    pub fn spread_evenly(&mut self) {
        self.probabilities.fill(Lanes([1.0 / self.count as f64; LANES]));
    }

    /// Once every option has been set.
    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, simd: S, setting: Setting) {
        let (
            Setting {
                clock,
                spread,
                moving_noise,
                rates: (hazard, drift),
                open,
                from_logs,
                explore,
            },
            count,
        ) = (setting, self.count as f64);
        let horizon = CHOICE.patience
            / (1.0 / clock + CHOICE.change_weight * hazard + CHOICE.drift_weight * drift);
        let rises = CHOICE.rises
            + clock * (CHOICE.rises_by_change * hazard + CHOICE.rises_by_drift * drift);
        // With more options, a rise of any one matters less.
        let rises = rises / (count * count.sqrt().sqrt());
        // A context may set them farther apart than their own means do.
        let faintness = moving_noise / larger(spread, (self.range.1 - self.range.0).powi(2) / 16.0);
        let choices = 1.0
            + CHOICE.taking_turns * faintness
            + CHOICE.any_ticket * open
            + CHOICE.snapshot * from_logs;
        let (zero, mut line) = (splat(simd, 0.0), splat(simd, f64::MIN));
        for Block { mean, bonus, gain, open, .. } in &mut self.blocks {
            let (variance, ratio) = (bonus.load(simd), bonus.load(simd) / gain.load(simd));
            let left = splat(simd, 1.0) / fma(ratio * CHOICE.own_ticket, open.load(simd), 1.0);
            bonus.store(
                (variance * ln(fma(ratio, horizon, 1.0)).abs()).sqrt() * (left * CHOICE.optimism),
            );
            gain.store(ratio * left);
            line =
                line.max(mean.load(simd) + bonus.load(simd) / fma(gain.load(simd), choices, 1.0));
        }
        let (line, mut plays, mut odds) = (line.reduce_max(), zero, zero);
        for (Block { mean, bonus, gain, risen, .. }, share) in
            self.blocks.iter_mut().zip(&mut self.probabilities)
        {
            let (mean, bonus, gain) = (mean.load(simd), bonus.load(simd), gain.load(simd));
            let needed =
                ((bonus - (line - mean)).max(0.0) / fma(line - mean, gain, 1e-300)).min(choices);
            // Rounding must not leave out the option that set the line.
            let has_set_line = (mean + bonus / fma(gain, choices, 1.0)).simd_ge(line);
            share.store(has_set_line.select(splat(simd, choices), needed));
            risen.store((risen.load(simd) * rises).min(1.0));
            (plays, odds) = (plays + share.load(simd), odds + risen.load(simd));
        }
        let (plays, odds) = (plays.reduce_sum(), odds.reduce_sum());
        let (per_odds, mut total, mut least) = ((1.0 - explore) / (1.0 + odds), zero, zero);
        for (place, (block, share)) in self.blocks.iter().zip(&mut self.probabilities).enumerate() {
            let own = fma(share.load(simd), 1.0 / plays, block.risen.load(simd));
            share.store(fma(own, per_odds, explore / count).min(1.0));
            let own = keep_first(share.load(simd), self.count - LANES * place);
            (total, least) = (total + own, least.min(own));
        }
        // Only a checkpoint that was tampered with can fail this.
        if !((total.reduce_sum() - 1.0).abs() < 1e-10
            && least.reduce_min() >= 0.0
            && plays.is_finite())
        {
            self.spread_evenly();
        }
    }

    /// The option at that point of [0, 1), with the probabilities laid end to end.
    #[inline(always)]
    pub fn option_at(&self, mut position: f64) -> usize {
        let passed = self.probabilities().iter().position(|probability| {
            position -= probability;
            position < 0.0
        });
        // Rounding may leave a little over.
        passed.unwrap_or(self.count - 1)
    }
}
