//! Where a player who hosts gives newcomers their tokens, which the server never sees.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::gate::{GuestRequest, LobbyGate, LobbyKnock};
use super::keys::PublicKey;
use super::message::{LobbyAnswer, RoomRequest};
use crate::ids::Name;
use crate::link::grant::Grant;
use crate::link::token::{Key, Token};
use crate::settings::RoomSettings;
use crate::time::{Instant, secs};
use crate::token_bucket::TokenBucket;

/// So that newcomers cannot take the host's time from its match.
const REQUESTS_PER_SEC: u32 = 10;

/// Each such room has a key of its own, so all can have one name.
pub(super) fn relayed_grant(user: Name, settings: RoomSettings) -> Grant {
    Grant::new(Name::of_number(0), user, settings).adding_players().without_expiry()
}

pub(super) struct Door {
    gate: LobbyGate<u32>,
    allowance: TokenBucket,
    waiting: Vec<GuestRequest>,
    /// For which member.
    pub(super) outbox: VecDeque<(u32, Vec<u8>)>,
}

impl Door {
    pub(super) fn new(identity: Key, entropy: [u8; 32]) -> Self {
        let allowance = TokenBucket::new(REQUESTS_PER_SEC, secs(4));
        Self {
            gate: LobbyGate::new(identity, entropy),
            allowance,
            waiting: Vec::new(),
            outbox: VecDeque::new(),
        }
    }

    pub(super) fn public_key(&self) -> PublicKey {
        self.gate.public_key()
    }

    pub(super) fn handle_datagram(&mut self, now: Instant, from: u32, datagram: &[u8]) {
        match self.gate.handle_datagram(now, &from, datagram) {
            LobbyKnock::Reply(reply) => self.outbox.push_back((from, reply)),
            LobbyKnock::Request(sealed) if self.allowance.can_afford(now, 1) => {
                self.allowance.spend(now, 1);
                self.waiting.extend(self.gate.open(now, from, sealed));
            }
            _ => {}
        }
    }

    /// A request for which `mint` has no token yet goes on waiting.
    pub(super) fn admit(
        &mut self,
        now: Instant,
        settings: RoomSettings,
        mut mint: impl FnMut(&Grant) -> Option<Token>,
    ) {
        let Self { gate, waiting, outbox, .. } = self;
        waiting.retain(|GuestRequest { id, user, request, .. }| {
            let grant = relayed_grant(user.clone(), settings);
            let (code, grant) = match request {
                _ if !gate.is_waiting(now, *id) => return false,
                RoomRequest::Join(code) => (code, grant),
                RoomRequest::Watch(code) => (code, grant.spectating()),
                _ => return false,
            };
            let Some(token) = mint(&grant) else { return true };
            outbox.extend(
                gate.answer(*id, &LobbyAnswer::Token(code.clone(), token.as_bytes().into())),
            );
            false
        });
    }
}
