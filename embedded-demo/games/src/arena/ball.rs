//! How balls move and collide.

use fdsync_core::math::{Fixed, Vec2, fixed};
use serde::{Deserialize, Serialize};

use super::{Controls, Direction};

/// From the middle of the field, which is the origin, to each wall.
pub(super) const WALL: Fixed = fixed!(116);
pub(super) const RADIUS: Fixed = fixed!(8);
/// Frames from one dash to the next.
pub(super) const COOLDOWN: u8 = 80;

const THRUST: Fixed = fixed!(0.12);
/// The share of its speed that a ball keeps each frame.
const GLIDE: Fixed = fixed!(0.94);
const DASH_SPEED: Fixed = fixed!(5);
const DASH_FRAMES: u8 = 14;
/// Less than the radius, so that two balls cannot pass through each other between frames.
const TOP_SPEED: Fixed = fixed!(7);
/// The speed that a dash gives its victim on top of the collision's own.
const KNOCK: Fixed = fixed!(1.25);
/// Frames for which the victim cannot steer.
const DAZE_FRAMES: u8 = 12;
/// Balls that meet more slowly are only leaning on each other.
const BUMP_SPEED: Fixed = fixed!(0.8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ball {
    pub(super) position: Vec2,
    pub(super) velocity: Vec2,
    /// The last direction that was held, which is where a dash goes.
    pub(super) facing: Direction,
    /// Frames until it can dash again.
    pub(super) cooldown: u8,
    /// Frames until it can steer again.
    pub(super) daze: u8,
}

impl Ball {
    pub(super) fn at(position: Vec2) -> Self {
        let facing = Direction::nearest_to(-position);
        Self { position, velocity: Vec2::ZERO, facing, cooldown: 0, daze: 0 }
    }

    /// With its dash still to recharge, so that nobody is knocked out before they have moved.
    pub(super) fn starting_at(position: Vec2) -> Self {
        Self { cooldown: COOLDOWN - DASH_FRAMES, ..Self::at(position) }
    }

    pub(super) fn can_dash(&self) -> bool {
        self.cooldown == 0 && self.daze == 0
    }

    pub(super) fn is_dashing(&self) -> bool {
        self.cooldown > COOLDOWN - DASH_FRAMES
    }

    pub(super) fn face(&mut self, direction: Direction) {
        if direction != Direction::Neutral {
            self.facing = direction;
        }
    }

    /// Moves by one frame, and returns whether a dash began.
    pub(super) fn roll(&mut self, controls: Controls) -> bool {
        self.face(controls.direction);
        let dashes = controls.dash && self.can_dash();
        if dashes {
            (self.velocity, self.cooldown) = (self.facing.vector() * DASH_SPEED, COOLDOWN);
        } else if self.daze == 0 {
            self.velocity += controls.direction.vector() * THRUST;
        }
        self.cooldown = self.cooldown.saturating_sub(1);
        self.daze = self.daze.saturating_sub(1);
        self.velocity = (self.velocity * GLIDE).clamp_length(TOP_SPEED);
        self.position += self.velocity;
        self.bounce_off_walls();
        dashes
    }

    /// Pushes two balls apart if they overlap, and returns where, if they met hard enough to show.
    pub(super) fn collide(&mut self, other: &mut Self) -> Option<Vec2> {
        let offset = other.position - self.position;
        let overlap = RADIUS * 2 - offset.length();
        if overlap <= Fixed::ZERO {
            return None;
        }
        // Balls on the very same spot have no line between them to part along.
        let normal =
            if offset == Vec2::ZERO { Direction::Right.vector() } else { offset.normalize() };
        let closing_speed = (self.velocity - other.velocity).dot(normal).to_fixed();
        let is_bump = closing_speed >= BUMP_SPEED;
        let (knocks, is_knocked) = (is_bump && self.is_dashing(), is_bump && other.is_dashing());
        self.recoil(-normal, overlap, closing_speed, is_knocked);
        other.recoil(normal, overlap, closing_speed, knocks);
        is_bump.then(|| self.position.lerp(other.position, Fixed::HALF))
    }

    /// One ball's half of an elastic collision.
    fn recoil(&mut self, away: Vec2, overlap: Fixed, closing_speed: Fixed, is_knocked: bool) {
        self.position += away * (overlap / 2);
        self.velocity += away * closing_speed.max(Fixed::ZERO);
        if is_knocked {
            self.velocity += away * KNOCK;
            self.daze = DAZE_FRAMES;
        }
        // A dash is spent on the first ball that it hits.
        if closing_speed >= BUMP_SPEED {
            self.cooldown = self.cooldown.min(COOLDOWN - DASH_FRAMES);
        }
        self.bounce_off_walls();
    }

    fn bounce_off_walls(&mut self) {
        let limit = WALL - RADIUS;
        let Self { position, velocity, .. } = self;
        for (place, speed) in
            [(&mut position.x, &mut velocity.x), (&mut position.y, &mut velocity.y)]
        {
            if place.abs() > limit {
                *speed = -place.signum() * speed.abs();
                *place = place.signum() * limit;
            }
        }
    }
}
