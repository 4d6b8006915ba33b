//! Keeps fields from delaying inputs while a match runs.
//!
//! The path's budget finds its limit by filling a queue, which inputs would wait in. So fields have
//! a rate of their own, which starts low, is spread evenly over the ticks, and gives way as soon as
//! round trips have grown by half a tick.

use crate::time::{Instant, Span, secs};

/// Half of a link of 256 kbit/s, in bytes a second.
const FIRST_RATE: u32 = 16_000;
const LEAST_RATE: u32 = 4_000;
const LEAST_PORTION: usize = 128;
/// What fields get even if inputs alone seem to fill the path, or they would never arrive.
const TRICKLE: u32 = 1_000;

pub(super) struct Background {
    /// Nothing while no inputs flow.
    tick: Option<Span>,
    bytes_per_sec: u32,
    paid_at: Instant,
    pub(super) starved_at: Instant,
    /// In this round the rate has held something back.
    is_limiting: bool,
    has_backed_off: bool,
}

impl Default for Background {
    fn default() -> Self {
        Self {
            tick: None,
            bytes_per_sec: FIRST_RATE,
            paid_at: Instant::ZERO,
            starved_at: Instant::ZERO,
            is_limiting: false,
            has_backed_off: false,
        }
    }
}

impl Background {
    pub(super) fn set_tick(&mut self, tick: Option<Span>) {
        self.tick = tick;
    }

    /// It is half a tick early, so that a packet which is going anyway is not just missed.
    pub(super) fn open_at(&self) -> Instant {
        let early = |tick| Instant::ZERO + (self.paid_at - Instant::ZERO - tick / 2);
        self.tick.map_or(Instant::ZERO, early)
    }

    /// The most for one packet.
    pub(super) fn portion(&self) -> usize {
        let per_tick = |tick: Span| (tick * self.bytes_per_sec).as_micros() / 1_000_000;
        self.tick.map_or(usize::MAX, |tick| (per_tick(tick) as usize).max(LEAST_PORTION))
    }

    pub(super) fn spend(&mut self, now: Instant, bytes: usize) {
        self.starved_at = self.starved_at.max(now + secs(bytes as u64) / TRICKLE);
        if let Some(tick) = self.tick {
            self.paid_at = self.paid_at.max(now) + secs(bytes as u64) / self.bytes_per_sec;
            self.is_limiting |= self.paid_at - now > tick * 3 / 4;
        }
    }

    /// `queue` is how much longer than on an empty path the quickest recent round trip took.
    pub(super) fn end_round(&mut self, elapsed: Span, queue: Span, jitter: Span, path_rate: u32) {
        let Some(tick) = self.tick else { return };
        let rate = u64::from(self.bytes_per_sec);
        let rate = if !core::mem::take(&mut self.is_limiting) {
            rate
        } else if queue > tick / 2 + jitter * 3 {
            self.has_backed_off = true;
            rate * 3 / 4
        } else if self.has_backed_off {
            rate + rate * elapsed.min(secs(1)).as_millis() / 4_000
        } else {
            rate + rate / 4
        };
        self.bytes_per_sec = (rate.min(path_rate.into()) as u32).max(LEAST_RATE);
    }
}
