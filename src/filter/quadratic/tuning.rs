//! The constants. None has units, so the model needs no scale. Those of the priors, the changes and
//! the forgetting were chosen by a random search on the problems of `benches/generated_knobs.py`.

/// Up to this many knobs, every pair of them has a curvature. Beyond, each has only its own.
pub const WIDEST_COUPLED: usize = 8;

/// One of the first losses is left out if it is this many times as far out as the third farthest.
pub const FIRST_OUTLYING: f64 = 10.0;
/// Offsets lie to one side if their mean has this share of their mean square.
pub const ONE_SIDED: f64 = 0.75;
/// The share of the first losses' variance that is first taken for noise.
pub const FIRST_NOISE: f64 = 0.35;
/// The prior deviation of a slope, over one that would explain all of that variance.
pub const FIRST_SLOPE: f64 = 1.2;
/// With rare events, the share of the variance that a slope may explain, times their rarity.
pub const RARE_SIGNAL: f64 = 0.076;
/// The usual square of a first probe.
pub const USUAL_SPREAD: f64 = 0.02;
/// The size of the prior curvature over that of the slope.
pub const CURVATURE_OVER_SLOPE: f64 = 1.8;
/// In that size: its mean, and the deviations of what all knobs share, of each one's own part, and
/// of that between two.
pub const FIRST_CURVATURES: [f64; 4] = [0.38, 0.53, 0.9, 0.28];

/// A square shows if it is this many times its variance.
pub const SHOWN: f64 = 3.0;
/// A squared curvature is not expected to be far above this many times the squared gradient shown.
pub const STEEPEST: f64 = 30.0;
/// A curvature is kept above zero by this share of its deviation.
pub const CAUTION: f64 = 0.49;
/// How far a slope suggests that the curvature will change, where there is little of that.
pub const SLOPE_ROUGHNESS: f64 = 0.26;
/// The share of the usual change in curvature that even a flat knob may have.
pub const FLAT_SHARE: f64 = 0.21;
/// The variance of the change between two knobs, over that of each one's own.
pub const COUPLING_CHANGE: f64 = 0.47;

/// The variance of the loss's cubic part, over the squared roughness times the distance to the sixth.
pub const CUBIC: f64 = 0.0038;
/// The variance of the curvature's change over the squared roughness, for a move of unit length.
pub const FORGETTING: f64 = 0.04;
/// How much more a move counts when it carries on from those before.
pub const STEADY_FORGETTING: f64 = 0.24;
/// How much of that change reaches the slope.
pub const SLOPE_FORGETTING: f64 = 0.28;
/// The squared size of curvatures between knobs, where the model has none.
pub const UNSEEN_COUPLING: f64 = 0.1;

/// The first learning rate and the fastest, times the number of knobs.
pub const FIRST_RATE: f64 = 0.008;
pub const FASTEST_RATE: f64 = 0.12;
/// The slowest, times the rounds so far.
pub const SLOWEST_RATE: f64 = 0.19;
/// The logarithm of each filter's learning rate over the common one.
pub const LOG_RATES: [f64; 8] = [2.1, 0.69, -0.69, -2.3, 0.27, 0.27, 0.27, 0.27];
/// The common rate follows their weights at a pace made of itself, one over the rounds so far, and
/// one over the rarity, with these factors.
pub const RATE_PACE: (f64, f64, f64) = (0.056, 0.68, 0.00024);
/// The chance of a change to each lasting filter's rate, over that of a jump.
pub const DRIFT_SHARES: [f64; 4] = [0.18, 0.63, 0.63, 0.63];
/// The variance of the curvature's drift over its square, per unit of learning rate.
pub const CURVATURE_DRIFT: f64 = 0.002;

/// The length of a stretch between jumps that is expected before any has been seen.
pub const FIRST_STRETCH: f64 = 2400.0;
/// However long a calm has lasted, the next stretch is not expected to outlast this.
pub const LONGEST_STRETCH: f64 = 30_000.0;
/// What an earlier stretch still counts for after one more.
pub const STRETCH_FADE: f64 = 0.85;
/// The rounds between births: always, for each knob, and where the noise is as large as the curvature.
pub const BIRTH_WAIT: f64 = 7.2;
pub const BIRTH_WAIT_PER_KNOB: f64 = 1.6;
pub const FAINT_WAIT: f64 = 200.0;
/// The variances of a knob's jump, which births take in turn.
pub const JUMP_VARIANCES: [f64; 2] = [0.018, 0.38];
/// The variance of the curvature's change over its square, per unit of that.
pub const JUMP_RESHAPING: f64 = 0.62;
/// The variance of the change in a slope that is pressed on a bound, likewise.
pub const PRESSURE_CHANGE: f64 = 1.5;

/// A squared residual this many times its variance is a surprise, and this many may be an outlier.
pub const SURPRISE: f64 = 9.0;
pub const OUTLYING: f64 = 12.0;
/// Of the largest square that lopsided tails count in full, this share is no surprise.
pub const USUAL_TAILS: f64 = 0.03;
/// One this many times its variance may be a wall, or else a rare gain.
pub const STARTLING: f64 = 25.0;
/// One this many times what the knobs could cause is not learned from, unless such ones recur.
pub const ABSURD: f64 = 1000.0;
/// The model starts again after more outlying residuals that did not pass than this, within about
/// that many rounds for each knob.
pub const MOST_UPSETS: f64 = 8.0;
pub const UPSET_MEMORY: f64 = 40.0;
/// The rounds for each knob that the model needs to settle after a jump.
pub const SETTLING: f64 = 10.0;
/// After a surprise: the variance of a knob's jump, over the residual in units of the curvature.
pub const SURPRISE_DISTANCE: f64 = 1.5;
/// The variance of the curvature's change over its square.
pub const SURPRISE_RESHAPING: f64 = 0.3;
/// The share of the squared residual by which slopes and curvatures may change besides.
pub const SURPRISE_NOVELTY: f64 = 0.16;
/// The chance that only the baseline has leapt, over that of a jump.
pub const LEAP_SHARE: f64 = 0.31;

/// The gain in log-density that counts in full, where events are not rare.
pub const TRUSTED: f64 = 1.8;
/// The rounds over which the noise is averaged, and those in a recent mean, over the rarity.
pub const NOISE_MEMORY: f64 = 380.0;
pub const RECENT_NOISE: f64 = 18.0;
/// The average forgets the rest if the recent residuals are off by this factor.
pub const NOISE_CHANGE: f64 = 4.2;
/// After a fall the recent mean is raised only this much, so that a steep one goes on quickly.
pub const RECENT_AFTER_FALL: f64 = 1.3;
/// After a fall, a curvature's deviation is at least this share of it.
pub const STALE_DOUBT: f64 = 0.5;
/// The least deviation of the noise, over the roughness. It keeps covariances clear of rounding.
pub const LEAST_NOISE: f64 = 3e-6;
/// The longest gap between rare events that is allowed for.
pub const LONGEST_GAP: f64 = 2000.0;
/// Rare events have stopped after this many of their gaps, which is checked this often.
pub const SILENCE: f64 = 15.0;
pub const TAIL_REVIEW: u64 = 16;
/// The filters start again if lopsided tails have this many times the variance that they allow for.
pub const TAIL_REFIT: f64 = 3.0;
/// A model is young for this many rare events.
pub const EARLY_EVENTS: f64 = 40.0;
/// Once the noise has fallen to this share of such tails, nothing that came with them holds.
pub const TAILS_GONE: f64 = 1e-6;

/// The learning rates that the baseline may need.
pub const BASELINE_RATES: [f64; 8] = [0.0, 0.003, 0.01, 0.03, 0.08, 0.2, 0.45, 0.8];
/// The chance of a change to each of them in a round, times the rarity.
pub const BASELINE_SHARE: f64 = 2.9e-05;
/// What is left after a round of the gap between their levels and the filters'.
pub const BASELINE_FADE: f64 = 0.999;
