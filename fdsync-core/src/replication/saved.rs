//! How a world writes its state for its room to keep, and reads it back.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ids::Name;
use crate::wire::{Writer, value};

/// Takes the state of a world in [`World::save`](crate::World::save), or a user's record.
pub struct StateSaver<'a> {
    out: Writer<'a>,
    /// Whether it fitted, once there is one.
    outcome: Option<bool>,
    start: usize,
}

impl<'a> StateSaver<'a> {
    pub(crate) fn after(out: Writer<'a>) -> Self {
        Self { start: out.len(), out, outcome: None }
    }

    /// Writes the state as postcard encodes it, in place of any that was written before.
    pub fn write(&mut self, state: &impl Serialize) {
        self.out.truncate(self.start);
        self.outcome = Some(self.out.try_value(state).is_ok());
    }

    /// Nothing if the world wrote nothing, and otherwise the bytes unless they did not fit.
    pub(crate) fn written(&self) -> Option<Option<&[u8]>> {
        self.outcome.map(|has_fitted| has_fitted.then(|| self.out.written()))
    }
}

/// What a world once gave its [`StateSaver`], perhaps in an earlier build of the game.
#[derive(Clone, Copy, Debug)]
pub struct SavedState<'a>(pub(crate) &'a [u8]);

impl SavedState<'_> {
    /// Nothing if it is not of this type.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        value::decode_state(self.0)
    }
}

/// Where an [`Authority`](crate::Authority) finds its users' records, and leaves them.
pub trait UserRecords {
    /// A user's record, which is empty if they have none. Nothing while it has yet to come.
    fn get(&mut self, user: &Name) -> Option<&[u8]>;

    /// Keeps this in place of the record that was got.
    fn put(&mut self, user: &Name, record: &[u8]);
}
