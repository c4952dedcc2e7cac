//! Tickets as Python holds them.

use std::sync::Arc;

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyString};

use super::choices::{OptionReader, from_value, read_record, record};
use super::convert::{Numbers, Object, count, number, number_or_list, wrong_type};
use super::names::Names;
use crate::choice::Decision;
use crate::learner::Outcome;
use crate::player::{self, Claim, Player};

/// An action whose loss is to be reported later. It can be pickled, or stood for by its `id`.
#[pyclass(module = "driftwise._core", frozen, eq, hash)]
pub struct Ticket {
    /// A whole number below 2**53 that names this action alone, across learners and restarts.
    #[pyo3(get)]
    id: u64,
    action: Vec<f64>,
    /// The row chosen, if it was asked for among candidates or options.
    #[pyo3(get)]
    index: Option<usize>,
    decision: Option<Arc<Decision>>,
    names: Option<Arc<Names>>,
}

impl Ticket {
    /// Its action is to be shown by those names, if any.
    pub fn named(self, names: Option<Arc<Names>>) -> Self {
        Self { names, ..self }
    }
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        (self.id, &self.action, self.index) == (other.id, &other.action, other.index)
    }
}

impl std::hash::Hash for Ticket {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl From<player::Ticket<'_>> for Ticket {
    fn from(ticket: player::Ticket) -> Self {
        Self {
            id: ticket.id,
            action: ticket.action.to_vec(),
            index: ticket.choice,
            decision: ticket.decision.cloned(),
            names: None,
        }
    }
}

#[pymethods]
impl Ticket {
    #[new]
    #[pyo3(signature = (id, action, index, record = None, names = None))]
    fn new(
        py: Python,
        id: u64,
        action: Vec<f64>,
        index: Option<usize>,
        record: Option<&Bound<PyDict>>,
        names: Option<Vec<(String, bool)>>,
    ) -> PyResult<Self> {
        let names = names.map(|names| Arc::new(Names::new(py, &names)));
        let read = |record| read_record(&mut OptionReader::default(), record, true).map(Arc::new);
        Ok(Self { id, action, index, decision: record.map(read).transpose()?, names })
    }

    /// The action to play: a new array, a new dict of named knobs, or the name of an option.
    #[getter]
    fn action<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match (&self.decision, &self.names) {
            (Some(decision), _) => from_value(py, decision.options.name(decision.index)),
            (None, Some(names)) => names.setting(py, &self.action),
            (None, None) => Ok(PyArray1::from_slice(py, &self.action).into_any()),
        }
    }

    /// The exact chance that a `Chooser` had of choosing this option. Other learners have none.
    #[getter]
    fn probability(&self) -> Option<f64> {
        self.decision.as_ref().map(|decision| decision.probability)
    }

    /// Return a `Chooser`'s decision as a dict that JSON can hold: `id`, `options`, `context`,
    /// `action` and `probability`. With an `outcome` added, it is a record of a log.
    fn record<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let missing = || PyTypeError::new_err("only a Chooser's tickets have records");
        record(py, self.id, self.decision.as_ref().ok_or_else(missing)?)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let record = self.decision.is_some().then(|| self.record(py)).transpose()?;
        let names = self.names.as_deref().map(Names::list);
        (py.get_type::<Self>(), (self.id, &self.action, self.index, record, names))
            .into_bound_py_any(py)
    }

    fn __repr__(&self) -> String {
        format!("<Ticket {}>", self.id)
    }
}

fn claim<'a>(ticket: &'a Object) -> PyResult<Claim<'a>> {
    match ticket.cast::<Ticket>().map(Bound::get) {
        Ok(Ticket { id, action, .. }) => Ok(Claim { id: *id, action: Some(action) }),
        Err(_) if ticket.is_instance_of::<PyInt>() || ticket.hasattr("__index__")? => {
            Ok(Claim { id: count("ticket", ticket)?, action: None })
        }
        Err(_) => Err(wrong_type("ticket", "a Ticket or its id", ticket)),
    }
}

/// Settles a ticket, or the one with that id.
pub fn settle(player: &mut Player, ticket: &Object, outcome: Outcome) -> PyResult<()> {
    Ok(player.tell(claim(ticket)?, outcome)?)
}

/// Tells one ticket its loss, or many tickets theirs.
pub fn tell(player: &mut Player, tickets: &Object, losses: &Object) -> PyResult<()> {
    let is_one = tickets.is_instance_of::<Ticket>()
        || tickets.is_instance_of::<PyInt>()
        || tickets.is_instance_of::<PyString>()
        || tickets.is_instance_of::<PyBytes>();
    let Some(Ok(each)) = (!is_one).then(|| tickets.try_iter()) else {
        return settle(player, tickets, Outcome::Loss(number("loss", losses)?));
    };
    // One more than can be open is enough to be refused, even from an endless iterator.
    let tickets: Vec<_> = each.take(player::MOST_OPEN + 1).collect::<PyResult<_>>()?;
    let losses = match number_or_list("loss", losses)? {
        Numbers::One(loss) => vec![loss; tickets.len()],
        Numbers::List(losses) => losses,
    };
    if losses.len() != tickets.len() {
        let (tickets, losses) = (tickets.len(), losses.len());
        return Err(PyValueError::new_err(format!(
            "loss must have one number for each of the {tickets} tickets, got {losses}"
        )));
    }
    let claims: Vec<_> = tickets.iter().map(claim).collect::<PyResult<_>>()?;
    Ok(player.tell_all(claims.into_iter().zip(losses.into_iter().map(Outcome::Loss))).map(drop)?)
}

/// To be called in a forked process.
#[pyfunction]
pub fn restart_ids() {
    player::ids::start_afresh();
}
