//! The choices that each client makes for itself.

use crate::buffer::BufferSize;
use crate::game::packing::Compression;
use crate::ids::{MAX_SEATS, MAX_WORLD_SEATS};
use crate::math::Fixed;
use crate::replication::ViewConfig;
use crate::rollback::{InputDelay, Marks, TableSizes};
use crate::settings::{
    FIRST_SNAPSHOT, MAX_SNAPSHOT, MAX_VALUE, Pacing, RoomSettings, SEND_LIMITS, SetupError,
    Updates, check,
};
use crate::time::{Span, millis};
use crate::wire::notice::MAX_LOCAL_PLAYERS;

/// What a client of state sync takes, unless its limits say otherwise.
const LARGEST_WORLD: Pacing =
    Pacing::StateSync { updates_per_sec: 15, max_visible: 2048, max_entity: 255 };

/// Frames of the buffer that are neither delay nor prediction.
const SLACK: u32 = 8;

/// How one client plays and how much memory it takes. The defaults suit a desktop and any room
/// whose input budget is at most 256 bytes and whose store is at most 4 MiB.
#[derive(Clone, Copy, Debug)]
pub struct ClientConfig {
    pub(super) input_delay: InputDelay,
    pub(super) window: u8,
    pub(super) marks: Option<Marks>,
    pub(super) max_steps: u16,
    pub(super) connection: ConnectionConfig,
    pub(super) room_limits: RoomSettings,
    has_own_limits: bool,
    pub(super) local_players: u8,
    pub(super) max_events: u16,
    pub(super) compression: Compression,
    pub(super) blends_as_spectator: bool,
    pub(super) rejoins: bool,
    pub(super) takes_direct_paths: bool,
    pub(super) view: ViewConfig,
    ring: Option<u16>,
    buffered_frames: Option<u8>,
    snapshot: BufferSize,
}

/// The choices that concern only the connection.
#[derive(Clone, Copy, Debug)]
pub(super) struct ConnectionConfig {
    pub(super) connect_timeout: Option<Span>,
    pub(super) reconnect_timeout: Option<Span>,
    pub(super) send_limit: u32,
    pub(super) realtime_share: u8,
    pub(super) is_reliable: bool,
}

impl ConnectionConfig {
    pub(super) const DEFAULT: Self = Self {
        connect_timeout: None,
        reconnect_timeout: None,
        send_limit: 1_000_000,
        realtime_share: 30,
        is_reliable: false,
    };
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl ClientConfig {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            input_delay: InputDelay::Fixed(2),
            window: 8,
            marks: None,
            max_steps: 16,
            connection: ConnectionConfig::DEFAULT,
            room_limits: RoomSettings::new(MAX_SEATS)
                .with_store(4 << 20)
                .with_max_value(MAX_VALUE as u16),
            has_own_limits: false,
            local_players: MAX_LOCAL_PLAYERS,
            max_events: 1024,
            compression: Compression::Large,
            blends_as_spectator: false,
            rejoins: false,
            takes_direct_paths: true,
            view: ViewConfig {
                percentile: 95,
                max_extrapolation: millis(100),
                smoothing: millis(150),
                snap_distance: Fixed::from_int(50),
            },
            ring: None,
            buffered_frames: None,
            snapshot: BufferSize { first: FIRST_SNAPSHOT, most: MAX_SNAPSHOT },
        }
    }

    /// How long a local input waits before it takes effect: up to 30 frames, 2 by default.
    pub const fn with_input_delay(mut self, delay: InputDelay) -> Self {
        self.input_delay = delay;
        self
    }

    /// How many frames may be simulated on predicted inputs: up to 64, 8 by default. With 0 the
    /// client plays in lockstep and never rolls back.
    pub const fn with_prediction_window(mut self, frames: u8) -> Self {
        self.window = frames;
        self
    }

    /// The least and the most frames that lockstep keeps in hand against jitter. Between them it
    /// follows the 95th percentile of delay. By default 3 and 10 at 60 Hz, and as long at others.
    pub const fn with_jitter_buffer(mut self, low: u8, high: u8) -> Self {
        self.marks = Some(Marks { low, high });
        self
    }

    /// How many states are kept to roll back to: 1 to 256, by default what the window needs. With
    /// fewer, more frames are simulated again.
    pub const fn with_rollback_ring(mut self, states: u16) -> Self {
        self.ring = Some(states);
        self
    }

    /// The most new frames that one `advance` simulates to catch up: at least 2, 16 by default.
    pub const fn with_max_steps(mut self, frames: u16) -> Self {
        self.max_steps = frames;
        self
    }

    /// How long the first connection is tried for. By default 10 s, or for ever while the client
    /// [goes on trying](crate::Event::Retrying).
    pub const fn with_connect_timeout(mut self, timeout: Span) -> Self {
        self.connection.connect_timeout = Some(timeout);
        self
    }

    /// How long a lost connection is tried again for: by default as long as the room holds a seat,
    /// or for ever while the client [goes on trying](crate::Event::Retrying).
    pub const fn with_reconnect_timeout(mut self, timeout: Span) -> Self {
        self.connection.reconnect_timeout = Some(timeout);
        self
    }

    /// Whether a client of a game with a store, once it has been let in, [goes on
    /// trying](crate::Event::Retrying) through any outage and through a shutdown of its server, even
    /// in a match. It is for games whose store matters more than their match. By default it does not.
    pub const fn with_rejoining(mut self, rejoins: bool) -> Self {
        self.rejoins = rejoins;
        self
    }

    /// Whether it takes direct paths in a room [that has them](RoomSettings::with_direct_paths), as
    /// it does by default. If not, no other player learns its address.
    pub const fn with_direct_paths(mut self, takes_them: bool) -> Self {
        self.takes_direct_paths = takes_them;
        self
    }

    /// Whether it has not [refused direct paths](Self::with_direct_paths).
    pub const fn allows_direct_paths(&self) -> bool {
        self.takes_direct_paths
    }

    /// The most bytes a second that the client sends: at least 2,000, a million by default.
    pub const fn with_send_limit(mut self, bytes_per_sec: u32) -> Self {
        self.connection.send_limit = bytes_per_sec;
        self
    }

    /// The most that realtime fields take of what the path to the room carries: 1 to 100 percent,
    /// 30 by default.
    pub const fn with_realtime_share(mut self, percent: u8) -> Self {
        self.connection.realtime_share = percent;
        self
    }

    /// Takes memory only for rooms with no more seats, and no larger an input budget, command,
    /// datagram, store or value, than these settings have. A larger room ends in
    /// [`RoomTooLarge`](crate::Disconnect::RoomTooLarge).
    pub const fn with_room_limits(mut self, largest: RoomSettings) -> Self {
        self.has_own_limits = true;
        self.room_limits = largest;
        self
    }

    /// The most players on this client: up to 8, the default.
    pub const fn with_max_local_players(mut self, count: u8) -> Self {
        self.local_players = count;
        self
    }

    /// For how many frames inputs are kept: 32 to 128, the default. It bounds the window and the
    /// delay together, and how quickly the client catches up.
    pub const fn with_buffered_frames(mut self, frames: u8) -> Self {
        self.buffered_frames = Some(frames);
        self
    }

    /// The most bytes that the serialized state may take, up to 64 MiB, and takes memory for that at
    /// once. By default the buffers begin at 1 MiB, and on a heap they grow with the state to 64 MiB.
    pub const fn with_max_snapshot(mut self, bytes: u32) -> Self {
        self.snapshot = BufferSize::exactly(bytes as usize);
        self
    }

    /// Compresses the snapshots that this client gives, with LZ4, which takes up to 16 KiB of
    /// stack. By default a client on a heap compresses those above 256 KiB. Every client can take a
    /// compressed one.
    pub const fn with_snapshot_compression(mut self, compresses: bool) -> Self {
        self.compression = if compresses { Compression::ALL } else { Compression::None };
        self
    }

    /// Lets a spectator blend between frames as a player does. By default it shows each frame as it
    /// was confirmed.
    pub const fn with_spectator_blending(mut self, blends: bool) -> Self {
        self.blends_as_spectator = blends;
        self
    }

    /// Says whether the transport resends what is lost, as a WebSocket does. Each input is then
    /// sent once. By default inputs are repeated as often as the loss calls for.
    pub const fn with_reliable_transport(mut self, is_reliable: bool) -> Self {
        self.connection.is_reliable = is_reliable;
        self
    }

    /// How many events can wait to be polled, and how many effects to be confirmed: at least 8,
    /// 1,024 by default.
    pub const fn with_max_events(mut self, count: u16) -> Self {
        self.max_events = count;
        self
    }

    /// In state sync, the share of updates that the other entities are drawn late enough to wait
    /// for: 50 to 100, 95 by default. With 99 they wait for lost ones too.
    pub const fn with_interpolation_percentile(mut self, percent: u8) -> Self {
        self.view.percentile = percent;
        self
    }

    /// In state sync, for how long an entity with no news moves on before it stands still: up to a
    /// second, 100 ms by default.
    pub const fn with_max_extrapolation(mut self, span: Span) -> Self {
        self.view.max_extrapolation = span;
        self
    }

    /// In state sync, over how long an error in the own entity fades, up to a second, and beyond
    /// what distance it jumps instead. By default 150 ms and 50.
    pub const fn with_smoothing(mut self, span: Span, snap_distance: Fixed) -> Self {
        (self.view.smoothing, self.view.snap_distance) = (span, snap_distance);
        self
    }

    /// Says which setting, if any, is outside its limits.
    pub fn check(&self) -> Result<(), SetupError> {
        let capacity = self.capacity();
        self.room_limits.check()?;
        check("buffered_frames", capacity.frames, 32..=128)?;
        check("prediction_window", self.window, 0..=(capacity.frames as usize / 2))?;
        self.check_delay(self.input_delay)?;
        if let Some(Marks { low, high }) = self.marks {
            check("jitter_buffer's high mark", high, 0..=self.max_delay() as usize)?;
            check("jitter_buffer's low mark", low, 0..=high.into())?;
        }
        check("rollback_ring", capacity.ring, 1..=256)?;
        check("max_steps", self.max_steps, 2..=u16::MAX.into())?;
        check("send_limit", self.connection.send_limit, SEND_LIMITS)?;
        check("realtime_share", self.connection.realtime_share, 1..=100)?;
        check("interpolation_percentile", self.view.percentile, 50..=100)?;
        check("max_extrapolation, in ms", self.view.max_extrapolation.as_millis(), 0..=1000)?;
        check("smoothing, in ms", self.view.smoothing.as_millis(), 0..=1000)?;
        check("max_local_players", self.local_players, 0..=MAX_LOCAL_PLAYERS.into())?;
        check("max_snapshot", self.snapshot.most, 64..=MAX_SNAPSHOT)?;
        check("max_events", self.max_events, 8..=u16::MAX.into())
    }

    /// Its own entity moves at once, however far the server is.
    pub(super) fn for_state_sync(self) -> Self {
        let window = (self.capacity().frames / 2) as u8;
        let mut room_limits = self.room_limits;
        if !self.has_own_limits {
            (room_limits.seats, room_limits.pacing) = (MAX_WORLD_SEATS, LARGEST_WORLD);
        }
        Self { input_delay: InputDelay::Fixed(0), window, marks: None, room_limits, ..self }
    }

    /// Limits that do not name state sync stand for large ones.
    pub(super) fn updates(&self) -> Updates {
        self.room_limits
            .updates()
            .or(self.room_limits.with_pacing(LARGEST_WORLD).updates())
            .unwrap_or_default()
    }

    pub(super) fn check_delay(&self, delay: InputDelay) -> Result<(), SetupError> {
        let (min, max) = delay.limits();
        check("input_delay", max, 0..=self.max_delay().min(30) as usize)?;
        check("input_delay's min", min, 0..=max.into())
    }

    pub(super) fn max_delay(&self) -> u32 {
        self.capacity().frames.saturating_sub(u32::from(self.window) + SLACK)
    }

    pub(super) fn capacity(&self) -> TableSizes {
        TableSizes {
            room: self.room_limits,
            local_players: self.local_players,
            frames: self.buffered_frames.map_or(128, u32::from),
            ring: self.ring.map_or(usize::from(self.window) + 1, usize::from),
            snapshot: self.snapshot,
            effects: self.max_events.into(),
        }
    }

    pub(super) fn fits(&self, room: &RoomSettings, local_players: usize) -> bool {
        let limits = &self.room_limits;
        room.seats <= limits.seats
            && room.input_budget() <= limits.input_budget()
            && room.max_command <= limits.max_command
            && room.max_datagram <= limits.max_datagram
            && local_players <= usize::from(self.local_players)
            && room.updates().is_none_or(|room| {
                room.max_visible <= self.updates().max_visible
                    && room.max_entity <= self.updates().max_entity
            })
    }
}
