//! Numbers that give the same bits on every machine.
//!
//! Every operation is total: it saturates where it would overflow, has a stated answer where
//! mathematics has none, and is the same in debug and release. Error bounds are given in ULP,
//! the step between two neighbouring values: [`Fixed::EPSILON`] or [`Wide::EPSILON`].
//!
//! ```
//! use fdsync_core::math::{Angle, Fixed, Vec2, fixed};
//!
//! const SPEED: Fixed = fixed!(2.5);
//!
//! let heading = Angle::from_degrees(fixed!(90));
//! let position = Vec2::new(fixed!(10), fixed!(-0.25)) + Vec2::from_angle(heading) * SPEED;
//! assert_eq!(position, Vec2::new(fixed!(10), fixed!(2.25)));
//! ```

mod angle;
mod drawing;
mod literal;
mod number;
mod operators;
mod precise;
mod quantized;
mod random;
mod rounding;
mod shapes;
mod sort;
mod tables;
mod vector;
mod wide_vector;

pub use angle::Angle;
pub use number::{Fixed, Wide};
pub use quantized::Quantized;
pub use random::Rng;
pub use shapes::{Ray, Sphere};
pub use sort::{sort_by, sort_by_key};
pub use vector::{Vec2, Vec3};
pub use wide_vector::WideVec3;

#[doc(inline)]
pub use crate::{fixed, wide};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/math.md")]
struct ManualExamples;
