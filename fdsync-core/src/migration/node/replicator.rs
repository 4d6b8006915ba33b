//! A leader's link to one follower.

use core::net::SocketAddr;

use super::Arrival;
use crate::migration::election::LogPosition;
use crate::migration::log::ReplicatedLog;
use crate::migration::message::{AppendAck, AppendHeader, PeerMessage};
use crate::migration::roster::Contact;
use crate::migration::seal::{PeerKey, PeerOutbox};
use crate::migration::stream::RecordSender;
use crate::migration::voters::VoterId;
use crate::time::{Instant, Span, millis, sooner};

pub(super) const HEARTBEAT: Span = millis(100);
/// A follower who has been silent for longer is not counted on, and is tried at all its addresses.
const RESPONSIVE: Span = millis(500);

pub(super) struct Replicator {
    pub(super) id: VoterId,
    pub(super) contact: Contact,
    key: PeerKey,
    stream: u32,
    /// Nothing until the follower has said where its log ends, which also proves its address.
    sender: Option<RecordSender>,
    pub(super) acked: LogPosition,
    /// The source and the count of its newest datagram.
    address: Option<SocketAddr>,
    count: u64,
    /// When it last acknowledged, or else when this began.
    pub(super) heard_at: Instant,
    round_trip: Span,
    next_heartbeat: Instant,
}

impl Replicator {
    pub(super) fn new(
        now: Instant,
        id: VoterId,
        contact: Contact,
        key: PeerKey,
        stream: u32,
    ) -> Self {
        Self {
            id,
            contact,
            key,
            stream,
            sender: None,
            acked: LogPosition::default(),
            address: None,
            count: 0,
            heard_at: now,
            round_trip: HEARTBEAT,
            next_heartbeat: now,
        }
    }

    /// Begins with what a vote has told.
    pub(super) fn begin(&mut self, address: SocketAddr, last: LogPosition) {
        (self.address, self.sender) = (Some(address), Some(RecordSender::after(last)));
    }

    pub(super) fn is_sender_of(&self, arrival: &Arrival) -> bool {
        (self.id, self.key.token_id) == (arrival.header.sender, arrival.key.token_id)
    }

    /// Returns whether the datagram is its newest, and so no replay.
    pub(super) fn note_source(&mut self, arrival: &Arrival) -> bool {
        let is_newest = arrival.header.count > self.count;
        if is_newest {
            (self.address, self.count) = (Some(arrival.from), arrival.header.count);
        }
        is_newest
    }

    pub(super) fn is_responsive(&self, now: Instant) -> bool {
        self.sender.is_some() && now - self.heard_at < RESPONSIVE
    }

    pub(super) fn has_caught_up(&self, log: &ReplicatedLog) -> bool {
        self.acked.term == log.last().term
            && self.sender.as_ref().is_some_and(|it| it.is_nearly_done(log))
    }

    /// Returns whether it is about this stream.
    pub(super) fn handle_ack(&mut self, now: Instant, arrival: &Arrival, ack: AppendAck) -> bool {
        if ack.stream != self.stream {
            return false;
        }
        if self.note_source(arrival) {
            let sample = now - Instant::from_micros(ack.echo);
            (self.heard_at, self.round_trip) = (now, (self.round_trip * 3 + sample) / 4);
            self.acked = ack.last;
        }
        self.sender
            .get_or_insert_with(|| RecordSender::after(ack.last))
            .handle_ack(now, ack.received);
        true
    }

    fn resend_due(&self) -> Option<Instant> {
        self.sender.as_ref()?.resend_due(self.round_trip * 3 / 2 + millis(20))
    }

    pub(super) fn deadline(&self) -> Instant {
        sooner(self.next_heartbeat, self.resend_due())
    }

    /// Sends as much of the stream as it may, in parts of `space` bytes, or else a heartbeat.
    pub(super) fn send(
        &mut self,
        now: Instant,
        (log, space): (&ReplicatedLog, usize),
        listed: impl Iterator<Item = SocketAddr>,
        outbox: &mut PeerOutbox,
    ) {
        let (to, stream, term) = (self.id, self.stream, log.last().term);
        let append = |offset| {
            PeerMessage::Append(AppendHeader { to, term, sent_at: now.as_micros(), stream, offset })
        };
        let is_responsive = self.is_responsive(now);
        if self.resend_due().is_some_and(|due| now >= due) {
            self.sender.iter_mut().for_each(RecordSender::go_back);
        }
        if let (Some(sender), Some(address), true) = (&mut self.sender, self.address, is_responsive)
        {
            while let Some((offset, data)) = sender.poll(now, log, space) {
                outbox.send(address, &self.key, &append(offset), &data);
                self.next_heartbeat = now + HEARTBEAT;
            }
        }
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + HEARTBEAT;
            let others = listed.filter(|&it| !is_responsive && Some(it) != self.address);
            for address in self.address.into_iter().chain(others) {
                outbox.send(address, &self.key, &append(0), &[]);
            }
        }
    }
}
