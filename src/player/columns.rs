//! Rows that come with names for their columns. The first such rows fix the order.

use std::collections::BTreeMap;

use super::Player;
use crate::error::{Error, Result, ensure, within};

impl Player {
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// Makes the call with the rows' columns in our order. Names are adopted only if it succeeds.
    pub fn by_name<T, E: From<Error>>(
        &mut self,
        rows: &[f64],
        names: Option<Vec<String>>,
        call: impl FnOnce(&mut Self, &[f64]) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let Some(names) = names.filter(|names| Some(names) != self.columns.as_ref()) else {
            return call(self, rows);
        };
        within("the number of columns", names.len(), self.declaration.dim..=self.declaration.dim)?;
        let places = places(self.columns.as_ref().unwrap_or(&names), &names)?;
        let in_order =
            rows.chunks_exact(names.len()).flat_map(|row| places.iter().map(|&place| row[place]));
        let done = call(self, &in_order.collect::<Vec<_>>())?;
        self.columns.get_or_insert(names);
        Ok(done)
    }
}

/// Where each of ours is among those given, of which there are as many.
fn places(ours: &[String], given: &[String]) -> Result<Vec<usize>> {
    let mut places = BTreeMap::new();
    for (place, name) in given.iter().enumerate() {
        ensure!(
            places.insert(name, place).is_none(),
            "column {name:?} appears twice; give each its own name"
        );
    }
    let missing = |name| {
        Error::Value(format!(
            "column {name:?} is missing; `columns` lists those of the first frame, and an array \
             is matched by position"
        ))
    };
    ours.iter().map(|name| places.get(name).copied().ok_or_else(|| missing(name))).collect()
}
