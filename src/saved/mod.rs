//! The saved types of the current format version.
//!
//! They are plain data in the problem's own terms: no vector is padded, and no type is another
//! crate's. Once released, a change to any field needs a new version and a migration. A new kind
//! of [`State`] does not, nor does a new field whose default is right for older files. A field that
//! an older file has and that is no longer read is skipped.
//!
//! A tracker, a chooser or a tuner keeps only a *summary* here: what it believes, and not how. Its
//! filters are in a [`Cache`], which is free to change.

mod cache;
mod chooser;
mod normal;
mod tracker;
mod tuner;

pub use cache::{Cache, Cached, parse};
pub use chooser::*;
pub use normal::Normal;
pub use tracker::*;
pub use tuner::*;

use std::collections::BTreeMap;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};

macro_rules! saved {
    ($($item:item)+) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        $item
    )+};
}
use saved;

saved! {
    pub struct Player<S = State> {
        pub learner: Learner<S>,
        pub rounds: u64,
        pub pending: Option<Play>,
        pub tickets: Tickets,
        /// The names of the columns of candidates and logs, if they came with any.
        pub columns: Option<Vec<String>>,
    }

    #[derive(Default)]
    pub struct Tickets {
        pub kept: Vec<Ticket>,
        /// The lists that their decisions were among.
        #[serde(default)]
        pub options: Vec<Options>,
        /// For each that is held although it was passed over, the turn that it waits for and its own.
        #[serde(default)]
        pub places: Vec<(u64, u64)>,
        pub asked: u64,
        pub next: u64,
        pub told_to: u64,
        pub clock: u64,
        /// How long tickets are worth waiting for.
        #[serde(default)]
        pub cache: Cache,
    }

    pub struct Ticket {
        pub id: u64,
        /// Its place in the order of asking.
        pub turn: u64,
        pub play: Play,
        pub decision: Option<Decision>,
        /// Which candidate it chose, if it was given any.
        pub choice: Option<usize>,
        pub overtaken: Option<u64>,
        /// If it has been told, and waits for earlier ones.
        pub loss: Option<f64>,
    }

    pub struct Play {
        pub action: Vec<f64>,
        /// What the learner needs once the loss is known.
        pub notes: Vec<f64>,
        /// The plays of the parts that had a hand in it.
        pub parts: Vec<Play>,
    }

    pub struct Learner<S = State> {
        pub state: S,
        pub parts: Vec<Learner<S>>,
    }

    pub enum State {
        Bettor(Bettor),
        ExponentialWeights(ExponentialWeights),
        GradientDescent(GradientDescent),
        PerturbedGradient(PerturbedGradient),
        Tracker(Box<Tracker>),
        Chooser(Box<Chooser>),
        Tuner(Box<Tuner>),
        ScaleDirection,
        IterateAdding,
        UniformSampling(UniformSampling),
        Recipe(Recipe),
        Ader(Ader),
        BanditOverBandit(BanditOverBandit),
        Corral(Corral),
        DynamicMirror(DynamicMirror),
        Exp3S(Exp3S),
        MirrorDescent(MirrorDescent),
        OnePoint(OnePoint),
        Scrible(Scrible),
        Thompson(Thompson),
        DiscountedUcb(DiscountedUcb),
        BetaThompson(BetaThompson),
        Spsa(Box<Spsa>),
    }

    pub struct Stream {
        pub seed: u64,
        /// Whether a user chose the seed.
        pub chosen: bool,
        /// A hash of its place in the tree of learners.
        pub path: u64,
        pub role: u64,
        /// The words of Xoshiro256++, as its authors order them: of one for single draws, and of
        /// eight for normal vectors.
        pub single: [u64; 4],
        pub normals: Box<[[u64; 4]; 8]>,
    }

    pub struct Recipe {
        pub name: String,
        /// Only to be shown.
        pub settings: BTreeMap<String, Setting>,
        pub budget: Option<f64>,
        pub lipschitz: Option<f64>,
    }

    pub struct UniformSampling {
        pub weights: Vec<f64>,
        pub stream: Stream,
    }

    pub struct Bettor {
        pub rule: Rule,
        pub budget: f64,
        pub lipschitz: f64,
        pub max_norm: f64,
        pub one_sided: bool,
        pub wealth: f64,
        pub cash: f64,
        pub reserved: f64,
        pub open: u64,
        pub settled: u64,
    }

    pub enum Rule {
        Kt { winnings: f64, rounds: f64 },
        Ons { fraction: f64, curvature: f64 },
        FreeGrad { winnings: f64, squares: f64 },
    }

    pub struct ExponentialWeights {
        pub settings: WeightsSettings,
        pub mixture: Mixture,
        pub stream: Stream,
        pub updates: u64,
    }

    pub struct WeightsSettings {
        pub dim: usize,
        pub eta: f64,
        pub share: Option<f64>,
        pub max_components: Option<usize>,
        pub guard: bool,
        pub lipschitz: f64,
    }

    pub struct Mixture {
        pub components: Vec<Component>,
        pub total: f64,
        /// The tilts' products, up to a term for each of the two, and the rounds since they were
        /// last rebuilt.
        pub gram: Option<(Vec<Vec<f64>>, u32)>,
    }

    pub struct Component {
        pub birth: u64,
        pub weight: f64,
        pub log_weight: f64,
        pub tilt: Vec<f64>,
    }

    pub struct GradientDescent {
        pub eta: Option<f64>,
        pub radius: f64,
        pub point: Vec<f64>,
        pub squares: f64,
    }

    pub struct PerturbedGradient {
        pub eta: f64,
        pub centre: Vec<f64>,
        pub stream: Stream,
    }

    #[derive(Copy)]
    pub struct Noise {
        pub variance: f64,
        pub kurtosis: f64,
        /// The outcomes that it is averaged over.
        pub count: f64,
    }

    #[derive(Default)]
    pub struct LargeResiduals {
        /// The latest: how many losses had been learned by then, the residual, and the action.
        pub recent: Vec<(u64, f64, Vec<f64>)>,
        /// Whether they are part of the mean, or else outliers.
        pub count_in_full: bool,
    }

    pub struct Ader {
        pub experts: Vec<GradientDescent>,
        pub weights: Vec<f64>,
        pub rate: f64,
    }

    pub struct Arms {
        pub weights: Vec<f64>,
        pub exploration: f64,
        pub share: f64,
    }

    pub struct BanditOverBandit {
        pub choices: Vec<WeightsSettings>,
        pub arms: Arms,
        pub block_length: u64,
        pub blocks: u64,
        /// The present block's choice, the probability that it had, and its rounds and loss so far.
        pub arm: usize,
        pub probability: f64,
        pub rounds: u64,
        pub loss: f64,
        pub stream: Stream,
    }

    pub struct Corral {
        /// Each member's weight, rate and threshold.
        pub standings: Vec<[f64; 3]>,
        pub horizon: f64,
        pub loss_range: f64,
        pub stream: Stream,
    }

    pub struct DynamicMirror {
        pub horizon: f64,
        pub lipschitz: f64,
        pub unit: f64,
        pub max_norm: f64,
        /// Each step size, with its dual vector.
        pub duals: Vec<(f64, Vec<f64>)>,
        pub sum: Vec<f64>,
    }

    pub struct Exp3S {
        pub arms: Arms,
        pub lipschitz: f64,
        pub stream: Stream,
    }

    pub struct MirrorDescent {
        pub eta: f64,
        pub margin: f64,
        pub dual: Vec<f64>,
        pub stream: Stream,
    }

    pub struct OnePoint {
        pub perturbation: Perturbation,
        pub stream: Stream,
    }

    pub enum Perturbation {
        Sphere { radius: f64 },
        Axes { floor: f64 },
    }

    pub struct Scrible {
        pub eta: f64,
        pub dual: Vec<f64>,
        pub stream: Stream,
    }

    pub struct Spsa {
        pub bounds: (Vec<f64>, Vec<f64>),
        pub gains: SpsaGains,
        /// In shares of each range, as are the gains and the pair.
        pub point: Vec<f64>,
        pub pair: SpsaPair,
        /// Pairs of which one half has ended, with its loss if it had one.
        pub halves: BTreeMap<u64, Option<f64>>,
        pub steps: u64,
        /// The number of slopes that set the step's scale, and the sum of their sizes.
        pub slopes: (u64, f64),
        pub stream: Stream,
    }

    pub struct SpsaGains {
        pub horizon: u64,
        pub step: f64,
        pub perturbation: f64,
        pub decay: bool,
    }

    /// The half last drawn was `centre + size * signs`.
    pub struct SpsaPair {
        pub number: u64,
        pub centre: Vec<f64>,
        pub signs: Vec<f64>,
        pub size: f64,
        pub is_half_drawn: bool,
    }

    pub struct Thompson {
        pub discount: f64,
        pub noise: f64,
        pub mean: Vec<f64>,
        /// The columns of the covariance's square root.
        pub root: Vec<Vec<f64>>,
        pub stream: Stream,
    }

    pub struct Tallies {
        pub discount: f64,
        /// Each option's discounted number of plays, and its mean loss.
        pub counts: Vec<f64>,
        pub means: Vec<f64>,
    }

    pub struct DiscountedUcb {
        pub tallies: Tallies,
        pub width: f64,
        pub stream: Stream,
    }

    pub struct BetaThompson {
        pub tallies: Tallies,
        pub stream: Stream,
    }
}

/// Saved as the bare value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Setting {
    Absent,
    Flag(bool),
    Count(u64),
    Number(f64),
    Text(String),
}

/// The derived one would try each variant in turn, and double the time to make a small learner.
impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Absent)
    }
}

impl Visitor<'_> for Setting {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a setting")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(Self::Absent)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Self, E> {
        Ok(Self::Flag(flag))
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<Self, E> {
        Ok(Self::Count(count))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self, E> {
        Ok(Self::Number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self::Text(text.to_owned()))
    }
}
