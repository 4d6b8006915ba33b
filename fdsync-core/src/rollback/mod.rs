//! A client's side of a real-time match. It knows nothing of packets.
//!
//! An [`InputPipeline`] takes the local players' inputs and the room's confirmed ones, and keeps
//! count of which frames are predicted and which confirmed. In frame sync an [`Engine`] runs the
//! game through those frames and rolls it back. In state sync an [`InputEngine`] only counts them.
//! The [`Pacer`] says when.

mod delay;
mod desync;
mod effects;
mod engine;
mod event;
mod input_engine;
mod load;
mod local;
mod pacer;
mod pipeline;
mod ring;
mod snapshots;

pub use delay::InputDelay;
pub(crate) use delay::{DelayPolicy, Marks};
pub use desync::DesyncReport;
pub(crate) use effects::EffectTracker;
pub(crate) use engine::Engine;
pub(crate) use event::Events;
pub use event::{Event, LostInput};
pub(crate) use input_engine::InputEngine;
pub(crate) use local::{DraftNews, Due};
pub(crate) use pacer::{Pacer, PathQuality};
pub(crate) use pipeline::{EntryArrival, Goal, InputPipeline, TableSizes};
pub(crate) use snapshots::Snapshots;
