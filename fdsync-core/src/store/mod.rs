//! Field-level data sync. It knows nothing of packets, and of frames only their ids.
//!
//! Everyone has a [`Replica`]: what the room has [`committed`], the [`pending`] writes that it has
//! not answered yet, and the [`events`] that say what changed. A game reaches it through a
//! [`Store`].
//!
//! The room's [`StoreServer`] validates commits, numbers them and logs the results. A
//! [`StoreClient`] sends its commits and applies that log, as [`messages`] in two ordered streams.
//! Realtime fields pass beside those streams, and only their newest values.
//!
//! A room with storage and a client with a device keep their state as [`records`].

mod answers;
mod arena;
mod author;
mod changes;
mod client;
mod committed;
mod error;
mod events;
mod handle;
mod limits;
mod list;
mod list_keys;
mod messages;
mod object;
mod packet_order;
mod pending;
pub(crate) mod records;
mod replica;
mod ring_log;
mod saved;
mod server;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use author::WriterRole;
pub(crate) use changes::dump_object;
pub use changes::{Change, ChangeKind, Changes, CommitId, StoreEvent};
pub(crate) use client::StoreClient;
pub use committed::StoreProgress;
pub(crate) use error::Resync;
pub use error::{LoadError, StorageFault, StoreError};
pub(crate) use events::StoreUpdate;
pub use handle::Store;
pub(crate) use limits::StoreLimits;
pub use list::{List, ListPosition};
pub use records::{WriteFailure, WriteKind};
pub(crate) use replica::Replica;
pub use saved::StoreSize;
pub(crate) use server::{DelayedStore, MatchProgress, StoreServer, SubscriberId};
