//! Keys, tokens, and the ways to begin a session.

use std::ffi::c_char;
use std::sync::Arc;

use fdsync_smol::{
    Name, Session, SessionBuilder, generate_key, load_key, mint_token, open_replay, parse_token,
    save_key, token_text,
};

use crate::boundary::{call, fill, out, text};
use crate::game::{CGame, CWorld, FdsyncGame};
use crate::options::{FdsyncOption, Options};
use crate::result::Fallible;
use crate::result::FdsyncResult::{self, *};
use crate::session::{FdsyncSession, SessionSource};

/// A buffer of this size holds any token.
pub const FDSYNC_TOKEN_SIZE: usize = 512;

pub(crate) unsafe fn name(pointer: *const c_char, what: &str) -> Fallible<Name> {
    let name = unsafe { text(pointer, what) }?.parse();
    name.map_err(|cause| FdsyncErrorArgument.because(format_args!("`{what}`: {cause}")))
}

pub(crate) unsafe fn open(
    game: *const FdsyncGame,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
    begin: impl FnOnce(&Arc<CGame>, &Options) -> Fallible<SessionSource>,
) -> FdsyncResult {
    call(|| unsafe {
        out(session, "session")?(std::ptr::null_mut());
        let options = Options::new(options, option_count)?;
        let game = CGame::new(game, options.max_snapshot()?)?;
        session.write(Box::into_raw(FdsyncSession::new(begin(&game, &options)?, game)));
        Ok(())
    })
}

pub(crate) fn builder(game: &Arc<CGame>, options: &Options) -> Fallible<SessionBuilder<CWorld>> {
    let builder = Session::builder_with_assets(Arc::clone(game));
    Ok(builder.with_client_config(options.client()?).with_room_config(options.room()?))
}

/// Writes a new secret key to a file that only its owner can read. It never overwrites.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_create_key(key_file: *const c_char) -> FdsyncResult {
    call(|| Ok(save_key(&generate_key()?, unsafe { text(key_file, "key_file") }?)?))
}

/// Writes a token to `buffer`, as text. It lets `user` into `room` on the server or host that has
/// this key, and the first token of a room sets its options. Names have 1 to 32 bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_mint_token(
    key_file: *const c_char,
    room: *const c_char,
    user: *const c_char,
    options: *const FdsyncOption,
    option_count: usize,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    call(|| unsafe {
        let options = Options::new(options, option_count)?;
        let grant = options.grant(name(room, "room")?, name(user, "user")?)?;
        let token = token_text(&mint_token(&load_key(text(key_file, "key_file")?)?, &grant)?);
        if token.len() >= size {
            let cause = format_args!("a token takes up to {FDSYNC_TOKEN_SIZE} bytes, not {size}");
            return Err(FdsyncErrorTooLarge.because(cause));
        }
        fill(buffer.cast(), size, token.as_bytes())
    })
}

/// Joins the room that `token` names. `server` is HOST:PORT for UDP, or a ws:// or wss:// URL. It
/// waits only to look up a host name, and fdsync_update tells how the connection fares. For a room
/// with an input budget over 256 bytes or a store over 4 MiB, pass those options here too.
///
/// `*session` is the caller's to free with fdsync_free. After an error it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_connect(
    game: *const FdsyncGame,
    server: *const c_char,
    token: *const c_char,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        open(game, options, option_count, session, |game, options| {
            let (server, token) = (text(server, "server")?, parse_token(text(token, "token")?)?);
            let builder = builder(game, options)?;
            Ok(SessionSource::Live(if server.contains("://") {
                builder.connect_websocket(server, token)?
            } else {
                builder.connect(server, token)?
            }))
        })
    }
}

/// Opens `room` in this process, at a UDP address such as "[::]:7777", and joins it as `user`.
/// Others get in with tokens of the same key. `*session` is as for fdsync_connect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_host(
    game: *const FdsyncGame,
    listen: *const c_char,
    key_file: *const c_char,
    room: *const c_char,
    user: *const c_char,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        open(game, options, option_count, session, |game, options| {
            let grant = options.grant(name(room, "room")?, name(user, "user")?)?;
            let (listen, key) = (text(listen, "listen")?, load_key(text(key_file, "key_file")?)?);
            Ok(SessionSource::Live(builder(game, options)?.host(listen, &key, &grant)?))
        })
    }
}

/// Plays with no socket. Every seat, of up to 8, is a local player's. `*session` is as for
/// fdsync_connect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_offline(
    game: *const FdsyncGame,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        open(game, options, option_count, session, |game, options| {
            Ok(SessionSource::Live(builder(game, options)?.offline(options.settings()?)?))
        })
    }
}

/// Opens a recording, and stops before its first frame. Its effects come as events, and its store
/// can be read. `*session` is as for fdsync_connect.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_replay_open(
    game: *const FdsyncGame,
    path: *const c_char,
    options: *const FdsyncOption,
    option_count: usize,
    session: *mut *mut FdsyncSession,
) -> FdsyncResult {
    unsafe {
        open(game, options, option_count, session, |game, _| {
            Ok(SessionSource::Replay(Box::new(open_replay(text(path, "path")?, Arc::clone(game))?)))
        })
    }
}
