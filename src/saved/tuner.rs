//! The saved types of a tuner. `features/knobs.rs` defines *positions*, which usually lie between -1
//! and 1. Losses are in the user's units, and lower ones are better.

use serde::{Deserialize, Serialize};

use super::{Cache, LargeResiduals, Noise, Normal, Stream, saved};

saved! {
    pub struct Tuner {
        pub knobs: Vec<Knob>,
        pub is_named: bool,
        pub max_step: Option<f64>,
        pub maximize: bool,
        pub stream: Stream,
        /// The setting last drawn.
        pub last: Vec<f64>,
        pub summary: TunerSummary,
        pub cache: Cache,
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

    pub struct TunerSummary {
        /// The position of the best guess if every knob were continuous, and that of the best guess.
        pub centre: Vec<f64>,
        pub best: Vec<f64>,
        /// How far from there the model is trusted.
        pub radius: f64,
        pub walls: Vec<Wall>,
        /// Until there is a model: the losses, each with its offset from the centre.
        pub first: Vec<(Vec<f64>, f64)>,
        pub model: Option<QuadraticModel>,
    }

    pub struct Wall {
        pub knob: usize,
        /// Which end of the range it stands for, and the last safe value.
        pub is_high: bool,
        pub value: f64,
        /// The cost of going over it.
        pub excess: f64,
    }

    pub struct QuadraticModel {
        pub learned: u64,
        /// About the centre: the slopes, each knob's curvature, any between knobs row by row, and the level.
        pub coefficients: Normal,
        pub noise: Noise,
        /// The part of what is known of the slopes that drift spoils in a round.
        pub drift: f64,
        pub large: LargeResiduals,
    }
}
