//! The covariances of eight filters, in one of two forms.
//!
//! Either is a list of entries in three runs: those within theta, those between theta and any
//! offset, and last the offset's variance. So a jump scales both forms alike.

pub mod dense;
mod diagonal;

use serde::{Deserialize, Serialize};

use crate::error::all_within;
use crate::math::lanes::*;
use diagonal::Usual;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Exact, and quadratic in the dimension.
    Dense,
    /// Diagonal but for the usual action, and linear in the dimension.
    Diagonal,
}

/// Coordinate i of a fresh theta has variance `signal * shape[i]`.
#[derive(Clone, Copy)]
pub struct Prior<'a> {
    pub signal: f64,
    pub shape: &'a [f64],
    /// One over each of `shape`.
    pub squares: &'a [f64],
    /// The variance of the noise.
    pub noise: f64,
}

/// What eight filters make of a loss, and how they then age.
#[derive(Clone, Copy)]
pub struct Step<S: Simd> {
    pub residual: Wide<S>,
    pub precision: Wide<S>,
    /// The fraction of theta's variance that is renewed.
    pub drift: Wide<S>,
    /// The variance of the offset's step, over that of the noise.
    pub wander: Wide<S>,
}

/// What a newborn filter believes has just happened.
#[derive(Clone, Copy)]
pub struct Jump {
    /// That of the new theta with the old.
    pub correlation: f64,
    /// The variance of the offset's step.
    pub leap: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Covariance {
    dim: usize,
    pub entries: Vec<Lanes>,
    /// Only in the diagonal form.
    usual: Option<Usual>,
}

impl Covariance {
    /// With these variances, of which any after the first `dim` is the offset's.
    pub fn new(form: Form, dim: usize, variances: &[f64]) -> Self {
        let mut covariance = Self::zero(form, dim, variances.len() > dim);
        for (index, &variance) in variances.iter().enumerate() {
            let place = covariance.place(index);
            covariance.entries[place] = Lanes([variance; LANES]);
        }
        covariance
    }

    fn zero(form: Form, dim: usize, has_offset: bool) -> Self {
        let entries = vec![Lanes::ZERO; Self::len(form, dim, has_offset)];
        Self {
            dim,
            entries,
            usual: (form == Form::Diagonal)
                .then(|| Usual(vec![0.0; dim + usize::from(has_offset)])),
        }
    }

    /// The number of entries.
    pub fn len(form: Form, dim: usize, has_offset: bool) -> usize {
        match form {
            Form::Dense => dense::start(dim + usize::from(has_offset)),
            Form::Diagonal => 1 + dim + usize::from(has_offset),
        }
    }

    /// Every filter has those entries and, in the diagonal form, that usual action.
    pub fn from_entries(dim: usize, entries: &[f64], usual: Option<Vec<f64>>) -> Self {
        Self { dim, entries: in_every_lane(entries), usual: usual.map(Usual) }
    }

    pub fn fits(&self, dim: usize, has_offset: bool) -> bool {
        let is_usual = |Usual(usual): &Usual| {
            usual.len() + 1 == self.entries.len() && all_within(usual, -1e21..=1e21)
        };
        (self.dim, self.entries.len()) == (dim, Self::len(self.form(), dim, has_offset))
            && all_within(flat(&self.entries), f64::MIN..=f64::MAX)
            && self.usual.as_ref().is_none_or(is_usual)
    }

    pub fn usual(&self) -> Option<Vec<f64>> {
        self.usual.as_ref().map(|usual| usual.0.clone())
    }

    #[inline(always)]
    pub fn form(&self) -> Form {
        if self.usual.is_some() { Form::Diagonal } else { Form::Dense }
    }

    /// The number of entries within theta.
    #[inline(always)]
    fn within(&self) -> usize {
        Self::len(self.form(), self.dim, false)
    }

    /// Where a coordinate's own entry is.
    #[inline(always)]
    pub fn place(&self, index: usize) -> usize {
        match self.form() {
            Form::Dense => dense::start(index) + index,
            Form::Diagonal => 1 + index,
        }
    }

    /// Multiplies the offset's variance by at least 1.
    pub fn widen_offset(&mut self, factor: f64) {
        for lane in 0..LANES {
            let variance = self.entries[self.place(self.dim)][lane] * factor.max(1.0);
            self.revise(self.dim, lane, 1.0, variance);
        }
    }

    /// Adds one that covaries with nothing.
    pub fn add_offset(&mut self, variance: f64) {
        self.entries.resize(Self::len(self.form(), self.dim, true) - 1, Lanes::ZERO);
        self.entries.push(Lanes([variance; LANES]));
        self.usual.iter_mut().for_each(|usual| usual.0.push(1.0));
    }

    pub fn drop_offset(&mut self) {
        self.entries.truncate(self.within());
        self.usual.iter_mut().for_each(|usual| usual.0.truncate(self.dim));
    }

    /// Going to the diagonal form, it forgets how coordinates vary together.
    #[cold]
    pub fn in_form(&self, form: Form) -> Self {
        if form == self.form() {
            return self.clone();
        }
        let has_offset = self.entries.len() > self.within();
        let mut other = Self::zero(form, self.dim, has_offset);
        for index in 0..self.dim + usize::from(has_offset) {
            let place = other.place(index);
            other.entries[place] = self.entries[self.place(index)];
        }
        if let (Some(usual), Form::Dense) = (&self.usual, form) {
            vectorized!(simd => usual.fill_in(simd, &self.entries, &mut other.entries));
        }
        other
    }

    /// In the diagonal form, f and w such that theta's covariance is the diagonal plus w f f'.
    pub fn factor(&self) -> Option<(Vec<Lanes>, Lanes)> {
        let usual = self.usual.as_ref()?;
        Some(vectorized!(simd => usual.factor(simd, &self.entries)))
    }

    /// There must be an offset.
    #[inline(always)]
    pub fn of_offset<S: Simd>(&self, simd: S) -> Wide<S> {
        match &self.usual {
            None => self.entries[self.place(self.dim)].load(simd),
            Some(usual) => usual.last_variance(simd, &self.entries),
        }
    }

    /// The mean and the variance of the loss at `x`. `cross` is left as [`Self::learn`] needs it,
    /// which in the dense form is the covariance times `x`.
    #[inline(always)]
    pub fn project<S: Simd>(
        &self,
        simd: S,
        mean: &[Lanes],
        x: &[f64],
        cross: &mut [Lanes],
    ) -> (Wide<S>, Wide<S>) {
        match &self.usual {
            None => dense::project(simd, &self.entries, mean, x, cross),
            Some(usual) => usual.project(simd, &self.entries, mean, x, cross),
        }
    }

    /// Moves itself and `mean` by that step, and spoils `cross`. Returns the sum of the expected
    /// squares of theta's coordinates, in units of the prior's shape.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        mean: &mut [Lanes],
        x: &[f64],
        cross: &mut [Lanes],
        step: Step<S>,
        prior: &Prior,
    ) -> Wide<S> {
        match &mut self.usual {
            None => dense::learn(&mut self.entries, mean, cross, step, prior),
            Some(usual) => usual.learn(&mut self.entries, mean, x, cross, step, prior),
        }
    }

    /// Gives a filter these entries, as they are after the jump.
    #[inline(always)]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        entries: &[f64],
        jump: Jump,
        prior: &Prior,
    ) {
        let (within, lane) = (self.within(), lane % LANES);
        let (kept, last) = (jump.correlation * jump.correlation, entries.len() - 1);
        for (run, factor) in [(0..within, kept), (within..entries.len(), jump.correlation)] {
            for (entry, &value) in self.entries[run.clone()].iter_mut().zip(&entries[run]) {
                entry[lane] = value * factor;
            }
        }
        let renewed = (1.0 - kept) * prior.signal;
        for (index, shape) in prior.shape.iter().enumerate() {
            let place = self.place(index);
            self.entries[place][lane] += renewed * shape;
        }
        let mut of_offset = entries[last] + jump.leap;
        if let Some(usual) = &self.usual {
            let of_usual;
            (of_usual, of_offset) = usual.jump(simd, entries, jump, prior);
            self.entries[0][lane] = of_usual;
        }
        if last >= within {
            self.entries[last][lane] = of_offset;
        }
    }

    /// Gives a coordinate of one filter that variance, and scales its covariances by `keep`.
    pub fn revise(&mut self, index: usize, lane: usize, keep: f64, variance: f64) {
        let place = self.place(index);
        if let Some(usual) = &self.usual {
            let growth = (variance - self.entries[place][lane]).max(0.0);
            self.entries[0][lane] += growth * usual.0[index].powi(2);
        } else {
            for other in 0..self.dim + usize::from(self.entries.len() > self.within()) {
                self.entries[dense::start(index.max(other)) + index.min(other)][lane] *= keep;
            }
        }
        self.entries[place][lane] = variance;
    }
}
