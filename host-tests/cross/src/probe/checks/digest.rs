//! Boils many results down to one line of the log.

use core::fmt::Display;

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Logs a hash of `count` results, each made from its number.
pub(super) fn log_digest<T: Serialize>(
    place: impl Display,
    count: u32,
    result: impl FnMut(u32) -> T,
) {
    let mut buffer = [0; 512];
    let hash = (0..count).map(result).fold(0, |hash, result| {
        xxh3_64_with_seed(
            postcard::to_slice(&result, &mut buffer).expect("results are small"),
            hash,
        )
    });
    fdsync_cross::log!("{place}: {hash:016x}");
}
