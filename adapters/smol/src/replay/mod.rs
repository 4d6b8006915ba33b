//! Replays as files.

mod file;
mod series;
mod tape;

pub use file::{ReplayFile, inspect_replay, open_replay, open_world_replay};
pub(crate) use series::{Series, create_numbered};
pub(crate) use tape::{Output, Shelf, Tape};
