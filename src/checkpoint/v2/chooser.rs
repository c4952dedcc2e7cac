//! A chooser of version 2. An array of eight has one number for each filter of a group, and times
//! are counts of outcomes learned.

use std::collections::HashSet;

use serde::Deserialize;

use crate::saved;

type Eight = [f64; 8];

#[derive(Deserialize)]
pub struct Chooser {
    maximize: bool,
    explore: f64,
    stream: saved::Stream,
    model: Model,
    context_words: Vocabulary,
    option_words: Vocabulary,
    /// Gains were measured from this.
    origin: Option<f64>,
    held: Vec<(saved::Options, saved::Decision, f64, f64)>,
    /// It tended to 300 while outcomes came from logs.
    lateness: f64,
}

#[derive(Deserialize)]
struct Vocabulary {
    categories: Vec<(u64, (f64, f64))>,
    columns: Vec<(u64, saved::NumberColumn)>,
    rows: f64,
}

#[derive(Deserialize)]
struct Model {
    outcomes: Outcomes,
    means: Means,
    options: Vec<(u64, OptionMean)>,
    effects: Effects,
    /// The times of the means count from this.
    began: u64,
    learned: u64,
}

#[derive(Deserialize)]
struct Outcomes {
    /// How many different ones there had been, up to three, and the least and the most of those.
    values: u8,
    low: f64,
    high: f64,
    peaks: [f64; 3],
    noise: f64,
    count: f64,
    /// The usual rounds from one large residual to the next.
    gap: f64,
}

/// There were four groups: drift, drift with a level, a change of all, and a change of one.
#[derive(Deserialize)]
struct Means {
    mean: f64,
    spread: f64,
    /// The weights of drift and of the two kinds of change.
    kinds: [f64; 3],
    weights: [Eight; 2],
    drifts: [Eight; 2],
    drift: f64,
    level_weight: f64,
    level: f64,
    levels: Eight,
    level_variances: Eight,
    joint: Restarts,
    lone_changes: f64,
    exposure: f64,
}

#[derive(Deserialize)]
struct Restarts {
    weights: Eight,
    born: Eight,
}

#[derive(Deserialize)]
struct OptionMean {
    /// Each group's averages, and one over their counts.
    averages: [Eight; 4],
    counts: [Eight; 4],
    lone: Restarts,
    last: f64,
    /// The sum of its squared noise, and the plays in that.
    squares: f64,
    plays: f64,
    tries: f64,
}

#[derive(Deserialize)]
struct Effects {
    lanes: EffectLanes,
    blocks: Vec<(u64, Block)>,
    slopes: Vec<(u64, Slope)>,
}

#[derive(Deserialize)]
struct EffectLanes {
    weights: Eight,
    born: Eight,
    scales: [Eight; 2],
    common: f64,
    features: f64,
    terms: f64,
}

#[derive(Deserialize)]
struct Block {
    last: f64,
    mean: Vec<Eight>,
    diagonal: Vec<Eight>,
    triangle: Option<Vec<Eight>>,
}

#[derive(Deserialize)]
struct Slope {
    mean: Eight,
    variance: Eight,
    last: f64,
}

fn dot(left: &Eight, right: &Eight) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

impl Chooser {
    pub fn migrate(self) -> saved::Chooser {
        let Self {
            maximize,
            explore,
            stream,
            model,
            context_words,
            option_words,
            origin,
            held,
            lateness,
        } = self;
        let categories = context_words.categories.iter().map(|(id, _)| *id);
        let columns = context_words.columns.iter().flat_map(|&(id, _)| [id, !id]);
        let features = categories.chain(columns).collect();
        let summary = saved::ChooserSummary {
            context_words: context_words.migrate(),
            option_words: option_words.migrate(),
            peaks: model.outcomes.peaks,
            model: model.migrate(origin.unwrap_or(0.0), &features),
            unlearned: held
                .into_iter()
                .map(|(options, decision, gain, _)| ((options, decision), gain))
                .collect(),
            from_logs: if (lateness - 300.0).abs() < 1.0 { 1.0 } else { 0.0 },
        };
        saved::Chooser { maximize, explore, stream, summary, cache: saved::Cache::default() }
    }
}

impl Vocabulary {
    fn migrate(self) -> saved::Vocabulary {
        let categories = self.categories.into_iter().map(|(id, (seen, _))| (id, seen)).collect();
        saved::Vocabulary { rows: self.rows, categories, columns: self.columns }
    }
}

impl Model {
    fn migrate(self, origin: f64, shared: &HashSet<u64>) -> saved::OptionModel {
        let (Outcomes { values, low, high, noise, count, gap, .. }, means) =
            (&self.outcomes, &self.means);
        let (has_scale, kurtosis) = (f64::from(*values > 1), (gap / 4.0).max(3.0));
        let values = [*low, *high, low.midpoint(*high)].into_iter().take(usize::from(*values));
        let mut values: Vec<_> = values.map(|value| origin + value).collect();
        values.sort_by(f64::total_cmp);
        let belief = |(id, option): &(u64, OptionMean)| {
            let (mean, variance) = self.belief(option);
            let noise = saved::Noise {
                variance: option.squares / option.plays.max(1.0),
                kurtosis,
                count: option.plays,
            };
            (
                *id,
                saved::OptionBelief {
                    mean,
                    variance: has_scale * variance,
                    tries: option.tries,
                    noise,
                },
            )
        };
        let level_variance = dot(&means.weights[1], &means.level_variances);
        saved::OptionModel {
            learned: self.learned,
            level: origin + means.mean + means.level,
            level_variance: level_variance + means.spread / (self.options.len() as f64 + 1.0),
            level_moves: 0.1,
            spread: has_scale * means.spread,
            noise: saved::Noise { variance: has_scale * noise, kurtosis, count: *count },
            values,
            options: self.options.iter().map(belief).collect(),
            effects: self.effects.migrate(self.outcomes.values == 2, shared),
        }
    }

    /// An option's mean above the level and its variance, as version 2 gave them.
    fn belief(&self, option: &OptionMean) -> (f64, f64) {
        let (means, now) = (&self.means, self.learned.saturating_sub(self.began) as f64 + 1.0);
        let (waited, ratio) = (now - option.last, self.noise(option) / means.spread);
        let hazard = (means.lone_changes + 1.2) / (means.exposure + 2.0 * (now + 300.0).min(2e5))
            + 0.2 * means.drift;
        let odds = hazard * waited * (1.0 + 0.5 * hazard * waited);
        let ([drift, joint, lone], changed) = (means.kinds, odds / (1.0 + odds));
        let groups = [
            (drift * (1.0 - means.level_weight), drift, &means.weights[0]),
            (drift * means.level_weight, drift, &means.weights[1]),
            (joint, joint, &means.joint.weights),
            (lone, lone * (1.0 - changed), &option.lone.weights),
        ];
        let (mut total, mut sum, mut squares) = (0.0, 0.0, lone * changed * means.spread);
        for (group, (whole, share, weights)) in
            groups.into_iter().enumerate().filter(|(_, one)| one.0 >= 0.01)
        {
            total += whole;
            for (lane, weight) in weights.iter().enumerate() {
                let (own, average) =
                    (option.counts[group][lane] * ratio, option.averages[group][lane] - means.mean);
                let (doubt, gap) = match group {
                    0 => (own + 2.0 * waited * means.drifts[0][lane], average - means.level),
                    1 => (
                        own + 2.0 * waited * means.drifts[1][lane],
                        average + means.levels[lane] - means.level,
                    ),
                    2 if means.joint.born[lane] > option.last => (1e30 * ratio, average),
                    _ => (own, average),
                };
                let (mean, variance) = (gap / (1.0 + doubt), means.spread * doubt / (1.0 + doubt));
                (sum, squares) = (
                    sum + share * weight * mean,
                    squares + share * weight * (mean * mean + variance),
                );
            }
        }
        (sum / total, (squares / total - (sum / total).powi(2)).abs())
    }

    /// With two values, it was less where there was no context. The estimates without one are kept
    /// if it has never had one.
    fn noise(&self, option: &OptionMean) -> f64 {
        let (Outcomes { values, low, high, noise, gap, .. }, means) = (&self.outcomes, &self.means);
        if *values == 2 {
            let centre = means.mean + means.level;
            let total = ((centre - low) * (high - centre)).max(0.02 * noise);
            return if self.effects.blocks.is_empty() {
                (total - means.spread).max(0.6 * total)
            } else {
                *noise
            };
        }
        let prior = gap.max(10.0) * if option.squares < noise * option.plays { 25.0 } else { 5.0 };
        (option.squares + prior * noise) / (option.plays + prior)
    }
}

impl Effects {
    /// A filter whose lane had been born since its last use believed the prior. The term that all
    /// options share, whose id is zero, kept its means unless there were two values.
    fn migrate(&self, is_pair: bool, shared: &HashSet<u64>) -> saved::Effects {
        let EffectLanes { weights, born, scales, common, features, terms } = &self.lanes;
        let alive = |last: f64| -> Eight {
            std::array::from_fn(|lane| weights[lane] * f64::from(born[lane] <= last))
        };
        let prior = |last: f64| {
            2.5 * (dot(weights, &scales[0]) - dot(&alive(last), &scales[0])) / features.max(1.0)
        };
        let block = |(id, Block { last, mean, diagonal, triangle }): &(u64, Block)| {
            let all = |weights: &Eight, rows: &[Eight]| {
                rows.iter().map(|row| dot(weights, row)).collect()
            };
            let kept = if *id == 0 && !is_pair { *weights } else { alive(*last) };
            let covariance = all(&alive(*last), triangle.as_ref().unwrap_or(diagonal));
            let mut normal = saved::Normal { mean: all(&kept, mean), covariance };
            normal.widen(prior(*last));
            (*id, normal)
        };
        // Each slope of that term has the id of its feature.
        let slope = |(id, Slope { mean, variance, last }): &(u64, Slope)| {
            let kept = if shared.contains(id) && !is_pair { *weights } else { alive(*last) };
            (*id, (dot(&kept, mean), dot(&alive(*last), variance) + prior(*last)))
        };
        let [own, of_features] = scales.map(|scales| dot(weights, &scales));
        saved::Effects {
            sizes: saved::EffectSizes {
                own,
                shared: of_features,
                context: *features,
                terms: *terms,
                slopes: *common,
            },
            blocks: self.blocks.iter().map(block).collect(),
            slopes: self.slopes.iter().map(slope).collect(),
        }
    }
}
