//! Seeded arguments that include the extremes, and the check of an error bound.

use fdsync_core::math::{Angle, Fixed, Rng, Wide};

const RANDOM_SAMPLES: usize = 50_000;

pub(crate) trait Sample: Copy {
    fn extremes() -> Vec<Self>;
    /// Spread evenly over orders of magnitude.
    fn random(rng: &mut Rng) -> Self;
}

macro_rules! sample_number {
    ($number:ident, $bits:ty) => {
        impl Sample for $number {
            fn extremes() -> Vec<Self> {
                let sizes = [Self::EPSILON, Self::HALF, Self::ONE, Self::MAX];
                [sizes, sizes.map(|size| -size)]
                    .concat()
                    .into_iter()
                    .chain([Self::ZERO, Self::MIN])
                    .collect()
            }

            fn random(rng: &mut Rng) -> Self {
                Self::from_bits(rng.next_u64() as $bits >> rng.below(<$bits>::BITS))
            }
        }
    };
}

sample_number!(Fixed, i32);
sample_number!(Wide, i64);

/// Every combination of extremes, then random ones.
pub(crate) fn samples<T: Sample, const N: usize>() -> impl Iterator<Item = [T; N]> {
    let extremes = T::extremes();
    let base = extremes.len();
    let combinations = (0..base.pow(N as u32)).map(move |index| {
        std::array::from_fn(|digit| extremes[index / base.pow(digit as u32) % base])
    });
    let mut rng = Rng::new(1);
    let random = (0..RANDOM_SAMPLES).map(move |_| std::array::from_fn(|_| T::random(&mut rng)));
    combinations.chain(random)
}

/// Both sides of every eighth of a turn, then a sweep of the circle.
pub(crate) fn angles() -> impl Iterator<Item = Angle> + Clone {
    let eighths = (0..8u32).flat_map(|n| [-1, 0, 1].map(|by| (n << 29).wrapping_add_signed(by)));
    let sweep = (0..=u32::MAX).step_by(4099);
    eighths.chain(sweep).map(Angle::from_bits)
}

pub(crate) fn radians(angle: Angle) -> f64 {
    f64::from(angle.to_bits().cast_signed()) / 2f64.powi(32) * std::f64::consts::TAU
}

/// How many ULP `got` is from `exact`, once that is saturated.
pub(crate) fn fixed_error(got: Fixed, exact: f64) -> f64 {
    let exact = exact.clamp(Fixed::MIN.to_f64(), Fixed::MAX.to_f64());
    (got.to_f64() - exact).abs() / Fixed::EPSILON.to_f64()
}

/// How many ULP `got` is from `exact`, once that is saturated.
pub(crate) fn wide_error(got: Wide, exact: f64) -> f64 {
    let exact = exact.clamp(Wide::MIN.to_f64(), Wide::MAX.to_f64());
    (got.to_f64() - exact).abs() / Wide::EPSILON.to_f64()
}

#[track_caller]
pub(crate) fn assert_within(name: &str, bound: f64, errors: impl Iterator<Item = f64>) {
    // A NaN counts as the worst.
    let worst = errors.map(f64::abs).max_by(f64::total_cmp).unwrap();
    println!("{name}: worst {worst:.4}, bound {bound}");
    assert!(worst <= bound, "{name}: {worst} is above {bound}");
}
