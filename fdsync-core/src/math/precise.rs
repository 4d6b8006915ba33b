//! 32.32 trigonometry and the exponential, through `cordic`.
//!
//! `cordic` loops over a large argument and overflows on a steep slope, so each argument is first
//! reduced to a small range. It works with 29 spare bits, so most of its error is rounded away.
//! Its one float, the constant 1.0, is decoded from its bits with integer operations.

use fixed::consts::{FRAC_1_TAU, LN_2};
use fixed::types::{I3F61, I48F80};

use super::rounding::{round_off, saturate};
use super::{Fixed, Wide};

type Reduced = I3F61;

const REDUCED_BITS: u32 = Reduced::FRAC_NBITS;

impl Wide {
    /// The sine and cosine of this many radians, each within 0.51 ULP for any argument.
    pub fn sin_cos(self) -> (Self, Self) {
        let half_turns = i128::from(fraction_of_turn(self));
        let radians = (half_turns * i128::from(Reduced::PI.to_bits())) >> (i64::BITS - 1);
        let (sin, cos) = cordic::sin_cos(Reduced::from_bits(radians as i64));
        (Self::nearest(sin), Self::nearest(cos))
    }

    /// The sine of this many radians, within 0.51 ULP.
    #[must_use]
    pub fn sin(self) -> Self {
        self.sin_cos().0
    }

    /// The cosine of this many radians, within 0.51 ULP.
    #[must_use]
    pub fn cos(self) -> Self {
        self.sin_cos().1
    }

    /// The direction of the point `(x, y)` in radians from -π to π, within 0.51 ULP.
    ///
    /// The origin gives zero.
    pub fn atan2(y: Self, x: Self) -> Self {
        let (rise, run) = (y.to_bits().unsigned_abs(), x.to_bits().unsigned_abs());
        let slope = (u128::from(rise.min(run)) << REDUCED_BITS).checked_div(rise.max(run).into());
        let mut radians = cordic::atan(Reduced::from_bits(slope.unwrap_or(0) as i64));
        if rise > run {
            radians = Reduced::FRAC_PI_2 - radians;
        }
        if x < Self::ZERO {
            radians = Reduced::PI - radians;
        }
        Self::nearest(if y < Self::ZERO { -radians } else { radians })
    }

    /// e to this power, within 0.5 ULP plus 2⁻⁴⁸ of the result. Saturates above 21.487.
    #[must_use]
    pub fn exp(self) -> Self {
        // Past these the result is zero or saturated anyway.
        let power = self.clamp(Self::from_int(-24), Self::from_int(22));

        // e^power = 2^doublings × e^rest, where rest is in 0..ln 2.
        let power_of_two = i128::from(power.to_bits()) * I48F80::LOG2_E.to_bits();
        let fraction_bits = Self::FRACTION_BITS + I48F80::FRAC_NBITS;
        let doublings = (power_of_two >> fraction_bits) as i32;
        let fraction = (power_of_two >> (fraction_bits - u64::BITS)) as u64;
        let rest = (u128::from(fraction) * (LN_2.to_bits() >> 64)) >> (u128::BITS - REDUCED_BITS);
        let mantissa = cordic::exp(Reduced::from_bits(rest as i64));

        // There are at most 31 doublings, so with 32 bits to spare some are always rounded off.
        let spare_bits = Self::FRACTION_BITS;
        let padded = i128::from(mantissa.to_bits()) << (u64::BITS - REDUCED_BITS);
        let bits = round_off(padded, spare_bits.saturating_add_signed(-doublings));
        Self::from_bits(saturate!(bits => i64))
    }

    fn nearest(value: Reduced) -> Self {
        let spare_bits = REDUCED_BITS - Self::FRACTION_BITS;
        Self::from_bits(round_off(value.to_bits().into(), spare_bits) as i64)
    }
}

impl Fixed {
    /// e to this power, within 0.51 ULP. Saturates above 10.397.
    #[must_use]
    pub fn exp(self) -> Self {
        self.to_wide().exp().to_fixed()
    }
}

/// What is left of `radians` after whole turns, from -0.5 to 0.5 turn in steps of 2⁻⁶⁴.
pub(super) const fn fraction_of_turn(radians: Wide) -> i64 {
    // The product has 128 fraction bits, so whole turns are exactly what wraps away.
    let turns_per_radian = (FRAC_1_TAU.to_bits() >> Wide::FRACTION_BITS).cast_signed();
    ((radians.to_bits() as i128).wrapping_mul(turns_per_radian) >> i64::BITS) as i64
}
