//! The saws and the lava. Their places follow from the round's layout and its age.

use fdsync_core::math::{Angle, Fixed, Rng, Vec2, fixed};
use serde::{Deserialize, Serialize};

use super::RATE;
use super::ball::{RADIUS, WALL};

pub(super) const SAW_RADIUS: Fixed = fixed!(13);
/// The age at which the lava leaves the walls.
pub(super) const LAVA_STARTS: u16 = 8 * RATE;
/// The age at which it covers the field, so no round lasts longer.
pub(super) const LAVA_CLOSES: u16 = 20 * RATE;

const ORBIT: Fixed = fixed!(92);
const ORBIT_DEGREES_PER_FRAME: Fixed = fixed!(0.3);
/// How far a ball may overlap a hazard. A near miss feels fairer than a near hit.
const MERCY: Fixed = fixed!(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Hazards {
    orbiting_saws: u8,
    first_saw: Angle,
    is_clockwise: bool,
    has_middle_saw: bool,
    /// Frames of fighting so far.
    pub(super) age: u16,
}

impl Hazards {
    pub(super) fn random(rng: &mut Rng) -> Self {
        Self {
            orbiting_saws: rng.range(2..5) as u8,
            first_saw: rng.angle(),
            is_clockwise: rng.chance(1, 2),
            has_middle_saw: rng.chance(1, 3),
            age: 0,
        }
    }

    pub(super) fn after(self, frames: u16) -> Self {
        Self { age: self.age.saturating_add(frames), ..self }
    }

    /// The middle of each saw.
    pub(super) fn saws(self) -> impl Iterator<Item = Vec2> {
        let turned = Angle::from_degrees(ORBIT_DEGREES_PER_FRAME) * i32::from(self.age);
        let first =
            if self.is_clockwise { self.first_saw + turned } else { self.first_saw - turned };
        ring(self.orbiting_saws, first, ORBIT).chain(self.has_middle_saw.then_some(Vec2::ZERO))
    }

    /// From the middle of the field to the lava on each side, once there is any.
    pub(super) fn shore(self) -> Option<Fixed> {
        let frames_left = LAVA_CLOSES.saturating_sub(self.age);
        let share = Fixed::from_ratio(frames_left.into(), (LAVA_CLOSES - LAVA_STARTS).into());
        (self.age >= LAVA_STARTS).then(|| WALL * share)
    }

    /// How far a ball at `position` is from being knocked out; negative if it is.
    pub(super) fn clearance(self, position: Vec2) -> Fixed {
        let off_middle = position.x.abs().max(position.y.abs());
        let to_lava = self.shore().map_or(Fixed::MAX, |shore| shore - off_middle);
        let to_saws = self.saws().map(|saw| saw.distance(position) - SAW_RADIUS);
        to_saws.fold(to_lava, Fixed::min) - RADIUS + MERCY
    }
}

/// Evenly spaced places on a circle around the middle of the field.
pub(super) fn ring(count: u8, first: Angle, radius: Fixed) -> impl Iterator<Item = Vec2> {
    (0..count).map(move |index| {
        let turns = Fixed::from_ratio(index.into(), count.into());
        Vec2::from_angle(first + Angle::from_turns(turns)) * radius
    })
}
