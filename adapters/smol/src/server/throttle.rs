//! How often each address may connect, in a table that no number of addresses makes grow.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;

use fdsync_core::{Instant, Span, secs};

use crate::limits::subscriber_of;

const PERIOD: Span = secs(60);
/// Addresses that fall on the same one share an allowance.
const SLOTS: usize = 1 << 16;

pub(super) struct Throttle {
    /// How long one handshake takes to be forgotten.
    cost: Span,
    /// When each slot has its whole allowance again, in microseconds.
    whole_at: Box<[u64]>,
    /// Keyed, so that nobody can aim at another's slot.
    hasher: RandomState,
}

impl Throttle {
    pub(super) fn new(per_minute: u32) -> Self {
        Self {
            cost: PERIOD / per_minute,
            whole_at: vec![0; SLOTS].into(),
            hasher: RandomState::new(),
        }
    }

    pub(super) fn allows(&self, now: Instant, peer: SocketAddr) -> bool {
        self.after_one_more(now, peer) <= now + PERIOD
    }

    pub(super) fn charge(&mut self, now: Instant, peer: SocketAddr) {
        self.whole_at[self.slot(peer)] = self.after_one_more(now, peer).as_micros();
    }

    fn after_one_more(&self, now: Instant, peer: SocketAddr) -> Instant {
        Instant::from_micros(self.whole_at[self.slot(peer)]).max(now) + self.cost
    }

    fn slot(&self, peer: SocketAddr) -> usize {
        self.hasher.hash_one(subscriber_of(peer)) as usize % SLOTS
    }
}

#[test]
fn an_address_gets_its_allowance_at_once_and_then_at_its_rate() {
    let (mut throttle, peer) = (Throttle::new(6), SocketAddr::from(([192, 0, 2, 1], 1)));
    let mut let_in_at = |seconds| {
        let (now, mut count) = (Instant::ZERO + secs(seconds), 0);
        while throttle.allows(now, peer) {
            throttle.charge(now, peer);
            count += 1;
        }
        count
    };
    assert_eq!([0, 9, 10, 40, 1_000].map(&mut let_in_at), [6, 0, 1, 3, 6]);
}
