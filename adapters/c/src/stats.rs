//! A session's figures.

use fdsync_smol::{Client, Session, Syncable};

use crate::boundary::out;
use crate::entity::number_of;
use crate::frame::{FDSYNC_NO_SEAT, seat_bits};
use crate::handles::FdsyncSession;
use crate::play::MAX_LOCAL_PLAYERS;
use crate::result::Fallible;
use crate::result::FdsyncResult::{self, FdsyncErrorArgument};
use crate::session::{Live, SessionSource, with};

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
/// 1 if the room runs in this session. In one that migrates, that can change at any time.
pub const FDSYNC_STAT_IS_HOSTING: u32 = 20;
/// How many sessions elect the next host: two outlive a goodbye, and three a death.
pub const FDSYNC_STAT_VOTERS: u32 = 21;
/// Times that it found its room in the hands of another process.
pub const FDSYNC_STAT_TAKEOVERS: u32 = 22;
/// 1 if its user owns the room.
pub const FDSYNC_STAT_IS_OWNER: u32 = 23;
/// How many seats the room has; 0 before it has let the session in.
pub const FDSYNC_STAT_SEATS: u32 = 24;
/// 1 while an input counts or is told as lost: in a match, except in a pause.
pub const FDSYNC_STAT_TAKES_INPUT: u32 = 25;
/// Commands that have neither landed nor been lost yet.
pub const FDSYNC_STAT_PENDING_COMMANDS: u32 = 26;
/// By how much one round trip differs from the next, in microseconds.
pub const FDSYNC_STAT_JITTER_MICROS: u32 = 27;
/// Frames that are simulated but not confirmed.
pub const FDSYNC_STAT_PREDICTED_FRAMES: u32 = 28;
/// How many bytes of a snapshot have arrived, while it is syncing.
pub const FDSYNC_STAT_SNAPSHOT_RECEIVED: u32 = 29;
/// How many that snapshot has, or 0.
pub const FDSYNC_STAT_SNAPSHOT_BYTES: u32 = 30;
/// 1 if the program could stop now and lose no write: the `saved_copy` or the room has each.
pub const FDSYNC_STAT_STORE_SAVED: u32 = 31;
/// How much of the store has arrived: 100 only once it is whole.
pub const FDSYNC_STAT_STORE_LOADED_PERCENT: u32 = 32;
/// How many of FDSYNC_ROOM_STORE_BYTES are taken.
pub const FDSYNC_STAT_STORE_BYTES_USED: u32 = 33;
/// A hash of what the room has committed. Equal stores hash alike.
pub const FDSYNC_STAT_STORE_HASH: u32 = 34;
/// 1 from FDSYNC_STORE_DIVERGED until fdsync_store_take_rooms_copy.
pub const FDSYNC_STAT_STORE_DIVERGED: u32 = 35;
/// 1 if there is a step to undo.
pub const FDSYNC_STAT_CAN_UNDO: u32 = 36;
/// 1 if there is a step to redo.
pub const FDSYNC_STAT_CAN_REDO: u32 = 37;
/// The moment that a world's entities are drawn at, in 256ths of a frame. Send it with a shot.
pub const FDSYNC_STAT_VIEW_TIME: u32 = 38;
/// How far behind the own entity the others are drawn, in microseconds.
pub const FDSYNC_STAT_VIEW_LAG_MICROS: u32 = 39;
/// Times that the server put a predicted entity somewhere else than predicted.
pub const FDSYNC_STAT_CORRECTIONS: u32 = 40;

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
    use SessionSource::{Replay, WorldReplay};
    Ok(match (source, key) {
        (Replay(it, _), FDSYNC_STAT_RATE) => it.reader().settings().rate().into(),
        (WorldReplay(it), FDSYNC_STAT_RATE) => it.reader().settings().rate().into(),
        (Replay(it, _), FDSYNC_STAT_LAST_FRAME) => it.info().last_frame.0.into(),
        (WorldReplay(it), FDSYNC_STAT_LAST_FRAME) => it.info().last_frame.0.into(),
        (source, _) => match (source.live()?, key) {
            (Live::World(it), FDSYNC_STAT_VIEW_TIME) => number_of(it.client().view().time()),
            (Live::World(it), FDSYNC_STAT_VIEW_LAG_MICROS) => {
                it.client().view().stats().lag.as_micros()
            }
            (Live::World(it), FDSYNC_STAT_CORRECTIONS) => it.client().view().stats().corrections,
            (live, _) => any!(live, session => of_session(session, key)?),
        },
    })
}

fn of_session<S: Syncable>(session: &mut Session<S>, key: u32) -> Fallible<u64> {
    Ok(match key {
        FDSYNC_STAT_PORT => session.local_addr().map_or(0, |address| address.port().into()),
        FDSYNC_STAT_USES_RELAY => session.uses_relay().into(),
        FDSYNC_STAT_IS_HOSTING => session.is_hosting().into(),
        FDSYNC_STAT_VOTERS => session.voters() as u64,
        _ => of_client(&mut session.client(), key)?,
    })
}

fn of_client<S: Syncable>(client: &mut Client<S>, key: u32) -> Fallible<u64> {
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
        FDSYNC_STAT_RATE => client.settings().map_or(0, |settings| settings.rate().into()),
        FDSYNC_STAT_TAKEOVERS => stats.takeovers.into(),
        FDSYNC_STAT_IS_OWNER => client.is_owner().into(),
        FDSYNC_STAT_SEATS => client.settings().map_or(0, |settings| settings.seats().into()),
        FDSYNC_STAT_TAKES_INPUT => client.takes_input().into(),
        FDSYNC_STAT_PENDING_COMMANDS => client.pending_commands() as u64,
        FDSYNC_STAT_JITTER_MICROS => stats.jitter.as_micros(),
        FDSYNC_STAT_PREDICTED_FRAMES => stats.predicted_frames.into(),
        FDSYNC_STAT_SNAPSHOT_RECEIVED => client.catch_up().map_or(0, |it| it.bytes_received as u64),
        FDSYNC_STAT_SNAPSHOT_BYTES => client.catch_up().map_or(0, |it| it.bytes_total as u64),
        FDSYNC_STAT_STORE_SAVED => client.is_saved().into(),
        FDSYNC_STAT_STORE_LOADED_PERCENT => client
            .store()
            .loading()
            .map_or(100, |it| (u64::from(it.done) * 100 / u64::from(it.total.max(1))).min(99)),
        FDSYNC_STAT_STORE_BYTES_USED => client.store().bytes_used() as u64,
        FDSYNC_STAT_STORE_HASH => client.store().hash(),
        FDSYNC_STAT_STORE_DIVERGED => client.store().is_diverged().into(),
        FDSYNC_STAT_CAN_UNDO => client.store().can_undo().into(),
        FDSYNC_STAT_CAN_REDO => client.store().can_redo().into(),
        _ => return Err(FdsyncErrorArgument.because(format_args!("the session has no stat {key}"))),
    })
}
