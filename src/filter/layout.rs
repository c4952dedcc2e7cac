//! Which filters stand for which kind of change.
//!
//! In few dimensions each kind has a group of eight. In many, a filter costs more and takes longer
//! to tell from its neighbours, so all kinds share one group.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::NARROW;
use crate::math::lanes::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Restart,
    Jump,
    Drift,
    Wander,
}

pub const MOST_GROUPS: usize = 4;
const CHANGES: [Change; 4] = [Change::Restart, Change::Jump, Change::Drift, Change::Wander];

/// How many filters there are of each of [`CHANGES`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout([usize; 4]);

/// The filters of one kind.
#[derive(Clone)]
pub struct Kind {
    pub group: usize,
    pub lanes: Range<usize>,
}

impl Kind {
    #[inline(always)]
    pub fn mask<S: Simd>(&self, simd: S) -> Mask<S> {
        Mask::from_bitmask(simd, (1 << self.lanes.end) - (1 << self.lanes.start))
    }
}

impl Layout {
    pub fn new(dim: usize, has_offset: bool) -> Self {
        Self(match (dim <= NARROW, has_offset) {
            (true, false) => [8, 8, 8, 0],
            (true, true) => [8, 8, 8, 8],
            (false, false) => [4, 0, 4, 0],
            (false, true) => [4, 0, 2, 2],
        })
    }

    #[inline(always)]
    pub fn is_full(self) -> bool {
        self.0[1] > 0
    }

    #[inline(always)]
    pub fn has_offset(self) -> bool {
        self.0[3] > 0
    }

    pub fn groups(self) -> usize {
        self.0.iter().sum::<usize>() / LANES
    }

    /// Jumps that have no filters of their own share those of restarts.
    #[inline(always)]
    pub fn kind(self, change: Change) -> Kind {
        let index = if change == Change::Jump && !self.is_full() { 0 } else { change as usize };
        let first: usize = self.0[..index].iter().sum();
        Kind { group: first / LANES, lanes: first % LANES..first % LANES + self.0[index] }
    }

    /// The kinds whose filters are not born for a switch.
    #[inline(always)]
    pub fn lasting(self) -> &'static [Change] {
        &CHANGES[2..3 + usize::from(self.has_offset())]
    }
}
