//! A game's state in a report.

use fdsync_core::FrameId;
use serde::{Deserialize, Serialize};

use crate::fields::{Field, FlattenError, Packed, Tally, diff};

/// A state that packs into more stays packed, since its list takes some 50 times the room.
const MAX_LISTED_BYTES: usize = 128 << 10;

/// A game's state at the end of a frame.
///
/// A small one is a list of fields. A large one is packed, with nothing left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// That frame.
    pub frame: FrameId,
    /// The state, unless it [is packed](Self::is_packed).
    pub fields: Vec<Field>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    packed: Option<Packed>,
}

impl State {
    /// Records `state`, which is that of `frame`.
    pub fn new<T: Serialize + ?Sized>(frame: FrameId, state: &T) -> Result<Self, FlattenError> {
        let packed = Packed::of(state)?;
        Ok(if packed.size() <= MAX_LISTED_BYTES {
            Self { frame, fields: packed.fields(), packed: None }
        } else {
            Self { frame, fields: Vec::new(), packed: Some(packed) }
        })
    }

    /// Whether it is too large for `fields`, which is then empty.
    pub fn is_packed(&self) -> bool {
        self.packed.is_some()
    }

    /// Lists the fields, packed or not. Each takes about 100 bytes of memory.
    pub fn to_fields(&self) -> Vec<Field> {
        self.packed.as_ref().map_or_else(|| self.fields.clone(), Packed::fields)
    }

    pub(super) fn compare(&self, other: &Self) -> Tally {
        let mut tally = Tally::default();
        match (&self.packed, &other.packed) {
            (None, None) => tally = Tally::whole(diff(&self.fields, &other.fields)),
            (Some(left), Some(right)) => tally.compare("", left, right),
            (Some(left), None) => tally.compare_with_list(left, &other.fields),
            (None, Some(right)) => {
                tally.compare_with_list(right, &self.fields);
                tally.swap_sides();
            }
        }
        tally
    }
}
