//! The room's side of state sync: all the [`entities`], and which of them each member is sent.
//!
//! A world lists them through a [`publisher`]. A [`grid`] finds those near a member, [`relevance`]
//! weighs them, the nearest get [`tracks`], and [`interest`] queues their [`records`], after the [`effects`]. [`rewind`] shows
//! what a shooter saw.

mod effects;
mod entities;
mod grid;
mod interest;
mod publisher;
mod records;
mod relevance;
mod rewind;
mod tracks;

pub(crate) use entities::ServerEntities;
pub use entities::Sight;
pub(crate) use interest::InterestSets;
pub use publisher::Publisher;
pub(crate) use relevance::Interest;
pub use rewind::{Past, Rewound};
