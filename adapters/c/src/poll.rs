//! The calls that take a session's events and its confirmed frames.

use fdsync_smol::{Error, FrameId};

use crate::boundary::{give, out};
use crate::event::FdsyncEventType::*;
use crate::event::{FdsyncEvent, OwnedEvent, next_of};
use crate::frame::FDSYNC_NO_SEAT;
use crate::handles::FdsyncSession;
use crate::result::{FdsyncResult, NOTHING};
use crate::session::{Live, SessionSource, SessionState, with};

fn next_event(inner: &mut SessionState) -> Option<OwnedEvent> {
    // An update gives that one, as the cause of a timeout.
    if let Some(error) = inner.take_error(|error| !matches!(error, Error::Unreachable(_))) {
        let is_recording = matches!(error, Error::Record(..));
        let what = if is_recording { FdsyncEventRecordingFailed } else { FdsyncEventFailed };
        return Some(what.alone().because(error.into()));
    }
    if let (true, SessionSource::Live(live)) = (inner.events.is_empty(), &mut inner.source) {
        inner.events.extend(any!(&mut *live, session => next_of(&mut session.client())));
        if let (true, Live::World(session)) = (inner.events.is_empty(), live) {
            let mut client = session.client();
            let mut view = client.view();
            let events = std::iter::from_fn(|| view.poll_event());
            inner.events.extend(events.filter_map(OwnedEvent::of_view));
        }
    }
    let event = inner.events.pop_front()?;
    Some(match (event.what, inner.health.check()) {
        // The core knows of the game's own failure only that the session left.
        (FdsyncEventDisconnected | FdsyncEventRetrying, Err(failure)) => event.because(failure),
        _ => event,
    })
}

/// Gives the next thing that has happened, or FDSYNC_NONE. Take them all after each update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_poll_event(
    session: *mut FdsyncSession,
    event: *mut FdsyncEvent,
) -> FdsyncResult {
    let poll = |inner: &mut SessionState| {
        let write = unsafe { out(event, "event") }?;
        let OwnedEvent { what, seat, frame, key, data, error, message } =
            next_event(inner).ok_or(NOTHING)?;
        let (message, data) = inner.event.lend(&message, data);
        let seat = seat.map_or(FDSYNC_NO_SEAT, |seat| seat.0.into());
        write(FdsyncEvent { r#type: what, seat, frame: frame.0, error, key, data, message });
        Ok(())
    };
    unsafe { with(session, poll) }
}

/// Gives the next of the frames that a game's last update or replay step confirmed, or FDSYNC_NONE. Its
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
