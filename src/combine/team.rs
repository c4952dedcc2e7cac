//! Several members of a pool playing one round each, side by side.
//!
//! Members are independent, so once it is known who plays which round of a fixed sequence of
//! losses, they can play in any order and on any thread, with the same results.

use super::scale_direction::{Layout, ScaleDirection};
use crate::direction::exp_weights::ExponentialWeights;
use crate::direction::exp_weights::round::{self, Turn};
use crate::error::Result;
use crate::learner::{Feedback, Learner, Outcome, Trace};
use crate::math::lanes::*;
use crate::math::vector::dot;

/// The other side of the game. Teams call it with the number of a member among their own.
pub trait Opponent {
    /// The loss vector of that member's next round.
    fn loss_vector(&self, member: usize) -> &[Lanes];

    fn record<S: Simd>(
        &mut self,
        simd: S,
        member: usize,
        action: &[Lanes],
        loss: f64,
        trace: Trace,
    );
}

pub enum Team<'a> {
    /// Every member is a scale times exponential weights, whose stages can be interleaved.
    Interleaved(Vec<Scaled<'a>>, Vec<Turn<'a>>),
    Plain(Vec<(&'a mut dyn Learner, &'a mut [Lanes])>, Feedback),
}

pub struct Scaled<'a> {
    layout: Layout,
    scale: &'a mut dyn Learner,
    action: &'a mut [Lanes],
    play: &'a mut [Lanes],
}

impl<'a> Team<'a> {
    /// Each member comes with room for a play.
    pub fn new(members: Vec<(&'a mut dyn Learner, &'a mut [Lanes])>, feedback: Feedback) -> Self {
        let interleaves = members.iter().all(|(member, _)| {
            member.downcast::<ScaleDirection>().is_some()
                && member.parts()[1].downcast::<ExponentialWeights>().is_some()
        });
        if !interleaves {
            return Self::Plain(members, feedback);
        }
        let take_apart = |(member, play): (&'a mut dyn Learner, &'a mut [Lanes])| {
            let (layout, [scale, direction]) =
                member.downcast_mut::<ScaleDirection>()?.take_apart();
            let [action, direction_play, play] = layout.split(play);
            let turn = Turn::new(direction.downcast_mut()?, direction_play);
            Some((Scaled { layout, scale: &mut **scale, action, play }, turn))
        };
        let (scales, turns) = members.into_iter().filter_map(take_apart).unzip();
        Self::Interleaved(scales, turns)
    }

    /// The first `count` members each play a round.
    #[inline(always)]
    pub fn play<S: Simd>(
        &mut self,
        simd: S,
        count: usize,
        opponent: &mut impl Opponent,
    ) -> Result<()> {
        match self {
            Self::Interleaved(scales, turns) => {
                interleave(simd, &mut scales[..count], &mut turns[..count], opponent)
            }
            Self::Plain(members, feedback) => {
                for (member, play) in &mut members[..count] {
                    member.draw(play)?;
                }
                for (index, (member, play)) in members[..count].iter_mut().enumerate() {
                    let vector = opponent.loss_vector(index);
                    let loss = dot(simd, vector, play);
                    member.settle(play, Outcome::linear(*feedback, loss, vector))?;
                    opponent.record(simd, index, play, loss, member.trace(play));
                }
                Ok(())
            }
        }
    }
}

#[inline(always)]
fn interleave<S: Simd>(
    simd: S,
    scales: &mut [Scaled],
    turns: &mut [Turn],
    opponent: &mut impl Opponent,
) -> Result<()> {
    for Scaled { scale, play, .. } in &mut *scales {
        scale.draw(play)?;
    }
    round::draw(simd, turns);
    for (index, (Scaled { layout, action, play, .. }, turn)) in
        scales.iter_mut().zip(&mut *turns).enumerate()
    {
        layout.multiply(simd, action, turn.action, play);
        turn.loss = dot(simd, opponent.loss_vector(index), action);
    }
    for (index, (Scaled { layout, scale, action, play }, turn)) in
        scales.iter_mut().zip(&mut *turns).enumerate()
    {
        let (slope, direction_loss) = layout.divide(turn.loss, play);
        scale.settle(play, Outcome::Gradient(&slope))?;
        opponent.record(simd, index, action, turn.loss, layout.trace(*scale, play));
        turn.loss = direction_loss;
    }
    round::learn(simd, turns);
    Ok(())
}
