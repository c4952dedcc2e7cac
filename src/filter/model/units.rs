//! From an action to the row that a bank takes, with or without an offset.

use serde::{Deserialize, Serialize};

use crate::filter::bank::{FilterBank, Input};
use crate::filter::history::{Observation, Prediction, Source};
use crate::filter::{Form, NARROW};
use crate::math::lanes::*;
use crate::math::smaller;

/// A listed feature this many times its usual square is taken for a mistake, and its round is left
/// out. One that recurs raises the usual square.
const ABSURD_FEATURE: f64 = 400.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Units {
    /// Taken from each feature, where there is an offset to make up for it.
    pub centres: Vec<f64>,
    /// One over each feature's usual square about its centre.
    pub shape: Vec<f64>,
    /// Room for a row as a bank takes it, and for the presence of its features.
    #[serde(skip)]
    row: Vec<f64>,
    #[serde(skip)]
    presence: Vec<Lanes>,
}

impl Units {
    pub fn new(centres: Vec<f64>, shape: Vec<f64>) -> Self {
        Self { row: vec![1.0; shape.len() + 1], presence: zeros(shape.len()), centres, shape }
    }

    /// Without an offset, a feature is not centred.
    pub fn shape_for(&self, index: usize, has_offset: bool) -> f64 {
        let (shape, centre) = (self.shape[index], self.centres[index]);
        if has_offset { shape } else { shape / (1.0 + shape * centre * centre) }
    }

    pub fn shapes_for(&self, has_offset: bool) -> Vec<f64> {
        (0..self.shape.len()).map(|index| self.shape_for(index, has_offset)).collect()
    }

    pub fn new_bank(&self, form: Form, has_offset: bool) -> FilterBank {
        FilterBank::new(form, self.shapes_for(has_offset), has_offset)
    }

    /// The action zero, as a bank with an offset takes it.
    pub fn zero(&self) -> Vec<f64> {
        self.centres.iter().map(|centre| -centre).chain([1.0]).collect()
    }

    #[inline(always)]
    pub fn row(&mut self, action: &[f64], has_offset: bool) -> &[f64] {
        for ((feature, entry), centre) in self.row.iter_mut().zip(action).zip(&self.centres) {
            *feature = if has_offset { entry - centre } else { *entry };
        }
        &self.row[..action.len() + usize::from(has_offset)]
    }

    pub fn is_absurd(&self, Observation { action, source, .. }: Observation) -> bool {
        let units = self.centres.iter().zip(&self.shape);
        let squares = action
            .iter()
            .zip(units)
            .map(|(entry, (centre, shape))| (entry - centre).powi(2) * shape);
        source == Source::List && squares.fold(false, |any, square| any | (square > ABSURD_FEATURE))
    }

    /// Also returns whether the losses have outgrown the bank.
    #[inline(never)]
    pub fn feed(
        &mut self,
        bank: &mut FilterBank,
        one: Observation,
        tail_limit: f64,
    ) -> (Prediction, bool) {
        let Observation { action, loss, round, source } = one;
        vectorized!(simd => {
            if self.is_absurd(one) {
                return Default::default();
            }
            let size = self.row(action, bank.has_offset()).len();
            // In a ball every feature is present in every action, and in a wide box too many are.
            let are_few = source == Source::List || source == Source::Box && action.len() <= NARROW;
            let presence = are_few.then(|| {
                for ((presence, entry), shape) in flat_mut(&mut self.presence).iter_mut().zip(action).zip(&self.shape) {
                    *presence = smaller(entry * entry * shape, 1.0);
                }
                &self.presence[..]
            });
            bank.learn(simd, Input { x: &self.row[..size], presence, loss, round, tail_limit })
        })
    }
}
