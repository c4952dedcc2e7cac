//! The `driftwise._core` module: conversions to and from Python, and nothing else.

mod actor;
mod arguments;
mod bowl;
mod choices;
mod chooser;
mod convert;
mod files;
mod foreign;
mod names;
mod parts;
mod player;
mod probes;
mod sequences;
mod simulate;
mod tickets;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::actor::Actor;
    #[pymodule_export]
    use super::bowl::Bowl;
    #[pymodule_export]
    use super::chooser::{Asker, score_log};
    #[pymodule_export]
    use super::convert::count;
    #[pymodule_export]
    use super::files::replace_file;
    #[pymodule_export]
    use super::player::{Player, step_sizes};
    #[pymodule_export]
    use super::probes::{instruction_set, tilted_moments, tilted_samples};
    #[pymodule_export]
    use super::sequences::{Environment, best_cuts};
    #[pymodule_export]
    use super::simulate::{Simulation, bowl_objection};
    #[pymodule_export]
    use super::tickets::{Ticket, restart_ids};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
