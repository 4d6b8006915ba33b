//! Pinned results. Changing one desyncs old and new builds of a game, and breaks its replays.

use std::array::from_fn;

use fdsync_core::math::{Angle, Fixed, Rng, Vec2, Vec3, Wide};
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use crate::samples::samples;

#[test]
fn a_seed_gives_its_pinned_draws() {
    let mut rng = Rng::new(42);
    assert_eq!(from_fn(|_| rng.next_u32()), [2017994959, 1799708798, 1653989247]);
    assert_eq!(rng.next_u64(), 1138768469637602099);
    assert_eq!(
        from_fn(|_| rng.below(3 << 30)),
        [1252800378, 174402855, 1761271015, 2221983136, 1655300418, 205591112]
    );
    assert_eq!(from_fn(|_| rng.range(-10..10)), [-2, 9, -1, -1]);
    assert_eq!(rng.between(-Fixed::ONE, Fixed::ONE).to_bits(), -1840);
    assert_eq!(from_fn(|_| rng.chance(1, 2)), [true, true, false, false]);
    assert_eq!(rng.angle().to_bits(), 3156451210);
    assert_eq!(rng.pick(b"abcde"), Some(&b'e'));
    let mut cards = [0, 1, 2, 3, 4, 5, 6, 7];
    rng.shuffle(&mut cards);
    assert_eq!(cards, [2, 4, 0, 3, 5, 7, 6, 1]);
}

fn digest(results: impl Iterator<Item = impl Serialize>) -> u64 {
    let mut hasher = Xxh3::new();
    for result in results {
        hasher.update(postcard::to_slice(&result, &mut [0; 128]).unwrap());
    }
    hasher.digest()
}

/// Many results lie within an error bound, and every build must choose the same one.
#[test]
fn approximations_give_their_pinned_bits() {
    let narrow = samples().map(|[a, b, c]| {
        let (angle, plane, space) = (Angle::from_radians(a), Vec2::new(b, c), Vec3::new(a, b, c));
        let trigonometry = (angle.sin(), angle.cos(), plane.angle(), angle * b);
        let vectors = (plane.rotate(angle), plane.normalize(), space.clamp_length(a));
        (a.exp(), space.length(), trigonometry, vectors)
    });
    let wide = samples().map(|[a, b]: [Wide; 2]| (a.exp(), a.sin_cos(), Wide::atan2(a, b)));
    assert_eq!([digest(narrow), digest(wide)], [1456754119571080445, 7654830952246237167]);
}
