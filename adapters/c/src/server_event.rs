//! What a server tells its owner, kept until C has polled it.

use std::collections::VecDeque;
use std::ffi::c_char;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fdsync_smol::{FrameId, Name, RoomEvent, ServerEvent};

use self::FdsyncServerEventType::*;
use crate::boundary::FdsyncBytes;
use crate::values::Bytes;

const MAX_WAITING: usize = 4096;

/// What happened on a server. Each names the members of FdsyncServerEvent that it sets. Later releases
/// may add to it.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum FdsyncServerEventType {
    /// The first token for `room` has opened it.
    FdsyncServerRoomOpened = 0,
    /// `room` has left memory. The next token opens it again, with what was stored.
    FdsyncServerRoomFreed = 1,
    /// `user` was let into `room`, for the first time or again.
    FdsyncServerAdmitted = 2,
    /// The connection of `user` to `room` has ended: `message`.
    FdsyncServerDismissed = 3,
    /// `user` had a genuine token for `room`, and was turned away: `message`.
    FdsyncServerRefused = 4,
    /// A match began in `room`.
    FdsyncServerMatchStarted = 5,
    /// The match in `room` ended with `frame`.
    FdsyncServerMatchEnded = 6,
    /// The referee of `room` has played its match to its end: `frame`, and `data` as the outcome, which
    /// no player can forge.
    FdsyncServerOutcome = 7,
    /// The state of `user` in `room` differs from `frame` on. It is healed.
    FdsyncServerDesync = 8,
    /// `room` is closed, since its world failed, was too slow or did not return: `message`.
    FdsyncServerRoomFailed = 9,
    /// Something went wrong, and the server goes on: `message`, and perhaps `room` or `user`.
    FdsyncServerWarning = 10,
    /// Events were dropped, since 4,096 were waiting.
    FdsyncServerMissed = 11,
    /// It has been drained or suspended, and its last room is gone.
    FdsyncServerStopped = 12,
}

/// Something that happened on a server. Its pointers are valid until the next fdsync_server_poll_event
/// or fdsync_server_free.
#[repr(C)]
pub struct FdsyncServerEvent {
    /// What, which says which other members count.
    pub r#type: FdsyncServerEventType,
    /// A frame, or 0.
    pub frame: u32,
    /// A room's name, or "".
    pub room: *const c_char,
    /// A user's name, or "".
    pub user: *const c_char,
    /// A cause, or "".
    pub message: *const c_char,
    /// The game's bytes, or NULL.
    pub data: FdsyncBytes,
}

/// An event that owns its parts.
pub(crate) struct OwnedServerEvent {
    pub(crate) what: FdsyncServerEventType,
    pub(crate) frame: FrameId,
    pub(crate) room: Option<Name>,
    pub(crate) user: Option<Name>,
    pub(crate) message: String,
    pub(crate) data: Option<Bytes>,
}

impl FdsyncServerEventType {
    pub(crate) fn of(self, room: impl Into<Option<Name>>) -> OwnedServerEvent {
        let (frame, user, message, data) = Default::default();
        OwnedServerEvent { what: self, frame, room: room.into(), user, message, data }
    }
}

impl OwnedServerEvent {
    fn by(self, user: Name) -> Self {
        Self { user: Some(user), ..self }
    }

    fn because(self, cause: impl ToString) -> Self {
        Self { message: cause.to_string(), ..self }
    }

    /// Nothing for one that C does not have.
    pub(crate) fn new(event: ServerEvent) -> Option<Self> {
        let warning = |room: Option<Name>, what: &str, cause: String| {
            FdsyncServerWarning.of(room).because(format_args!("{what}: {cause}"))
        };
        Some(match event {
            ServerEvent::Opened { room } => FdsyncServerRoomOpened.of(room),
            ServerEvent::Freed { room } => FdsyncServerRoomFreed.of(room),
            ServerEvent::Room { room, event } => return Self::in_room(room, event),
            ServerEvent::Refused { room, user, reason } => {
                FdsyncServerRefused.of(room).by(user).because(reason)
            }
            ServerEvent::Failed { room, cause } => FdsyncServerRoomFailed.of(room).because(cause),
            ServerEvent::RefereeLost { room, cause } => {
                warning(Some(room), "the room goes on without its referee", cause)
            }
            ServerEvent::RecordingFailed { room, cause } => {
                warning(Some(room), "the match goes on unrecorded", cause)
            }
            ServerEvent::StorageFailed { room, cause } => {
                warning(Some(room), "the room cannot be loaded or stored", cause)
            }
            ServerEvent::RecordFailed { user, cause } => {
                warning(None, "the user's record cannot be loaded or stored", cause).by(user)
            }
            _ => return None,
        })
    }

    fn in_room(room: Name, event: RoomEvent) -> Option<Self> {
        Some(match event {
            RoomEvent::Admitted { user, .. } => FdsyncServerAdmitted.of(room).by(user),
            RoomEvent::Dismissed { user, reason } => {
                FdsyncServerDismissed.of(room).by(user).because(reason)
            }
            RoomEvent::MatchStarted(_) => FdsyncServerMatchStarted.of(room),
            RoomEvent::MatchEnded(frame) => Self { frame, ..FdsyncServerMatchEnded.of(room) },
            RoomEvent::Desync { user, frame } => {
                Self { frame, ..FdsyncServerDesync.of(room).by(user) }
            }
            RoomEvent::EntityRefused(id) => {
                FdsyncServerWarning.of(room).because(format_args!("entity {} cannot be sent", id.0))
            }
            RoomEvent::WorldNotSaved => {
                FdsyncServerWarning.of(room).because("the world is too large to be saved")
            }
            RoomEvent::MatchLost => {
                FdsyncServerWarning.of(room).because("nobody has the match's state any more")
            }
            RoomEvent::Missed(_) => FdsyncServerMissed.of(room),
            _ => return None,
        })
    }
}

/// Filled by the server's threads.
#[derive(Default)]
pub(crate) struct ServerEvents(Mutex<VecDeque<OwnedServerEvent>>);

impl ServerEvents {
    fn lock(&self) -> MutexGuard<'_, VecDeque<OwnedServerEvent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The oldest give way.
    pub(crate) fn push(&self, event: OwnedServerEvent) {
        let mut waiting = self.lock();
        if waiting.len() == MAX_WAITING {
            waiting.pop_front();
            waiting[0] = FdsyncServerMissed.of(None);
        }
        waiting.push_back(event);
    }

    pub(crate) fn pop(&self) -> Option<OwnedServerEvent> {
        self.lock().pop_front()
    }
}

#[test]
fn a_full_queue_keeps_the_newest_and_tells_of_the_rest() {
    let events = ServerEvents::default();
    for frame in (0..5000).map(FrameId) {
        events.push(OwnedServerEvent { frame, ..FdsyncServerMatchEnded.of(None) });
    }
    let kept = Vec::from_iter(std::iter::from_fn(|| events.pop()));
    assert!(kept.len() == MAX_WAITING && matches!(kept[0].what, FdsyncServerMissed));
    assert!(kept[1..].iter().map(|event| event.frame.0).eq(905..5000));
}
