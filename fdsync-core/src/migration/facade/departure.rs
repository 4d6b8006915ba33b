//! How a session leaves: with a goodbye, a handover, or by closing its room.

use super::Migration;
use crate::disconnect::Disconnect;
use crate::link::LINGER;
use crate::time::{Instant, Span, secs};

/// The longest that a host who leaves waits for its last writes.
const HANDOVER_PATIENCE: Span = secs(2);
/// And then for followers who answer and lack some of its log. Without that nobody may succeed it.
const REPLICATION_PATIENCE: Span = secs(20);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Departure {
    Staying,
    Asked,
    Suspending {
        until: Instant,
    },
    Closing {
        until: Instant,
    },
    /// It has appended its last record, and tells those who have yet to hear.
    Lingering {
        until: Instant,
    },
    Gone,
}

impl Migration {
    /// Ends its part. A host hands the room over, or closes it if there is nobody to take it. Call
    /// it once the client has left, and drive it until it [is done](Self::is_done).
    pub fn leave(&mut self) {
        if self.departure == Departure::Staying {
            self.departure = Departure::Asked;
        }
    }

    /// Whether it has left, and has nothing more to send.
    pub fn is_done(&self) -> bool {
        self.departure == Departure::Gone && self.node.is_quiet()
    }

    pub(super) fn begin_departure(&mut self, now: Instant) {
        let until = now + HANDOVER_PATIENCE;
        self.departure = match &mut self.held {
            Some(held) if !held.host.is_closed() && self.node.has_followers() => {
                held.host.suspend(now);
                held.has_final_journal = Some(false);
                Departure::Suspending { until }
            }
            Some(held) => {
                held.host.close_with(now, Disconnect::Closed);
                Departure::Closing { until: until + LINGER }
            }
            None => {
                self.node.leave();
                Departure::Gone
            }
        };
    }

    pub(super) fn go_on_departing(&mut self, now: Instant) {
        let Some(held) = &mut self.held else { return };
        match self.departure {
            Departure::Suspending { until } => {
                match self.node.successor(now) {
                    Some(to) if now >= until || held.is_in_log() => self.node.hand_over(now, to),
                    // To the others it has died.
                    None if now >= until => {}
                    _ => return,
                }
                held.host.set_lease(self.node.election().lease());
                self.departure = Departure::Lingering { until: now + REPLICATION_PATIENCE };
            }
            Departure::Closing { until } if now >= until || held.is_flushed() => {
                self.node.hand_over(now, self.node.election().id());
                self.departure = Departure::Lingering { until: now + HANDOVER_PATIENCE };
            }
            Departure::Lingering { until } if now >= until || self.node.is_replicated(now) => {
                (self.held, self.departure) = (None, Departure::Gone);
                self.node.leave();
            }
            _ => {}
        }
    }
}
