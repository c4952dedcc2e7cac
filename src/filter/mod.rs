//! Bayesian tracking of a linear model that moves.
//!
//! | File | Job |
//! | --- | --- |
//! | `model.rs` | what learners use: a bank, rebuilt from recent rounds when an assumption fails |
//! | `model/offset.rs` | whether there is an offset |
//! | `bank.rs` | Kalman filters weighted by their predictions, with the equations |
//! | `kalman.rs` | the arithmetic of eight filters |
//! | `covariance/` | their covariances, whole or nearly diagonal |
//! | `layout.rs` | which filters stand for which kind of change |
//! | `changes.rs` | the kinds of change, and the births of filters |
//! | `likelihood.rs` | what one loss says of each filter |
//! | `scales.rs` | the sizes of the signal and the noise, learned from the losses |
//! | `noise.rs` | noise that depends on the action |
//! | `tails.rs` | whether large residuals are outliers, or part of the mean |
//! | `history.rs` | the recent rounds |
//! | `options/` | the same for named options, whose filters are made as they appear |
//! | `quadratic/` | the same for a loss that is nearly quadratic about a centre |
//! | `tuning.rs` | the constants |

mod bank;
mod changes;
mod covariance;
mod history;
mod kalman;
mod layout;
mod likelihood;
mod model;
mod noise;
pub mod options;
pub mod quadratic;
mod scales;
mod tails;
pub mod tuning;

pub use bank::{FilterBank, Uncertainty};
pub use covariance::Form;
pub use history::{Observation, Source};
pub use model::Model;
pub use tuning::Tuning;

/// Beyond this many dimensions a bank has fewer filters, and cheaper covariances if it can.
pub const NARROW: usize = 32;
/// The most dimensions in which a covariance may be dense.
const WIDEST_DENSE: usize = 512;
