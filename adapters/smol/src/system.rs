//! The operating system's clocks and randomness.

use std::sync::LazyLock;
use std::time::{self, Duration, SystemTime};

use fdsync_core::Instant;

use crate::Error;

static ORIGIN: LazyLock<time::Instant> = LazyLock::new(time::Instant::now);

/// The time on the monotonic clock that all sessions and servers of this process run on.
pub fn now() -> Instant {
    Instant::ZERO + ORIGIN.elapsed().into()
}

/// How long it is until `deadline`; zero if it has passed.
pub(crate) fn until(deadline: Instant) -> Duration {
    (deadline - now()).into()
}

pub(crate) fn unix_secs() -> Option<u64> {
    SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs())
}

pub(crate) fn entropy() -> Result<[u8; 32], Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|cause| Error::System(std::io::Error::other(cause)))?;
    Ok(bytes)
}
