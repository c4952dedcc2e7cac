//! Discounted UCB (Garivier and Moulines, 2011). On losses, the bound is a lower one.

use super::tallies::Tallies;
use crate::error::{MAGNITUDES, Result, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome};
use crate::math::lanes::Lanes;
use crate::math::random::{Role, Seed, Stream};
use crate::saved;

#[derive(Clone, Debug)]
pub struct DiscountedUcb {
    tallies: Tallies,
    width: f64,
    stream: Stream,
}

impl DiscountedUcb {
    pub fn new(dim: usize, discount: f64, width: f64, seed: Seed) -> Result<Self> {
        Self::assemble(Tallies::new(dim, discount)?, width, seed.stream(Role::Direction))
    }

    pub fn restore(
        saved::DiscountedUcb { tallies, width, stream }: saved::DiscountedUcb,
    ) -> Result<Self> {
        Self::assemble(Tallies::restore(tallies)?, width, Stream::restore(&stream))
    }

    fn assemble(tallies: Tallies, width: f64, stream: Stream) -> Result<Self> {
        Ok(Self { tallies, width: within("width", width, 0.0..=*MAGNITUDES.end())?, stream })
    }
}

impl Learner for DiscountedUcb {
    fn name(&self) -> &str {
        "DiscountedUCB"
    }

    fn declaration(&self) -> Declaration {
        self.tallies.declaration(0)
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let total: f64 = self.tallies.each().map(|(count, _)| count).sum();
        let reach = self.width * libm::log(total.max(1.0)).sqrt();
        self.tallies.play_least(&mut self.stream, play, |_, count, mean| {
            if count > 0.0 { mean - reach / count.sqrt() } else { f64::NEG_INFINITY }
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            self.tallies.learn(play, loss);
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.tallies.mix_least(out, |count, mean| if count > 0.0 { mean } else { f64::INFINITY });
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let (tallies, stream) = (self.tallies.save(), self.stream.save());
        Ok(saved::State::DiscountedUcb(saved::DiscountedUcb { tallies, width: self.width, stream }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for DiscountedUcb {}
