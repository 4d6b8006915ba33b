//! A server's limits.

use fdsync_core::{RoomConfig, RoomId, SetupError};

/// How many rooms a [`Server`](super::Server) opens, and how much each may take.
#[derive(Clone, Copy, Debug)]
pub struct ServerConfig {
    pub(super) max_rooms: u32,
    pub(super) room: RoomConfig,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl ServerConfig {
    /// The defaults.
    pub const fn new() -> Self {
        Self { max_rooms: 1024, room: RoomConfig::new() }
    }

    /// The most rooms at a time: 1 to 16,777,215, 1,024 by default. A token for one more ends in
    /// [`ServerFull`](fdsync_core::Disconnect::ServerFull).
    pub const fn with_max_rooms(mut self, count: u32) -> Self {
        self.max_rooms = count;
        self
    }

    /// The limits of each room.
    pub const fn with_room_config(mut self, config: RoomConfig) -> Self {
        self.room = config;
        self
    }

    pub(super) fn check(&self) -> Result<(), SetupError> {
        let (value, min, max) = (self.max_rooms.into(), 1, RoomId::MAX.0.into());
        if !(min..=max).contains(&value) {
            return Err(SetupError::OutOfRange { setting: "max_rooms", value, min, max });
        }
        self.room.check()
    }
}
