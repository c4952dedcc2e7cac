//! The product of a scale and a direction (Algorithm 2; van der Hoeven, Cutkosky and Luo, 2020).
//!
//! The action is v * beta / B, where B is the direction's largest norm. So the scale learner's
//! ceiling bounds the action, and its gradient <l, beta> / B is no larger than |l|: it works
//! unchanged with any direction, and its budget is the whole learner's.

use crate::error::{Error, Result, ensure};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome, Part, Trace};
use crate::math::lanes::*;
use crate::math::vector::{INSIDE, scale, set_scaled};

const SCALE: usize = 0;
const DIRECTION: usize = 1;

#[derive(Clone)]
pub struct ScaleDirection {
    parts: [Part; 2],
    layout: Layout,
}

/// A play is the action, the direction's play and the scale's play.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    declaration: Declaration,
    scale_start: usize,
    /// 1 / B
    shrink: f64,
}

impl Layout {
    fn of([scale, direction]: &[Part; 2]) -> Result<Self> {
        let (name, scale, direction) = (scale.name(), scale.declaration(), direction.declaration());
        if scale.dim != 1 || scale.feedback != Feedback::Gradient {
            return Err(Error::Type(format!(
                "scale must take gradient feedback in one dimension, as KT and ONS do; this {name} \
                 takes {} feedback in {}",
                scale.feedback.name(),
                scale.dim
            )));
        }
        let Some(reach) = direction.max_norm else {
            return Err(Error::Value("direction must declare a finite max_norm".into()));
        };
        if let (Some(allowed), Some(needed)) = (scale.lipschitz, direction.lipschitz) {
            ensure!(
                allowed <= needed,
                "scale has lipschitz = {allowed:?} but direction has only {needed:?}; give both the same"
            );
        }
        let scale_start = width(direction.dim) + direction.play_len;
        let declaration = Declaration {
            dim: direction.dim,
            feedback: direction.feedback,
            lipschitz: scale.lipschitz.or(direction.lipschitz),
            play_len: scale_start + scale.play_len,
            ..scale
        };
        Ok(Self { declaration, scale_start, shrink: INSIDE / reach })
    }

    #[inline(always)]
    pub(super) fn split<'a>(&self, play: &'a mut [Lanes]) -> [&'a mut [Lanes]; 3] {
        let (rest, scale) = play.split_at_mut(self.scale_start);
        let (action, direction) = rest.split_at_mut(width(self.declaration.dim));
        [action, direction, scale]
    }

    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        action: &mut [Lanes],
        direction: &[Lanes],
        scale: &[Lanes],
    ) {
        set_scaled(simd, action, scale[0][0] * self.shrink, direction);
    }

    /// The scale's gradient and the direction's loss.
    #[inline(always)]
    pub(super) fn divide(&self, loss: f64, scale: &[Lanes]) -> ([Lanes; 1], f64) {
        let mut slope = [Lanes::ZERO];
        slope[0][0] = loss / scale[0][0];
        (slope, loss / (scale[0][0] * self.shrink))
    }

    #[inline(always)]
    pub(super) fn trace(&self, scale: &dyn Learner, play: &[Lanes]) -> Trace {
        Trace { member: 0, scale: play[0][0] * self.shrink, wealth: scale.trace(play).wealth }
    }
}

impl ScaleDirection {
    pub fn new(scale: Part, direction: Part) -> Result<Self> {
        let parts = [scale, direction];
        Ok(Self { layout: Layout::of(&parts)?, parts })
    }

    pub(super) fn take_apart(&mut self) -> (Layout, &mut [Part; 2]) {
        (self.layout, &mut self.parts)
    }
}

impl Learner for ScaleDirection {
    fn name(&self) -> &str {
        "ScaleDirection"
    }

    fn declaration(&self) -> Declaration {
        self.layout.declaration
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let [action, direction, scale] = self.layout.split(play);
        self.parts[SCALE].draw(scale)?;
        self.parts[DIRECTION].draw(direction)?;
        vectorized!(simd => self.layout.multiply(simd, action, direction, scale));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let [_, direction, scale] = self.layout.split(play);
        let (slope, direction_loss);
        let (for_direction, for_scale) = match outcome {
            Outcome::Loss(loss) => {
                (slope, direction_loss) = self.layout.divide(loss, scale);
                (Outcome::Loss(direction_loss), Outcome::Gradient(&slope))
            }
            _ => (outcome, outcome),
        };
        self.parts[SCALE].settle(scale, for_scale)?;
        self.parts[DIRECTION].settle(direction, for_direction)
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let mut size = [Lanes::ZERO];
        self.parts[SCALE].mean(&mut size)?;
        self.parts[DIRECTION].mean(out)?;
        vectorized!(simd => scale(simd, out, size[0][0] * self.layout.shrink));
        Ok(())
    }

    fn fact(&self, _name: &str) -> Option<Fact> {
        None
    }

    fn trace(&self, play: &[Lanes]) -> Trace {
        self.layout.trace(&*self.parts[SCALE], &play[self.layout.scale_start..])
    }

    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.parts
    }
}
