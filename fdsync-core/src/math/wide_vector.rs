//! A point in a world that is larger than [`Fixed`] reaches.

use serde::{Deserialize, Serialize};

use super::{Fixed, Vec2, Vec3, Wide};

/// A point within ±2,147,483,647. Work near it with a [`Vec3`], by [`offset_from`](Self::offset_from)
/// and [`moved_by`](Self::moved_by).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the axes")]
pub struct WideVec3 {
    pub x: Wide,
    pub y: Wide,
    pub z: Wide,
}

impl WideVec3 {
    /// The origin.
    pub const ZERO: Self = Self::new(Wide::ZERO, Wide::ZERO, Wide::ZERO);

    /// The point with these coordinates.
    pub const fn new(x: Wide, y: Wide, z: Wide) -> Self {
        Self { x, y, z }
    }

    /// Where it is as seen from `origin`. Each axis stops at the ends of [`Fixed`].
    pub fn offset_from(self, origin: Self) -> Vec3 {
        let axis = |to: Wide, from: Wide| (to - from).to_fixed();
        Vec3::new(axis(self.x, origin.x), axis(self.y, origin.y), axis(self.z, origin.z))
    }

    /// The point that is `offset` away.
    pub fn moved_by(self, offset: impl Into<Vec3>) -> Self {
        let Self { x, y, z } = offset.into().into();
        Self::new(self.x + x, self.y + y, self.z + z)
    }

    /// This point at 0, and `end` at 1.
    pub const fn lerp(self, end: Self, t: Fixed) -> Self {
        let t = t.to_wide();
        Self::new(self.x.lerp(end.x, t), self.y.lerp(end.y, t), self.z.lerp(end.z, t))
    }
}

impl From<Vec3> for WideVec3 {
    fn from(near: Vec3) -> Self {
        Self::new(near.x.to_wide(), near.y.to_wide(), near.z.to_wide())
    }
}

impl From<Vec2> for WideVec3 {
    fn from(near: Vec2) -> Self {
        Vec3::from(near).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_exact_nearby_and_stops_at_the_ends_of_fixed() {
        let far = WideVec3::new(Wide::from_int(2_000_000_000), Wide::from_int(-90_000), Wide::ZERO);
        let step = Vec3::new(Fixed::EPSILON, Fixed::from_int(-7), Fixed::ONE);
        assert_eq!(far.moved_by(step).offset_from(far), step);
        assert_eq!(far.offset_from(WideVec3::ZERO), Vec3::new(Fixed::MAX, Fixed::MIN, Fixed::ZERO));
    }
}
