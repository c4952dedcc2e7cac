//! Bayesian tracking of losses that change: three models, and the parts that they share.
//!
//! | Shared | Job |
//! | --- | --- |
//! | `hypotheses.rs` | guesses at when things last changed: their weights, births and hazard |
//! | `pace.rs` | how fast a level that all actions share moves |
//! | `variance.rs` | a running variance of skewed noise |
//! | `outliers.rs`, `tails.rs` | whether far outcomes are a leap, a mistake or part of the mean |
//! | `likelihood.rs` | what one loss says of each Kalman filter |
//! | `covariance/` | their covariances, whole or nearly diagonal |
//!
//! | Model | Job |
//! | --- | --- |
//! | `options/` | named options, whose filters are made as they appear |
//! | `quadratic/` | a loss that is nearly quadratic about a centre |
//! | `model.rs` | a linear loss: a bank, rebuilt from recent rounds when an assumption fails |
//! | `model/offset.rs` | whether there is an offset |
//! | `bank.rs` | Kalman filters weighted by their predictions, with the equations |
//! | `kalman.rs` | the arithmetic of eight filters |
//! | `layout.rs`, `changes.rs` | which filters stand for which kind of change, and their births |
//! | `scales.rs`, `noise.rs` | the sizes of the signal and the noise, and noise that depends on the action |
//! | `history.rs`, `tuning.rs` | the recent rounds, and the constants |

mod bank;
mod changes;
mod covariance;
mod history;
mod hypotheses;
mod kalman;
mod layout;
mod likelihood;
mod model;
mod noise;
pub mod options;
pub mod outliers;
mod pace;
pub mod quadratic;
mod scales;
mod tails;
mod tuning;
mod variance;

pub use bank::{FilterBank, Uncertainty};
pub use covariance::Form;
pub use history::{Observation, Source};
pub use model::Model;

/// Beyond this many dimensions a bank has fewer filters, and cheaper covariances if it can.
pub const NARROW: usize = 32;
/// The most dimensions in which a covariance may be dense.
const WIDEST_DENSE: usize = 512;
