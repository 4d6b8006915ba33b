//! What a session tells the game loop, and how the core's events become that.

use std::ffi::c_char;

use fdsync_smol::{
    Client, DynamicApp, EntityId, Event, FrameId, LostInput, Ruling, Seat, StateSync, Syncable,
    ViewEvent, WorldEffect,
};

use self::FdsyncEventType::*;
use crate::boundary::FdsyncBytes;
use crate::game::CWorld;
use crate::result::{Failure, FdsyncResult};
use crate::values::{Bytes, Controls};
use crate::world::SyncedWorld;

/// Most players agreed on another state.
pub const FDSYNC_RULING_MAJORITY: u32 = 1;
/// The players were evenly split, and the lowest seat was taken to be right.
pub const FDSYNC_RULING_LOWEST_SEAT: u32 = 2;
/// One side came to another state when it simulated the same frames again.
pub const FDSYNC_RULING_SELF_CONTRADICTION: u32 = 3;
/// The room's referee had another state.
pub const FDSYNC_RULING_REFEREE: u32 = 4;

/// What happened. Each names the members of FdsyncEvent that it sets. Later releases may add to it.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum FdsyncEventType {
    /// The room has let the session in, for the first time or again.
    FdsyncEventConnected = 0,
    /// The room has fallen silent, and the session is trying to get back in.
    FdsyncEventReconnecting = 1,
    /// The session is out for good: `error`, `message`.
    FdsyncEventDisconnected = 2,
    /// What fdsync_player says of `seat` has changed.
    FdsyncEventSeatChanged = 3,
    /// The session has a state of a new match.
    FdsyncEventMatchStarted = 4,
    /// The match ended with `frame`. `data` is its outcome, or NULL if it was cut short.
    FdsyncEventMatchEnded = 5,
    /// The player of `seat` entered the match, or returned, at `frame`.
    FdsyncEventJoined = 6,
    /// The player of `seat` left the match at `frame`.
    FdsyncEventLeft = 7,
    /// The match stands still after `frame`.
    FdsyncEventPaused = 8,
    /// The match goes on with `frame`.
    FdsyncEventResumed = 9,
    /// Play this effect now: `key`, `data`. It will be confirmed or cancelled.
    FdsyncEventEffectPredicted = 10,
    /// A predicted effect really happened: `key`, `data`, `frame`.
    FdsyncEventEffectConfirmed = 11,
    /// A predicted effect did not happen after all: `key`, `data`.
    FdsyncEventEffectCancelled = 12,
    /// The command of `seat` whose id is `key` is in `frame`.
    FdsyncEventCommandLanded = 13,
    /// The input of `seat` exceeds the room's budget, and was not sent.
    FdsyncEventInputTooLarge = 14,
    /// The state of `seat` differs from `frame` on; with FDSYNC_NO_SEAT, this session's. It is
    /// healed. `key` is an FDSYNC_RULING_ value.
    FdsyncEventDesync = 15,
    /// The state was replaced by a snapshot of `frame`. Skipped frames have no events.
    FdsyncEventRestored = 16,
    /// As many events as `key` were dropped, since FDSYNC_CLIENT_MAX_EVENTS were waiting.
    FdsyncEventMissed = 17,
    /// The recording of this match has stopped: `error`, `message`.
    FdsyncEventRecordingFailed = 18,
    /// The command of `seat` whose id is `key` is not sent any more: the match or the session ended.
    FdsyncEventCommandLost = 19,
    /// Likewise, but it was sent and the room's answer never came, so it may have landed.
    FdsyncEventCommandUnanswered = 20,
    /// An input of `seat` got into no frame in time: `key` is its taps, and `data` what it held.
    FdsyncEventInputLost = 21,
    /// Likewise, but it was sent and the room's answer never came, so it may have counted.
    FdsyncEventInputUnanswered = 22,
    /// It could not get in, and goes on trying since commits wait or the room has no seats: `error`,
    /// `message`. For FDSYNC_ERROR_TOKEN, call fdsync_set_token. Any session does when its server is
    /// being replaced.
    FdsyncEventRetrying = 23,
    /// The match cannot go on, since nobody has its state any more, or its room is gone.
    FdsyncEventMatchLost = 24,
    /// The confirmed frames after `frame` are undone: the room was taken over without them.
    FdsyncEventUndone = 25,
    /// It was the player of `seat` who paused. It comes with FDSYNC_EVENT_PAUSED.
    FdsyncEventPausedBy = 26,
    /// The room has another owner, or has been locked or unlocked.
    FdsyncEventLobbyChanged = 27,
    /// The room had no seat for fdsync_add_player.
    FdsyncEventPlayerNotAdded = 28,
    /// The host is silent, and too few players are left to elect another. The session goes on trying.
    /// See FdsyncSetup's `successor_of`.
    FdsyncEventHostLost = 29,
    /// Something failed outside any call: `error`, `message`. It is the `storage`, the `saved_copy`, a
    /// hosted world, or a takeover. The first two are tried again.
    FdsyncEventFailed = 30,
    /// The desync of `frame` has a report. `message` is its file's path, unless there is an `error`.
    /// `data` is a few lines of text, with the offsets that differ if this session was the wrong one.
    FdsyncEventDesyncReport = 31,
    /// The entity whose id is `key` has come into sight.
    FdsyncEventEntityEntered = 32,
    /// It has gone out of sight, or ceased to be.
    FdsyncEventEntityLeft = 33,
    /// It has jumped, news of it came after too long, or it was predicted far off.
    FdsyncEventEntitySnapped = 34,
    /// A predicted spawn goes on under the server's id. That is the low half of `key`, and its
    /// provisional id the high half.
    FdsyncEventEntityMatched = 35,
    /// The entity whose id is `key` is missing, since the room cannot send it: `error`, `message`.
    FdsyncEventEntityRefused = 36,
}

/// Something that happened. Its pointers are valid until the next fdsync_poll_event or fdsync_free.
#[repr(C)]
pub struct FdsyncEvent {
    /// What, which says which other members count.
    pub r#type: FdsyncEventType,
    /// A seat, or FDSYNC_NO_SEAT.
    pub seat: u32,
    /// A frame, or 0.
    pub frame: u32,
    /// An error, or FDSYNC_OK.
    pub error: FdsyncResult,
    /// An effect's key or another number, or 0.
    pub key: u64,
    /// The game's bytes, or NULL.
    pub data: FdsyncBytes,
    /// The error's message or another text, or "".
    pub message: *const c_char,
}

/// An event that owns its parts.
pub(crate) struct OwnedEvent {
    pub(crate) what: FdsyncEventType,
    pub(crate) seat: Option<Seat>,
    pub(crate) frame: FrameId,
    pub(crate) key: u64,
    pub(crate) data: Option<Bytes>,
    pub(crate) error: FdsyncResult,
    pub(crate) message: String,
}

impl FdsyncEventType {
    pub(crate) fn at(self, frame: FrameId) -> OwnedEvent {
        let (seat, key, data, error, message) = Default::default();
        OwnedEvent { what: self, seat, frame, key, data, error, message }
    }

    pub(crate) fn alone(self) -> OwnedEvent {
        self.at(FrameId(0))
    }
}

impl OwnedEvent {
    pub(crate) fn because(self, Failure { code, message }: Failure) -> Self {
        Self { error: code, message, ..self }
    }

    fn of(self, seat: Seat) -> Self {
        Self { seat: Some(seat), ..self }
    }

    fn with(self, key: impl Into<u64>, data: Option<Bytes>) -> Self {
        Self { key: key.into(), data, ..self }
    }

    pub(crate) fn of_view(event: ViewEvent) -> Option<Self> {
        let (what, key) = match event {
            ViewEvent::Entered(EntityId(id)) => (FdsyncEventEntityEntered, id.into()),
            ViewEvent::Left(EntityId(id)) => (FdsyncEventEntityLeft, id.into()),
            ViewEvent::Snapped(EntityId(id)) => (FdsyncEventEntitySnapped, id.into()),
            ViewEvent::Matched { provisional, id } => {
                (FdsyncEventEntityMatched, u64::from(provisional.0) << 32 | u64::from(id.0))
            }
            _ => return None,
        };
        Some(Self { key, ..what.alone() })
    }
}

/// A game, a world or an app, whose values C is told as bytes.
pub(crate) trait Told: Syncable {
    fn effect(effect: Self::Effect) -> Option<Bytes>;
    fn outcome(client: &Client<Self>, outcome: Option<Self::Outcome>) -> Option<Bytes>;
    fn controls(input: Self::Input) -> Controls;
}

impl Told for CWorld {
    fn effect(effect: Bytes) -> Option<Bytes> {
        Some(effect)
    }

    fn outcome(_: &Client<Self>, outcome: Option<Bytes>) -> Option<Bytes> {
        outcome
    }

    fn controls(input: Controls) -> Controls {
        input
    }
}

impl Told for StateSync<SyncedWorld> {
    fn effect(effect: WorldEffect) -> Option<Bytes> {
        effect.read()
    }

    fn outcome(client: &Client<Self>, _: Option<()>) -> Option<Bytes> {
        client.outcome()
    }

    fn controls(input: Controls) -> Controls {
        input
    }
}

impl Told for DynamicApp {
    fn effect((): ()) -> Option<Bytes> {
        None
    }

    fn outcome(_: &Client<Self>, _: Option<()>) -> Option<Bytes> {
        None
    }

    fn controls((): ()) -> Controls {
        Controls::default()
    }
}

/// The client's next event that C has.
pub(crate) fn next_of<S: Told>(client: &mut Client<S>) -> Option<OwnedEvent> {
    loop {
        if let Some(event) = translate(client.poll_event()?, client) {
            return Some(event);
        }
    }
}

fn translate<S: Told>(event: Event<S>, client: &Client<S>) -> Option<OwnedEvent> {
    Some(match event {
        Event::Connected { .. } => FdsyncEventConnected.alone(),
        Event::Reconnecting => FdsyncEventReconnecting.alone(),
        Event::Disconnected(reason) => FdsyncEventDisconnected.alone().because(reason.into()),
        Event::Retrying(reason) => FdsyncEventRetrying.alone().because(reason.into()),
        Event::SeatChanged(seat) => FdsyncEventSeatChanged.alone().of(seat),
        Event::MatchStarted => FdsyncEventMatchStarted.alone(),
        Event::MatchEnded { frame, outcome } => {
            OwnedEvent { data: S::outcome(client, outcome), ..FdsyncEventMatchEnded.at(frame) }
        }
        Event::Joined { seat, frame } => FdsyncEventJoined.at(frame).of(seat),
        Event::Left { seat, frame } => FdsyncEventLeft.at(frame).of(seat),
        Event::Paused(frame) => FdsyncEventPaused.at(frame),
        Event::Resumed(frame) => FdsyncEventResumed.at(frame),
        Event::EffectPredicted { key, effect } => {
            FdsyncEventEffectPredicted.alone().with(key, S::effect(effect))
        }
        Event::EffectConfirmed { key, effect, frame } => {
            FdsyncEventEffectConfirmed.at(frame).with(key, S::effect(effect))
        }
        Event::EffectCancelled { key, effect } => {
            FdsyncEventEffectCancelled.alone().with(key, S::effect(effect))
        }
        Event::CommandLanded { seat, id, frame } => {
            FdsyncEventCommandLanded.at(frame).of(seat).with(id.0, None)
        }
        Event::CommandLost { seat, id, may_have_landed } => {
            let what =
                if may_have_landed { FdsyncEventCommandUnanswered } else { FdsyncEventCommandLost };
            what.alone().of(seat).with(id.0, None)
        }
        Event::InputLost { seat, input: LostInput(input), may_have_counted } => {
            let what =
                if may_have_counted { FdsyncEventInputUnanswered } else { FdsyncEventInputLost };
            let Controls { held, taps } = S::controls(input);
            what.alone().of(seat).with(taps, Some(held))
        }
        Event::InputTooLarge(seat) => FdsyncEventInputTooLarge.alone().of(seat),
        Event::Desync { frame, seat, ruling } => {
            let ruling = match ruling {
                Ruling::Majority => FDSYNC_RULING_MAJORITY,
                Ruling::LowestSeat => FDSYNC_RULING_LOWEST_SEAT,
                Ruling::SelfContradiction => FDSYNC_RULING_SELF_CONTRADICTION,
                Ruling::Referee => FDSYNC_RULING_REFEREE,
                _ => 0,
            };
            OwnedEvent { seat, key: ruling.into(), ..FdsyncEventDesync.at(frame) }
        }
        Event::Restored(frame) => FdsyncEventRestored.at(frame),
        Event::PausedBy(seat) => FdsyncEventPausedBy.alone().of(seat),
        Event::LobbyChanged => FdsyncEventLobbyChanged.alone(),
        Event::PlayerNotAdded => FdsyncEventPlayerNotAdded.alone(),
        Event::MatchLost => FdsyncEventMatchLost.alone(),
        Event::HostLost => FdsyncEventHostLost.alone(),
        Event::Undone(frame) => FdsyncEventUndone.at(frame),
        Event::Missed(count) => FdsyncEventMissed.alone().with(count, None),
        Event::EntityRefused { id, cause } => {
            let failure = FdsyncResult::FdsyncErrorTooLarge.because(cause);
            FdsyncEventEntityRefused.alone().with(id.0, None).because(failure)
        }
        _ => return None,
    })
}
