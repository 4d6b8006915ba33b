//! Vectors of 16.16 numbers.
//!
//! The product of two components' bits is exactly the bits of a `Wide`, so lengths and products
//! lose nothing on the way, and none of them needs a 32.32 division.

use serde::{Deserialize, Serialize};

use super::operators::operator;
use super::rounding::{round_off, saturate};
use super::tables::UNIT_BITS;
use super::{Angle, Fixed, Wide};

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident { $($axis:ident),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name {
            $(
                #[doc = concat!("The component along the ", stringify!($axis), " axis.")]
                pub $axis: Fixed,
            )+
        }

        impl $name {
            /// The origin.
            pub const ZERO: Self = Self { $($axis: Fixed::ZERO),+ };

            /// The vector with these components.
            #[inline]
            pub const fn new($($axis: Fixed),+) -> Self {
                Self { $($axis),+ }
            }

            /// The dot product. Exact, or saturated.
            #[inline]
            pub fn dot(self, other: Self) -> Wide {
                let sum = 0 $(+ i128::from(product(self.$axis, other.$axis)))+;
                Wide::from_bits(saturate!(sum => i64))
            }

            /// The square of the length. Exact up to a length of 46,340, then saturated.
            #[inline]
            pub fn length_squared(self) -> Wide {
                self.dot(self)
            }

            /// The square of the distance. Exact up to a distance of 46,340, then saturated.
            #[inline]
            pub fn distance_squared(self, other: Self) -> Wide {
                let gaps = [$(self.$axis.to_bits().abs_diff(other.$axis.to_bits())),+];
                Wide::from_bits(sum_of_squares(gaps).try_into().unwrap_or(i64::MAX))
            }

            /// The length, rounded down: within 1 ULP, or saturated.
            pub fn length(self) -> Fixed {
                self.distance(Self::ZERO)
            }

            /// The distance, rounded down: within 1 ULP, or saturated.
            pub fn distance(self, other: Self) -> Fixed {
                let root = self.distance_squared(other).to_bits().unsigned_abs().isqrt();
                Fixed::from_bits(root.try_into().unwrap_or(i32::MAX))
            }

            /// The same direction at length 1, and never longer. Zero stays zero.
            ///
            /// Each component is within 1.01 ULP, however short or long the vector was.
            #[must_use]
            pub fn normalize(self) -> Self {
                self.with_length(Fixed::ONE)
            }

            /// This vector, shortened to `max` if it is longer. A negative `max` counts as zero.
            ///
            /// The result is never longer than `max`. Each component is within 1 ULP plus 2⁻³⁰
            /// of `max`.
            #[must_use]
            pub fn clamp_length(self, max: Fixed) -> Self {
                let max = max.max(Fixed::ZERO);
                if self.length_squared().to_bits() > product(max, max) {
                    self.with_length(max)
                } else {
                    self
                }
            }

            /// [`Fixed::lerp`] on each component: within 1 ULP, and exact at 0 and 1.
            #[inline]
            #[must_use]
            pub const fn lerp(self, end: Self, t: Fixed) -> Self {
                Self { $($axis: self.$axis.lerp(end.$axis, t)),+ }
            }

            fn with_length(self, length: Fixed) -> Self {
                let [$($axis),+] = rescale([$(self.$axis),+], length);
                Self { $($axis),+ }
            }
        }

        operator!($name + $name, "Exact, or saturated.", |a, b| Self {
            $($axis: a.$axis + b.$axis),+
        });
        operator!($name - $name, "Exact, or saturated.", |a, b| Self {
            $($axis: a.$axis - b.$axis),+
        });
        vector!(@scale $name { $($axis),+ } by Fixed);
        vector!(@scale $name { $($axis),+ } by i32);

        /// Negates each component.
        impl core::ops::Neg for $name {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self { $($axis: -self.$axis),+ }
            }
        }
    };
    (@scale $name:ident { $($axis:ident),+ } by $scalar:ty) => {
        operator!($name * $scalar, "Multiplies each component.", |a, b| Self {
            $($axis: a.$axis * b),+
        });
        operator!($name / $scalar, "Divides each component.", |a, b| Self {
            $($axis: a.$axis / b),+
        });
    };
}

vector! {
    /// A point or a displacement in the plane.
    Vec2 { x, y }
}

vector! {
    /// A point or a displacement in space.
    Vec3 { x, y, z }
}

impl Vec2 {
    /// The unit vector in this direction, each component within 0.81 ULP.
    pub fn from_angle(angle: Angle) -> Self {
        Self::new(angle.cos(), angle.sin())
    }

    /// The direction, as [`Angle::atan2`] gives it. The zero vector gives zero.
    pub fn angle(self) -> Angle {
        Angle::atan2(self.y, self.x)
    }

    /// The z of the cross product: positive if `other` is on the side of [`Self::perp`]. Exact.
    #[inline]
    pub fn cross(self, other: Self) -> Wide {
        Wide::from_bits(product(self.x, other.y) - product(self.y, other.x))
    }

    /// This vector turned a quarter turn, from the x axis toward the y axis. Exact, or saturated.
    #[inline]
    #[must_use]
    pub fn perp(self) -> Self {
        Self::new(-self.y, self.x)
    }

    /// This vector turned by `angle`, from the x axis toward the y axis.
    ///
    /// Each component is within 0.5 ULP plus 5 millionths of the length, or saturated. Quarter
    /// turns are exact.
    #[must_use]
    pub fn rotate(self, angle: Angle) -> Self {
        let sin = i64::from(angle.unrounded_sin());
        let cos = i64::from((angle + Angle::QUARTER_TURN).unrounded_sin());
        let (x, y) = (i64::from(self.x.to_bits()), i64::from(self.y.to_bits()));
        let nearest =
            |sum: i64| Fixed::from_bits(saturate!(round_off(sum.into(), UNIT_BITS) => i32));
        Self::new(nearest(x * cos - y * sin), nearest(x * sin + y * cos))
    }
}

impl Vec3 {
    /// The right-handed cross product. Each component is within 0.5 ULP, or saturated.
    #[must_use]
    pub fn cross(self, other: Self) -> Self {
        let area = |a, b, c, d| Vec2::new(a, b).cross(Vec2::new(c, d)).to_fixed();
        Self::new(
            area(self.y, self.z, other.y, other.z),
            area(self.z, self.x, other.z, other.x),
            area(self.x, self.y, other.x, other.y),
        )
    }
}

/// The exact product, as the bits of a `Wide`.
#[inline]
fn product(a: Fixed, b: Fixed) -> i64 {
    i64::from(a.to_bits()) * i64::from(b.to_bits())
}

fn sum_of_squares<const N: usize>(sizes: [u32; N]) -> u64 {
    let squares = sizes.into_iter().map(|size| u64::from(size).pow(2));
    squares.fold(0, u64::saturating_add)
}

/// The same direction at `length`, which is not negative.
fn rescale<const N: usize>(components: [Fixed; N], length: Fixed) -> [Fixed; N] {
    let sizes = components.map(|component| component.to_bits().unsigned_abs());
    let used_bits = sizes.into_iter().fold(0, |used, size| used | size);
    // Scaled up first, a short vector keeps its direction as well as a long one.
    let headroom = used_bits.leading_zeros().saturating_sub(1);
    let squared = sum_of_squares(sizes.map(|size| size << headroom));
    let Some(just_under) = squared.checked_sub(1) else {
        return components;
    };
    // Rounded up, so that the result is never too long.
    let old_length = just_under.isqrt().cast_signed() + 1;
    components.map(|component| {
        let scaled_up = Fixed::from_bits(component.to_bits() << headroom);
        Fixed::from_bits((product(scaled_up, length) / old_length) as i32)
    })
}
