//! Every function and operator of the core's math.

use core::ops::{Add, Div, Mul, Neg, Sub};

use fdsync_core::math::{
    Angle, Fixed, Quantized, Ray, Rng, Sphere, Vec2, Vec3, Wide, WideVec3, sort_by, sort_by_key,
};

use super::arguments::sweep;
use super::digest::log_digest;

macro_rules! sweeps {
    ([$($type:ident),*] $functions:tt) => { $(sweeps!($type $functions);)* };
    ($type:ident { $($function:ident $(by $trait:ident<$operand:ty>)?),* }) => {
        $(sweep(
            concat!(stringify!($type), "::", stringify!($function) $(, " by ", stringify!($operand))?),
            <$type $(as $trait<$operand>)?>::$function,
        );)*
    };
}

pub(crate) fn run() {
    sweeps!([Fixed, Wide, Vec2, Vec3, Angle] { add, sub, neg, mul by Mul<i32>, lerp });
    sweeps!([Fixed, Vec2, Vec3, Angle] { mul by Mul<Fixed> });
    sweeps!([Fixed, Wide, Vec2, Vec3] { div by Div<i32> });
    sweeps!([Fixed, Vec2, Vec3] { div by Div<Fixed> });

    sweeps!([Fixed, Wide] { from_int, from_ratio, floor_to_int, round_to_int, to_bits });
    sweeps!([Fixed, Wide] { abs, signum, min, max, clamp, sqrt, exp, to_f32, to_f64 });
    sweeps!(Fixed { from_bits, to_wide });
    sweep("Wide::from_bits", |value: Wide| Wide::from_bits(value.to_bits()));
    sweeps!(Wide { mul by Mul<Wide>, div by Div<Wide>, to_fixed, sin, cos, sin_cos, atan2 });

    sweeps!(WideVec3 { new, offset_from, lerp });
    sweep("WideVec3::moved_by", |point: WideVec3, offset: Vec3| point.moved_by(offset));

    sweeps!(Angle { from_turns, from_degrees, from_radians, to_turns, to_degrees, to_radians });
    sweep("Angle::from_bits", |bits: i32| Angle::from_bits(bits.cast_unsigned()));
    sweeps!(Angle { to_bits, sin, cos, atan2, shortest_to });

    sweeps!([Vec2, Vec3] { dot, cross, length, length_squared, distance, distance_squared });
    sweeps!([Vec2, Vec3] { new, normalize, clamp_length, to_f32 });
    sweeps!(Vec2 { from_angle, angle, perp, rotate });

    let quantized = Quantized::<100>::new;
    sweep("Quantized::new", quantized);
    sweep("Quantized::get", |value: Fixed| quantized(value).get());
    sweep("Quantized::lerp", |a: Fixed, b: Fixed, t: Fixed| quantized(a).lerp(quantized(b), t));
    sweep("Sphere::new", |centre: Vec2, radius: Fixed| {
        Sphere::new(centre, radius).touches(Sphere::new(Vec3::ZERO, Fixed::ONE))
    });
    sweep("Sphere::touches", |a: Vec3, b: Vec3, radius: Fixed| {
        Sphere::new(a, radius).touches(Sphere::new(b, Fixed::ONE))
    });
    let ray = |direction: Vec3| Ray::new(Vec3::ZERO, direction, Fixed::from_int(1000));
    sweep("Ray::new", |origin: Vec3, direction: Vec3, length: Fixed| {
        Ray::new(origin, direction, length).at(length)
    });
    sweep("Ray::at", |direction: Vec3, distance: Fixed| ray(direction).at(distance));
    sweep("Ray::hit", |direction: Vec3, centre: Vec3, radius: Fixed| {
        ray(direction).hit(Sphere::new(centre, radius))
    });
    sweep("Ray::first_hit", |a: Vec3, b: Vec3, radius: Fixed| {
        ray(a + b).first_hit([0, 1].into_iter().zip([a, b].map(|it| Sphere::new(it, radius))))
    });

    sweep_sort("sort_by_key", |items| sort_by_key(items, |&(key, _)| key));
    sweep_sort("sort_by", |items| sort_by(items, |a, b| b.0.cmp(&a.0)));
}

/// Many keys are equal, and each item carries its first place, so the order of ties shows.
fn sweep_sort(name: &str, sort: fn(&mut [(u8, u8)])) {
    let mut rng = Rng::new(1);
    log_digest(name, 500, |call| {
        let mut items: [[_; 32]; 6] = Default::default();
        let used = &mut items.as_flattened_mut()[..call as usize % 192];
        used.iter_mut().zip(0..).for_each(|(item, place)| *item = (rng.below(8) as u8, place));
        sort(used);
        items
    });
}
