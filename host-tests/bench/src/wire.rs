//! The lab's bad links between any two of several machines, carrying any library's datagrams.

use std::collections::BTreeMap;

use fdsync_core::Instant;
use fdsync_core::math::Rng;
use fdsync_lab::{Conditions, Direction, Impairment};

use crate::meter::excuse;

pub const IP_AND_UDP: u64 = 28;

pub struct Wire {
    pub now: Instant,
    ports: Vec<Port>,
    sent: u64,
}

struct Port {
    /// By addressee.
    lanes: Vec<Impairment>,
    /// Senders and payloads, by arrival and then in the order of sending.
    inbox: BTreeMap<(Instant, u64), (usize, Vec<u8>)>,
    wire_bytes: u64,
}

impl Wire {
    pub fn new(machines: usize, link: Conditions, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let mut lane = |_| Impairment::new(link, Direction::Up, rng.next_u64());
        let port = |_| Port {
            lanes: (0..machines).map(&mut lane).collect(),
            inbox: BTreeMap::new(),
            wire_bytes: 0,
        };
        Self { now: Instant::ZERO, ports: (0..machines).map(port).collect(), sent: 0 }
    }

    /// Changes both ways between two machines.
    pub fn set_link(&mut self, one: usize, other: usize, link: Conditions) {
        self.ports[one].lanes[other].set(link);
        self.ports[other].lanes[one].set(link);
    }

    pub fn send(&mut self, from: usize, to: usize, payload: &[u8]) {
        excuse(|| {
            self.ports[from].wire_bytes += payload.len() as u64 + IP_AND_UDP;
            for arrival in self.ports[from].lanes[to].send(self.now, payload.len()) {
                self.sent += 1;
                self.ports[to].inbox.insert((arrival, self.sent), (from, payload.to_vec()));
            }
        });
    }

    pub fn next_arrival(&self, at: usize) -> Option<Instant> {
        self.ports[at].inbox.keys().next().map(|&(arrival, _)| arrival)
    }

    /// Like a socket's `recv_from`: the length and the sender of a datagram that has arrived.
    pub fn receive(&mut self, at: usize, buffer: &mut [u8]) -> Option<(usize, usize)> {
        excuse(|| {
            let port = &mut self.ports[at];
            let first = port.inbox.first_entry().filter(|first| first.key().0 <= self.now)?;
            let (from, payload) = first.remove();
            port.wire_bytes += payload.len() as u64 + IP_AND_UDP;
            buffer[..payload.len()].copy_from_slice(&payload);
            Some((payload.len(), from))
        })
    }

    /// What a machine has sent and received, with the headers of IP and UDP.
    pub fn wire_bytes(&self, at: usize) -> u64 {
        self.ports[at].wire_bytes
    }
}
