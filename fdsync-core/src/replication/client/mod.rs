//! A client's side of state sync: the [`entities`] and [`effects`] that it was sent, and the [`view`]
//! of them.
//!
//! [`prediction`] moves the player's [`group`] at once, from the update that [`bases`] chooses, and has
//! a correction [`fade`](fades) in. [`interpolation`] draws the others a little in the past, at a time
//! that the [`clock`] chooses.

mod bases;
mod clock;
mod effects;
mod entities;
mod events;
mod fades;
mod group;
mod interpolation;
mod prediction;
mod state;
mod view;

pub(crate) use entities::{ClientEntities, ClientTrack, UpdateError};
pub use events::{ViewEvent, ViewStats};
pub use group::PredictedGroup;
pub(crate) use prediction::Prediction;
pub(crate) use state::{ViewConfig, ViewState};
pub use view::View;
