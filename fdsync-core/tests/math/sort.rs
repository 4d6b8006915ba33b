//! The heapless stable sort.

use std::cmp::Ordering;

use fdsync_core::math::{Rng, sort_by, sort_by_key};

#[test]
fn equal_keys_keep_their_order_as_in_the_standard_sort() {
    let mut rng = Rng::new(6);
    for length in (0..200).chain([5_000]) {
        for keys in [1, 2, 10, u32::MAX] {
            let mut items: Vec<_> = (0..length).map(|id| (rng.below(keys), id)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|&(key, _)| key);
            sort_by_key(&mut items, |&(key, _)| key);
            assert_eq!(items, expected);
        }
    }
}

#[test]
fn no_pattern_takes_more_than_n_log_n_comparisons_or_a_deep_stack() {
    const LOG_LENGTH: u32 = 16;
    const LENGTH: u32 = 1 << LOG_LENGTH;
    let patterns: [fn(u32) -> u32; 5] =
        [|n| n, |n| LENGTH - n, |n| n.min(LENGTH - n), |n| n % 100, u32::reverse_bits];
    let sort_all = move || {
        for pattern in patterns {
            let mut items: Vec<_> = (0..LENGTH).map(pattern).collect();
            let mut comparisons = 0;
            sort_by(&mut items, |a, b| {
                comparisons += 1;
                a.cmp(b)
            });
            assert!(items.is_sorted());
            assert!(comparisons <= 3 * LENGTH * LOG_LENGTH, "{comparisons}");
        }
    };
    let small_stack = std::thread::Builder::new().stack_size(32 * 1024);
    small_stack.spawn(sort_all).unwrap().join().unwrap();
}

#[test]
fn an_inconsistent_comparison_loses_no_item() {
    let mut rng = Rng::new(7);
    for length in (0..100).chain([5_000]) {
        for tenths_less in [1, 5, 9, 10] {
            let mut items: Vec<_> = (0..length).collect();
            sort_by(&mut items, |_, _| match rng.chance(tenths_less, 10) {
                true => Ordering::Less,
                false => Ordering::Greater,
            });
            items.sort_unstable();
            assert!(items.into_iter().eq(0..length));
        }
    }
}
