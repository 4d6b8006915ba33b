//! Balls in a closed square: steer, dash and bump the others into the saws, or into the lava that
//! creeps in from the walls. The last one alive wins the round, and the next round follows.
//!
//! | Inside the rollback scope | |
//! |---|---|
//! | [`Arena`] | The state and the rules |
//! | [`Controls`] | What goes in, once per player and frame |
//! | [`Effect`] | What comes out, to be shown once |
//!
//! | Outside it | |
//! |---|---|
//! | [`Bot`] | Plays a seat as a person would, through its controls |
//! | [`Sparks`] | Particles, made from the client's events |
//! | [`Scene`], [`Lobby`], [`Panel`], [`Paths`] | Pictures of [`SIZE`], for any display |
//!
//! Drawing changes nothing and reads no pixel back. So a device with no room for a frame buffer can
//! draw the same picture once for each strip of its display.

mod ball;
mod bot;
mod controls;
mod draw;
mod effect;
mod hazards;
mod rules;
#[cfg(test)]
mod tests;

use fdsync_core::RoomSettings;

pub use bot::Bot;
pub use controls::{Controls, Direction};
pub use draw::{Lobby, LobbyPlayer, Panel, Paths, SIZE, Scene, Sparks};
pub use effect::Effect;
pub use rules::Arena;

/// The most players in a match. Higher seats get no ball.
pub const MAX_PLAYERS: usize = 8;

/// Logic frames a second. Speeds are in pixels a frame, and times in frames.
const RATE: u16 = 60;

/// The settings of a room for so many players.
pub const fn settings(players: u8) -> RoomSettings {
    RoomSettings::new(players).with_rate(RATE as u8).with_input_budget(16).with_max_command(0)
}
