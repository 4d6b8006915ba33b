//! One session's part in the consensus: an [`Election`] and a log, with datagrams and addresses.
//! It knows nothing of what the stored bytes mean.

mod follower;
mod leader;
mod membership;
mod replicator;
#[cfg(test)]
mod tests;

use alloc::vec::Vec;
use core::net::SocketAddr;

use self::follower::{FollowerState, KnownLeader};
use self::leader::LeaderState;
use super::election::{Ballot, Election, LogPosition};
use super::log::ReplicatedLog;
use super::message::PeerMessage;
use super::roster::{Contact, PeerRoster};
use super::seal::{KeyKind, PeerHeader, PeerKey, PeerOutbox};
use super::voters::VoterId;
use crate::ids::Name;
use crate::link::token::Token;
use crate::link::verifier::{TokenId, Verifier};
use crate::link::{Entropy, GOODBYES};
use crate::time::{Instant, Span, earliest, millis};
use crate::trace::trace;

/// How often a candidate asks again.
const BALLOT_INTERVAL: Span = millis(50);

/// Whether the leader's room has a place for a user.
pub(super) type IsMember<'a> = &'a dyn Fn(&Name) -> bool;

/// Where a session is.
#[derive(Clone, Copy)]
pub(super) struct NodeAddress {
    /// Nothing if it cannot host.
    pub(super) port: Option<u16>,
    pub(super) advertised: Option<SocketAddr>,
    /// Where it first reached the room, unless that was its own.
    pub(super) origin: Option<SocketAddr>,
}

pub(super) struct RaftNode {
    election: Election,
    log: ReplicatedLog,
    address: NodeAddress,
    /// Its own user's two keys, by [`KeyKind`].
    token_key: PeerKey,
    verifier_key: PeerKey,
    /// Those of the users whom it admitted in the first term.
    guest_keys: Vec<PeerKey>,
    follower: FollowerState,
    leader: Option<LeaderState>,
    /// The ballot that it last sent, and when it repeats that.
    asked: Option<(Ballot, Instant)>,
    /// Where the logs of those who voted for it end, which saves asking them.
    electors: Vec<(VoterId, SocketAddr, LogPosition)>,
    /// The leader before this one, if it leads.
    predecessor: Option<VoterId>,
    has_left: bool,
    outbox: PeerOutbox,
    entropy: Entropy,
}

/// An opened datagram's sender.
#[derive(Clone, Copy)]
struct Arrival {
    from: SocketAddr,
    header: PeerHeader,
    key: PeerKey,
}

impl RaftNode {
    /// One whose client has been admitted in `term`.
    pub(super) fn joining(
        now: Instant,
        token: &Token,
        term: u32,
        address: NodeAddress,
        mut entropy: Entropy,
    ) -> Self {
        let id = VoterId(entropy.draw());
        Self {
            election: Election::new(now, id),
            log: ReplicatedLog::default(),
            address,
            token_key: PeerKey::new(KeyKind::Token, token.id(), &token.secret()),
            verifier_key: PeerKey::new(KeyKind::Verifier, token.id(), &token.verifier_secret()),
            guest_keys: Vec::new(),
            follower: FollowerState::new(now, term, address.origin),
            leader: None,
            asked: None,
            electors: Vec::new(),
            predecessor: None,
            has_left: false,
            outbox: PeerOutbox::new(id, &mut entropy),
            entropy,
        }
    }

    /// Makes a new node the first leader, with this verifier of its own.
    pub(super) fn found(&mut self, now: Instant, verifier: Verifier) {
        let id = self.election.id();
        self.election = Election::founding(now, id);
        let contact =
            Contact { token_id: verifier.token_id, addresses: [self.address.advertised, None] };
        let roster = PeerRoster {
            founder: Some(id),
            voters: self.election.voters().clone(),
            contacts: [(id, contact)].into(),
            verifiers: [verifier].into(),
        };
        self.take_office(now, roster);
    }

    pub(super) fn election(&self) -> &Election {
        &self.election
    }

    pub(super) fn log(&self) -> &ReplicatedLog {
        &self.log
    }

    pub(super) fn own_verifier(&self) -> Option<&Verifier> {
        self.log.roster().verifier(self.token_key.token_id)
    }

    /// The user whose silence or goodbye got this node elected.
    pub(super) fn predecessor(&self) -> Option<&Name> {
        self.log.roster().verifier_of(self.predecessor?).map(|it| it.grant.user())
    }

    pub(super) fn has_left(&self) -> bool {
        self.has_left
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.outbox.is_empty()
    }

    fn own_key(&self, kind: KeyKind) -> PeerKey {
        if kind == KeyKind::Token { self.token_key } else { self.verifier_key }
    }

    fn key(&self, kind: KeyKind, token_id: TokenId) -> Option<PeerKey> {
        match kind {
            _ if token_id == self.token_key.token_id => Some(self.own_key(kind)),
            KeyKind::Token => self.guest_keys.iter().find(|it| it.token_id == token_id).copied(),
            KeyKind::Verifier => self.log.roster().verifier(token_id).map(PeerKey::of_verifier),
        }
    }

    /// Where a voter may be reached from here.
    pub(super) fn addresses_of(&self, id: VoterId) -> impl Iterator<Item = SocketAddr> + use<> {
        let (roster, origin) = (self.log.roster(), self.address.origin);
        let listed = roster.contact(id).map(|it| it.addresses).unwrap_or_default();
        let listed = listed.into_iter().flatten().map(move |address| match origin {
            // It runs on the machine of the host who saw it.
            Some(origin) if address.ip().is_loopback() && !origin.ip().is_loopback() => {
                SocketAddr::new(origin.ip(), address.port())
            }
            _ => address,
        });
        listed.chain(origin.filter(|_| roster.founder == Some(id)))
    }

    pub(super) fn handle_datagram(
        &mut self,
        now: Instant,
        from: SocketAddr,
        header: PeerHeader,
        datagram: &mut [u8],
        is_member: IsMember,
    ) {
        let Some(key) = self.key(header.kind, header.token_id).filter(|_| !self.has_left) else {
            return;
        };
        let Some((message, data)) = header.open(&key, datagram) else { return };
        let (arrival, id) = (Arrival { from, header, key }, self.election.id());
        let is_own_key = key.token_id == self.token_key.token_id;
        let is_from_leader =
            |to, term| to == id && is_own_key && key.kind == KeyKind::of_term(term);
        let is_from_voter =
            self.log.roster().contact(header.sender).is_some_and(|it| it.token_id == key.token_id);
        match message {
            PeerMessage::Append(append) if is_from_leader(append.to, append.term) => {
                self.handle_append(now, arrival, append, data);
            }
            PeerMessage::Redirect(redirect) if is_from_leader(redirect.to, redirect.term) => {
                self.handle_redirect(now, arrival, redirect);
            }
            PeerMessage::RequestVote { to, ballot, last } if to == id && is_own_key => {
                let to = header.sender;
                let answer = match self.election.handle_vote_request(now, to, ballot, last) {
                    true => PeerMessage::Vote { to, ballot, last: self.log.last() },
                    false => PeerMessage::Refusal { to, term: self.election.term() },
                };
                self.outbox.send(from, &key, &answer, &[]);
            }
            PeerMessage::Vote { to, ballot, last } if to == id && is_from_voter => {
                if !ballot.is_pre_vote && self.election.ballot() == Some(ballot) {
                    self.electors.retain(|it| it.0 != header.sender);
                    self.electors.push((header.sender, from, last));
                }
                self.election.count_vote(now, header.sender, ballot);
            }
            PeerMessage::Refusal { to, term } if to == id && is_from_voter => {
                self.election.handle_refusal(now, term);
            }
            _ if key.kind != KeyKind::of_term(self.election.term()) => {}
            PeerMessage::Hello(hello) => self.handle_hello(now, arrival, hello, is_member),
            PeerMessage::Ack(ack) => self.handle_ack(now, arrival, ack),
            PeerMessage::Goodbye { term } => self.handle_goodbye(now, arrival, term),
            _ => {}
        }
        self.follow_role(now);
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) {
        if !self.has_left {
            self.election.handle_timeout(now);
            self.follow_role(now);
        }
    }

    pub(super) fn send_plain(&mut self, to: SocketAddr, datagram: &[u8]) {
        self.outbox.send_plain(to, datagram);
    }

    /// Queues all that is due.
    pub(super) fn send_all(&mut self, now: Instant, is_member: IsMember) {
        if self.leader.is_some() {
            self.review_membership(now, is_member);
            self.replicate(now);
        } else if !self.has_left {
            self.request_votes(now);
            self.send_as_follower(now);
        }
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        let due = match &self.leader {
            _ if self.has_left => return None,
            Some(leader) => Some(leader.deadline()),
            None => earliest([Some(self.follower.deadline()), self.asked.map(|it| it.1)]),
        };
        earliest([due, self.election.poll_timeout()])
    }

    pub(super) fn poll_transmit(&mut self) -> Option<(SocketAddr, Vec<u8>)> {
        self.outbox.poll()
    }

    fn follow_role(&mut self, now: Instant) {
        if self.election.is_newly_elected() {
            let mut roster = self.log.roster().clone();
            roster.set_voters(self.election.voters().clone());
            self.take_office(now, roster);
        } else if !self.election.is_leader() && self.leader.take().is_some() {
            trace!("no longer the leader", term = self.election.term());
            self.follower.heard_at = now;
        }
    }

    fn request_votes(&mut self, now: Instant) {
        let Some(ballot) = self.election.ballot() else { return self.asked = None };
        match self.asked {
            Some((asked, due)) if asked == ballot && now < due => return,
            Some((asked, _)) if asked == ballot => {}
            _ => self.electors.clear(),
        }
        // A pre-vote goes on for as long as there is no quorum to be had.
        let pause = if ballot.is_pre_vote { BALLOT_INTERVAL * 2 } else { BALLOT_INTERVAL };
        self.asked = Some((ballot, now + pause));
        let (roster, last) = (self.log.roster(), self.log.last());
        for &to in roster.voters.ids.iter().filter(|&&id| id != self.election.id()) {
            let Some(key) = roster.verifier_of(to).map(PeerKey::of_verifier) else { continue };
            for address in self.addresses_of(to) {
                self.outbox.send(
                    address,
                    &key,
                    &PeerMessage::RequestVote { to, ballot, last },
                    &[],
                );
            }
        }
    }

    /// Ends its part for good. A follower says so, which lets its leader do without it at once.
    pub(super) fn leave(&mut self) {
        if !core::mem::replace(&mut self.has_left, true)
            && self.leader.take().is_none()
            && let KnownLeader { address: Some(address), term, .. } = self.follower.leader
        {
            let key = self.own_key(KeyKind::of_term(term));
            let goodbye = PeerMessage::Goodbye { term: self.election.term() };
            (0..GOODBYES).for_each(|_| self.outbox.send(address, &key, &goodbye, &[]));
        }
    }
}
