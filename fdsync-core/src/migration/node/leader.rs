//! A node that leads: it appends records, and sends them to its followers.

use alloc::vec::Vec;

use super::replicator::{HEARTBEAT, Replicator};
use super::{Arrival, RaftNode};
use crate::migration::log::StoredPart;
use crate::migration::message::AppendAck;
use crate::migration::roster::{Contact, PeerRoster};
use crate::migration::seal::{APPEND_OVERHEAD, KeyKind};
use crate::migration::voters::VoterId;
use crate::settings::MIN_DATAGRAM;
use crate::store::WriteKind;
use crate::time::Instant;
use crate::trace::trace;
use crate::violation::Full;

pub(super) struct LeaderState {
    pub(super) since: Instant,
    /// The other voters, and those who catch up to become voters.
    pub(super) followers: Vec<Replicator>,
    streams: u32,
    max_datagram: usize,
    /// The lease of one who is a quorum alone is renewed by nothing but time.
    next_renewal: Instant,
}

impl LeaderState {
    pub(super) fn deadline(&self) -> Instant {
        self.followers.iter().map(Replicator::deadline).fold(self.next_renewal, Instant::min)
    }
}

impl RaftNode {
    pub(super) fn take_office(&mut self, now: Instant, roster: PeerRoster) {
        let (id, term) = (self.election.id(), self.election.term());
        let followers = Vec::new();
        self.leader = Some(LeaderState {
            since: now,
            followers,
            streams: 0,
            max_datagram: MIN_DATAGRAM,
            next_renewal: now,
        });
        let has_voted = |it: VoterId| it == id || self.electors.iter().any(|vote| vote.0 == it);
        self.predecessor = self.follower.leader.id.filter(|&it| !has_voted(it));
        self.follower.note_leader(now, id, term, None);
        let contacts = roster.contacts.clone();
        self.append_roster(now, roster);
        for (voter, contact) in contacts.into_iter().filter(|it| it.0 != id) {
            let vote = self.electors.iter().find(|it| it.0 == voter).copied();
            // The sooner a dead host is off the roster, the sooner the room outlives another death.
            if self.predecessor == Some(voter) {
                continue;
            }
            if let (Some(follower), Some((_, address, last))) =
                (self.add_follower(now, voter, contact), vote)
            {
                follower.begin(address, last);
            }
        }
        self.electors.clear();
        self.asked = None;
    }

    pub(super) fn add_follower(
        &mut self,
        now: Instant,
        id: VoterId,
        contact: Contact,
    ) -> Option<&mut Replicator> {
        let key = self.key(KeyKind::of_term(self.election.term()), contact.token_id)?;
        let leader = self.leader.as_mut()?;
        leader.streams = leader.streams.wrapping_add(1);
        leader.followers.push(Replicator::new(now, id, contact, key, leader.streams));
        leader.followers.last_mut()
    }

    pub(crate) fn set_max_datagram(&mut self, bytes: usize) {
        self.leader.iter_mut().for_each(|it| it.max_datagram = bytes.max(MIN_DATAGRAM));
    }

    /// Whether it may append.
    pub(crate) fn is_in_office(&self) -> bool {
        self.leader.is_some() && !self.election.has_handed_over()
    }

    /// Appends a write of the room's, and returns its index. The node must be in office.
    pub(crate) fn append_write(
        &mut self,
        now: Instant,
        part: StoredPart,
        kind: WriteKind,
        bytes: &[u8],
    ) -> Result<u64, Full> {
        self.log.has_space(part, kind, bytes.len())?;
        let at = self.election.append(now, None);
        self.log.write(at, part, kind, bytes);
        Ok(at.index)
    }

    pub(super) fn append_roster(&mut self, now: Instant, roster: PeerRoster) {
        let is_change = roster.voters != *self.election.voters();
        let at = self.election.append(now, is_change.then(|| roster.voters.clone()));
        self.log.set_roster(at, roster);
    }

    pub(super) fn replicate(&mut self, now: Instant) {
        let Some(mut leader) = self.leader.take() else { return };
        let space = leader.max_datagram - APPEND_OVERHEAD;
        for follower in &mut leader.followers {
            follower.send(
                now,
                (&self.log, space),
                self.addresses_of(follower.id),
                &mut self.outbox,
            );
        }
        leader.next_renewal = now + HEARTBEAT;
        self.leader = Some(leader);
    }

    pub(super) fn handle_ack(&mut self, now: Instant, arrival: Arrival, ack: AppendAck) {
        let Some(leader) = self.leader.as_mut().filter(|_| ack.term == self.election.term()) else {
            return;
        };
        if let Some(follower) = leader.followers.iter_mut().find(|it| it.is_sender_of(&arrival))
            && follower.handle_ack(now, &arrival, ack)
        {
            self.election.handle_ack(now, follower.id, ack.last, Instant::from_micros(ack.echo));
        }
    }

    pub(super) fn handle_goodbye(&mut self, now: Instant, arrival: Arrival, term: u32) {
        let Some(leader) = &mut self.leader else { return };
        if let Some(at) = leader.followers.iter().position(|it| it.is_sender_of(&arrival)) {
            self.election.handle_goodbye(now, leader.followers.remove(at).id, term);
        }
    }

    pub(crate) fn has_followers(&self) -> bool {
        self.leader.as_ref().is_some_and(|it| !it.followers.is_empty())
    }

    /// The first in the order of succession who answers, and will still vote after the change that
    /// is pending.
    pub(crate) fn successor(&self, now: Instant) -> Option<VoterId> {
        let followers = &self.leader.as_ref()?.followers;
        let answers =
            |&id: &VoterId| followers.iter().any(|it| it.id == id && it.is_responsive(now));
        self.election.voters().finished_by(self.election.id()).ids.into_iter().find(answers)
    }

    /// Appends the last record of its term.
    pub(crate) fn hand_over(&mut self, now: Instant, to: VoterId) {
        trace!("handing over", to = to);
        let mut roster = self.log.roster().clone();
        roster.set_voters(self.election.handing_over(to));
        self.append_roster(now, roster);
    }

    /// Whether every follower who answers has the whole log.
    pub(crate) fn is_replicated(&self, now: Instant) -> bool {
        let mut followers = self.leader.iter().flat_map(|it| &it.followers);
        followers.all(|it| it.acked == self.log.last() || !it.is_responsive(now))
    }
}
