//! How the best action u = -m of an environment moves, or its click rates, or a bowl's optimum.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;

use super::clicks::Rates;
use super::sequence::{Block, block_rows};
use crate::error::{Result, ensure, within};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed};
use crate::math::vector::*;

#[derive(Clone, Debug)]
pub struct Path {
    pub dim: usize,
    pub horizon: u64,
    pub seed: Seed,
    pub switches: u64,
    /// The switches' rounds, unless they are equally spaced.
    rounds: Option<Arc<[u64]>>,
    motion: Motion,
}

pub const PACES: RangeInclusive<f64> = 0.0..=1e15;

/// When the switches come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Times {
    #[default]
    Regular,
    Random,
}

/// What follows a switch.
#[derive(Clone, Copy, Debug)]
pub enum Jump {
    /// A uniform unit vector.
    Redraw,
    /// A uniform one of those whose entries all have one size.
    Corner,
    Flip,
    /// Click rates, in place of a unit vector.
    Rates(Rates),
}

#[derive(Clone, Debug)]
enum Motion {
    Switches(Jump),
    /// A walk cannot be entered midway, so its place at the start of some blocks is remembered.
    Walk {
        step: f64,
        places: Arc<Mutex<BTreeMap<u64, Vec<Lanes>>>>,
    },
    Rotation {
        turns: f64,
    },
}

/// A walk remembers this many evenly spread places, and those near where it was last read.
const LANDMARKS: u64 = 128;

impl Path {
    pub fn switching(
        dim: usize,
        horizon: u64,
        seed: Seed,
        count: u64,
        times: Times,
        jump: Jump,
    ) -> Result<Self> {
        let random = times == Times::Random;
        within(
            "switches",
            count,
            0..=(horizon - 1).min(if random { 10_000_000 } else { u64::MAX }),
        )?;
        let rounds = random.then(|| {
            let mut stream = seed.stream(Role::SwitchRounds);
            let room = horizon - count;
            let mut slots: Vec<u64> = (0..count)
                .map(|_| ((stream.uniform() * room as f64) as u64).min(room - 1))
                .collect();
            slots.sort_unstable();
            slots.iter().zip(1..).map(|(slot, rank)| slot + rank).collect()
        });
        Ok(Self { dim, horizon, seed, switches: count, rounds, motion: Motion::Switches(jump) })
    }

    /// Each round takes a step of length sqrt(2 pace / T) in a random direction, and renormalises.
    /// A switch redraws the place.
    pub fn walking(self, pace: f64) -> Result<Self> {
        let Self { dim, horizon, .. } = self;
        ensure!(dim > 1, "dim must be at least 2 for the optimum to drift");
        // Starting late means walking there first, which must not take minutes.
        within(
            "horizon, for a random walk in this dim,",
            horizon,
            1..=1_000_000_000 / width(dim) as u64,
        )?;
        let step = (2.0 * within("pace", pace, PACES)? / horizon as f64).sqrt();
        Ok(Self { motion: Motion::Walk { step, places: Arc::default() }, ..self })
    }

    pub fn rotation(dim: usize, horizon: u64, seed: Seed, turns: f64) -> Result<Self> {
        ensure!(dim > 1, "dim must be at least 2 for the optimum to rotate");
        let turns = within("turns", turns, -1e9..=1e9)?;
        Ok(Self {
            dim,
            horizon,
            seed,
            switches: 0,
            rounds: None,
            motion: Motion::Rotation { turns },
        })
    }

    /// As [`super::sequence::Sequence::approach`].
    pub fn approach(&self, round: u64) -> bool {
        let Some(index) = self.waypoint(round) else { return true };
        self.fill(index, 1, &mut Block::new(self.dim));
        false
    }

    /// A block to walk to on the way to that round, unless the round is near a known place.
    fn waypoint(&self, round: u64) -> Option<u64> {
        let Motion::Walk { places, .. } = &self.motion else { return None };
        let rows = block_rows(self.dim);
        let (index, stride) = (round / rows as u64, ((1 << 20) / (rows * width(self.dim))) as u64);
        let places = places.lock().unwrap_or_else(PoisonError::into_inner);
        let known = places.range(..=index).next_back().map_or(0, |(&known, _)| known);
        Some(known + stride).filter(|&waypoint| waypoint < index)
    }

    /// The first round of that stretch. One past the last, it is the horizon.
    pub fn stretch_start(&self, stretch: u64) -> u64 {
        match &self.rounds {
            Some(rounds) if stretch > 0 => {
                rounds.get(stretch as usize - 1).copied().unwrap_or(self.horizon)
            }
            _ => (u128::from(stretch) * u128::from(self.horizon))
                .div_ceil(u128::from(self.switches + 1)) as u64,
        }
    }

    fn stretch_of(&self, round: u64) -> u64 {
        match &self.rounds {
            Some(rounds) => rounds.partition_point(|&start| start <= round) as u64,
            None => {
                (u128::from(round) * u128::from(self.switches + 1) / u128::from(self.horizon))
                    as u64
            }
        }
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, simd: S, index: u64, out: &mut [Lanes]) {
        self.seed.at(index).stream(Role::LossMean).unit_vector(simd, self.dim, out);
    }

    /// Writes `bests` and `best_of` for the first `len` rows of that block.
    pub fn fill(&self, index: u64, len: usize, block: &mut Block) {
        vectorized!(simd => self.fill_bests(simd, index, len, block));
    }

    #[inline(always)]
    fn fill_bests<S: Simd>(&self, simd: S, index: u64, len: usize, block: &mut Block) {
        let first = index * block_rows(self.dim) as u64;
        if let Motion::Switches(jump) = self.motion {
            return self.fill_stretches(simd, first, len, jump, block);
        }
        block.bests.resize(block.rows.len(), Lanes::ZERO);
        block.best_of.iter_mut().zip(0..).for_each(|(best, row)| *best = row);
        match &self.motion {
            Motion::Walk { step, places } => self.fill_walk(simd, index, *step, places, block),
            Motion::Rotation { turns } => self.fill_rotation(simd, first, len, *turns, block),
            Motion::Switches(_) => {}
        }
    }

    #[inline(always)]
    fn fill_stretches<S: Simd>(
        &self,
        simd: S,
        first: u64,
        len: usize,
        jump: Jump,
        block: &mut Block,
    ) {
        let (mut row, first_stretch) = (0, self.stretch_of(first));
        let is_known = block.first_stretch.replace(first_stretch) == Some(first_stretch);
        for slot in 0..len {
            let stretch = first_stretch + slot as u64;
            block.bests.resize((slot + 1) * block.width, Lanes::ZERO);
            if slot > 0 || !is_known {
                let best = &mut block.bests[slot * block.width..];
                match jump {
                    Jump::Rates(rates) => {
                        rates.fill(self.seed, stretch, &mut flat_mut(best)[..self.dim])
                    }
                    _ => {
                        self.draw(simd, if matches!(jump, Jump::Flip) { 0 } else { stretch }, best)
                    }
                }
                match jump {
                    Jump::Flip if stretch % 2 == 1 => scale(simd, best, -1.0),
                    Jump::Corner => set_signs(best, self.dim),
                    _ => {}
                }
            }
            let end = (self.stretch_start(stretch + 1) - first).min(len as u64) as usize;
            block.best_of[row..end].fill(slot as u32);
            row = end;
            if row == len {
                break;
            }
        }
    }

    #[inline(always)]
    fn fill_walk<S: Simd>(
        &self,
        simd: S,
        index: u64,
        step: f64,
        places: &Mutex<BTreeMap<u64, Vec<Lanes>>>,
        block: &mut Block,
    ) {
        let mut places = places.lock().unwrap_or_else(PoisonError::into_inner);
        let mut known = (0, zeros(self.dim));
        match places.range(..=index).next_back() {
            Some((&from, place)) => known = (from, place.clone()),
            None => self.draw(simd, 0, &mut known.1),
        }
        let (from, mut place) = known;
        let spacing = (self.horizon / block_rows(self.dim) as u64).div_ceil(LANDMARKS).max(1);
        let mut round = from * block_rows(self.dim) as u64;
        let mut coming = self.stretch_of(round) + 1;
        let mut switch = self.stretch_start(coming);
        for walked in from..=index {
            // The block first holds the steps, and each is then swapped for the place before it.
            self.seed.at(walked).stream(Role::Steps).unit_rows(simd, self.dim, &mut block.bests);
            for best in block.bests.chunks_exact_mut(block.width) {
                blend(simd, step, best, 1.0, &place);
                scale(simd, best, INSIDE / norm(simd, best));
                round += 1;
                if round == switch {
                    self.draw(simd, coming, best);
                    coming += 1;
                    switch = self.stretch_start(coming);
                }
                best.swap_with_slice(&mut place);
            }
            if walked == index || (walked + 1) % spacing == 0 {
                places.insert(walked + 1, place.clone());
            }
        }
        if places.len() as u64 > LANDMARKS + 64 {
            places.retain(|&kept, _| kept % spacing == 0 || kept.abs_diff(index) < 16);
        }
    }

    #[inline(always)]
    fn fill_rotation<S: Simd>(
        &self,
        simd: S,
        first: u64,
        len: usize,
        turns: f64,
        block: &mut Block,
    ) {
        let (mut start, mut across) = (zeros(self.dim), zeros(self.dim));
        self.draw(simd, 0, &mut start);
        self.draw(simd, 1, &mut across);
        let overlap = dot(simd, &start, &across);
        add_scaled(simd, &mut across, -overlap, &start);
        let per_length = INSIDE / norm(simd, &across);
        for (best, round) in
            block.bests.chunks_exact_mut(block.width).zip(first..first + len as u64)
        {
            let (sin, cos) =
                libm::sincos(TAU * (turns * round as f64 / self.horizon as f64).fract());
            set_scaled(simd, best, cos, &start);
            add_scaled(simd, best, sin * per_length, &across);
        }
    }
}

/// Keeps only the signs of a vector, as a unit vector.
#[inline(always)]
pub fn set_signs(vector: &mut [Lanes], dim: usize) {
    let size = INSIDE / (dim as f64).sqrt();
    flat_mut(vector)[..dim].iter_mut().for_each(|entry| *entry = size.copysign(*entry));
}
