//! The pit and the bodies in it. Lengths are in metres, from the middle of the floor, with y up.

use std::ops::Range;

use fdsync_core::Seat;
use fdsync_core::math::Rng;
use rapier2d::prelude::*;

/// From wall to wall.
pub const WIDTH: f32 = 48.0;
/// From the floor to the ceiling.
pub const HEIGHT: f32 = 25.0;
/// A pebble above this height scores, if it is within a [`goal`].
pub const GOAL_LINE: f32 = HEIGHT - 1.5;
/// How far a player's blast reaches.
pub const BLAST_RADIUS: f32 = 3.5;

const GOAL_WIDTH: f32 = 7.0;
const PEBBLE_RADIUS: f32 = 0.22;
const PLAYER_RADIUS: f32 = 0.9;
const MILL_RADIUS: f32 = 4.5;
/// Half the thickness of a wall, which no pebble is fast enough to cross.
const WALL: f32 = 2.0;

/// The stretch of the ceiling that is this seat's goal.
pub fn goal(seat: Seat) -> Range<f32> {
    goal_middle(seat) - GOAL_WIDTH / 2.0..goal_middle(seat) + GOAL_WIDTH / 2.0
}

pub(crate) fn goal_middle(seat: Seat) -> f32 {
    (f32::from(seat.0) - 1.5) * WIDTH / 4.0
}

/// Adds the walls, and the mills that keep the pebbles from coming to rest.
pub(crate) fn build(world: &mut PhysicsWorld) {
    for side in [-1.0, 1.0] {
        let wall: Vector = Vector::new(side * (WIDTH / 2.0 + WALL), HEIGHT / 2.0);
        let lid: Vector = Vector::new(0.0, HEIGHT / 2.0 + side * (HEIGHT / 2.0 + WALL));
        world.insert_collider(ColliderBuilder::cuboid(WALL, HEIGHT).translation(wall), None);
        world.insert_collider(ColliderBuilder::cuboid(WIDTH, WALL).translation(lid), None);

        let mill: RigidBodyBuilder = RigidBodyBuilder::kinematic_velocity_based()
            .translation(Vector::new(side * WIDTH / 4.0, MILL_RADIUS + 1.0))
            .angvel(side * 0.8);
        world.insert(mill, ColliderBuilder::cuboid(MILL_RADIUS, 0.3));
    }
}

pub(crate) fn add_player(world: &mut PhysicsWorld, seat: Seat) -> RigidBodyHandle {
    let body: RigidBodyBuilder = RigidBodyBuilder::dynamic()
        .translation(Vector::new(goal_middle(seat), HEIGHT / 2.0))
        .gravity_scale(0.0)
        .linear_damping(3.0);
    world.insert(body, ColliderBuilder::ball(PLAYER_RADIUS).density(8.0)).0
}

/// Drops a pebble from below the goals, somewhere in one of `lanes` equal parts of the width.
pub(crate) fn add_pebble(
    world: &mut PhysicsWorld,
    (lane, lanes): (usize, usize),
    rng: &mut Rng,
) -> RigidBodyHandle {
    let share: f32 = (lane as f32 + rng.range(5..95) as f32 / 100.0) / lanes as f32;
    let body: RigidBodyBuilder = RigidBodyBuilder::dynamic()
        .translation(Vector::new((share - 0.5) * WIDTH, GOAL_LINE - 2.0))
        .linvel(Vector::new(0.0, -10.0));
    let shape: ColliderBuilder = match rng.chance(1, 4) {
        true => ColliderBuilder::cuboid(PEBBLE_RADIUS, PEBBLE_RADIUS),
        false => ColliderBuilder::ball(PEBBLE_RADIUS),
    };
    world.insert(body, shape).0
}
