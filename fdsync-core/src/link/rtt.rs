//! The round-trip time: its average, its jitter and its percentiles.

use crate::samples::Samples;
use crate::time::{Span, micros, millis};

/// Percentiles are kept in this unit, which makes 6.5 s fit in 16 bits.
const UNIT_MICROS: u64 = 100;

#[derive(Default)]
pub(crate) struct Rtt {
    count: u32,
    smoothed: Span,
    jitter: Span,
    latest: Span,
    samples: Samples<64>,
}

impl Rtt {
    /// Starts from what the handshake suggests, which the first real sample replaces.
    pub(super) fn guessed(round_trip: Span) -> Self {
        Self { smoothed: round_trip, ..Self::default() }
    }

    pub(super) fn record(&mut self, sample: Span) {
        self.count = self.count.saturating_add(1);
        let blend = |average: Span, new: Span, weight: u32| (average * (weight - 1) + new) / weight;
        self.smoothed = blend(self.smoothed, sample, self.count.min(16));
        if self.count > 1 {
            // Taken between neighbours, so that a queue that builds up does not pass for jitter.
            self.jitter =
                blend(self.jitter, sample.abs_diff(self.latest), (self.count - 1).min(32));
        }
        self.latest = sample;
        self.samples.record(sample.as_micros() / UNIT_MICROS);
    }

    pub(crate) fn smoothed(&self) -> Span {
        self.smoothed
    }

    pub(super) fn is_settled(&self) -> bool {
        self.count >= 32
    }

    pub(crate) fn jitter(&self) -> Span {
        self.jitter
    }

    /// After this long an answer is overdue.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn timeout(&self) -> Span {
        self.smoothed().max(self.latest) + self.jitter * 2 + millis(10)
    }

    pub(crate) fn percentile(&self, percent: usize) -> Span {
        micros(u64::from(self.samples.percentile(percent)) * UNIT_MICROS)
    }
}
