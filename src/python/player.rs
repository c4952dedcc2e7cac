//! The base class of every native learner. Its methods are reached with no Python frame between.

use std::fs::File;
use std::path::{Path, PathBuf};

use atomic_refcell::AtomicRefCell;
use pyo3::exceptions::{PyAttributeError, PyOSError, PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::build::build;
use super::convert::*;
use super::foreign::Foreign;
use super::tickets::{self, Ticket};
use crate::direction::exp_weights::ExponentialWeights;
use crate::error::Error;
use crate::learner::{Fact, Feedback, LossFunction, Outcome, Part};
use crate::math::lanes::{Lanes, zeros};
use crate::recipes::tracker::{self, choose};
use crate::{checkpoint, player};
use pyo3::IntoPyObjectExt;

pub struct Seat {
    pub player: player::Player,
    snapshot: bool,
    /// Whether actions are floats, as a scale learner's are.
    scalar: bool,
    /// Room for a vector that the user passes.
    vector: Vec<Lanes>,
}

impl Seat {
    pub fn new(player: player::Player) -> Self {
        let scalar = player.learner().fact("wealth").is_some();
        Self { vector: zeros(player.declaration().dim), player, snapshot: false, scalar }
    }

    #[inline(always)]
    pub fn act<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        let dim = self.player.declaration().dim;
        Ok(new_action(py, self.player.act()?, dim, self.scalar))
    }

    #[inline(always)]
    pub fn update(&mut self, feedback: &Object) -> PyResult<()> {
        let declaration = self.player.declaration();
        let outcome = match declaration.feedback {
            Feedback::Bandit => Outcome::Loss(number("loss", feedback)?),
            Feedback::Gradient => {
                read_vector("gradient", feedback, declaration.dim, &mut self.vector)?;
                Outcome::Gradient(&self.vector)
            }
            Feedback::Full => Outcome::Function(LossFunction::Foreign(feedback.as_unbound())),
        };
        Ok(self.player.update(outcome)?)
    }
}

#[pyclass(module = "driftwise._core", subclass, frozen, generic)]
pub struct Player {
    /// Unlocking a mutex would wait for all of a round's arithmetic. This is released by a store.
    seat: AtomicRefCell<Option<Seat>>,
}

impl Player {
    /// Never waits: two callers at once have a race in their own program, and should hear of it.
    fn with_slot<T>(&self, call: impl FnOnce(&mut Option<Seat>) -> PyResult<T>) -> PyResult<T> {
        match self.seat.try_borrow_mut() {
            Ok(mut slot) => call(&mut slot),
            Err(_) => Err(PyRuntimeError::new_err(
                "this learner is busy in another call; use it from one thread at a time",
            )),
        }
    }

    pub fn with<T>(&self, call: impl FnOnce(&mut Seat) -> PyResult<T>) -> PyResult<T> {
        self.with_slot(|slot| match slot {
            Some(seat) => call(seat),
            None => Err(PyTypeError::new_err("this learner's __init__ has not run")),
        })
    }

    /// As [`Self::with`], for a call that changes the learner.
    pub fn play<T>(&self, call: impl FnOnce(&mut Seat) -> PyResult<T>) -> PyResult<T> {
        self.with(|seat| match seat.snapshot {
            false => call(seat),
            true => Err(PyTypeError::new_err(
                "this is a read-only snapshot of a part; play the learner that holds it",
            )),
        })
    }

    fn sit(&self, seat: Seat) -> PyResult<()> {
        self.with_slot(|slot| {
            *slot = Some(seat);
            Ok(())
        })
    }
}

/// The learner as a native one, unless it is none or a subclass has changed how it plays.
pub fn as_native<'a, 'py>(value: &'a Object<'py>) -> PyResult<Option<&'a Bound<'py, Player>>> {
    let Ok(native) = value.cast::<Player>() else { return Ok(None) };
    for method in ["act", "update"] {
        if !value.get_type().getattr(method)?.is(value.py().get_type::<Player>().getattr(method)?) {
            return Ok(None);
        }
    }
    Ok(Some(native))
}

/// As Python's own `open` reports it.
fn name_the_file(py: Python, error: Error, path: &Path) -> PyErr {
    match error {
        Error::Io(error) if error.raw_os_error().is_some() => {
            let code = error.raw_os_error();
            let reason = py.import("os").and_then(|os| os.call_method1("strerror", (code,)));
            PyOSError::new_err((code, reason.ok().map(Bound::unbind), path.as_os_str().to_owned()))
        }
        Error::Value(reason) => Error::Value(format!("{}: {reason}", path.display())).into(),
        other => other.into(),
    }
}

/// Replaces a file in one step.
#[pyfunction]
pub fn write_file(py: Python, path: PathBuf, content: &[u8]) -> PyResult<()> {
    py.detach(|| checkpoint::write(&path, content))
        .map_err(|error| name_the_file(py, error.into(), &path))
}

/// Seats the player in an empty learner of its own class, which `blank` makes from the name.
fn dressed<'py>(blank: &Object<'py>, seat: Seat) -> PyResult<Object<'py>> {
    let object = blank.call1((seat.player.learner().name(),))?;
    object.cast::<Player>()?.get().sit(seat)?;
    Ok(object)
}

#[pymethods]
impl Player {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> Self {
        Self { seat: AtomicRefCell::new(None) }
    }

    /// Return this round's action. Until `update` or `forfeit`, it stays the same.
    fn act<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.play(|seat| seat.act(py))
    }

    /// Learn from the last action: from its loss, or else from the gradient or the loss function,
    /// as `feedback` says.
    fn update(&self, loss: &Object) -> PyResult<()> {
        self.play(|seat| seat.update(loss))
    }

    /// Give up on the last action, or on a ticket, whose loss cannot be had. A budget is charged
    /// the worst case.
    #[pyo3(signature = (ticket = None))]
    fn forfeit(&self, ticket: Option<&Object>) -> PyResult<()> {
        self.play(|seat| match ticket {
            Some(ticket) => tickets::settle(&mut seat.player, ticket, Outcome::Forfeited),
            None => Ok(seat.player.update(Outcome::Forfeited)?),
        })
    }

    /// Return a ticket with an action whose loss can be told later, or a list of `n` tickets.
    ///
    /// Under a budget, each ticket's stake is reserved until it is settled, and a batch splits one
    /// stake. A `Tracker` can be given `candidates` to choose among, as in `choose`.
    #[pyo3(signature = (n = None, *, candidates = None))]
    fn ask<'py>(
        &self,
        py: Python<'py>,
        n: Option<&Object>,
        candidates: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        self.play(|Seat { player, .. }| {
            let first = match (n, candidates) {
                (None, None) => player.ask(1)?,
                (Some(n), None) => player.ask(size("n", n)?)?,
                (None, Some(candidates)) => {
                    let rows = Rows::new("candidates", candidates, player.declaration().dim)?;
                    player.ask_with(|learner, play| choose(learner, rows.entries(), play))?
                }
                _ => return Err(PyTypeError::new_err("give n or candidates, not both")),
            };
            let mut opened = player.tickets(first).map(Ticket::from);
            match n {
                Some(_) => Vec::from_iter(opened).into_bound_py_any(py),
                None => opened.next().into_bound_py_any(py),
            }
        })
    }

    /// Learn from the loss of a ticket's action, and close the ticket. Its `id` will do for it.
    fn tell(&self, ticket: &Object, loss: &Object) -> PyResult<()> {
        let loss = Outcome::Loss(number("loss", loss)?);
        self.play(|seat| tickets::settle(&mut seat.player, ticket, loss))
    }

    /// Close a ticket whose action was never played. Its stake is refunded.
    fn cancel(&self, ticket: &Object) -> PyResult<()> {
        self.play(|seat| tickets::settle(&mut seat.player, ticket, Outcome::Cancelled))
    }

    /// The open tickets, oldest first.
    #[getter]
    fn tickets(&self) -> PyResult<Vec<Ticket>> {
        self.with(|seat| Ok(seat.player.tickets(0).map(Ticket::from).collect()))
    }

    fn _choose(&self, candidates: &Object) -> PyResult<usize> {
        self.play(|Seat { player, .. }| {
            let rows = Rows::new("candidates", candidates, player.declaration().dim)?;
            Ok(player.act_with(|learner, play| choose(learner, rows.entries(), play))?)
        })
    }

    fn _observe(&self, py: Python, actions: &Object, losses: &Object) -> PyResult<()> {
        self.play(|Seat { player, .. }| {
            let actions = Rows::new("action", actions, player.declaration().dim)?;
            let losses = Rows::new("loss", losses, 1)?;
            let (actions, losses) = (actions.entries(), losses.entries());
            let (dim, tracker) = (player.declaration().dim, tracker::within(player.lend(0))?);
            tracker.prepare_for(actions, losses)?;
            let rows_between_checks = 1 + (1 << 22) / (dim * dim + 100);
            for (actions, losses) in
                actions.chunks(rows_between_checks * dim).zip(losses.chunks(rows_between_checks))
            {
                py.detach(|| {
                    actions
                        .chunks(dim)
                        .zip(losses)
                        .for_each(|(action, &loss)| tracker.learn(action, loss))
                });
                py.check_signals()?;
            }
            Ok(())
        })
    }

    /// Return the action without its exploration noise. This changes nothing.
    fn mean<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.with(|seat| {
            Ok(new_action(py, &seat.player.mean()?, seat.player.declaration().dim, seat.scalar))
        })
    }

    #[pyo3(signature = (name, /, **arguments))]
    fn _build(&self, name: &str, arguments: Option<Bound<PyDict>>) -> PyResult<()> {
        self.sit(Seat::new(player::Player::new(build(name, &Arguments(arguments))?)))
    }

    fn _fact<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let fact = self.with(|seat| {
            let (learner, declaration) = (seat.player.learner(), seat.player.declaration());
            Ok(match name {
                "dim" => Some(Fact::Count(declaration.dim as u64)),
                "feedback" => Some(declaration.feedback.name().into()),
                "max_norm" => Some(declaration.max_norm.into()),
                "budget" => Some(declaration.budget.into()),
                "lipschitz" => Some(declaration.lipschitz.into()),
                "native" => Some(learner.is_native().into()),
                "rounds" => (!seat.snapshot).then(|| seat.player.rounds().into()),
                "second_moment" => learner
                    .downcast::<ExponentialWeights>()
                    .map(|weights| weights.second_moment().map(Fact::from))
                    .transpose()?,
                _ => learner.find_fact(name),
            })
        })?;
        from_fact(
            py,
            fact.ok_or_else(|| PyAttributeError::new_err(format!("this learner has no {name}")))?,
        )
    }

    /// Read-only copies of the native parts, and the others themselves.
    fn _snapshots<'py>(&self, blank: &Object<'py>) -> PyResult<Vec<Object<'py>>> {
        let snapshot = |part: Part| match part.downcast::<Foreign>() {
            Some(foreign) => Ok(foreign.object.bind(blank.py()).clone()),
            None => dressed(blank, Seat { snapshot: true, ..Seat::new(player::Player::new(part)) }),
        };
        self.with(|seat| Ok(seat.player.snapshots()?))?.into_iter().map(snapshot).collect()
    }

    fn _encode(&self) -> PyResult<Vec<u8>> {
        self.with(|seat| Ok(checkpoint::encode(&seat.player)?))
    }

    fn _decode(&self, bytes: &[u8]) -> PyResult<()> {
        self.sit(Seat::new(checkpoint::decode(bytes)?))
    }

    #[staticmethod]
    fn _load<'py>(blank: &Object<'py>, path: PathBuf) -> PyResult<Object<'py>> {
        let loaded = blank.py().detach(|| checkpoint::decode(File::open(&path)?));
        dressed(blank, Seat::new(loaded.map_err(|error| name_the_file(blank.py(), error, &path))?))
    }
}
