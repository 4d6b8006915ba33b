//! The replay format, its writer and its reader. `docs/replays.md` describes the bytes.
//!
//! A replay is the confirmed inputs of every frame, with the hashes that were agreed and now and then a
//! snapshot to seek from. It is written as the match goes, in records that each have a checksum.

mod continuation;
mod format;
mod player;
mod reader;
mod recorder;
mod store;
mod stream;
mod world;

pub use continuation::ReplayContinuation;
pub use format::ReplayError;
pub use player::Replay;
pub use reader::{ReplayDamage, ReplayInfo, ReplayReader, ReplaySource};
pub(crate) use recorder::RecordedMatch;
pub use recorder::{Recorder, Recording};
pub(crate) use stream::RecordedEntities;
pub use world::WorldReplay;
