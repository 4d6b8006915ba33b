//! Tells a server that has restarted from one that is only out of reach, long before the link would
//! time out. While the room is silent the client says hello, and looks at who answers.

use crate::link::Link;
use crate::time::{Instant, Span, millis};
use crate::wire::datagram::{Datagram, GateInfo};

/// A room sends at least every 200 ms.
const SUSPICIOUS_SILENCE: Span = millis(250);
const QUICKEST: Span = millis(40);

#[derive(Default)]
pub(super) struct RestartProbe {
    /// That of the link's handshake.
    gate: GateInfo,
    next: Instant,
}

pub(super) fn is_silent(now: Instant, link: &Link) -> bool {
    now >= link.last_heard() + SUSPICIOUS_SILENCE
}

impl RestartProbe {
    pub(super) fn new(gate: GateInfo) -> Self {
        Self { gate, next: Instant::ZERO }
    }

    #[inline]
    pub(super) fn due(&self, link: &Link) -> Instant {
        self.next.max(link.last_heard() + SUSPICIOUS_SILENCE)
    }

    pub(super) fn note_sent(&mut self, now: Instant, link: &Link) {
        self.next = now + ((now - link.last_heard()) / 16).max(QUICKEST);
    }

    /// Anyone could forge the answer, so it counts only while the link is silent.
    pub(super) fn shows_restart(&self, now: Instant, link: &Link, datagram: &[u8]) -> bool {
        is_silent(now, link)
            && matches!(Datagram::parse(datagram), Some(Datagram::Challenge(_, _, it)) if it != self.gate)
    }
}
