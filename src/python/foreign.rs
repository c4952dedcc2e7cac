//! A learner written in Python, standing where a native one can.

use pyo3::prelude::*;
use pyo3::types::PyFloat;
use pyo3::{PyTraverseError, PyVisit, intern};

use super::arguments::read;
use super::convert::*;
use crate::error::{DIMS, Error, MAGNITUDES, NORMS, Result, ensure, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, LossFunction, Outcome, SLACK};
use crate::math::lanes::*;
use crate::math::vector::{norm, project};
use crate::saved;
use crate::sets::ActionSet;

pub struct Foreign {
    pub object: Py<PyAny>,
    declaration: Declaration,
    /// Whether its last action was a bare number, as its gradient then is.
    scalar: bool,
}

/// Each copy holds a reference of its own, since each is reported to the garbage collector.
impl Clone for Foreign {
    fn clone(&self) -> Self {
        let object = Python::attach(|py| self.object.clone_ref(py));
        Self { object, declaration: self.declaration.clone(), scalar: self.scalar }
    }
}

/// Reports every Python object within the learner to the garbage collector.
pub fn traverse(
    learner: &dyn Learner,
    visit: &PyVisit,
) -> std::result::Result<(), PyTraverseError> {
    visit.call(learner.downcast::<Foreign>().map(|foreign| &foreign.object))?;
    learner.parts().iter().try_for_each(|part| traverse(&**part, visit))
}

impl Foreign {
    /// What the object does not declare is taken from `defaults`. If `dim` is zero there, it is the
    /// length of an action.
    pub fn new(name: &str, object: &Object, defaults: Declaration) -> PyResult<Self> {
        if object.is_instance_of::<pyo3::types::PyType>()
            || !object.hasattr("act")?
            || !object.hasattr("update")?
        {
            return Err(wrong_type(name, "a learner: an object with act() and update()", object));
        }
        let declared = |attribute| -> PyResult<_> {
            let value = object.getattr_opt(attribute)?.filter(|value| !value.is_none());
            Ok(value.map(|value| (format!("{name}.{attribute}"), value)))
        };
        let limit = |attribute, range| -> PyResult<_> {
            let Some((name, value)) = declared(attribute)? else { return Ok(None) };
            let limit = number(&name, &value)?;
            Ok((limit != f64::INFINITY).then(|| within(&name, limit, range)).transpose()?)
        };
        let dim = match declared("dim")? {
            Some((name, dim)) => size(&name, &dim)?,
            None if defaults.dim > 0 => defaults.dim,
            None => numpy::PyUntypedArrayMethods::len(&real_array(
                "an action",
                &object.call_method0("act")?,
            )?),
        };
        let dim = within(&format!("{name}.dim"), dim, DIMS)?;
        let feedback = declared("feedback")?.map(|(name, kind)| read(&name, &kind)).transpose()?;
        let set =
            declared("action_set")?.map(|(name, set)| action_set(&name, &set, dim)).transpose()?;
        let max_norm = limit("max_norm", NORMS)?
            .or(set.as_ref().and_then(ActionSet::radius))
            .or(defaults.max_norm);
        within(&format!("the norm of {name}'s longest action"), max_norm.unwrap_or(1.0), NORMS)?;
        let declaration = Declaration {
            action_set: set.unwrap_or(ActionSet::up_to(max_norm)),
            budget: limit("budget", 0.0..=*MAGNITUDES.end())?,
            lipschitz: limit("lipschitz", MAGNITUDES)?,
            is_foreign: true,
            can_fail: true,
            ..Declaration::new(dim, feedback.unwrap_or(defaults.feedback), max_norm, 0)
        };
        Ok(Self { object: object.clone().unbind(), declaration, scalar: false })
    }

    fn read(&self, name: &str, value: &Object, out: &mut [Lanes]) -> Result<()> {
        let out = &mut out[..self.declaration.play_len];
        out.fill(Lanes::ZERO);
        read_vector(name, value, self.declaration.dim, out)?;
        ensure!(
            flat(out).iter().all(|entry| entry.is_finite()),
            "{name} must be finite, got {value}"
        );
        let (length, limit) = (
            vectorized!(simd => norm(simd, out)),
            self.declaration.max_norm.unwrap_or(*NORMS.end()),
        );
        ensure!(
            length <= limit * SLACK,
            "{name} has norm {length:?}, beyond its max_norm of {limit:?}; declare a larger one"
        );
        ensure!(
            self.declaration.action_set.is_round()
                || self.declaration.action_set.contains(out, SLACK - 1.0),
            "{name} lies outside its action_set, at {value}; declare a larger one"
        );
        if length > limit {
            vectorized!(simd => project(simd, out, limit));
        }
        Ok(())
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Foreign(Box::new(error))
    }
}

impl Learner for Foreign {
    fn name(&self) -> &str {
        "learner written in Python"
    }

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        Python::attach(|py| {
            let action = self.object.bind(py).call_method0(intern!(py, "act"))?;
            self.scalar = self.declaration.dim == 1 && action.len().is_err();
            self.read("the action of a Python learner", &action, play)
        })
    }

    fn settle(&mut self, _play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        Python::attach(|py| {
            let (object, dim) = (self.object.bind(py), self.declaration.dim);
            let feedback = match outcome {
                Outcome::Loss(loss) => PyFloat::new(py, loss).into_any(),
                Outcome::Gradient(gradient) => new_action(py, gradient, dim, self.scalar),
                Outcome::Function(LossFunction::Linear(vector)) => py
                    .import("driftwise.learners.base")?
                    .call_method1("LinearLoss", (new_vector(py, vector, dim),))?,
                Outcome::Function(LossFunction::Foreign(function)) => {
                    let function: &Py<PyAny> =
                        function.downcast_ref().expect("Python passes only its own objects");
                    function.bind(py).clone()
                }
                Outcome::Forfeited if object.hasattr("forfeit")? => {
                    return Ok(object.call_method0("forfeit").map(drop)?);
                }
                Outcome::Forfeited | Outcome::Cancelled => return Ok(()),
            };
            Ok(object.call_method1(intern!(py, "update"), (feedback,)).map(drop)?)
        })
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        Python::attach(|py| {
            let object = self.object.bind(py);
            if !object.hasattr("mean")? {
                return Err(
                    wrong_type("for mean(), every part", "a learner that has it", object).into()
                );
            }
            self.read("the mean of a Python learner", &object.call_method0("mean")?, out)
        })
    }

    fn save(&self) -> Result<saved::State> {
        let reason =
            "this learner holds one written in Python, which a checkpoint cannot: it runs no code";
        Err(Error::Type(reason.into()))
    }
}

impl Capabilities for Foreign {}
