//! A bad link from each machine to each other.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use fdsync_core::Instant;

use super::{Conditions, Direction, Impairment};

pub(crate) struct Mesh {
    conditions: Conditions,
    seed: u64,
    /// By sender and addressee, each with the time until which it is cut.
    lanes: BTreeMap<(usize, usize), (Impairment, Instant)>,
    /// By arrival, and then in the order of sending.
    in_flight: BTreeMap<(Instant, u64), Parcel>,
    sent: u64,
    pub(crate) largest_datagram: usize,
}

pub(crate) struct Parcel {
    pub(crate) from: SocketAddr,
    pub(crate) to: SocketAddr,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) fn address(machine: usize, port: u16) -> SocketAddr {
    ([10, 0, 0, machine as u8], port).into()
}

pub(crate) fn machine_at(address: SocketAddr) -> usize {
    let IpAddr::V4(ip) = address.ip() else { panic!("nobody is at {address}") };
    ip.octets()[3].into()
}

impl Mesh {
    pub(crate) fn new(conditions: Conditions, seed: u64) -> Self {
        let (lanes, in_flight) = Default::default();
        Self { conditions, seed, lanes, in_flight, sent: 0, largest_datagram: 0 }
    }

    fn lane(&mut self, from: usize, to: usize) -> &mut (Impairment, Instant) {
        let seed = self.seed ^ ((from as u64) << 40) ^ ((to as u64) << 48);
        let new = || (Impairment::new(self.conditions, Direction::Up, seed), Instant::ZERO);
        self.lanes.entry((from, to)).or_insert_with(new)
    }

    pub(crate) fn cut(&mut self, from: usize, to: usize, until: Instant) {
        self.lane(from, to).1 = until;
    }

    pub(crate) fn send(&mut self, now: Instant, from: SocketAddr, to: SocketAddr, bytes: &[u8]) {
        self.largest_datagram = self.largest_datagram.max(bytes.len());
        let (impairment, cut_until) = self.lane(machine_at(from), machine_at(to));
        if now >= *cut_until {
            for arrival in impairment.send(now, bytes.len()) {
                self.put(arrival, Parcel { from, to, bytes: bytes.into() });
            }
        }
    }

    pub(crate) fn put(&mut self, arrival: Instant, parcel: Parcel) {
        self.sent += 1;
        self.in_flight.insert((arrival, self.sent), parcel);
    }

    pub(crate) fn next_arrival(&self) -> Option<Instant> {
        self.in_flight.first_key_value().map(|(&(arrival, _), _)| arrival)
    }

    pub(crate) fn receive(&mut self, now: Instant) -> Option<Parcel> {
        self.in_flight.first_entry().filter(|it| it.key().0 <= now).map(|it| it.remove())
    }
}
