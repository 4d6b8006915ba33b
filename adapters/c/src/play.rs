//! What the game loop tells a live session, and the figures that it reads.

use std::ffi::{c_char, c_void};

use fdsync_smol::{Client, Status, parse_token};

use crate::boundary::{bytes, give, out, text};
use crate::event::FDSYNC_NO_SEAT;
use crate::frame::seat_bits;
use crate::game::CWorld;
use crate::open::name;
use crate::result::FdsyncResult::{self, *};
use crate::result::{Fallible, NOTHING};
use crate::session::{FdsyncSession, SessionSource, with};
use crate::values::Controls;

/// The smoothed round trip to the room, in microseconds.
pub const FDSYNC_STAT_RTT_MICROS: u32 = 1;
/// How many of the last few hundred datagrams were lost, in thousandths.
pub const FDSYNC_STAT_LOSS_PER_MILLE: u32 = 2;
/// Frames between giving an input and simulating it.
pub const FDSYNC_STAT_INPUT_DELAY: u32 = 3;
/// Times that a prediction was wrong.
pub const FDSYNC_STAT_ROLLBACKS: u32 = 4;
/// Logic ticks on which the session could not advance.
pub const FDSYNC_STAT_STALLED_TICKS: u32 = 5;
/// Times that it connected again.
pub const FDSYNC_STAT_RECONNECTS: u32 = 6;
/// Desyncs that it was told of, its own and others'.
pub const FDSYNC_STAT_DESYNCS: u32 = 7;
/// Bytes sent, without the transport's headers.
pub const FDSYNC_STAT_BYTES_SENT: u32 = 8;
/// Bytes received, likewise.
pub const FDSYNC_STAT_BYTES_RECEIVED: u32 = 9;
/// How many frames are left to catch up on, while it is syncing.
pub const FDSYNC_STAT_FRAMES_BEHIND: u32 = 10;
/// In turns, the local players whose move the room waits for, with bit N for player N.
pub const FDSYNC_STAT_AWAITED_PLAYERS: u32 = 11;
/// 1 if the room has answered every commit, so that leaving loses nothing.
pub const FDSYNC_STAT_STORE_SETTLED: u32 = 12;
/// The port of its socket, which a host tells its guests; 0 if it has none.
pub const FDSYNC_STAT_PORT: u32 = 13;
/// Logic frames a second; 0 before the room has let it in. A replay has this too.
pub const FDSYNC_STAT_RATE: u32 = 14;
/// The last frame of a replay, which alone has this.
pub const FDSYNC_STAT_LAST_FRAME: u32 = 15;
/// The seat of the room's owner, or FDSYNC_NO_SEAT.
pub const FDSYNC_STAT_OWNER_SEAT: u32 = 16;
/// 1 if the owner has locked the room.
pub const FDSYNC_STAT_LOCKED: u32 = 17;
/// The seats whose inputs come on a direct path just now, with bit N for seat N.
pub const FDSYNC_STAT_DIRECT_SEATS: u32 = 18;
/// 1 if it reaches a room in another player's process through the server just now.
pub const FDSYNC_STAT_USES_RELAY: u32 = 19;

const MAX_LOCAL_PLAYERS: usize = 8;

pub(crate) unsafe fn with_client(
    session: *mut FdsyncSession,
    body: impl FnOnce(&mut Client<CWorld>) -> Fallible,
) -> FdsyncResult {
    unsafe { with(session, |inner| body(&mut inner.source.live()?.client())) }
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
        with_client(session, |client| {
            Ok(client.ready_player(player as usize, &bytes(choice, len, "choice")?.into())?)
        })
    }
}

/// Takes back the readiness of all local players, unless the match has started by then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_unready(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe {
        with_client(session, |client| {
            client.unready();
            Ok(())
        })
    }
}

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
    let give = |client: &mut Client<CWorld>| {
        let player = player as usize;
        let is_admitted = client.status() != Status::Connecting;
        if player >= if is_admitted { client.seats().len() } else { MAX_LOCAL_PLAYERS } {
            let cause = format_args!("the session has no local player {player}");
            return Err(FdsyncErrorArgument.because(cause));
        }
        let held = unsafe { bytes(held, len, "held") }?.into();
        client.input_player(player, Controls { held, taps });
        Ok(())
    };
    unsafe { with_client(session, give) }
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
        with_client(session, |client| {
            give(id, client.command_player(player as usize, &bytes(data, len, "data")?.into())?.0);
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
        with_client(session, |client| {
            client.set_paused(is_paused);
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
        with_client(session, |client| {
            client.leave();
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
        with(session, |inner| {
            inner.source.live()?.set_token(parse_token(text(token, "token")?)?);
            Ok(())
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
        with(session, |inner| {
            let (session, user) = (inner.source.live()?, name(user, "user")?);
            if !session.is_hosting() && session.client().is_owner() {
                return Ok(session.client().kick(&user)?);
            }
            session.kick(&user).then_some(()).ok_or(NOTHING)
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
        with(session, |inner| {
            inner.source.live()?.lift_kick(&name(user, "user")?).then_some(()).ok_or(NOTHING)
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
        with(session, |inner| {
            let session = inner.source.live()?;
            if path.is_null() {
                return Ok(session.stop_recording()?);
            }
            Ok(session.record(text(path, "path")?).map(drop)?)
        })
    }
}

/// Reads one of the FDSYNC_STAT_ figures.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_stat(
    session: *mut FdsyncSession,
    key: u32,
    value: *mut u64,
) -> FdsyncResult {
    unsafe { with(session, |inner| stat(&mut inner.source, key).map(out(value, "value")?)) }
}

fn stat(source: &mut SessionSource, key: u32) -> Fallible<u64> {
    let session = match (source, key) {
        (SessionSource::Replay(it), FDSYNC_STAT_RATE) => {
            return Ok(it.reader().settings().rate().into());
        }
        (SessionSource::Replay(it), FDSYNC_STAT_LAST_FRAME) => {
            return Ok(it.info().last_frame.0.into());
        }
        (source, _) => source.live()?,
    };
    let port = session.local_addr().map_or(0, |address| address.port());
    let uses_relay = session.uses_relay();
    let mut client = session.client();
    let stats = client.stats();
    Ok(match key {
        FDSYNC_STAT_RTT_MICROS => stats.rtt.as_micros(),
        FDSYNC_STAT_LOSS_PER_MILLE => stats.loss_per_mille.into(),
        FDSYNC_STAT_INPUT_DELAY => stats.input_delay.into(),
        FDSYNC_STAT_ROLLBACKS => stats.rollbacks,
        FDSYNC_STAT_STALLED_TICKS => stats.stalled_ticks,
        FDSYNC_STAT_RECONNECTS => stats.reconnects.into(),
        FDSYNC_STAT_DESYNCS => stats.desyncs.into(),
        FDSYNC_STAT_BYTES_SENT => stats.bytes_sent,
        FDSYNC_STAT_BYTES_RECEIVED => stats.bytes_received,
        FDSYNC_STAT_FRAMES_BEHIND => client.catch_up().map_or(0, |it| it.frames_behind.into()),
        FDSYNC_STAT_AWAITED_PLAYERS => {
            (0..MAX_LOCAL_PLAYERS).map(|it| u64::from(client.awaits_move(it)) << it).sum()
        }
        FDSYNC_STAT_STORE_SETTLED => client.store().is_settled().into(),
        FDSYNC_STAT_OWNER_SEAT => {
            client.owner().map_or(FDSYNC_NO_SEAT, |seat| seat.0.into()).into()
        }
        FDSYNC_STAT_LOCKED => client.is_locked().into(),
        FDSYNC_STAT_DIRECT_SEATS => seat_bits(stats.direct_seats).into(),
        FDSYNC_STAT_USES_RELAY => uses_relay.into(),
        FDSYNC_STAT_PORT => port.into(),
        FDSYNC_STAT_RATE => client.settings().map_or(0, |settings| settings.rate().into()),
        _ => return Err(FdsyncErrorArgument.because(format_args!("the session has no stat {key}"))),
    })
}
