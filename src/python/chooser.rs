//! The methods that only a `Chooser` has, and the scoring of a log.

use std::time::Instant;

use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::choices::*;
use super::convert::{Object, number};
use super::player::Player;
use super::simulate::PATIENCE;
use super::tickets::Ticket;
use crate::choice::{Decision, Fields, Options};
use crate::error::within;
use crate::learner::capabilities::Decide;
use crate::learners::chooser::Chooser;
use crate::player::decider;

#[pyclass(module = "driftwise._core", extends = Player, subclass, frozen)]
pub struct Asker;

/// Makes the call with the chooser as it will be when it is next asked.
fn with_beliefs<T>(
    chooser: &Bound<Asker>,
    options: &Object,
    context: Option<&Object>,
    call: impl FnOnce(&mut dyn Decide, &Options, &Fields) -> PyResult<T>,
) -> PyResult<T> {
    chooser.as_super().get().with(|held| {
        let (options, context) = (held.options.read(options)?, read_context(context)?);
        call(decider(held.player.look()?)?, &options, &context)
    })
}

#[pymethods]
impl Asker {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> PyClassInitializer<Self> {
        PyClassInitializer::from(Player::default()).add_subclass(Self)
    }

    /// Return a ticket whose `action` is the name of one of the options.
    ///
    /// `options` is a list of names, which are strings or integers, or a dict from each name to its
    /// features. Features and `context` are dicts, Series, DataFrame rows or arrays.
    #[pyo3(signature = (options, context = None))]
    fn ask(chooser: &Bound<Self>, options: &Object, context: Option<&Object>) -> PyResult<Ticket> {
        chooser.as_super().get().play(|held| {
            let (options, context) = (held.options.read(options)?, read_context(context)?);
            Ok(held.player.decide(options, context)?.into())
        })
    }

    /// Return each option's chance of being chosen by the next `ask`. This changes nothing.
    #[pyo3(signature = (options, context = None))]
    fn probabilities<'py>(
        chooser: &Bound<'py, Self>,
        options: &Object,
        context: Option<&Object>,
    ) -> PyResult<Bound<'py, PyDict>> {
        with_beliefs(chooser, options, context, |beliefs, options, context| {
            let (chances, names) = (PyDict::new(chooser.py()), names(chooser.py(), options)?);
            for (name, probability) in
                names.into_iter().zip(beliefs.probabilities(options, context))
            {
                chances.set_item(name, probability)?;
            }
            Ok(chances)
        })
    }

    /// The names, each one's mean and deviation, and the outcomes if there have been only two.
    #[expect(clippy::type_complexity)]
    fn _estimate<'py>(
        chooser: &Bound<'py, Self>,
        options: &Object,
        context: Option<&Object>,
    ) -> PyResult<(Vec<Object<'py>>, Vec<(f64, f64)>, Option<[f64; 2]>)> {
        with_beliefs(chooser, options, context, |beliefs, options, context| {
            let mut found = Vec::new();
            beliefs.estimate(options, context, true, &mut found);
            Ok((names(chooser.py(), options)?, found, beliefs.two_values()))
        })
    }

    /// Learn from a log of choices, oldest first, whoever made them.
    ///
    /// `log` is a list of records or a DataFrame of them. Each has an `action` and an `outcome`,
    /// and may have `options` and a `context`. If any is refused, none is learned.
    fn observe(chooser: &Bound<Self>, log: &Object) -> PyResult<()> {
        let rows = read_log(log, false)?;
        chooser.as_super().get().play(|held| {
            let learner = decider(held.player.lend().0)?;
            each_row(chooser.py(), &rows, |(decision, outcome)| {
                learner.learn(decision, *outcome, None)
            })
        })
    }
}

/// Without the GIL, but heeding Ctrl-C.
fn each_row<T: Sync>(py: Python, mut rows: &[T], mut call: impl FnMut(&T) + Send) -> PyResult<()> {
    while !rows.is_empty() {
        let started = Instant::now();
        py.detach(|| {
            while let Some(row) = rows.split_off_first() {
                call(row);
                if started.elapsed() > PATIENCE {
                    break;
                }
            }
        });
        py.check_signals()?;
    }
    Ok(())
}

/// What a function of the user's would choose: each option that it may, with its probability.
fn ask_function(
    policy: &Object,
    Decision { options, context, .. }: &Decision,
) -> PyResult<Vec<(usize, f64)>> {
    let py = policy.py();
    let answer = policy.call1((from_options(py, options, false)?, from_context(py, context)?))?;
    if !answer.hasattr("items")? {
        return Ok(vec![(find_option(options, &answer)?, 1.0)]);
    }
    let read = |item: PyResult<Object>| -> PyResult<_> {
        let (name, chance): (Object, Object) = item?.extract()?;
        Ok((
            find_option(options, &name)?,
            within("a probability", number("a probability", &chance)?, 0.0..=1.0)?,
        ))
    };
    let chances: Vec<_> =
        answer.call_method0("items")?.try_iter()?.map(read).collect::<PyResult<_>>()?;
    let total: f64 = chances.iter().map(|(_, chance)| chance).sum();
    if (total - 1.0).abs() > 1e-6 {
        return Err(PyValueError::new_err(format!(
            "the policy's probabilities must sum to 1, got {total:?}"
        )));
    }
    Ok(chances)
}

/// For each record: its outcome; the policy's probability of its action over the logged one; what
/// `model` expects of that action; and what it expects of the policy. `model` is a new chooser. It
/// learns each record after predicting it, so that no prediction has seen its own outcome.
#[pyfunction]
pub fn score_log<'py>(
    policy: &Object<'py>,
    model: &Bound<'py, Asker>,
    log: &Object<'py>,
) -> PyResult<[Bound<'py, PyArray1<f64>>; 4]> {
    let (py, rows) = (policy.py(), read_log(log, true)?);
    let copy = |chooser: &Bound<Asker>| {
        chooser.as_super().get().with(|held| {
            let chooser = held.player.look()?.downcast::<Chooser>();
            chooser.cloned().ok_or_else(|| PyValueError::new_err("this is no Chooser"))
        })
    };
    let (mut model, mut frozen) =
        (copy(model)?, policy.cast::<Asker>().ok().map(copy).transpose()?);
    let (mut columns, mut expected) = (<[Vec<f64>; 4]>::default(), Vec::new());
    for (row, (decision, outcome)) in rows.iter().enumerate() {
        py.check_signals()?;
        let Decision { options, context, index, probability } = &**decision;
        let chances = match &mut frozen {
            Some(chooser) => {
                chooser.probabilities(options, context).iter().copied().enumerate().collect()
            }
            None => ask_function(policy, decision).map_err(|error| in_record(py, row, error))?,
        };
        model.estimate(options, context, false, &mut expected);
        let own: f64 =
            chances.iter().filter(|(option, _)| option == index).map(|(_, chance)| chance).sum();
        let direct = chances.iter().map(|&(option, chance)| chance * expected[option].0).sum();
        for (column, value) in
            columns.iter_mut().zip([*outcome, own / probability, expected[*index].0, direct])
        {
            column.push(value);
        }
        model.learn(decision, *outcome, None);
    }
    Ok(columns.map(|column| PyArray1::from_vec(py, column)))
}
