//! Python values as Rust ones and back, with errors that name the argument.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArrayDyn, PyReadonlyArray2, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt};

use crate::error::{Error, NORMS};
use crate::learner::capabilities::Fact;
use crate::math::lanes::{Lanes, flat, flat_mut};
use crate::saved::Setting;
use crate::sets::{ActionSet, Bounds};

pub type Object<'py> = Bound<'py, PyAny>;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Value(message) => PyValueError::new_err(message),
            Error::Type(message) => PyTypeError::new_err(message),
            Error::Io(error) => error.into(),
            Error::Foreign(error) => match error.downcast::<Self>() {
                Ok(raised) => *raised,
                Err(other) => PyValueError::new_err(other.to_string()),
            },
        }
    }
}

pub fn wrong_type(name: &str, expected: &str, value: &Object) -> PyErr {
    let kind = value.get_type().name().map_or_else(|_| "that".into(), |kind| kind.to_string());
    PyTypeError::new_err(format!("{name} must be {expected}, got {kind}"))
}

/// Any array-like of real numbers, as an aligned array of float64 (or float32, if it is one).
pub fn real_array<'py>(name: &str, value: &Object<'py>) -> PyResult<Bound<'py, PyUntypedArray>> {
    if value.is_exact_instance_of::<PyUntypedArray>()
        && let Ok(array) = value.cast::<PyArrayDyn<f64>>()
        && array.is_aligned()
    {
        return Ok(array.as_untyped().clone());
    }
    static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let convert = CONVERT.import(value.py(), "driftwise._arrays", "real_array")?;
    Ok(convert.call1((name, value))?.cast_into()?)
}

pub fn wrong_shape(name: &str, expected: &str, array: &Bound<PyUntypedArray>) -> PyErr {
    let shape = array.getattr("shape").map(|shape| shape.to_string()).unwrap_or_default();
    PyValueError::new_err(format!("{name} must be {expected}, got an array of shape {shape}"))
}

pub fn number(name: &str, value: &Object) -> PyResult<f64> {
    if let Ok(float) = value.cast::<PyFloat>() {
        return Ok(float.value());
    }
    if !value.is_instance_of::<PyInt>() {
        let array = real_array(name, value)?;
        if array.ndim() > 0 {
            return Err(wrong_shape(name, "one number", &array));
        }
        return array.extract();
    }
    value.extract().map_err(|_| PyValueError::new_err(format!("{name} is too large for a float")))
}

/// A whole number, which may be written as a float such as 1e6.
#[pyfunction(name = "whole_number")]
pub fn count(name: &str, value: &Object) -> PyResult<u64> {
    let out_of_range = || {
        PyValueError::new_err(format!(
            "{name} must be a whole number from 0 to 2**64 - 1, got {value}"
        ))
    };
    if let Ok(float) = value.cast::<PyFloat>() {
        let whole = float.value() as u64;
        return if whole as f64 == float.value() { Ok(whole) } else { Err(out_of_range()) };
    }
    match value.extract() {
        Ok(whole) if !value.is_instance_of::<PyBool>() => Ok(whole),
        Err::<_, PyErr>(error) if error.is_instance_of::<PyOverflowError>(value.py()) => {
            Err(out_of_range())
        }
        _ => Err(wrong_type(name, "a whole number", value)),
    }
}

pub fn size(name: &str, value: &Object) -> PyResult<usize> {
    Ok(usize::try_from(count(name, value)?).unwrap_or(usize::MAX))
}

pub fn flag(name: &str, value: &Object) -> PyResult<bool> {
    value.extract().map_err(|_| wrong_type(name, "True or False", value))
}

pub fn text(name: &str, value: &Object) -> PyResult<String> {
    value.extract().map_err(|_| wrong_type(name, "a string", value))
}

pub fn numbers(name: &str, value: &Object) -> PyResult<Vec<f64>> {
    let array = real_array(name, value)?;
    if array.ndim() != 1 {
        return Err(wrong_shape(name, "a list of numbers", &array));
    }
    match array.cast::<PyArray1<f64>>() {
        Ok(doubles) => Ok(doubles.try_readonly()?.as_array().to_vec()),
        Err(_) => array.call_method0("tolist")?.extract(),
    }
}

pub enum Numbers {
    One(f64),
    List(Vec<f64>),
}

pub fn number_or_list(name: &str, value: &Object) -> PyResult<Numbers> {
    if value.is_instance_of::<PyFloat>() {
        return number(name, value).map(Numbers::One);
    }
    let array = real_array(name, value)?;
    match array.ndim() {
        0 => number(name, value).map(Numbers::One),
        1 => numbers(name, &array).map(Numbers::List),
        _ => Err(wrong_shape(name, "one number or a list", &array)),
    }
}

/// A list of numbers, or one that stands for all.
pub fn corner(name: &str, value: &Object) -> PyResult<Vec<f64>> {
    Ok(match number_or_list(name, value)? {
        Numbers::One(number) => vec![number],
        Numbers::List(numbers) => numbers,
    })
}

/// Copies `dim` numbers into `out`. In one dimension a bare number will do.
pub fn read_vector(name: &str, value: &Object, dim: usize, out: &mut [Lanes]) -> PyResult<()> {
    let out = &mut flat_mut(out)[..dim];
    if let Ok(array) = value.cast_exact::<PyArray1<f64>>()
        && let Ok(entries) = array.try_readonly()?.as_slice()
        && entries.len() == dim
    {
        out.copy_from_slice(entries);
    } else if let (Ok(float), 1) = (value.cast::<PyFloat>(), dim) {
        out[0] = float.value();
    } else {
        let array = real_array(name, value)?;
        if array.ndim() > 1 || array.len() != dim {
            return Err(wrong_shape(name, &format!("a vector of shape ({dim},)"), &array));
        }
        out.copy_from_slice(&numbers(name, &array.call_method0("ravel")?)?);
    }
    Ok(())
}

/// An array of shape (n, dim), row after row.
pub struct Rows<'py>(PyReadonlyArray2<'py, f64>);

impl<'py> Rows<'py> {
    pub fn new(name: &str, value: &Object<'py>, dim: usize) -> PyResult<Self> {
        let ready = value
            .cast_exact::<PyArray2<f64>>()
            .ok()
            .filter(|array| array.is_c_contiguous() && array.is_aligned());
        let array = match ready {
            Some(array) => array.as_untyped().clone(),
            None => {
                real_array(name, value)?.call_method1("astype", ("float64", "C"))?.cast_into()?
            }
        };
        match array.cast::<PyArray2<f64>>() {
            Ok(rows) if rows.shape()[1] == dim => Ok(Self(rows.try_readonly()?)),
            _ => Err(wrong_shape(name, &format!("of shape (n, {dim})"), &array)),
        }
    }

    pub fn entries(&self) -> &[f64] {
        self.0.as_slice().expect("it is contiguous and aligned")
    }
}

/// The names of a DataFrame's `columns`, or of the `index` of one of its rows.
pub fn column_names(value: &Object, axis: &str) -> PyResult<Option<Vec<String>>> {
    if value.is_exact_instance_of::<PyUntypedArray>() {
        return Ok(None);
    }
    // A list has an `index` too, which is a method.
    let Some(columns) = value.getattr_opt(axis)?.filter(|names| !names.is_callable()) else {
        return Ok(None);
    };
    columns.try_iter()?.map(|name| Ok(name?.str()?.to_string())).collect::<PyResult<_>>().map(Some)
}

pub fn new_vector<'py>(py: Python<'py>, lanes: &[Lanes], dim: usize) -> Object<'py> {
    PyArray1::from_slice(py, &flat(lanes)[..dim]).into_any()
}

/// A vector, or for a scale learner a float.
pub fn new_action<'py>(py: Python<'py>, action: &[Lanes], dim: usize, scalar: bool) -> Object<'py> {
    if scalar { PyFloat::new(py, action[0][0]).into_any() } else { new_vector(py, action, dim) }
}

pub fn from_fact(py: Python, fact: Fact) -> PyResult<Object> {
    match fact {
        Fact::One(Setting::Absent) => Ok(py.None().into_bound(py)),
        Fact::One(Setting::Flag(flag)) => flag.into_bound_py_any(py),
        Fact::One(Setting::Count(count)) => count.into_bound_py_any(py),
        Fact::One(Setting::Number(number)) => number.into_bound_py_any(py),
        Fact::One(Setting::Text(text)) => text.into_bound_py_any(py),
        Fact::Vector(vector) => Ok(PyArray1::from_vec(py, vector).into_any()),
        Fact::Matrix(rows) => Ok(PyArray2::from_vec2(py, &rows)?.into_any()),
        Fact::Several(facts) => {
            let each = facts.into_iter().map(|fact| from_fact(py, fact));
            each.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
    }
}

/// A `driftwise.Ball`, a `driftwise.Box`, a `driftwise.Simplex`, or `None` for no limit.
pub fn action_set(name: &str, value: &Object, dim: usize) -> PyResult<ActionSet> {
    let sets = value.py().import("driftwise.sets")?;
    Ok(if value.is_none() {
        ActionSet::Unbounded
    } else if value.is_instance(&sets.getattr("Ball")?)? {
        ActionSet::Ball { radius: number(name, &value.getattr("radius")?)? }
    } else if value.is_instance(&sets.getattr("Box")?)? {
        let [low, high] = ["low", "high"].map(|side| corner(name, &value.getattr(side)?));
        Bounds::new(low?, high?, dim, *NORMS.end())?.into()
    } else if value.is_instance(&sets.getattr("Simplex")?)? {
        ActionSet::Simplex { dim }
    } else {
        return Err(wrong_type(name, "a Ball, a Box or a Simplex", value));
    })
}

pub fn from_action_set<'py>(py: Python<'py>, set: &ActionSet) -> PyResult<Object<'py>> {
    let sets = py.import("driftwise.sets")?;
    match set {
        ActionSet::Unbounded => Ok(py.None().into_bound(py)),
        ActionSet::Ball { radius } => sets.call_method1("Ball", (radius,)),
        ActionSet::Box(bounds) => sets.call_method1("Box", (&bounds.low, &bounds.high)),
        ActionSet::Simplex { .. } => sets.call_method0("Simplex"),
    }
}
