//! Host migration: a small Raft among the players' sessions, apart from their clients' links.
//!
//! What it replicates is the room's storage. So a commit waits for a quorum as it would for a disk,
//! and a successor opens its replica as a restarted server opens its database.
//!
//! | File | Job |
//! |---|---|
//! | [`voters`], [`election`] | Raft's rules, with no heap |
//! | [`roster`], [`log`], [`stream`] | The replica, and how its records reach a follower |
//! | [`message`], [`seal`] | Datagrams and keys |
//! | [`node`] | All of those, for one session |
//! | [`held`] | A room whose storage is the log |
//! | [`facade`] | [`Migration`], which opens and drops that room, and steers a client |

mod config;
mod election;
mod facade;
mod held;
mod log;
mod message;
mod node;
mod roster;
mod seal;
mod stream;
mod voters;

pub use config::{MigrationConfig, MigrationError};
pub use facade::{MigratingRoom, Migration, RoomLocation};
