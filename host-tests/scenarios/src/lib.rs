//! What the scenarios share.

mod counter;
mod seeds;
mod tamper;

pub use counter::{Counter, Order, Pad, Rules};
pub use seeds::for_seeds;
pub use tamper::tamper;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/state-sync.md")]
struct StateSyncManual;
