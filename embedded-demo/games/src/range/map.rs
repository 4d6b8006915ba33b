//! The ground: a walled square around the origin, with pillars in rows.

use fdsync_core::math::{Fixed, Rng, Vec2, fixed};

/// From the middle to a wall.
pub(super) const HALF_SIDE: Fixed = fixed!(600);
/// A player sees a tenth of the map, which is a little more than their screen shows.
pub(super) const SIGHT: Fixed = fixed!(224);
pub(super) const PILLAR_RADIUS: Fixed = fixed!(16);
const PILLAR_SPACING: i32 = 200;

fn row(index: i32) -> Fixed {
    Fixed::from_int(index * PILLAR_SPACING + PILLAR_SPACING / 2)
}

pub(super) fn pillars() -> impl Iterator<Item = Vec2> {
    let rows = HALF_SIDE.floor_to_int() / PILLAR_SPACING;
    (-rows..rows).flat_map(move |x| (-rows..rows).map(move |y| Vec2::new(row(x), row(y))))
}

/// The place nearest to `wanted` at which a body of this radius touches no wall or pillar.
pub(super) fn fit(wanted: Vec2, radius: Fixed) -> Vec2 {
    let inside = |axis: Fixed| axis.clamp(radius - HALF_SIDE, HALF_SIDE - radius);
    let nearest_row = |axis: Fixed| row(axis.floor_to_int().div_euclid(PILLAR_SPACING));
    let place = Vec2::new(inside(wanted.x), inside(wanted.y));
    let (pillar, clearance) =
        (Vec2::new(nearest_row(place.x), nearest_row(place.y)), PILLAR_RADIUS + radius);
    if place.distance_squared(pillar) < clearance.to_wide() * clearance.to_wide() {
        pillar + Vec2::from_angle((place - pillar).angle()) * clearance
    } else {
        place
    }
}

/// A free place at most `spread` from the middle along each axis.
pub(super) fn somewhere(rng: &mut Rng, spread: Fixed, radius: Fixed) -> Vec2 {
    fit(Vec2::new(rng.between(-spread, spread), rng.between(-spread, spread)), radius)
}
