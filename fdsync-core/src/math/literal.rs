//! Decimal literals, read from their source text at compile time so that no float is involved.

/// The [`Fixed`](crate::math::Fixed) nearest to a decimal literal, as a constant.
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

/// The [`Wide`](crate::math::Wide) nearest to a decimal literal, as a constant.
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
