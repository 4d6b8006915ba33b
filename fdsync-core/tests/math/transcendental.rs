//! The exponential and the 32.32 trigonometry.

use fdsync_core::math::{Fixed, Rng, Wide, fixed, wide};

use crate::samples::{assert_within, fixed_error, samples, wide_error};

#[test]
fn wide_sin_and_cos_keep_their_bound_at_any_size() {
    let errors = samples().flat_map(|[radians]: [Wide; 1]| {
        // An `f64` cannot hold the argument, but it holds the whole part and the fraction.
        let whole = Wide::from_int(radians.floor_to_int());
        let (whole_sin, whole_cos) = whole.to_f64().sin_cos();
        let (rest_sin, rest_cos) = (radians - whole).to_f64().sin_cos();
        let (sin, cos) = radians.sin_cos();
        [
            wide_error(sin, whole_sin * rest_cos + whole_cos * rest_sin),
            wide_error(cos, whole_cos * rest_cos - whole_sin * rest_sin),
        ]
    });
    assert_within("Wide::sin_cos", 0.51, errors);
}

#[test]
fn wide_atan2_keeps_its_bound_at_any_slope() {
    let errors =
        samples().map(|[y, x]| wide_error(Wide::atan2(y, x), y.to_f64().atan2(x.to_f64())));
    assert_within("Wide::atan2", 0.51, errors);
}

#[test]
fn wide_exp_keeps_its_bound_or_saturates() {
    let mut rng = Rng::new(2);
    let in_range = (0..50_000).map(|_| Wide::from_bits(rng.next_u64() as i64 >> 26));
    let errors = in_range.chain(samples().map(|[a]| a)).map(|power| {
        let exact = power.to_f64().exp();
        wide_error(power.exp(), exact) / (0.5 + exact * 2f64.powi(32 - 48))
    });
    assert_within("Wide::exp, as a share of its bound", 1.0, errors);
    assert_eq!(wide!(21.488).exp(), Wide::MAX);
}

#[test]
fn fixed_exp_keeps_its_bound_or_saturates() {
    let in_range = (fixed!(-13).to_bits()..fixed!(11).to_bits()).step_by(13);
    let powers = in_range.map(Fixed::from_bits).chain(samples().map(|[a]| a));
    let errors = powers.map(|power| fixed_error(power.exp(), power.to_f64().exp()));
    assert_within("Fixed::exp", 0.51, errors);
}

#[test]
fn zero_gives_exact_answers() {
    assert_eq!(Wide::ZERO.sin(), Wide::ZERO);
    assert_eq!(Wide::ZERO.cos(), Wide::ONE);
    assert_eq!(Wide::ZERO.exp(), Wide::ONE);
    assert_eq!(Wide::atan2(Wide::ZERO, Wide::ZERO), Wide::ZERO);
}
