//! Proof that an address receives, for which a server keeps nothing.

use core::hash::Hash;

use super::crypto::{KeyedHash, Purpose, Secret};
use crate::time::{Instant, Span, millis};
use crate::wire::datagram::Cookie;

const LIFE_MS: u32 = 10_000;

pub(crate) struct Cookies(pub(crate) Secret);

impl Cookies {
    pub(crate) fn issue(&self, now: Instant, to: &impl Hash) -> Cookie {
        let now_ms = now.as_micros() / 1_000;
        Cookie { issued_ms: (now_ms as u32).to_le_bytes(), mac: self.hash(now_ms, to).output() }
    }

    /// How long ago it was issued to this address, unless it was not or has expired.
    pub(crate) fn age(&self, now: Instant, cookie: Cookie, from: &impl Hash) -> Option<Span> {
        let now_ms = now.as_micros() / 1_000;
        let age_ms = (now_ms as u32).wrapping_sub(u32::from_le_bytes(cookie.issued_ms));
        let is_genuine =
            || self.hash(now_ms.wrapping_sub(age_ms.into()), from).begins_with(&cookie.mac);
        (age_ms <= LIFE_MS && is_genuine()).then(|| millis(age_ms.into()))
    }

    fn hash(&self, issued_ms: u64, address: &impl Hash) -> KeyedHash {
        // The whole time, since the part that a cookie holds comes round again after 49 days.
        let mut hash = KeyedHash::new(&self.0, Purpose::Cookie).and(&issued_ms.to_le_bytes());
        address.hash(&mut hash);
        hash
    }
}
