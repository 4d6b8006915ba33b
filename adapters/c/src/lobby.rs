//! Who is in a room, and what players ask of its lobby. Each request waits through a reconnect.

use std::ffi::{c_char, c_void};

use fdsync_smol::{Heap, ReplayFile, ReplayReader, Seat};

use crate::boundary::{FdsyncBytes, bytes, give_text, name, out, text};
use crate::handles::FdsyncSession;
use crate::result::{FdsyncResult, NOTHING};
use crate::session::{Live, SessionSource, SessionState, with, with_live};

/// A buffer of this size holds any name of a player, a user or an object.
pub const FDSYNC_NAME_SIZE: usize = 49;
const _: () = assert!(FDSYNC_NAME_SIZE == fdsync_smol::MAX_SHOWN_NAME + 1);

/// A buffer of this size holds any room's code.
#[expect(dead_code, reason = "it is for the header")]
pub const FDSYNC_CODE_SIZE: usize = 12;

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
        let recorded = |reader: &mut ReplayReader<ReplayFile, Heap>| {
            let (_, user) = reader.players().find(|it| is_wanted(it.0))?;
            Some((user.clone(), None, false, false))
        };
        let found = match &mut inner.source {
            SessionSource::Replay(replay, _) => recorded(replay.reader()),
            SessionSource::WorldReplay(replay) => recorded(replay.reader()),
            source => playing!(source.live()?, session => {
                let client = session.client();
                let found = client.players().find(|it| is_wanted(it.seat));
                Ok(found.map(|it| (it.user.clone(), Some(it.choice), it.is_connected, it.is_ready)))
            })?,
        };
        let (user, choice, is_connected, is_ready) = found.ok_or(NOTHING)?;
        let (user, choice) = inner.player.lend(user.as_str(), choice);
        write(FdsyncPlayer { user, choice, is_connected, is_ready });
        Ok(())
    };
    unsafe { with(session, find) }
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
        with_live(session, |live| {
            playing!(live, session => {
                let client = session.client();
                let player = client.players().find(|it| u32::from(it.seat.0) == seat);
                give_text(buffer, size, player.ok_or(NOTHING)?.name)
            })
        })
    }
}

/// Gives the seat of a local player, counted from 0, or FDSYNC_NONE if they have none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_local_seat(
    session: *mut FdsyncSession,
    player: u32,
    seat: *mut u32,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let (write, seats) = (out(seat, "seat")?, any!(live, it => it.client().seats()));
            seats.iter().nth(player as usize).map(|seat| write(seat.0.into())).ok_or(NOTHING)
        })
    }
}

/// Writes the code of a guest's room, such as KQ7-4FD. FDSYNC_NONE until the server has answered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_room_code(
    session: *mut FdsyncSession,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            give_text(buffer, size, &any!(live, it => it.code()).ok_or(NOTHING)?.to_string())
        })
    }
}

/// Readies a local player, counted from 0, for the next match. It starts when everyone is ready.
/// The choice has up to 63 bytes. This may be called at once, and holds for one match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_ready(
    session: *mut FdsyncSession,
    player: u32,
    choice: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let choice = bytes(choice, len, "choice")?.into();
            playing!(live, it => Ok(it.client().ready_player(player as usize, &choice)?))
        })
    }
}

/// Shows the others a local player's choice, as in a character select, and leaves them not ready.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_choose(
    session: *mut FdsyncSession,
    player: u32,
    choice: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let choice = bytes(choice, len, "choice")?.into();
            playing!(live, it => Ok(it.client().choose_player(player as usize, &choice)?))
        })
    }
}

/// Takes back the readiness of all local players, unless the match has started by then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_unready(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            any!(live, session => session.client().unready());
            Ok(())
        })
    }
}

/// As the room's owner, starts a match with whoever is connected, ready or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_start_now(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe { with_live(session, |live| playing!(live, it => Ok(it.client().start_now()?))) }
}

/// As the room's owner, keeps newcomers out or lets them in again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_locked(
    session: *mut FdsyncSession,
    is_locked: bool,
) -> FdsyncResult {
    unsafe { with_live(session, |live| Ok(any!(live, it => it.client().set_locked(is_locked))?)) }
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
        with_live(session, |live| {
            let choice = bytes(choice, len, "choice")?.into();
            playing!(live, session => Ok(session.client().add_player(&choice)?))
        })
    }
}

/// Changes what a guest is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_set_name(
    session: *mut FdsyncSession,
    name: *const c_char,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let name = text(name, "name")?;
            Ok(any!(live, session => session.client().set_name(name))?)
        })
    }
}

/// Removes a user from the room that this session hosts, and keeps them out until fdsync_lift_kick.
/// FDSYNC_NONE if it has no such guest. The owner of a room elsewhere can call it too, for good.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_kick(
    session: *mut FdsyncSession,
    user: *const c_char,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let user = name(user, "user")?;
            any!(live, session => {
                if !session.is_hosting() && session.client().is_owner() {
                    return Ok(session.client().kick(&user)?);
                }
                session.kick(&user).then_some(()).ok_or(NOTHING)
            })
        })
    }
}

/// Lets a user who was kicked come back. FDSYNC_NONE if they were not kept out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_lift_kick(
    session: *mut FdsyncSession,
    user: *const c_char,
) -> FdsyncResult {
    unsafe {
        with_live(session, |live| {
            let user = name(user, "user")?;
            any!(live, session => session.lift_kick(&user)).then_some(()).ok_or(NOTHING)
        })
    }
}
