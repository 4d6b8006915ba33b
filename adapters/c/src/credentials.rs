//! Keys and tokens.

use std::ffi::c_char;

use fdsync_smol::{generate_key, load_key, mint_token, save_key, token_text};

use crate::boundary::{call, fill, name, text};
use crate::options::{FdsyncOption, Options};
use crate::result::FdsyncResult::{self, FdsyncErrorTooLarge};

/// A buffer of this size holds any token.
pub const FDSYNC_TOKEN_SIZE: usize = 512;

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
