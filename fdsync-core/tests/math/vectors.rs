//! Lengths, products and rotations.

use fdsync_core::math::{Angle, Fixed, Vec2, Vec3, Wide, fixed};

use crate::samples::{angles, assert_within, fixed_error, radians, samples};

fn saturated(bits: i128) -> Wide {
    Wide::from_bits(bits.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

fn bits(value: Fixed) -> i128 {
    value.to_bits().into()
}

macro_rules! vector_tests {
    ($module:ident, $vector:ident, $size:literal, $($axis:ident),+) => {
        mod $module {
            use super::*;

            fn vectors() -> impl Iterator<Item = $vector> {
                samples().map(|[$($axis),+]| $vector::new($($axis),+))
            }

            fn pairs() -> impl Iterator<Item = ($vector, $vector)> {
                samples::<Fixed, { 2 * $size }>().map(|components| {
                    let mut components = components.into_iter();
                    let mut next = || $vector { $($axis: components.next().unwrap()),+ };
                    (next(), next())
                })
            }

            fn exact_length(v: $vector) -> f64 {
                (0.0 $(+ v.$axis.to_f64().powi(2))+).sqrt()
            }

            /// The errors of `got` as `v` at `length`.
            fn scaling_errors(got: $vector, v: $vector, length: f64) -> [f64; $size] {
                let scale = if v == $vector::ZERO { 0.0 } else { length / exact_length(v) };
                [$(fixed_error(got.$axis, v.$axis.to_f64() * scale)),+]
            }

            fn name(function: &str) -> String {
                format!("{}::{function}", stringify!($vector))
            }

            #[test]
            fn operators_act_on_each_component() {
                for (a, b) in pairs() {
                    let (scale, whole) = (b.x, b.y.to_bits());
                    assert_eq!(a + b, $vector::new($(a.$axis + b.$axis),+));
                    assert_eq!(a - b, $vector::new($(a.$axis - b.$axis),+));
                    assert_eq!(-a, $vector::new($(-a.$axis),+));
                    assert_eq!(a * scale, $vector::new($(a.$axis * scale),+));
                    assert_eq!(a / whole, $vector::new($(a.$axis / whole),+));
                    assert_eq!(a.lerp(b, scale), $vector::new($(a.$axis.lerp(b.$axis, scale)),+));
                }
            }

            #[test]
            fn dot_and_squared_lengths_are_exact_or_saturate() {
                for (a, b) in pairs() {
                    assert_eq!(a.dot(b), saturated(0 $(+ bits(a.$axis) * bits(b.$axis))+));
                    assert_eq!(a.length_squared(), saturated(0 $(+ bits(a.$axis).pow(2))+));
                    let gap_squared = 0 $(+ (bits(a.$axis) - bits(b.$axis)).pow(2))+;
                    assert_eq!(a.distance_squared(b), saturated(gap_squared));
                }
            }

            #[test]
            fn length_and_distance_keep_their_bound_or_saturate() {
                let lengths = vectors().map(|v| fixed_error(v.length(), exact_length(v)));
                let distances =
                    pairs().map(|(a, b)| fixed_error(a.distance(b), exact_length(a - b)));
                assert_within(&name("length, distance"), 1.0, lengths.chain(distances));
            }

            #[test]
            fn normalize_keeps_the_direction_of_any_vector() {
                let errors = vectors().flat_map(|v| {
                    assert!(v.normalize().length_squared() <= Wide::ONE);
                    scaling_errors(v.normalize(), v, 1.0)
                });
                assert_within(&name("normalize"), 1.01, errors);
                assert_eq!($vector::ZERO.normalize(), $vector::ZERO);
            }

            #[test]
            fn clamp_length_shortens_only_what_is_too_long() {
                let errors = pairs().flat_map(|(v, $vector { x: max, .. })| {
                    let (got, limit) = (v.clamp_length(max), max.max(Fixed::ZERO).to_wide());
                    assert!(got.length_squared() <= limit * limit);
                    assert_eq!(got == v, v.length_squared() <= limit * limit);
                    let bound = 1.0 + limit.to_f64() * 2f64.powi(16 - 30);
                    let length = exact_length(v).min(limit.to_f64());
                    scaling_errors(got, v, length).map(|error| error / bound)
                });
                assert_within(&name("clamp_length, as a share of its bound"), 1.0, errors);
            }

            #[test]
            fn floats_for_drawing_come_in_axis_order() {
                for v in vectors() {
                    assert_eq!(v.to_f32(), [$(v.$axis.to_f32()),+]);
                }
            }
        }
    };
}

vector_tests!(plane, Vec2, 2, x, y);
vector_tests!(space, Vec3, 3, x, y, z);

#[test]
fn the_plane_cross_product_is_exact() {
    for [a, b, c, d] in samples() {
        let cross = Vec2::new(a, b).cross(Vec2::new(c, d));
        assert_eq!(i128::from(cross.to_bits()), bits(a) * bits(d) - bits(b) * bits(c));
    }
}

#[test]
fn the_space_cross_product_is_right_handed_and_keeps_its_bound() {
    let area = |a, b, c, d| (bits(a) * bits(b) - bits(c) * bits(d)) as f64 / 2f64.powi(32);
    let errors = samples().flat_map(|[ax, ay, az, bx, by, bz]| {
        let cross = Vec3::new(ax, ay, az).cross(Vec3::new(bx, by, bz));
        [
            fixed_error(cross.x, area(ay, bz, az, by)),
            fixed_error(cross.y, area(az, bx, ax, bz)),
            fixed_error(cross.z, area(ax, by, ay, bx)),
        ]
    });
    assert_within("Vec3::cross", 0.5, errors);
}

#[test]
fn rotate_keeps_its_bound_or_saturates() {
    let errors = angles().zip(samples::<Fixed, 2>().collect::<Vec<_>>().into_iter().cycle());
    let errors = errors.flat_map(|(angle, [x, y])| {
        let got = Vec2::new(x, y).rotate(angle);
        let (x, y, (sin, cos)) = (x.to_f64(), y.to_f64(), radians(angle).sin_cos());
        let bound = 0.5 + 5e-6 * x.hypot(y) / Fixed::EPSILON.to_f64();
        [
            fixed_error(got.x, x * cos - y * sin) / bound,
            fixed_error(got.y, x * sin + y * cos) / bound,
        ]
    });
    assert_within("Vec2::rotate, as a share of its bound", 1.0, errors);
}

#[test]
fn quarter_turns_rotate_exactly() {
    for v in samples().map(|[x, y]| Vec2::new(x, y)) {
        assert_eq!(v.rotate(Angle::ZERO), v);
        assert_eq!(v.rotate(Angle::QUARTER_TURN), v.perp());
        assert_eq!(v.rotate(Angle::HALF_TURN), -v);
    }
}

#[test]
fn a_direction_survives_a_trip_through_a_vector() {
    for angle in angles() {
        let drift = angle.shortest_to(Vec2::from_angle(angle).angle());
        assert!(drift.to_degrees().abs() < fixed!(0.001), "{angle:?}");
    }
}
