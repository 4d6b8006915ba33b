//! Where a session's room is, and how a hosted one ends.

use std::ffi::c_char;

use crate::boundary::give_text;
use crate::handles::FdsyncSession;
use crate::result::{FdsyncResult, NOTHING};
use crate::session::{Live, with_live};

/// A buffer of this size holds any IP address with its port, and a lobby service's key.
#[expect(dead_code, reason = "it is for the header")]
pub const FDSYNC_ADDRESS_SIZE: usize = 64;

/// Writes where the room is now, as IP:PORT, for whoever joins or restarts after a takeover.
/// FDSYNC_NONE offline, and for a room that is reached by its code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_host_address(
    session: *mut FdsyncSession,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            give_text(buffer, size, &any!(live, it => it.host_addr()).ok_or(NOTHING)?.to_string())
        })
    }
}

/// Ends the room that this session hosts for everyone, where fdsync_free would hand it over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_close_room(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe { with_live(session, |live| Ok(any!(live, session => session.close_room())?)) }
}
