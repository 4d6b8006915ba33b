//! Fixed-point numbers and angles.

use fdsync_smol::math::{Angle, Fixed, Wide};

/// A number in 65,536ths, within 32,768 of zero. The functions on numbers, angles and vectors give the
/// same bits on every machine, and as in Rust. They saturate where they would overflow, and never fail.
pub type FdsyncFixed = i32;
/// A number in steps of 2^-32, within 2^31 of zero.
pub type FdsyncWide = i64;
/// A direction in steps of 2^-32 turn, from the x axis toward the y axis. Add and subtract with + and -.
pub type FdsyncAngle = u32;

/// 1 as an FdsyncFixed.
#[expect(dead_code, reason = "it is for the header")]
pub const FDSYNC_FIXED_ONE: i32 = 65536;
/// 1 as an FdsyncWide.
#[expect(dead_code, reason = "it is for the header")]
pub const FDSYNC_WIDE_ONE: i64 = 4294967296;

pub(super) fn fixed(bits: FdsyncFixed) -> Fixed {
    Fixed::from_bits(bits)
}

fn wide(bits: FdsyncWide) -> Wide {
    Wide::from_bits(bits)
}

/// `numerator / denominator`, rounded toward zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_from_ratio(numerator: i32, denominator: i32) -> FdsyncFixed {
    Fixed::from_ratio(numerator, denominator).to_bits()
}

/// The nearest whole number, halves away from zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_round(a: FdsyncFixed) -> i32 {
    fixed(a).round_to_int()
}

/// The sum.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_add(a: FdsyncFixed, b: FdsyncFixed) -> FdsyncFixed {
    (fixed(a) + fixed(b)).to_bits()
}

/// The difference.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_sub(a: FdsyncFixed, b: FdsyncFixed) -> FdsyncFixed {
    (fixed(a) - fixed(b)).to_bits()
}

/// The product, rounded toward zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_mul(a: FdsyncFixed, b: FdsyncFixed) -> FdsyncFixed {
    (fixed(a) * fixed(b)).to_bits()
}

/// The quotient, rounded toward zero. Dividing by zero saturates, and 0 / 0 is 0.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_div(a: FdsyncFixed, b: FdsyncFixed) -> FdsyncFixed {
    (fixed(a) / fixed(b)).to_bits()
}

/// The square root, rounded down. A negative number gives zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_sqrt(a: FdsyncFixed) -> FdsyncFixed {
    fixed(a).sqrt().to_bits()
}

/// e to this power.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_exp(a: FdsyncFixed) -> FdsyncFixed {
    fixed(a).exp().to_bits()
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_fixed_lerp(a: FdsyncFixed, b: FdsyncFixed, t: FdsyncFixed) -> FdsyncFixed {
    fixed(a).lerp(fixed(b), fixed(t)).to_bits()
}

/// `numerator / denominator`, rounded toward zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_from_ratio(numerator: i32, denominator: i32) -> FdsyncWide {
    Wide::from_ratio(numerator, denominator).to_bits()
}

/// The nearest whole number, halves away from zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_round(a: FdsyncWide) -> i32 {
    wide(a).round_to_int()
}

/// The sum.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_add(a: FdsyncWide, b: FdsyncWide) -> FdsyncWide {
    (wide(a) + wide(b)).to_bits()
}

/// The difference.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_sub(a: FdsyncWide, b: FdsyncWide) -> FdsyncWide {
    (wide(a) - wide(b)).to_bits()
}

/// The product, rounded toward zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_mul(a: FdsyncWide, b: FdsyncWide) -> FdsyncWide {
    (wide(a) * wide(b)).to_bits()
}

/// The quotient, rounded toward zero. Dividing by zero saturates, and 0 / 0 is 0.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_div(a: FdsyncWide, b: FdsyncWide) -> FdsyncWide {
    (wide(a) / wide(b)).to_bits()
}

/// The square root, rounded down. A negative number gives zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_sqrt(a: FdsyncWide) -> FdsyncWide {
    wide(a).sqrt().to_bits()
}

/// e to this power.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_exp(a: FdsyncWide) -> FdsyncWide {
    wide(a).exp().to_bits()
}

/// The point `t` of the way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_lerp(a: FdsyncWide, b: FdsyncWide, t: FdsyncWide) -> FdsyncWide {
    wide(a).lerp(wide(b), wide(t)).to_bits()
}

/// The nearest FdsyncFixed. The other way, multiply by 65,536.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_to_fixed(a: FdsyncWide) -> FdsyncFixed {
    wide(a).to_fixed().to_bits()
}

/// The sine.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_sin(radians: FdsyncWide) -> FdsyncWide {
    wide(radians).sin().to_bits()
}

/// The cosine.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_cos(radians: FdsyncWide) -> FdsyncWide {
    wide(radians).cos().to_bits()
}

/// The direction of a point in radians, within pi of zero. The origin gives zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_wide_atan2(y: FdsyncWide, x: FdsyncWide) -> FdsyncWide {
    Wide::atan2(wide(y), wide(x)).to_bits()
}

/// The angle of so many degrees.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_from_degrees(degrees: FdsyncFixed) -> FdsyncAngle {
    Angle::from_degrees(fixed(degrees)).to_bits()
}

/// In degrees, within half a turn of zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_to_degrees(angle: FdsyncAngle) -> FdsyncFixed {
    Angle::from_bits(angle).to_degrees().to_bits()
}

/// The angle of so many radians.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_from_radians(radians: FdsyncFixed) -> FdsyncAngle {
    Angle::from_radians(fixed(radians)).to_bits()
}

/// In radians, within half a turn of zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_to_radians(angle: FdsyncAngle) -> FdsyncFixed {
    Angle::from_bits(angle).to_radians().to_bits()
}

/// The sine.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_sin(angle: FdsyncAngle) -> FdsyncFixed {
    Angle::from_bits(angle).sin().to_bits()
}

/// The cosine.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_cos(angle: FdsyncAngle) -> FdsyncFixed {
    Angle::from_bits(angle).cos().to_bits()
}

/// The direction of a point. The origin gives zero.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_atan2(y: FdsyncFixed, x: FdsyncFixed) -> FdsyncAngle {
    Angle::atan2(fixed(y), fixed(x)).to_bits()
}

/// The angle `t` of the short way from `a` to `b`.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_angle_lerp(a: FdsyncAngle, b: FdsyncAngle, t: FdsyncFixed) -> FdsyncAngle {
    Angle::from_bits(a).lerp(Angle::from_bits(b), fixed(t)).to_bits()
}
