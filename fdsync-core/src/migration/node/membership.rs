//! Whom a leader replicates to, and how it keeps the roster up to date.

use core::net::SocketAddr;

use super::replicator::Replicator;
use super::{Arrival, IsMember, RaftNode};
use crate::ids::Name;
use crate::link::crypto::Secret;
use crate::link::verifier::{TokenId, Verifier};
use crate::migration::election::FIRST_TERM;
use crate::migration::message::{PeerHello, PeerMessage, Redirect};
use crate::migration::roster::{Contact, MAX_VERIFIERS, PeerAddresses};
use crate::migration::seal::{KeyKind, PeerKey};
use crate::migration::voters::{MAX_VOTERS, VoterChange, VoterId};
use crate::time::{Instant, Span, secs};
use crate::trace::trace;

/// A follower who has been silent for so long is dropped.
const SILENCE: Span = secs(2);
/// How long a new leader waits for a voter's client to get into its room.
const RETURN_GRACE: Span = secs(5);

impl RaftNode {
    /// Notes a token with which a user has been let in. `secret` is the token's own, if that was
    /// proved.
    pub(crate) fn admit(
        &mut self,
        now: Instant,
        verifier: Verifier,
        secret: &Secret,
        is_member: IsMember,
    ) {
        let (token_id, roster) = (verifier.token_id, self.log.roster());
        if !self.is_in_office() || roster.verifier(token_id).is_some() {
            return;
        }
        let mut roster = roster.clone();
        if roster.verifiers.len() >= MAX_VERIFIERS {
            let may_go = |it: &Verifier| {
                roster.contacts.iter().all(|(_, voter)| voter.token_id != it.token_id)
            };
            let unused = roster.verifiers.iter().enumerate().filter(|(_, it)| may_go(it));
            let Some((oldest, _)) = unused.min_by_key(|(_, it)| is_member(it.grant.user())) else {
                return;
            };
            let forgotten = roster.verifiers.remove(oldest).token_id;
            self.guest_keys.retain(|it| it.token_id != forgotten);
        }
        if self.election.term() == FIRST_TERM {
            self.guest_keys.push(PeerKey::new(KeyKind::Token, token_id, secret));
        }
        roster.verifiers.push(verifier);
        self.append_roster(now, roster);
    }

    fn user_of(&self, token_id: TokenId) -> Option<&Name> {
        self.log.roster().verifier(token_id).map(|it| it.grant.user())
    }

    pub(super) fn handle_hello(
        &mut self,
        now: Instant,
        arrival: Arrival,
        hello: PeerHello,
        is_member: IsMember,
    ) {
        let (id, token_id, roster) =
            (arrival.header.sender, arrival.key.token_id, self.log.roster());
        let (Some(leader), Some(grant)) =
            (&mut self.leader, roster.verifier(token_id).map(|it| &it.grant))
        else {
            return;
        };
        let contact = Contact { token_id, addresses: addresses_in(&hello, arrival.from) };
        let is_stranger = hello.founder.is_some_and(|it| Some(it) != roster.founder);
        if let Some(follower) = leader.followers.iter_mut().find(|it| it.is_sender_of(&arrival)) {
            if follower.note_source(&arrival) {
                follower.contact = contact;
            }
            return;
        }
        let is_anothers_id = id == self.election.id()
            || leader.followers.iter().any(|it| it.id == id)
            || roster.contact(id).is_some_and(|it| it.token_id != token_id);
        let is_in = is_member(grant.user());
        if is_anothers_id || now >= self.election.lease() || (is_stranger && !is_in) {
            return;
        }
        let must_rejoin = is_stranger || hello.term > self.election.term();
        // A spectator would see in the log what is to be kept from it for a while.
        let may_vote = is_in && hello.port.is_some() && grant.local_players() > 0;
        if may_vote && !must_rejoin && self.has_place_for(grant.user()) {
            trace!("a follower joins", id = id);
            self.add_follower(now, id, contact).map(|it| it.note_source(&arrival));
        } else if !roster.voters.contains(id) {
            let others = roster.voters.ids.iter().filter(|&&it| it != self.election.id());
            let mut addresses = others.filter_map(|&it| self.addresses_of(it).next());
            let redirect = Redirect {
                to: id,
                term: self.election.term(),
                echo: hello.sent_at,
                must_rejoin,
                successors: core::array::from_fn(|_| addresses.next()),
            };
            self.outbox.send(arrival.from, &arrival.key, &PeerMessage::Redirect(redirect), &[]);
        }
    }

    /// A user has one vote, and may have one more run that waits for it.
    fn has_place_for(&self, user: &Name) -> bool {
        let followers = self.leader.iter().flat_map(|it| &it.followers);
        let learners = followers.filter(|it| !self.election.voters().contains(it.id));
        learners.clone().count() + self.election.voters().ids.len() <= MAX_VOTERS
            && !learners.clone().any(|it| self.user_of(it.contact.token_id) == Some(user))
    }

    /// Takes the next step towards a roster of all who are in the room and answer.
    pub(super) fn review_membership(&mut self, now: Instant, is_member: IsMember) {
        let Some(mut leader) = self.leader.take_if(|_| !self.election.has_handed_over()) else {
            return;
        };
        let is_wanted = |it: &Replicator| {
            let is_in = self.user_of(it.contact.token_id).is_some_and(is_member);
            now - it.heard_at < SILENCE
                && (is_in || now - leader.since < RETURN_GRACE && self.election.term() > FIRST_TERM)
        };
        let (roster, voters) = (self.log.roster(), self.election.voters());
        leader.followers.retain(|it| voters.contains(it.id) || is_wanted(it));
        let follower = |id: VoterId| leader.followers.iter().find(|it| it.id == id);
        let mut others = voters.ids.iter().copied().filter(|&id| id != self.election.id());
        let unwanted =
            others.find(|&id| self.election.has_left(id) || !follower(id).is_some_and(is_wanted));
        let votes_already = |token_id| {
            roster
                .contacts
                .iter()
                .any(|(_, it)| self.user_of(it.token_id) == self.user_of(token_id))
        };
        let ready = leader.followers.iter().find(|it| {
            !votes_already(it.contact.token_id)
                && it.is_responsive(now)
                && it.has_caught_up(&self.log)
        });
        let wanted = unwanted.map(VoterChange::Remove).or(ready.map(|it| VoterChange::Add(it.id)));
        let next = self.election.next_voters(now, wanted);
        let has_moved =
            |it: &Replicator| roster.contact(it.id).is_some_and(|old| *old != it.contact);
        if next.is_some() || leader.followers.iter().any(has_moved) {
            trace!("the roster changes", voters = next);
            let mut roster = roster.clone();
            leader.followers.iter().for_each(|it| roster.set_contact(it.id, it.contact));
            roster.set_voters(next.unwrap_or_else(|| voters.clone()));
            self.append_roster(now, roster);
        }
        self.leader = Some(leader);
    }
}

/// A NAT may give each peer another port, and may keep the one that the socket has.
fn addresses_in(hello: &PeerHello, from: SocketAddr) -> PeerAddresses {
    let at = |port| SocketAddr::new(from.ip().to_canonical(), port);
    match hello.advertised {
        Some(advertised) => [Some(advertised), None],
        None => [Some(at(from.port())), hello.port.filter(|&it| it != from.port()).map(at)],
    }
}
