//! Several members of a pool playing one round each, side by side.
//!
//! Members are independent, so once it is known who plays which round of a fixed sequence of
//! losses, they can play in any order and on any thread, with the same results.

use crate::combine::scale_direction::{Product, ScaleDirection};
use crate::error::Result;
use crate::learner::capabilities::Trace;
use crate::learner::{Feedback, Learner, Outcome};
use crate::learners::exp_weights::ExponentialWeights;
use crate::learners::exp_weights::round::{self, Turn};
use crate::learners::gradient::PerturbedGradient;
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

/// A learner and room for its play.
type WithPlay<'a, L> = (&'a mut L, &'a mut [Lanes]);

/// Where every member is a scale times the same kind of direction, their stages are interleaved.
pub enum Team<'a> {
    Weights(Vec<Scaled<'a>>, Vec<Turn<'a>>),
    Perturbed(Vec<Scaled<'a>>, Vec<WithPlay<'a, PerturbedGradient>>),
    Plain(Vec<WithPlay<'a, dyn Learner>>, Feedback),
}

pub struct Scaled<'a> {
    product: Product,
    scale: &'a mut dyn Learner,
    action: &'a mut [Lanes],
    play: &'a mut [Lanes],
    loss: f64,
    slope: [Lanes; 1],
}

impl<'a> Team<'a> {
    pub fn new(members: Vec<WithPlay<'a, dyn Learner>>, feedback: Feedback) -> Self {
        if all_scale::<ExponentialWeights>(&members) {
            let (scales, directions) = take_apart(members);
            Self::Weights(
                scales,
                directions.into_iter().map(|(one, play)| Turn::new(one, play)).collect(),
            )
        } else if all_scale::<PerturbedGradient>(&members) {
            let (scales, directions) = take_apart(members);
            Self::Perturbed(scales, directions)
        } else {
            Self::Plain(members, feedback)
        }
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
            Self::Weights(scales, turns) => {
                let (scales, turns) = (&mut scales[..count], &mut turns[..count]);
                round::draw(simd, turns);
                play_scales(simd, scales, turns.iter().map(|turn| &*turn.action), opponent)?;
                for (turn, scaled) in turns.iter_mut().zip(scales) {
                    turn.loss = scaled.loss;
                }
                round::learn(simd, turns);
            }
            Self::Perturbed(scales, directions) => {
                let (scales, directions) = (&mut scales[..count], &mut directions[..count]);
                for (direction, play) in &mut *directions {
                    direction.perturb(simd, play);
                }
                play_scales(simd, scales, directions.iter().map(|(_, play)| &**play), opponent)?;
                for ((direction, play), scaled) in directions.iter_mut().zip(scales) {
                    direction.descend(simd, play, scaled.loss);
                }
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
            }
        }
        Ok(())
    }
}

fn all_scale<D: Learner>(members: &[WithPlay<dyn Learner>]) -> bool {
    members.iter().all(|(member, _)| {
        member.downcast::<ScaleDirection>().is_some() && member.parts()[1].downcast::<D>().is_some()
    })
}

fn take_apart<'a, D: Learner>(
    members: Vec<WithPlay<'a, dyn Learner>>,
) -> (Vec<Scaled<'a>>, Vec<WithPlay<'a, D>>) {
    let parts = |(member, play): WithPlay<'a, dyn Learner>| {
        let (product, [scale, direction], [action, play, direction_play]) =
            member.downcast_mut::<ScaleDirection>()?.take_apart(play);
        let scaled =
            Scaled { product, scale: &mut **scale, action, play, loss: 0.0, slope: [Lanes::ZERO] };
        Some((scaled, (direction.downcast_mut()?, direction_play)))
    };
    members.into_iter().filter_map(parts).unzip()
}

/// Plays the scales' whole round, and leaves in each `loss` that of its direction.
#[inline(always)]
fn play_scales<'a, S: Simd>(
    simd: S,
    scales: &mut [Scaled],
    directions: impl Iterator<Item = &'a [Lanes]>,
    opponent: &mut impl Opponent,
) -> Result<()> {
    for Scaled { scale, play, .. } in &mut *scales {
        scale.draw(play)?;
    }
    for (index, (Scaled { product, action, play, loss, slope, .. }, direction)) in
        scales.iter_mut().zip(directions).enumerate()
    {
        let width = action.len();
        unrolled!(width in [1] => {
            product.multiply(simd, &mut action[..width], &direction[..width], play);
            *loss = dot(simd, &opponent.loss_vector(index)[..width], &action[..width]);
        });
        slope[0][0] = product.slope(*loss, play);
    }
    for Scaled { scale, play, slope, .. } in &mut *scales {
        scale.settle(play, Outcome::Gradient(slope))?;
    }
    for (index, Scaled { product, scale, action, play, loss, slope }) in
        scales.iter_mut().enumerate()
    {
        opponent.record(simd, index, action, *loss, product.trace(*scale, play));
        *loss = product.direction_loss(slope[0][0]);
    }
    Ok(())
}
