//! Drops the low bits of an intermediate result.

/// `value / 2^bits` to the nearest integer, halves away from zero so that negation commutes.
/// `bits` is at least 1.
#[inline]
pub(super) const fn round_off(value: i128, bits: u32) -> i128 {
    let half = 1 << (bits - 1);
    value.saturating_add(if value < 0 { half - 1 } else { half }) >> bits
}

/// Narrows an integer to the nearest value that the narrower type has.
macro_rules! saturate {
    ($value:expr => $narrow:ty) => {{
        let value = $value as i128;
        if value > <$narrow>::MAX as i128 {
            <$narrow>::MAX
        } else if value < <$narrow>::MIN as i128 {
            <$narrow>::MIN
        } else {
            value as $narrow
        }
    }};
}

pub(super) use saturate;
