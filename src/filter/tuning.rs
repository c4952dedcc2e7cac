//! The filter bank's constants. None has units, so the bank needs no loss scale.
//!
//! `benches/tuning.py` searches for better ones.

use crate::constants::constants;

constants! {
    BANK: Tuning {
        /// The length of a stretch between switches that is expected before any has been seen.
        first_stretch: 1000.0,
        /// The share of a switch's probability that goes to a restart.
        restart_share: 0.5,
        /// The share that goes to a partial jump or a reversal.
        jump_share: 0.15,
        /// The share that goes to a change in the rate of drift.
        drift_share: 0.6,
        /// The share that goes to a change in how fast the offset walks.
        wander_share: 0.5,
        /// The chance that the offset leaps, over that of a switch, times the leap in deviations.
        leap_share: 1.0,
        /// A leap is considered at a squared residual this many times the noise.
        leap: 16.0,
        /// Two outliers in a row call for an offset if they differ by less than this share.
        alike: 0.25,
        /// The correlation of theta with its old value, after a partial jump.
        jump_correlation: 0.8,
        /// The same after a reversal, without its sign.
        reversal_correlation: 0.97,
        /// Every fourth restart allows theta this many times its usual variance.
        broad_restart: 10.0,
        /// Filters are born each time that the rounds could have shown this much of a switch.
        birth_evidence: 0.8,
        /// Or each time that the probability of a switch since the last birth reaches this.
        birth_chance: 0.02,
        /// Or at a squared residual this many times the noise.
        surprise: 4.0,
        /// Switches that come faster than this for each coordinate are taken for noise.
        most_switches: 0.3,
        /// The largest fraction of theta's variance that a filter renews each round.
        fastest_drift: 0.015,
        /// The smallest such fraction, times the rounds so far.
        slowest_drift: 0.05,
        /// With few filters for drift, the largest fraction times the dimension.
        few_fastest: 0.1,
        /// And the smallest, times the rounds so far.
        few_slowest: 0.3,
        /// The bonus for faster drift, in log-weight over the filter's learning rate.
        drift_bonus: 0.35,
        /// The bonus is halved where the squared drift over a stretch is this.
        clear_drift: 9.0,
        /// The offset's prior variance, over that of a loss.
        offset_variance: 2.0,
        /// The variance of the offset's step over the noise, in filters that do not vary it.
        usual_wander: 1e-5,
        /// A squared residual this many times its variance may be an outlier.
        outlying: 12.25,
        /// No squared residual is one unless it is this many times the usual squared change.
        usual_change: 9.0,
        /// With more than this fraction of tied losses, a large residual is a rare event.
        many_ties: 0.2,
        /// Large means a square of this many times its variance.
        rare_event: 6.0,
        /// A squared residual this many times its variance is loud.
        loud: 9.0,
        /// This many loud rounds in a row mean that the scale has changed.
        loud_streak: 5.0,
        /// The rounds over which the noise is averaged.
        noise_memory: 700.0,
        /// The rounds in a recent mean of the noise, which shows a fall at once.
        recent_noise: 20.0,
        /// The average forgets the rest if it is this many times that.
        noise_fall: 6.0,
        /// With rare events, the least number of them that it is averaged over.
        noise_events: 20.0,
        /// The longest gap between them that is allowed for.
        longest_gap: 2000.0,
        /// The rounds that the overall noise counts for, in that of a feature.
        prior_rounds: 20.0,
        /// With rare events, the least number of them that it counts for.
        prior_events: 2.0,
        /// Tails are lopsided when their statistic passes this bar.
        lopsided: 2.1,
        /// How the bar rises with the logarithm of the number of large residuals.
        lopsided_growth: 1.3,
        /// Lopsided tails count in full up to this many times their third largest square.
        tail_margin: 100.0,
        /// The bank is built again if they have this many times the variance that it allows for.
        tail_refit: 3.0,
        /// With listed rows, a prior is tried whose variance is this many times the signal.
        wider_prior: 6.0,
        /// The gain in log-density that it needs, to take over.
        wider_evidence: 3.0,
        /// An offset shows if its square is this many times its variance.
        clear_offset: 8.0,
        /// The opposite action is played if its variance is this much of a squared loss.
        unclear_offset: 0.1,
        /// An offset that does not show is dropped once its variance is this, over what theta explains.
        small_offset: 0.1,
        /// The gain in log-density that a bank with an offset needs, to take over.
        offset_evidence: 3.0,
        /// It needs this many times as much if the offset is above zero.
        positive_offset: 4.0,
        /// The rounds over which the signal is averaged.
        signal_memory: 160.0,
        /// The least signal, over the noise. With less, one that appears would be taken for noise.
        least_signal: 1e-3,
    }
}
