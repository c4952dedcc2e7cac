//! Tickets as Python holds them.

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::convert::{Object, count, wrong_type};
use crate::learner::Outcome;
use crate::player::{self, Player};

/// An action whose loss is to be reported later. It can be pickled, or stood for by its `id`.
#[pyclass(module = "driftwise._core", frozen, eq, hash)]
#[derive(PartialEq)]
pub struct Ticket {
    /// Its number among the learner's tickets.
    #[pyo3(get)]
    id: u64,
    action: Vec<f64>,
    /// The row chosen, if it was asked for among candidates.
    #[pyo3(get)]
    index: Option<usize>,
}

impl std::hash::Hash for Ticket {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl From<player::Ticket<'_>> for Ticket {
    fn from(ticket: player::Ticket) -> Self {
        Self { id: ticket.id, action: ticket.action.to_vec(), index: ticket.choice }
    }
}

#[pymethods]
impl Ticket {
    #[new]
    fn new(id: u64, action: Vec<f64>, index: Option<usize>) -> Self {
        Self { id, action, index }
    }

    /// The action to play, as a new array.
    #[getter]
    fn action<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, &self.action)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        (py.get_type::<Self>(), (self.id, &self.action, self.index)).into_bound_py_any(py)
    }

    fn __repr__(&self) -> String {
        format!("<Ticket {}>", self.id)
    }
}

/// Settles a ticket, or the one with that id.
pub fn settle(player: &mut Player, ticket: &Object, outcome: Outcome) -> PyResult<()> {
    Ok(match ticket.cast::<Ticket>().map(Bound::get) {
        Ok(Ticket { id, action, .. }) => player.tell(*id, Some(action), outcome),
        Err(_) if ticket.hasattr("__index__")? => {
            player.tell(count("ticket", ticket)?, None, outcome)
        }
        Err(_) => return Err(wrong_type("ticket", "a Ticket or its id", ticket)),
    }?)
}
