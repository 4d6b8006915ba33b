//! A client's own clock, which has its own origin and may run fast or slow.

use fdsync_core::{Instant, micros};

const MILLION: u64 = 1_000_000;

pub(super) struct Clock {
    /// A true time, and what the clock read then.
    anchor: (Instant, Instant),
    /// How many microseconds it counts in a true second.
    speed: u64,
}

impl Clock {
    pub(super) fn new(now: Instant, reading: Instant) -> Self {
        Self { anchor: (now, reading), speed: MILLION }
    }

    pub(super) fn read(&self, now: Instant) -> Instant {
        self.anchor.1 + micros((now - self.anchor.0).as_micros() * self.speed / MILLION)
    }

    /// The first true time at which it shows `reading` or more.
    pub(super) fn when(&self, reading: Instant) -> Instant {
        let ahead = (reading - self.anchor.1).as_micros();
        self.anchor.0 + micros(ahead.saturating_mul(MILLION).div_ceil(self.speed))
    }

    pub(super) fn set(&mut self, now: Instant, reading: Instant) {
        self.anchor = (now, reading);
    }

    pub(super) fn set_drift(&mut self, now: Instant, ppm: i32) {
        assert!(u64::from(ppm.unsigned_abs()) < MILLION, "a clock cannot drift by {ppm} ppm");
        self.set(now, self.read(now));
        self.speed = MILLION.saturating_add_signed(ppm.into());
    }
}
