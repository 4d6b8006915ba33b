//! Angles and the 16.16 trigonometry.

use std::f64::consts::TAU;

use fdsync_core::math::{Angle, Fixed, Vec2, fixed};

use crate::samples::{angles, assert_within, fixed_error, radians, samples};

const STEPS_PER_TURN: f64 = (1u64 << 32) as f64;

fn degrees(whole: i32) -> Angle {
    Angle::from_degrees(Fixed::from_int(whole))
}

/// How many steps `got` is from `turns`, the short way.
fn steps_off(got: Angle, turns: f64) -> f64 {
    let off = f64::from(got.to_bits()) / STEPS_PER_TURN - turns.fract();
    (off - off.round()) * STEPS_PER_TURN
}

#[test]
fn sin_and_cos_keep_their_bound_around_the_circle() {
    let errors = angles().flat_map(|angle| {
        let (sin, cos) = radians(angle).sin_cos();
        [fixed_error(angle.sin(), sin), fixed_error(angle.cos(), cos)]
    });
    assert_within("Angle::sin, cos", 0.81, errors);
}

#[test]
fn sin_is_odd_and_cos_is_even() {
    for angle in angles() {
        assert_eq!((-angle).sin(), -angle.sin());
        assert_eq!((-angle).cos(), angle.cos());
    }
}

#[test]
fn quarter_turns_have_exact_sines() {
    let sines = [0, 90, 180, 270].map(|whole| degrees(whole).sin());
    assert_eq!(sines, [0, 1, 0, -1].map(Fixed::from_int));
}

#[test]
fn atan2_keeps_its_bound_at_any_slope() {
    let circle = angles().map(Vec2::from_angle).map(|v| [v.y, v.x]);
    let errors = circle.chain(samples()).map(|[y, x]| {
        let steps = steps_off(Angle::atan2(y, x), y.to_f64().atan2(x.to_f64()) / TAU);
        steps / STEPS_PER_TURN * TAU / Fixed::EPSILON.to_f64()
    });
    assert_within("Angle::atan2", 0.09, errors);
}

#[test]
fn atan2_is_exact_on_axes_and_diagonals() {
    let compass = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)];
    for size in [Fixed::EPSILON, Fixed::ONE, Fixed::MAX] {
        for (eighths, (x, y)) in (0..).zip(compass) {
            assert_eq!(Angle::atan2(size * y, size * x), degrees(45) * eighths);
        }
    }
    assert_eq!(Angle::atan2(Fixed::ZERO, Fixed::ZERO), Angle::ZERO);
}

#[test]
fn any_number_becomes_the_nearest_angle() {
    let errors = samples().flat_map(|[value]: [Fixed; 1]| {
        assert_eq!(steps_off(Angle::from_turns(value), value.to_f64()), 0.0);
        [
            steps_off(Angle::from_degrees(value), value.to_f64() / 360.0),
            steps_off(Angle::from_radians(value), value.to_f64() / TAU),
        ]
    });
    // The hundredth is for the reference, which is that coarse after thousands of turns.
    assert_within("Angle::from_degrees, from_radians, in steps", 0.51, errors);
}

#[test]
fn an_angle_reads_as_the_nearest_number_within_half_a_turn() {
    let errors = angles().flat_map(|angle| {
        let turns = f64::from(angle.to_bits().cast_signed()) / STEPS_PER_TURN;
        [
            fixed_error(angle.to_turns(), turns),
            fixed_error(angle.to_degrees(), turns * 360.0),
            fixed_error(angle.to_radians(), turns * TAU),
        ]
    });
    assert_within("Angle::to_turns, to_degrees, to_radians", 0.5, errors);
    assert_eq!(format!("{:?}", degrees(270)), "-90°");
}

#[test]
fn differences_and_lerp_go_the_short_way() {
    let (before, after) = (degrees(350), degrees(10));
    assert_eq!(before.shortest_to(after).to_degrees(), fixed!(20));
    assert_eq!(after.shortest_to(before).to_degrees(), fixed!(-20));
    assert_eq!(before.lerp(after, fixed!(0.75)).to_degrees(), fixed!(5));
    assert_eq!(after.lerp(before, fixed!(0.75)).to_degrees(), fixed!(-5));
}

#[test]
fn lerp_hits_both_ends_and_wraps_past_them() {
    let errors = samples().map(|[a, b, t]: [Fixed; 3]| {
        let [start, end] = [a, b].map(|value| Angle::from_bits(value.to_bits().cast_unsigned()));
        assert_eq!(start.lerp(end, Fixed::ZERO), start);
        assert_eq!(start.lerp(end, Fixed::ONE), end);
        let span = f64::from((end - start).to_bits().cast_signed()) / STEPS_PER_TURN;
        steps_off(start.lerp(end, t) - start, span * t.to_f64())
    });
    // The hundredth is for the reference here too.
    assert_within("Angle::lerp, in steps", 1.01, errors);
}
