//! A rocket. Its shooter's client flies it ahead of the server, by the same function.

use fdsync_core::math::{Angle, Fixed, Vec2, fixed};
use fdsync_core::{EntityId, Frame, Seat, StateSync, WorldEffect};
use serde::{Deserialize, Serialize};

use super::thing::{Bearing, FIRST_ROCKET, Place};
use super::truck::Truck;
use super::{Range, map};

/// The frames from one rocket to the next.
pub(super) const RELOAD: u32 = 30;
/// So many ids are each player's. One is free for a second before it is used again.
pub(super) const PER_PLAYER: usize = 4;
/// What is so near to a blast is hit.
pub(super) const BLAST_RADIUS: Fixed = fixed!(28);
const SPEED: Fixed = fixed!(5);
/// It flies no further than a player sees.
const FUEL: u8 = 36;

/// A pull of the launcher's trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// Counts a player's rockets.
    pub(super) number: u8,
    pub(super) aim: Bearing,
}

/// A rocket in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rocket {
    pub(super) place: Place,
    pub(super) heading: Bearing,
    pub(super) owner: Seat,
    number: u8,
    fuel: u8,
    /// The truck that it was fired from, which does not stop it.
    mount: Option<EntityId>,
}

impl Launch {
    pub(super) fn new(number: u8, aim: Angle) -> Self {
        Self { number, aim: Bearing::new(aim) }
    }

    pub(super) fn rocket(self, owner: Seat, from: Place, mount: Option<EntityId>) -> Rocket {
        Rocket { place: from, heading: self.aim, owner, number: self.number, fuel: FUEL, mount }
    }
}

impl Rocket {
    pub(super) const RADIUS: Fixed = fixed!(3);

    /// Which of all the rockets' ids it has.
    pub(super) fn index(&self) -> usize {
        self.owner.index() * PER_PLAYER + usize::from(self.number) % PER_PLAYER
    }

    pub(super) fn id(&self) -> EntityId {
        EntityId(FIRST_ROCKET + self.index() as u32)
    }

    pub(super) fn key(&self) -> u32 {
        u32::from(self.owner.0) << 8 | u32::from(self.number)
    }

    pub(super) fn is_from(&self, truck: Option<EntityId>) -> bool {
        truck.is_some() && truck == self.mount
    }

    /// Returns whether it flies on. A client can foresee all that stops it here.
    pub(super) fn fly(&mut self, mut trucks: impl Iterator<Item = (EntityId, Truck)>) -> bool {
        let wanted = self.place.get() + Vec2::from_angle(self.heading.get()) * SPEED;
        let reached = map::fit(wanted, Self::RADIUS);
        (self.place, self.fuel) = (Place::new(reached), self.fuel.saturating_sub(1));
        let stops = |(id, truck): (EntityId, Truck)| {
            !self.is_from(Some(id)) && truck.place.get().distance(reached) <= Truck::RADIUS
        };
        self.fuel > 0 && reached == wanted && !trucks.any(stops)
    }

    /// The effect holds where.
    pub(super) fn blast(&self, frame: &mut Frame<'_, StateSync<Range>>) {
        frame.emit(self.key().into(), WorldEffect::at(self.place.get(), &self.place));
    }
}
