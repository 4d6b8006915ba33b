//! Settings as pairs of a key and a number, so that new ones change no struct.

use std::time::SystemTime;

use fdsync_smol::math::Fixed;
use fdsync_smol::{
    ClientConfig, FrameId, Grant, InputDelay, MAX_SEATS, MAX_WORLD_SEATS, Name, Pacing, RoomConfig,
    RoomSettings, Seat, ServerConfig, millis,
};

use crate::boundary::array;
use crate::option_keys::*;
use crate::result::Fallible;
use crate::result::FdsyncResult::FdsyncErrorArgument;

/// One setting. A function takes an array of them and uses those that concern it: FDSYNC_ROOM_ keys
/// to open a room or mint a token, FDSYNC_USER_ keys for its user, FDSYNC_CLIENT_ keys to play,
/// FDSYNC_HOST_ keys wherever a room runs, and FDSYNC_SERVER_ keys for a server.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncOption {
    /// Which. Of a key that is there twice, the last counts.
    pub key: u32,
    /// Its value.
    pub value: u32,
}

pub(crate) struct Options(Vec<FdsyncOption>);

impl Options {
    pub(crate) unsafe fn new(first: *const FdsyncOption, count: usize) -> Fallible<Self> {
        let options = unsafe { array(first, count, "options") }?;
        for FdsyncOption { key, .. } in options {
            if !matches!(
                *key,
                FDSYNC_ROOM_SEATS..=FDSYNC_ROOM_MAX_ENTITY
                    | FDSYNC_USER_LOCAL_PLAYERS..=FDSYNC_USER_REFEREE
                    | FDSYNC_CLIENT_INPUT_DELAY..=FDSYNC_CLIENT_SNAP_DISTANCE
                    | FDSYNC_HOST_MIGRATION..=FDSYNC_HOST_WRITE_LIMIT
                    | FDSYNC_SERVER_THREADS..=FDSYNC_SERVER_MAX_CONNECTIONS
            ) {
                return Err(FdsyncErrorArgument.because(format_args!("{key} is no option's key")));
            }
        }
        Ok(Self(options.to_vec()))
    }

    /// It counts unless the key is given.
    pub(crate) fn default_to(&mut self, key: u32, value: u32) {
        self.0.insert(0, FdsyncOption { key, value });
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
        let room = &mut match (seats, self.get(FDSYNC_ROOM_STORE_BYTES)?) {
            (0, Some(bytes)) => RoomSettings::store_only(bytes),
            _ => RoomSettings::new(seats).with_pacing(self.pacing()?),
        };
        let with_store = match self.is_on(FDSYNC_ROOM_TRANSIENT_STORE)? {
            true => RoomSettings::with_transient_store,
            false => RoomSettings::with_store,
        };
        self.apply(FDSYNC_ROOM_WRITERS, room, RoomSettings::with_writers)?;
        self.apply(FDSYNC_ROOM_MAX_DATAGRAM, room, RoomSettings::with_max_datagram)?;
        self.apply(FDSYNC_ROOM_CHECKPOINT_INTERVAL, room, RoomSettings::with_checkpoint_interval)?;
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
        self.apply(FDSYNC_ROOM_STORE_BYTES, room, with_store)?;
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
            FDSYNC_PACING_STATE_SYNC => Ok(Pacing::StateSync {
                updates_per_sec: self.get(FDSYNC_ROOM_UPDATES_PER_SEC)?.unwrap_or(15),
                max_visible: self.get(FDSYNC_ROOM_MAX_VISIBLE)?.unwrap_or(512),
                max_entity: self.get(FDSYNC_ROOM_MAX_ENTITY)?.unwrap_or(64),
            }),
            other => Err(FdsyncErrorArgument.because(format_args!("{other} is no pacing"))),
        }
    }

    pub(crate) fn grant(&self, room: Name, user: Name) -> Fallible<Grant> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let grant = Grant::new(room, user, self.settings()?)
            .with_local_players(self.local_players()?)
            .with_expiry(now + self.get(FDSYNC_USER_TOKEN_SECS)?.unwrap_or(3600));
        let seat = self.get(FDSYNC_USER_SEAT)?.map(Seat);
        let grant = seat.into_iter().fold(grant, Grant::with_seat);
        let grant = if self.is_on(FDSYNC_USER_REFEREE)? { grant.refereeing() } else { grant };
        let grant = if self.is_on(FDSYNC_USER_OWNER)? { grant.owning() } else { grant };
        Ok(if self.is_on(FDSYNC_USER_ADDS_PLAYERS)? { grant.adding_players() } else { grant })
    }

    pub(crate) fn max_snapshot(&self) -> Fallible<u32> {
        Ok(self.get(FDSYNC_CLIENT_MAX_SNAPSHOT)?.unwrap_or(64 << 20))
    }

    pub(crate) fn room(&self) -> Fallible<RoomConfig> {
        let room = &mut RoomConfig::new();
        self.apply(FDSYNC_CLIENT_MAX_SNAPSHOT, room, RoomConfig::with_max_snapshot)?;
        self.apply(FDSYNC_HOST_MAX_ENTITIES, room, RoomConfig::with_max_entities)?;
        self.apply(FDSYNC_HOST_REWIND_MS, room, |room, ms| room.with_rewind_window(millis(ms)))?;
        self.apply(FDSYNC_HOST_SPECTATOR_DELAY_SECS, room, RoomConfig::with_spectator_delay_secs)?;
        self.apply(FDSYNC_HOST_SEND_LIMIT, room, RoomConfig::with_send_limit)?;
        self.apply(FDSYNC_HOST_WRITE_LIMIT, room, RoomConfig::with_write_limit)?;
        Ok(*room)
    }

    pub(crate) fn server(&self) -> Fallible<ServerConfig> {
        let server = &mut ServerConfig::new().with_room_config(self.room()?);
        self.apply(FDSYNC_SERVER_THREADS, server, ServerConfig::with_threads)?;
        self.apply(FDSYNC_SERVER_MAX_ROOMS, server, ServerConfig::with_max_rooms)?;
        self.apply(FDSYNC_SERVER_MAX_CONNECTIONS, server, ServerConfig::with_max_connections)?;
        Ok(*server)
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
        self.apply(FDSYNC_CLIENT_SEND_LIMIT, client, ClientConfig::with_send_limit)?;
        self.apply(FDSYNC_CLIENT_MAX_EVENTS, client, ClientConfig::with_max_events)?;
        self.apply(FDSYNC_CLIENT_INTERPOLATION_PERCENTILE, client, |it, percent| {
            it.with_interpolation_percentile(percent)
        })?;
        self.apply(FDSYNC_CLIENT_MAX_EXTRAPOLATION_MS, client, |it, ms| {
            it.with_max_extrapolation(millis(ms))
        })?;
        let smoothing = millis(self.get(FDSYNC_CLIENT_SMOOTHING_MS)?.unwrap_or(150));
        let snap_distance: i16 = self.get(FDSYNC_CLIENT_SNAP_DISTANCE)?.unwrap_or(50);
        Ok(client
            .with_smoothing(smoothing, Fixed::from_int(snap_distance.into()))
            .with_rejoining(self.is_on(FDSYNC_CLIENT_REJOINING)?)
            .with_spectator_blending(self.is_on(FDSYNC_CLIENT_SPECTATOR_BLENDING)?))
    }

    /// The core's default, or the room that the options describe if that is larger.
    fn largest_room(&self) -> Fallible<RoomSettings> {
        let budget = self.get(FDSYNC_ROOM_INPUT_BUDGET)?.unwrap_or(0).max(256);
        let store = self.get(FDSYNC_ROOM_STORE_BYTES)?.unwrap_or(0).max(4 << 20);
        let room = match self.pacing()? {
            Pacing::StateSync { updates_per_sec, max_visible, .. } => {
                let (max_visible, max_entity) = (max_visible.max(2048), u8::MAX);
                let pacing = Pacing::StateSync { updates_per_sec, max_visible, max_entity };
                RoomSettings::new(MAX_WORLD_SEATS).with_pacing(pacing)
            }
            _ => RoomSettings::new(MAX_SEATS),
        };
        Ok(room.with_max_value(16 << 10).with_input_budget(budget).with_store(store))
    }
}
