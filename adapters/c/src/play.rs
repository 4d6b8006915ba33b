//! What the game loop tells a live session.

use std::ffi::{c_char, c_void};

use fdsync_smol::{Error, InputDelay, Status, parse_token};

use crate::boundary::{bytes, give, optional_text, text};
use crate::handles::FdsyncSession;
use crate::result::FdsyncResult::{self, FdsyncErrorArgument};
use crate::session::{Live, with_live};
use crate::values::Controls;

pub(crate) const MAX_LOCAL_PLAYERS: usize = 8;

/// Gives a local player's controls as they are now. `held` is for sticks and keys that are down:
/// the newest sample counts, a short press gets a frame, and it goes on while inputs are missing,
/// for up to a second. `taps` has a bit for each button that went down since the last call: each
/// reaches one frame, or is told as FDSYNC_EVENT_INPUT_LOST, and is never predicted.
///
/// The two must fit in the room's input budget, where they take up to 7 bytes more than `len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_input(
    session: *mut FdsyncSession,
    player: u32,
    held: *const c_void,
    len: usize,
    taps: u32,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let (player, held) = (player as usize, bytes(held, len, "held")?.into());
            playing!(live, session => {
                let mut client = session.client();
                let is_admitted = client.status() != Status::Connecting;
                if player >= if is_admitted { client.seats().len() } else { MAX_LOCAL_PLAYERS } {
                    let cause = format_args!("the session has no local player {player}");
                    return Err(FdsyncErrorArgument.because(cause));
                }
                client.input_player(player, Controls { held, taps });
                Ok(())
            })
        })
    }
}

/// Queues an action of a local player that lands exactly once and in order, unless the match or the
/// session ends first. `id`, which may be NULL, gets the number that FDSYNC_EVENT_COMMAND_LANDED or
/// FDSYNC_EVENT_COMMAND_LOST will have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_command(
    session: *mut FdsyncSession,
    player: u32,
    data: *const c_void,
    len: usize,
    id: *mut u64,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let (player, data) = (player as usize, bytes(data, len, "data")?.into());
            let given = playing!(live, it => Ok(it.client().command_player(player, &data)?))?;
            give(id, given.0);
            Ok(())
        })
    }
}

/// Asks the room to pause the match for everyone, or to let it go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_paused(
    session: *mut FdsyncSession,
    is_paused: bool,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            any!(live, session => session.client().set_paused(is_paused));
            Ok(())
        })
    }
}

/// Changes the input delay to between `min` and `max` frames, as the round trip calls for. A running
/// match eases into it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_input_delay(
    session: *mut FdsyncSession,
    min: u8,
    max: u8,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let delay =
                if min == max { InputDelay::Fixed(min) } else { InputDelay::Adaptive { min, max } };
            Ok(live.game()?.client().set_input_delay(delay).map_err(Error::from)?)
        })
    }
}

/// Has a game's next match go on from a state that `save` once wrote, rather than from `start`. Call it
/// before readying up. The others are sent the state, and frames count from 0 again. Of several
/// players' states, that of the lowest seat is taken. Give users their old seats with FDSYNC_USER_SEAT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_start_from(
    session: *mut FdsyncSession,
    state: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            live.game()?.client().start_from(bytes(state, len, "state")?.into());
            Ok(())
        })
    }
}

/// Leaves the room without waiting. Inputs, commands and commits that were accepted are delivered
/// first: for 2 s, or up to 10 s while a long command gets through. Go on updating: events tell what
/// could not be delivered, and then FDSYNC_EVENT_DISCONNECTED comes. A hosted room goes on until
/// fdsync_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_leave(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            any!(live, session => session.client().leave());
            Ok(())
        })
    }
}

/// Has every later connection use this token, which must be for the same room and user.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_token(
    session: *mut FdsyncSession,
    token: *const c_char,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let token = parse_token(text(token, "token")?)?;
            any!(live, session => session.set_token(token));
            Ok(())
        })
    }
}

/// Records to a new file, and each later match to NAME-2.EXT, NAME-3.EXT and so on. If `path` is
/// taken, the first file is numbered too. With NULL it completes the file and stops.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_record(
    session: *mut FdsyncSession,
    path: *const c_char,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| match optional_text(path, "path")? {
            Some(path) => playing!(live, session => Ok(session.record(path).map(drop)?)),
            None => playing!(live, session => Ok(session.stop_recording()?)),
        })
    }
}
