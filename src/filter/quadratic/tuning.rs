//! The constants. None has units, so the model needs no scale. Those of the priors, the changes and
//! the forgetting were chosen by a random search on the problems of `benches/generated_knobs.py`.

/// Up to this many knobs, every pair of them has a curvature. Beyond, each has only its own.
pub const WIDEST_COUPLED: usize = 8;

use crate::constants::constants;

constants! {
    QUADRATIC: Tuning {
        /// One of the first losses is left out if it is this many times as far out as the third farthest.
        first_outlying: 10.0,
        /// Offsets lie to one side if their mean has this share of their mean square.
        one_sided: 0.75,
        /// The share of the first losses' variance that is first taken for noise.
        first_noise: 0.35,
        /// The prior deviation of a slope, over one that would explain all of that variance.
        first_slope: 1.2,
        /// With rare events, the share of the variance that a slope may explain, times their rarity.
        rare_signal: 0.076,
        /// The usual square of a first probe.
        usual_spread: 0.02,
        /// The size of the prior curvature over that of the slope.
        curvature_over_slope: 1.8,
        /// A curvature is kept above zero by this share of its deviation.
        caution: 0.49,
        /// The share of the usual change in curvature that even a flat knob may have.
        flat_share: 0.21,
        /// The variance of the change between two knobs, over that of each one's own.
        coupling_change: 0.47,
        /// The variance of the curvature's change over the squared roughness, for a move of unit length.
        forgetting: 0.04,
        /// How much of that change reaches the slope.
        slope_forgetting: 0.28,
        /// The first learning rate, times the number of knobs.
        first_rate: 0.008,
        /// And the fastest.
        fastest_rate: 0.12,
        /// The slowest, times the rounds so far.
        slowest_rate: 0.19,
        /// The common rate follows their weights at a pace of this times itself,
        pace_by_rate: 0.056,
        /// plus this over the rounds so far.
        pace_by_age: 0.68,
        /// The variance of the curvature's drift over its square, per unit of learning rate.
        curvature_drift: 0.002,
        /// The length of a stretch between jumps that is expected before any has been seen.
        first_stretch: 2400.0,
        /// The rounds between births are this many,
        birth_wait: 7.2,
        /// plus this for each knob.
        birth_wait_per_knob: 1.6,
        /// The variance of the curvature's change over its square, per unit of that.
        jump_reshaping: 0.62,
        /// The variance of the change in a slope that is pressed on a bound, likewise.
        pressure_change: 1.5,
        /// A squared residual this many times its variance is a surprise.
        surprise: 9.0,
        /// And one this many times may be an outlier.
        outlying: 12.0,
        /// Of the largest square that lopsided tails count in full, this share is no surprise.
        usual_tails: 0.03,
        /// One this many times its variance may be a wall, or else a rare gain.
        startling: 25.0,
        /// One this many times what the knobs could cause is not learned from, unless such ones recur.
        absurd: 1000.0,
        /// The model starts again after more outlying residuals that did not pass than this,
        most_upsets: 8.0,
        /// within about this many rounds for each knob.
        upset_memory: 40.0,
        /// The rounds for each knob that the model needs to settle after a jump.
        settling: 10.0,
        /// After a surprise: the variance of a knob's jump, over the residual in units of the curvature.
        surprise_distance: 1.5,
        /// The variance of the curvature's change over its square.
        surprise_reshaping: 0.3,
        /// The share of the squared residual by which slopes and curvatures may change besides.
        surprise_novelty: 0.16,
        /// The chance that only the baseline has leapt, over that of a jump.
        leap_share: 0.31,
        /// The gain in log-density that counts in full, where events are not rare.
        trusted: 1.8,
        /// The rounds over which the noise is averaged, over the rarity.
        noise_memory: 380.0,
        /// Those in a recent mean, likewise.
        recent_noise: 18.0,
        /// The average forgets the rest if the recent residuals are off by this factor.
        noise_change: 4.2,
        /// After a fall the recent mean is raised only this much, so that a steep one goes on quickly.
        recent_after_fall: 1.3,
        /// After a fall, a curvature's deviation is at least this share of it.
        stale_doubt: 0.5,
        /// The least deviation of the noise, over the roughness. It keeps covariances clear of rounding.
        least_noise: 3e-6,
        /// The longest gap between rare events that is allowed for.
        longest_gap: 2000.0,
        /// Rare events have stopped after this many of their gaps.
        silence: 15.0,
        /// The filters start again if lopsided tails have this many times the variance that they allow for.
        tail_refit: 3.0,
        /// A model is young for this many rare events.
        early_events: 40.0,
        /// Once the noise has fallen to this share of such tails, nothing that came with them holds.
        tails_gone: 1e-6,
    }
}

/// In that size: its mean, and the deviations of what all knobs share, of each one's own part, and
/// of that between two.
pub const FIRST_CURVATURES: [f64; 4] = [0.38, 0.53, 0.9, 0.28];

/// The logarithm of each filter's learning rate over the common one.
pub const LOG_RATES: [f64; 8] = [2.1, 0.69, -0.69, -2.3, 0.27, 0.27, 0.27, 0.27];
/// The chance of a change to each lasting filter's rate, over that of a jump.
pub const DRIFT_SHARES: [f64; 4] = [0.18, 0.63, 0.63, 0.63];

/// The variances of a knob's jump, which births take in turn.
pub const JUMP_VARIANCES: [f64; 2] = [0.018, 0.38];

/// The rounds between checks on whether rare events have stopped.
pub const TAIL_REVIEW: u64 = 16;
