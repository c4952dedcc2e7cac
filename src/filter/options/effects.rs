//! What features add to an option's mean.
//!
//! Each *term* is a number times a linear function of the context. There is one that all options
//! share, one for the option itself, and one for each of its features, which is how a new option
//! starts from similar ones. A term's intercept and its slopes on the usual numeric columns are a
//! [`Block`], whose covariance is whole while memory allows. Any other slope has a filter of its own,
//! so time is linear in the features present. Terms are taken to be independent.
//!
//! Variances are in units of the noise. Each filter has eight lanes, which are weighed by their
//! predictions.

mod inputs;
mod lanes;

pub use inputs::{Context, Feature, SHARED, SLOTS, Term};
pub use lanes::{Moment, Priors};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::block::{Block, learn_alone};
use crate::error::{Result, ensure};
use crate::math::lanes::*;
use crate::math::table::{self, Table, forget_half};
use crate::saved;
use lanes::{EffectLanes, Slope};

/// About 130 MB of blocks, of which new ones are diagonal beyond a half, and 90 MB of other slopes.
const MOST_LANES: usize = 1 << 21;
const MOST_SLOPES: usize = 1 << 19;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effects {
    pub lanes: EffectLanes,
    blocks: Table<Block>,
    /// Their memory, in lanes.
    size: usize,
    slopes: Table<Slope>,
    #[serde(skip)]
    room: Room,
}

/// For the terms' predictions, for each block's P x, and for the places of the filters.
#[derive(Clone, Debug, Default)]
struct Room {
    known: FxHashMap<u64, [Lanes; 2]>,
    cross: Vec<Lanes>,
    places: Vec<usize>,
    x: Vec<f64>,
}

/// Checkpoints hold these, so it must never change.
#[inline(always)]
fn slope_id(term: &Term, feature: &Feature) -> u64 {
    term.id.rotate_left(17).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ feature.id
}

/// The mean and the variance of a sum, with a multiple of an independent part added.
#[inline(always)]
fn plus<S: Simd>(
    sum: (Wide<S>, Wide<S>),
    part: (Wide<S>, Wide<S>),
    factor: f64,
) -> (Wide<S>, Wide<S>) {
    (fma(part.0, factor, sum.0), fma(part.1, factor * factor, sum.1))
}

impl Effects {
    pub fn new() -> Self {
        let (blocks, slopes, room) = Default::default();
        Self { lanes: EffectLanes::new(), blocks, size: 0, slopes, room }
    }

    /// To be called before the terms of a new context are asked about.
    #[inline(always)]
    pub fn begin(&mut self) {
        self.room.known.clear();
    }

    /// The mean of the terms' sum and its variance, which unless `is_exact` is from the diagonals.
    #[inline(always)]
    pub fn predict<S: Simd>(
        &mut self,
        simd: S,
        moment @ Moment { now, .. }: Moment,
        terms: &[Term],
        context: &Context,
        is_exact: bool,
    ) -> (f64, f64) {
        let (mut means, mut variances) = (splat(simd, 0.0), splat(simd, 0.0));
        for term in terms {
            let [mean, variance] = match self.room.known.get(&term.id) {
                Some(&known) => known,
                None => {
                    let found = self.predict_term(
                        self.lanes.priors(simd, term, moment),
                        now,
                        term,
                        context,
                        is_exact,
                    );
                    if !term.is_own {
                        self.room.known.insert(term.id, found);
                    }
                    found
                }
            };
            (means, variances) =
                plus((means, variances), (mean.load(simd), variance.load(simd)), term.factor);
        }
        self.lanes.mix(means, variances)
    }

    #[inline(always)]
    fn predict_term<S: Simd>(
        &mut self,
        priors: Priors<S>,
        now: f64,
        term: &Term,
        context: &Context,
        is_exact: bool,
    ) -> [Lanes; 2] {
        let (simd, x) = (priors.slope.simd, &context.dense[..]);
        let zero = splat(simd, 0.0);
        let squares = |x: &[f64]| x.iter().map(|x| x * x).sum::<f64>();
        let (mut mean, mut variance) = (zero, fma(priors.slope, context.square, priors.intercept));
        if let Some(block) = self.blocks.get(&term.id) {
            let (known, rest) = x.split_at(x.len().min(block.size()));
            let own = match is_exact {
                true => {
                    self.room.cross.resize(known.len(), Lanes::ZERO);
                    block.project(simd, known, &mut self.room.cross)
                }
                false => block.guess(simd, known),
            };
            (mean, variance) = priors.aged(
                (own.0, fma(priors.slope, squares(rest), own.1.abs())),
                variance,
                block.last,
                now,
            );
        }
        for feature in &context.sparse {
            let own = match self.slopes.get(&slope_id(term, feature)) {
                Some(slope) => priors.aged_slope(slope, now),
                None => (zero, priors.slope),
            };
            (mean, variance) = plus((mean, variance), own, feature.value);
        }
        [Lanes(*mean), Lanes(*variance)]
    }

    /// Brings the terms' filters up to date, and gives each lane's exact mean and variance.
    #[inline(always)]
    pub fn forecast<S: Simd>(
        &mut self,
        simd: S,
        moment @ Moment { now, .. }: Moment,
        terms: &[Term],
        context: &Context,
    ) -> (Wide<S>, Wide<S>) {
        self.lanes.note_sizes(terms, context);
        self.lanes.give_birth(simd, moment);
        if self.size > MOST_LANES {
            forget_half(&mut self.blocks, |block| block.last);
            self.size = self.blocks.values().map(Block::lanes).sum();
        }
        if self.slopes.len() > MOST_SLOPES {
            forget_half(&mut self.slopes, |slope| slope.last);
        }
        self.room.cross.clear();
        self.room.places.clear();
        self.room.x.clone_from(&context.dense);
        self.room.x.resize(1 + SLOTS, 0.0);
        let (mut means, mut variances) = (splat(simd, 0.0), splat(simd, 0.0));
        for term in terms {
            let priors = self.lanes.priors(simd, term, moment);
            let (entry, start) = (self.blocks.entry(term.id), self.room.cross.len());
            self.room.places.push(entry.index());
            let block = entry
                .or_insert_with(|| Block::new(term.id != SHARED.id && self.size < MOST_LANES / 2));
            self.size -= if block.size() > 0 { block.lanes() } else { 0 };
            block.update(simd, priors, context.dense.len(), now);
            self.size += block.lanes();
            let x = &self.room.x[..block.size()];
            self.room.cross.resize(start + x.len(), Lanes::ZERO);
            let (mut mean, mut variance) = block.project(simd, x, &mut self.room.cross[start..]);
            block.calibrate(x, variance, self.lanes.weights.load(simd));

            for feature in &context.sparse {
                let entry = self.slopes.entry(slope_id(term, feature));
                self.room.places.push(entry.index());
                let is_new = matches!(entry, indexmap::map::Entry::Vacant(_));
                let is_shared = term.id == SHARED.id;
                self.lanes.common += f64::from(is_new && is_shared);
                let slope = entry.or_insert(Slope { last: -1.0, ..Default::default() });
                let own = priors.aged_slope(slope, now);
                *slope =
                    Slope { mean: Lanes(*own.0), variance: Lanes(*own.1), last: now, is_shared };
                (mean, variance) = plus((mean, variance), own, feature.value);
            }
            (means, variances) = plus((means, variances), (mean, variance.abs()), term.factor);
        }
        (means, variances)
    }

    /// After [`Self::forecast`], with each lane's residual and one over its variance.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        terms: &[Term],
        context: &Context,
        residual: Wide<S>,
        precision: Wide<S>,
    ) {
        let (simd, mut cross) = (residual.simd, &mut self.room.cross[..]);
        for (term, places) in terms.iter().zip(self.room.places.chunks(1 + context.sparse.len())) {
            let (residual, precision) =
                (residual * (1.0 / term.factor), precision * (term.factor * term.factor));
            let (block, own);
            block = &mut self.blocks[places[0]];
            (own, cross) = cross.split_at_mut(block.size());
            block.learn(own, residual, precision);
            for (feature, &place) in context.sparse.iter().zip(&places[1..]) {
                let slope = &mut self.slopes[place];
                let cross = slope.variance.load(simd) * feature.value;
                learn_alone(&mut slope.mean, &mut slope.variance, cross, residual, precision);
            }
        }
    }

    /// What the lanes believe together. A filter whose lane has been born again believes the prior.
    pub fn summary(&self, moment: Moment) -> saved::Effects {
        vectorized!(simd => {
            let priors = |id| self.lanes.priors(simd, &Term { id, factor: 1.0, is_own: true }, moment);
            let block = |(&id, block): (&u64, &Block)| {
                let mut block = block.clone();
                block.update(simd, priors(id), 0, moment.now);
                (id, block.summary(|lanes| self.lanes.average(lanes)))
            };
            let slope = |slope: &Slope| {
                let (mean, variance) = priors(u64::from(!slope.is_shared)).aged_slope(slope, moment.now);
                (self.lanes.average(&mean), self.lanes.average(&variance))
            };
            let (blocks, slopes) = (self.blocks.iter().map(block).collect(), table::save(&self.slopes, slope));
            saved::Effects { sizes: self.lanes.summary(), blocks, slopes }
        })
    }

    pub fn from_summary(
        saved::Effects { sizes, blocks, slopes }: saved::Effects,
        moment: Moment,
    ) -> Result<Self> {
        let (all, last) = (|value| Lanes([value; LANES]), moment.now);
        let slope = |(id, (mean, variance))| {
            (id, Slope { mean: all(mean), variance: all(variance), last, is_shared: false })
        };
        let blocks: Table<_> =
            blocks.into_iter().map(|(id, block)| (id, Block::from_summary(block, last))).collect();
        let effects = Self {
            lanes: EffectLanes::from_summary(sizes, last),
            size: blocks.values().map(Block::lanes).sum(),
            blocks,
            slopes: slopes.into_iter().map(slope).collect(),
            room: Room::default(),
        };
        effects.check().map(|()| effects)
    }

    pub fn check(&self) -> Result<()> {
        let size: usize = self.blocks.values().map(Block::lanes).sum();
        ensure!(
            size == self.size && self.blocks.values().all(Block::fits),
            "a filter has the wrong size"
        );
        Ok(())
    }
}
