//! How a session takes part in host migration, and why it may fail to.

use core::net::SocketAddr;

use crate::link::token::Key;
use crate::room::RoomConfig;
use crate::settings::SetupError;
use crate::store::LoadError;

/// The options of a [`Migration`](crate::Migration).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MigrationConfig {
    pub(super) room: RoomConfig,
    pub(super) key: Option<Key>,
    pub(super) port: Option<u16>,
    pub(super) advertised: Option<SocketAddr>,
    pub(super) holds_back: bool,
    pub(super) is_listed: bool,
    pub(super) has_disk: bool,
    pub(super) max_datagram: Option<usize>,
}

impl MigrationConfig {
    /// Those of a session that follows the room wherever it goes, and neither votes nor hosts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets it vote and host, on a socket with this port.
    pub fn with_port(mut self, port: u16) -> Self {
        self.port = Some(port);
        self
    }

    /// Where the others reach that socket, if not where its datagrams come from.
    pub fn with_advertised(mut self, address: Option<SocketAddr>) -> Self {
        self.advertised = address;
        self
    }

    /// The most that the first host's socket carries in one datagram, if less than its grant allows.
    pub fn with_max_datagram(mut self, bytes: usize) -> Self {
        self.max_datagram = Some(bytes);
        self
    }

    /// The limits of the room while it hosts.
    pub fn with_room_config(mut self, room: RoomConfig) -> Self {
        self.room = room;
        self
    }

    /// The room's key. Without it, it admits only tokens that the room has seen before.
    pub fn with_key(mut self, key: Option<Key>) -> Self {
        self.key = key;
        self
    }

    /// Whether its own player is [held back](crate::Room::hold_back) while it hosts.
    pub fn with_hold_back(mut self, holds_back: bool) -> Self {
        self.holds_back = holds_back;
        self
    }

    /// Whether its commits also wait for [`poll_write`](crate::Migration::poll_write) while it hosts.
    pub fn with_disk(mut self, has_disk: bool) -> Self {
        self.has_disk = has_disk;
        self
    }

    /// Whether the room is [listed](crate::Host::set_listed) while it hosts.
    pub fn with_listed(mut self, is_listed: bool) -> Self {
        self.is_listed = is_listed;
        self
    }
}

/// Why a session could not open the room that it was to host.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MigrationError {
    /// A setting is outside its limits.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// What is stored of the room cannot be read.
    #[error(transparent)]
    Load(#[from] LoadError),
}
