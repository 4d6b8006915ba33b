//! A rate for each address, in a table that no number of addresses makes grow.

use std::hash::{DefaultHasher, Hash, Hasher};

use fdsync_core::{Instant, TokenBucket, secs};

/// Addresses that fall on the same one share an allowance.
const BUCKETS: usize = 1 << 16;

pub(crate) struct AddressLimiter {
    buckets: Box<[TokenBucket]>,
    /// Begins with a secret, so that nobody can aim at another's bucket.
    hasher: DefaultHasher,
    /// The tokens that one of whatever is counted takes.
    cost: usize,
}

impl AddressLimiter {
    /// They may all come at once.
    pub(crate) fn per_minute(count: u32, secret: [u8; 32]) -> Self {
        // A bucket's rate is per second.
        Self::new(TokenBucket::new(count, secs(60)), 60, secret)
    }

    pub(crate) fn per_second(count: u32, secret: [u8; 32]) -> Self {
        Self::new(TokenBucket::new(count, secs(1)), 1, secret)
    }

    fn new(bucket: TokenBucket, cost: usize, secret: [u8; 32]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(&secret);
        Self { buckets: vec![bucket; BUCKETS].into(), hasher, cost }
    }

    pub(crate) fn allows(&self, now: Instant, subscriber: impl Hash) -> bool {
        self.buckets[self.index(subscriber)].can_afford(now, self.cost)
    }

    pub(crate) fn charge(&mut self, now: Instant, subscriber: impl Hash, count: usize) {
        self.buckets[self.index(subscriber)].spend(now, count * self.cost);
    }

    fn index(&self, subscriber: impl Hash) -> usize {
        let mut hasher = self.hasher.clone();
        subscriber.hash(&mut hasher);
        hasher.finish() as usize % BUCKETS
    }
}

#[test]
fn an_address_gets_its_allowance_at_once_and_then_at_its_rate() {
    let (mut limiter, peer) = (AddressLimiter::per_minute(6, [1; 32]), "ann");
    let mut let_in_at = |seconds| {
        let (now, mut count) = (Instant::ZERO + secs(seconds), 0);
        while limiter.allows(now, peer) {
            limiter.charge(now, peer, 1);
            count += 1;
        }
        count
    };
    assert_eq!([0, 9, 10, 40, 1_000].map(&mut let_in_at), [6, 0, 1, 3, 6]);
}
