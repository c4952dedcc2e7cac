//! A bowl that Python can read, and evaluate round by round.

use std::sync::{Mutex, PoisonError};

use numpy::PyArray2;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arguments::{read, settings};
use super::convert::*;
use super::sequences::{Series, approach, read_rounds};
use crate::error::within;
use crate::math::lanes::*;
use crate::sim::bowl::{self, Reading};
use crate::sim::sequence::{Block, Sequence, locate};

#[pyclass(module = "driftwise._core", frozen)]
pub struct Bowl {
    pub bowl: bowl::Bowl,
    /// The block last evaluated, with its index, since the next round is likely to lie in it.
    latest: Mutex<(Option<u64>, Block)>,
}

#[pymethods]
impl Bowl {
    #[new]
    fn new(arguments: &Bound<PyDict>) -> PyResult<Self> {
        let bowl = bowl::Bowl::new(settings(arguments)?)?;
        Ok(Self { latest: Mutex::new((None, Block::new(bowl.course.dim()))), bowl })
    }

    #[getter]
    fn dim(&self) -> usize {
        self.bowl.dim
    }

    #[getter]
    fn horizon(&self) -> u64 {
        self.bowl.course.horizon()
    }

    #[getter]
    fn seed(&self) -> u64 {
        self.bowl.course.path.seed.root()
    }

    #[getter]
    fn switches(&self) -> u64 {
        self.bowl.course.path.switches
    }

    #[getter]
    fn reach(&self) -> f64 {
        bowl::REACH
    }

    fn stretch_start(&self, stretch: u64) -> u64 {
        self.bowl.course.path.stretch_start(stretch)
    }

    /// The noise of rounds `start` to `stop`, or else their optimum, one a row.
    fn read<'py>(
        &self,
        what: &Object,
        start: &Object<'py>,
        stop: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        // The optimum is the row itself, where other environments keep their losses.
        let series = match read("what", what)? {
            Series::Noise => Series::Noise,
            Series::Losses | Series::Comparator => Series::Losses,
        };
        read_rounds(&self.bowl.course, self.bowl.dim, series, start, stop)
    }

    /// The action's loss in that round: as it is observed, and above the optimum's.
    fn evaluate(&self, round: &Object, action: &Object) -> PyResult<(f64, f64)> {
        let (py, course, dim) = (round.py(), &self.bowl.course, self.bowl.dim);
        let round = within("round", count("round", round)?, 0..=course.horizon() - 1)?;
        let (mut played, mut gap) = (zeros(dim), zeros(dim));
        read_vector("action", action, dim, &mut played)?;
        let (index, rows) = locate(course.dim(), round, course.horizon());
        // The lock is never held without the GIL, or two threads could wait for each other.
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest().0 != Some(index) {
            approach(py, course, round)?;
        }
        let (known, block) = &mut *latest();
        if known.replace(index) != Some(index) {
            course.fill(index, rows.end, block);
        }
        let Reading { observed, excess } = self.bowl.read(block, rows.start, &played, &mut gap)?;
        Ok((observed, excess))
    }

    fn hessian<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let dim = within("dim, for a Hessian,", self.bowl.dim, 1..=2048)?;
        let column = |knob: usize| {
            let (mut unit, mut column) = (zeros(dim), zeros(dim));
            flat_mut(&mut unit)[knob] = 1.0;
            self.bowl.gradient(&unit, &mut column);
            unpadded(&column, dim)
        };
        Ok(PyArray2::from_vec2(py, &Vec::from_iter((0..dim).map(column)))?)
    }
}
