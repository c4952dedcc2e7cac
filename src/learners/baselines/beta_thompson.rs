//! Beta-Bernoulli Thompson sampling, with the past discounted (Raj and Kalyani, 2017).

use rand_distr::Gamma;

use super::tallies::Tallies;
use crate::error::{Result, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome};
use crate::math::lanes::Lanes;
use crate::math::random::{Role, Seed, Stream};
use crate::saved;

#[derive(Clone, Debug)]
pub struct BetaThompson {
    /// Of losses that are -1 or 0.
    tallies: Tallies,
    stream: Stream,
}

impl BetaThompson {
    pub fn new(dim: usize, discount: f64, seed: Seed) -> Result<Self> {
        Ok(Self { tallies: Tallies::new(dim, discount)?, stream: seed.stream(Role::Direction) })
    }

    pub fn restore(saved::BetaThompson { tallies, stream }: saved::BetaThompson) -> Result<Self> {
        for &mean in &tallies.means {
            within("a mean loss", mean, -1.0..=0.0)?;
        }
        Ok(Self { tallies: Tallies::restore(tallies)?, stream: Stream::restore(&stream) })
    }
}

/// The parameters of the posterior, for clicks and for misses, from a uniform prior.
fn posterior(count: f64, mean: f64) -> [f64; 2] {
    [1.0 - count * mean, 1.0 + count * (1.0 + mean)]
}

impl Learner for BetaThompson {
    fn name(&self) -> &str {
        "BetaThompson"
    }

    fn declaration(&self) -> Declaration {
        self.tallies.declaration(1)
    }

    /// The second note is the coin that will round the loss. It is tossed now, so that the stream
    /// does not depend on when losses are told.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        self.tallies.play_least(&mut self.stream, play, |stream, count, mean| {
            let [clicks, misses] = posterior(count, mean)
                .map(|shape| stream.sample(Gamma::new(shape, 1.0).expect("it is at least 1")));
            misses / clicks
        });
        self.tallies.notes(play)[1] = self.stream.uniform();
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            let is_click = self.tallies.notes(play)[1] < -loss;
            self.tallies.learn(play, if is_click { -1.0 } else { 0.0 });
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.tallies.mix_least(out, |count, mean| {
            let [clicks, misses] = posterior(count, mean);
            misses / clicks
        });
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let (tallies, stream) = (self.tallies.save(), self.stream.save());
        Ok(saved::State::BetaThompson(saved::BetaThompson { tallies, stream }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for BetaThompson {}
