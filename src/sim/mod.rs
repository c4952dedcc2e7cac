//! Playing a learner against a sequence of losses, and keeping the score.

pub mod bowl;
pub mod bowl_run;
mod clicks;
pub mod environment;
pub mod hindsight;
mod interleaved;
pub mod ledger;
pub mod motion;
mod pipeline;
mod pooled;
pub mod run;
mod score;
pub mod sequence;
mod window;
