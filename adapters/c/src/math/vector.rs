//! Vectors, and the rays that shots are traced with.

use fdsync_smol::math::{Angle, Ray, Sphere, Vec2, Vec3};

use super::number::{FdsyncAngle, FdsyncFixed, FdsyncWide, fixed};

/// A point or a direction in a plane.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncVec2 {
    /// Along the x axis.
    pub x: FdsyncFixed,
    /// Along the y axis.
    pub y: FdsyncFixed,
}

impl From<FdsyncVec2> for Vec2 {
    fn from(it: FdsyncVec2) -> Self {
        Self::new(fixed(it.x), fixed(it.y))
    }
}

impl From<Vec2> for FdsyncVec2 {
    fn from(it: Vec2) -> Self {
        Self { x: it.x.to_bits(), y: it.y.to_bits() }
    }
}

/// A point or a direction in space.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncVec3 {
    /// Along the x axis.
    pub x: FdsyncFixed,
    /// Along the y axis.
    pub y: FdsyncFixed,
    /// Along the z axis.
    pub z: FdsyncFixed,
}

impl From<FdsyncVec3> for Vec3 {
    fn from(it: FdsyncVec3) -> Self {
        Self::new(fixed(it.x), fixed(it.y), fixed(it.z))
    }
}

impl From<Vec3> for FdsyncVec3 {
    fn from(it: Vec3) -> Self {
        Self { x: it.x.to_bits(), y: it.y.to_bits(), z: it.z.to_bits() }
    }
}

/// The sum.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_add(a: FdsyncVec2, b: FdsyncVec2) -> FdsyncVec2 {
    (Vec2::from(a) + Vec2::from(b)).into()
}

/// The difference.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_sub(a: FdsyncVec2, b: FdsyncVec2) -> FdsyncVec2 {
    (Vec2::from(a) - Vec2::from(b)).into()
}

/// Each component times a number.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_scale(a: FdsyncVec2, factor: FdsyncFixed) -> FdsyncVec2 {
    (Vec2::from(a) * fixed(factor)).into()
}

/// The dot product.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_dot(a: FdsyncVec2, b: FdsyncVec2) -> FdsyncWide {
    Vec2::from(a).dot(Vec2::from(b)).to_bits()
}

/// The z of the cross product.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_cross(a: FdsyncVec2, b: FdsyncVec2) -> FdsyncWide {
    Vec2::from(a).cross(Vec2::from(b)).to_bits()
}

/// The length, rounded down.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_length(a: FdsyncVec2) -> FdsyncFixed {
    Vec2::from(a).length().to_bits()
}

/// The distance, rounded down.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_distance(a: FdsyncVec2, b: FdsyncVec2) -> FdsyncFixed {
    Vec2::from(a).distance(Vec2::from(b)).to_bits()
}

/// The same direction at length 1. Zero stays zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_normalize(a: FdsyncVec2) -> FdsyncVec2 {
    Vec2::from(a).normalize().into()
}

/// The vector, shortened to `max` if it is longer.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_clamp_length(a: FdsyncVec2, max: FdsyncFixed) -> FdsyncVec2 {
    Vec2::from(a).clamp_length(fixed(max)).into()
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_lerp(a: FdsyncVec2, b: FdsyncVec2, t: FdsyncFixed) -> FdsyncVec2 {
    Vec2::from(a).lerp(Vec2::from(b), fixed(t)).into()
}

/// The unit vector in a direction.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_from_angle(angle: FdsyncAngle) -> FdsyncVec2 {
    Vec2::from_angle(Angle::from_bits(angle)).into()
}

/// The vector, turned from the x axis toward the y axis.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec2_rotate(a: FdsyncVec2, angle: FdsyncAngle) -> FdsyncVec2 {
    Vec2::from(a).rotate(Angle::from_bits(angle)).into()
}

/// The sum.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_add(a: FdsyncVec3, b: FdsyncVec3) -> FdsyncVec3 {
    (Vec3::from(a) + Vec3::from(b)).into()
}

/// The difference.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_sub(a: FdsyncVec3, b: FdsyncVec3) -> FdsyncVec3 {
    (Vec3::from(a) - Vec3::from(b)).into()
}

/// Each component times a number.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_scale(a: FdsyncVec3, factor: FdsyncFixed) -> FdsyncVec3 {
    (Vec3::from(a) * fixed(factor)).into()
}

/// The dot product.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_dot(a: FdsyncVec3, b: FdsyncVec3) -> FdsyncWide {
    Vec3::from(a).dot(Vec3::from(b)).to_bits()
}

/// The right-handed cross product.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_cross(a: FdsyncVec3, b: FdsyncVec3) -> FdsyncVec3 {
    Vec3::from(a).cross(Vec3::from(b)).into()
}

/// The length, rounded down.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_length(a: FdsyncVec3) -> FdsyncFixed {
    Vec3::from(a).length().to_bits()
}

/// The distance, rounded down.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_distance(a: FdsyncVec3, b: FdsyncVec3) -> FdsyncFixed {
    Vec3::from(a).distance(Vec3::from(b)).to_bits()
}

/// The same direction at length 1. Zero stays zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_normalize(a: FdsyncVec3) -> FdsyncVec3 {
    Vec3::from(a).normalize().into()
}

/// The vector, shortened to `max` if it is longer.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_clamp_length(a: FdsyncVec3, max: FdsyncFixed) -> FdsyncVec3 {
    Vec3::from(a).clamp_length(fixed(max)).into()
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_vec3_lerp(a: FdsyncVec3, b: FdsyncVec3, t: FdsyncFixed) -> FdsyncVec3 {
    Vec3::from(a).lerp(Vec3::from(b), fixed(t)).into()
}

/// How far along a ray a sphere begins: 0 if the ray starts inside, and -1 if it misses within
/// `length`. `direction` may have any length but zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_ray_hit(
    origin: FdsyncVec3,
    direction: FdsyncVec3,
    length: FdsyncFixed,
    centre: FdsyncVec3,
    radius: FdsyncFixed,
) -> FdsyncFixed {
    let hit = Ray::new(origin, direction, fixed(length)).hit(Sphere::new(centre, fixed(radius)));
    hit.map_or(-1, |distance| distance.to_bits())
}
