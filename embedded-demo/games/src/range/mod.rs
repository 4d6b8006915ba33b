//! A top-down shooter for state sync, on a map twenty times the size of the screen. Whoever has
//! shot the most after a minute wins the round, and the next round follows.
//!
//! | On the server | |
//! |---|---|
//! | [`Range`] | The world and its rules |
//! | [`Controls`], [`Action`] | What players send it |
//! | [`Thing`] | What it sends them |
//!
//! | On a client | |
//! |---|---|
//! | [`Sighting`] | What is drawn at one moment |
//! | [`Gunner`] | Turns an [`Intent`] into controls and shots, with or without the [`Aids`] |
//! | [`Bot`] | Plays a seat through a gunner, as a person would |
//! | [`Scene`] | The picture, of [`SIZE`](crate::arena::SIZE) |

mod bot;
mod controls;
mod draw;
mod gunner;
mod map;
mod rocket;
mod rules;
mod shot;
mod sighting;
mod target;
mod thing;
mod truck;

use fdsync_core::{Pacing, RoomSettings, Span, millis};

pub use bot::Bot;
pub use controls::{Action, Controls};
pub use draw::Scene;
pub use gunner::{Gunner, Intent, Tally};
pub use rocket::{Launch, Rocket};
pub use rules::{Layout, Range};
pub use shot::Shot;
pub use sighting::{Aids, Sighting};
pub use thing::{Board, Shooter, Target, Thing};
pub use truck::{Bench, Truck};

/// The most players in a match.
pub const MAX_PLAYERS: usize = fdsync_core::MAX_SEATS as usize;

/// A rewind window that covers a round trip of 100 ms and a lost update.
pub const REWIND_WINDOW: Span = millis(350);

/// Logic frames a second. Speeds are in pixels a frame, and times in frames.
const RATE: u32 = 60;
const MAX_TARGETS: usize = 512;
const MAX_ROCKETS: usize = MAX_PLAYERS * rocket::PER_PLAYER;
/// All that there can be, since a spectator sees everything.
const MAX_THINGS: usize = MAX_PLAYERS + 1 + MAX_TARGETS + truck::TRUCKS + MAX_ROCKETS;

/// The settings of a room for so many players.
pub const fn settings(players: u8) -> RoomSettings {
    let pacing =
        Pacing::StateSync { updates_per_sec: 15, max_visible: MAX_THINGS as u16, max_entity: 40 };
    RoomSettings::new(players)
        .with_rate(RATE as u8)
        .with_pacing(pacing)
        .with_spectators(8)
        .with_input_budget(64)
        .with_max_command(32)
}
