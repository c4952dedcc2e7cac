//! Walls, such as a limit beyond which every request fails.
//!
//! The model would take one for a leap of the baseline, and walk over it. So after a loss far worse
//! than expected, the guess steps back, and the place where it was is kept as a *refuge*. If the
//! losses then stay high, the refuge is played once. Only that can tell a wall from a leap.

use serde::{Deserialize, Serialize};

use super::search::Search;
use crate::constants::constants;

constants! {
    WALLS: Tuning {
        /// A loss is as before if it has kept less than this share of the excess.
        as_before: 0.25,
        /// A position is unusually far if its squared distance is this many times the usual one.
        far: 1.5,
    }
}

/// The high losses in a row, for each knob, after which the refuge is played.
const PATIENCE: u64 = 6;
/// It is forgotten after this many low ones with no setback.
const CALM: u64 = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Walls(pub Option<Refuge>);

pub enum Advice {
    GoOn,
    /// To the recent positions.
    StepBack,
    /// The loss was high only out there, so go no farther than this.
    KeepWithin(f64),
    PlayRefuge,
}

/// Losses below this are as they were before that setback.
pub fn bar(loss: f64, excess: f64) -> f64 {
    loss - (1.0 - WALLS.as_before) * excess
}

impl Walls {
    /// Takes in the loss at that offset from the centre, with its `excess` if it was a setback.
    #[inline(always)]
    pub fn advise(
        &mut self,
        search: &Search,
        offset: &[f64],
        loss: f64,
        excess: Option<f64>,
    ) -> Advice {
        match (&self.0, excess) {
            (None, None) => Advice::GoOn,
            _ => self.review(search, offset, loss, excess),
        }
    }

    #[cold]
    fn review(
        &mut self,
        search: &Search,
        offset: &[f64],
        loss: f64,
        excess: Option<f64>,
    ) -> Advice {
        if let Some(excess) =
            excess.filter(|_| self.0.as_ref().is_none_or(|refuge| refuge.high == 0))
        {
            let each = search.centre.iter().zip(offset).zip(&search.recent);
            let square: f64 =
                each.map(|((centre, offset), recent)| (centre + offset - recent).powi(2)).sum();
            let bar = bar(loss, excess);
            let radius = (square > WALLS.far * search.spread).then(|| 0.5 * square.sqrt());
            let (position, bar) = match self.0.take() {
                Some(old) => (old.position, old.bar.min(bar)),
                None => (search.recent.clone(), bar),
            };
            self.0 = Some(Refuge { position, bar, radius, high: 1, low: 0 });
            return Advice::StepBack;
        }
        let Some(refuge) = &mut self.0 else { return Advice::GoOn };
        let (patience, high) = (PATIENCE * (offset.len() as u64 + 2), refuge.high);
        if loss >= refuge.bar {
            refuge.high = high.saturating_add(1);
            return match refuge.high == patience {
                true => Advice::PlayRefuge,
                false => Advice::GoOn,
            };
        }
        (refuge.high, refuge.low) = (0, refuge.low.saturating_add(1));
        let radius = refuge.radius.take().filter(|_| high == 1);
        if refuge.low > CALM {
            self.0 = None;
        }
        radius.map_or(Advice::GoOn, Advice::KeepWithin)
    }
}
