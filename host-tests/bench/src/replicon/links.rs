//! The links between a server and its players, with each direction counted apart.

use fdsync_core::Instant;
use fdsync_lab::Conditions;

use super::recording::PLAYERS;
use crate::wire::{IP_AND_UDP, Wire};

/// The machine after the last player.
pub const SERVER: usize = PLAYERS;

/// What all players together have sent, and what has reached them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub bytes_up: u64,
    pub bytes_down: u64,
    pub datagrams: u64,
}

pub struct Links {
    wire: Wire,
    pub traffic: Traffic,
}

impl Links {
    pub fn new(link: Conditions, seed: u64) -> Self {
        let wire = Wire::new(SERVER + 1, link, seed);
        Self { wire, traffic: Traffic::default() }
    }

    pub fn now(&self) -> Instant {
        self.wire.now
    }

    pub fn advance_to(&mut self, time: Instant) {
        self.wire.now = self.wire.now.max(time);
    }

    pub fn next_arrival(&self, at: usize) -> Option<Instant> {
        self.wire.next_arrival(at)
    }

    pub fn send(&mut self, from: usize, to: usize, payload: &[u8]) {
        if from != SERVER {
            self.traffic.bytes_up += payload.len() as u64 + IP_AND_UDP;
            self.traffic.datagrams += 1;
        }
        self.wire.send(from, to, payload);
    }

    /// The length and the sender of a datagram that has arrived.
    pub fn receive(&mut self, at: usize, buffer: &mut [u8]) -> Option<(usize, usize)> {
        let (len, from) = self.wire.receive(at, buffer)?;
        if at != SERVER {
            self.traffic.bytes_down += len as u64 + IP_AND_UDP;
            self.traffic.datagrams += 1;
        }
        Some((len, from))
    }
}
