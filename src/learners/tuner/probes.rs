//! Where to play about the best guess: in opposite pairs, which cancel the baseline.
//!
//! A probe's cost and what it tells of the slope both grow with its square. So the best size along
//! an axis is about the deviation of the optimum there, whether that is still or drifting: probing
//! then costs about as much as not knowing does.
//!
//! What it tells of the curvature grows with its fourth power, so a share of that cost goes to a few
//! long probes. On a bound the cost is linear in the size, so all of it does.

use serde::{Deserialize, Serialize};

use super::dips::{DIPS, Dips};
use super::search::{Search, carry, pressure};
use crate::constants::constants;
use crate::features::knobs::Knob;
use crate::filter::quadratic::{Belief, QuadraticModel, Shape, interval};
use crate::math::random::Stream;
use crate::math::{between, larger, smaller};

constants! {
    PROBES: Tuning {
        /// The size of the first probes, with one knob.
        first_size: 0.14,
        /// While the first losses are all alike, probes grow as the root of their count over this.
        flat_rounds: 8.0,
        /// A probe's usual size over the deviation of the optimum.
        size: 0.76,
        /// That deviation is for a curvature that is kept above zero by this share of its own.
        caution: 0.55,
        /// The largest usual size with one knob.
        largest: 0.24,
        /// How it grows with the logarithm of the rarity of events.
        largest_by_rarity: 0.11,
        /// Pairs vary in size by up to e to this power, so that they show the curvature.
        variety: 0.64,
        /// Long probes' share of the cost.
        long_share: 0.3,
        /// The rise that they aim at, over the noise.
        long_rise: 1.3,
        /// The least chance that a pair leaves a bound or a whole number, times the root of the rounds.
        /// Nothing else would show that a value which is not played has become better.
        least_chance: 0.3,
        /// Integers spend that chance in runs, since one pair cannot tell a slope from a valley. This is
        /// the chance that a run goes on.
        run_goes_on: 0.8,
        /// The share of the least chance with which one starts.
        run_starts: 0.4,
        /// On a bound that chance is multiplied by a probe's cost over this many deviations of the noise,
        clean: 10.0,
        /// but by at least this
        least_clean: 0.5,
        /// and at most this.
        most_clean: 7.5,
        /// After a rare gain it is this, to learn whether such gains recur,
        hope: 0.5,
        /// for this many rounds.
        hope_rounds: 1000.0,
        /// The chance of a short probe from a bound, while it may have a dip beside it.
        short_chance: 0.7,
        /// The most that other knobs are moved with an integer, over its step.
        alongside: 0.7,
        /// From a bound, the share of the expected regret that is spent.
        bound_share: 0.58,
        /// The largest usual size there.
        largest_from_bound: 0.36,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probes {
    /// Along each axis.
    pub sizes: Vec<Sizes>,
    /// The least chance that a pair leaves a whole number.
    pub least_chance: f64,
    /// Whether the last pair did so only by that chance.
    pub is_in_run: bool,
    /// The rounds for which bounds are still to be left often.
    pub hope: f64,
    /// The current pair is the best guess plus and minus this.
    pub offset: Vec<f64>,
    /// How many of the two are still to be played.
    pub left: u8,
    /// A setting to play before them, in the knobs' units.
    pub inserted: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Default, Debug, Serialize, Deserialize)]
pub struct Sizes {
    pub usual: f64,
    /// That of a long probe, and the chance that a pair has one.
    pub long: f64,
    pub chance: f64,
    /// The chance of a short one otherwise.
    pub short_chance: f64,
}

/// The size of a long probe from a bound, and its chance.
fn from_bound(
    Belief { slope, slope_variance, .. }: Belief,
    curvature: f64,
    spacing: f64,
) -> (f64, f64) {
    let size = larger(
        smaller(0.8 * (slope + slope_variance.sqrt()) / curvature, PROBES.largest_from_bound),
        spacing,
    );
    // This falls far more slowly than a Gaussian's tail, so that no bound is left untried.
    let doubt = slope_variance / (slope_variance + slope * slope);
    let regret = slope_variance / curvature * doubt * doubt.sqrt();
    (size, PROBES.bound_share * regret / (size * (slope + 0.5 * curvature * size)))
}

impl Probes {
    /// The first round plays the centre itself.
    pub fn new(dim: usize) -> Self {
        let mut probes = Self {
            sizes: vec![Default::default(); dim],
            offset: vec![0.0; dim],
            left: 1,
            inserted: None,
            least_chance: 0.0,
            is_in_run: false,
            hope: 0.0,
        };
        probes.size_blindly(0, 1.0);
        probes
    }

    /// Before there is a model, with that many losses seen. They start within the radius.
    pub fn size_blindly(&mut self, seen: u64, radius: f64) {
        let doublings = larger(seen as f64 / PROBES.flat_rounds, 1.0);
        let trusted = larger(radius, 1e-4) * libm::exp2(smaller(doublings - 1.0, 20.0));
        let usual = smaller(PROBES.first_size * self.thinning() * doublings.sqrt(), trusted);
        self.sizes.fill(Sizes { usual, ..Sizes::default() });
    }

    /// The largest usual size.
    pub fn largest(&self) -> f64 {
        self.sizes.iter().map(|sizes| sizes.usual).fold(0.0, larger)
    }

    /// More knobs are each moved less.
    fn thinning(&self) -> f64 {
        1.0 / (self.sizes.len() as f64).sqrt().sqrt()
    }

    pub fn size(
        &mut self,
        model: &QuadraticModel,
        knobs: &[Knob],
        search: &Search,
        dips: &Dips,
        pressed: &[bool],
    ) {
        let (variance, rarity) = model.noise();
        let largest =
            PROBES.largest * self.thinning() * (1.0 + PROBES.largest_by_rarity * libm::log(rarity));
        let largest = smaller(largest, search.radius);
        self.hope -= interval(knobs.len()) as f64;
        self.least_chance = PROBES.least_chance / smaller(model.age() as f64, 1e5).sqrt();
        for (axis, &belief) in model.shape().beliefs.iter().enumerate() {
            let (curvature, knob, position) =
                (belief.positive(PROBES.caution), &knobs[axis], search.centre[axis]);
            self.sizes[axis] = match pressed[axis]
                .then(|| pressure(knob, position, belief))
                .flatten()
            {
                Some(inwards) => {
                    let (long, chance) =
                        from_bound(inwards, curvature, knob.spacing(position, -position));
                    // Where the outcome is a cost and a rare gain, the cost alone looks like this.
                    let cleanness = between(
                        inwards.slope * long / variance.sqrt() / PROBES.clean,
                        PROBES.least_clean,
                        PROBES.most_clean,
                    );
                    let least =
                        if self.hope > 0.0 { PROBES.hope } else { self.least_chance * cleanness };
                    let short_chance =
                        if dips.is_open(axis, knob, position) { PROBES.short_chance } else { 0.0 };
                    Sizes { usual: 0.0, long, chance: larger(chance, least), short_chance }
                }
                None => {
                    let size =
                        smaller(PROBES.size * belief.slope_variance.sqrt() / curvature, largest);
                    let long = between(
                        (2.0 * PROBES.long_rise * variance.sqrt() / curvature).sqrt(),
                        size,
                        larger(search.radius, size),
                    );
                    // With no noise they cost next to nothing, and the curvature may be far too high.
                    let chance = PROBES.long_share
                        * if model.is_noiseless() { 1.0 } else { (size / long).powi(2) };
                    Sizes {
                        usual: size * ((1.0 - PROBES.long_share) / (1.0 - chance)).sqrt(),
                        long,
                        chance,
                        short_chance: 0.0,
                    }
                }
            };
        }
    }

    /// A loss away from the centre was far better than expected.
    pub fn take_hope(&mut self) {
        self.hope = PROBES.hope_rounds;
    }

    /// Plays that setting next.
    pub fn insert(&mut self, setting: Vec<f64>) {
        self.inserted = Some(setting);
    }

    #[inline(always)]
    pub fn prepare(
        &mut self,
        stream: &mut Stream,
        shape: Option<&Shape>,
        knobs: &[Knob],
        best: &[f64],
    ) {
        if self.left == 0 {
            self.draw_pair(stream, shape, knobs, best);
        }
    }

    /// Once prepared, the position to play for a knob with that best guess.
    #[inline(always)]
    pub fn target(&self, knob: usize, best: f64) -> f64 {
        if self.left == 2 { best + self.offset[knob] } else { best - self.offset[knob] }
    }

    /// The target has been played.
    pub fn advance(&mut self) {
        self.left -= u8::from(self.inserted.take().is_none());
    }

    fn draw_pair(
        &mut self,
        stream: &mut Stream,
        shape: Option<&Shape>,
        knobs: &[Knob],
        best: &[f64],
    ) {
        let Self { sizes, offset, left, least_chance, is_in_run, .. } = self;
        // Both random factors have a mean square of about one.
        let common =
            libm::exp(PROBES.variety * (2.0 * stream.uniform() - 1.0 - PROBES.variety / 3.0));
        // One draw serves all the knobs that seldom move, so that they can take a valley together.
        let (shared, side) = (stream.uniform(), 1.0_f64.copysign(stream.uniform() - 0.5));
        offset.fill(0.0);
        for (axis, &Sizes { usual, long, chance, short_chance }) in sizes.iter().enumerate() {
            let is_pressed = usual == 0.0;
            let is_shared = is_pressed && stream.uniform() < 0.5;
            let size = match if is_shared { shared } else { stream.uniform() } {
                drawn if drawn < chance => long,
                drawn if drawn < chance + short_chance => DIPS.short,
                _ => usual,
            };
            let signed = 2.0 * stream.uniform() - 1.0;
            let signed = if is_pressed { signed.copysign(side * best[axis]) } else { signed };
            let length = size * common * (0.25_f64.copysign(signed) + 1.35 * signed);
            match shape {
                Some(shape) => {
                    shape.axis(axis).for_each(|(knob, share)| offset[knob] += share * length)
                }
                // Beyond half of its range, nearly every probe would land on a bound.
                None => offset[axis] = length * smaller(larger(knobs[axis].end, 1.0) / size, 1.0),
            }
        }
        let chance =
            if *is_in_run { PROBES.run_goes_on } else { PROBES.run_starts * *least_chance };
        *is_in_run = knobs.iter().any(|knob| knob.integer) && stream.uniform() < chance;
        step_integers(stream, *is_in_run, shape, knobs, best, offset);
        *left = 2;
    }
}

/// An integer that is due less than a whole step takes one now and then. All share one draw.
fn step_integers(
    stream: &mut Stream,
    is_in_run: bool,
    shape: Option<&Shape>,
    knobs: &[Knob],
    best: &[f64],
    offset: &mut [f64],
) {
    let (drawn, mut longest) = (stream.uniform(), 0.0);
    for (index, (knob, &position)) in knobs.iter().zip(best).enumerate() {
        // Of the two directions, one that is not blocked by a bound.
        let (own, spacing) = (offset[index], knob.spacing(position, -position));
        if own.abs() < spacing && own != 0.0 {
            let is_taken = drawn < (own / spacing).powi(2) || is_in_run && stream.uniform() < 0.7;
            let step = if is_taken { spacing.copysign(own) } else { 0.0 };
            carry(shape, knobs, index, step - own, offset, knobs.len());
            longest = larger(longest, step.abs());
        }
    }
    // Only a like step of the other knobs shows how their best values depend on that integer.
    if longest > 0.0 && shape.is_some_and(|shape| !shape.axes.is_empty()) {
        for (offset, _) in offset.iter_mut().zip(knobs).filter(|(_, knob)| !knob.integer) {
            *offset += PROBES.alongside * longest * (2.0 * stream.uniform() - 1.0);
        }
    }
}
