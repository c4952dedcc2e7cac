//! Environments and arrays as sequences, and a run that Python can watch and interrupt.

use std::time::Duration;

use numpy::ndarray::ArrayView2;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::convert::*;
use super::player::Player;
use crate::error::within;
use crate::learner::Fact;
use crate::math::lanes::flat_mut;
use crate::sim::environment;
use crate::sim::ledger::Ledger;
use crate::sim::run::{Run, members};
use crate::sim::sequence::{self, Block, Sequence, block_rows};

/// How long a run goes without the GIL before it looks for Ctrl-C and reports progress.
const PATIENCE: Duration = Duration::from_millis(50);

#[pyclass(module = "driftwise._core", frozen)]
pub struct Environment(environment::Environment);

#[pymethods]
impl Environment {
    #[new]
    #[pyo3(signature = (**arguments))]
    fn new(arguments: Option<Bound<PyDict>>) -> PyResult<Self> {
        let given = Arguments(arguments);
        Ok(Self(environment::Environment::switching(
            given.get("dim", size)?,
            given.get("horizon", count)?,
            given.get("switches", count)?,
            given.get("edge", number)?,
            given.seed()?,
        )?))
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    #[getter]
    fn horizon(&self) -> u64 {
        self.0.horizon()
    }

    #[getter]
    fn seed(&self) -> u64 {
        self.0.seed()
    }

    fn segment_start(&self, segment: u64) -> u64 {
        self.0.segment_start(segment)
    }

    /// The losses, or else the best actions, of rounds `start` to `stop`.
    fn read<'py>(
        &self,
        losses: bool,
        start: &Object<'py>,
        stop: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        let py = start.py();
        let stop = within("stop", count("stop", stop)?, 0..=self.0.horizon())?;
        let start = within("start", count("start", start)?, 0..=stop)?;
        // NumPy raises MemoryError where Rust would abort.
        let array = py.import("numpy")?.call_method1("empty", ((stop - start, self.0.dim()),))?;
        let mut rows = array.cast::<PyArray2<f64>>()?.try_readwrite()?;
        let (pick, out) = (if losses { Block::row } else { Block::best }, rows.as_slice_mut()?);
        py.detach(|| sequence::read(&self.0, start, pick, out));
        Ok(array)
    }
}

/// Read in place, whatever its strides.
impl<T: Element + Copy + Into<f64>> Sequence for ArrayView2<'_, T> {
    fn dim(&self) -> usize {
        self.ncols()
    }

    fn horizon(&self) -> u64 {
        self.nrows() as u64
    }

    fn fill(&self, index: u64, len: usize, block: &mut Block) {
        let first = index as usize * block_rows(self.ncols());
        for (row, out) in (first..first + len).zip(block.rows.chunks_exact_mut(block.width)) {
            let (row, out) = (self.row(row), flat_mut(out).iter_mut());
            match row.as_slice() {
                Some(entries) => out.zip(entries).for_each(|(out, &entry)| *out = entry.into()),
                None => out.zip(row).for_each(|(out, &entry)| *out = entry.into()),
            }
        }
    }
}

enum Source<'py> {
    Environment(environment::Environment),
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
}

impl<'py> Source<'py> {
    fn new(name: &str, value: &Object<'py>) -> PyResult<Self> {
        if let Ok(environment) = value.cast::<Environment>() {
            return Ok(Self::Environment(environment.get().0.clone()));
        }
        let array = real_array(name, value)?;
        if let Ok(singles) = array.cast::<PyArray2<f32>>() {
            return Ok(Self::Singles(singles.try_readonly()?));
        }
        match array.cast::<PyArray2<f64>>() {
            Ok(doubles) => Ok(Self::Doubles(doubles.try_readonly()?)),
            Err(_) => Err(wrong_shape(name, "of shape (rounds, dim)", &array)),
        }
    }

    fn sequence(&self) -> Box<dyn Sequence + '_> {
        match self {
            Self::Environment(environment) => Box::new(environment.clone()),
            Self::Doubles(array) => Box::new(array.as_array()),
            Self::Singles(array) => Box::new(array.as_array()),
        }
    }
}

/// Holds the score, so that it outlives whatever stops the run.
#[pyclass(module = "driftwise._core")]
#[derive(Default)]
pub struct Simulation {
    ledger: Option<Ledger>,
    start: u64,
    steps: Vec<[Fact; 2]>,
}

#[pymethods]
impl Simulation {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Calls `report(done, planned)` now and then.
    #[pyo3(signature = (learner, report, /, **arguments))]
    fn run<'py>(
        &mut self,
        learner: &Bound<'py, Player>,
        report: &Object<'py>,
        arguments: Option<Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let (py, given) = (learner.py(), Arguments(arguments));
        let (losses, comparator) =
            (given.get("losses", Source::new)?, given.optional("comparator", Source::new)?);
        let (losses, comparator) = (losses.sequence(), comparator.as_ref().map(Source::sequence));
        self.start = given.get("start", count)?;
        let end = given
            .optional("rounds", count)?
            .map_or(losses.horizon(), |rounds| self.start.saturating_add(rounds));
        learner.get().play(|seat| {
            let player = &mut seat.player;
            let mut run = Run::new(player, &*losses, comparator.as_deref(), self.start..end)?;
            self.steps = members(player.learner())
                .iter()
                .map(|member| {
                    ["eta", "guard"].map(|name| member.find_fact(name).unwrap_or(Fact::Absent))
                })
                .collect();
            let mut play = || loop {
                py.detach(|| run.advance(player, PATIENCE))?;
                if run.is_finished() {
                    return Ok(());
                }
                py.check_signals()?;
                report.call1((run.ledger.rounds, end - self.start))?;
            };
            let ended = play();
            self.ledger = Some(run.ledger);
            ended
        })
    }

    #[getter]
    fn started(&self) -> bool {
        self.ledger.is_some()
    }

    fn score<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let ledger =
            self.ledger.as_mut().ok_or_else(|| PyValueError::new_err("nothing has run"))?;
        let (score, curves) = (PyDict::new(py), ledger.close());
        score.set_item(
            "curve_rounds",
            PyArray1::from_iter(py, curves.rounds.iter().map(|&round| round as i64)),
        )?;
        score.set_item("loss_curve", curves.loss.to_pyarray(py))?;
        score.set_item("regret_curve", curves.regret.to_pyarray(py))?;
        score.set_item("expected_regret_curve", curves.expected_regret.to_pyarray(py))?;
        score.set_item("wealth_curves", curves.wealth.to_pyarray(py))?;
        score.set_item("direction_regret_curves", curves.direction_regret.to_pyarray(py))?;
        score.set_item("start", self.start)?;
        score.set_item("rounds", ledger.rounds)?;
        score.set_item("total_loss", ledger.total_loss())?;
        score.set_item("regret", ledger.regret())?;
        score.set_item("expected_regret", ledger.expected_regret())?;
        score.set_item("switches", ledger.switches)?;
        score.set_item("path_length", ledger.path_length)?;
        let members =
            ledger.members.iter().zip(self.steps.clone()).map(|(member, [eta, guard])| {
                let regret = ledger.direction_regret(member);
                Ok((
                    from_fact(py, eta)?,
                    from_fact(py, guard)?,
                    member.plays,
                    member.wealth,
                    regret,
                ))
            });
        score.set_item("members", members.collect::<PyResult<Vec<_>>>()?)?;
        Ok(score)
    }
}
