//! What players ask of their room's lobby. Each request waits through a reconnect.

use std::ffi::{c_char, c_void};

use crate::boundary::{bytes, give_text, text};
use crate::play::with_client;
use crate::result::{FdsyncResult, NOTHING};
use crate::session::FdsyncSession;

/// A buffer of this size holds any player's name.
pub const FDSYNC_NAME_SIZE: usize = 49;
const _: () = assert!(FDSYNC_NAME_SIZE == fdsync_smol::MAX_SHOWN_NAME + 1);

/// As the room's owner, starts a match with whoever is connected, ready or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_start_now(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe { with_client(session, |client| Ok(client.start_now()?)) }
}

/// As the room's owner, keeps newcomers out or lets them in again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_locked(
    session: *mut FdsyncSession,
    is_locked: bool,
) -> FdsyncResult {
    unsafe { with_client(session, |client| Ok(client.set_locked(is_locked)?)) }
}

/// Asks for a seat for one more local player, who is not ready yet, or joins a running match at
/// once. `local_seats` then grows, or else FDSYNC_EVENT_PLAYER_NOT_ADDED comes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_add_player(
    session: *mut FdsyncSession,
    choice: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe {
        with_client(session, |client| Ok(client.add_player(&bytes(choice, len, "choice")?.into())?))
    }
}

/// Changes what a guest is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_name(
    session: *mut FdsyncSession,
    name: *const c_char,
) -> FdsyncResult {
    unsafe { with_client(session, |client| Ok(client.set_name(text(name, "name")?)?)) }
}

/// Writes what to call a seat's player: a guest's name, which need not be unique, or else the
/// user's. FDSYNC_NONE if the seat is free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_player_name(
    session: *mut FdsyncSession,
    seat: u32,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    unsafe {
        with_client(session, |client| {
            let player = client.players().find(|it| u32::from(it.seat.0) == seat);
            give_text(buffer, size, player.ok_or(NOTHING)?.name)
        })
    }
}
