//! A choice among named options: what is on offer, in what context, and what was decided.
//!
//! Learners know a name or a feature by a 64-bit hash, which is the same in every process and,
//! since checkpoints hold them, in every release. The text itself is kept only so that a decision can be written to a log.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Error, Result, ensure, within};
use crate::saved::{self, Cell};

pub const MOST_OPTIONS: usize = 100_000;
pub const MOST_FEATURES: usize = 100_000;
/// For a context, or for the options with all their features.
const MOST_BYTES: usize = 1 << 28;
pub const LARGEST_NUMBER: f64 = 1e100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<T> {
    Missing,
    Flag(bool),
    Integer(i64),
    Number(f64),
    Text(T),
}

/// A value whose text is that stretch of a buffer.
type Stored = Value<(u32, u32)>;

impl<T> Value<T> {
    #[inline(always)]
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Value<U> {
        match self {
            Self::Missing => Value::Missing,
            Self::Flag(flag) => Value::Flag(flag),
            Self::Integer(integer) => Value::Integer(integer),
            Self::Number(number) => Value::Number(number),
            Self::Text(text) => Value::Text(convert(text)),
        }
    }
}

impl Value<&str> {
    /// Of a name, a key or a category.
    #[inline(always)]
    fn hash(self, seed: u64) -> u64 {
        match self {
            Self::Text(text) => xxh3_64_with_seed(text.as_bytes(), seed),
            Self::Integer(integer) => xxh3_64_with_seed(&integer.to_le_bytes(), !seed),
            _ => xxh3_64_with_seed(&[u8::from(self == Self::Flag(true))], !seed),
        }
    }

    /// As a name's hash, if it can be a name.
    pub fn id(self) -> Result<u64> {
        match self {
            Self::Text(_) | Self::Integer(_) => Ok(self.hash(1)),
            _ => Err(Error::Type(format!(
                "an option's name must be a string or an integer, got {self}"
            ))),
        }
    }

    pub fn save(self) -> Cell {
        match self {
            Self::Missing => Cell::Missing,
            Self::Flag(flag) => Cell::Flag(flag),
            Self::Integer(integer) => Cell::Integer(integer),
            Self::Number(number) => Cell::Number(number),
            Self::Text(text) => Cell::Text(text.to_owned()),
        }
    }
}

impl<'a> From<&'a Cell> for Value<&'a str> {
    fn from(cell: &'a Cell) -> Self {
        match *cell {
            Cell::Missing => Self::Missing,
            Cell::Flag(flag) => Self::Flag(flag),
            Cell::Integer(integer) => Self::Integer(integer),
            Cell::Number(number) => Self::Number(number),
            Cell::Text(ref text) => Self::Text(text),
        }
    }
}

impl std::fmt::Display for Value<&str> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Missing => write!(out, "a missing value"),
            Self::Flag(flag) => write!(out, "{}", if *flag { "True" } else { "False" }),
            Self::Integer(integer) => write!(out, "{integer}"),
            Self::Number(number) => write!(out, "{number:?}"),
            Self::Text(text) => write!(out, "{text:.60?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    key: Stored,
    value: Stored,
    /// The hash of a number's key, or of a category's key and value.
    pub id: u64,
}

impl Field {
    #[inline(always)]
    pub fn number(&self) -> Option<f64> {
        match self.value {
            Value::Integer(integer) => Some(integer as f64),
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn is_category(&self) -> bool {
        matches!(self.value, Value::Flag(_) | Value::Text(_))
    }
}

/// Keys with their values. Those of an array are its positions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    text: String,
    pub all: Vec<Field>,
}

impl Fields {
    #[inline(always)]
    fn store(&mut self, value: Value<&str>) -> Result<Stored> {
        let length = if let Value::Text(text) = value { text.len() } else { 0 };
        ensure!(
            self.bytes() + length <= MOST_BYTES,
            "options or a context may take at most 256 MB"
        );
        Ok(value.map(|text| {
            self.text.push_str(text);
            ((self.text.len() - text.len()) as u32, self.text.len() as u32)
        }))
    }

    fn read(&self, stored: Stored) -> Value<&str> {
        stored.map(|(start, end)| &self.text[start as usize..end as usize])
    }

    pub fn pair(&self, field: &Field) -> (Value<&str>, Value<&str>) {
        (self.read(field.key), self.read(field.value))
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of::<Field>() * self.all.len()
    }

    /// Adds to the fields that began at `first`. NaN is a missing value.
    #[inline(always)]
    pub fn push(&mut self, first: usize, key: Value<&str>, mut value: Value<&str>) -> Result<()> {
        ensure!(
            self.all.len() - first < MOST_FEATURES,
            "there may be at most {MOST_FEATURES} features"
        );
        let of_key = match key {
            // JSON turns a whole number that is a key into text.
            Value::Text(text) => match text.parse() {
                Ok(integer) if !text.starts_with(['+', '0']) || text == "0" => {
                    Value::Integer(integer).hash(2)
                }
                _ => key.hash(2),
            },
            Value::Integer(_) => key.hash(2),
            _ => {
                return Err(Error::Type(format!(
                    "a feature's key must be a string or an integer, got {key}"
                )));
            }
        };
        let mut id = of_key;
        match value {
            Value::Number(number) if number.is_nan() => value = Value::Missing,
            Value::Number(number) => {
                ensure!(
                    number.abs() <= LARGEST_NUMBER,
                    "feature {key} must be missing or at most {LARGEST_NUMBER:?} in size, got {number:?}"
                );
            }
            Value::Flag(_) | Value::Text(_) => id = value.hash(of_key),
            Value::Missing | Value::Integer(_) => {}
        }
        let field = Field { key: self.store(key)?, value: self.store(value)?, id };
        self.all.push(field);
        Ok(())
    }

    /// Refuses the fields from `first` on if a key is there both as a whole number and as text.
    #[inline(always)]
    pub fn check_keys(&self, first: usize) -> Result<()> {
        let keys = || self.all[first..].iter().map(|field| field.key);
        let is_text = |key: &Stored| matches!(key, Value::Text(_));
        if keys().all(|key| is_text(&key)) || !keys().any(|key| is_text(&key)) {
            return Ok(());
        }
        let numbers: FxHashSet<_> =
            keys().filter(|key| !is_text(key)).map(|key| self.read(key).to_string()).collect();
        for key in keys() {
            let Value::Text(key) = self.read(key) else { continue };
            ensure!(
                !numbers.contains(key),
                "the keys {key} and {key:?} name the same feature, as they would in JSON"
            );
        }
        Ok(())
    }

    fn save(&self, fields: &[Field]) -> Vec<(Cell, Cell)> {
        fields
            .iter()
            .map(|field| self.pair(field))
            .map(|(key, value)| (key.save(), value.save()))
            .collect()
    }

    fn push_saved(&mut self, saved: &[(Cell, Cell)]) -> Result<()> {
        let first = self.all.len();
        saved.iter().try_for_each(|(key, value)| self.push(first, key.into(), value.into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Offer {
    name: Stored,
    id: u64,
    /// Where its features begin.
    start: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    offers: Vec<Offer>,
    /// Every option's, end to end.
    pub features: Fields,
}

impl Options {
    pub fn clear(&mut self) {
        self.offers.clear();
        self.features.all.clear();
        self.features.text.clear();
    }

    /// The features that are pushed next are this option's.
    #[inline(always)]
    pub fn push(&mut self, name: Value<&str>) -> Result<()> {
        ensure!(self.len() < MOST_OPTIONS, "there may be at most {MOST_OPTIONS} options");
        let offer = Offer {
            id: name.id()?,
            name: self.features.store(name)?,
            start: self.features.all.len(),
        };
        self.offers.push(offer);
        Ok(())
    }

    /// Once all have been pushed.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.is_empty(), "options must have at least one option");
        let mut seen = FxHashSet::with_capacity_and_hasher(self.len(), Default::default());
        match (0..self.len()).find(|&index| !seen.insert(self.id(index))) {
            Some(index) => {
                Err(Error::Value(format!("option {} is offered twice", self.name(index))))
            }
            None => Ok(()),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.offers.len()
    }

    pub fn is_empty(&self) -> bool {
        self.offers.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.features.bytes() + size_of::<Offer>() * self.len()
    }

    #[inline(always)]
    pub fn id(&self, index: usize) -> u64 {
        self.offers[index].id
    }

    pub fn name(&self, index: usize) -> Value<&str> {
        self.features.read(self.offers[index].name)
    }

    #[inline(always)]
    pub fn features_of(&self, index: usize) -> &[Field] {
        let end = self.offers.get(index + 1).map_or(self.features.all.len(), |next| next.start);
        &self.features.all[self.offers[index].start..end]
    }

    pub fn find(&self, name: Value<&str>) -> Result<usize> {
        let id = name.id()?;
        let index = self.offers.iter().position(|offer| offer.id == id);
        index.ok_or_else(|| Error::Value(format!("{name} is not one of the options")))
    }

    pub fn save(&self) -> saved::Options {
        let save = |index| (self.name(index).save(), self.features.save(self.features_of(index)));
        (0..self.len()).map(save).collect()
    }

    pub fn restore(saved: &saved::Options) -> Result<Self> {
        let mut options = Self::default();
        for (name, features) in saved {
            options.push(name.into())?;
            options.features.push_saved(features)?;
        }
        options.check().map(|()| options)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "(saved::Options, saved::Decision)", try_from = "(saved::Options, saved::Decision)")]
pub struct Decision {
    /// Shared, since one list is often offered again and again.
    pub options: Arc<Options>,
    pub context: Fields,
    pub index: usize,
    pub probability: f64,
}

impl Decision {
    /// `options` is the place of its own among those that are saved.
    pub fn save(&self, options: usize) -> saved::Decision {
        let Self { ref context, index, probability, .. } = *self;
        saved::Decision { options, context: context.save(&context.all), index, probability }
    }

    pub fn restore(saved: &saved::Decision, lists: &[Arc<Options>]) -> Result<Self> {
        let &saved::Decision { options, index, probability, .. } = saved;
        ensure!(
            lists.get(options).is_some_and(|list| index < list.len()),
            "a decision is for no option"
        );
        let mut context = Fields::default();
        context.push_saved(&saved.context)?;
        let probability = within("a probability", probability, 0.0..=1.0)?;
        Ok(Self { options: lists[options].clone(), context, index, probability })
    }
}

impl From<Decision> for (saved::Options, saved::Decision) {
    fn from(decision: Decision) -> Self {
        (decision.options.save(), decision.save(0))
    }
}

impl TryFrom<(saved::Options, saved::Decision)> for Decision {
    type Error = Error;

    fn try_from((options, decision): (saved::Options, saved::Decision)) -> Result<Self> {
        Self::restore(&decision, &[Arc::new(Options::restore(&options)?)])
    }
}
