//! Calls a function of any signature on seeded arguments.

use fdsync_core::math::{Angle, Fixed, Rng, Vec2, Vec3, Wide, WideVec3};
use serde::Serialize;

use super::digest::log_digest;

/// Every combination of ten extremes for the first three numbers of a call.
const EXTREME_CALLS: u32 = 1000;
const RANDOM_CALLS: u32 = 4000;

#[derive(Clone, Copy, Debug)]
enum Size {
    Extreme,
    /// Within ±8.
    Ordinary,
    /// Spread evenly over orders of magnitude.
    Any,
}

pub(super) struct Source {
    size: Size,
    rng: Rng,
    /// The call's number, of which each extreme takes a digit.
    digits: u32,
}

impl Source {
    /// A signed number of `width` bits, half of them behind the point.
    fn bits(&mut self, width: u32) -> i64 {
        let (one, max) = (1 << (width / 2), i64::MAX >> (64 - width));
        match self.size {
            Size::Extreme => {
                let digit = self.digits % 10;
                self.digits = self.digits / 10 + self.rng.below(10) * (EXTREME_CALLS / 10);
                [0, 1, -1, one / 2, -one / 2, one, -one, max, -max, -max - 1][digit as usize]
            }
            Size::Ordinary => self.rng.next_u64().cast_signed() >> (60 - width / 2),
            Size::Any => self.rng.next_u64().cast_signed() >> (63 - self.rng.below(width)),
        }
    }
}

pub(super) trait Argument {
    fn draw(source: &mut Source) -> Self;
}

macro_rules! arguments {
    ($($type:ty: |$source:ident| $value:expr;)*) => {
        $(impl Argument for $type {
            fn draw($source: &mut Source) -> Self {
                $value
            }
        })*
    };
}

arguments! {
    i32: |source| source.bits(32) as i32;
    Fixed: |source| Fixed::from_bits(i32::draw(source));
    Wide: |source| Wide::from_bits(source.bits(64));
    Vec2: |source| Vec2::new(Fixed::draw(source), Fixed::draw(source));
    Vec3: |source| Vec3::new(Fixed::draw(source), Fixed::draw(source), Fixed::draw(source));
    WideVec3: |source| WideVec3::new(Wide::draw(source), Wide::draw(source), Wide::draw(source));
    Angle: |source| Angle::from_bits(match source.size {
        // Each eighth of a turn, where the tables are mirrored, and one step to either side.
        Size::Extreme => (source.rng.below(8) << 29).wrapping_add_signed(source.rng.range(-1..2)),
        Size::Ordinary => source.rng.next_u32(),
        Size::Any => i32::draw(source).cast_unsigned(),
    });
}

pub(super) trait Function<Arguments> {
    type Result: Serialize;

    fn call(&self, source: &mut Source) -> Self::Result;
}

macro_rules! function {
    ($($argument:ident)*) => {
        impl<F: Fn($($argument),*) -> R, R: Serialize, $($argument: Argument),*>
            Function<($($argument,)*)> for F
        {
            type Result = R;

            fn call(&self, source: &mut Source) -> R {
                self($($argument::draw(source)),*)
            }
        }
    };
}

function!(A);
function!(A B);
function!(A B C);

/// Logs one line for each size of argument.
pub(super) fn sweep<Arguments>(name: &str, function: impl Function<Arguments>) {
    let sizes = [Size::Extreme, Size::Ordinary, Size::Any];
    for (size, calls) in sizes.into_iter().zip([EXTREME_CALLS, RANDOM_CALLS, RANDOM_CALLS]) {
        let mut source = Source { size, rng: Rng::new(1), digits: 0 };
        log_digest(format_args!("{name} of {size:?} arguments"), calls, |call| {
            source.digits = call;
            function.call(&mut source)
        });
    }
}
