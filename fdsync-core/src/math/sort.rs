//! A stable merge sort that needs no heap.
//!
//! `core` has only an unstable sort, whose order of equal items may change with the compiler's
//! version or the width of a pointer.

use core::cmp::Ordering;

/// Sorts by a key, keeping items with equal keys in their order. See [`sort_by`].
pub fn sort_by_key<T, K: Ord>(items: &mut [T], mut key: impl FnMut(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

/// Sorts in place, keeping equal items in their order.
///
/// Takes O(n log n) comparisons, O(n log² n) swaps and O(log n) stack. An inconsistent `compare`
/// leaves the items in some order that is the same on every machine, and does not panic.
pub fn sort_by<T>(items: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
    sort(items, &mut |a, b| compare(a, b).is_lt());
}

fn sort<T>(items: &mut [T], less: &mut impl FnMut(&T, &T) -> bool) {
    if items.len() > 1 {
        let middle = items.len() / 2;
        let (left, right) = items.split_at_mut(middle);
        sort(left, less);
        sort(right, less);
        merge(items, middle, less);
    }
}

/// Merges the sorted runs before and after `middle`.
///
/// Moves the median of the longer run to its final place, which leaves a merge on each side of
/// it. Whatever `less` answers, each has at most three quarters of the items.
fn merge<T>(items: &mut [T], middle: usize, less: &mut impl FnMut(&T, &T) -> bool) {
    let (left, right) = items.split_at(middle);
    match (left.last(), right.first()) {
        (Some(last), Some(first)) if less(first, last) => {}
        _ => return,
    }

    // How many items of each run go before the pivot. Ties go to the left run.
    let pivot_is_left = left.len() >= right.len();
    let longer = if pivot_is_left { left } else { right };
    let half = longer.len() / 2;
    let Some(pivot) = longer.get(half) else {
        return;
    };
    let (from_left, from_right) = if pivot_is_left {
        (half, count_leading(right, |item| less(item, pivot)))
    } else {
        (count_leading(left, |item| !less(pivot, item)), half)
    };

    let crossing_end = middle + from_right + usize::from(!pivot_is_left);
    if let Some(crossing) = items.get_mut(from_left..crossing_end) {
        rotate_left(crossing, middle - from_left);
    }
    if let (before, [_pivot, after @ ..]) = items.split_at_mut(from_left + from_right) {
        merge(before, from_left, less);
        merge(after, middle - from_left - usize::from(pivot_is_left), less);
    }
}

/// A binary search of our own: what `core`'s finds among inconsistent answers is unspecified.
fn count_leading<T>(items: &[T], mut leads: impl FnMut(&T) -> bool) -> usize {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let probe = low.midpoint(high);
        if items.get(probe).is_some_and(&mut leads) {
            low = probe + 1;
        } else {
            high = probe;
        }
    }
    low
}

/// By reversals, since `core`'s rotation puts a buffer on the stack.
fn rotate_left<T>(items: &mut [T], places: usize) {
    let (front, back) = items.split_at_mut(places);
    front.reverse();
    back.reverse();
    items.reverse();
}
