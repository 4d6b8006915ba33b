//! What the scenarios share.

mod board;
mod counter;
mod seeds;
mod swarm;
mod tamper;

pub use board::{Board, Card, Cursor, Editor, Tally};
pub use counter::{Counter, Order, Pad, Rules};
pub use seeds::for_seeds;
pub use swarm::migration::{Doodle, migrate};
pub use swarm::{swarm, swarm_with_takeovers};
pub use tamper::{garble, tamper};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/state-sync.md")]
struct StateSyncManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/engines.md")]
struct EnginesManual;
