//! The options' means as checkpoints hold them.

use super::{Belief, LINKED, MOST_KNOWN, Means, Own, Scales, UNKNOWN, UNKNOWN_LEVEL};
use crate::error::{Result, ensure};
use crate::filter::options::changes::{Changes, GROUPS};
use crate::filter::variance::Variance;
use crate::math::lanes::*;
use crate::math::{between, larger};
use crate::saved;

impl Means {
    pub fn summary(&self, scales: &Scales) -> Vec<(u64, saved::OptionBelief)> {
        let summary = |(&id, own): (&u64, &Own)| {
            let Belief { mean, variance, .. } = vectorized!(simd => self.belief(simd, scales, own));
            // The filters' disagreement would be lost, so it goes into the variance.
            let whole = vectorized!(simd => self.whole_variance(simd, scales, own)
                - self.changes.moving() * self.level_variance(simd) * scales.noise);
            let variance = larger(variance, whole);
            let (tries, noise) = (own.tries, own.noise.summary());
            (id, saved::OptionBelief { mean, variance, tries, noise })
        };
        self.options.iter().map(summary).collect()
    }

    /// Every filter believes that, and its level is zero.
    pub fn from_summary(summary: &saved::OptionModel, pooled: &Variance) -> Self {
        let (now, mut means) = (
            summary.learned as f64,
            Self { spread: Variance::new(summary.spread, summary.learned as f64), ..Self::new() },
        );
        for (id, belief) in summary.options.iter().take(MOST_KNOWN) {
            let own = Own { last: now, tries: belief.tries, noise: belief.noise.into(), ..UNKNOWN };
            means.options.insert(*id, own);
        }
        let scales = means.scales(now, pooled);
        let all = |value| [Lanes([value; LANES]); GROUPS];
        for (id, belief) in &summary.options {
            let Some(own) = means.options.get_mut(id) else { continue };
            let unknown = between(belief.variance / scales.spread, 1e-15, 0.9);
            own.averages = all(belief.mean / (1.0 - unknown));
            own.counts = all(unknown / (1.0 - unknown) * scales.spread / own.noise(&scales));
        }
        means.doubts = all(between(summary.level_variance / scales.noise, 1e-12, UNKNOWN_LEVEL));
        means.changes = Changes::resumed(now, summary.level_moves);
        means
    }

    pub fn check(&self) -> Result<()> {
        let fits = |link: &(usize, _)| link.0 < self.options.len();
        ensure!(
            self.links.len() <= LINKED && self.links.iter().all(fits),
            "a link is to no option"
        );
        Ok(())
    }
}
