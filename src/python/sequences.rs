//! Environments and arrays as sequences of vectors.

use numpy::ndarray::ArrayView2;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::convert::*;
use crate::error::{DIMS, within};
use crate::math::lanes::{LANES, flat_mut};
use crate::sim::sequence::{self, Block, Sequence, block_rows};
use crate::sim::{environment, hindsight};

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

/// The first round of each stretch, the number of rounds, the stretches' summed losses end to end, and the gap.
#[pyfunction]
pub fn best_cuts<'py>(
    losses: &Object<'py>,
    switches: &Object<'py>,
) -> PyResult<(Vec<usize>, u64, Object<'py>, f64)> {
    let (py, source, switches) =
        (losses.py(), Source::new("losses", losses)?, size("switches", switches)?);
    let losses = source.sequence();
    let padded = within("dim", losses.dim(), DIMS)?.next_multiple_of(LANES) as u64;
    within("the number of rounds in losses", losses.horizon(), 1..=(1 << 28) / padded)?;
    let cuts = py.detach(|| hindsight::best_cuts(&*losses, switches))?;
    Ok((cuts.starts, losses.horizon(), PyArray1::from_vec(py, cuts.sums).into_any(), cuts.gap))
}
