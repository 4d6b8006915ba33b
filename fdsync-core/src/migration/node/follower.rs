//! A node that does not lead: it takes a leader's records, or looks for a leader.

use alloc::vec::Vec;
use core::net::SocketAddr;

use super::{Arrival, RaftNode};
use crate::migration::election::{AppendVerdict, Election, PROMISE};
use crate::migration::log::ReplicatedLog;
use crate::migration::message::{AppendAck, AppendHeader, PeerHello, PeerMessage, Redirect};
use crate::migration::seal::{KeyKind, PeerOutbox};
use crate::migration::stream::RecordReceiver;
use crate::migration::voters::VoterId;
use crate::time::{Instant, Span, millis};
use crate::trace::trace;
use crate::violation::Violation;

const HELLO_INTERVAL: Span = millis(200);
/// After so long without its leader, a node asks everyone whom it knows.
const SEARCH_AFTER: Span = millis(600);

/// Who holds the room, as far as a node knows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KnownLeader {
    /// Nothing until the first has answered.
    pub(crate) id: Option<VoterId>,
    pub(crate) term: u32,
    /// Nothing if it is this node.
    pub(crate) address: Option<SocketAddr>,
    /// How often the room has moved since this node joined.
    pub(crate) moves: u32,
    /// It has been named by the leader of `term`, and has yet to be heard in its own.
    is_designate: bool,
}

pub(super) struct FollowerState {
    pub(super) leader: KnownLeader,
    pub(super) heard_at: Instant,
    next_hello: Instant,
    /// From the last redirect, for a node that has no roster.
    successors: [Option<SocketAddr>; 4],
    stream: Option<InboundStream>,
}

struct InboundStream {
    term: u32,
    id: u32,
    /// Nothing once it has held a bad record.
    receiver: Option<RecordReceiver>,
    /// The newest append's source, count and time.
    from: SocketAddr,
    count: u64,
    echo: u64,
    needs_ack: bool,
}

impl FollowerState {
    pub(super) fn new(now: Instant, term: u32, address: Option<SocketAddr>) -> Self {
        let leader = KnownLeader { id: None, term, address, moves: 0, is_designate: false };
        Self { leader, heard_at: now, next_hello: now, successors: [None; 4], stream: None }
    }

    pub(super) fn deadline(&self) -> Instant {
        self.next_hello
    }

    pub(super) fn note_leader(
        &mut self,
        now: Instant,
        id: VoterId,
        term: u32,
        address: Option<SocketAddr>,
    ) {
        let old = self.leader;
        let is_same = match old.is_designate {
            true => old.id == Some(id),
            false => old.term == term && old.id.is_none_or(|it| it == id),
        };
        let moves = old.moves.wrapping_add((!is_same).into());
        self.leader = KnownLeader { id: Some(id), term, address, moves, is_designate: false };
        self.heard_at = now;
    }
}

impl RaftNode {
    pub(crate) fn known_leader(&self) -> KnownLeader {
        self.follower.leader
    }

    pub(crate) fn leaderless_for(&self, now: Instant) -> Span {
        if self.leader.is_some() || self.has_left {
            Span::ZERO
        } else {
            now - self.follower.heard_at
        }
    }

    pub(super) fn handle_append(
        &mut self,
        now: Instant,
        arrival: Arrival,
        append: AppendHeader,
        data: &[u8],
    ) {
        let (Arrival { from, header, key }, term) = (arrival, append.term);
        let stream = self.follower.stream.as_ref().filter(|it| it.term == term);
        // A replay must neither keep a dead leader alive nor change its address.
        if stream.is_none_or(|it| header.count > it.count) {
            match self.election.handle_append(now, header.sender, term) {
                AppendVerdict::Accept => self.follow(now, arrival, append),
                AppendVerdict::Ignore => return,
                AppendVerdict::Refuse => {
                    let refusal =
                        PeerMessage::Refusal { to: header.sender, term: self.election.term() };
                    return self.outbox.send(from, &key, &refusal, &[]);
                }
            }
        }
        let is_current = |it: &&mut InboundStream| {
            (it.term, it.id) == (self.election.term(), append.stream)
                && it.term == term
                && !self.election.stands_above(term)
        };
        let Some(stream) = self.follower.stream.as_mut().filter(is_current) else { return };
        let Some(receiver) = &mut stream.receiver else { return };
        receiver.push(append.offset, data);
        stream.needs_ack = true;
        if let Err(violation) = apply_records(receiver, &mut self.log, term) {
            trace!("bad input from the leader", violation = violation);
            stream.receiver = None;
        }
        if self.log.last() != self.election.last() {
            self.election.handle_applied(now, self.log.last(), &self.log.roster().voters);
            self.expect_successor(now);
        }
    }

    fn follow(
        &mut self,
        now: Instant,
        Arrival { from, header, .. }: Arrival,
        append: AppendHeader,
    ) {
        let AppendHeader { term, stream: id, sent_at: echo, .. } = append;
        let old = self.follower.stream.take().filter(|it| (it.term, it.id) == (term, id));
        let receiver = old.map_or_else(|| Some(RecordReceiver::default()), |it| it.receiver);
        let count = header.count;
        self.follower.stream =
            Some(InboundStream { term, id, receiver, from, count, echo, needs_ack: false });
        if !self.follower.leader.is_designate || self.follower.leader.term != term {
            self.follower.note_leader(now, header.sender, term, Some(from));
        }
        self.follower.next_hello = now + SEARCH_AFTER;
    }

    /// A client that dials while its leader's successor is being elected saves round trips.
    fn expect_successor(&mut self, now: Instant) {
        let (term, own) = (self.election.term(), self.election.id());
        let handover = self.log.roster().voters.handover.filter(|_| self.log.last().term == term);
        let Some(to) = handover.map(|it| it.to).filter(|&to| to != own) else { return };
        if let Some(address) = self.addresses_of(to).next() {
            self.follower.note_leader(now, to, term, Some(address));
            self.follower.leader.is_designate = true;
        }
    }

    pub(super) fn handle_redirect(&mut self, now: Instant, arrival: Arrival, redirect: Redirect) {
        let Redirect { term, echo, must_rejoin, successors, .. } = redirect;
        let sender = arrival.header.sender;
        let is_fresh = now - Instant::from_micros(echo) < PROMISE;
        let is_known = self.follower.leader.id.is_none_or(|id| id == sender);
        // A lower term is that of a new room under the old name, which says that it must be joined afresh.
        let is_newer = term >= self.follower.leader.term || must_rejoin;
        let is_free = now - self.follower.heard_at >= SEARCH_AFTER && is_newer;
        if !is_fresh
            || self.election.is_bound(now)
            || self.leader.is_some()
            || !(is_known || is_free)
        {
            return;
        }
        self.follower.note_leader(now, sender, term, Some(arrival.from));
        self.follower.successors = successors;
        if must_rejoin {
            trace!("joining afresh", term = term);
            let id = VoterId(self.entropy.draw());
            (self.election, self.log) = (Election::new(now, id), ReplicatedLog::default());
            self.outbox = PeerOutbox::new(id, &mut self.entropy);
            (self.follower.stream, self.follower.next_hello) = (None, now);
        }
    }

    pub(super) fn send_as_follower(&mut self, now: Instant) {
        if let Some((to, ack)) = self.take_ack() {
            let key = self.own_key(KeyKind::of_term(ack.term));
            self.outbox.send(to, &key, &PeerMessage::Ack(ack), &[]);
        }
        if now >= self.follower.next_hello {
            self.follower.next_hello = now + HELLO_INTERVAL;
            self.say_hello(now);
        }
    }

    fn take_ack(&mut self) -> Option<(SocketAddr, AppendAck)> {
        let stream = self.follower.stream.as_mut().filter(|it| it.needs_ack)?;
        stream.needs_ack = false;
        let InboundStream { term, id, echo, from, .. } = *stream;
        let (received, last) = (stream.receiver.as_ref()?.received(), self.log.last());
        Some((from, AppendAck { term, echo, stream: id, received, last }))
    }

    fn say_hello(&mut self, now: Instant) {
        let hello = PeerMessage::Hello(PeerHello {
            founder: self.log.roster().founder,
            term: self.election.term(),
            sent_at: now.as_micros(),
            port: self.address.port,
            advertised: self.address.advertised,
        });
        let KnownLeader { address, term, .. } = self.follower.leader;
        let mut targets = Vec::from_iter(address.map(|it| (it, KeyKind::of_term(term))));
        if now - self.follower.heard_at >= SEARCH_AFTER {
            let others =
                self.log.roster().voters.ids.iter().filter(|&&id| id != self.election.id());
            let listed = others.flat_map(|&id| self.addresses_of(id));
            let told = self.follower.successors.into_iter().flatten().chain(self.address.origin);
            targets.extend(listed.chain(told).map(|address| (address, KeyKind::Verifier)));
            targets.extend(self.address.origin.map(|address| (address, KeyKind::Token)));
            targets.sort_unstable_by_key(|&(address, kind)| (address, kind as u8));
            targets.dedup();
        }
        for (address, kind) in targets {
            self.outbox.send(address, &self.own_key(kind), &hello, &[]);
        }
    }
}

fn apply_records(
    receiver: &mut RecordReceiver,
    log: &mut ReplicatedLog,
    term: u32,
) -> Result<(), Violation> {
    while let Some(record) = receiver.poll()? {
        log.apply(&record, term)?;
    }
    Ok(())
}
