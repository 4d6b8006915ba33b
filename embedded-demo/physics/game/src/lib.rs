//! Tumble: four players fly round a pit of 2,000 pebbles, and blast them up into their own goals.
//!
//! [`Tumble`] is an ordinary [`Game`](fdsync_core::Game) whose state is a whole rapier world.
//! [`Physics`] is the part to copy into a game of your own. docs/physics.md says what to watch for.

mod bot;
mod controls;
mod physics;
pub mod pit;
mod rules;

pub use bot::bot;
pub use controls::Controls;
pub use physics::Physics;
pub use rapier2d;
pub use rules::{PEBBLES, Player, SEATS, Tumble, WINNING_SCORE};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/physics.md")]
struct Manual;
