//! Remembers what went into each packet, until the packet is acknowledged or overdue.

use super::Link;
use crate::time::Instant;

/// The bytes that one item takes in the owner's buffer: an id and a byte.
pub(crate) const ITEM_LEN: usize = 5;

struct Flight {
    packet: u32,
    items: u16,
    has_arrived: bool,
    overdue: Instant,
}

/// Its buffer is a ring of items, in the order in which they were sent.
#[derive(Default)]
pub(crate) struct Flights {
    flights: heapless::Deque<Flight, 32>,
    first: usize,
    len: usize,
    /// How many of the items belong to the packet being filled.
    unsealed: u16,
}

impl Flights {
    /// How many more items there is room for.
    pub(crate) fn space(&self, buffer_len: usize) -> usize {
        if self.flights.is_full() { 0 } else { buffer_len / ITEM_LEN - self.len }
    }

    pub(crate) fn push(&mut self, buffer: &mut [u8], id: u32, detail: u8) {
        let items = buffer.as_chunks_mut::<ITEM_LEN>().0;
        let index = (self.first + self.len).checked_rem(items.len());
        if let Some(item) = index.and_then(|index| items.get_mut(index)) {
            let [a, b, c, d] = id.to_le_bytes();
            *item = [a, b, c, d, detail];
            (self.len, self.unsealed) = (self.len + 1, self.unsealed + 1);
        }
    }

    /// Says that the items since the last call are in the packet being filled.
    pub(crate) fn seal(&mut self, link: &Link, overdue: Instant) {
        let items = core::mem::take(&mut self.unsealed);
        if items > 0 {
            let flight = Flight { packet: link.next_packet(), items, has_arrived: false, overdue };
            let _ = self.flights.push_back(flight);
        }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.flights.front().map(|flight| flight.overdue)
    }

    /// Tells `landed` each item whose fate is known by `now`, and whether it has arrived.
    pub(crate) fn resolve(
        &mut self,
        now: Instant,
        link: &Link,
        buffer: &[u8],
        mut landed: impl FnMut(u32, u8, bool),
    ) {
        self.flights.iter_mut().for_each(|it| it.has_arrived |= link.has_arrived(it.packet));
        let items = buffer.as_chunks::<ITEM_LEN>().0;
        while let Some(flight) = self.flights.pop_front_if(|it| it.has_arrived || now >= it.overdue)
        {
            for _ in 0..flight.items {
                if let Some(&[a, b, c, d, detail]) = items.get(self.first) {
                    landed(u32::from_le_bytes([a, b, c, d]), detail, flight.has_arrived);
                    (self.first, self.len) = ((self.first + 1) % items.len(), self.len - 1);
                }
            }
        }
    }
}
