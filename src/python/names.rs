//! A setting of named knobs, as a dict.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::convert::Object;

/// Each knob's name, and whether it is an integer.
pub struct Names(Vec<(Py<PyString>, bool)>);

impl Names {
    pub fn new(py: Python, knobs: &[(impl AsRef<str>, bool)]) -> Self {
        let intern = |(name, is_whole): &(_, _)| {
            (PyString::intern(py, AsRef::<str>::as_ref(name)).unbind(), *is_whole)
        };
        Self(knobs.iter().map(intern).collect())
    }

    pub fn list(&self) -> &[(Py<PyString>, bool)] {
        &self.0
    }

    pub fn setting<'py>(&self, py: Python<'py>, values: &[f64]) -> PyResult<Object<'py>> {
        let setting = PyDict::new(py);
        for ((name, is_whole), &value) in self.0.iter().zip(values) {
            match is_whole {
                true => setting.set_item(name, value as i64)?,
                false => setting.set_item(name, value)?,
            }
        }
        Ok(setting.into_any())
    }
}
