//! Tells a server that has restarted from one that is only out of reach, long before the link would
//! time out. While the room is silent the client says hello, and looks at who answers.

use crate::link::Link;
use crate::time::{Instant, Span, millis};
use crate::wire::datagram::{Datagram, GateInfo};

/// The silence that is suspicious from a room that ticks, and from one that sends every 200 ms.
const LEAST_PATIENCE: Span = millis(100);
const MOST_PATIENCE: Span = millis(650);
const QUICKEST: Span = millis(40);

#[derive(Default)]
pub(super) struct RestartProbe {
    /// That of the link's handshake.
    gate: GateInfo,
    next: Instant,
    /// The usual wait for a packet.
    gap: Span,
    /// The silence that is suspicious after that.
    patience: Span,
}

impl RestartProbe {
    pub(super) fn new(gate: GateInfo) -> Self {
        Self { gate, next: Instant::ZERO, gap: Span::ZERO, patience: LEAST_PATIENCE }
    }

    #[inline]
    pub(super) fn note_packet(&mut self, gap: Span) {
        self.gap = self.gap - self.gap / 8 + gap.min(MOST_PATIENCE) / 8;
        self.patience = (self.gap * 3).max(LEAST_PATIENCE).min(MOST_PATIENCE);
    }

    #[inline]
    fn silent_from(&self, link: &Link) -> Instant {
        link.last_heard() + self.patience
    }

    #[inline]
    pub(super) fn is_silent(&self, now: Instant, link: &Link) -> bool {
        now >= self.silent_from(link)
    }

    #[inline]
    pub(super) fn due(&self, link: &Link) -> Instant {
        self.next.max(self.silent_from(link))
    }

    pub(super) fn note_sent(&mut self, now: Instant, link: &Link) {
        self.next = now + ((now - link.last_heard()) / 16).max(QUICKEST);
    }

    /// Anyone could forge the answer, so it counts only while the link is silent.
    pub(super) fn shows_restart(&self, now: Instant, link: &Link, datagram: &[u8]) -> bool {
        self.is_silent(now, link)
            && matches!(Datagram::parse(datagram), Some(Datagram::Challenge(_, _, it)) if it != self.gate)
    }
}
