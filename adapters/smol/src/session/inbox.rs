//! Datagrams that wait while the game holds its client, each with the time when it arrived.

use std::collections::VecDeque;
use std::net::SocketAddr;

use fdsync_core::{DatagramSource, Instant, MAX_DATAGRAM};

use crate::system::now;
use crate::transport::BATCH;

pub(super) struct Inbox(VecDeque<Arrival>);

struct Arrival {
    at: Instant,
    /// Nothing for one of the room's.
    peer: Option<SocketAddr>,
    len: usize,
    bytes: [u8; MAX_DATAGRAM],
}

impl Inbox {
    pub(super) fn new() -> Self {
        Self(VecDeque::with_capacity(BATCH))
    }

    /// Takes one of the room's.
    pub(super) fn push(&mut self, datagram: &[u8]) {
        self.add(None, datagram);
    }

    /// Takes one of the room's, or of another player's.
    pub(super) fn push_from(&mut self, from: SocketAddr, datagram: &[u8]) {
        self.add((DatagramSource::of(datagram) == DatagramSource::Peer).then_some(from), datagram);
    }

    /// When it is full the oldest is lost, as later datagrams repeat what still matters.
    fn add(&mut self, peer: Option<SocketAddr>, datagram: &[u8]) {
        if self.0.len() == BATCH {
            self.0.pop_front();
        }
        let mut bytes = [0; MAX_DATAGRAM];
        bytes[..datagram.len()].copy_from_slice(datagram);
        self.0.push_back(Arrival { at: now(), peer, len: datagram.len(), bytes });
    }

    pub(super) fn drain(&mut self, mut handle: impl FnMut(Instant, Option<SocketAddr>, &mut [u8])) {
        for Arrival { at, peer, len, mut bytes } in self.0.drain(..) {
            handle(at, peer, &mut bytes[..len]);
        }
    }
}

#[test]
fn a_full_inbox_loses_its_oldest_datagrams() {
    let mut inbox = Inbox::new();
    (0..BATCH + 2).for_each(|number| inbox.push(&number.to_le_bytes()));
    let mut kept = Vec::new();
    inbox.drain(|_, _, bytes| kept.push(usize::from_le_bytes(bytes.try_into().unwrap())));
    assert_eq!(kept, Vec::from_iter(2..BATCH + 2));
}
