//! The choices that a room's owner makes, which its members need not know.

use crate::buffer::BufferSize;
use crate::inputs::entries;
use crate::settings::{
    FIRST_SNAPSHOT, MAX_ENTITIES, MAX_REWIND, MAX_SNAPSHOT, RoomSettings, SEND_LIMITS, SetupError,
    check,
};
use crate::time::{Span, millis};

/// The wire has 16 bits for how far behind a client is.
const MAX_PINNED_HISTORY: usize = 30_000;

/// How much memory and bandwidth a room may take.
#[derive(Clone, Copy, Debug)]
pub struct RoomConfig {
    history: Option<u16>,
    pub(super) spectator_delay_secs: u8,
    max_snapshot: Option<u32>,
    max_growth: u64,
    pub(super) max_kicks: u16,
    pub(super) send_limit: u32,
    pub(super) receive_limit: u32,
    pub(super) write_limit: u32,
    pub(super) realtime_share: u8,
    pub(super) max_entities: u32,
    pub(super) rewind_window: Span,
    pub(super) migrates: bool,
}

impl Default for RoomConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl RoomConfig {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            history: None,
            spectator_delay_secs: 0,
            max_snapshot: None,
            max_growth: 256 << 20,
            max_kicks: 1024,
            send_limit: 4_000_000,
            receive_limit: 2_000_000,
            write_limit: 64_000,
            realtime_share: 30,
            max_entities: 4096,
            rewind_window: millis(250),
            migrates: false,
        }
    }

    /// For how many past frames inputs are kept: 64 to 16,384, by default ten seconds' worth and at
    /// least 256. A client that is further behind needs a snapshot. While it gets that and catches up,
    /// the history [grows](Self::with_max_growth) as far as it needs, up to 30,000 frames.
    pub const fn with_history(mut self, frames: u16) -> Self {
        self.history = Some(frames);
        self
    }

    /// Keeps spectators, and the store that they see, this far behind the players, so that they
    /// cannot tip anyone off: up to 120 s, none by default. One who joins a running match may wait
    /// as long for a first picture. In turns it delays only the store, and a room of state sync
    /// refuses it.
    pub const fn with_spectator_delay_secs(mut self, secs: u8) -> Self {
        self.spectator_delay_secs = secs;
        self
    }

    /// The largest snapshot that the room passes on, or saved world that it keeps, up to 64 MiB. It
    /// takes memory for that at once. By default its buffers begin at 1 MiB, and [grow](Self::with_max_growth).
    pub const fn with_max_snapshot(mut self, bytes: u32) -> Self {
        self.max_snapshot = Some(bytes);
        self
    }

    /// The most that a room on a heap takes after set-up: 256 MiB by default. It goes in equal parts
    /// to the snapshot in transit, the one that is kept, and the history that those need or, in
    /// state sync, large entities. Delayed spectators take a fourth part.
    pub const fn with_max_growth(mut self, bytes: u64) -> Self {
        self.max_growth = bytes;
        self
    }

    /// What [`with_max_growth`](Self::with_max_growth) has set.
    pub const fn max_growth(&self) -> u64 {
        self.max_growth
    }

    /// How many kicked users the room keeps out: at least 1, 1,024 by default, at 8 bytes each.
    /// One more lifts the oldest kick.
    pub const fn with_max_kicks(mut self, count: u16) -> Self {
        self.max_kicks = count;
        self
    }

    /// The most bytes a second sent to one member: at least 2,000, four million by default.
    pub const fn with_send_limit(mut self, bytes_per_sec: u32) -> Self {
        self.send_limit = bytes_per_sec;
        self
    }

    /// The most bytes a second taken from one member: at least 2,000, two million by default. What
    /// it sends beyond that is dropped.
    pub const fn with_receive_limit(mut self, bytes_per_sec: u32) -> Self {
        self.receive_limit = bytes_per_sec;
        self
    }

    /// The most bytes a second of commits taken from one member: at least 2,000, 64,000 by default.
    /// While a player's link cannot keep up with the store, it is 2,000. Beyond that its
    /// commits wait, and then meet [`Backlog`](crate::StoreError::Backlog).
    pub const fn with_write_limit(mut self, bytes_per_sec: u32) -> Self {
        self.write_limit = bytes_per_sec;
        self
    }

    /// The most that realtime fields take of what the path to a member carries: 1 to 100 percent,
    /// 30 by default.
    pub const fn with_realtime_share(mut self, percent: u8) -> Self {
        self.realtime_share = percent;
        self
    }

    /// In state sync, how many ids there are for entities: up to 2^20, 4,096 by default.
    pub const fn with_max_entities(mut self, count: u32) -> Self {
        self.max_entities = count;
        self
    }

    /// In state sync, how far into the past a shot can be judged: up to 500 ms, 250 by default.
    pub const fn with_rewind_window(mut self, window: Span) -> Self {
        self.rewind_window = window;
        self
    }

    /// Whether the members are told that one of them takes the room over when its host goes. By
    /// default they are not.
    pub const fn with_migration(mut self, migrates: bool) -> Self {
        self.migrates = migrates;
        self
    }

    /// Says which setting, if any, is outside its limits.
    pub fn check(&self) -> Result<(), SetupError> {
        self.history.map_or(Ok(()), |frames| check("history", frames, 64..=16_384))?;
        check("spectator_delay_secs", self.spectator_delay_secs, 0..=120)?;
        check("max_snapshot", self.snapshot().most, 64..=MAX_SNAPSHOT)?;
        check("max_kicks", self.max_kicks, 1..=u16::MAX.into())?;
        check("send_limit", self.send_limit, SEND_LIMITS)?;
        check("write_limit", self.write_limit, SEND_LIMITS)?;
        check("realtime_share", self.realtime_share, 1..=100)?;
        check("max_entities", self.max_entities, 1..=MAX_ENTITIES)?;
        check(
            "rewind_window, in ms",
            self.rewind_window.as_millis(),
            0..=MAX_REWIND.as_millis() as usize,
        )?;
        check("receive_limit", self.receive_limit, SEND_LIMITS)
    }

    pub(super) fn history(&self, settings: &RoomSettings) -> u32 {
        self.history.map_or((10 * u32::from(settings.rate)).max(256), u32::from)
            + self.spectator_delay(settings)
    }

    /// One part of the growth.
    pub(super) fn growth_share(&self) -> usize {
        let parts = 3 + u64::from(self.spectator_delay_secs > 0);
        (self.max_growth / parts).try_into().unwrap_or(usize::MAX)
    }

    pub(super) fn snapshot(&self) -> BufferSize {
        let most = self.growth_share().clamp(FIRST_SNAPSHOT, MAX_SNAPSHOT);
        let growing = BufferSize { first: FIRST_SNAPSHOT, most };
        self.max_snapshot.map_or(growing, |bytes| BufferSize::exactly(bytes as usize))
    }

    /// How many frames the history may grow to.
    pub(super) fn longest_history(&self, settings: &RoomSettings) -> u32 {
        let frames = self.growth_share() / entries::bytes_per_frame(settings);
        (frames.min(MAX_PINNED_HISTORY) as u32).max(self.history(settings))
    }

    /// In frames.
    pub(super) fn spectator_delay(&self, settings: &RoomSettings) -> u32 {
        u32::from(self.spectator_delay_secs)
            * u32::from(settings.rate)
            * u32::from(settings.is_clocked())
    }
}
