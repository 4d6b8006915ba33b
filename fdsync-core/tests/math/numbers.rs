//! The arithmetic of both number types against exact integers, which `f64` is too short for.

use fdsync_core::math::{Fixed, Wide, fixed, wide};

use crate::samples::{assert_within, fixed_error, samples};

macro_rules! arithmetic_tests {
    ($module:ident, $number:ident, $bits:ty, $literal:ident) => {
        mod $module {
            use super::*;

            const ONE: i128 = $number::ONE.to_bits() as i128;

            fn bits(number: $number) -> i128 {
                number.to_bits().into()
            }

            fn saturated(bits: i128) -> $number {
                $number::from_bits(bits.clamp(<$bits>::MIN.into(), <$bits>::MAX.into()) as $bits)
            }

            fn quotient(dividend: i128, divisor: i128) -> $number {
                let by_zero = dividend.signum() * i128::MAX;
                saturated(dividend.checked_div(divisor).unwrap_or(by_zero))
            }

            #[test]
            fn sums_and_signs_are_exact_or_saturate() {
                for [a, b] in samples::<$number, 2>() {
                    assert_eq!(a + b, saturated(bits(a) + bits(b)));
                    assert_eq!(a - b, saturated(bits(a) - bits(b)));
                    assert_eq!(-a, saturated(-bits(a)));
                    assert_eq!(a.abs(), saturated(bits(a).abs()));
                    assert_eq!(a.signum(), saturated(bits(a).signum() * ONE));
                }
            }

            #[test]
            fn products_and_quotients_round_toward_zero_or_saturate() {
                for [a, b] in samples::<$number, 2>() {
                    assert_eq!(a * b, quotient(bits(a) * bits(b), ONE), "{a} * {b}");
                    assert_eq!(a / b, quotient(bits(a) * ONE, bits(b)), "{a} / {b}");
                }
            }

            #[test]
            fn integer_operands_round_and_saturate_like_numbers() {
                let integers = samples::<Fixed, 2>().map(|pair| pair.map(Fixed::to_bits));
                for ([m, n], [a]) in integers.zip(samples::<$number, 1>()) {
                    let (long_m, long_n) = (i128::from(m), i128::from(n));
                    assert_eq!($number::from_int(m), saturated(long_m * ONE));
                    assert_eq!($number::from_ratio(m, n), quotient(long_m * ONE, long_n));
                    for a in [a, $number::MIN, $number::ZERO, $number::MAX] {
                        assert_eq!(a * n, saturated(bits(a) * long_n));
                        assert_eq!(a / n, quotient(bits(a), long_n));
                    }
                }
            }

            #[test]
            fn assigning_operators_update_in_place() {
                let mut value = $literal!(1.5);
                value += $literal!(2);
                value -= $literal!(0.5);
                value *= $literal!(2.5);
                value /= $literal!(-0.5);
                value *= 3;
                value /= 2;
                assert_eq!(value, $literal!(-22.5));
            }

            #[test]
            fn friction_brings_either_direction_to_rest() {
                for start in [$literal!(5), $literal!(-5)] {
                    let speed = (0..300).fold(start, |speed, _| speed * $literal!(0.9));
                    assert_eq!(speed, $number::ZERO);
                }
            }

            #[test]
            fn floor_goes_down_and_round_takes_halves_away_from_zero() {
                for [a] in samples::<$number, 1>() {
                    assert_eq!(i128::from(a.floor_to_int()), bits(a).div_euclid(ONE));
                    let nearest = (bits(a) + bits(a).signum() * ONE / 2) / ONE;
                    assert_eq!(i128::from(a.round_to_int()), nearest.min(i32::MAX.into()));
                }
            }

            #[test]
            fn clamp_gives_max_when_the_limits_cross() {
                for [a, min, max] in samples::<$number, 3>() {
                    let expected = if min <= max { Ord::clamp(a, min, max) } else { max };
                    assert_eq!(a.clamp(min, max), expected);
                }
            }

            #[test]
            fn sqrt_rounds_down_and_is_zero_below_zero() {
                for [a] in samples::<$number, 1>() {
                    assert_eq!(bits(a.sqrt()), (bits(a).max(0) * ONE).isqrt());
                }
            }

            #[test]
            fn lerp_hits_both_ends_and_saturates_only_its_result() {
                for [a, b, t] in samples::<$number, 3>() {
                    assert_eq!(a.lerp(b, $number::ZERO), a);
                    assert_eq!(a.lerp(b, $number::ONE), b);
                    let step = (bits(b) - bits(a)) * bits(t) / ONE;
                    assert_eq!(a.lerp(b, t), saturated(bits(a) + step));
                }
            }

            #[test]
            fn literals_take_the_nearest_value() {
                const TENTH: $number = $literal!(0.1);
                assert_eq!(bits(TENTH), (ONE + 5) / 10);
                assert_eq!($literal!(-0.1), -TENTH);
                assert_eq!($literal!(1_000), $number::from_int(1000));
                assert_eq!($literal!(2.5e2), $number::from_int(250));
                assert_eq!($literal!(3.14159265358979), $number::PI);
            }

            #[test]
            fn a_number_prints_in_decimal() {
                let value = $literal!(-12.3);
                assert_eq!(format!("{value} {value:?} {value:7.2}"), "-12.3 -12.3  -12.30");
            }

            #[test]
            fn a_number_serializes_as_its_bits() {
                for [a] in samples::<$number, 1>() {
                    let mut buffer = [0; 10];
                    let bytes = postcard::to_slice(&a, &mut buffer).unwrap();
                    assert_eq!(postcard::from_bytes(bytes), Ok(a.to_bits()));
                    assert_eq!(postcard::from_bytes(bytes), Ok(a));
                }
            }

            #[test]
            fn floats_for_drawing_are_the_nearest() {
                for [a] in samples::<$number, 1>() {
                    assert_eq!(a.to_f64(), bits(a) as f64 / ONE as f64);
                    assert_eq!(a.to_f32(), bits(a) as f32 / ONE as f32);
                }
            }
        }
    };
}

arithmetic_tests!(narrow, Fixed, i32, fixed);
arithmetic_tests!(wide, Wide, i64, wide);

#[test]
fn literals_reach_both_ends_of_the_range() {
    assert_eq!(fixed!(-32768), Fixed::MIN);
    assert_eq!(fixed!(32767.99998), Fixed::MAX);
    assert_eq!(wide!(-2147483648), Wide::MIN);
    assert_eq!(wide!(2147483647.9999999998), Wide::MAX);
}

#[test]
fn widening_is_exact() {
    for [a] in samples::<Fixed, 1>() {
        assert_eq!(Wide::from(a).to_f64(), a.to_f64());
    }
}

#[test]
fn narrowing_takes_the_nearest_value_or_saturates() {
    let errors = samples().map(|[a]: [Wide; 1]| fixed_error(a.to_fixed(), a.to_f64()));
    assert_within("Wide::to_fixed", 0.5, errors);
}

#[test]
fn fixed_arithmetic_is_within_one_ulp_of_f64() {
    let check = |name, error: fn([Fixed; 3], [f64; 3]) -> f64| {
        let errors = samples().map(|args| error(args, args.map(Fixed::to_f64)));
        assert_within(name, 1.0, errors);
    };
    check("Fixed *", |[a, b, _], [x, y, _]| fixed_error(a * b, x * y));
    check("Fixed /", |[a, b, _], [x, y, _]| fixed_error(a / b, if x == 0.0 { 0.0 } else { x / y }));
    check("Fixed::sqrt", |[a, ..], [x, ..]| fixed_error(a.sqrt(), x.max(0.0).sqrt()));
    check("Fixed::lerp", |[a, b, t], [x, y, z]| fixed_error(a.lerp(b, t), x + (y - x) * z));
}
