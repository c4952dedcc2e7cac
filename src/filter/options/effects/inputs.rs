//! A context and an option, as the effects take them.

/// The numeric columns that a dense filter can have.
pub const SLOTS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub id: u64,
    pub value: f64,
    /// Its place in the dense filters, if it has one.
    pub slot: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub id: u64,
    pub factor: f64,
    pub is_own: bool,
}

/// The term that every option has. It moves none ahead, so a diagonal is enough for it.
pub const SHARED: Term = Term { id: 0, factor: 1.0, is_own: false };

/// A context as terms take it.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// A one, and then the columns that have a slot.
    pub(super) dense: Vec<f64>,
    pub(super) sparse: Vec<Feature>,
    pub(super) len: usize,
    /// The sum of the squares of those columns.
    pub(super) square: f64,
}

impl Context {
    #[inline(always)]
    pub fn set(&mut self, features: &[Feature]) {
        self.dense.clear();
        self.dense.push(1.0);
        self.sparse.clear();
        (self.len, self.square) = (features.len(), 0.0);
        for feature in features {
            match feature.slot.map(|slot| usize::from(slot) + 1) {
                Some(place) => {
                    self.dense.resize(self.dense.len().max(place + 1), 0.0);
                    self.dense[place] = feature.value;
                    self.square += feature.value * feature.value;
                }
                None => self.sparse.push(*feature),
            }
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
