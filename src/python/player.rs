//! The base class of every native learner. Its methods are reached with no Python frame between.

use std::sync::Arc;

use atomic_refcell::AtomicRefCell;
use pyo3::exceptions::{PyAttributeError, PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::arguments::{settings, variant};
use super::choices::OptionReader;
use super::convert::*;
use super::files::read_checkpoint;
use super::foreign::{Foreign, traverse};
use super::names::Names;
use super::tickets::{self, Ticket};
use crate::learner::capabilities::Fact;
use crate::learner::{Declaration, Feedback, LossFunction, Outcome, Part};
use crate::math::lanes::{Lanes, flat, zeros};
use crate::recipes::parameter_free::Steps;
use crate::spec::Spec;
use crate::{checkpoint, player};
use pyo3::{PyTraverseError, PyVisit};

/// What a Python learner object holds.
pub struct Held {
    pub player: player::Player,
    snapshot: bool,
    /// Room for a vector that the user passes.
    pub vector: Vec<Lanes>,
    pub options: OptionReader,
    names: Option<Arc<Names>>,
}

impl Held {
    pub fn new(player: player::Player) -> Self {
        let name = |knobs: Vec<_>| Arc::new(Python::attach(|py| Names::new(py, &knobs)));
        Self {
            names: player.learner().named_knobs().map(name),
            vector: zeros(player.declaration().dim),
            player,
            snapshot: false,
            options: OptionReader::default(),
        }
    }

    #[inline(always)]
    pub fn act<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.player.act()?;
        self.show(py, self.player.action())
    }

    /// An action as users see it.
    #[inline(always)]
    pub fn show<'py>(&self, py: Python<'py>, action: &[Lanes]) -> PyResult<Object<'py>> {
        let Declaration { dim, is_scalar, .. } = *self.player.declaration();
        match &self.names {
            Some(names) => names.setting(py, flat(action)),
            None => Ok(new_action(py, action, dim, is_scalar)),
        }
    }

    /// The open tickets from that turn on.
    pub fn tickets(&self, first: u64) -> impl Iterator<Item = Ticket> {
        self.player.tickets(first).map(|ticket| Ticket::from(ticket).named(self.names.clone()))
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
#[derive(Default)]
pub struct Player {
    /// Unlocking a mutex would wait for all of a round's arithmetic. This is released by a store.
    held: AtomicRefCell<Option<Held>>,
}

impl Player {
    /// Never waits: two callers at once have a race in their own program, and should hear of it.
    fn with_slot<T>(&self, call: impl FnOnce(&mut Option<Held>) -> PyResult<T>) -> PyResult<T> {
        match self.held.try_borrow_mut() {
            Ok(mut slot) => call(&mut slot),
            Err(_) => Err(PyRuntimeError::new_err(
                "this learner is busy in another call; use it from one thread at a time",
            )),
        }
    }

    pub fn with<T>(&self, call: impl FnOnce(&mut Held) -> PyResult<T>) -> PyResult<T> {
        self.with_slot(|slot| match slot {
            Some(held) => call(held),
            None => Err(PyTypeError::new_err("this learner's __init__ has not run")),
        })
    }

    /// As [`Self::with`], for a call that changes the learner.
    pub fn play<T>(&self, call: impl FnOnce(&mut Held) -> PyResult<T>) -> PyResult<T> {
        self.with(|held| match held.snapshot {
            false => call(held),
            true => Err(PyTypeError::new_err(
                "this is a read-only snapshot of a part; play the learner that holds it",
            )),
        })
    }

    fn hold(&self, held: Held) -> PyResult<()> {
        self.with_slot(|slot| {
            *slot = Some(held);
            Ok(())
        })
    }
}

/// Puts the player in an empty learner of its own class, which `blank` makes from the name.
fn wrap<'py>(blank: &Object<'py>, held: Held) -> PyResult<Object<'py>> {
    let object = blank.call1((held.player.learner().name(),))?;
    object.cast::<Player>()?.get().hold(held)?;
    Ok(object)
}

/// Those of a `ParameterFreeBandit` with these settings.
#[pyfunction]
pub fn step_sizes<'py>(arguments: &Bound<'py, PyDict>) -> PyResult<Object<'py>> {
    let steps = settings::<Steps>(arguments)?.list()?;
    from_fact(arguments.py(), Fact::Vector(steps.iter().map(|step| step.eta).collect()))
}

#[pymethods]
impl Player {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> Self {
        Self::default()
    }

    /// A learner that is busy in a call is alive, so its references need not be counted.
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        match self.held.try_borrow().as_deref() {
            Ok(Some(held)) => traverse(held.player.learner(), &visit),
            _ => Ok(()),
        }
    }

    fn __clear__(&self) -> PyResult<()> {
        self.with_slot(|slot| Ok(slot.take())).map(drop)
    }

    /// Give up on the last action, or on a ticket, whose loss cannot be had. A budget is charged
    /// the worst case.
    #[pyo3(signature = (ticket = None))]
    fn forfeit(&self, ticket: Option<&Object>) -> PyResult<()> {
        self.play(|held| match ticket {
            Some(ticket) => tickets::settle(&mut held.player, ticket, Outcome::Forfeited),
            None => Ok(held.player.update(Outcome::Forfeited)?),
        })
    }

    /// Learn from the loss of a ticket's action, and close the ticket. Its `id` will do for it.
    ///
    /// Given many tickets, it takes a loss for each or one for all. If any is refused, none is told.
    fn tell(&self, ticket: &Object, loss: &Object) -> PyResult<()> {
        self.play(|held| tickets::tell(&mut held.player, ticket, loss))
    }

    /// Close every open ticket but those among the last `keep` asked, and return how many that was.
    ///
    /// Each is told `loss`, such as that of no click. With no `loss`, each is forfeited.
    #[pyo3(signature = (keep, loss = None))]
    fn expire(&self, keep: &Object, loss: Option<&Object>) -> PyResult<usize> {
        let outcome =
            loss.map_or(Ok(Outcome::Forfeited), |loss| number("loss", loss).map(Outcome::Loss))?;
        self.play(|held| Ok(held.player.expire(count("keep", keep)?, outcome)?))
    }

    /// Close a ticket whose action was never played. Its stake is refunded.
    fn cancel(&self, ticket: &Object) -> PyResult<()> {
        self.play(|held| tickets::settle(&mut held.player, ticket, Outcome::Cancelled))
    }

    /// The open tickets, oldest first.
    #[getter]
    fn tickets(&self) -> PyResult<Vec<Ticket>> {
        self.with(|held| Ok(held.tickets(0).collect()))
    }

    /// Where it looks for the best action: a `Ball`, a `Box`, or `None` if there is no limit.
    #[getter]
    fn action_set<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        from_action_set(py, &self.with(|held| Ok(held.player.declaration().action_set.clone()))?)
    }

    /// Takes the `locals()` of an `__init__` that has only just begun.
    fn _build(&self, name: &str, arguments: &Bound<PyDict>) -> PyResult<()> {
        let arguments = arguments.copy()?;
        arguments.del_item("self")?;
        let learner = variant::<Spec>(name, &arguments)?.build(&arguments)?;
        self.hold(Held::new(player::Player::new(learner)))
    }

    fn _fact<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let fact = self.with(|held| {
            let (learner, declaration) = (held.player.learner(), held.player.declaration());
            Ok(match name {
                "dim" => Some(Fact::from(declaration.dim as u64)),
                "feedback" => Some(declaration.feedback.name().into()),
                "max_norm" => Some(declaration.max_norm.into()),
                "budget" => Some(declaration.budget.into()),
                "lipschitz" => Some(declaration.lipschitz.into()),
                "native" => Some(learner.is_native().into()),
                "rounds" => (!held.snapshot).then(|| held.player.rounds().into()),
                _ => held.player.look()?.find_fact(name),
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
            None => wrap(blank, Held { snapshot: true, ..Held::new(player::Player::new(part)) }),
        };
        self.with(|held| Ok(held.player.snapshots()?))?.into_iter().map(snapshot).collect()
    }

    fn _encode(&self) -> PyResult<Vec<u8>> {
        self.with(|held| Ok(checkpoint::encode(&held.player)?))
    }

    fn _decode(&self, bytes: &[u8]) -> PyResult<()> {
        self.hold(Held::new(checkpoint::decode(bytes)?))
    }

    #[staticmethod]
    fn _load<'py>(
        blank: &Object<'py>,
        source: &Object,
        seed: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        let seed = seed.map(|seed| count("seed", seed)).transpose()?;
        let mut player = read_checkpoint(source)?;
        if let Some(seed) = seed {
            player.reseed(seed);
        }
        wrap(blank, Held::new(player))
    }
}
