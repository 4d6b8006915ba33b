//! Getting into a room with no matchmaker: each device mints its own token.

use fdsync_core::{Grant, Key, Name, RoomSettings, SetupError, Token};

/// What the devices of a room share. Whoever holds the key can enter under any name.
#[derive(Clone, Debug)]
pub struct Pairing {
    pub(crate) key: Key,
    pub(crate) room: Name,
    settings: RoomSettings,
}

impl Pairing {
    /// For the room of this name. Its host opens it with its own copy of `settings`.
    pub fn new(key: Key, room: Name, settings: RoomSettings) -> Self {
        Self { key, room, settings }
    }

    /// The room's rules.
    pub fn settings(&self) -> &RoomSettings {
        &self.settings
    }

    /// A token for one seat. It never expires, so no device needs to know the date. The same
    /// `user` gets the same seat back after a reset.
    pub fn token(
        &self,
        user: Name,
        fill_random: impl FnOnce(&mut [u8]),
    ) -> Result<Token, SetupError> {
        let grant = Grant::new(self.room.clone(), user, self.settings);
        self.key.mint(&grant, crate::entropy(fill_random))
    }
}
