//! The stream of records from a leader to one follower: go-back-N over datagrams.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::election::LogPosition;
use super::log::{MAX_RECORD, ReplicatedLog};
use crate::time::{Instant, Span};
use crate::violation::Violation;

/// The most bytes that are sent and not acknowledged.
const WINDOW: usize = 8 << 10;
/// A window of the smallest datagrams has fewer.
const MAX_EARLY: usize = 96;

/// It holds at most a window and one record.
pub(super) struct RecordSender {
    /// Where the follower's log ends once it has all of `unacked`.
    queued: LogPosition,
    unacked: VecDeque<u8>,
    /// The offset of the first byte of `unacked`, and how many of those are on their way.
    acked: u64,
    in_flight: usize,
    /// When the oldest of them was sent, or the last before it was acknowledged.
    waits_since: Instant,
}

impl RecordSender {
    pub(super) fn after(queued: LogPosition) -> Self {
        let unacked = VecDeque::new();
        Self { queued, unacked, acked: 0, in_flight: 0, waits_since: Instant::ZERO }
    }

    /// Whether what it has yet to deliver takes no more than a round trip.
    pub(super) fn is_nearly_done(&self, log: &ReplicatedLog) -> bool {
        self.queued == log.last() && self.unacked.len() <= WINDOW
    }

    pub(super) fn resend_due(&self, timeout: Span) -> Option<Instant> {
        (self.in_flight > 0).then(|| self.waits_since + timeout)
    }

    pub(super) fn go_back(&mut self) {
        self.in_flight = 0;
    }

    /// The next bytes to send, at most `space`, with their offset.
    pub(super) fn poll(
        &mut self,
        now: Instant,
        log: &ReplicatedLog,
        space: usize,
    ) -> Option<(u64, Vec<u8>)> {
        while self.unacked.len() < WINDOW
            && let Some((position, record)) = log.record_after(self.queued)
        {
            self.unacked.extend((record.len() as u32).to_le_bytes());
            self.unacked.extend(record);
            self.queued = position;
        }
        let start = self.in_flight;
        let end = self.unacked.len().min(start + space);
        if end <= start || end > WINDOW {
            return None;
        }
        if start == 0 {
            self.waits_since = now;
        }
        self.in_flight = end;
        Some((self.acked + start as u64, self.unacked.range(start..end).copied().collect()))
    }

    pub(super) fn handle_ack(&mut self, now: Instant, received: u64) {
        let new = received.saturating_sub(self.acked).min(self.unacked.len() as u64) as usize;
        if new > 0 {
            self.unacked.drain(..new);
            self.acked += new as u64;
            (self.in_flight, self.waits_since) = (self.in_flight.saturating_sub(new), now);
        }
        if self.unacked.is_empty() {
            self.unacked.shrink_to(2 * WINDOW);
        }
    }
}

#[derive(Default)]
pub(super) struct RecordReceiver {
    received: u64,
    /// The records that have not been taken, the last perhaps in part.
    bytes: Vec<u8>,
    /// What has overtaken a datagram that is late or lost.
    early: Vec<(u64, Vec<u8>)>,
}

impl RecordReceiver {
    pub(super) fn received(&self) -> u64 {
        self.received
    }

    pub(super) fn push(&mut self, offset: u64, data: &[u8]) {
        if offset > self.received {
            let is_new = self.early.iter().all(|it| it.0 != offset) && !data.is_empty();
            if is_new && offset - self.received < WINDOW as u64 && self.early.len() < MAX_EARLY {
                self.early.push((offset, data.into()));
            }
            return;
        }
        self.extend(offset, data);
        while let Some(at) = self.early.iter().position(|it| it.0 <= self.received) {
            let (offset, data) = self.early.swap_remove(at);
            self.extend(offset, &data);
        }
    }

    fn extend(&mut self, offset: u64, data: &[u8]) {
        let known = usize::try_from(self.received - offset).unwrap_or(usize::MAX);
        let new = data.get(known..).unwrap_or_default();
        self.bytes.extend(new);
        self.received += new.len() as u64;
    }

    /// The next record, once all of it has come.
    pub(super) fn poll(&mut self) -> Result<Option<Vec<u8>>, Violation> {
        let Some((&len, rest)) = self.bytes.split_first_chunk() else { return Ok(None) };
        let len = u32::from_le_bytes(len) as usize;
        if len > MAX_RECORD {
            return Err(Violation::OverLimit);
        }
        let Some((record, rest)) = rest.split_at_checked(len) else { return Ok(None) };
        let record = record.into();
        self.bytes = rest.into();
        Ok(Some(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Rng;
    use crate::migration::log::StoredPart;
    use crate::store::WriteKind;

    #[test]
    fn records_arrive_whole_and_in_order_through_loss_and_reordering() {
        let (now, mut rng) = (Instant::ZERO, Rng::new(1));
        let (mut leader, mut follower) = (ReplicatedLog::default(), ReplicatedLog::default());
        let (mut sender, mut receiver) =
            (RecordSender::after(follower.last()), RecordReceiver::default());
        for round in 1..400 {
            if round < 40 {
                let bytes = vec![round as u8; rng.below(6_000) as usize];
                let at = LogPosition { term: 1, index: round };
                leader.write(at, StoredPart::Store, WriteKind::Append, &bytes);
            }
            let flight = Vec::from_iter(core::iter::from_fn(|| sender.poll(now, &leader, 500)));
            assert!(flight.iter().map(|it| it.1.len()).sum::<usize>() <= WINDOW);
            for (offset, data) in flight.iter().rev().filter(|_| rng.chance(4, 5)) {
                receiver.push(*offset, data);
            }
            while let Some(record) = receiver.poll().unwrap() {
                follower.apply(&record, 1).unwrap();
            }
            sender.handle_ack(now, receiver.received());
            sender.go_back();
        }
        assert_eq!(follower.stored(StoredPart::Store), leader.stored(StoredPart::Store));
    }

    #[test]
    fn a_record_beyond_the_limit_is_refused_at_its_length() {
        let mut receiver = RecordReceiver::default();
        receiver.push(0, &[0xff; 4]);
        assert_eq!(receiver.poll(), Err(Violation::OverLimit));
    }
}
