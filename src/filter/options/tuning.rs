//! The constants of the model of named options. None has units. The *clock* is the number of
//! outcomes learned, plus `first_rounds`.

use crate::constants::constants;

constants! {
    OPTIONS: Tuning {
        /// Where the clock starts.
        first_rounds: 600.0,
        /// The changes of all options at once that are expected over the clock, before any is seen.
        changes: 0.25,
        /// What each that has been seen adds to that.
        seen_change: 0.5,
        /// A change has been seen when the filters born since the last have this much of the weight.
        sure: 0.9,
        /// A filter is born each time that this much of a change could have shown.
        birth_evidence: 0.4,
        /// Or each time that the chance of a change since the last birth reaches this.
        birth_chance: 0.006,
        /// The odds of a change after a leap of the level or the scale,
        leap_change: 0.1,
        /// and after a steep fall of the noise.
        fall_change: 1e12,
        /// The rounds in which the older filters may then win their weight back.
        fall_trial: 20.0,
        /// The weight that returns to the filters that believe in no change, over the clock.
        sharing: 0.3,
        /// A filter with less weight takes no part in a mean.
        slight: 1e-3,
        /// The slowest drift but none, over the clock.
        slowest_drift: 0.07,
        /// The ratio of each rate of drift to the last.
        drift_ratio: 2.6,
        /// The first odds that the level moves.
        moving: 0.15,
        /// The weight that passes between a still and a moving level, over the clock.
        level_sharing: 0.015,
        /// The outcomes that the pooled noise counts for in an option's own, over its kurtosis.
        pooling: 2.0,
        /// The part of the way that the centre moves to the options' means, as each is looked at once.
        centring: 0.03,
        /// The variance among options is averaged over at least this part of the outcomes so far.
        spread_memory: 0.05,
        /// The variance among options is taken to be higher by this times the variance of an option's mean, had all been played alike,
        early_spread: 0.9,
        /// plus this share of the noise. Too low a variance would confirm itself.
        least_spread: 0.003,
        /// The plays that the usual outcome is averaged over.
        usual_memory: 50.0,
        /// A hidden rise takes an option above the usual outcome by this many deviations of the noise,
        rise_by_noise: 0.4,
        /// and this many of the options' means.
        rise_by_spread: 0.6,
        /// The odds of such a rise stay below this, over the number of options.
        surest_rise: 30.0,
        /// An option's outcomes refute it this many times more slowly while they show no noise,
        quiet_doubt: 20.0,
        /// or less than this share of the pooled noise.
        quiet: 0.02,
        /// A gain that is in doubt multiplies those odds by this,
        follow_up: 100.0,
        /// while this many like it would make its option the best.
        hope: 4.0,
        /// The changes in the effects of features that are expected over the clock.
        slope_changes: 1.0,
        /// Such a filter is born each time that this much of a change could have shown.
        slope_evidence: 4.0,
        /// With two values, a prediction is eased into them over this many times its variance.
        blur: 0.7,
        /// Its variance then counts as at least this share of the noise.
        least_pair_noise: 0.1,
        /// The part of an effect's prior variance that is renewed, over the clock.
        slow_drift: 0.07,
        /// The weight that returns to the effects' lasting filters, over the clock.
        effect_sharing: 0.1,
        /// The part that is renewed in the filter for fast drift.
        fast_drift: 20.0,
        /// The largest variance of all effects together, over the noise.
        strong_effects: 2.5,
        /// It is less by the kurtosis over this, since the mean of rare events cannot vary so much.
        even_tails: 12.0,
        /// That kurtosis is over the loudest noise of about this many outcomes.
        loudest_memory: 10_000.0,
        /// The share of a term's variance that its intercept has.
        intercept: 0.3,
        /// With two values, the most variance of the slopes that all options share, over the largest.
        common_effects: 0.03,
        /// With more values, the sum of their variances over the largest.
        wide_effects: 100.0,
    }
}
