//! The order in which to learn from a log.
//!
//! In a grid search, or a log sorted by a knob, that knob changes slowly or seldom. In order, its
//! effect could not be told from a change of the baseline. Such a log is shuffled, and so is taken to
//! be of a world that stood still.

use crate::math::random::{Role, Seed};

/// A knob is swept if it changes its direction in less than this share of the rows.
const SWEPT: f64 = 0.1;
/// In a grid, each value of each knob comes at least this many times on average.
const REPEATS: usize = 3;
const FEWEST_ROWS: usize = 16;

/// The rows' places in a new order, if they need one. They lie end to end.
pub fn shuffled(settings: &[f64], dim: usize) -> Option<Vec<usize>> {
    let rows = Some(settings.len() / dim).filter(|&rows| rows >= FEWEST_ROWS)?;
    let column = |knob: usize| settings[knob..].iter().step_by(dim).copied();
    let turns = |knob: usize| {
        let steps = column(knob).zip(column(knob).skip(1)).filter(|(from, to)| from != to);
        let mut rises: Vec<_> = steps.map(|(from, to)| to > from).collect();
        rises.dedup();
        rises.len().checked_sub(1)
    };
    let has_few_values = |knob: usize| {
        let mut values: Vec<_> = column(knob).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        REPEATS * values.len() <= rows
    };
    let least = (0..dim).filter_map(turns).min()?;
    let is_sorted = (0..dim).any(|knob| turns(knob) == Some(0) && !has_few_values(knob));
    if !(is_sorted || (least as f64) < SWEPT * rows as f64 && (0..dim).all(has_few_values)) {
        return None;
    }
    let mut stream = Seed::new(Some(0)).stream(Role::Direction);
    let mut keys: Vec<_> = (0..rows).map(|row| (stream.uniform().to_bits(), row)).collect();
    keys.sort_unstable();
    Some(keys.into_iter().map(|(_, row)| row).collect())
}
