//! FDSync on a microcontroller, with [embassy](https://embassy.dev): no heap, and no task of its
//! own. It re-exports the core, so a game needs this crate and serde.
//!
//! | Type | Job |
//! |---|---|
//! | [`Storage`], [`StaticMemory`] | One `static` that holds every table and buffer |
//! | [`Link`] | Carries datagrams: `Udp`, `Serial`, or your radio |
//! | [`Pairing`] | The key, name and rules that the devices of a room share |
//! | [`Session`] | A client, in someone else's room or in this device's own |
//! | [`Host`] | A room, which [`find_rooms`] can find |
//!
//! # A game loop
//!
//! ```no_run
//! use fdsync_embassy::{Game, Link, Pairing, Session, SetupError, Storage, small};
//! # fn buttons<T>() -> T { unimplemented!() }
//! # fn draw<T>(_: &T) {}
//! # fn hardware_random(_: &mut [u8]) {}
//!
//! static STORAGE: Storage<{ 24 * 1024 }> = Storage::new();
//!
//! async fn play<G: Game, L: Link>(radio: L, host: L::Address, pairing: Pairing)
//! -> Result<(), SetupError> {
//!     let mut memory = STORAGE.take().unwrap();
//!     let token = pairing.token("ann".parse().unwrap(), hardware_random)?;
//!     let config = small::client(*pairing.settings());
//!     let mut session =
//!         Session::<G, L>::connect(&mut memory, radio, host, token, config, (), hardware_random)?;
//!     session.ready(&()).unwrap();
//!     loop {
//!         session.wait().await;
//!         session.input(buttons());
//!         session.update().await;
//!         while let Some(event) = session.poll_event() { /* sounds, menus */ }
//!         if let Some(state) = session.state() { draw(state) }
//!     }
//! }
//! ```
//!
//! # Entropy
//!
//! Each `fill_random` argument must fill its buffer from a real source, such as the chip's random
//! number generator. Session keys derive from it. A device that draws the same bytes after every
//! reset repeats its keys and nonces, which lets a listener replay, read and forge its traffic.

#![no_std]
#![warn(missing_debug_implementations)]
#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod clock;
mod discovery;
mod host;
mod link;
mod log;
mod memory;
mod pairing;
#[cfg(feature = "serial")]
mod serial;
mod session;
pub mod small;
#[cfg(feature = "udp")]
mod udp;

pub use clock::now;
pub use discovery::find_rooms;
// The adapter's `Client`, `Store` and `Host` take the place of the core's, which they are made of.
pub use fdsync_core::*;
pub use host::Host;
pub use link::Link;
pub use memory::{StaticMemory, Storage};
pub use pairing::Pairing;
#[cfg(feature = "serial")]
pub use serial::Serial;
pub use session::Session;
#[cfg(feature = "udp")]
pub use udp::Udp;

/// The core's client with its tables in a [`Storage`]. A [`Session`] dereferences to it.
pub type Client<S> = fdsync_core::Client<S, StaticMemory>;

/// The core's store, which [`Client::store`] lends out.
pub type Store<'a> = fdsync_core::Store<'a, StaticMemory>;

fn entropy(fill_random: impl FnOnce(&mut [u8])) -> [u8; 32] {
    let mut bytes = [0; 32];
    fill_random(&mut bytes);
    bytes
}
