//! Ways into the core for the tests and benchmarks. None is public.

use std::collections::BTreeMap;

use numpy::PyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arguments::settings;
use super::convert::{Object, from_fact};
use super::player::{Held, Player};
use crate::capabilities::{Fact, fields_of};
use crate::error::{DIMS, within};
use crate::learners::chooser::{self, Chooser};
use crate::learners::tracker::{Tracker, policy};
use crate::math::bessel::BesselRatios;
use crate::math::lanes::*;
use crate::math::random::{Role, Seed};
use crate::math::tilted_ball::TiltedBall;
use crate::math::vector::dot;
use crate::{filter, player};

#[pyfunction]
pub fn instruction_set() -> String {
    format!("{:?}", *LEVEL).split('(').next().unwrap_or_default().to_lowercase()
}

/// ln Z and the isotropic and axial parts of the second moment.
#[pyfunction]
pub fn tilted_moments(dim: usize, tilt: f64) -> (f64, f64, f64) {
    vectorized!(simd => {
        let (ratios, square) = (BesselRatios::new(dim), splat(simd, tilt * tilt));
        let moments = ratios.finish(square, ratios.locate(square));
        (moments.log_normaliser[0], moments.isotropic[0], moments.axial[0])
    })
}

#[pyfunction]
pub fn tilted_samples(
    py: Python,
    tilt: Vec<f64>,
    count: usize,
    seed: u64,
) -> PyResult<Bound<PyArray2<f64>>> {
    let dim = within("dim", tilt.len(), DIMS)?;
    let (ball, tilt, mut sample) = (TiltedBall::new(dim), padded(&tilt), zeros(dim));
    let mut stream = Seed::new(Some(seed)).stream(Role::Direction);
    let draw = |_| {
        vectorized!(simd => {
            ball.draw_normal(simd, &mut stream, &mut sample);
            let square = dot(simd, &tilt, &tilt);
            let mut proposal = ball.propose(simd, &tilt, square, &sample, &mut stream);
            ball.test(&mut proposal, &mut stream);
            ball.accept(&mut proposal, &mut stream);
            proposal.finish(simd, &tilt, &mut sample);
        });
        flat(&sample)[..dim].to_vec()
    };
    Ok(PyArray2::from_vec2(py, &(0..count).map(draw).collect::<Vec<_>>())?)
}

/// The constants of a `Tracker`'s model and those of its policy, or else those of a `Chooser`.
#[pyfunction]
#[pyo3(signature = (of_chooser = false))]
pub fn tunings(py: Python, of_chooser: bool) -> PyResult<[BTreeMap<String, Object>; 2]> {
    let both = match of_chooser {
        true => {
            [fields_of(&filter::options::Tuning::default()), fields_of(&chooser::Tuning::default())]
        }
        false => [fields_of(&filter::Tuning::default()), fields_of(&policy::Tuning::default())],
    };
    let convert = |(name, fact)| Ok((name, from_fact(py, Fact::One(fact))?));
    let [model, policy] = both.map(|facts| facts.into_iter().map(convert).collect::<PyResult<_>>());
    Ok([model?, policy?])
}

/// Changes some constants of a new `Tracker` or `Chooser`.
#[pyfunction]
pub fn retune(learner: &Player, filter: &Bound<PyDict>, policy: &Bound<PyDict>) -> PyResult<()> {
    learner.play(|held| {
        if let Some(chooser) = held.player.lend().0.downcast_mut::<Chooser>() {
            chooser.retune(settings(filter)?, settings(policy)?);
            return Ok(());
        }
        let tracker = held.player.learner().downcast::<Tracker>();
        let tracker = tracker
            .ok_or_else(|| PyValueError::new_err("learner must be a Tracker or a Chooser"))?;
        let tuned =
            Tracker::tuned(tracker.settings().clone(), settings(filter)?, settings(policy)?)?;
        *held = Held::new(player::Player::new(Box::new(tuned)));
        Ok(())
    })
}
