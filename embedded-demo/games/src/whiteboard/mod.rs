//! A shared drawing, which uses both halves of FDSync.
//!
//! Strokes go through frames, so they cross in the same order everywhere, and replay. Who is there
//! needs no order and lives in the store: a cursor is a realtime field, a name and an ink reliable.
//!
//! | Inside the rollback scope | |
//! |---|---|
//! | [`Whiteboard`] | The paper and the rules |
//! | [`Pen`] | What goes in: up to eight samples of a pointer, once per player and frame |
//!
//! | Outside it | |
//! |---|---|
//! | [`Hand`] | Turns a pointer into inputs, and keeps its [`Person`] in the store up to date |
//! | [`Bot`] | Moves a hand as a person would |
//! | [`Scene`] | A picture of [`SIZE`], for any display |
//!
//! A front end tells a `Hand` of each pointer event, calls [`Hand::play`] before the client's
//! `advance`, and draws [`Scene::of`] the client.

mod bot;
mod hand;
mod paper;
mod pen;
mod people;
mod scene;
mod toolbar;

use fdsync_core::RoomSettings;

pub use crate::paint::SIZE;
pub use bot::Bot;
pub use hand::Hand;
pub use paper::Whiteboard;
pub use pen::{Ink, Pen, Sample, Spot};
pub use people::Person;
pub use scene::Scene;

/// The most people who draw at once.
pub const MAX_PLAYERS: usize = 8;

/// The settings of a board that opens once so many are there. More can come later.
pub const fn settings(players: u8) -> RoomSettings {
    RoomSettings::new(MAX_PLAYERS as u8)
        .with_late_join(players)
        .with_input_budget(64)
        .with_max_command(0)
        .with_pausing(false)
        .with_store(16 << 10)
}
