//! Learners made of other learners.

mod iterate_adding;
mod scale_direction;
pub mod team;
mod uniform_sampling;

pub use iterate_adding::IterateAdding;
pub use scale_direction::ScaleDirection;
pub use uniform_sampling::UniformSampling;

use std::ops::Range;

use crate::error::{Error, LARGEST_FOOTPRINT, Result, ensure, within};
use crate::learner::{Declaration, Outcome, Part};
use crate::math::lanes::*;
use crate::math::vector::add_scaled;

pub const MOST_MEMBERS: usize = 4096;

/// What learners that share their rounds or their losses promise together, but for `max_norm` and
/// `play_len`, which are the first's. The total loss is the sum of theirs, and so is the budget.
fn declare_together(members: &[Part]) -> Result<Declaration> {
    within("the number of learners", members.len(), 1..=MOST_MEMBERS)?;
    check_size(members)?;
    let all: Vec<_> = members.iter().map(|member| member.declaration()).collect();
    let first = all[0];
    for (index, other) in all.iter().enumerate() {
        ensure!(
            other.dim == first.dim,
            "learners must share one dim, but learners[0] has {} and learners[{index}] has {}",
            first.dim,
            other.dim
        );
        if other.feedback != first.feedback {
            return Err(Error::Type(format!(
                "learners must take the same kind of feedback, but learners[0] takes {} and \
                 learners[{index}] takes {}",
                first.feedback.name(),
                other.feedback.name()
            )));
        }
    }
    Ok(Declaration {
        budget: all.iter().map(|one| one.budget).sum(),
        lipschitz: all.iter().filter_map(|one| one.lipschitz).reduce(f64::min),
        ..first
    })
}

/// For members of which one plays each round. A play is that member's, and one lane more.
pub fn declare_sampled(members: &[Part]) -> Result<Declaration> {
    let (together, all) =
        (declare_together(members)?, || members.iter().map(|member| member.declaration()));
    Ok(Declaration {
        max_norm: all().try_fold(0.0, |longest: f64, one| Some(longest.max(one.max_norm?))),
        play_len: 1 + all().map(|one| one.play_len).fold(0, usize::max),
        ..together
    })
}

fn check_size(parts: &[Part]) -> Result<()> {
    fn depth(parts: &[Part]) -> usize {
        parts.iter().map(|part| 1 + depth(part.parts())).max().unwrap_or(0)
    }
    within(
        "the floats that the parts hold together",
        parts.iter().map(|part| part.footprint()).sum(),
        0..=LARGEST_FOOTPRINT,
    )?;
    within("the depth to which learners are nested", depth(parts), 0..=16).map(drop)
}

/// Draws every part's play, or none: if a user's part fails, the earlier draws are cancelled.
#[inline(always)]
fn draw_all(parts: &mut [Part], places: &[Range<usize>], play: &mut [Lanes]) -> Result<()> {
    for (index, place) in places.iter().enumerate() {
        if let Err(error) = parts[index].draw(&mut play[place.clone()]) {
            for (part, place) in parts[..index].iter_mut().zip(places) {
                part.settle(&mut play[place.clone()], Outcome::Cancelled)?;
            }
            return Err(error);
        }
    }
    play[places[places.len() - 1].end][0] = 0.0;
    Ok(())
}

/// Settles every part's play. The lane after the last counts those settled, so that if a user's
/// part fails and the call is repeated, none learns twice.
#[inline(always)]
fn settle_all<'a>(
    parts: &mut [Part],
    places: &[Range<usize>],
    play: &mut [Lanes],
    outcome: impl Fn(usize) -> Outcome<'a>,
) -> Result<()> {
    let counter = places[places.len() - 1].end;
    for index in play[counter][0] as usize..parts.len() {
        if let Err(error) = parts[index].settle(&mut play[places[index].clone()], outcome(index)) {
            play[counter][0] = index as f64;
            return Err(error);
        }
    }
    Ok(())
}

pub fn weighted_mean(
    parts: &[Part],
    weights: impl Iterator<Item = f64>,
    out: &mut [Lanes],
) -> Result<()> {
    out.fill(Lanes::ZERO);
    let mut own = out.to_vec();
    for (part, weight) in parts.iter().zip(weights) {
        part.mean(&mut own)?;
        vectorized!(simd => add_scaled(simd, out, weight, &own));
    }
    Ok(())
}
