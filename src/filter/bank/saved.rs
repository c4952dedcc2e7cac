//! A bank as checkpoints hold it.

use super::FilterBank;
use crate::error::{MOST_ROUNDS, Result, all_within, ensure};
use crate::filter::changes::spread_drift;
use crate::filter::covariance::{Covariance, Form};
use crate::filter::layout::Layout;
use crate::filter::scales::Scales;
use crate::filter::{NARROW, WIDEST_DENSE};
use crate::math::lanes::*;
use crate::saved::{LinearBelief, Normal};

impl FilterBank {
    /// There is none until it has a scale.
    pub fn summary(&self) -> Option<LinearBelief> {
        let (usual, mut filters) = (self.groups[0].covariance.usual(), Vec::new());
        let mut of_usual = 0.0;
        for (group, lane) in
            self.groups.iter().flat_map(|group| (0..LANES).map(move |lane| (group, lane)))
        {
            let (first, entries) = group.covariance.entries.split_at(usize::from(usual.is_some()));
            of_usual += first.first().map_or(0.0, |variance| group.weight[lane] * variance[lane]);
            let [mean, covariance] = [&group.mean, entries].map(|all| one_lane(all, lane));
            filters.push((group.weight[lane], Normal { mean, covariance }));
        }
        let (Scales { signal, noise, .. }, (change, ties)) = (self.scales, self.scales.changes());
        let coefficients = Normal::of_mixture(&filters)
            .rescaled(1.0, if self.has_offset() { self.origin } else { 0.0 });
        let usual = usual.map(|action| (action, of_usual));
        self.scales.are_known().then_some(LinearBelief {
            coefficients,
            usual,
            signal,
            noise,
            change,
            ties,
        })
    }

    /// Every filter believes that. `shape` must be for a bank with an offset if it has one.
    pub fn from_summary(belief: LinearBelief, shape: Vec<f64>, learned: u64) -> Result<Self> {
        let (dim, scales) = (shape.len(), Scales::from_summary(&belief, learned as f64));
        let LinearBelief { coefficients: Normal { mut mean, covariance }, usual, .. } = belief;
        let mut bank = Self::new(Form::Diagonal, shape, mean.len() > dim);
        let (usual, of_usual) = usual.unzip();
        let covariance = Covariance::from_entries(
            dim,
            &Vec::from_iter(of_usual.into_iter().chain(covariance)),
            usual,
        );
        (bank.scales, bank.rounds, bank.births.latest) = (scales, learned, learned);
        bank.origin = mean.get_mut(dim).map_or(0.0, std::mem::take);
        for group in &mut bank.groups {
            (group.mean, group.covariance) = (in_every_lane(&mean), covariance.clone());
        }
        spread_drift(&mut bank.groups, bank.layout, dim, learned as f64);
        bank.resume(dim)?;
        let square = |index: usize| {
            (mean[index].powi(2) + covariance.entries[covariance.place(index)][0])
                * bank.squares[index]
        };
        bank.mean_square = (0..dim).map(square).sum::<f64>() / dim as f64;
        Ok(bank)
    }

    /// Refuses what could make it panic or give NaN, and makes the room that it needs.
    pub fn resume(&mut self, dim: usize) -> Result<()> {
        let (has_offset, form) =
            (self.layout.has_offset(), self.groups.first().map(|first| first.covariance.form()));
        ensure!(
            (self.shape.len(), self.layout) == (dim, Layout::new(dim, has_offset))
                && self.groups.len() == self.layout.groups()
                && self
                    .groups
                    .iter()
                    .all(|group| group.fits(dim, has_offset)
                        && Some(group.covariance.form()) == form)
                && if form == Some(Form::Dense) { dim <= WIDEST_DENSE } else { dim > NARROW }
                && all_within(&self.shape, 1e-100..=1e50)
                && all_within(&[self.newest, self.origin], -1e100..=1e100)
                && self.mean_square.is_finite()
                && self.rounds <= MOST_ROUNDS
                && self.scales.fit()
                && self.feature_noise.fits(dim),
            "the filters are out of range"
        );
        self.make_room();
        Ok(())
    }
}
