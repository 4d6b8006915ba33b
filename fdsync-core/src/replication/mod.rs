//! State sync: an authority's entities, and what each client sees of them.
//!
//! Entities are not among the store's objects, since everyone is sent those, and since deltas,
//! drawing and rewinding all need an entity's recent past. Both sides keep that in a [`history`]
//! and read it through the same [`blend`]. The [`server`] has the whole world and chooses
//! what each member is sent. The [`client`] draws what it was sent. A game implements a [`world`].

mod blend;
mod client;
mod effect;
mod entity;
mod history;
mod saved;
mod server;
#[cfg_attr(not(any(test, feature = "alloc")), path = "no_spill.rs")]
mod spill;
#[cfg(test)]
mod tests;
mod view_time;
mod world;

pub(crate) use client::{
    ClientEntities, ClientTrack, Prediction, UpdateError, ViewConfig, ViewState,
};
pub use client::{PredictedGroup, View, ViewEvent, ViewStats};
pub(crate) use effect::{Audience, EffectBytes};
pub use effect::{MAX_EFFECT, WorldEffect};
pub use entity::Entity;
pub(crate) use entity::{attach, between};
pub(crate) use history::{EntityState, HistoryRef};
pub use saved::{SavedState, StateSaver, UserRecords};
pub(crate) use server::{Interest, InterestSets, ServerEntities};
pub use server::{Past, Publisher, Rewound, Sight};
pub use view_time::ViewTime;
pub use world::{StateSync, World};

pub use crate::wire::entity::{EntityId, MAX_GROUP, MAX_LARGE_ENTITY};
