//! The saved types of format version 1. They are frozen: no field may ever change.
//!
//! That version saved the live types of its day, so vectors come padded to blocks of eight floats,
//! and a play is one run of blocks.

mod migrate;

use std::collections::BTreeMap;

use serde::Deserialize;

type Block = [f64; 8];

macro_rules! frozen {
    ($($item:item)+) => {$(#[derive(Deserialize)] $item)+};
}

frozen! {
    pub struct Player { learner: Learner, play: Vec<Block>, pending: bool, rounds: u64, tickets: Tickets }

    struct Tickets { open: BTreeMap<u64, (Vec<Block>, Option<usize>)>, issued: u64 }

    enum Learner {
        #[serde(rename = "KT")]
        Kt(Bettor<Kt>),
        #[serde(rename = "ONS")]
        Ons(Bettor<Ons>),
        FreeGrad(Bettor<FreeGrad>),
        ExponentialWeights { settings: WeightsSettings, mixture: Mixture, stream: Stream, updates: u64 },
        OnlineGradientDescent(Descent),
        PerturbedGradient { dim: usize, eta: f64, centre: Vec<Block>, stream: Stream },
        Tracker { settings: TrackerSettings, belief: Belief, stream: Stream, units: Vec<Unit> },
        ScaleDirection { parts: Vec<Learner> },
        IterateAdding { members: Vec<Learner> },
        UniformSampling { members: Vec<Learner>, weights: Vec<f64>, stream: Stream },
        Recipe { name: String, settings: BTreeMap<String, Fact>, assembly: Box<Learner> },
        Ader { experts: Vec<Descent>, weights: Vec<Block>, rate: f64 },
        BanditOverBandit {
            choices: Vec<WeightsSettings>,
            arms: Arms,
            block_length: u64,
            block: Epoch,
            stream: Stream,
        },
        Corral {
            members: Vec<Learner>,
            standings: Vec<Standing>,
            horizon: f64,
            loss_range: f64,
            stream: Stream,
        },
        DynamicMirror {
            dim: usize,
            horizon: f64,
            lipschitz: f64,
            unit: f64,
            max_norm: f64,
            steps: Vec<Block>,
            duals: Vec<Block>,
            sum: Vec<Block>,
        },
        Exp3S { arms: Arms, lipschitz: f64, stream: Stream },
        MirrorDescent { dim: usize, eta: f64, margin: f64, dual: Vec<Block>, stream: Stream },
        OnePoint { inner: Box<Learner>, perturbation: Perturbation, stream: Stream },
        Scrible { dim: usize, eta: f64, dual: Vec<Block>, stream: Stream },
        Thompson {
            dim: usize,
            discount: f64,
            noise: f64,
            mean: Vec<Block>,
            root: Vec<Block>,
            stream: Stream,
        },
    }

    struct Stream { seed: Seed, role: u64, single: Xoshiro, wide: Box<[[u64; 8]; 4]> }
    struct Seed { root: u64, chosen: bool, path: u64 }
    struct Xoshiro { s: [u64; 4] }

    enum Fact { Absent, Flag(bool), Count(u64), Number(f64), Text(String) }

    struct Bettor<R> {
        rule: R,
        limits: Limits,
        one_sided: bool,
        wealth: f64,
        cash: f64,
        reserved: f64,
        open: u64,
        settled: u64,
    }
    struct Limits { budget: f64, lipschitz: f64, max_norm: f64 }
    struct Kt { winnings: f64, rounds: f64 }
    struct Ons { fraction: f64, curvature: f64 }
    struct FreeGrad { winnings: f64, squares: f64 }

    struct WeightsSettings {
        dim: usize,
        eta: f64,
        share: Option<f64>,
        max_components: Option<usize>,
        guard: bool,
        lipschitz: f64,
    }
    struct Mixture { components: Vec<Component>, total: f64, gram: Option<(Vec<Vec<f64>>, u32)> }
    struct Component { birth: u64, weight: f64, log_weight: f64, tilt: Vec<f64> }

    struct Descent { dim: usize, eta: Option<f64>, radius: f64, point: Vec<Block>, squares: f64 }

    struct TrackerSettings {
        dim: usize,
        radius: f64,
        bounds: Option<(Vec<f64>, Vec<f64>)>,
        offset: bool,
        lipschitz: Option<f64>,
    }
    struct Unit { centre: f64 }
    struct Belief {
        banks: Vec<Filters>,
        scales: super::v2::tracker::Scales,
        shape: Vec<f64>,
        origin: f64,
        rounds: u64,
    }
    /// Eight filters, one in each place of a block.
    struct Filters {
        weight: Block,
        mean: Vec<Block>,
        covariance: Vec<Block>,
    }

    struct Arms { weights: Vec<f64>, exploration: f64, share: f64 }
    struct Epoch { learner: Box<Learner>, arm: usize, probability: f64, rounds: u64, loss: f64 }
    struct Standing { weight: f64, rate: f64, threshold: f64 }
    enum Perturbation { Sphere { radius: f64 }, Axes { floor: f64 } }
}
