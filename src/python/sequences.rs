//! Environments and arrays as sequences of vectors.

use numpy::ndarray::ArrayView2;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;

use super::arguments::{read, settings};
use super::convert::*;
use crate::error::{DIMS, within};
use crate::math::lanes::{LANES, flat, flat_mut};
use crate::sim::environment;
use crate::sim::hindsight;
use crate::sim::sequence::{self, Block, Sequence, block_rows};

#[pyclass(module = "driftwise._core", frozen)]
pub struct Environment(environment::Environment);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Series {
    Losses,
    /// Of clicks, this is their rates.
    Comparator,
    Noise,
}

#[pymethods]
impl Environment {
    #[new]
    fn new(arguments: &Bound<PyDict>) -> PyResult<Self> {
        Ok(Self(environment::Environment::new(settings(arguments)?)?))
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
        self.0.path.seed.root()
    }

    #[getter]
    fn switches(&self) -> u64 {
        self.0.path.switches
    }

    fn stretch_start(&self, stretch: u64) -> u64 {
        self.0.path.stretch_start(stretch)
    }

    /// The losses, the comparator or the noise of rounds `start` to `stop`, one a row.
    fn read<'py>(
        &self,
        what: &Object,
        start: &Object<'py>,
        stop: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        read_rounds(&self.0, self.0.dim(), read("what", what)?, start, stop)
    }
}

/// An array with a row for each round from `start` to `stop`. Of a vector it has `dim` entries.
pub fn read_rounds<'py>(
    source: &dyn Sequence,
    dim: usize,
    series: Series,
    start: &Object<'py>,
    stop: &Object<'py>,
) -> PyResult<Object<'py>> {
    let py = start.py();
    let stop = within("stop", count("stop", stop)?, 0..=source.horizon())?;
    let start = within("start", count("start", start)?, 0..=stop)?;
    let (size, pick): (_, fn(&Block, usize) -> &[f64]) = match series {
        Series::Losses => (dim, |block, row| flat(block.row(row))),
        Series::Comparator => (dim, |block, row| flat(block.best(row))),
        Series::Noise => (1, |block, row| block.noise.get(row..=row).unwrap_or(&[0.0])),
    };
    within(
        "the numbers from start to stop",
        (stop - start).saturating_mul(size as u64),
        0..=1 << 31,
    )?;
    // NumPy raises MemoryError where Rust would abort.
    let array = py.import("numpy")?.call_method1("empty", ((stop - start, size),))?;
    let mut rows = array.cast::<PyArray2<f64>>()?.try_readwrite()?;
    let out = rows.as_slice_mut()?;
    approach(py, source, start)?;
    let rounds = (1 << 23) / source.dim();
    for (start, out) in (start..).step_by(rounds).zip(out.chunks_mut(rounds * size)) {
        py.detach(|| sequence::read(source, start, size, pick, out));
        py.check_signals()?;
    }
    Ok(array)
}

/// Readies the sequence to be read from that round, and heeds Ctrl-C meanwhile.
pub fn approach(py: Python, sequence: &dyn Sequence, round: u64) -> PyResult<()> {
    while !py.detach(|| sequence.approach(round)) {
        py.check_signals()?;
    }
    Ok(())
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

pub enum Source<'py> {
    Environment(environment::Environment),
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
}

impl<'py> Source<'py> {
    pub fn new(name: &str, value: &Object<'py>) -> PyResult<Self> {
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

    pub fn sequence(&self) -> Box<dyn Sequence + '_> {
        match self {
            Self::Environment(environment) => Box::new(environment.clone()),
            Self::Doubles(array) => Box::new(array.as_array()),
            Self::Singles(array) => Box::new(array.as_array()),
        }
    }
}

/// The stretches' first rounds, the number of rounds, the actions end to end, the loss and the gap.
#[pyfunction]
pub fn best_cuts<'py>(
    losses: &Object<'py>,
    switches: &Object<'py>,
    set: &Object<'py>,
) -> PyResult<(Vec<usize>, u64, Object<'py>, f64, f64)> {
    let (py, source, switches) =
        (losses.py(), Source::new("losses", losses)?, size("switches", switches)?);
    let losses = source.sequence();
    let padded = within("dim", losses.dim(), DIMS)?.next_multiple_of(LANES) as u64;
    within("the number of rounds in losses", losses.horizon(), 1..=(1 << 28) / padded)?;
    let set = action_set("action_set", set, losses.dim())?;
    let cuts = py.detach(|| hindsight::best_cuts(&*losses, switches, &set))?;
    Ok((
        cuts.starts,
        losses.horizon(),
        PyArray1::from_vec(py, cuts.actions).into_any(),
        cuts.loss,
        cuts.gap,
    ))
}
