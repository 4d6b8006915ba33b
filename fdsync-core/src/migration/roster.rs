//! Who may get in after a takeover, who votes, and where they are.

use alloc::vec::Vec;
use core::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::voters::{MAX_VOTERS, VoterId, Voters};
use crate::link::verifier::{TokenId, Verifier};
use crate::violation::Violation;
use crate::wire::Reader;

/// More than a room has members. Beyond it, those who have left are forgotten, oldest first.
pub(super) const MAX_VERIFIERS: usize = 512;

/// Where a voter may be reached, the likelier first.
pub(super) type PeerAddresses = [Option<SocketAddr>; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Contact {
    pub(super) token_id: TokenId,
    pub(super) addresses: PeerAddresses,
}

#[derive(Clone, Default)]
pub(super) struct PeerRoster {
    /// The first host, whose id also tells this room from another of the same name.
    pub(super) founder: Option<VoterId>,
    pub(super) voters: Voters,
    /// One for each voter.
    pub(super) contacts: Vec<(VoterId, Contact)>,
    pub(super) verifiers: Vec<Verifier>,
}

impl PeerRoster {
    pub(super) fn contact(&self, id: VoterId) -> Option<&Contact> {
        self.contacts.iter().find(|it| it.0 == id).map(|it| &it.1)
    }

    pub(super) fn verifier(&self, token_id: TokenId) -> Option<&Verifier> {
        self.verifiers.iter().find(|it| it.token_id == token_id)
    }

    pub(super) fn verifier_of(&self, id: VoterId) -> Option<&Verifier> {
        self.verifier(self.contact(id)?.token_id)
    }

    pub(super) fn set_contact(&mut self, id: VoterId, contact: Contact) {
        self.contacts.retain(|it| it.0 != id);
        self.contacts.push((id, contact));
    }

    pub(super) fn set_voters(&mut self, voters: Voters) {
        self.contacts.retain(|it| voters.contains(it.0));
        self.voters = voters;
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let Voters { ids, change, handover } = &self.voters;
        put(out, &(self.founder, change, handover, ids.len(), self.verifiers.len()));
        ids.iter().for_each(|&id| put(out, &(id, self.contact(id))));
        self.verifiers.iter().for_each(|it| put(out, &(it.token_id, it.secret, &it.grant)));
    }

    pub(super) fn read(bytes: &[u8]) -> Result<Self, Violation> {
        let mut reader = Reader::new(bytes);
        let (founder, change, handover, voters, verifiers): (_, _, _, usize, usize) =
            reader.value().ok_or(Violation::Malformed)?;
        if voters > MAX_VOTERS || verifiers > MAX_VERIFIERS {
            return Err(Violation::OverLimit);
        }
        let voters_so_far = Voters { change, handover, ..Voters::default() };
        let mut roster = Self { founder, voters: voters_so_far, ..Self::default() };
        for _ in 0..voters {
            let (id, contact): (_, Option<_>) = reader.value().ok_or(Violation::Malformed)?;
            roster.voters.ids.push(id).map_err(|_| Violation::OverLimit)?;
            roster.contacts.extend(contact.map(|contact| (id, contact)));
        }
        for _ in 0..verifiers {
            let (token_id, secret, grant) = reader.value().ok_or(Violation::Malformed)?;
            let verifier = Verifier { token_id, secret, grant };
            verifier.grant.check().map_err(|_| Violation::Inconsistent)?;
            roster.verifiers.push(verifier);
        }
        Ok(roster)
    }
}

/// Appends a value's postcard bytes.
pub(super) fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    // Only a game's own `Serialize` could fail.
    *out = postcard::to_extend(value, core::mem::take(out)).unwrap_or_default();
}
