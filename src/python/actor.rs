//! The methods of the learners that play vectors, which is all but `Chooser`.

use numpy::PyUntypedArrayMethods;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::convert::*;
use super::player::{Held, Player};
use crate::math::lanes::flat;
use crate::player;

#[pyclass(module = "driftwise._core", extends = Player, subclass, frozen)]
pub struct Actor;

/// The learner as a native one, unless it is none or a subclass has changed how it plays.
pub fn as_native<'a, 'py>(value: &'a Object<'py>) -> PyResult<Option<&'a Bound<'py, Player>>> {
    let Ok(native) = value.cast::<Player>() else { return Ok(None) };
    for method in ["act", "update"].into_iter().filter(|_| value.is_instance_of::<Actor>()) {
        if !value.get_type().getattr(method)?.is(value.py().get_type::<Actor>().getattr(method)?) {
            return Ok(None);
        }
    }
    Ok(Some(native))
}

/// Makes the call with the rows of an array, or with those of a DataFrame matched by column name.
fn with_rows<T>(
    player: &mut player::Player,
    name: &str,
    given: &Object,
    call: impl FnOnce(&mut player::Player, &[f64]) -> PyResult<T>,
) -> PyResult<T> {
    let rows = Rows::new(name, given, player.declaration().dim)?;
    player.by_name(rows.entries(), column_names(given, "columns")?, call)
}

#[pymethods]
impl Actor {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> PyClassInitializer<Self> {
        PyClassInitializer::from(Player::default()).add_subclass(Self)
    }

    /// Return this round's action. Until `update` or `forfeit`, it stays the same.
    fn act<'py>(actor: &Bound<Self>, py: Python<'py>) -> PyResult<Object<'py>> {
        actor.as_super().get().play(|held| held.act(py))
    }

    /// Learn from the last action: from its loss, or else from the gradient or the loss function,
    /// as `feedback` says.
    fn update(actor: &Bound<Self>, loss: &Object) -> PyResult<()> {
        actor.as_super().get().play(|held| held.update(loss))
    }

    /// Return a ticket with an action whose loss can be told later, or a list of `n` tickets.
    ///
    /// Under a budget, each ticket's stake is reserved until it is settled, and a batch splits one
    /// stake. A `Tracker` can be given `candidates` to choose among, as in `choose`.
    #[pyo3(signature = (n = None, *, candidates = None))]
    fn ask<'py>(
        actor: &Bound<Self>,
        py: Python<'py>,
        n: Option<&Object>,
        candidates: Option<&Object>,
    ) -> PyResult<Object<'py>> {
        actor.as_super().get().play(|held| {
            let player = &mut held.player;
            let count = n.map_or(Ok(1), |n| size("n", n))?;
            let first = match candidates {
                Some(given) => with_rows(player, "candidates", given, |player, rows| {
                    Ok(player.ask_among(count, rows)?)
                })?,
                None => player.ask(count)?,
            };
            let mut opened = held.tickets(first);
            match n {
                Some(_) => Vec::from_iter(opened).into_bound_py_any(py),
                None => opened.next().into_bound_py_any(py),
            }
        })
    }

    fn _choose(actor: &Bound<Self>, candidates: &Object) -> PyResult<usize> {
        actor.as_super().get().play(|held| {
            with_rows(&mut held.player, "candidates", candidates, |player, rows| {
                Ok(player.choose(rows)?)
            })
        })
    }

    fn _observe(actor: &Bound<Self>, action: &Object, loss: &Object) -> PyResult<()> {
        actor.as_super().get().play(|Held { player, vector, .. }| {
            let (py, dim) = (action.py(), player.declaration().dim);
            let (array, losses) = (real_array("action", action)?, corner("loss", loss)?);
            let rows;
            let (actions, axis) = if array.ndim() < 2 && losses.len() == 1 {
                read_vector("action", &array, dim, vector)?;
                (&flat(vector)[..dim], "index")
            } else {
                rows = Rows::new("action", &array, dim)?;
                (rows.entries(), "columns")
            };
            player.by_name(actions, column_names(action, axis)?, |player, actions| {
                let (observer, losses) = (player.observer()?, &losses[..]);
                observer.admit(actions, losses)?;
                let (order, between_checks) =
                    (observer.reorder(actions), 1 + (1 << 22) / (dim * dim + 100));
                for first in (0..losses.len()).step_by(between_checks) {
                    let places = first..losses.len().min(first + between_checks);
                    let rows =
                        places.map(|place| order.as_ref().map_or(place, |order| order[place]));
                    py.detach(|| {
                        rows.for_each(|row| {
                            observer.observe(&actions[row * dim..][..dim], losses[row])
                        })
                    });
                    py.check_signals()?;
                }
                Ok(())
            })
        })
    }

    fn _columns(actor: &Bound<Self>) -> PyResult<Option<Vec<String>>> {
        actor.as_super().get().with(|held| Ok(held.player.columns().map(<[String]>::to_vec)))
    }

    /// Return the action without its exploration noise. This changes nothing.
    fn mean<'py>(actor: &Bound<Self>, py: Python<'py>) -> PyResult<Object<'py>> {
        actor.as_super().get().with(|held| {
            let mean = held.player.mean()?;
            held.show(py, &mean)
        })
    }
}
