//! The 16.16 and 32.32 numbers and their saturating arithmetic.

use core::fmt;

use fixed::types::{I16F16, I32F32};
use serde::{Deserialize, Serialize};

use super::operators::operator;
use super::rounding::{round_off, saturate};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($bits:ty), inner: $inner:ty, product: $product:ty) => {
        $(#[$doc])*
        ///
        /// Arithmetic saturates. Products and quotients round toward zero, so mirrored motion
        /// stays mirrored and friction brings either direction to rest. Serialized as its bits.
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name($bits);

        impl $name {
            /// 0.
            pub const ZERO: Self = Self(0);
            /// 1.
            pub const ONE: Self = Self(1 << Self::FRACTION_BITS);
            /// 0.5.
            pub const HALF: Self = Self(Self::ONE.0 / 2);
            /// π, within 0.5 ULP.
            pub const PI: Self = Self(round_off(
                fixed::types::I8F120::PI.to_bits(),
                120 - Self::FRACTION_BITS,
            ) as $bits);
            /// The most negative value.
            pub const MIN: Self = Self(<$bits>::MIN);
            /// The largest value.
            pub const MAX: Self = Self(<$bits>::MAX);
            /// The smallest positive value: 1 ULP.
            pub const EPSILON: Self = Self(1);

            pub(super) const FRACTION_BITS: u32 = <$inner>::FRAC_NBITS;

            /// The number that is `bits` times [`Self::EPSILON`].
            #[inline]
            pub const fn from_bits(bits: $bits) -> Self {
                Self(bits)
            }

            /// How many times [`Self::EPSILON`] this is.
            #[inline]
            pub const fn to_bits(self) -> $bits {
                self.0
            }

            /// A whole number. Exact, or saturated.
            #[inline]
            pub const fn from_int(value: i32) -> Self {
                Self(Self::ONE.0.saturating_mul(value as $bits))
            }

            /// `numerator / denominator`, within 1 ULP. Rounds and treats zero as `/` does.
            #[inline]
            pub const fn from_ratio(numerator: i32, denominator: i32) -> Self {
                Self(numerator as $bits).quotient(Self(denominator as $bits))
            }

            /// The largest whole number that is not above this one. Exact.
            #[inline]
            pub const fn floor_to_int(self) -> i32 {
                (self.0 >> Self::FRACTION_BITS) as i32
            }

            /// The nearest whole number that an `i32` holds, halves away from zero.
            #[inline]
            pub const fn round_to_int(self) -> i32 {
                saturate!(round_off(self.0 as i128, Self::FRACTION_BITS) => i32)
            }

            /// The magnitude. Exact, except that `MIN` gives `MAX`.
            #[inline]
            #[must_use]
            pub const fn abs(self) -> Self {
                Self(self.0.saturating_abs())
            }

            /// -1, 0 or 1, by the sign.
            #[inline]
            #[must_use]
            pub const fn signum(self) -> Self {
                Self::from_int(self.0.signum() as i32)
            }

            /// The smaller of the two.
            #[inline]
            #[must_use]
            pub const fn min(self, other: Self) -> Self {
                if other.0 < self.0 { other } else { self }
            }

            /// The larger of the two.
            #[inline]
            #[must_use]
            pub const fn max(self, other: Self) -> Self {
                if other.0 > self.0 { other } else { self }
            }

            /// The nearest value in `min..=max`, or `max` if `min` is above it.
            #[inline]
            #[must_use]
            pub const fn clamp(self, min: Self, max: Self) -> Self {
                self.max(min).min(max)
            }

            /// The square root, rounded down: within 1 ULP. A negative number gives zero.
            #[must_use]
            pub const fn sqrt(self) -> Self {
                Self(self.max(Self::ZERO).inner().sqrt().to_bits())
            }

            /// The point `t` of the way to `end`, within 1 ULP, and exact at 0 and 1.
            ///
            /// A `t` outside `0..=1` extrapolates. Only the result saturates, never the span.
            #[inline]
            #[must_use]
            pub const fn lerp(self, end: Self, t: Self) -> Self {
                let start = self.0 as $product;
                let step = (end.0 as $product - start) * t.0 as $product / Self::ONE.0 as $product;
                Self(saturate!(start + step => $bits))
            }

            #[inline]
            pub(super) const fn inner(self) -> $inner {
                <$inner>::from_bits(self.0)
            }

            #[inline]
            const fn product(self, other: Self) -> Self {
                // `fixed` rounds products down, so multiply magnitudes to round toward zero.
                let size = self.inner().unsigned_abs().saturating_mul(other.inner().unsigned_abs());
                let signed = if (self.0 < 0) == (other.0 < 0) {
                    <$inner>::ZERO.saturating_add_unsigned(size)
                } else {
                    <$inner>::ZERO.saturating_sub_unsigned(size)
                };
                Self(signed.to_bits())
            }

            #[inline]
            const fn quotient(self, divisor: Self) -> Self {
                match divisor.0 {
                    0 => self.divided_by_zero(),
                    _ => Self(self.inner().saturating_div(divisor.inner()).to_bits()),
                }
            }

            const fn divided_by_zero(self) -> Self {
                match self.0 {
                    ..0 => Self::MIN,
                    0 => Self::ZERO,
                    1.. => Self::MAX,
                }
            }
        }

        operator!($name + $name, "Exact, or saturated.", |a, b| Self(a.0.saturating_add(b.0)));
        operator!($name - $name, "Exact, or saturated.", |a, b| Self(a.0.saturating_sub(b.0)));
        operator!($name * $name, "Within 1 ULP, or saturated.", |a, b| a.product(b));
        operator!($name * i32, "Exact, or saturated.", |a, b| Self(a.0.saturating_mul(b as $bits)));
        operator!(
            $name / $name,
            "Within 1 ULP, or saturated. `x / 0` is `MIN`, zero or `MAX`, by the sign of `x`.",
            |a, b| a.quotient(b)
        );
        operator!(
            $name / i32,
            "Within 1 ULP. `x / 0` is `MIN`, zero or `MAX`, by the sign of `x`.",
            |a, b| match b {
                0 => a.divided_by_zero(),
                _ => Self(a.0.saturating_div(b as $bits)),
            }
        );

        /// Exact, except that `MIN` gives `MAX`.
        impl core::ops::Neg for $name {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self(self.0.saturating_neg())
            }
        }

        /// The shortest decimal that reads back as this value, unless a precision is given.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.inner(), f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

number! {
    /// A 16.16 number: from -32,768 to just under 32,768, in steps of 1/65,536.
    Fixed(i32), inner: I16F16, product: i64
}

number! {
    /// A 32.32 number: from -2³¹ to just under 2³¹, in steps of 2⁻³².
    Wide(i64), inner: I32F32, product: i128
}

const EXTRA_WIDE_BITS: u32 = Wide::FRACTION_BITS - Fixed::FRACTION_BITS;

impl Fixed {
    /// The same value as a [`Wide`]. Exact.
    #[inline]
    pub const fn to_wide(self) -> Wide {
        Wide((self.0 as i64) << EXTRA_WIDE_BITS)
    }
}

impl Wide {
    /// The nearest [`Fixed`], halves away from zero: within 0.5 of its ULP, or saturated.
    #[inline]
    pub const fn to_fixed(self) -> Fixed {
        Fixed(saturate!(round_off(self.0 as i128, EXTRA_WIDE_BITS) => i32))
    }
}

impl From<Fixed> for Wide {
    #[inline]
    fn from(value: Fixed) -> Self {
        value.to_wide()
    }
}
