//! The flags that several commands share.

mod address;
mod bounded;
mod link;
mod room;

pub(crate) use address::{Address, Endpoint};
pub(crate) use bounded::{Bounded, set};
pub(crate) use link::LinkFlags;
pub(crate) use room::{RoomFlags, player_counts};

/// The longest that a demo or a workload runs.
pub(crate) const DAY_SECS: i64 = 86_400;
