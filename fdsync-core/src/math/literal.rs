//! Decimal literals, read from their source text at compile time so that no float is involved.

use fixed::types::{U16F16, U32F32};

use super::{Fixed, Wide};

/// The [`Fixed`] nearest to a decimal literal, as a constant.
///
/// ```
/// use fdsync_core::math::{Fixed, fixed};
///
/// const GRAVITY: Fixed = fixed!(-0.25);
/// assert_eq!(GRAVITY, Fixed::from_ratio(-1, 4));
/// ```
///
/// A literal that is out of range does not compile:
///
/// ```compile_fail,E0080
/// let too_far = fdsync_core::math::fixed!(32768);
/// ```
#[macro_export]
macro_rules! fixed {
    ($value:literal) => {{
        const VALUE: $crate::math::Fixed =
            $crate::math::Fixed::__from_literal(::core::stringify!($value));
        VALUE
    }};
}

/// The [`Wide`] nearest to a decimal literal, as a constant.
///
/// ```
/// use fdsync_core::math::{Wide, wide};
///
/// const REACH_SQUARED: Wide = wide!(250_000);
/// assert_eq!(REACH_SQUARED.sqrt(), wide!(500));
/// ```
///
/// A literal that is out of range does not compile:
///
/// ```compile_fail,E0080
/// let too_far = fdsync_core::math::wide!(2_147_483_648);
/// ```
#[macro_export]
macro_rules! wide {
    ($value:literal) => {{
        const VALUE: $crate::math::Wide =
            $crate::math::Wide::__from_literal(::core::stringify!($value));
        VALUE
    }};
}

macro_rules! parse_literal {
    ($name:ident, magnitude: $magnitude:ty) => {
        impl $name {
            /// For the literal macro, which runs it at compile time, where a panic is an error.
            #[doc(hidden)]
            pub const fn __from_literal(text: &str) -> Self {
                let zero = Self::ZERO.inner();
                let (value, overflowed) = match text.as_bytes() {
                    // Inside another macro, `stringify!` puts a space after the sign.
                    [b'-', ..] => {
                        let digits = text.split_at(1).1.trim_ascii_start();
                        zero.overflowing_sub_unsigned(<$magnitude>::lit(digits))
                    }
                    _ => zero.overflowing_add_unsigned(<$magnitude>::lit(text)),
                };
                assert!(!overflowed, "the literal is out of range");
                Self::from_bits(value.to_bits())
            }
        }
    };
}

parse_literal!(Fixed, magnitude: U16F16);
parse_literal!(Wide, magnitude: U32F32);
