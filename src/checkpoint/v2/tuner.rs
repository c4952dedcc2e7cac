//! The saved types of a tuner. Positions usually lie between -1 and 1, and an array of eight has one number for
//! each filter. Times are counts of losses learned.

use serde::{Deserialize, Serialize};

use super::{Stream, Tails, saved};

saved! {
    pub struct Tuner {
        pub knobs: Vec<Knob>,
        pub is_named: bool,
        pub max_step: Option<f64>,
        pub maximize: bool,
        pub stream: Stream,
        /// The setting last drawn, in the knobs' units.
        pub last: Vec<f64>,
        pub search: Search,
        pub probes: Probes,
        /// For each knob, the sum of its short probes' contrasts and their count.
        pub dips: Vec<(f64, f64)>,
        pub refuge: Option<Refuge>,
        pub limits: Vec<Limit>,
        pub falls: Option<Falls>,
        /// How often it has gone back to a refuge. Each play notes this.
        pub returns: f64,
        /// The first losses, each with its offset from the centre, and how many there have been.
        pub first: (Vec<(Vec<f64>, f64)>, u64),
        pub model: Option<QuadraticModel>,
    }

    pub struct Knob {
        pub name: String,
        pub low: f64,
        pub high: f64,
        pub integer: bool,
        pub log: bool,
        pub start: f64,
        /// How many times its positions have been stretched by four.
        pub zoom: u8,
    }

    pub struct Search {
        /// The best guess if every knob were continuous, and the best guess.
        pub centre: Vec<f64>,
        pub best: Vec<f64>,
        /// Where this search began.
        pub home: Vec<f64>,
        /// The mean of the recent positions learned from, and their mean squared distance from it.
        pub recent: Vec<f64>,
        pub spread: f64,
        /// How far along an axis the model is trusted.
        pub radius: f64,
        /// The last loss, the equal ones in a row before it, and how many of those were elsewhere.
        pub ties: (f64, f64, f64),
    }

    pub struct Refuge {
        pub position: Vec<f64>,
        /// A loss below this is low.
        pub bar: f64,
        /// The radius to keep within, if the next loss is low.
        pub radius: Option<f64>,
        /// The high losses in a row, and the low ones since the last setback.
        pub high: u64,
        pub low: u64,
    }

    pub struct Limit {
        pub knob: usize,
        /// Which end of the range it stands for.
        pub is_high: bool,
        /// In the knob's units: the limit, and the farthest value beyond it that has passed a test.
        pub value: f64,
        pub safe: f64,
        /// How much farther the next test goes.
        pub step: f64,
        /// The cost of a fall, and the gain forgone since the last test for each unit of that step.
        pub excess: f64,
        pub forgone: f64,
    }

    pub struct Falls {
        /// For each knob's value, and then for its negative.
        pub edges: Vec<Edge>,
        /// A loss below this is low.
        pub bar: f64,
        /// How much worse than expected the first was.
        pub excess: f64,
        /// The runs of high losses, and the low losses.
        pub count: f64,
        pub low: f64,
        pub was_high: bool,
    }

    pub struct Edge {
        /// The most with a low loss, and the least beyond that with a high one.
        pub safe: f64,
        pub fallen: f64,
        /// The runs of high losses that began beyond it.
        pub count: f64,
    }

    pub struct Probes {
        /// Along each axis.
        pub sizes: Vec<Sizes>,
        /// The least chance that a pair leaves a whole number.
        pub least_chance: f64,
        /// Whether the last pair did so only by that chance.
        pub is_in_run: bool,
        /// The rounds for which bounds are still to be left often.
        pub hope: f64,
        /// The current pair is the best guess plus and minus this.
        pub offset: Vec<f64>,
        /// How many of the two are still to be played.
        pub left: u8,
        /// A setting to play before them, in the knobs' units.
        pub inserted: Option<Vec<f64>>,
    }

    #[derive(Copy, Default)]
    pub struct Sizes {
        pub usual: f64,
        /// That of a long probe, and the chance that a pair has one.
        pub long: f64,
        pub chance: f64,
        /// The chance of a short one otherwise.
        pub short_chance: f64,
    }

    pub struct QuadraticModel {
        /// A loss is learned as its distance from the origin, in this unit.
        pub origin: f64,
        pub unit: f64,
        /// The prior deviation of a slope, or the least that rare events have since called for.
        pub least_slope: f64,
        /// The variance of the tails that the filters began with, if tails made them start again.
        pub prior_tails: f64,
        pub time: u64,
        /// When the centre last moved, and when it may next.
        pub moved: u64,
        pub due: u64,
        /// The slopes, each knob's curvature, any between knobs row by row, and the level.
        pub mean: Vec<[f64; 8]>,
        /// The lower triangle, row by row.
        pub covariance: Vec<[f64; 8]>,
        pub shape: Shape,
        pub changes: Changes,
        pub noise: Noise,
        pub baseline: Baseline,
        pub tails: Tails,
        pub latest: Vec<f64>,
        /// The large residuals that did not pass, which fade.
        pub upsets: f64,
    }

    #[derive(Default)]
    pub struct Shape {
        /// The axes, end to end, unless they are the knobs themselves.
        pub axes: Vec<f64>,
        /// Along each axis, the curvature made positive, and the slope if it is pressed on a bound.
        pub curvatures: Vec<f64>,
        pub pressures: Vec<f64>,
        pub mean_curvature: f64,
        /// How much the curvature may change over a unit distance.
        pub roughness: f64,
        /// Squares that stand out from their errors: the gradient's at its highest, and a usual
        /// curvature's now.
        pub shown_slope: f64,
        pub shown_curvature: f64,
        /// Whether the noise has fallen steeply since the axes were found.
        pub is_stale: bool,
    }

    #[derive(Default)]
    pub struct Changes {
        pub weights: [f64; 8],
        pub born: [f64; 8],
        /// How many stretches came before each filter's own, and their total length. Both fade.
        pub stretches: [f64; 8],
        pub elapsed: [f64; 8],
        /// The learning rate about which the filters' own lie.
        pub rate: f64,
        pub births: u64,
        pub last_birth: f64,
    }

    pub struct Noise {
        pub variance: f64,
        pub count: f64,
        /// The recent mean of the squared residuals over their variances.
        pub recent: f64,
        /// Its kurtosis over a Gaussian's, as the usual residuals show it and as the outlying do.
        pub kurtosis: f64,
        pub tail_kurtosis: f64,
    }

    pub struct Baseline {
        /// For each of eight rates, its level less the filters', and its weight.
        pub gaps: [f64; 8],
        pub weights: [f64; 8],
        pub rate: f64,
    }
}
