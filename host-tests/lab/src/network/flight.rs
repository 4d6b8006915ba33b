//! The datagrams that are on their way, in order of arrival.

use fdsync_core::{Instant, MAX_DATAGRAM, Memory, OutOfMemory};

use super::{Address, Direction};

#[derive(Clone, Copy)]
pub(crate) struct Envelope {
    pub(crate) address: Address,
    pub(crate) direction: Direction,
    pub(crate) len: usize,
    /// The client who has sent it on a direct path.
    pub(crate) peer: Option<Address>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The arrival, then a serial number, so that a tie keeps the order of sending.
    order: (Instant, u64),
    envelope: Envelope,
    buffer: usize,
}

/// A binary heap, written out because its size is chosen at run time and there may be no allocator.
pub(super) struct InFlight<M: Memory> {
    /// Each entry owns a buffer, so those past `len` are the list of free ones.
    entries: M::Table<Entry>,
    buffers: M::Table<u8>,
    len: usize,
    pushed: u64,
}

impl<M: Memory> InFlight<M> {
    pub(super) fn new(memory: &mut M, capacity: usize) -> Result<Self, OutOfMemory> {
        let envelope =
            Envelope { address: Address::of(0), direction: Direction::Up, len: 0, peer: None };
        let mut entries =
            memory.table(capacity, || Entry { order: (Instant::ZERO, 0), envelope, buffer: 0 })?;
        entries.iter_mut().enumerate().for_each(|(index, entry)| entry.buffer = index);
        Ok(Self { entries, buffers: memory.bytes(capacity * MAX_DATAGRAM)?, len: 0, pushed: 0 })
    }

    pub(super) fn next_arrival(&self) -> Option<Instant> {
        self.entries[..self.len].first().map(|entry| entry.order.0)
    }

    pub(super) fn push(&mut self, arrival: Instant, envelope: Envelope, bytes: &[u8]) {
        let mut at = self.len;
        assert!(at < self.entries.len(), "over {at} datagrams are in flight: raise the `Capacity`");
        let buffer = self.entries[at].buffer;
        self.buffers[buffer * MAX_DATAGRAM..][..bytes.len()].copy_from_slice(bytes);
        self.entries[at] = Entry { order: (arrival, self.pushed), envelope, buffer };
        (self.len, self.pushed) = (self.len + 1, self.pushed + 1);
        while at > 0 && self.entries[at].order < self.entries[(at - 1) / 2].order {
            self.entries.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    }

    /// Copies the first to arrive into `out`.
    pub(super) fn pop(&mut self, out: &mut [u8]) -> Option<Envelope> {
        self.len = self.len.checked_sub(1)?;
        self.entries.swap(0, self.len);
        let mut at = 0;
        while let Some(child) = self.earlier_child(at) {
            self.entries.swap(at, child);
            at = child;
        }
        let Entry { envelope, buffer, .. } = self.entries[self.len];
        out[..envelope.len].copy_from_slice(&self.buffers[buffer * MAX_DATAGRAM..][..envelope.len]);
        Some(envelope)
    }

    fn earlier_child(&self, parent: usize) -> Option<usize> {
        let children = 2 * parent + 1..self.len.min(2 * parent + 3);
        let first = children.min_by_key(|&child| self.entries[child].order)?;
        (self.entries[first].order < self.entries[parent].order).then_some(first)
    }
}
