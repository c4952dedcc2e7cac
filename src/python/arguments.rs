//! A call's keyword arguments as typed settings, with errors that name the argument.

use std::fmt::Display;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};

use super::convert::*;

/// The settings that those arguments are the fields of.
pub fn settings<T: DeserializeOwned>(arguments: &Bound<PyDict>) -> PyResult<T> {
    T::deserialize(fields(arguments, "")).map_err(|refusal| refusal.0)
}

/// The variant of that name, with those arguments as its fields.
pub fn variant<T: DeserializeOwned>(name: &str, arguments: &Bound<PyDict>) -> PyResult<T> {
    let tagged = MapDeserializer::new(std::iter::once((name, fields(arguments, ""))));
    T::deserialize(MapAccessDeserializer::new(tagged)).map_err(|refusal| refusal.0)
}

/// One argument.
pub fn read<T: DeserializeOwned>(name: &str, value: &Object) -> PyResult<T> {
    T::deserialize(Argument { name: name.to_owned(), value: value.clone() })
        .map_err(|refusal| refusal.0)
}

/// Errors name each by the prefix and its key.
fn fields<'py>(
    arguments: &Bound<'py, PyDict>,
    prefix: &str,
) -> MapDeserializer<'static, impl Iterator<Item = (String, Argument<'py>)> + use<'py>, Refusal> {
    let prefix = prefix.to_owned();
    let named = move |(name, value): (Object, _)| {
        let name: String = name.extract().unwrap_or_default();
        (name.clone(), Argument { name: prefix.clone() + &name, value })
    };
    MapDeserializer::new(arguments.iter().map(named))
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Refusal(#[from] PyErr);

impl de::Error for Refusal {
    fn custom<T: Display>(message: T) -> Self {
        Self(PyTypeError::new_err(message.to_string()))
    }
}

struct Argument<'py> {
    name: String,
    value: Object<'py>,
}

impl IntoDeserializer<'_, Refusal> for Argument<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

type Read<'de, V> = Result<<V as Visitor<'de>>::Value, Refusal>;

impl<'de> de::Deserializer<'de> for Argument<'_> {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Read<'de, V> {
        Err(de::Error::custom(format!("{} is of a type that settings cannot have", self.name)))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_bool(flag(&self.name, &self.value)?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_u64(count(&self.name, &self.value)?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_f64(number(&self.name, &self.value)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        if self.value.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        visitor.visit_seq(SeqDeserializer::new(numbers(&self.name, &self.value)?.into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<'de, V> {
        let dict = self.value.cast().map_err(|_| wrong_type(&self.name, "a dict", &self.value))?;
        visitor.visit_map(fields(dict, &format!("{}.", self.name)))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<'de, V> {
        self.deserialize_map(visitor)
    }

    /// The corners of a box.
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<'de, V> {
        let corners: PyResult<Vec<_>> =
            self.value.try_iter().and_then(|each| each.take(3).collect());
        let Some(corners) = corners.ok().filter(|corners| corners.len() == 2) else {
            return Err(de::Error::custom(format!("{} must be a pair (low, high)", self.name)));
        };
        let corners = corners.iter().map(|value| corner(&self.name, value));
        visitor.visit_seq(SeqDeserializer::new(corners.collect::<PyResult<Vec<_>>>()?.into_iter()))
    }

    /// A [`crate::combine::Given`], which stands for the argument by its name.
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Read<'de, V> {
        visitor.visit_newtype_struct(self.name.into_deserializer())
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Read<'de, V> {
        let given = text(&self.name, &self.value)?;
        if !known.contains(&&*given) {
            let known = known.iter().map(|one| format!("{one:?}")).collect::<Vec<_>>().join(", ");
            let message = format!("{} must be one of {known}, got {given:?}", self.name);
            return Err(PyValueError::new_err(message).into());
        }
        visitor.visit_enum(given.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 char str string bytes byte_buf unit unit_struct tuple_struct
        identifier ignored_any
    }
}
