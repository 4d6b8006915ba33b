//! Runs a randomised test on many seeds.

/// The seeds of a randomised test: the first `quick` of them, or those that `FDSYNC_SEEDS` names
/// as `FIRST..END`.
fn seeds(quick: u64) -> std::ops::Range<u64> {
    std::env::var("FDSYNC_SEEDS").map_or(0..quick, |range| {
        let (first, end) = range.split_once("..").expect("FDSYNC_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Runs `test` on every seed, and names all that fail, with a command that repeats the first.
pub fn for_seeds(quick: u64, test: fn(u64)) {
    let failed: Vec<_> =
        seeds(quick).filter(|&seed| std::panic::catch_unwind(|| test(seed)).is_err()).collect();
    if let Some(first) = failed.first() {
        let thread = std::thread::current();
        let (end, name) = (first + 1, thread.name().unwrap_or_default());
        panic!(
            "seeds {failed:?} fail: FDSYNC_SEEDS={first}..{end} cargo test -p fdsync-scenarios {name}"
        );
    }
}
