//! The first losses, which are held until they show a scale that no one or two of them can set.

use serde::{Deserialize, Serialize};

use super::shape::dot;
use super::tuning::*;
use crate::error::{MOST_ROUNDS, Result, ensure};
use crate::filter::history::CAPACITY;

/// The start, and three pairs.
const FEWEST: usize = 7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FirstLosses {
    /// Each with its offset from the centre.
    pub kept: Vec<(Vec<f64>, f64)>,
    pub seen: u64,
}

/// What they show.
pub struct Scale {
    /// Their median.
    pub origin: f64,
    /// Their third largest distance from it.
    pub unit: f64,
    /// Their mean square in that unit.
    pub square: f64,
    /// The mean squared length of their offsets.
    pub spread: f64,
    /// If most are tied, the rounds from one of the others to the next.
    pub gap: Option<f64>,
}

impl FirstLosses {
    pub fn check(&self, dim: usize) -> Result<()> {
        let Self { kept, seen } = self;
        let fits = |(offset, loss): &(Vec<f64>, f64)| offset.len() == dim && loss.is_finite();
        ensure!(
            kept.iter().all(fits) && (kept.len() as u64..=MOST_ROUNDS).contains(seen),
            "the first losses are out of range"
        );
        Ok(())
    }

    #[cold]
    pub fn add(&mut self, offset: &[f64], loss: f64) -> Option<Scale> {
        self.seen += 1;
        let mut ties = self.kept.iter().enumerate().filter(|(_, (_, other))| *other == loss);
        if let (Some((oldest, _)), Some(_), true) =
            (ties.next(), ties.nth(1), self.kept.len() >= CAPACITY)
        {
            // All but two are tied, so this one shows nothing, and takes the room of an older one.
            self.kept[oldest..].rotate_left(1);
            self.kept.last_mut()?.0.copy_from_slice(offset);
            return None;
        }
        self.kept.push((offset.to_vec(), loss));
        let count = Some(self.kept.len()).filter(|&count| count >= FEWEST)?;
        let mut sizes: Vec<_> = self.kept.iter().map(|(_, loss)| *loss).collect();
        let origin = *sizes.select_nth_unstable_by(count / 2, f64::total_cmp).1;
        sizes.iter_mut().for_each(|size| *size = (*size - origin).abs());
        let unit = Some(*sizes.select_nth_unstable_by(count - 3, f64::total_cmp).1)
            .filter(|&unit| unit > 0.0)?;
        let squares = sizes
            .iter()
            .map(|size| size / unit)
            .map(|size| if size > QUADRATIC.first_outlying { 1.0 } else { size * size });
        let (seen, events) = (self.seen as f64, sizes.iter().filter(|&&size| size > 0.0).count());
        let offsets = self.kept.iter().flat_map(|(offset, _)| offset);
        Some(Scale {
            origin,
            unit,
            square: squares.sum::<f64>() / seen,
            spread: offsets.map(|entry| entry * entry).sum::<f64>() / count as f64,
            gap: (2 * events < count).then_some(seen / events as f64),
        })
    }

    /// If the losses were flat but for a few gains, all away to one side, this takes the mean of
    /// their offsets for the centre and returns it. No quadratic about the old one would fit them.
    pub fn centre_on_gains(&mut self, scale: &Scale) -> Option<Vec<f64>> {
        scale.gap?;
        let gains =
            || self.kept.iter().filter(|(_, loss)| *loss < scale.origin).map(|(offset, _)| offset);
        let count = gains().count() as f64;
        let mean = |knob: usize| gains().map(|offset| offset[knob]).sum::<f64>() / count;
        let centre: Vec<_> = (0..gains().nth(2)?.len()).map(mean).collect();
        let square = gains().map(|offset| dot(offset, offset)).sum::<f64>() / count;
        if dot(&centre, &centre) < QUADRATIC.one_sided * square {
            return None;
        }
        for (offset, _) in &mut self.kept {
            offset.iter_mut().zip(&centre).for_each(|(entry, centre)| *entry -= centre);
        }
        Some(centre)
    }
}
