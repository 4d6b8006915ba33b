//! A number that is no finer than it needs to be, so that it is cheap to send.

use serde::{Deserialize, Serialize};

use super::Fixed;

/// A multiple of one `STEPS`th. It encodes to one byte within 64 steps of zero, and to two within
/// 8,192.
///
/// It holds the rounded value itself, so a server and a client that predicts it have the same bits.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Quantized<const STEPS: u16>(i32);

impl<const STEPS: u16> Quantized<STEPS> {
    /// The nearest step.
    pub const fn new(value: Fixed) -> Self {
        const { assert!(STEPS > 0) };
        Self(((value.to_bits() as i64 * STEPS as i64 + (1 << 15)) >> 16) as i32)
    }

    /// Its value.
    pub const fn get(self) -> Fixed {
        Fixed::from_ratio(self.0, STEPS as i32)
    }

    /// As [`Fixed::lerp`], to the nearest step.
    pub const fn lerp(self, end: Self, t: Fixed) -> Self {
        Self::new(self.get().lerp(end.get(), t))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_rounded_once_and_then_stays() {
        for bits in (i32::MIN..i32::MAX).step_by(100_003) {
            let (value, rounded) =
                (Fixed::from_bits(bits), Quantized::<10>::new(Fixed::from_bits(bits)));
            assert!((rounded.get() - value).abs() <= Fixed::from_ratio(501, 10_000));
            assert_eq!(Quantized::new(rounded.get()), rounded);
        }
    }
}
