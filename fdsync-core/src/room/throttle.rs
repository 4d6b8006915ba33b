//! How fast a room takes one member's commits.
//!
//! Everyone gets all commits in one order, so a heavy writer could bury the others' under its own.
//! While any player is behind, each writer gets only a trickle, which a light one does not notice.

use crate::time::{Instant, Span, millis};

/// Bytes a second.
const TRICKLE: u32 = 2_000;
/// How far ahead of its rate a member may be.
const BURST: Span = millis(30);
/// What a commit counts for besides its bytes, as it adds to everyone's traffic.
const COMMIT_COST: u64 = 8;
const RETRY: Span = millis(10);

#[derive(Default)]
pub(super) struct Throttle {
    /// In millionths of a byte.
    debt: u64,
    bytes_per_sec: u32,
    refilled_at: Instant,
    is_holding_back: bool,
}

impl Throttle {
    pub(super) fn refill(&mut self, now: Instant, limit: u32, is_crowded: bool) {
        let rate = if is_crowded { TRICKLE } else { limit };
        self.debt = self.debt.saturating_sub(((now - self.refilled_at) * rate).as_micros());
        (self.bytes_per_sec, self.refilled_at, self.is_holding_back) = (rate, now, false);
    }

    pub(super) fn admits(&mut self, len: usize) -> bool {
        self.is_holding_back = self.debt > (BURST * self.bytes_per_sec).as_micros();
        if !self.is_holding_back {
            self.debt += (len as u64 + COMMIT_COST) * 1_000_000;
        }
        !self.is_holding_back
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.is_holding_back.then(|| self.refilled_at + RETRY)
    }
}
