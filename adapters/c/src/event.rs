//! What a session tells the game loop: events, confirmed frames and who is in the room.

use std::ffi::c_char;

use fdsync_smol::{Error, Event, FrameId, LostInput, Seat};

use crate::boundary::{FdsyncBytes, give, out};
use crate::game::CWorld;
use crate::result::{Failure, FdsyncResult, NOTHING};
use crate::session::{FdsyncSession, SessionSource, SessionState, with};
use crate::values::Bytes;

/// Stands for no seat.
pub const FDSYNC_NO_SEAT: u32 = 0xffff_ffff;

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
    /// healed.
    FdsyncEventDesync = 15,
    /// The state was replaced by a snapshot of `frame`. Skipped frames have no events.
    FdsyncEventRestored = 16,
    /// As many events as `key` were dropped, since 1,024 were waiting.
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
    /// The error's message, or "".
    pub message: *const c_char,
}

/// Who has a seat. Its pointers are valid until the next fdsync_player or fdsync_free.
#[repr(C)]
pub struct FdsyncPlayer {
    /// The user's name. A guest's is an id: show fdsync_player_name.
    pub user: *const c_char,
    /// What they last readied up with. Check its length.
    pub choice: FdsyncBytes,
    /// False while the seat is only held for them.
    pub is_connected: bool,
    /// Whether they are ready for the next match.
    pub is_ready: bool,
}

/// An event that owns its parts.
#[derive(Default)]
struct Details {
    seat: Option<Seat>,
    frame: FrameId,
    key: u64,
    data: Option<Bytes>,
    failure: Option<Failure>,
}

/// Nothing for an event of the core that C does not have.
fn translate(event: Event<CWorld>) -> Option<(FdsyncEventType, Details)> {
    use FdsyncEventType::*;
    let at = |frame| Details { frame, ..Details::default() };
    let of = |seat, frame| Details { seat: Some(seat), ..at(frame) };
    let effect_at = |key, effect, frame| Details { key, data: Some(effect), ..at(frame) };
    let never = FrameId(0);
    Some(match event {
        Event::Connected { .. } => (FdsyncEventConnected, at(never)),
        Event::Reconnecting => (FdsyncEventReconnecting, at(never)),
        Event::Disconnected(reason) => {
            (FdsyncEventDisconnected, Details { failure: Some(reason.into()), ..at(never) })
        }
        Event::Retrying(reason) => {
            (FdsyncEventRetrying, Details { failure: Some(reason.into()), ..at(never) })
        }
        Event::SeatChanged(seat) => (FdsyncEventSeatChanged, of(seat, never)),
        Event::MatchStarted => (FdsyncEventMatchStarted, at(never)),
        Event::MatchEnded { frame, outcome } => {
            (FdsyncEventMatchEnded, Details { data: outcome, ..at(frame) })
        }
        Event::Joined { seat, frame } => (FdsyncEventJoined, of(seat, frame)),
        Event::Left { seat, frame } => (FdsyncEventLeft, of(seat, frame)),
        Event::Paused(frame) => (FdsyncEventPaused, at(frame)),
        Event::Resumed(frame) => (FdsyncEventResumed, at(frame)),
        Event::EffectPredicted { key, effect } => {
            (FdsyncEventEffectPredicted, effect_at(key, effect, never))
        }
        Event::EffectConfirmed { key, effect, frame } => {
            (FdsyncEventEffectConfirmed, effect_at(key, effect, frame))
        }
        Event::EffectCancelled { key, effect } => {
            (FdsyncEventEffectCancelled, effect_at(key, effect, never))
        }
        Event::CommandLanded { seat, id, frame } => {
            (FdsyncEventCommandLanded, Details { key: id.0, ..of(seat, frame) })
        }
        Event::CommandLost { seat, id, may_have_landed } => (
            if may_have_landed { FdsyncEventCommandUnanswered } else { FdsyncEventCommandLost },
            Details { key: id.0, ..of(seat, never) },
        ),
        Event::InputLost { seat, input: LostInput(input), may_have_counted } => (
            if may_have_counted { FdsyncEventInputUnanswered } else { FdsyncEventInputLost },
            Details { key: input.taps.into(), data: Some(input.held), ..of(seat, never) },
        ),
        Event::InputTooLarge(seat) => (FdsyncEventInputTooLarge, of(seat, never)),
        Event::Desync { frame, seat, .. } => (FdsyncEventDesync, Details { seat, ..at(frame) }),
        Event::Restored(frame) => (FdsyncEventRestored, at(frame)),
        Event::PausedBy(seat) => (FdsyncEventPausedBy, of(seat, never)),
        Event::LobbyChanged => (FdsyncEventLobbyChanged, at(never)),
        Event::PlayerNotAdded => (FdsyncEventPlayerNotAdded, at(never)),
        Event::MatchLost => (FdsyncEventMatchLost, at(never)),
        Event::Undone(frame) => (FdsyncEventUndone, at(frame)),
        Event::Missed(count) => (FdsyncEventMissed, Details { key: count.into(), ..at(never) }),
        _ => return None,
    })
}

fn next_event(inner: &mut SessionState) -> Option<(FdsyncEventType, Details)> {
    if let Some(error) = inner.take_error(|error| matches!(error, Error::Record(..))) {
        let details = Details { failure: Some(error.into()), ..Details::default() };
        return Some((FdsyncEventType::FdsyncEventRecordingFailed, details));
    }
    let poll = || {
        inner.events.pop_front().or_else(|| match &mut inner.source {
            SessionSource::Live(session) => session.client().poll_event(),
            SessionSource::Replay(_) => None,
        })
    };
    let (what, mut details) = std::iter::from_fn(poll).find_map(translate)?;
    // The core knows of the game's own failure only that the session left.
    details.failure = details.failure.map(|reason| inner.game.check().err().unwrap_or(reason));
    Some((what, details))
}

/// Gives the next thing that has happened, or FDSYNC_NONE. Take them all after each update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_poll_event(
    session: *mut FdsyncSession,
    event: *mut FdsyncEvent,
) -> FdsyncResult {
    let poll = |inner: &mut SessionState| {
        let write = unsafe { out(event, "event") }?;
        let (r#type, Details { seat, frame, key, data, failure }) =
            next_event(inner).ok_or(NOTHING)?;
        let (error, message) = failure.map(|it| (it.code, it.message)).unwrap_or_default();
        let (message, data) = inner.event.lend(&message, data);
        let seat = seat.map_or(FDSYNC_NO_SEAT, |seat| seat.0.into());
        write(FdsyncEvent { r#type, seat, frame: frame.0, error, key, data, message });
        Ok(())
    };
    unsafe { with(session, poll) }
}

/// Gives the next of the frames that the last update or replay step confirmed, or FDSYNC_NONE. Its
/// hash covers the whole match so far. `frame` and `hash` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_poll_confirmed(
    session: *mut FdsyncSession,
    frame: *mut u32,
    hash: *mut u64,
) -> FdsyncResult {
    let poll = |inner: &mut SessionState| {
        let (FrameId(id), its_hash) = inner.confirmed.pop_front().ok_or(NOTHING)?;
        unsafe { give(frame, id) };
        unsafe { give(hash, its_hash) };
        Ok(())
    };
    unsafe { with(session, poll) }
}

/// Tells who has a seat, or FDSYNC_NONE if it is free. A replay knows only the name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_player(
    session: *mut FdsyncSession,
    seat: u32,
    player: *mut FdsyncPlayer,
) -> FdsyncResult {
    let find = |inner: &mut SessionState| {
        let write = unsafe { out(player, "player") }?;
        let is_wanted = |candidate: Seat| u32::from(candidate.0) == seat;
        let found = match &mut inner.source {
            SessionSource::Live(session) => {
                (session.client().players().find(|it| is_wanted(it.seat)))
                    .map(|it| (it.user.clone(), Some(it.choice), it.is_connected, it.is_ready))
            }
            SessionSource::Replay(replay) => (replay.reader().players().find(|it| is_wanted(it.0)))
                .map(|(_, user)| (user.clone(), None, false, false)),
        };
        let (user, choice, is_connected, is_ready) = found.ok_or(NOTHING)?;
        let (user, choice) = inner.player.lend(user.as_str(), choice);
        write(FdsyncPlayer { user, choice, is_connected, is_ready });
        Ok(())
    };
    unsafe { with(session, find) }
}
