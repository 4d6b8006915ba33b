//! A truck. Its driver's client predicts it, and its riders are attached to it.

use fdsync_core::EntityId;
use fdsync_core::math::{Angle, Fixed, Vec2, fixed};
use serde::{Deserialize, Serialize};

use super::map;
use super::thing::{Bearing, FIRST_TRUCK, Place};
use crate::arena::Direction;

pub(super) const TRUCKS: usize = 2;
/// The first is the driver's.
pub(super) const BENCHES: u8 = 3;
/// From so near, a player can get on.
pub(super) const REACH: Fixed = fixed!(44);
/// In quarters of a pixel a frame.
const TOP_SPEED: u8 = 16;
/// In 256ths of a turn a frame.
const STEERING: i8 = 4;

/// Twice as fast as a runner, and slow to turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Truck {
    pub(super) place: Place,
    pub(super) heading: Bearing,
    speed: u8,
}

/// Where a rider sits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bench {
    pub(super) truck: u8,
    pub(super) number: u8,
}

impl Bench {
    pub(super) fn truck_id(self) -> EntityId {
        EntityId(FIRST_TRUCK + u32::from(self.truck))
    }

    pub(super) fn is_drivers(self) -> bool {
        self.number == 0
    }
}

impl Truck {
    pub(super) const RADIUS: Fixed = fixed!(18);

    /// They wait on either side of the middle.
    pub(super) fn parked(index: usize) -> Self {
        let y = if index == 0 { fixed!(-50) } else { fixed!(50) };
        Self { place: Place::new(Vec2::new(Fixed::ZERO, y)), heading: Bearing::default(), speed: 0 }
    }

    /// Where it stands.
    pub fn position(&self) -> Vec2 {
        self.place.get()
    }

    /// Turns towards where its driver wants to go, or rolls to a stop.
    pub(super) fn drive(&mut self, direction: Direction) {
        if direction == Direction::Neutral {
            self.speed = self.speed.saturating_sub(1);
        } else {
            self.speed = (self.speed + 1).min(TOP_SPEED);
            self.heading = self.heading.towards(Bearing::new(direction.vector().angle()), STEERING);
        }
        if self.speed > 0 {
            let step =
                Vec2::from_angle(self.heading.get()) * Fixed::from_ratio(self.speed.into(), 4);
            self.place = Place::new(map::fit(self.position() + step, Self::RADIUS));
        }
    }

    /// A point of it, so far ahead of its middle and to the right.
    pub(super) fn point(&self, ahead: i32, right: i32) -> Vec2 {
        let heading: Angle = self.heading.get();
        self.position() + Vec2::new(Fixed::from_int(ahead), Fixed::from_int(right)).rotate(heading)
    }

    pub(super) fn place_of(&self, bench: Bench) -> Place {
        Place::new(match bench.number {
            0 => self.point(8, 0),
            1 => self.point(-10, -8),
            _ => self.point(-10, 8),
        })
    }
}
