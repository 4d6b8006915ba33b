//! The client's side of the handshake: hello, challenge, join, and the room's first packet.

use super::crypto::{KeyedHash, Keys, Purpose};
use super::gate::refusal_hash;
use super::token::Token;
use crate::disconnect::Disconnect;
use crate::time::{Instant, Span, millis};
use crate::wire::Writer;
use crate::wire::datagram::{self, Cookie, Datagram, Join, Resume, Salt};

/// Retries come this often at first, so that a lost datagram costs little of a reconnect.
const QUICK_RETRY: Span = millis(25);
const SLOWEST_RETRY: Span = millis(500);

pub(crate) struct Dial {
    salt: Salt,
    cookie: Option<Cookie>,
    /// When the present step began, and how long the one before took.
    started: Instant,
    first_trip: Option<Span>,
    next_send: Instant,
    give_up: Instant,
    /// Anyone could have sent it, so it only explains a timeout.
    hint: Option<Disconnect>,
}

pub(crate) enum Answer {
    Refused(Disconnect),
    /// It is a room's first packet if it opens with these keys.
    Accepted {
        connection: u32,
        keys: Keys,
        round_trip: Span,
    },
}

impl Dial {
    pub(crate) fn new(now: Instant, patience: Span, salt: Salt) -> Self {
        Self {
            salt,
            cookie: None,
            started: now,
            first_trip: None,
            next_send: now,
            give_up: now + patience,
            hint: None,
        }
    }

    pub(crate) fn handle(&mut self, now: Instant, token: &Token, bytes: &[u8]) -> Option<Answer> {
        match Datagram::parse(bytes)? {
            Datagram::Challenge(cookie) => {
                if self.cookie.is_none() {
                    self.first_trip = Some(now - self.started);
                    (self.started, self.next_send) = (now, now);
                }
                self.cookie = Some(cookie);
            }
            Datagram::Hint(reason @ (Disconnect::OtherVersion | Disconnect::WrongKey)) => {
                self.hint = Some(reason);
            }
            Datagram::Refusal(reason, proof) => {
                let genuine = refusal_hash(&token.secret(), &self.salt, reason).begins_with(&proof);
                return genuine.then_some(Answer::Refused(reason));
            }
            Datagram::Sealed(header) => {
                let keys = Keys::of_client(&token.secret(), &self.salt, &header.salt?);
                // A retry may have been what was answered, so each step only bounds the round trip.
                let round_trip = self.first_trip?.min(now - self.started);
                return Some(Answer::Accepted { connection: header.connection, keys, round_trip });
            }
            _ => {}
        }
        None
    }

    pub(crate) fn poll_transmit(
        &mut self,
        now: Instant,
        token: &Token,
        fingerprint: u64,
        resume: Resume,
        buffer: &mut [u8],
    ) -> Option<usize> {
        if now < self.next_send {
            return None;
        }
        self.next_send = now + ((now - self.started) / 16).clamp(QUICK_RETRY, SLOWEST_RETRY);
        let mut out = Writer::new(buffer);
        match self.cookie {
            None => datagram::write_hello(&mut out)?,
            Some(cookie) => {
                let join = Join { cookie, salt: self.salt, fingerprint, resume };
                datagram::write_join(&mut out, &join, token.sealed(), |signed| {
                    KeyedHash::new(&token.secret(), Purpose::JoinProof).and(signed).output()
                })?;
            }
        }
        Some(out.len())
    }

    pub(crate) fn deadline(&self) -> Instant {
        self.next_send.min(self.give_up)
    }

    pub(crate) fn failure(&self, now: Instant) -> Option<Disconnect> {
        (now >= self.give_up).then(|| self.hint.unwrap_or(Disconnect::TimedOut))
    }
}
