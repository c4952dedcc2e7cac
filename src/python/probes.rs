//! Ways into the core for the tests and benchmarks. None is public.

use numpy::PyArray2;
use pyo3::prelude::*;

use crate::error::{DIMS, within};
use crate::math::bessel::BesselRatios;
use crate::math::lanes::*;
use crate::math::random::{Role, Seed};
use crate::math::tilted_ball::TiltedBall;
use crate::math::vector::dot;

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
