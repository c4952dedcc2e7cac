//! The filter bank's constants. None has units, so the bank needs no loss scale.
//!
//! `benches/tracker_tuning.py` searches for better ones on generated problems.

use serde::{Deserialize, Serialize};

/// A struct of floats, each written once with its meaning and its value.
macro_rules! constants {
    ($(#[$about:meta])* $name:ident { $($(#[$meaning:meta])+ $field:ident: $value:expr,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$meaning])+ pub $field: f64,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $value,)+ }
            }
        }
    };
}
pub(crate) use constants;

constants! {
    Tuning {
        /// The length of a stretch between switches that is expected before any has been seen.
        first_stretch: 1000.0,
        /// However long a calm has lasted, the next stretch is not expected to outlast this.
        longest_stretch: 30_000.0,
        /// What an earlier stretch still counts for after one more.
        stretch_fade: 0.85,
        /// The share of a switch's probability that goes to a restart.
        restart_share: 0.5,
        /// The share that goes to a partial jump or a reversal.
        jump_share: 0.15,
        /// The share that goes to a change in the rate of drift.
        drift_share: 0.4,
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
        /// The bonus for faster drift, in log-weight over the filter's learning rate.
        drift_bonus: 0.35,
        /// The bonus is halved where the squared drift over a stretch is this.
        clear_drift: 9.0,
        /// The offset's prior variance, over that of a loss.
        offset_variance: 4.0,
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
        /// The same for the signal.
        signal_memory: 160.0,
        /// The least signal, over the noise. With less, one that appears would be taken for noise.
        least_signal: 1e-3,
    }
}
