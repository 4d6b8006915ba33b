//! The one way out to floats. There is no way back in, so a float cannot reach the game's state.
//!
//! `fixed` assembles each float from its bits with integer operations.

#![expect(clippy::disallowed_types, reason = "renderers take floats")]

use super::{Fixed, Vec2, Vec3, Wide};

impl Fixed {
    /// The nearest `f32`, for drawing only.
    pub fn to_f32(self) -> f32 {
        self.inner().to_num()
    }

    /// The same value as an `f64`, for drawing only.
    pub fn to_f64(self) -> f64 {
        self.inner().to_num()
    }
}

impl Wide {
    /// The nearest `f32`, for drawing only.
    pub fn to_f32(self) -> f32 {
        self.inner().to_num()
    }

    /// The nearest `f64`, for drawing only.
    pub fn to_f64(self) -> f64 {
        self.inner().to_num()
    }
}

impl Vec2 {
    /// The nearest `f32` to each of `[x, y]`, for drawing only.
    pub fn to_f32(self) -> [f32; 2] {
        [self.x, self.y].map(Fixed::to_f32)
    }
}

impl Vec3 {
    /// The nearest `f32` to each of `[x, y, z]`, for drawing only.
    pub fn to_f32(self) -> [f32; 3] {
        [self.x, self.y, self.z].map(Fixed::to_f32)
    }
}
