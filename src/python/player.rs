//! The base class of every native learner. Its methods are reached with no Python frame between.

use std::sync::{Mutex, TryLockError};

use pyo3::exceptions::{PyAttributeError, PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyTuple};

use super::build::build;
use super::convert::*;
use crate::direction::exp_weights::ExponentialWeights;
use crate::learner::{Fact, Feedback, Outcome, Part};
use crate::math::lanes::{Lanes, zeros};
use crate::player;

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
}

#[pyclass(module = "driftwise._core", subclass, frozen, generic)]
pub struct Player {
    seat: Mutex<Option<Seat>>,
}

impl Player {
    /// Never waits: two callers at once have a race in their own program, and should hear of it.
    fn with_slot<T>(&self, call: impl FnOnce(&mut Option<Seat>) -> PyResult<T>) -> PyResult<T> {
        match self.seat.try_lock() {
            Ok(mut slot) => call(&mut slot),
            Err(TryLockError::WouldBlock) => Err(PyRuntimeError::new_err(
                "this learner is busy in another call; use it from one thread at a time",
            )),
            Err(TryLockError::Poisoned(_)) => {
                Err(PyRuntimeError::new_err("this learner was left broken by an internal error"))
            }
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

fn new_action<'py>(py: Python<'py>, action: &[Lanes], dim: usize, scalar: bool) -> Object<'py> {
    if scalar { PyFloat::new(py, action[0][0]).into_any() } else { new_vector(py, action, dim) }
}

#[pymethods]
impl Player {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> Self {
        Self { seat: Mutex::new(None) }
    }

    /// Return this round's action. Until `update` or `forfeit`, it stays the same.
    fn act<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.play(|seat| {
            let dim = seat.player.declaration().dim;
            Ok(new_action(py, seat.player.act()?, dim, seat.scalar))
        })
    }

    /// Learn from the last action: from its loss or, under gradient feedback, the loss's gradient.
    fn update(&self, loss: &Object) -> PyResult<()> {
        self.play(|seat| {
            let declaration = seat.player.declaration();
            let outcome = match declaration.feedback {
                Feedback::Bandit => Outcome::Loss(number("loss", loss)?),
                Feedback::Gradient => {
                    read_vector("gradient", loss, declaration.dim, &mut seat.vector)?;
                    Outcome::Gradient(&seat.vector)
                }
            };
            Ok(seat.player.update(outcome)?)
        })
    }

    /// Give up on the last action, whose loss cannot be had. A budget is charged the worst case.
    fn forfeit(&self) -> PyResult<()> {
        self.play(|seat| Ok(seat.player.update(Outcome::Forfeited)?))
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

    /// Read-only copies of the parts. `blank` makes an empty learner of the class with that name.
    fn _snapshots<'py>(&self, blank: &Object<'py>) -> PyResult<Vec<Object<'py>>> {
        let parts: Vec<Part> = self.with(|seat| Ok(seat.player.learner().parts().to_vec()))?;
        let snapshot = |part: Part| {
            let object = blank.call1((part.name(),))?;
            let seat = Seat { snapshot: true, ..Seat::new(player::Player::new(part)) };
            object.cast::<Self>()?.get().sit(seat)?;
            Ok(object)
        };
        parts.into_iter().map(snapshot).collect()
    }
}
