//! The links that lead straight from one client to another.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use fdsync_core::{Instant, Memory};

use super::flight::Envelope;
use super::{Address, Conditions, Direction, Impairment, Lane, Network, wire_bytes};

#[derive(Default)]
pub(crate) struct PeerLinks {
    /// Those of every pair that has none of its own. Without any, no client reaches another.
    pub(crate) conditions: Option<Conditions>,
    pub(crate) seed: u64,
    /// By sender and receiver.
    lanes: BTreeMap<(usize, usize), Lane>,
}

impl PeerLinks {
    /// One that there was not is made with `conditions`.
    pub(crate) fn lane(
        &mut self,
        pair @ (from, to): (usize, usize),
        conditions: Conditions,
    ) -> &mut Lane {
        let direction = if from < to { Direction::Up } else { Direction::Down };
        let seed = self.seed ^ ((from.min(to) << 16 | from.max(to)) as u64) << 24;
        let new = || Lane {
            impairment: Impairment::new(conditions, direction, seed),
            cut_until: Instant::ZERO,
        };
        self.lanes.entry(pair).or_insert_with(new)
    }

    pub(crate) fn find(&mut self, pair: (usize, usize)) -> Option<&mut Lane> {
        match self.conditions {
            Some(conditions) => Some(self.lane(pair, conditions)),
            None => self.lanes.get_mut(&pair),
        }
    }
}

impl Address {
    pub(crate) fn to_socket(self) -> SocketAddr {
        let [high, low] = self.client.to_be_bytes();
        ([10, 0, high, low], self.port as u16).into()
    }

    pub(crate) fn of_socket(address: SocketAddr) -> Option<Self> {
        let IpAddr::V4(ip) = address.ip() else { return None };
        let [10, 0, high, low] = ip.octets() else { return None };
        Some(Self { client: u16::from_be_bytes([high, low]), port: address.port().into() })
    }
}

impl<M: Memory> Network<M> {
    pub(crate) fn send_to_peer(
        &mut self,
        now: Instant,
        sender: usize,
        to: SocketAddr,
        bytes: &[u8],
    ) {
        let path = &mut self.paths[sender];
        path.traffic.datagrams_sent += 1;
        path.traffic.wire_bytes_sent += wire_bytes(bytes.len());
        let peer = Some(path.address);
        let Some(address) = Address::of_socket(to).filter(|it| it.client() < self.paths.len())
        else {
            return;
        };
        let lane =
            self.peer_links.find((sender, address.client())).filter(|it| now >= it.cut_until);
        for arrival in lane.into_iter().flat_map(|it| it.impairment.send(now, bytes.len())) {
            let envelope = Envelope { address, direction: Direction::Down, len: bytes.len(), peer };
            self.in_flight.push(arrival, envelope, bytes);
        }
    }
}
