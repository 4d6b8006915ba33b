//! A shot, and what it meets. A client and the server trace it by the same function.

use fdsync_core::math::{Angle, Fixed, Ray, Sphere, Vec2, fixed};
use fdsync_core::{EntityId, ViewTime};
use serde::{Deserialize, Serialize};

use super::map;
use super::thing::{Place, Thing};

/// Less than the sight, so that nothing is hit that its shooter has not been sent.
pub(super) const REACH: Fixed = fixed!(170);
/// The frames from one shot to the next.
pub(super) const RELOAD: u32 = 15;
/// For how many frames a shot is drawn.
pub(super) const FLASH: u8 = 8;

/// A pull of the trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shot {
    /// Counts a player's shots, so that they can tell which one a verdict is about.
    pub(super) number: u8,
    /// Where its shooter was drawn.
    pub(super) from: Place,
    pub(super) aim: Angle,
    /// The moment that the others were drawn at. Without it, the shot is judged at the present.
    pub(super) seen_at: Option<ViewTime>,
    /// What it was meant for. Only the overlay depends on it.
    pub(super) mark: Option<EntityId>,
}

/// Where a shot of the entity `shooter` ends, and in which of the `things`.
pub(super) fn trace(
    shooter: EntityId,
    (from, aim): (Vec2, Angle),
    things: impl Iterator<Item = (EntityId, Thing)>,
) -> (Vec2, Option<EntityId>) {
    let others = things.filter(|&(id, _)| id != shooter);
    let bodies = others.filter_map(|(id, thing)| Some((Some(id), thing.body()?)));
    let cover = map::pillars().map(|pillar| (None, Sphere::new(pillar, map::PILLAR_RADIUS)));
    let direction = Vec2::from_angle(aim);
    let (victim, distance) =
        Ray::new(from, direction, REACH).first_hit(bodies.chain(cover)).unwrap_or((None, REACH));
    (from + direction * distance, victim)
}
