//! The ways in through a lobby service.

use std::ffi::c_char;

use fdsync_smol::{Error, RoomOptions, Session, SessionBuilder, load_or_create_key};

use crate::boundary::{array, give_text, text, value};
use crate::game::{CWorld, FdsyncGame};
use crate::open::{builder, open};
use crate::options::{FDSYNC_ROOM_HOSTED, FDSYNC_ROOM_LISTED, FdsyncOption, Options};
use crate::result::FdsyncResult::{self, FdsyncErrorArgument};
use crate::result::{Fallible, NOTHING};
use crate::session::{FdsyncSession, SessionSource, with};

/// A buffer of this size holds any room's code.
#[expect(dead_code, reason = "it is for the header")]
pub const FDSYNC_CODE_SIZE: usize = 12;

/// Who asks which lobby service.
#[repr(C)]
pub struct FdsyncGuest {
    /// HOST:PORT#KEY, as `fdsync serve --open` prints it, or a wss:// URL.
    pub server: *const c_char,
    /// What the other players see: 1 to 48 bytes.
    pub name: *const c_char,
    /// The file with the key that this guest is known by. It is made if need be. With NULL, it is
    /// the one for `name` in the user's data folder.
    pub identity_file: *const c_char,
}

/// What a listed room says of itself, such as its map. A room has up to 8, of 256 bytes in all.
#[repr(C)]
pub struct FdsyncProperty {
    /// Which.
    pub name: *const c_char,
    /// Its value.
    pub value: *const c_char,
}

pub(crate) unsafe fn pairs<'a>(
    first: *const FdsyncProperty,
    count: usize,
) -> Fallible<Vec<(&'a str, &'a str)>> {
    let read =
        |it: &FdsyncProperty| unsafe { Ok((text(it.name, "name")?, text(it.value, "value")?)) };
    unsafe { array(first, count, "properties") }?.iter().map(read).collect()
}

type Asked = Fallible<Result<Session<CWorld>, Error>>;

unsafe fn ask(
    (game, guest): (*const FdsyncGame, *const FdsyncGuest),
    (options, option_count): (*const FdsyncOption, usize),
    session: *mut *mut FdsyncSession,
    begin: impl FnOnce(SessionBuilder<CWorld>, &str, &str, &Options) -> Asked,
) -> FdsyncResult {
    unsafe {
        open(game, options, option_count, session, |game, options| {
            let (guest, mut builder) = (value(guest, "guest")?, builder(game, options)?);
            if options.local_players()? > 1 {
                return Err(FdsyncErrorArgument
                    .because("a guest gets further seats with fdsync_add_player"));
            } else if !guest.identity_file.is_null() {
                builder = builder.with_identity(load_or_create_key(text(
                    guest.identity_file,
                    "identity_file",
                )?)?);
            }
            Ok(SessionSource::Live(begin(
                builder,
                text(guest.server, "server")?,
                text(guest.name, "name")?,
                options,
            )??))
        })
    }
}

/// Opens a room as a guest, and joins it as its owner. It returns at once: fdsync_room_code has the
/// code once the server has answered, and fdsync_update tells of a refusal. `*session` is as for
/// fdsync_connect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_create_room(
    game: *const FdsyncGame,
    guest: *const FdsyncGuest,
    properties: *const FdsyncProperty,
    property_count: usize,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        ask((game, guest), (options, option_count), session, |builder, server, name, options| {
            let room = RoomOptions::new(options.settings()?);
            let room = if options.is_on(FDSYNC_ROOM_LISTED)? { room.listed() } else { room };
            let room = pairs(properties, property_count)?
                .into_iter()
                .fold(room, |room, it| room.with_property(it.0, it.1));
            Ok(match options.is_on(FDSYNC_ROOM_HOSTED)? {
                true => builder.with_migration(true).host_room(server, name, room),
                false => builder.create_room(server, name, room),
            })
        })
    }
}

/// Takes a seat in the room that has this code, or watches there with FDSYNC_USER_LOCAL_PLAYERS 0.
/// Case, spaces and dashes do not matter. It returns at once, as fdsync_create_room does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_join_room(
    game: *const FdsyncGame,
    guest: *const FdsyncGuest,
    code: *const c_char,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        ask((game, guest), (options, option_count), session, |builder, server, name, options| {
            Ok(match options.local_players()? {
                0 => builder.watch_room(server, name, text(code, "code")?),
                _ => builder.join_room(server, name, text(code, "code")?),
            })
        })
    }
}

/// Joins others who want the same game with the same FDSYNC_ROOM_ options. Until there are enough,
/// the session is connecting. fdsync_leave or fdsync_free cancels it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_quick_match(
    game: *const FdsyncGame,
    guest: *const FdsyncGuest,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        ask((game, guest), (options, option_count), session, |builder, server, name, options| {
            Ok(builder.quick_match(server, name, options.settings()?))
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
        with(session, |inner| {
            give_text(buffer, size, &inner.source.live()?.code().ok_or(NOTHING)?.to_string())
        })
    }
}
