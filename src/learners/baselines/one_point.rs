//! Bandit feedback for a gradient learner: play w + r s, and report d loss s / r as the gradient.

use crate::error::{Result, ensure, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Feedback, Learner, Outcome, Part, exactly};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::{INSIDE, add_scaled, norm, set_scaled};
use crate::saved;

#[derive(Clone, Copy, Debug)]
pub enum Perturbation {
    /// s is uniform on the sphere, and r is fixed (Flaxman, Kalai and McMahan, 2005).
    Sphere { radius: f64 },
    /// s is a signed axis, and r is sqrt(d) times the larger of |w| and the floor (PABLO).
    Axes { floor: f64 },
}

#[derive(Clone)]
pub struct OnePoint {
    inner: Part,
    perturbation: Perturbation,
    stream: Stream,
    declaration: Declaration,
}

impl OnePoint {
    pub fn new(inner: Part, perturbation: Perturbation, seed: Seed) -> Result<Self> {
        let (stream, declaration) = (seed.stream(Role::Direction), Declaration::default());
        Self { inner, perturbation, stream, declaration }.checked()
    }

    /// The action, the gradient per unit of loss, room for the gradient, and the inner play.
    fn split<'a>(&self, play: &'a mut [Lanes]) -> [&'a mut [Lanes]; 4] {
        let width = width(self.declaration.dim);
        let (action, rest) = play.split_at_mut(width);
        let (per_loss, rest) = rest.split_at_mut(width);
        let (gradient, inner) = rest.split_at_mut(width);
        [action, per_loss, gradient, inner]
    }

    pub fn restore(saved: saved::OnePoint, parts: Vec<Part>) -> Result<Self> {
        let perturbation = match saved.perturbation {
            saved::Perturbation::Sphere { radius } => Perturbation::Sphere { radius },
            saved::Perturbation::Axes { floor } => Perturbation::Axes { floor },
        };
        let ([inner], stream) = (exactly(parts)?, Stream::restore(&saved.stream));
        Self { inner, perturbation, stream, declaration: Declaration::default() }.checked()
    }

    fn checked(mut self) -> Result<Self> {
        let Declaration { dim, feedback, max_norm, play_len, .. } = self.inner.declaration();
        ensure!(feedback == Feedback::Gradient, "the inner learner must take gradients");
        let (Perturbation::Sphere { radius: size } | Perturbation::Axes { floor: size }) =
            self.perturbation;
        within("the perturbation", size, 1e-70..=1e50)?;
        let max_norm = max_norm.map(|longest| match self.perturbation {
            Perturbation::Sphere { radius } => longest + radius,
            Perturbation::Axes { floor } => longest + (dim as f64).sqrt() * longest.max(floor),
        });
        let own = Declaration::new(dim, Feedback::Bandit, max_norm, dim);
        self.declaration = Declaration { play_len: 3 * width(dim) + play_len, ..own };
        Ok(self)
    }
}

impl Learner for OnePoint {
    fn name(&self) -> &str {
        "OnePoint"
    }

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let ([action, per_loss, unit, inner], dim) = (self.split(play), self.declaration.dim);
        self.inner.draw(inner)?;
        vectorized!(simd => {
            set_scaled(simd, action, INSIDE, inner);
            let radius = match self.perturbation {
                Perturbation::Sphere { radius } => {
                    self.stream.unit_vector(simd, dim, unit);
                    radius
                }
                Perturbation::Axes { floor } => {
                    self.stream.signed_axis(simd, dim, unit);
                    (dim as f64).sqrt() * norm(simd, action).max(floor)
                }
            };
            add_scaled(simd, action, radius, unit);
            set_scaled(simd, per_loss, dim as f64 / radius, unit);
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let [_, per_loss, gradient, inner] = self.split(play);
        let Outcome::Loss(loss) = outcome else { return self.inner.settle(inner, outcome) };
        vectorized!(simd => set_scaled(simd, gradient, loss, per_loss));
        self.inner.settle(inner, Outcome::Gradient(gradient))
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.inner.mean(out)
    }

    fn save(&self) -> Result<saved::State> {
        let perturbation = match self.perturbation {
            Perturbation::Sphere { radius } => saved::Perturbation::Sphere { radius },
            Perturbation::Axes { floor } => saved::Perturbation::Axes { floor },
        };
        Ok(saved::State::OnePoint(saved::OnePoint { perturbation, stream: self.stream.save() }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for OnePoint {
    fn plays_of_parts(&self, _play: &[Lanes]) -> Vec<(usize, usize)> {
        vec![(0, 3 * width(self.declaration.dim))]
    }

    fn parts(&self) -> &[Part] {
        std::slice::from_ref(&self.inner)
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        std::slice::from_mut(&mut self.inner)
    }
}
