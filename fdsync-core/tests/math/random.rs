//! Random numbers: in range, total and without bias.

use std::collections::BTreeMap;
use std::fmt::Debug;

use fdsync_core::math::{Fixed, Rng};

use crate::samples::samples;

const DRAWS: u32 = 60_000;

/// Each of `outcomes` turns up within four standard deviations of its share.
#[track_caller]
fn assert_even<T: Ord + Debug>(outcomes: usize, mut draw: impl FnMut(&mut Rng) -> T) {
    let mut rng = Rng::new(3);
    let mut counts = BTreeMap::new();
    for _ in 0..DRAWS {
        *counts.entry(draw(&mut rng)).or_insert(0.0) += 1.0;
    }
    let share = f64::from(DRAWS) / outcomes as f64;
    let is_even = |count: &f64| (count - share).abs() < 4.0 * share.sqrt();
    assert_eq!(counts.len(), outcomes, "{counts:?}");
    assert!(counts.values().all(is_even), "{counts:?}");
}

#[test]
fn a_huge_limit_favours_no_value() {
    // A remainder would double the first third, and a bare product every third value.
    const THIRD: u32 = 1 << 30;
    assert_even(3, |rng| rng.below(3 * THIRD) / THIRD);
    assert_even(3, |rng| rng.below(3 * THIRD) % 3);
}

#[test]
fn ranges_picks_and_angles_are_even() {
    assert_even(7, |rng| rng.range(-3..4));
    assert_even(4, |rng| rng.range(i32::MIN..i32::MAX) >> 30);
    assert_even(5, |rng| rng.between(Fixed::ZERO, Fixed::from_int(5)).floor_to_int());
    assert_even(3, |rng| rng.pick(&['a', 'b', 'c']));
    assert_even(8, |rng| rng.angle().to_bits() >> 29);
}

#[test]
fn a_shuffle_gives_every_order_equally_often() {
    assert_even(24, |rng| {
        let mut cards = [1, 2, 3, 4];
        rng.shuffle(&mut cards);
        cards
    });
}

#[test]
fn neighbouring_seeds_start_unrelated() {
    let mut seed = 0;
    assert_even(16, |_| {
        seed += 1;
        [seed, seed + 1].map(|seed| Rng::new(seed).below(4))
    });
}

#[test]
fn a_draw_is_in_its_range_or_is_the_start_of_an_empty_one() {
    let mut rng = Rng::new(4);
    for [start, end] in samples() {
        let drawn = rng.between(start, end);
        assert!(drawn == start || (start..end).contains(&drawn));
    }
    assert_eq!(rng.below(0), 0);
    assert_eq!(rng.pick::<u8>(&[]), None);
    rng.shuffle::<u8>(&mut []);
}

#[test]
fn a_chance_comes_true_in_proportion() {
    let mut rng = Rng::new(5);
    let mut hits = |n, d| (0..DRAWS).filter(|_| rng.chance(n, d)).count();
    assert!((17_500..18_500).contains(&hits(3, 10)));
    assert_eq!([hits(0, 10), hits(1, 0), hits(0, 0)], [0; 3]);
    assert_eq!([hits(10, 10), hits(u32::MAX, 1)], [DRAWS as usize; 2]);
}

#[test]
fn a_generator_that_was_serialized_goes_on_with_the_same_draws() {
    let mut rng = Rng::new(7);
    rng.next_u32();
    let mut buffer = [0; 20];
    let mut copy: Rng =
        postcard::from_bytes(postcard::to_slice(&rng, &mut buffer).unwrap()).unwrap();
    assert_eq!(copy, rng);
    assert_eq!([copy.next_u64(), copy.next_u64()], [rng.next_u64(), rng.next_u64()]);
}
