//! The product of a scale and a direction (Algorithm 2; van der Hoeven, Cutkosky and Luo, 2020).
//!
//! The action is v * beta / B, where B is the direction's largest norm. So the scale learner's
//! ceiling bounds the action, and its gradient <l, beta> / B is no larger than |l|: it works
//! unchanged with any direction, and its budget is the whole learner's.

use std::ops::Range;

use serde::Deserialize;

use super::{Given, Parts, check_size, draw_all, settle_all};
use crate::error::{Error, Result, ensure};
use crate::learner::capabilities::{Capabilities, Observe, Trace};
use crate::learner::{Declaration, Feedback, Learner, Outcome, Part, exactly};
use crate::math::lanes::*;
use crate::math::vector::{INSIDE, dot, scale, set_scaled};
use crate::player::LONGEST_GRADIENT;
use crate::saved;
use crate::sets::ActionSet;

const SCALE: usize = 0;
const DIRECTION: usize = 1;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    scale: Given,
    direction: Given,
}

impl Settings {
    pub fn build(self, given: &dyn Parts) -> Result<ScaleDirection> {
        let scale = Declaration { dim: 1, feedback: Feedback::Gradient, ..Declaration::default() };
        let direction = Declaration { max_norm: Some(1.0), ..Declaration::default() };
        ScaleDirection::new(given.one(&self.scale, scale)?, given.one(&self.direction, direction)?)
    }
}

#[derive(Clone)]
pub struct ScaleDirection {
    parts: [Part; 2],
    declaration: Declaration,
    /// Where the parts' plays lie, after the action.
    places: [Range<usize>; 2],
    product: Product,
}

/// The arithmetic between the parts and the whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct Product {
    /// B, and one over it.
    longest: f64,
    shrink: f64,
    /// Played in place of a scale of zero.
    nudge: f64,
}

impl Product {
    /// Our own scale learners have a floor. Another's zero is nudged, so that it can be divided by.
    #[inline(always)]
    fn size(self, scale: &[Lanes]) -> f64 {
        if scale[0][0].abs() > 1e-150 { scale[0][0] } else { self.nudge }
    }

    #[inline(always)]
    pub fn multiply<S: Simd>(
        self,
        simd: S,
        action: &mut [Lanes],
        direction: &[Lanes],
        scale: &[Lanes],
    ) {
        set_scaled(simd, action, self.size(scale) * self.shrink, direction);
    }

    /// The scale's gradient.
    #[inline(always)]
    pub fn slope(self, loss: f64, scale: &[Lanes]) -> f64 {
        // A lipschitz keeps it far below this. Without one, a tiny scale could make it infinite.
        (loss / self.size(scale)).clamp(-LONGEST_GRADIENT, LONGEST_GRADIENT)
    }

    #[inline(always)]
    pub fn direction_loss(self, slope: f64) -> f64 {
        slope * self.longest
    }

    #[inline(always)]
    pub fn trace(self, scale: &dyn Learner, play: &[Lanes]) -> Trace {
        Trace { member: 0, scale: self.size(play) * self.shrink, wealth: scale.trace(play).wealth }
    }
}

impl ScaleDirection {
    pub fn new(scale: Part, direction: Part) -> Result<Self> {
        let (declaration, places, product) = Default::default();
        Self { parts: [scale, direction], declaration, places, product }.checked()
    }

    pub fn direction(&self) -> &dyn Learner {
        &*self.parts[DIRECTION]
    }

    /// The scale and the direction, and the action and their plays within `play`.
    pub fn take_apart<'a>(
        &mut self,
        play: &'a mut [Lanes],
    ) -> (Product, &mut [Part; 2], [&'a mut [Lanes]; 3]) {
        (self.product, &mut self.parts, split(&self.places, play))
    }

    pub fn restore(parts: Vec<Part>) -> Result<Self> {
        let [scale, direction] = exactly(parts)?;
        Self::new(scale, direction)
    }

    fn checked(mut self) -> Result<Self> {
        check_size(&self.parts)?;
        let [scale, direction] = self.parts.each_ref().map(|part| part.declaration());
        if scale.dim != 1 || scale.feedback != Feedback::Gradient {
            return Err(Error::Type(format!(
                "scale must take gradient feedback in one dimension, as KT and ONS do, but this \
                 one takes {} feedback in {}",
                scale.feedback.name(),
                scale.dim
            )));
        }
        if direction.feedback == Feedback::Full {
            return Err(Error::Type(
                "direction must take bandit or gradient feedback, not full".into(),
            ));
        }
        let Some(longest) = direction.max_norm else {
            return Err(Error::Value("direction must declare a finite max_norm".into()));
        };
        if let (Some(allowed), Some(needed)) = (scale.lipschitz, direction.lipschitz) {
            ensure!(
                allowed <= needed,
                "scale has lipschitz = {allowed:?} but direction has only {needed:?}; give both \
                 the same"
            );
        }
        let middle = width(direction.dim) + scale.play_len;
        self.places = [width(direction.dim)..middle, middle..middle + direction.play_len];
        // Small enough for the slack in the scale's budget to cover it for ever.
        let affordable = scale
            .budget
            .zip(scale.lipschitz)
            .map_or(1.0, |(budget, lipschitz)| 1e-40 * budget / lipschitz);
        self.product = Product {
            longest: longest / INSIDE,
            shrink: INSIDE / longest,
            nudge: affordable.clamp(1e-150, 1e-100),
        };
        // A scale from zero up can only shrink a box towards zero, or stretch it.
        let action_set = match (scale.action_set.bounds(), direction.action_set.bounds()) {
            (Some(scales), Some(bounds)) if scales.low[0] == 0.0 && bounds.contains_zero() => {
                bounds.scaled(scales.high[0] / longest)
            }
            _ => ActionSet::up_to(scale.max_norm),
        };
        self.declaration = Declaration {
            dim: direction.dim,
            feedback: direction.feedback,
            action_set,
            max_norm: scale.max_norm,
            budget: scale.budget,
            lipschitz: scale.lipschitz.or(direction.lipschitz),
            play_len: self.places[DIRECTION].end + 1,
            ..Declaration::default()
        };
        Ok(self)
    }
}

#[inline(always)]
fn split<'a>(places: &[Range<usize>; 2], play: &'a mut [Lanes]) -> [&'a mut [Lanes]; 3] {
    let (rest, direction) = play.split_at_mut(places[DIRECTION].start);
    let (action, scale) = rest.split_at_mut(places[SCALE].start);
    [action, scale, direction]
}

impl Learner for ScaleDirection {
    fn name(&self) -> &str {
        "ScaleDirection"
    }

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        draw_all(&mut self.parts, &self.places, play)?;
        let [action, scale, direction] = split(&self.places, play);
        vectorized!(simd => self.product.multiply(simd, action, direction, scale));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let [_, scale, direction] = split(&self.places, play);
        let slope;
        let outcomes = match outcome {
            Outcome::Loss(loss) => {
                slope = [Lanes::first(self.product.slope(loss, scale))];
                [Outcome::Gradient(&slope), Outcome::Loss(self.product.direction_loss(slope[0][0]))]
            }
            Outcome::Gradient(gradient) => {
                let along = vectorized!(simd => dot(simd, gradient, direction));
                slope = [Lanes::first(along * self.product.shrink)];
                [Outcome::Gradient(&slope), outcome]
            }
            _ => [outcome; 2],
        };
        settle_all(&mut self.parts, &self.places, play, |part| outcomes[part])
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let mut size = [Lanes::ZERO];
        self.parts[SCALE].mean(&mut size)?;
        self.parts[DIRECTION].mean(out)?;
        vectorized!(simd => scale(simd, out, size[0][0] * self.product.shrink));
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        Ok(saved::State::ScaleDirection)
    }
}

impl Capabilities for ScaleDirection {
    fn as_observer(&mut self) -> Option<&mut dyn Observe> {
        self.parts[DIRECTION].as_observer()
    }

    fn plays_of_parts(&self, _play: &[Lanes]) -> Vec<(usize, usize)> {
        super::starts(&self.places)
    }

    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.parts
    }

    fn trace(&self, play: &[Lanes]) -> Trace {
        self.product.trace(&*self.parts[SCALE], &play[self.places[SCALE].start..])
    }
}
