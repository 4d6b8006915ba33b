//! The calls that run a live session's frames, and the view that they fill.

use std::path::Path;

use fdsync_lab::desync::Report;
use fdsync_smol::{Client, Error, FrameId, Status};

use crate::boundary::{FdsyncBytes, give};
use crate::event::{FdsyncEventType, OwnedEvent, next_of};
use crate::frame::seat_bits;
use crate::game::CWorld;
use crate::handles::FdsyncSession;
use crate::result::Failure;
use crate::result::FdsyncResult::{self, FdsyncErrorSystem};
use crate::session::{Live, SessionState, with, with_live};
use crate::values::Bytes;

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

/// What there is to draw. Its bytes are what a game's `save` wrote, and NULL for a world. They are valid until the session next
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

impl FdsyncView {
    pub(crate) fn new(status: Status, frame: FrameId, states: &[Option<Bytes>; 3]) -> Self {
        use FdsyncStatus::*;
        let [state, previous_state, confirmed_state] =
            states.each_ref().map(|state| FdsyncBytes::of(state.as_ref().map(|state| &*state.0)));
        Self {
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
}

/// Nothing unless the client has a report.
fn save_desync_report(client: &mut Client<CWorld>, folder: &Path) -> Option<OwnedEvent> {
    let own = client.players().find(|player| Some(player.seat) == client.seat());
    let user = own.map_or("spectator", |player| player.name).to_owned();
    let mut report = Report::poll(client, &user).expect("bytes have no parts that fail")?;
    report.game.clone_from(&client.assets().rules().name);
    let (data, frame) = (report.compare_sides().to_string().as_bytes().into(), report.first_frame);
    let event =
        OwnedEvent { data: Some(data), ..FdsyncEventType::FdsyncEventDesyncReport.at(frame) };
    Some(match report.save_in(folder) {
        Ok(path) => OwnedEvent { message: path.display().to_string(), ..event },
        Err(cause) => {
            let cause = format_args!("cannot save a desync's report in {folder:?}: {cause}");
            event.because(FdsyncErrorSystem.because(cause))
        }
    })
}

/// Call it once per rendered frame. It receives, runs the logic frames that are due and any
/// rollback, sends, and leaves a game's world at the newest state. It never waits for the network.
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
        let SessionState { source, states, events, confirmed, health, .. } = inner;
        // The client stays in hand, so that the view is of one moment.
        macro_rules! conclude {
            ($client:expr) => {{
                let mut client = $client;
                if health.check().is_err() {
                    client.leave();
                }
                let status = client.status();
                let is_out = matches!(status, Status::Disconnected(_)) && !client.is_leaving();
                let is_news = is_out && !std::mem::replace(&mut inner.is_out, true);
                if is_news {
                    events.extend(next_of(&mut client));
                }
                let filled = FdsyncView {
                    local_seats: seat_bits(client.seats()),
                    confirmed_frame: client.confirmed_frame().0,
                    blend: client.blend().to_f32(),
                    ..FdsyncView::new(status, client.frame(), states)
                };
                unsafe { give(view, filled) };
                (status, is_out && (!is_news || events.is_empty()))
            }};
        }
        let (status, is_error) = match source.live()? {
            Live::Game(session) => {
                let mut client = session.update();
                confirmed.clear();
                while let Some(frame) = client.poll_confirmed() {
                    confirmed.push_back((frame.id(), frame.hash()));
                }
                let newest = client.state().and_then(|world| world.0.state().ok());
                *states =
                    [newest, client.previous_state().cloned(), client.confirmed_state().cloned()];
                let folder = inner.desync_folder.as_deref();
                events.extend(folder.and_then(|folder| save_desync_report(&mut client, folder)));
                conclude!(client)
            }
            Live::World(session) => conclude!(session.update()),
            Live::App(session) => conclude!(session.update()),
        };
        health.check()?;
        let (Status::Disconnected(reason), true) = (status, is_error) else { return Ok(()) };
        let cause = inner.take_error(|error| matches!(error, Error::Unreachable(_)));
        Err(cause.map_or_else(|| reason.into(), Failure::from))
    };
    unsafe { with(session, update) }
}

/// Sleeps until the next logic frame is due, or for 10 ms if none is scheduled. It paces a loop
/// that has no display to do so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_wait(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            any!(live, session => session.wait());
            Ok(())
        })
    }
}
