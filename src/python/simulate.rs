//! A run that Python can watch and interrupt.

use std::ops::Range;
use std::time::{Duration, Instant};

use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;

use super::actor::as_native;
use super::arguments::settings;
use super::bowl::Bowl;
use super::convert::*;
use super::foreign::Foreign;
use super::player::Held;
use super::sequences::{Source, approach};
use crate::error::{Result, within};
use crate::learner::Declaration;
use crate::learner::capabilities::Fact;
use crate::learners::chooser::{Arms, Chooser};
use crate::math::lanes::*;
use crate::player::Player;
use crate::sim::bowl_run::{BowlRun, KnobCurves, objection};
use crate::sim::ledger::{Ledger, Round};
use crate::sim::run::{Run, members, new_ledger};
use crate::sim::sequence::Sequence;

/// How long a run goes without the GIL before it looks for Ctrl-C and reports progress.
pub const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Span {
    start: u64,
    rounds: Option<u64>,
    threads: usize,
}

impl Span {
    fn within(&self, horizon: u64) -> Range<u64> {
        self.start..self.rounds.map_or(horizon, |rounds| self.start.saturating_add(rounds))
    }
}

/// Holds the score, so that it outlives whatever stops the run.
#[pyclass(module = "driftwise._core")]
#[derive(Default)]
pub struct Simulation {
    ledger: Option<Ledger>,
    start: u64,
    steps: Vec<[Fact; 2]>,
    knobs: Option<KnobCurves>,
}

#[pymethods]
impl Simulation {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Plays a sequence of loss vectors, and calls `report(done, planned)` now and then.
    fn run<'py>(
        &mut self,
        learner: &Object<'py>,
        report: &Object<'py>,
        losses: &Object<'py>,
        comparator: Option<&Object<'py>>,
        span: &Bound<'py, PyDict>,
    ) -> PyResult<()> {
        let (py, losses) = (learner.py(), Source::new("losses", losses)?);
        let comparator = comparator.map(|given| Source::new("comparator", given)).transpose()?;
        let (losses, comparator) = (losses.sequence(), comparator.as_ref().map(Source::sequence));
        let span: Span = settings(span)?;
        let Range { start, end } = span.within(losses.horizon());
        with_held(learner, losses.dim(), |Held { player, .. }| {
            let mut run = Run::new(player, &*losses, comparator.as_deref(), start..end)?;
            for sequence in comparator.iter().chain([&losses]) {
                approach(py, &**sequence, start)?;
            }
            run.use_threads(player, span.threads);
            let ended = watch(player, report, end - start, |player| run.advance(player, PATIENCE));
            self.keep(player, start, run.into_ledger());
            ended
        })
    }

    /// The same on a bowl.
    fn run_on_bowl<'py>(
        &mut self,
        learner: &Object<'py>,
        report: &Object<'py>,
        bowl: &Bowl,
        span: &Bound<'py, PyDict>,
    ) -> PyResult<()> {
        let (bowl, span) = (&bowl.bowl, settings::<Span>(span)?);
        let Range { start, end } = span.within(bowl.course.horizon());
        let has_own_mean = as_native(learner)?.is_none() && learner.hasattr("mean")?;
        with_held(learner, bowl.dim, |Held { player, .. }| {
            let has_mean = has_own_mean || player.learner().is_native();
            let mut run = BowlRun::new(player, has_mean, bowl, start..end)?;
            approach(learner.py(), &bowl.course, start)?;
            let ended = watch(player, report, end - start, |player| run.advance(player, PATIENCE));
            let (ledger, knobs, closed) = run.close(player);
            self.keep(player, start, ledger);
            self.knobs = Some(knobs);
            ended.and(closed.map_err(PyErr::from))
        })
    }

    /// Plays against `answer(round, action)`, which gives the loss, the feedback, the comparator
    /// or None, and the comparator's loss.
    fn run_against(
        &mut self,
        learner: &Object,
        report: &Object,
        answer: &Object,
        start: &Object,
        rounds: &Object,
    ) -> PyResult<()> {
        let (py, start, rounds) = (learner.py(), count("start", start)?, count("rounds", rounds)?);
        with_held(learner, 0, |held| {
            let dim = held.player.declaration().dim;
            let (mut ledger, mut comparator) =
                (new_ledger(&held.player, rounds, false), zeros(dim));
            let mut reported = Instant::now();
            let ended = (start..start.saturating_add(rounds)).try_for_each(|round| {
                let (loss, feedback, given, given_loss): (Object, Object, Option<Object>, Object) =
                    answer.call1((round, held.act(py)?))?.extract()?;
                let finite = |name, value| -> PyResult<_> {
                    Ok(within(name, number(name, value)?, -1e280..=1e280)?)
                };
                let (loss, given_loss) =
                    (finite("loss", &loss)?, finite("the comparator's loss", &given_loss)?);
                if let Some(given) = given {
                    read_vector("comparator", &given, dim, &mut comparator)?;
                    Declaration::default().check_gradient("comparator", &comparator)?;
                }
                held.update(&feedback)?;
                vectorized!(simd => ledger.follow(simd, &comparator));
                ledger.enter(
                    Round { loss, expected_loss: 0.0, trace: held.player.trace() },
                    (given_loss, 0.0),
                );
                if reported.elapsed() > PATIENCE {
                    reported = Instant::now();
                    report.call1((ledger.rounds, rounds))?;
                }
                Ok(())
            });
            self.keep(&held.player, start, ledger);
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
        if let Some(KnobCurves { knobs, action, optimum, mean }) = &self.knobs {
            let rows =
                |curve: &Vec<f64>| curve.to_pyarray(py).reshape([curve.len() / knobs, *knobs]);
            score.set_item("action_curve", rows(action)?)?;
            score.set_item("optimum_curve", rows(optimum)?)?;
            score.set_item("mean_curve", mean.as_ref().map(rows).transpose()?)?;
        }
        Ok(score)
    }
}

impl Simulation {
    fn keep(&mut self, player: &Player, start: u64, ledger: Ledger) {
        let members = members(player.learner()).into_iter();
        let steps = members.map(|member| {
            ["eta", "guard"].map(|name| member.find_fact(name).unwrap_or(None::<f64>.into()))
        });
        *self = Self { ledger: Some(ledger), start, steps: steps.collect(), knobs: None };
    }
}

/// Calls `advance` until it has played all the rounds. Between calls it heeds Ctrl-C, and reports.
fn watch(
    player: &mut Player,
    report: &Object,
    planned: u64,
    mut advance: impl FnMut(&mut Player) -> Result<u64> + Send,
) -> PyResult<()> {
    let (py, is_native) = (report.py(), player.learner().is_native());
    loop {
        let done = if is_native { py.detach(|| advance(player)) } else { advance(player) }?;
        if done == planned {
            return Ok(());
        }
        py.check_signals()?;
        report.call1((done, planned))?;
    }
}

/// Why the learner cannot play a bowl in that many dimensions, if it cannot.
#[pyfunction]
pub fn bowl_objection(learner: &Object, dim: usize) -> PyResult<Option<String>> {
    let mut found = None;
    with_held(learner, dim, |held| {
        found = objection(held.player.declaration());
        Ok(())
    })?;
    Ok(found)
}

/// A learner written in Python is held for the length of the call.
fn with_held(
    learner: &Object,
    dim: usize,
    call: impl FnOnce(&mut Held) -> PyResult<()>,
) -> PyResult<()> {
    if let Some(native) = as_native(learner)? {
        return native.get().play(|held| match held.player.learner().downcast::<Chooser>() {
            Some(chooser) => with_arms(chooser.clone(), &mut held.player, dim, call),
            None => call(held),
        });
    }
    let foreign = Foreign::new("learner", learner, Declaration { dim, ..Declaration::default() })?;
    call(&mut Held::new(Player::new(Box::new(foreign))))
}

/// Plays a copy of the player's chooser among `dim` options, and gives it back however that ends.
fn with_arms(
    chooser: Chooser,
    player: &mut Player,
    dim: usize,
    call: impl FnOnce(&mut Held) -> PyResult<()>,
) -> PyResult<()> {
    if dim == 0 {
        let reason = "a Chooser needs an environment or an array, whose columns are its options";
        return Err(PyValueError::new_err(reason));
    }
    let mut held = Held::new(Player::new(Box::new(Arms::new(chooser, dim)?)));
    let ended = call(&mut held);
    let ((arms, played), (own, rounds)) = (held.player.lend(), player.lend());
    if let (Some(arms), Some(own)) = (arms.downcast_mut::<Arms>(), own.downcast_mut::<Chooser>()) {
        std::mem::swap(own, &mut arms.chooser);
        *rounds += *played;
    }
    ended
}
