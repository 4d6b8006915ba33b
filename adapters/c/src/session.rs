//! The session's handle, and the calls that run frames: live or from a replay.

use std::collections::VecDeque;
use std::ffi::{CString, c_char};
use std::sync::{Arc, Mutex};

use fdsync_smol::{Error, Event, FrameId, Replay, ReplayError, Session, Status};

use crate::boundary::{FdsyncBytes, call, enter, give, value};
use crate::frame::seat_bits;
use crate::game::{CGame, CWorld};
use crate::result::FdsyncResult::{self, *};
use crate::result::{Failure, Fallible, NOTHING};
use crate::store_event::OwnedStoreEvent;
use crate::values::{Bytes, Loan};

/// One machine's part in a room, or a replay that is being played.
pub struct FdsyncSession(Mutex<SessionState>);

pub(crate) struct SessionState {
    pub(crate) source: SessionSource,
    /// Those of the last view. The client's own may go at any time, on its background thread.
    states: [Option<Bytes>; 3],
    /// Those of the frame that a replay last played, or one that an update has taken early.
    pub(crate) events: VecDeque<Event<CWorld>>,
    /// An update has found the session out of its room.
    is_out: bool,
    /// Polled from the session, and left for the call that reports its kind.
    error: Option<Error>,
    /// The frames and hashes that the last update or step confirmed. A reconnect drops the client's own.
    pub(crate) confirmed: VecDeque<(FrameId, u64)>,
    pub(crate) event: Loan,
    pub(crate) player: Loan,
    pub(crate) store: StoreAccess,
    pub(crate) game: Arc<CGame>,
}

/// Which copy of the store the calls act on, and what they have lent out.
#[derive(Default)]
pub(crate) struct StoreAccess {
    pub(crate) acts_as_room: bool,
    /// The rest of the changes of the core's last event.
    pub(crate) unpolled: VecDeque<OwnedStoreEvent>,
    pub(crate) event: Loan,
    pub(crate) message: CString,
    pub(crate) names: Vec<CString>,
    pub(crate) name_pointers: Vec<*const c_char>,
}

#[expect(clippy::large_enum_variant, reason = "the handle is on the heap already")]
pub(crate) enum SessionSource {
    Live(Session<CWorld>),
    Replay(Box<Replay<CWorld>>),
}

/// Where a session stands. Later releases may add to it.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum FdsyncStatus {
    /// It has not been let in yet.
    FdsyncStatusConnecting = 0,
    /// It is in the room, before a match or after one.
    FdsyncStatusLobby = 1,
    /// It is in a match, and waits for a state or is catching up.
    FdsyncStatusSyncing = 2,
    /// The match, or the replay, runs.
    FdsyncStatusPlaying = 3,
    /// The match is paused.
    FdsyncStatusPaused = 4,
    /// It has lost the room and is trying to get back in.
    FdsyncStatusReconnecting = 5,
    /// It is out for good.
    FdsyncStatusDisconnected = 6,
}

/// What there is to draw. Its bytes are what `save` wrote. They are valid until the session next
/// fills a view, or is freed.
#[repr(C)]
pub struct FdsyncView {
    /// Where the session stands.
    pub status: FdsyncStatus,
    /// The local players' seats, with bit N for seat N. The lowest is that of player 0.
    pub local_seats: u32,
    /// The frame of `state`.
    pub frame: u32,
    /// The frame of `confirmed_state`.
    pub confirmed_frame: u32,
    /// How far to blend from `previous_state` to `state` for smooth motion, from 0 to 1.
    pub blend: f32,
    /// The newest state, with predictions, which the world now holds. NULL while there is none.
    pub state: FdsyncBytes,
    /// The state one frame before it. In a replay, `state` again.
    pub previous_state: FdsyncBytes,
    /// The newest state that no rollback can change.
    pub confirmed_state: FdsyncBytes,
}

impl FdsyncSession {
    pub(crate) fn new(source: SessionSource, game: Arc<CGame>) -> Box<Self> {
        let (states, events, is_out, error, confirmed, event, player, store) = Default::default();
        let inner = SessionState {
            source,
            states,
            events,
            is_out,
            error,
            confirmed,
            event,
            player,
            store,
            game,
        };
        Box::new(Self(Mutex::new(inner)))
    }
}

/// Runs the body of an exported function that takes a session.
pub(crate) unsafe fn with(
    session: *mut FdsyncSession,
    body: impl FnOnce(&mut SessionState) -> Fallible,
) -> FdsyncResult {
    call(|| body(&mut *enter(&unsafe { value(session, "session") }?.0)?))
}

impl SessionSource {
    pub(crate) fn live(&mut self) -> Fallible<&mut Session<CWorld>> {
        match self {
            Self::Live(session) => Ok(session),
            Self::Replay(_) => Err(FdsyncErrorState.because("a replay cannot do that")),
        }
    }
}

impl SessionState {
    pub(crate) fn take_error(&mut self, is_wanted: fn(&mut Error) -> bool) -> Option<Error> {
        if let (None, SessionSource::Live(session)) = (&self.error, &mut self.source) {
            self.error = session.poll_error();
        }
        self.error.take_if(is_wanted)
    }

    fn view(&self, status: Status, frame: FrameId) -> FdsyncView {
        use FdsyncStatus::*;
        let [state, previous_state, confirmed_state] = self
            .states
            .each_ref()
            .map(|state| FdsyncBytes::of(state.as_ref().map(|state| &*state.0)));
        FdsyncView {
            status: match status {
                Status::Connecting => FdsyncStatusConnecting,
                Status::Lobby => FdsyncStatusLobby,
                Status::Playing => FdsyncStatusPlaying,
                Status::Paused => FdsyncStatusPaused,
                Status::Reconnecting => FdsyncStatusReconnecting,
                Status::Disconnected(_) => FdsyncStatusDisconnected,
                _ => FdsyncStatusSyncing,
            },
            local_seats: 0,
            frame: frame.0,
            confirmed_frame: frame.0,
            blend: 1.0,
            state,
            previous_state,
            confirmed_state,
        }
    }

    unsafe fn replay(
        &mut self,
        view: *mut FdsyncView,
        play: impl FnOnce(
            &mut Replay<CWorld>,
            &mut VecDeque<Event<CWorld>>,
        ) -> Result<bool, ReplayError>,
    ) -> Fallible {
        let SessionSource::Replay(replay) = &mut self.source else {
            return Err(FdsyncErrorState.because("the session is no replay"));
        };
        self.events.clear();
        let played = play(replay, &mut self.events);
        let played = played.map_err(|error| replay.reader().source().explain(error));
        let frame = replay.frame().filter(|_| matches!(played, Ok(true)));
        self.confirmed = frame.map(|it| (it.id(), it.hash())).into_iter().collect();
        self.states.fill(replay.state().and_then(|_| self.game.state().ok()));
        let frame = replay.frame().map(|frame| frame.id()).unwrap_or_default();
        unsafe { give(view, self.view(Status::Playing, frame)) };
        self.game.check()?;
        if played? { Ok(()) } else { Err(NOTHING) }
    }
}

/// Call it once per rendered frame. It receives, runs the logic frames that are due and any
/// rollback, sends, and leaves the world at the newest state. It never waits for the network.
///
/// Once the session is out of its room, every call gives the reason as an error, and still fills
/// `view`. That may be NULL. Only the first such call succeeds if it leaves events to poll, since
/// the match may have ended in the room's last frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_update(
    session: *mut FdsyncSession,
    view: *mut FdsyncView,
) -> FdsyncResult {
    let update = |inner: &mut SessionState| {
        let mut client = inner.source.live()?.update();
        inner.confirmed.clear();
        while let Some(frame) = client.poll_confirmed() {
            inner.confirmed.push_back((frame.id(), frame.hash()));
        }
        let newest = client.state().and_then(|_| inner.game.state().ok());
        let health = inner.game.check();
        if health.is_err() {
            client.leave();
        }
        inner.states =
            [newest, client.previous_state().cloned(), client.confirmed_state().cloned()];
        let (status, frame, blend) = (client.status(), client.frame(), client.blend().to_f32());
        let (local_seats, confirmed_frame) =
            (seat_bits(client.seats()), client.confirmed_frame().0);
        let is_out = matches!(status, Status::Disconnected(_)) && !client.is_leaving();
        let is_news = is_out && !std::mem::replace(&mut inner.is_out, true);
        if is_news {
            inner.events.extend(client.poll_event());
        }
        drop(client);
        let rest = inner.view(status, frame);
        unsafe { give(view, FdsyncView { local_seats, confirmed_frame, blend, ..rest }) };
        health?;
        let Status::Disconnected(reason) = status else { return Ok(()) };
        if !is_out || (is_news && !inner.events.is_empty()) {
            return Ok(());
        }
        let cause = inner.take_error(|error| matches!(error, Error::Unreachable(_)));
        Err(cause.map_or_else(|| reason.into(), Failure::from))
    };
    unsafe { with(session, update) }
}

/// Sleeps until the next logic frame is due, or for 10 ms if none is scheduled. It paces a loop
/// that has no display to do so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_wait(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe { with(session, |inner| inner.source.live().map(Session::wait)) }
}

/// Plays a replay's next frame and leaves the world at it. FDSYNC_NONE once there is none and every
/// recorded hash has been matched, also in a file that was cut off. A damaged one gives
/// FDSYNC_ERROR_BAD_FILE after its last good frame. `view` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_replay_step(
    session: *mut FdsyncSession,
    view: *mut FdsyncView,
) -> FdsyncResult {
    let step = |replay: &mut Replay<CWorld>, events: &mut VecDeque<_>| {
        let mut effects = Vec::new();
        let has_played = replay.step(|key, effect| effects.push((key, effect)))?;
        // A tail of zeros is only a file that was cut off.
        if let Some(damage) = replay.info().damage.filter(|it| !has_played && !it.is_zero_tail) {
            return Err(ReplayError::Damaged { offset: damage.offset });
        }
        let frame = replay.frame().map(|frame| frame.id()).unwrap_or_default();
        for (key, effect) in effects {
            events.push_back(Event::EffectPredicted { key, effect: Clone::clone(&effect) });
            events.push_back(Event::EffectConfirmed { key, effect, frame });
        }
        Ok(has_played)
    };
    unsafe { with(session, |inner| inner.replay(view, step)) }
}

/// Goes to a frame of a replay, or to the nearest one that it has. `view` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_replay_seek(
    session: *mut FdsyncSession,
    frame: u32,
    view: *mut FdsyncView,
) -> FdsyncResult {
    let seek = |replay: &mut Replay<CWorld>, _: &mut _| replay.seek(FrameId(frame)).map(|_| true);
    unsafe { with(session, |inner| inner.replay(view, seek)) }
}

/// Leaves the room, closes a hosted one, completes a recording, and frees the session with all that
/// it has handed out. NULL is ignored. After FDSYNC_ERROR_BUSY nothing is freed.
///
/// It waits for as long as fdsync_leave would deliver, and a host up to 2 s more, and tells nothing
/// of what it could not deliver. To hear of that, call fdsync_leave first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_free(session: *mut FdsyncSession) -> FdsyncResult {
    call(|| {
        let Some(handle) = (unsafe { session.as_ref() }) else { return Ok(()) };
        match enter(&handle.0).map(drop) {
            Err(failure) if failure.code == FdsyncErrorBusy => return Err(failure),
            _ => drop(unsafe { Box::from_raw(session) }),
        }
        Ok(())
    })
}
