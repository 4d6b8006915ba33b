//! FDSync over UDP on desktops. It re-exports the core, so a game needs this crate and serde.
//!
//! | To | Use |
//! |---|---|
//! | Join a room, host one or play offline, from any game loop or async task | [`Session`] |
//! | Serve many rooms | [`Server`] |
//! | Make and keep a key | [`generate_key`], [`save_key`], [`load_key`] |
//! | Let a user in | [`mint_token`], [`token_text`], [`parse_token`] |
//!
//! ```
#![doc = include_str!("../examples/two_players.rs")]
//! ```

#![forbid(unsafe_code)]

mod alarm;
mod credentials;
mod error;
mod finder;
mod heap;
mod server;
mod session;
mod socket;
mod system;

pub use async_io::block_on;
pub use fdsync_core::*;

pub use credentials::{generate_key, load_key, mint_token, parse_token, save_key, token_text};
pub use error::Error;
pub use finder::RoomFinder;
pub use heap::Heap;
pub use server::{Server, ServerConfig, ServerEvent};
pub use session::{ClientGuard, Session, SessionBuilder};
pub use socket::resolve;
pub use system::now;

/// The core's client with its tables on the heap. A [`Session`] lends it out.
pub type Client<S> = fdsync_core::Client<S, Heap>;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/game-loop.md")]
struct Manual;
