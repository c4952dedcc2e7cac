//! The saved types of a tracker.

use serde::{Deserialize, Serialize};

use super::{Cache, LargeResiduals, Normal, Stream, saved};

saved! {
    pub struct Tracker {
        pub dim: usize,
        pub radius: f64,
        pub bounds: Option<(Vec<f64>, Vec<f64>)>,
        pub offset: Option<bool>,
        pub lipschitz: Option<f64>,
        /// The actions taken or observed.
        pub clock: u64,
        pub stream: Stream,
        pub summary: LinearModel,
        pub cache: Cache,
    }

    pub struct LinearModel {
        pub learned: u64,
        /// Of each feature: its centre, and its usual square about that.
        pub centres: Vec<f64>,
        pub squares: Vec<f64>,
        /// Unless the losses have yet to show any scale.
        pub belief: Option<LinearBelief>,
        pub large: LargeResiduals,
        /// The latest actions, oldest first, with their losses and where they came from.
        pub recent: Vec<(Vec<f64>, f64, Source)>,
    }

    pub struct LinearBelief {
        /// The loss vector and then, if there is an offset, the loss at the centres.
        pub coefficients: Normal,
        /// If only their variances are given: the usual action, and the variance of its loss.
        pub usual: Option<(Vec<f64>, f64)>,
        /// The variance of a fresh coefficient, times its feature's square.
        pub signal: f64,
        pub noise: f64,
        /// The usual change from one loss to the next, and the share of losses with none.
        pub change: f64,
        pub ties: f64,
    }

    /// Where an action came from. A log counts as a list.
    #[derive(Copy)]
    pub enum Source {
        Ball,
        Box,
        List,
    }
}
