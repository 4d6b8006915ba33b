//! A server's limits.

use std::ops::RangeInclusive;

use fdsync_core::{Heap, Room, RoomConfig, RoomSettings, SetupError, Span, secs};

/// How much a server takes on, and with how many threads.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(crate) max_rooms: u32,
    pub(crate) max_connections: u32,
    pub(crate) handshakes_per_minute: u32,
    pub(crate) max_room_bytes: u64,
    threads: u16,
    pub(crate) stuck_timeout: Span,
    pub(crate) max_stuck_rooms: u16,
    pub(crate) room: RoomConfig,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl ServerConfig {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            max_rooms: 1024,
            max_connections: 16_384,
            handshakes_per_minute: 6_000,
            max_room_bytes: 64 << 20,
            threads: 1,
            stuck_timeout: secs(5),
            max_stuck_rooms: 16,
            room: RoomConfig::new(),
        }
    }

    /// The most rooms at a time: 1 to a million, 1,024 by default. One more takes the place of a
    /// room that nobody is connected to, or else ends in
    /// [`ServerFull`](fdsync_core::Disconnect::ServerFull).
    pub const fn with_max_rooms(mut self, count: u32) -> Self {
        self.max_rooms = count;
        self
    }

    /// The most players and spectators at a time: at least 1, 16,384 by default. One more gets
    /// [`TooManyConnections`](fdsync_core::Disconnect::TooManyConnections), unless a seat is held
    /// for them.
    pub const fn with_max_connections(mut self, count: u32) -> Self {
        self.max_connections = count;
        self
    }

    /// How often one IPv4 address or IPv6 /64 may present a genuine token: 1 to a million times a
    /// minute, 6,000 by default, which may all come at once. A newcomer beyond that gets
    /// [`TooManyHandshakes`](fdsync_core::Disconnect::TooManyHandshakes), and a returning user
    /// waits.
    pub const fn with_handshakes_per_minute(mut self, count: u32) -> Self {
        self.handshakes_per_minute = count;
        self
    }

    /// The most memory that one room's tables may take, without its referee: at least 64 KiB, 64
    /// MiB by default. A token whose settings need more ends in
    /// [`RoomOverBudget`](fdsync_core::Disconnect::RoomOverBudget). The room can
    /// [grow](RoomConfig::with_max_growth) by what is left, so the default passes on snapshots of 20 MB.
    pub const fn with_max_room_bytes(mut self, bytes: u64) -> Self {
        self.max_room_bytes = bytes;
        self
    }

    /// How many threads run the rooms: 1 to 256, 1 by default. Datagrams are read beside them.
    pub const fn with_threads(mut self, count: u16) -> Self {
        self.threads = count;
        self
    }

    /// How long a referee or a world may go without returning before its room is given up, and how
    /// long a server that stops waits for a disk that takes nothing: 200 ms to an hour, 5 s by
    /// default.
    pub const fn with_stuck_timeout(mut self, timeout: Span) -> Self {
        self.stuck_timeout = timeout;
        self
    }

    /// A room that was given up keeps its thread and its memory until its code returns. While there
    /// are so many, new rooms get [`ServerFull`](fdsync_core::Disconnect::ServerFull): 1 to 1,024,
    /// 16 by default.
    pub const fn with_max_stuck_rooms(mut self, count: u16) -> Self {
        self.max_stuck_rooms = count;
        self
    }

    /// The limits of each room.
    pub const fn with_room_config(mut self, config: RoomConfig) -> Self {
        self.room = config;
        self
    }

    /// How many threads the driver should run the rooms on.
    pub const fn threads(&self) -> usize {
        self.threads as usize
    }

    /// A room may grow by what its tables leave of its budget.
    pub(crate) fn for_room<A: Clone + PartialEq + 'static>(
        &self,
        settings: RoomSettings,
    ) -> RoomConfig {
        let tables = Room::<A, Heap>::bytes_needed_with_storage(settings, self.room);
        let left = tables.map_or(0, |bytes| self.max_room_bytes.saturating_sub(bytes as u64));
        self.room.with_max_growth(left.min(self.room.max_growth()))
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        check("max_rooms", self.max_rooms, 1..=1_000_000)?;
        check("max_connections", self.max_connections, 1..=u32::MAX)?;
        check("handshakes_per_minute", self.handshakes_per_minute, 1..=1_000_000)?;
        check("max_room_bytes", self.max_room_bytes, 64 << 10..=u64::MAX)?;
        check("threads", self.threads, 1..=256)?;
        check("stuck_timeout in ms", self.stuck_timeout.as_millis(), 200..=3_600_000)?;
        check("max_stuck_rooms", self.max_stuck_rooms, 1..=1024)?;
        self.room.check()
    }
}

pub(crate) fn check<T: Into<u64>>(
    setting: &'static str,
    value: T,
    limits: RangeInclusive<T>,
) -> Result<(), SetupError> {
    let (min, max) = limits.into_inner();
    let (value, min, max) = (value.into(), min.into(), max.into());
    if (min..=max).contains(&value) {
        Ok(())
    } else {
        Err(SetupError::OutOfRange { setting, value, min, max })
    }
}
