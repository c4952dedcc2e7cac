//! Bandit-over-Bandit (Cheung, Simchi-Levi and Zhu, 2019): for each block of rounds, Exp3 picks a
//! step size for a fresh [`ExponentialWeights`].

use super::exp3s::Arms;
use crate::error::{Result, ensure};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome, Part, exactly};
use crate::learners::exp_weights::{ExponentialWeights, Settings};
use crate::math::lanes::{LANES, Lanes, width};
use crate::math::random::{Role, Seed, Stream};
use crate::saved;

#[derive(Clone)]
pub struct BanditOverBandit {
    choices: Vec<Settings>,
    arms: Arms,
    block_length: u64,
    block: Block,
    /// The blocks that have ended. Each play notes this.
    blocks: u64,
    stream: Stream,
}

#[derive(Clone)]
struct Block {
    learner: Part,
    arm: usize,
    probability: f64,
    rounds: u64,
    loss: f64,
}

impl Block {
    fn new(choices: &[Settings], arms: &Arms, stream: &mut Stream) -> Result<Self> {
        let (arm, probability) = arms.draw(stream);
        let seed = Seed::new(Some(stream.sample(rand::distr::StandardUniform)));
        let learner = Box::new(ExponentialWeights::new(Settings { seed, ..choices[arm] })?);
        Ok(Self { learner, arm, probability, rounds: 0, loss: 0.0 })
    }
}

impl BanditOverBandit {
    pub fn new(
        choices: Vec<Settings>,
        exploration: f64,
        block_length: u64,
        seed: Seed,
    ) -> Result<Self> {
        let (arms, mut stream) =
            (Arms::new(choices.len(), exploration, 0.0), seed.stream(Role::Pool));
        let block = Block::new(&choices, &arms, &mut stream)?;
        Ok(Self { choices, arms, block_length, block, blocks: 0, stream })
    }

    /// The lane after the play of exponential weights.
    fn note(&self) -> usize {
        2 * width(self.choices[0].dim)
    }

    pub fn restore(saved: saved::BanditOverBandit, parts: Vec<Part>) -> Result<Self> {
        let saved::BanditOverBandit { block_length, arm, probability, rounds, loss, .. } = saved;
        let choices: Vec<_> = saved.choices.iter().map(Settings::restore).collect::<Result<_>>()?;
        let [learner] = exactly(parts)?;
        let own = learner.declaration();
        ensure!(
            learner.downcast::<ExponentialWeights>().is_some()
                && choices.iter().all(|choice| choice.dim == own.dim),
            "the choices do not fit"
        );
        let (arms, stream) =
            (Arms::restore(saved.arms, choices.len())?, Stream::restore(&saved.stream));
        let block = Block { learner, arm, probability, rounds, loss };
        Ok(Self { choices, arms, block_length, block, blocks: saved.blocks, stream })
    }
}

impl Learner for BanditOverBandit {
    fn name(&self) -> &str {
        "BanditOverBandit"
    }

    fn declaration(&self) -> Declaration {
        let own = self.block.learner.declaration().passed_on();
        let note = LANES * own.play_len;
        Declaration { play_len: own.play_len + 1, notes: note..note + 1, ..own }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        play[self.note()][0] = self.blocks as f64;
        self.block.learner.draw(play)
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        // A late loss from an earlier block says nothing of this block's step size.
        if play[self.note()][0] != self.blocks as f64 {
            return Ok(());
        }
        let (Outcome::Loss(loss), block) = (outcome, &mut self.block) else { return Ok(()) };
        block.learner.settle(play, outcome)?;
        (block.rounds, block.loss) = (block.rounds.saturating_add(1), block.loss + loss);
        if block.rounds >= self.block_length {
            let mean_loss = block.loss / (block.rounds as f64 * self.choices[0].lipschitz);
            self.arms.learn(block.arm, block.probability, mean_loss.clamp(-1.0, 1.0));
            self.block = Block::new(&self.choices, &self.arms, &mut self.stream)?;
            self.blocks = self.blocks.wrapping_add(1);
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.block.learner.mean(out)
    }

    fn save(&self) -> Result<saved::State> {
        let Block { arm, probability, rounds, loss, .. } = self.block;
        Ok(saved::State::BanditOverBandit(saved::BanditOverBandit {
            choices: self.choices.iter().map(Settings::save).collect(),
            arms: self.arms.save(),
            block_length: self.block_length,
            blocks: self.blocks,
            arm,
            probability,
            rounds,
            loss,
            stream: self.stream.save(),
        }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for BanditOverBandit {
    fn parts(&self) -> &[Part] {
        std::slice::from_ref(&self.block.learner)
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        std::slice::from_mut(&mut self.block.learner)
    }
}
