//! Sine and arctangent, interpolated in tables of 1 KiB that are computed at compile time.

use fixed::types::I68F60;

use super::rounding::round_off;

/// Fraction bits of a table's argument, and of a sine.
pub(super) const UNIT_BITS: u32 = 30;

const INDEX_BITS: u32 = 8;
const INTERVALS: i128 = 1 << INDEX_BITS;
const SERIES_BITS: u32 = I68F60::FRAC_NBITS;

/// Samples of a rising function, evenly spaced over `0..=1`.
pub(super) struct Table([u32; INTERVALS as usize + 1]);

macro_rules! tabulate {
    ($sample:ident) => {{
        let mut samples = [0; INTERVALS as usize + 1];
        let mut unfilled = samples.as_mut_slice();
        while let [earlier @ .., last] = unfilled {
            *last = $sample(earlier.len() as i128);
            unfilled = earlier;
        }
        Table(samples)
    }};
}

/// From a fraction of a quarter turn to its sine.
pub(super) static SINE: Table = tabulate!(sine_sample);

/// From a slope to the bits of its `Angle`.
pub(super) static ARCTANGENT: Table = tabulate!(arctangent_sample);

impl Table {
    /// The function at `argument / 2^UNIT_BITS`, which is at most 1.
    pub(super) fn at(&self, argument: u32) -> u32 {
        const BETWEEN_BITS: u32 = UNIT_BITS - INDEX_BITS;
        let between = u64::from(argument % (1 << BETWEEN_BITS));
        match self.0.get((argument >> BETWEEN_BITS) as usize..) {
            Some(&[low, high, ..]) => {
                low + ((u64::from(high - low) * between) >> BETWEEN_BITS) as u32
            }
            _ => {
                let [.., last] = self.0;
                last
            }
        }
    }
}

/// Taylor's series.
const fn sine_sample(index: i128) -> u32 {
    let radians = I68F60::FRAC_PI_2.to_bits() * index / INTERVALS;
    let square = (radians * radians) >> SERIES_BITS;
    let (mut sum, mut term, mut power) = (0, radians, 1);
    while term != 0 {
        sum += term;
        term = -((term * square) >> SERIES_BITS) / ((power + 1) * (power + 2));
        power += 2;
    }
    round_off(sum, SERIES_BITS - UNIT_BITS) as u32
}

/// Euler's series, which unlike Taylor's converges quickly at a slope of 1.
const fn arctangent_sample(index: i128) -> u32 {
    let hypotenuse_squared = INTERVALS * INTERVALS + index * index;
    let mut term = ((index * INTERVALS) << SERIES_BITS) / hypotenuse_squared;
    let (mut radians, mut even) = (0, 2);
    while term != 0 {
        radians += term;
        term = term * even * index * index / ((even + 1) * hypotenuse_squared);
        even += 2;
    }
    let half_steps = (radians << (u32::BITS + 1)) / I68F60::TAU.to_bits();
    round_off(half_steps, 1) as u32
}
