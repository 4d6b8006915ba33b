//! FDSync's room with its driver, and many such rooms without their clients.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use fdsync_core::{Grant, Host, Instant, Key, MAX_DATAGRAM, RoomConfig, RoomSettings, Token};
use fdsync_lab::Heap;

use super::bout::Load;
use super::star::NEVER;

const KEY: Key = Key::from_bytes(*b"the benchmark's key is no secret");
const NAME: &str = "bench";

/// Its port is one more than the player's number.
pub fn address_of(player: usize) -> SocketAddr {
    ([10, 0, 0, 1], player as u16 + 1).into()
}

pub struct Hub {
    pub host: Host<usize, Heap>,
    pub timeout: Instant,
}

/// Why a room was woken: a player's datagram, or else its timer.
pub struct Waking {
    pub now: Instant,
    pub arrived: Option<(usize, Vec<u8>)>,
}

impl Hub {
    /// Two for the same load behave alike.
    pub fn new(load: Load) -> Result<Self> {
        let settings = RoomSettings::new(load.players() as u8)
            .with_rate(load.rate())
            .with_direct_paths(load.direct_path().is_some());
        let mut host =
            Host::new(&mut Heap, KEY, NAME.parse()?, settings, RoomConfig::new(), [1; 32])?;
        host.set_locator(|&player| Some(address_of(player)));
        Ok(Self { host, timeout: NEVER })
    }

    pub fn token(&self, player: usize, entropy: [u8; 32]) -> Result<Token> {
        let grant = Grant::new(NAME.parse()?, player.to_string().parse()?, *self.host.settings());
        Ok(KEY.mint(&grant, entropy)?)
    }

    /// `arrived` is the length of a datagram in `buffer`, and its sender.
    pub fn wake(
        &mut self,
        now: Instant,
        arrived: Option<(usize, usize)>,
        buffer: &mut [u8; MAX_DATAGRAM],
        mut send: impl FnMut(usize, &[u8]),
    ) {
        if let Some((len, from)) = arrived
            && let Some(reply) = self.host.handle_datagram(now, None, from, &mut buffer[..len])
        {
            send(from, reply.as_bytes());
        }
        if now >= self.timeout {
            self.host.handle_timeout(now);
        }
        while let Some((to, len)) = self.host.poll_transmit(now, buffer) {
            send(to, &buffer[..len]);
        }
        while self.host.poll_event().is_some() {}
        self.timeout = self.host.poll_timeout().unwrap_or(NEVER);
    }
}

/// All that one room heard of a match.
pub struct Tape {
    pub(super) load: Load,
    pub(super) wakings: Vec<Waking>,
    /// How many inputs the room had settled by the end.
    pub(super) inputs: u64,
}

impl Tape {
    /// Plays the match to so many rooms. As on a server, each datagram is for another than the
    /// last.
    pub fn replay(&self, rooms: usize) -> Result<()> {
        let mut hubs = (0..rooms).map(|_| Hub::new(self.load)).collect::<Result<Vec<_>>>()?;
        let mut buffer = [0; MAX_DATAGRAM];
        for Waking { now, arrived } in &self.wakings {
            for hub in &mut hubs {
                let arrived = arrived.as_ref().map(|(from, payload)| {
                    buffer[..payload.len()].copy_from_slice(payload);
                    (payload.len(), *from)
                });
                hub.wake(*now, arrived, &mut buffer, |_, _| {});
            }
        }
        let is_alike = hubs.iter().all(|hub| hub.host.stats().inputs == self.inputs);
        ensure!(is_alike && self.inputs > 0, "a room did not play the recorded match");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fdsync_core::secs;

    use crate::rollback::record_crowd;

    #[test]
    fn a_tape_replays_whole_or_is_an_error() {
        let mut tape = record_crowd(secs(3)).unwrap();
        tape.replay(2).unwrap();
        tape.wakings.truncate(tape.wakings.len() / 2);
        assert!(tape.replay(2).is_err());
    }
}
