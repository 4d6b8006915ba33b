//! What a player sends, and what their client makes of it ahead of the server.

use fdsync_core::math::{Angle, Fixed, fixed};
use fdsync_core::{Entity, Frame, Input, PredictedGroup, StateSync};
use serde::{Deserialize, Serialize};

use super::rocket::Launch;
use super::shot::Shot;
use super::thing::{Bearing, Place, Shooter, Thing};
use super::{Range, map};
use crate::arena::Direction;

const SPEED: Fixed = fixed!(2);

/// One player's controls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    pub(super) direction: Direction,
    aim: Bearing,
}

impl Input for Controls {}

/// Something that a player does once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// With the rifle, which hits at once.
    Shoot(Shot),
    /// A rocket.
    Launch(Launch),
    /// Gets on the truck that is near, or off.
    Mount,
}

impl Controls {
    pub(super) fn new(direction: Direction, aim: Angle) -> Self {
        Self { direction, aim: Bearing::new(aim) }
    }

    /// Nothing else moves a shooter on foot, so their client can predict them exactly.
    pub(super) fn apply(self, shooter: &mut Shooter, is_on_foot: bool) {
        shooter.aim = self.aim;
        if is_on_foot && self.direction != Direction::Neutral {
            let wanted = shooter.position() + self.direction.vector() * SPEED;
            shooter.place = Place::new(map::fit(wanted, Shooter::RADIUS));
        }
    }

    pub(super) fn apply_to(self, thing: &mut Thing) {
        match thing {
            Thing::Shooter(shooter) => self.apply(shooter, true),
            Thing::Rider(shooter, _) => self.apply(shooter, false),
            Thing::Truck(truck) => truck.drive(self.direction),
            _ => {}
        }
    }
}

/// A frame of the own shooter, the truck that they drive and their rockets, in the server's order.
pub(super) fn predict(
    group: &mut PredictedGroup<'_, Thing>,
    frame: &mut Frame<'_, StateSync<Range>>,
) {
    for (_, controls) in frame.inputs().take(1) {
        group.iter_mut().for_each(|(_, thing)| controls.apply_to(thing));
    }
    let Some((_, &(mut own))) = group.own() else { return };
    let mount = own.parent();
    if let Some(truck) = mount.and_then(|id| group.get(id).copied().or_else(|| group.other(id))) {
        own.follow(&truck);
    }
    let trucks = group.others().filter_map(|(id, thing)| Some((id, thing.truck()?)));
    group.retain(|_, thing| {
        let Thing::Rocket(rocket) = thing else { return true };
        let flies_on = rocket.fly(trucks.clone());
        if !flies_on {
            rocket.blast(frame);
        }
        flies_on
    });
    for (seat, action) in frame.commands() {
        if let (Action::Launch(launch), Some(from)) = (action, Thing::place(&own)) {
            group.spawn(Thing::Rocket(launch.rocket(seat, from, mount)));
        }
    }
}
