//! Between embassy's time and the core's.

use embassy_time::{Duration, Instant};

/// The present, for the calls of the core that take it.
pub fn now() -> fdsync_core::Instant {
    fdsync_core::Instant::from_micros(Instant::now().as_micros())
}

/// When to wake for a deadline. A `Duration` rounds up: on a coarse timer, waking early would spin.
pub(crate) fn alarm(deadline: Option<fdsync_core::Instant>) -> Instant {
    let since_boot = deadline.and_then(|at| Duration::try_from_micros(at.as_micros()));
    since_boot.map_or(Instant::MAX, |duration| Instant::MIN + duration)
}
