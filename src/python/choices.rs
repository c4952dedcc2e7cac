//! Options, contexts and logs, from Python and back.
//!
//! Built-in types are read here. Any other is first made into one by `driftwise._plain`.

use std::sync::Arc;

use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::convert::{Object, number, wrong_type};
use crate::choice::{Decision, Field, Fields, LARGEST_NUMBER, Options, Value};
use crate::error::within;

fn plain<'py>(function: &str, name: &str, value: &Object<'py>) -> PyResult<Object<'py>> {
    value.py().import("driftwise._plain")?.call_method1(function, (name, value))
}

#[inline(always)]
fn built_in<'a>(value: &'a Object) -> PyResult<Option<Value<&'a str>>> {
    Ok(Some(if let Ok(text) = value.cast_exact::<PyString>() {
        Value::Text(text.to_str()?)
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        Value::Number(float.value())
    } else if value.is_exact_instance_of::<PyInt>() {
        let Ok(integer) = value.extract() else { return Ok(None) };
        Value::Integer(integer)
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        Value::Flag(flag.is_true())
    } else if value.is_none() {
        Value::Missing
    } else if let Ok(float) = value.cast::<PyFloat>() {
        Value::Number(float.value())
    } else {
        return Ok(None);
    }))
}

/// Makes the call with the value. `name` says what it is, should it be of no type that will do.
#[inline(always)]
fn with_value<T>(
    name: impl Fn() -> String,
    value: &Object,
    call: impl FnOnce(Value<&str>) -> PyResult<T>,
) -> PyResult<T> {
    if let Some(value) = built_in(value)? {
        return call(value);
    }
    let value = plain("value", &name(), value)?;
    call(built_in(&value)?.ok_or_else(|| wrong_type(&name(), "a plain value", &value))?)
}

/// Adds to `out`.
pub fn read_fields(name: &str, given: &Object, out: &mut Fields) -> PyResult<()> {
    let first = out.all.len();
    let push = |out: &mut Fields, key: Value<&str>, value: &Object| {
        with_value(|| format!("{key} in {name}"), value, |value| Ok(out.push(first, key, value)?))
    };
    if let Ok(dict) = given.cast_exact::<PyDict>() {
        for (place, (key, value)) in dict.iter().enumerate() {
            if let (Some(key), Some(value)) = (built_in(&key)?, built_in(&value)?) {
                out.push(first, key, value)?;
                continue;
            }
            // Converting a value may run code that changes the dict, so the rest is read from a copy.
            for (key, value) in dict.copy()?.iter().skip(place) {
                with_value(|| format!("a key of {name}"), &key, |key| push(out, key, &value))?;
            }
            break;
        }
        out.check_keys(first)?;
    } else if let Ok(list) = given.cast_exact::<PyList>() {
        (0..).zip(list).try_for_each(|(key, value)| push(out, Value::Integer(key), &value))?;
    } else if let Ok(array) = given.cast_exact::<PyArray1<f64>>()
        && array.is_aligned()
    {
        for (key, &number) in (0..).zip(array.try_readonly()?.as_array()) {
            out.push(first, Value::Integer(key), Value::Number(number))?;
        }
    } else if !given.is_none() {
        read_fields(name, &plain("fields", name, given)?, out)?;
    }
    Ok(())
}

pub fn read_context(given: Option<&Object>) -> PyResult<Fields> {
    let mut context = Fields::default();
    if let Some(given) = given {
        context.all.reserve_exact(given.cast_exact::<PyDict>().map_or(0, |dict| dict.len()));
        read_fields("context", given, &mut context)?;
    }
    Ok(context)
}

/// Reads options, and shares one copy among the calls in a row that give the same.
#[derive(Default)]
pub struct OptionReader {
    room: Options,
    latest: Option<Arc<Options>>,
}

impl OptionReader {
    pub fn read(&mut self, given: &Object) -> PyResult<Arc<Options>> {
        self.room.clear();
        self.fill(given)?;
        if let Some(latest) = self.latest.as_ref().filter(|latest| ***latest == self.room) {
            return Ok(latest.clone());
        }
        self.room.check()?;
        Ok(self.latest.insert(Arc::new(self.room.clone())).clone())
    }

    fn fill(&mut self, given: &Object) -> PyResult<()> {
        if let Ok(list) = given.cast_exact::<PyList>() {
            list.iter().try_for_each(|entry| self.push_entry(&entry))
        } else if let Ok(dict) = given.cast_exact::<PyDict>() {
            dict.copy()?.iter().try_for_each(|(name, features)| self.push(&name, Some(&features)))
        } else if let Ok(tuple) = given.cast_exact::<PyTuple>() {
            tuple.iter().try_for_each(|entry| self.push_entry(&entry))
        } else {
            self.fill(&plain("options", "options", given)?)
        }
    }

    /// A name, or a pair of a name and its features.
    #[inline(always)]
    fn push_entry(&mut self, entry: &Object) -> PyResult<()> {
        let is_pair = (entry.is_exact_instance_of::<PyList>()
            || entry.is_exact_instance_of::<PyTuple>())
            && entry.len()? == 2
            && !entry.get_item(1)?.is_instance_of::<PyString>();
        match is_pair {
            true => self.push(&entry.get_item(0)?, Some(&entry.get_item(1)?)),
            false => self.push(entry, None),
        }
    }

    #[inline(always)]
    fn push(&mut self, name: &Object, features: Option<&Object>) -> PyResult<()> {
        with_value(|| "an option's name".into(), name, |name| Ok(self.room.push(name)?))?;
        features.map_or(Ok(()), |features| {
            read_fields("an option's features", features, &mut self.room.features)
        })
    }
}

/// Its place among the options. A column of integers in a table may have become floats.
pub fn find_option(options: &Options, name: &Object) -> PyResult<usize> {
    with_value(|| "an option's name".into(), name, |name| Ok(options.find(whole(name))?))
}

fn whole(name: Value<&str>) -> Value<&str> {
    match name {
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
            Value::Integer(number as i64)
        }
        _ => name,
    }
}

pub fn from_value<'py>(py: Python<'py>, value: Value<&str>) -> PyResult<Object<'py>> {
    match value {
        Value::Missing => Ok(py.None().into_bound(py)),
        Value::Flag(flag) => flag.into_bound_py_any(py),
        Value::Integer(integer) => integer.into_bound_py_any(py),
        Value::Number(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
    }
}

/// A list if its keys are positions, and otherwise a dict with text for keys, as in JSON.
fn from_fields<'py>(py: Python<'py>, all: &Fields, fields: &[Field]) -> PyResult<Object<'py>> {
    let pairs = fields.iter().map(|field| all.pair(field));
    if !fields.is_empty()
        && (0..).zip(pairs.clone()).all(|(place, (key, _))| key == Value::Integer(place))
    {
        return pairs
            .map(|(_, value)| from_value(py, value))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py);
    }
    let dict = PyDict::new(py);
    for (key, value) in pairs {
        dict.set_item(from_value(py, key)?.str()?, from_value(py, value)?)?;
    }
    Ok(dict.into_any())
}

pub fn from_context<'py>(py: Python<'py>, context: &Fields) -> PyResult<Object<'py>> {
    match context.all.is_empty() {
        true => Ok(py.None().into_bound(py)),
        false => from_fields(py, context, &context.all),
    }
}

pub fn names<'py>(py: Python<'py>, options: &Options) -> PyResult<Vec<Object<'py>>> {
    (0..options.len()).map(|index| from_value(py, options.name(index))).collect()
}

/// A list of names, or else a dict of features. For JSON, whose keys are text, a list of pairs
/// stands for a dict with an integer name.
pub fn from_options<'py>(
    py: Python<'py>,
    options: &Options,
    for_json: bool,
) -> PyResult<Object<'py>> {
    let names = names(py, options)?;
    if options.features.all.is_empty() {
        return names.into_bound_py_any(py);
    }
    let as_pairs = for_json && names.iter().any(|name| !name.is_instance_of::<PyString>());
    let pair =
        |(index, name)| Ok([name, from_fields(py, &options.features, options.features_of(index))?]);
    let pairs = names
        .into_iter()
        .enumerate()
        .map(pair)
        .collect::<PyResult<Vec<_>>>()?
        .into_bound_py_any(py)?;
    if as_pairs { Ok(pairs) } else { Ok(PyDict::from_sequence(&pairs)?.into_any()) }
}

pub fn record<'py>(py: Python<'py>, id: u64, decision: &Decision) -> PyResult<Bound<'py, PyDict>> {
    let record = PyDict::new(py);
    record.set_item(intern!(py, "id"), id)?;
    record.set_item(intern!(py, "options"), from_options(py, &decision.options, true)?)?;
    record.set_item(intern!(py, "context"), from_context(py, &decision.context)?)?;
    record
        .set_item(intern!(py, "action"), from_value(py, decision.options.name(decision.index))?)?;
    record.set_item(intern!(py, "probability"), decision.probability)?;
    Ok(record)
}

fn required<'py>(record: &Bound<'py, PyDict>, key: &str) -> PyResult<Object<'py>> {
    let value = record.get_item(key)?.filter(|value| !value.is_none());
    value.ok_or_else(|| PyValueError::new_err(format!("it has no {key:?}")))
}

/// Without `is_whole`, it may lack its options and its probability.
pub fn read_record(
    reader: &mut OptionReader,
    record: &Bound<PyDict>,
    is_whole: bool,
) -> PyResult<Decision> {
    let action = required(record, "action")?;
    let options = match required(record, "options") {
        Err(_) if !is_whole => {
            let name = with_value(
                || "the action".into(),
                &action,
                |name| from_value(record.py(), whole(name)),
            )?;
            reader.read(PyList::new(record.py(), [name])?.as_any())?
        }
        given => reader.read(&given?)?,
    };
    let probability =
        if is_whole { number("probability", &required(record, "probability")?)? } else { 1.0 };
    Ok(Decision {
        index: find_option(&options, &action)?,
        context: read_context(record.get_item("context")?.as_ref())?,
        probability: within("probability", probability, 1e-100..=1.0)?,
        options,
    })
}

/// Says which record of a log a refusal is about.
pub fn in_record(py: Python, row: usize, error: PyErr) -> PyErr {
    let message = format!("record {row} of the log: {}", error.value(py));
    match error.get_type(py) {
        kind if kind.is(py.get_type::<PyTypeError>()) => PyTypeError::new_err(message),
        kind if kind.is(py.get_type::<PyValueError>()) => PyValueError::new_err(message),
        _ => error,
    }
}

/// Every decision with its outcome.
pub fn read_log(log: &Object, is_whole: bool) -> PyResult<Vec<(Arc<Decision>, f64)>> {
    let (py, mut reader) = (log.py(), OptionReader::default());
    let mut read = |record: Object| -> PyResult<_> {
        let record = record.cast::<PyDict>().map_err(|_| wrong_type("it", "a dict", &record))?;
        let outcome = number("outcome", &required(record, "outcome")?)?;
        let outcome = within("outcome", outcome, -LARGEST_NUMBER..=LARGEST_NUMBER)?;
        Ok((Arc::new(read_record(&mut reader, record, is_whole)?), outcome))
    };
    let records = plain("records", "log", log)?.try_iter()?.enumerate();
    records
        .map(|(row, record)| {
            py.check_signals()
                .and_then(|()| read(record?).map_err(|error| in_record(py, row, error)))
        })
        .collect()
}
