//! A player for an empty seat.

use fdsync_core::Seat;
use rapier2d::prelude::Vector;

use crate::controls::Controls;
use crate::pit;
use crate::rules::Tumble;

/// About the top of the heap.
const HOVER_HEIGHT: f32 = 7.0;

/// Hovers under its own goal, and blasts once it is there.
pub fn bot(game: &Tumble, seat: Seat) -> Controls {
    let Some(player) = game.players[seat.index()] else { return Controls::default() };
    let post: Vector = Vector::new(pit::goal_middle(seat), HOVER_HEIGHT);
    let way: Vector = post - game.physics.bodies[player.body].translation();
    // The casts round towards zero, which leaves a metre of slack.
    let (x, y): (i8, i8) = ((way.x as i8).signum(), (way.y as i8).signum());
    Controls { x, y, blasts: way.length() < pit::BLAST_RADIUS }
}
