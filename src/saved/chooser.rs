//! The saved types of a chooser. Outcomes are *gains*, of which higher ones are better, in the user's
//! units. A table is a list of values by their xxh3 hashes, which `choice.rs` defines.

use serde::{Deserialize, Serialize};

use super::{Cache, Noise, Normal, Stream, saved};

/// Each name, with the keys and values of its features.
pub type Options = Vec<(Cell, Vec<(Cell, Cell)>)>;

saved! {
    pub enum Cell {
        Missing,
        Flag(bool),
        Integer(i64),
        Number(f64),
        Text(String),
    }

    pub struct Decision {
        /// The place of its options among the lists saved beside it.
        pub options: usize,
        pub context: Vec<(Cell, Cell)>,
        pub index: usize,
        pub probability: f64,
    }

    pub struct Chooser {
        pub maximize: bool,
        pub explore: f64,
        pub stream: Stream,
        pub summary: ChooserSummary,
        pub cache: Cache,
    }

    pub struct ChooserSummary {
        pub model: OptionModel,
        pub context_words: Vocabulary,
        pub option_words: Vocabulary,
        /// The sizes of the three largest residuals.
        pub peaks: [f64; 3],
        /// Decisions whose gains have been told, and are not in the model yet.
        pub unlearned: Vec<((Options, Decision), f64)>,
        /// The share of the recent outcomes that came from logs.
        pub from_logs: f64,
    }

    pub struct Vocabulary {
        pub rows: f64,
        /// The rows that had each.
        pub categories: Vec<(u64, f64)>,
        pub columns: Vec<(u64, NumberColumn)>,
    }

    pub struct NumberColumn {
        /// The rows that had it.
        pub seen: f64,
        pub mean: f64,
        pub variance: f64,
        /// Its place in the blocks, less one, if it has one.
        pub slot: Option<u8>,
    }

    /// An expected gain is the level, plus the option's mean, plus the effects.
    pub struct OptionModel {
        pub learned: u64,
        pub level: f64,
        pub level_variance: f64,
    /// The probability that the level moves.
    pub level_moves: f64,
        /// The variance among the options' means.
        pub spread: f64,
        pub noise: Noise,
        /// The different gains so far in rising order, up to three.
        pub values: Vec<f64>,
        pub options: Vec<(u64, OptionBelief)>,
        pub effects: Effects,
    }

    pub struct OptionBelief {
        pub mean: f64,
        pub variance: f64,
        pub tries: f64,
        pub noise: Noise,
    }

    /// Coefficients of standardised features. Their variances are over that of the noise.
    pub struct Effects {
        pub sizes: EffectSizes,
        /// For each term, its intercept and then its slopes on the columns that have a slot.
        pub blocks: Vec<(u64, Normal)>,
        /// The mean and the variance of each other slope.
        pub slopes: Vec<(u64, (f64, f64))>,
    }

    pub struct EffectSizes {
        /// The prior variances of an option's own term and of a feature's, over the largest.
        pub own: f64,
        pub shared: f64,
        /// The usual numbers of a context's features and of an option's shared terms.
        pub context: f64,
        pub terms: f64,
        /// How many slopes outside its block the term that all options share has had.
        pub slopes: f64,
    }
}
