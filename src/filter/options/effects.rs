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

use super::Tuning;
use super::block::{Block, learn_alone};
use super::load;
use crate::checkpoint::saved::{self, Slope};
use crate::error::Result;
use crate::math::lanes::*;
use crate::math::table::{self, Table, forget_half};

/// About 130 MB of blocks, of which new ones are diagonal beyond a half, and 90 MB of other slopes.
const MOST_LANES: usize = 1 << 21;
const MOST_SLOPES: usize = 1 << 19;
#[derive(Clone, Debug)]
pub struct Effects {
    pub state: saved::EffectLanes,
    blocks: Table<Block>,
    lanes: usize,
    slopes: Table<Slope>,
    /// Room for the terms' predictions, for each block's P x, and for the places of the filters.
    known: FxHashMap<u64, [Lanes; 2]>,
    cross: Vec<Lanes>,
    places: Vec<usize>,
    x: Vec<f64>,
}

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
        Self::from_state(saved::EffectLanes::new())
    }

    fn from_state(state: saved::EffectLanes) -> Self {
        let (blocks, slopes, known, cross, places, x) = Default::default();
        Self { state, blocks, lanes: 0, slopes, known, cross, places, x }
    }

    /// To be called before the terms of a new context are asked about.
    #[inline(always)]
    pub fn begin(&mut self) {
        self.known.clear();
    }

    /// The mean of the terms' sum and its variance, which unless `is_exact` is from the diagonals.
    #[inline(always)]
    pub fn predict<S: Simd>(
        &mut self,
        simd: S,
        tuning: &Tuning,
        moment @ Moment { now, .. }: Moment,
        terms: &[Term],
        context: &Context,
        is_exact: bool,
    ) -> (f64, f64) {
        let (mut means, mut variances) = (splat(simd, 0.0), splat(simd, 0.0));
        for term in terms {
            let [mean, variance] = match self.known.get(&term.id) {
                Some(&known) => known,
                None => {
                    let found = self.predict_term(
                        self.state.priors(simd, tuning, term, moment),
                        now,
                        term,
                        context,
                        is_exact,
                    );
                    if !term.is_own {
                        self.known.insert(term.id, found);
                    }
                    found
                }
            };
            (means, variances) =
                plus((means, variances), (mean.load(simd), variance.load(simd)), term.factor);
        }
        self.state.mix(means, variances)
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
                    self.cross.resize(known.len(), Lanes::ZERO);
                    block.project(simd, known, &mut self.cross)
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
        tuning: &Tuning,
        moment @ Moment { now, .. }: Moment,
        terms: &[Term],
        context: &Context,
    ) -> (Wide<S>, Wide<S>) {
        self.state.note_sizes(terms, context);
        self.state.give_birth(simd, tuning, moment);
        if self.lanes > MOST_LANES {
            forget_half(&mut self.blocks, |block| block.last);
            self.lanes = self.blocks.values().map(Block::lanes).sum();
        }
        if self.slopes.len() > MOST_SLOPES {
            forget_half(&mut self.slopes, |slope| slope.last);
        }
        self.cross.clear();
        self.places.clear();
        self.x.clone_from(&context.dense);
        self.x.resize(1 + SLOTS, 0.0);
        let (mut means, mut variances) = (splat(simd, 0.0), splat(simd, 0.0));
        for term in terms {
            let priors = self.state.priors(simd, tuning, term, moment);
            let (entry, start) = (self.blocks.entry(term.id), self.cross.len());
            self.places.push(entry.index());
            let block = entry
                .or_insert_with(|| Block::new(term.id != SHARED.id && self.lanes < MOST_LANES / 2));
            self.lanes -= if block.size() > 0 { block.lanes() } else { 0 };
            block.update(simd, priors, context.dense.len(), now);
            self.lanes += block.lanes();
            let x = &self.x[..block.size()];
            self.cross.resize(start + x.len(), Lanes::ZERO);
            let (mut mean, mut variance) = block.project(simd, x, &mut self.cross[start..]);
            block.calibrate(x, variance, load(simd, &self.state.weights));

            for feature in &context.sparse {
                let entry = self.slopes.entry(slope_id(term, feature));
                self.places.push(entry.index());
                let is_new = matches!(entry, indexmap::map::Entry::Vacant(_));
                self.state.common += f64::from(u8::from(is_new && term.id == SHARED.id));
                let slope = entry.or_insert(Slope { last: -1.0, ..Default::default() });
                let own = priors.aged_slope(slope, now);
                *slope = Slope { mean: *own.0, variance: *own.1, last: now };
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
        let (simd, mut cross) = (residual.simd, &mut self.cross[..]);
        for (term, places) in terms.iter().zip(self.places.chunks(1 + context.sparse.len())) {
            let (residual, precision) =
                (residual * (1.0 / term.factor), precision * (term.factor * term.factor));
            let (block, own);
            block = &mut self.blocks[places[0]];
            (own, cross) = cross.split_at_mut(block.size());
            block.learn(own, residual, precision);
            for (feature, &place) in context.sparse.iter().zip(&places[1..]) {
                let slope = &mut self.slopes[place];
                let cross = load(simd, &slope.variance) * feature.value;
                learn_alone(&mut slope.mean, &mut slope.variance, cross, residual, precision);
            }
        }
    }

    pub fn save(&self) -> saved::Effects {
        saved::Effects {
            lanes: self.state.clone(),
            blocks: table::save(&self.blocks, Block::save),
            slopes: table::save(&self.slopes, Clone::clone),
        }
    }

    pub fn restore(saved: saved::Effects) -> Result<Self> {
        let mut effects =
            Self { slopes: saved.slopes.into_iter().collect(), ..Self::from_state(saved.lanes) };
        for (id, block) in saved.blocks {
            let block = Block::restore(block)?;
            effects.lanes += block.lanes();
            effects.blocks.insert(id, block);
        }
        Ok(effects)
    }
}
