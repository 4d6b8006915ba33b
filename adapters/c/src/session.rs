//! What lies behind a session's handle.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use fdsync_smol::{DynamicApp, Error, FrameId, Replay, Session, StateSync, Store, WorldReplay};

use crate::boundary::{call, enter, in_world};
use crate::entity::EntityLoan;
use crate::event::OwnedEvent;
use crate::game::{CGame, CWorld};
use crate::handles::{FdsyncSession, enter_handle, release};
use crate::result::FdsyncResult::{self, *};
use crate::result::{Fallible, Health};
use crate::schema::NamedSchema;
use crate::store_event::OwnedStoreEvent;
use crate::values::{Bytes, Loan, NameLoan};
use crate::world::SyncedWorld;

pub(crate) struct SessionState {
    pub(crate) source: SessionSource,
    pub(crate) fields: Arc<NamedSchema>,
    pub(crate) health: Arc<Health>,
    pub(crate) desync_folder: Option<PathBuf>,
    /// Those of the last view. The client's own may go at any time, on its background thread.
    pub(crate) states: [Option<Bytes>; 3],
    /// Those that come before the client's own, such as of the frame that a replay last played.
    pub(crate) events: VecDeque<OwnedEvent>,
    /// An update has found the session out of its room.
    pub(crate) is_out: bool,
    /// Polled from the session, and left for the call that reports its kind.
    pub(crate) error: Option<Error>,
    /// The frames and hashes that the last update or step confirmed. A reconnect drops the client's own.
    pub(crate) confirmed: VecDeque<(FrameId, u64)>,
    pub(crate) event: Loan,
    pub(crate) player: Loan,
    pub(crate) entities: EntityLoan,
    pub(crate) store: StoreAccess,
}

/// Which copy of the store the calls act on, and what they have lent out.
#[derive(Default)]
pub(crate) struct StoreAccess {
    pub(crate) acts_as_room: bool,
    /// The rest of the changes of the core's last event.
    pub(crate) unpolled: VecDeque<OwnedStoreEvent>,
    pub(crate) event: Loan,
    pub(crate) message: CString,
    pub(crate) objects: NameLoan,
    pub(crate) items: NameLoan,
}

#[expect(clippy::large_enum_variant, reason = "the handle is on the heap already")]
pub(crate) enum SessionSource {
    Live(Live),
    Replay(Box<Replay<CWorld>>, Arc<CGame>),
    WorldReplay(Box<WorldReplay<SyncedWorld>>),
    /// A room's own store, during its world's `visit_store`.
    Lent(*mut Store<'static>),
}

pub(crate) enum Live {
    Game(Session<CWorld>),
    World(Session<StateSync<SyncedWorld>>),
    App(Session<DynamicApp>),
}

/// Evaluates an expression with the session, of whichever type.
macro_rules! any {
    ($live:expr, $session:ident => $body:expr) => {
        match $live {
            Live::Game($session) => $body,
            Live::World($session) => $body,
            Live::App($session) => $body,
        }
    };
}

/// Likewise for a result, which is an error if the session is of an app.
macro_rules! playing {
    ($live:expr, $session:ident => $body:expr) => {
        match $live {
            Live::Game($session) => $body,
            Live::World($session) => $body,
            Live::App(_) => Err(FdsyncResult::FdsyncErrorState.because("an app plays no matches")),
        }
    };
}

impl Live {
    pub(crate) fn game(&mut self) -> Fallible<&mut Session<CWorld>> {
        match self {
            Self::Game(session) => Ok(session),
            _ => Err(FdsyncErrorState.because("only a session of a `game` can do that")),
        }
    }
}

impl SessionSource {
    pub(crate) fn live(&mut self) -> Fallible<&mut Live> {
        match self {
            Self::Live(session) => Ok(session),
            Self::Lent(_) => Err(FdsyncErrorState.because("`visit_store` is lent only a store")),
            _ => Err(FdsyncErrorState.because("a replay cannot do that")),
        }
    }
}

impl SessionState {
    pub(crate) fn new(source: SessionSource, fields: Arc<NamedSchema>) -> Self {
        let (health, desync_folder, states, events, is_out, error) = Default::default();
        let (confirmed, event, player, entities, store) = Default::default();
        Self {
            source,
            fields,
            health,
            desync_folder,
            states,
            events,
            is_out,
            error,
            confirmed,
            event,
            player,
            entities,
            store,
        }
    }

    pub(crate) fn take_error(&mut self, is_wanted: fn(&mut Error) -> bool) -> Option<Error> {
        if let (None, SessionSource::Live(live)) = (&self.error, &mut self.source) {
            self.error = any!(live, session => session.poll_error());
        }
        self.error.take_if(is_wanted)
    }
}

thread_local! {
    /// The one session that a world's function may use.
    static LENT: Cell<*mut FdsyncSession> = const { Cell::new(std::ptr::null_mut()) };
}

/// Gives `visit` a handle that is valid for the call.
pub(crate) fn lend_session(room: &mut Mutex<SessionState>, visit: impl FnOnce(*mut FdsyncSession)) {
    let handle = std::ptr::from_mut(room).cast();
    LENT.set(handle);
    in_world(|| visit(handle));
    LENT.set(std::ptr::null_mut());
}

pub(crate) unsafe fn enter_session<'a>(
    session: *mut FdsyncSession,
) -> Fallible<MutexGuard<'a, SessionState>> {
    let handle = session.cast::<Mutex<SessionState>>();
    match !session.is_null() && session == LENT.get() {
        true => enter(unsafe { &*handle }),
        false => unsafe { enter_handle(handle, "session") },
    }
}

/// Runs the body of an exported function that takes a session.
pub(crate) unsafe fn with(
    session: *mut FdsyncSession,
    body: impl FnOnce(&mut SessionState) -> Fallible,
) -> FdsyncResult {
    call(|| body(&mut *unsafe { enter_session(session) }?))
}

/// Likewise for one that no replay takes.
pub(crate) unsafe fn with_live(
    session: *mut FdsyncSession,
    body: impl FnOnce(&mut Live) -> Fallible,
) -> FdsyncResult {
    unsafe { with(session, |inner| body(inner.source.live()?)) }
}

/// Leaves the room, closes a hosted one or hands it over, completes a recording, and frees the session
/// with all that it has handed out. NULL is ignored. After FDSYNC_ERROR_BUSY nothing is freed.
///
/// It waits for as long as fdsync_leave would deliver, with up to 2 s more for a host, 20 s for a
/// successor who lags and 5 s for a slow disk. It tells nothing of what it could not deliver. To hear
/// of that, call fdsync_leave first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_free(session: *mut FdsyncSession) -> FdsyncResult {
    call(|| unsafe { release(session.cast::<Mutex<SessionState>>()) })
}
