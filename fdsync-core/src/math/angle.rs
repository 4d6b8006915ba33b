//! Angles that wrap around, and the 16.16 trigonometry on them.

use core::fmt;

use fixed::types::I4F60;
use serde::{Deserialize, Serialize};

use super::Fixed;
use super::operators::operator;
use super::precise::fraction_of_turn;
use super::rounding::round_off;
use super::tables::{ARCTANGENT, SINE, UNIT_BITS};

/// A direction or a rotation, in steps of 2⁻³² turn from the x axis toward the y axis.
///
/// Arithmetic wraps at a full turn, so an angle never needs normalizing. Read as a number, it
/// lies within half a turn of zero, and a half turn itself is negative. Serialized as its bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Angle(u32);

const DEGREES_PER_TURN: i64 = 360;
/// How many more fraction bits an angle has than a `Fixed` number of turns.
const EXTRA_BITS: u32 = u32::BITS - Fixed::FRACTION_BITS;

impl Angle {
    /// Along the x axis.
    pub const ZERO: Self = Self(0);
    /// 90°: along the y axis.
    pub const QUARTER_TURN: Self = Self(1 << 30);
    /// 180°.
    pub const HALF_TURN: Self = Self(1 << 31);

    /// The angle of `bits` steps.
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// How many steps this is.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// From turns, where 1 is the full circle. Exact.
    pub const fn from_turns(turns: Fixed) -> Self {
        Self(turns.to_bits().cast_unsigned() << EXTRA_BITS)
    }

    /// From degrees, within half a step.
    pub const fn from_degrees(degrees: Fixed) -> Self {
        let half_steps = ((degrees.to_bits() as i64) << (EXTRA_BITS + 1)) / DEGREES_PER_TURN;
        Self(round_off(half_steps as i128, 1) as u32)
    }

    /// From radians, within half a step.
    pub const fn from_radians(radians: Fixed) -> Self {
        Self(round_off(fraction_of_turn(radians.to_wide()) as i128, u32::BITS) as u32)
    }

    /// In turns from -0.5 to 0.5, within 0.5 ULP.
    pub const fn to_turns(self) -> Fixed {
        Fixed::from_bits(round_off(self.signed() as i128, EXTRA_BITS) as i32)
    }

    /// In degrees from -180 to 180, within 0.5 ULP.
    pub const fn to_degrees(self) -> Fixed {
        Fixed::from_bits(round_off((self.signed() * DEGREES_PER_TURN) as i128, EXTRA_BITS) as i32)
    }

    /// In radians from -π to π, within 0.5 ULP.
    pub const fn to_radians(self) -> Fixed {
        let radians = self.signed() as i128 * I4F60::TAU.to_bits() as i128;
        Fixed::from_bits(round_off(radians, I4F60::FRAC_NBITS + EXTRA_BITS) as i32)
    }

    /// The sine, within 0.81 ULP, and exact at quarter turns.
    pub fn sin(self) -> Fixed {
        let extra_bits = UNIT_BITS - Fixed::FRACTION_BITS;
        Fixed::from_bits(round_off(self.unrounded_sin().into(), extra_bits) as i32)
    }

    /// The cosine, within 0.81 ULP, and exact at quarter turns.
    pub fn cos(self) -> Fixed {
        (self + Self::QUARTER_TURN).sin()
    }

    /// The direction of the point `(x, y)`, within 0.09 ULP of a radian (0.00008°).
    ///
    /// Exact on the axes and diagonals. The origin gives zero.
    pub fn atan2(y: Fixed, x: Fixed) -> Self {
        let (rise, run) = (y.to_bits().unsigned_abs(), x.to_bits().unsigned_abs());
        let slope = (u64::from(rise.min(run)) << UNIT_BITS).checked_div(rise.max(run).into());
        let mut angle = Self(ARCTANGENT.at(slope.unwrap_or(0) as u32));
        if rise > run {
            angle = Self::QUARTER_TURN - angle;
        }
        if x < Fixed::ZERO {
            angle = Self::HALF_TURN - angle;
        }
        if y < Fixed::ZERO { -angle } else { angle }
    }

    /// The rotation that reaches `target` the short way. Exact.
    ///
    /// From 350° to 10° it reads as 20°, and from 10° to 350° as -20°.
    #[must_use]
    pub const fn shortest_to(self, target: Self) -> Self {
        Self(target.0.wrapping_sub(self.0))
    }

    /// The angle `t` of the short way to `end`, within one step, and exact at 0 and 1.
    #[must_use]
    pub fn lerp(self, end: Self, t: Fixed) -> Self {
        self + self.shortest_to(end) * t
    }

    /// The sine with `UNIT_BITS` fraction bits, for rotating vectors longer than 1.
    pub(super) fn unrounded_sin(self) -> i32 {
        let in_half_turn = self.0 % Self::HALF_TURN.0;
        let in_quarter_turn = in_half_turn.min(Self::HALF_TURN.0 - in_half_turn);
        let size = SINE.at(in_quarter_turn).cast_signed();
        if self.signed() < 0 { -size } else { size }
    }

    const fn signed(self) -> i64 {
        self.0.cast_signed() as i64
    }
}

operator!(Angle + Angle, "Exact.", |a, b| Self(a.0.wrapping_add(b.0)));
operator!(Angle - Angle, "Exact.", |a, b| b.shortest_to(a));
operator!(Angle * i32, "Exact.", |a, b| Self(a.0.wrapping_mul(b.cast_unsigned())));
operator!(
    Angle * Fixed,
    "Scales the angle as read from -180° to 180°, within one step.",
    |a, b| Self((a.signed() * i64::from(b.to_bits()) / i64::from(Fixed::ONE.to_bits())) as u32)
);

/// Exact.
impl core::ops::Neg for Angle {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

/// In degrees.
impl fmt::Debug for Angle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_degrees(), f)?;
        f.write_str("°")
    }
}
