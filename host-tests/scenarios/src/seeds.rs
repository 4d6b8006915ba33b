//! Runs a randomised test on many seeds.

/// The seeds of a randomised test: the first `quick` of them, or those that `FDSYNC_SEEDS` names
/// as `FIRST..END`.
fn seeds(quick: u64) -> std::ops::Range<u64> {
    std::env::var("FDSYNC_SEEDS").map_or(0..quick, |range| {
        let (first, end) = range.split_once("..").expect("FDSYNC_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Runs `test` on every seed, and names all that fail.
pub fn for_seeds(quick: u64, test: fn(u64)) {
    let failed: Vec<_> =
        seeds(quick).filter(|&seed| std::panic::catch_unwind(|| test(seed)).is_err()).collect();
    assert!(failed.is_empty(), "seeds {failed:?} fail; FDSYNC_SEEDS=FIRST..END repeats them");
}
