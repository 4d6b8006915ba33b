//! The flags that several commands share.

mod address;
mod bounded;
#[cfg(feature = "tools")]
mod endpoint;
#[cfg(feature = "tools")]
mod link;
mod quota;
mod room;

pub(crate) use address::HostPort;
pub(crate) use bounded::{Bounded, set};
pub(crate) use quota::Quota;
#[cfg(feature = "tools")]
pub(crate) use room::GameFlags;
pub(crate) use room::RoomFlags;
#[cfg(feature = "tools")]
pub(crate) use {
    endpoint::{Endpoint, GuestWish, Pass},
    link::LinkFlags,
    room::player_counts,
};

/// The longest that a demo or a workload runs.
pub(crate) const DAY_SECS: i64 = 86_400;
