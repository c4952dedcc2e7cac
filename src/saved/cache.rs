//! A learner's live state, which only the same revision of its code can read.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::saved;
use crate::error::{Error, Result};

saved! {
    #[derive(Default)]
    pub struct Cache {
        /// Zero if there is none.
        pub revision: u32,
        #[serde(with = "serde_bytes")]
        pub state: Vec<u8>,
    }
}

pub trait Cached: Serialize + DeserializeOwned {
    /// To be raised whenever a field within it changes, or comes to mean something else.
    const REVISION: u32;

    /// Refuses any state that could make the learner panic or hang, and makes the room that it needs.
    fn resume(&mut self) -> Result<()>;
}

impl Cache {
    pub fn of<T: Cached>(state: &T) -> Self {
        Self { revision: T::REVISION, state: rmp_serde::to_vec(state).expect("it is plain data") }
    }

    /// There is none if another revision wrote it.
    pub fn read<T: Cached>(&self) -> Result<Option<T>> {
        if self.revision != T::REVISION {
            return Ok(None);
        }
        let mut state: T = parse(&self.state)?;
        state.resume().map(|()| Some(state))
    }
}

// Not CBOR: ciborium quotes an error again at each level, so its length doubles with the depth.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(128);
    T::deserialize(&mut reader).map_err(|error| Error::Value(error.to_string()))
}
