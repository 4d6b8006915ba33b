//! Settings as pairs of a key and a number, so that new ones change no struct.

use std::time::SystemTime;

use fdsync_smol::{
    ClientConfig, FrameId, Grant, InputDelay, Name, Pacing, RoomConfig, RoomSettings, millis,
};

use crate::boundary::array;
use crate::result::Fallible;
use crate::result::FdsyncResult::FdsyncErrorArgument;

/// One setting. A function takes an array of them and uses those that concern it: FDSYNC_ROOM_ keys
/// to open a room or mint a token, FDSYNC_USER_ keys for its user, and FDSYNC_CLIENT_ keys to play.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncOption {
    /// Which. Of a key that is there twice, the last counts.
    pub key: u32,
    /// Its value.
    pub value: u32,
}

/// How many players: 1 to 32, 2 by default.
pub const FDSYNC_ROOM_SEATS: u32 = 1;
/// Logic frames a second: 10 to 120, 60 by default.
pub const FDSYNC_ROOM_RATE: u32 = 2;
/// When an input is declared missing: one of the FDSYNC_PACING_ values.
pub const FDSYNC_ROOM_PACING: u32 = 3;
/// How long the room waits for an input: 500 ms by default.
pub const FDSYNC_ROOM_TIMEOUT_MS: u32 = 4;
/// How long hybrid pacing waits for the last seat: 50 ms by default.
pub const FDSYNC_ROOM_GRACE_MS: u32 = 5;
/// Starts a match with this many players and lets others join it. By default it takes all seats.
pub const FDSYNC_ROOM_LATE_JOIN: u32 = 6;
/// How many may watch: up to 64, the default.
pub const FDSYNC_ROOM_SPECTATORS: u32 = 7;
/// Bytes of input and commands per seat and frame: 16 to 1,024, 256 by default.
pub const FDSYNC_ROOM_INPUT_BUDGET: u32 = 8;
/// The longest command, with 2 bytes for its length: up to 16 KiB, the default.
pub const FDSYNC_ROOM_MAX_COMMAND: u32 = 9;
/// How long a player may be silent before they leave the match: 1 to 255 s, 5 by default.
pub const FDSYNC_ROOM_SILENCE_SECS: u32 = 10;
/// How long their seat is then held: up to an hour, 120 s by default. In turns, it can be
/// FDSYNC_HOLD_ENDLESS.
pub const FDSYNC_ROOM_HOLD_SECS: u32 = 11;
/// Seats are held, and a server stores the game, for as long as the match lasts.
pub const FDSYNC_HOLD_ENDLESS: u32 = 0xffff;
/// The frame at which a match ends if the game has not ended it.
pub const FDSYNC_ROOM_LAST_FRAME: u32 = 12;
/// 0 if players may not pause.
pub const FDSYNC_ROOM_PAUSING: u32 = 13;
/// The size of the store: 1 KiB to 64 MiB. By default there is none.
pub const FDSYNC_ROOM_STORE_BYTES: u32 = 14;
/// The longest value of a field: 16 bytes to 16 KiB, 256 by default.
pub const FDSYNC_ROOM_MAX_VALUE: u32 = 15;
/// 1 to have players send inputs straight to each other, which shows them each other's addresses.
pub const FDSYNC_ROOM_DIRECT_PATHS: u32 = 16;
/// Puts out a player who does nothing for so long: up to 600 s. By default nobody is.
pub const FDSYNC_ROOM_IDLE_SECS: u32 = 17;
/// 1 to show a guest's room, with its code, to anyone who lists rooms. A property does that too.
pub const FDSYNC_ROOM_LISTED: u32 = 18;
/// 1 to run a guest's room in this process. Another player takes over when this one goes.
pub const FDSYNC_ROOM_HOSTED: u32 = 19;

/// How many seats the user takes: up to 8, 1 by default, and 0 to watch.
pub const FDSYNC_USER_LOCAL_PLAYERS: u32 = 100;
/// For how long a token lets its holder in: 3,600 s by default.
pub const FDSYNC_USER_TOKEN_SECS: u32 = 101;
/// 1 if the user owns the room. The guest who has created one does.
pub const FDSYNC_USER_OWNER: u32 = 102;
/// 1 if the user may call fdsync_add_player. A guest may, except in a quick match.
pub const FDSYNC_USER_ADDS_PLAYERS: u32 = 103;

/// Frames between giving an input and simulating it: up to 30, 2 by default.
pub const FDSYNC_CLIENT_INPUT_DELAY: u32 = 200;
/// Lets the delay follow the round trip, from FDSYNC_CLIENT_INPUT_DELAY up to this.
pub const FDSYNC_CLIENT_MAX_INPUT_DELAY: u32 = 201;
/// How many frames may be predicted: up to 64, 8 by default, and 0 for lockstep.
pub const FDSYNC_CLIENT_PREDICTION_WINDOW: u32 = 202;
/// The most new frames that one update simulates to catch up: at least 2, 16 by default.
pub const FDSYNC_CLIENT_MAX_STEPS: u32 = 203;
/// The largest state, with the players' last inputs: 64 bytes to 64 MiB. By default buffers grow to that.
pub const FDSYNC_CLIENT_MAX_SNAPSHOT: u32 = 204;
/// How long the first connection is tried for: 10,000 ms by default.
pub const FDSYNC_CLIENT_CONNECT_TIMEOUT_MS: u32 = 205;
/// How long a lost one is tried again for: by default as long as the seat is held.
pub const FDSYNC_CLIENT_RECONNECT_TIMEOUT_MS: u32 = 206;
/// 1 to compress the snapshots that this client gives.
pub const FDSYNC_CLIENT_SNAPSHOT_COMPRESSION: u32 = 207;
/// 0 to take no direct paths, even in a room that has them.
pub const FDSYNC_CLIENT_DIRECT_PATHS: u32 = 208;

/// Waits for a late seat up to the timeout, while its budget of waiting lasts. The default.
pub const FDSYNC_PACING_WAIT: u32 = 0;
/// Never waits.
pub const FDSYNC_PACING_OPTIMISTIC: u32 = 1;
/// Waits, but only briefly for the last seat.
pub const FDSYNC_PACING_HYBRID: u32 = 2;
/// Has no clock: a frame is played once every player has given one input.
pub const FDSYNC_PACING_TURNS: u32 = 3;
/// Waits for every input up to the timeout, however much that slows the match.
pub const FDSYNC_PACING_WAIT_FOR_ALL: u32 = 4;

pub(crate) struct Options<'a>(&'a [FdsyncOption]);

impl Options<'_> {
    pub(crate) unsafe fn new(first: *const FdsyncOption, count: usize) -> Fallible<Self> {
        let options = unsafe { array(first, count, "options") }?;
        for FdsyncOption { key, .. } in options {
            if !matches!(
                *key,
                FDSYNC_ROOM_SEATS..=FDSYNC_ROOM_HOSTED
                    | FDSYNC_USER_LOCAL_PLAYERS..=FDSYNC_USER_ADDS_PLAYERS
                    | FDSYNC_CLIENT_INPUT_DELAY..=FDSYNC_CLIENT_DIRECT_PATHS
            ) {
                return Err(FdsyncErrorArgument.because(format_args!("{key} is no option's key")));
            }
        }
        Ok(Self(options))
    }

    /// This checks only that the value fits its type. The core checks its range.
    fn get<T: TryFrom<u32>>(&self, key: u32) -> Fallible<Option<T>> {
        let Some(option) = self.0.iter().rfind(|option| option.key == key) else { return Ok(None) };
        option.value.try_into().map(Some).map_err(|_| {
            FdsyncErrorArgument.because(format!("{} is too much for option {key}", option.value))
        })
    }

    fn apply<C, T: TryFrom<u32>>(&self, key: u32, to: &mut C, with: fn(C, T) -> C) -> Fallible
    where
        C: Copy,
    {
        self.get(key).map(|value| value.into_iter().for_each(|value| *to = with(*to, value)))
    }

    pub(crate) fn settings(&self) -> Fallible<RoomSettings> {
        let seats = self.get(FDSYNC_ROOM_SEATS)?.unwrap_or(2);
        let room = &mut RoomSettings::new(seats).with_pacing(self.pacing()?);
        self.apply(FDSYNC_ROOM_RATE, room, RoomSettings::with_rate)?;
        self.apply(FDSYNC_ROOM_LATE_JOIN, room, RoomSettings::with_late_join)?;
        self.apply(FDSYNC_ROOM_SPECTATORS, room, RoomSettings::with_spectators)?;
        self.apply(FDSYNC_ROOM_INPUT_BUDGET, room, RoomSettings::with_input_budget)?;
        self.apply(FDSYNC_ROOM_MAX_COMMAND, room, RoomSettings::with_max_command)?;
        self.apply(FDSYNC_ROOM_SILENCE_SECS, room, RoomSettings::with_silence_secs)?;
        self.apply(FDSYNC_ROOM_HOLD_SECS, room, |room, secs: u16| match secs.into() {
            FDSYNC_HOLD_ENDLESS => room.with_endless_hold(),
            _ => room.with_hold_secs(secs),
        })?;
        self.apply(FDSYNC_ROOM_LAST_FRAME, room, |room, id| room.with_last_frame(FrameId(id)))?;
        self.apply(FDSYNC_ROOM_PAUSING, room, |room, may: u32| room.with_pausing(may != 0))?;
        self.apply(FDSYNC_ROOM_STORE_BYTES, room, RoomSettings::with_store)?;
        self.apply(FDSYNC_ROOM_MAX_VALUE, room, RoomSettings::with_max_value)?;
        self.apply(FDSYNC_ROOM_IDLE_SECS, room, RoomSettings::with_idle_secs)?;
        Ok(room.with_direct_paths(self.is_on(FDSYNC_ROOM_DIRECT_PATHS)?))
    }

    pub(crate) fn is_on(&self, key: u32) -> Fallible<bool> {
        Ok(self.get::<u32>(key)?.is_some_and(|value| value != 0))
    }

    pub(crate) fn local_players(&self) -> Fallible<u8> {
        Ok(self.get(FDSYNC_USER_LOCAL_PLAYERS)?.unwrap_or(1))
    }

    fn pacing(&self) -> Fallible<Pacing> {
        let timeout_ms = self.get(FDSYNC_ROOM_TIMEOUT_MS)?.unwrap_or(500);
        let grace_ms = self.get(FDSYNC_ROOM_GRACE_MS)?.unwrap_or(50);
        match self.get(FDSYNC_ROOM_PACING)?.unwrap_or(FDSYNC_PACING_WAIT) {
            FDSYNC_PACING_WAIT => Ok(Pacing::Wait { timeout_ms }),
            FDSYNC_PACING_OPTIMISTIC => Ok(Pacing::Optimistic),
            FDSYNC_PACING_HYBRID => Ok(Pacing::Hybrid { grace_ms, timeout_ms }),
            FDSYNC_PACING_TURNS => Ok(Pacing::Turns),
            FDSYNC_PACING_WAIT_FOR_ALL => Ok(Pacing::WaitForAll { timeout_ms }),
            other => Err(FdsyncErrorArgument.because(format_args!("{other} is no pacing"))),
        }
    }

    pub(crate) fn grant(&self, room: Name, user: Name) -> Fallible<Grant> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let grant = Grant::new(room, user, self.settings()?)
            .with_local_players(self.local_players()?)
            .with_expiry(now + self.get(FDSYNC_USER_TOKEN_SECS)?.unwrap_or(3600));
        let grant = if self.is_on(FDSYNC_USER_OWNER)? { grant.owning() } else { grant };
        Ok(if self.is_on(FDSYNC_USER_ADDS_PLAYERS)? { grant.adding_players() } else { grant })
    }

    pub(crate) fn max_snapshot(&self) -> Fallible<u32> {
        Ok(self.get(FDSYNC_CLIENT_MAX_SNAPSHOT)?.unwrap_or(64 << 20))
    }

    pub(crate) fn room(&self) -> Fallible<RoomConfig> {
        let room = &mut RoomConfig::new();
        self.apply(FDSYNC_CLIENT_MAX_SNAPSHOT, room, RoomConfig::with_max_snapshot)?;
        Ok(*room)
    }

    pub(crate) fn client(&self) -> Fallible<ClientConfig> {
        let min = self.get(FDSYNC_CLIENT_INPUT_DELAY)?.unwrap_or(2);
        let max = self.get(FDSYNC_CLIENT_MAX_INPUT_DELAY)?;
        let delay = max.map_or(InputDelay::Fixed(min), |max| InputDelay::Adaptive { min, max });
        let client =
            &mut ClientConfig::new().with_input_delay(delay).with_room_limits(self.largest_room()?);
        self.apply(FDSYNC_CLIENT_PREDICTION_WINDOW, client, ClientConfig::with_prediction_window)?;
        self.apply(FDSYNC_CLIENT_MAX_SNAPSHOT, client, ClientConfig::with_max_snapshot)?;
        self.apply(FDSYNC_CLIENT_MAX_STEPS, client, ClientConfig::with_max_steps)?;
        self.apply(FDSYNC_CLIENT_CONNECT_TIMEOUT_MS, client, |it, ms| {
            it.with_connect_timeout(millis(ms))
        })?;
        self.apply(FDSYNC_CLIENT_RECONNECT_TIMEOUT_MS, client, |it, ms| {
            it.with_reconnect_timeout(millis(ms))
        })?;
        self.apply(FDSYNC_CLIENT_SNAPSHOT_COMPRESSION, client, |it, wanted: u32| {
            it.with_snapshot_compression(wanted != 0)
        })?;
        self.apply(FDSYNC_CLIENT_DIRECT_PATHS, client, |it, may: u32| {
            it.with_direct_paths(may != 0)
        })?;
        Ok(*client)
    }

    /// The core's default, or the room that the options describe if that is larger.
    fn largest_room(&self) -> Fallible<RoomSettings> {
        let budget = self.get(FDSYNC_ROOM_INPUT_BUDGET)?.unwrap_or(0).max(256);
        let store = self.get(FDSYNC_ROOM_STORE_BYTES)?.unwrap_or(0).max(4 << 20);
        let room = RoomSettings::new(fdsync_smol::MAX_SEATS).with_max_value(16 << 10);
        Ok(room.with_input_budget(budget).with_store(store))
    }
}
