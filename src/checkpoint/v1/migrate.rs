//! From version 1 to the current one. Only lengths are checked here; values are checked on restoring.

use super::*;
use crate::checkpoint::v2::tracker;
use crate::error::{DIMS, Error, Result, ensure, within};
use crate::saved::{self, State};

impl Player {
    pub fn migrate(self) -> Result<saved::Player> {
        let (learner, layout) = self.learner.migrate()?;
        let ticket = |(id, (play, choice)): (_, (Vec<_>, _))| {
            Ok(saved::Ticket {
                decision: None,
                id,
                turn: id,
                play: layout.read(&play)?,
                choice,
                overtaken: None,
                loss: None,
            })
        };
        let kept = self.tickets.open.into_iter().map(ticket).collect::<Result<_>>()?;
        Ok(saved::Player {
            learner,
            rounds: self.rounds,
            pending: self.pending.then(|| layout.read(&self.play)).transpose()?,
            tickets: saved::Tickets { kept, asked: self.tickets.issued, ..Default::default() },
            columns: None,
        })
    }
}

/// How a learner of version 1 laid out its plays. Places and lengths are in blocks.
struct Layout {
    dim: usize,
    len: usize,
    /// Where its notes start, and how many floats they are.
    notes: (usize, usize),
    parts: Vec<(usize, Layout)>,
    /// Whether only one part plays, whose index is the first note.
    sampled: bool,
}

impl Layout {
    fn plain(dim: usize, notes: usize) -> Result<Self> {
        let start = within("dim", dim, DIMS)?.div_ceil(8);
        let len = start + notes.div_ceil(8);
        Ok(Self { dim, len, notes: (start, notes), parts: Vec::new(), sampled: false })
    }

    /// The action, that many more vectors, and then each part's play in turn.
    fn in_turn(parts: Vec<Self>, vectors: usize, trailer: usize) -> Result<Self> {
        let dim = parts.last().map_or(0, |last| last.dim);
        let mut layout = Self::plain(dim, vectors.min(1) * dim)?;
        layout.len = (1 + vectors) * dim.div_ceil(8);
        for part in parts {
            let start = layout.len;
            layout.len += part.len;
            layout.parts.push((start, part));
        }
        Ok(Self { len: layout.len + trailer, ..layout })
    }

    /// One part's play and then, if there are notes, a block of them.
    fn shared(parts: Vec<Self>, notes: usize) -> Result<Self> {
        let dim = within("dim", parts.first().map_or(0, |first| first.dim), DIMS)?;
        let longest = parts.iter().map(|part| part.len).max().unwrap_or(0);
        let parts = parts.into_iter().map(|part| (0, part)).collect();
        let len = longest + notes.min(1);
        Ok(Self { dim, len, notes: (longest, notes), parts, sampled: notes > 0 })
    }

    fn read(&self, play: &[Block]) -> Result<saved::Play> {
        ensure!(play.len() >= self.len, "a play does not fit the learner");
        let notes = unpadded(&play[self.notes.0..], self.notes.1)?;
        let played = |&(index, _): &(usize, _)| !self.sampled || index as f64 == notes[0];
        let parts = self.parts.iter().enumerate().filter(played);
        let parts = parts.map(|(_, (start, part))| part.read(&play[*start..]));
        Ok(saved::Play {
            action: unpadded(play, self.dim)?,
            parts: parts.collect::<Result<_>>()?,
            notes,
        })
    }
}

fn unpadded(blocks: &[Block], len: usize) -> Result<Vec<f64>> {
    let floats = blocks.as_flattened().get(..len).map(<[f64]>::to_vec);
    floats.ok_or_else(|| Error::Value("a vector has the wrong length".into()))
}

type Migrated = (saved::Learner, Layout);

fn plain(state: State, dim: usize, notes: usize) -> Result<Migrated> {
    Ok((saved::Learner { state, parts: Vec::new() }, Layout::plain(dim, notes)?))
}

fn combiner(
    state: State,
    parts: Vec<Learner>,
    lay_out: impl FnOnce(Vec<Layout>) -> Result<Layout>,
) -> Result<Migrated> {
    let (parts, layouts) = parts.into_iter().map(Learner::migrate).collect::<Result<_>>()?;
    Ok((saved::Learner { state, parts }, lay_out(layouts)?))
}

impl Learner {
    fn migrate(self) -> Result<Migrated> {
        match self {
            Self::Kt(one) => {
                one.migrate(|Kt { winnings, rounds }| saved::Rule::Kt { winnings, rounds })
            }
            Self::Ons(one) => {
                one.migrate(|Ons { fraction, curvature }| saved::Rule::Ons { fraction, curvature })
            }
            Self::FreeGrad(one) => one.migrate(|FreeGrad { winnings, squares }| {
                saved::Rule::FreeGrad { winnings, squares }
            }),
            Self::ExponentialWeights { settings, mixture, stream, updates } => {
                let dim = settings.dim;
                let (settings, mixture, stream) = (settings.into(), mixture.into(), stream.into());
                let state = saved::ExponentialWeights { settings, mixture, stream, updates };
                plain(State::ExponentialWeights(state), dim, dim)
            }
            Self::OnlineGradientDescent(one) => {
                plain(State::GradientDescent(one.migrate()?), one.dim, 0)
            }
            Self::PerturbedGradient { dim, eta, centre, stream } => {
                let (centre, stream) = (unpadded(&centre, dim)?, stream.into());
                plain(
                    State::PerturbedGradient(saved::PerturbedGradient { eta, centre, stream }),
                    dim,
                    2,
                )
            }
            Self::Tracker { settings, belief, stream, units } => {
                let dim = settings.dim;
                plain(State::Tracker(Box::new(tracker(settings, belief, stream, units)?)), dim, 0)
            }
            Self::ScaleDirection { parts } => {
                combiner(State::ScaleDirection, parts, |parts| Layout::in_turn(parts, 0, 1))
            }
            Self::IterateAdding { members } => {
                combiner(State::IterateAdding, members, |parts| Layout::in_turn(parts, 0, 1))
            }
            Self::UniformSampling { members, weights, stream } => {
                let state = saved::UniformSampling { weights, stream: stream.into() };
                combiner(State::UniformSampling(state), members, |parts| Layout::shared(parts, 1))
            }
            Self::Recipe { name, settings, assembly } => {
                let [budget, lipschitz] =
                    ["budget", "lipschitz"].map(|name| match settings.get(name) {
                        Some(&Fact::Number(number)) => Some(number),
                        _ => None,
                    });
                let settings =
                    settings.into_iter().map(|(name, fact)| (name, fact.into())).collect();
                let state = State::Recipe(saved::Recipe { name, settings, budget, lipschitz });
                combiner(state, vec![*assembly], |parts| Layout::shared(parts, 0))
            }
            Self::Ader { experts, weights, rate } => {
                let dim = experts.first().map_or(0, |first| first.dim);
                let weights = unpadded(&weights, experts.len())?;
                let experts = experts.iter().map(Descent::migrate).collect::<Result<_>>()?;
                plain(State::Ader(saved::Ader { experts, weights, rate }), dim, 0)
            }
            Self::BanditOverBandit { choices, arms, block_length, block, stream } => {
                let Epoch { learner, arm, probability, rounds, loss } = block;
                let state = State::BanditOverBandit(saved::BanditOverBandit {
                    choices: choices.into_iter().map(Into::into).collect(),
                    arms: arms.into(),
                    block_length,
                    blocks: 0,
                    arm,
                    probability,
                    rounds,
                    loss,
                    stream: stream.into(),
                });
                combiner(state, vec![*learner], |parts| Layout::shared(parts, 0))
            }
            Self::Corral { members, standings, horizon, loss_range, stream } => {
                let standings =
                    standings.iter().map(|one| [one.weight, one.rate, one.threshold]).collect();
                let state = saved::Corral { standings, horizon, loss_range, stream: stream.into() };
                combiner(State::Corral(state), members, |parts| Layout::shared(parts, 2))
            }
            Self::DynamicMirror { dim, horizon, lipschitz, unit, max_norm, steps, duals, sum } => {
                let sum = unpadded(&sum, within("dim", dim, DIMS)?)?;
                ensure!(duals.len() == steps.len() * dim, "the duals do not fit the steps");
                let dual = |(index, &step): (usize, _)| {
                    let blocks = &duals[index / 8 * dim..][..dim];
                    (step, blocks.iter().map(|block| block[index % 8]).collect())
                };
                let used = steps.as_flattened().iter().take_while(|&&step| step != 0.0);
                let duals = used.enumerate().map(dual).collect();
                let state = saved::DynamicMirror { horizon, lipschitz, unit, max_norm, duals, sum };
                plain(State::DynamicMirror(state), dim, 0)
            }
            Self::Exp3S { arms, lipschitz, stream } => {
                let dim = arms.weights.len() / 2;
                let state = saved::Exp3S { arms: arms.into(), lipschitz, stream: stream.into() };
                plain(State::Exp3S(state), dim, 2)
            }
            Self::MirrorDescent { dim, eta, margin, dual, stream } => {
                let (dual, stream) = (unpadded(&dual, dim)?, stream.into());
                plain(
                    State::MirrorDescent(saved::MirrorDescent { eta, margin, dual, stream }),
                    dim,
                    1,
                )
            }
            Self::OnePoint { inner, perturbation, stream } => {
                let perturbation = match perturbation {
                    Perturbation::Sphere { radius } => saved::Perturbation::Sphere { radius },
                    Perturbation::Axes { floor } => saved::Perturbation::Axes { floor },
                };
                let state =
                    State::OnePoint(saved::OnePoint { perturbation, stream: stream.into() });
                combiner(state, vec![*inner], |parts| Layout::in_turn(parts, 2, 0))
            }
            Self::Scrible { dim, eta, dual, stream } => {
                let (dual, stream) = (unpadded(&dual, dim)?, stream.into());
                plain(State::Scrible(saved::Scrible { eta, dual, stream }), dim, dim)
            }
            Self::Thompson { dim, discount, noise, mean, root, stream } => {
                let columns = root.chunks(within("dim", dim, DIMS)?.div_ceil(8)).take(dim);
                let root = columns.map(|column| unpadded(column, dim)).collect::<Result<_>>()?;
                let (mean, stream) = (unpadded(&mean, dim)?, stream.into());
                plain(
                    State::Thompson(saved::Thompson { discount, noise, mean, root, stream }),
                    dim,
                    0,
                )
            }
        }
    }
}

fn tracker(
    TrackerSettings { dim, radius, bounds, offset, lipschitz }: TrackerSettings,
    Belief { banks, scales, shape, origin, rounds }: Belief,
    stream: Stream,
    units: Vec<Unit>,
) -> Result<saved::Tracker> {
    let mut filters = Vec::new();
    for bank in &banks {
        let size = bank.mean.len();
        ensure!(bank.covariance.len() == size * size, "a covariance has the wrong size");
        let triangle = || (0..size).flat_map(|row| &bank.covariance[row * size..][..=row]);
        filters.extend((0..8).map(|place| tracker::Filter {
            weight: bank.weight[place],
            mean: bank.mean.iter().map(|block| block[place]).collect(),
            covariance: triangle().map(|block| block[place]).collect(),
        }));
    }
    let model = tracker::Model {
        bank: tracker::Bank { filters, usual: None, scales, origin },
        centres: units.iter().map(|unit| unit.centre).collect(),
        shape,
        history: Vec::new(),
        tails: Default::default(),
        learned: rounds,
    };
    let (offset, policy) = (Some(offset), tracker::Policy { stream: stream.into() });
    tracker::Tracker { dim, radius, bounds, offset, lipschitz, model, policy, clock: 0 }.migrate()
}

impl<R> Bettor<R> {
    fn migrate(self, convert: fn(R) -> saved::Rule) -> Result<Migrated> {
        let Self { rule, limits, one_sided, wealth, cash, reserved, open, settled } = self;
        let Limits { budget, lipschitz, max_norm } = limits;
        let state = saved::Bettor {
            rule: convert(rule),
            budget,
            lipschitz,
            max_norm,
            one_sided,
            wealth,
            cash,
            reserved,
            open,
            settled,
        };
        plain(State::Bettor(state), 1, 2)
    }
}

impl Descent {
    fn migrate(&self) -> Result<saved::GradientDescent> {
        let Self { dim, eta, radius, ref point, squares } = *self;
        Ok(saved::GradientDescent { eta, radius, point: unpadded(point, dim)?, squares })
    }
}

impl From<Stream> for saved::Stream {
    fn from(Stream { seed: Seed { root, chosen, path }, role, single, wide }: Stream) -> Self {
        let normals = Box::new(std::array::from_fn(|place| wide.map(|words| words[place])));
        Self { seed: root, chosen, path, role, single: single.s, normals }
    }
}

impl From<Fact> for saved::Setting {
    fn from(fact: Fact) -> Self {
        match fact {
            Fact::Absent => Self::Absent,
            Fact::Flag(flag) => Self::Flag(flag),
            Fact::Count(count) => Self::Count(count),
            Fact::Number(number) => Self::Number(number),
            Fact::Text(text) => Self::Text(text),
        }
    }
}

impl From<WeightsSettings> for saved::WeightsSettings {
    fn from(settings: WeightsSettings) -> Self {
        let WeightsSettings { dim, eta, share, max_components, guard, lipschitz } = settings;
        Self { dim, eta, share, max_components, guard, lipschitz }
    }
}

impl From<Mixture> for saved::Mixture {
    fn from(Mixture { components, total, gram }: Mixture) -> Self {
        let component = |Component { birth, weight, log_weight, tilt }| saved::Component {
            birth,
            weight,
            log_weight,
            tilt,
        };
        Self { components: components.into_iter().map(component).collect(), total, gram }
    }
}

impl From<Arms> for saved::Arms {
    fn from(Arms { weights, exploration, share }: Arms) -> Self {
        Self { weights, exploration, share }
    }
}
