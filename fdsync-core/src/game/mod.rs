//! What a game implements, and what the room's side and the client's both do with one.
//!
//! A [`GameSpec`] names a game and its types. [`Rollback`] adds the operations that the engine runs
//! on, and [`Simulation`] and [`Game`] are the short ways to both.

mod frame;
mod hashes;
pub(crate) mod packing;
mod playback;
mod rollback;
mod scripted;
mod simulation;
pub(crate) mod snapshot;
mod spec;

pub use frame::{ConfirmedFrame, Frame, Setup};
pub(crate) use hashes::FrameHashes;
pub(crate) use playback::Playback;
pub use rollback::{GameError, Rollback};
pub(crate) use rollback::{advance, with_saved};
pub use scripted::{ScriptedFrame, ScriptedSeat};
pub use simulation::{Game, Simulation};
pub use spec::GameSpec;
pub(crate) use spec::{check_types, fingerprint};
