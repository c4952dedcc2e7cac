//! A belief in several numbers.

use serde::{Deserialize, Serialize};

use super::saved;

saved! {
    pub struct Normal {
        pub mean: Vec<f64>,
        /// The lower triangle row by row, or else only the diagonal.
        pub covariance: Vec<f64>,
    }
}

impl Normal {
    pub fn is_dense(&self) -> bool {
        self.covariance.len() == self.mean.len() * (self.mean.len() + 1) / 2
    }

    pub fn fits(&self) -> bool {
        self.is_dense() || self.covariance.len() == self.mean.len()
    }

    /// The row and the column of each entry of the covariance.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let is_dense = self.is_dense();
        let row =
            move |row| (if is_dense { 0 } else { row }..=row).map(move |column| (row, column));
        (0..self.mean.len()).flat_map(row)
    }

    /// The moments of a mixture, whose parts are alike in size and whose weights sum to 1.
    pub fn of_mixture(parts: &[(f64, Self)]) -> Self {
        let zeros = |like: &Vec<f64>| vec![0.0; like.len()];
        let mut whole =
            Self { mean: zeros(&parts[0].1.mean), covariance: zeros(&parts[0].1.covariance) };
        for (weight, part) in parts {
            whole.mean.iter_mut().zip(&part.mean).for_each(|(sum, mean)| *sum += weight * mean);
        }
        for (weight, part) in parts {
            let gap = |index: usize| part.mean[index] - whole.mean[index];
            for (((row, column), sum), own) in
                part.places().zip(&mut whole.covariance).zip(&part.covariance)
            {
                *sum += weight * (own + gap(row) * gap(column));
            }
        }
        whole
    }

    /// With each number multiplied by `unit`, and then `origin` added to the last.
    pub fn rescaled(mut self, unit: f64, origin: f64) -> Self {
        self.mean.iter_mut().for_each(|mean| *mean *= unit);
        self.mean.last_mut().into_iter().for_each(|last| *last += origin);
        self.covariance.iter_mut().for_each(|entry| *entry *= unit * unit);
        self
    }

    /// Adds that to each variance.
    pub fn widen(&mut self, variance: f64) {
        for ((row, column), entry) in self.places().zip(&mut self.covariance) {
            *entry += if row == column { variance } else { 0.0 };
        }
    }
}
