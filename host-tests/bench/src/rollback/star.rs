//! FDSync's clients and room, each woken by every datagram and timer as a real driver would.
//!
//! The lab's runner does the same, but has no border at which to stop the meter.

use anyhow::{Result, bail, ensure};
use fdsync_core::math::Rng;
use fdsync_core::{Client, ClientConfig, Event, FrameId, Instant, MAX_DATAGRAM, Span};
use fdsync_lab::Heap;

use super::bout::{Counts, Load, Playing};
use super::game::{Board, Controls, Hand};
use super::hub::{Hub, Tape, Waking, address_of};
use crate::meter::{Role, charge, excuse};
use crate::wire::Wire;

pub const NEVER: Instant = Instant::from_micros(u64::MAX);

pub struct Star<I: Controls> {
    load: Load,
    /// The room is the machine after the last player.
    wire: Wire,
    players: Vec<Player<I>>,
    hub: Hub,
    wakings: Vec<Waking>,
    /// By frame, as first confirmed.
    hashes: Vec<u64>,
    buffer: [u8; MAX_DATAGRAM],
}

struct Player<I: Controls> {
    client: Client<Board<I>, Heap>,
    hand: Hand<I>,
    tick: Instant,
    timeout: Instant,
}

impl<I: Controls> Star<I> {
    pub fn new(load: Load, seed: u64) -> Result<Self> {
        let mut rng = Rng::new(seed);
        let mut entropy = || std::array::from_fn(|_| rng.next_u32() as u8);
        let (hub, mut players) = (Hub::new(load)?, Vec::new());
        for index in 0..load.players() {
            let (token, config) = (hub.token(index, entropy())?, ClientConfig::new());
            let mut client = Client::new(Instant::ZERO, &mut Heap, config, (), token, entropy())?;
            client.ready(&())?;
            load.direct_path().inspect(|_| client.open_direct_paths(&[]));
            let hand = Hand::new(load.habit(), seed, index);
            players.push(Player { client, hand, tick: Instant::ZERO, timeout: Instant::ZERO });
        }
        let mut wire = Wire::new(players.len() + 1, load.workload().link(), seed);
        load.direct_path().inspect(|&path| wire.set_link(0, 1, path));
        Ok(Self {
            load,
            wire,
            players,
            hub,
            wakings: Vec::new(),
            hashes: Vec::new(),
            buffer: [0; MAX_DATAGRAM],
        })
    }

    pub fn into_tape(self) -> Tape {
        Tape { load: self.load, wakings: self.wakings, inputs: self.hub.host.stats().inputs }
    }

    fn due(&self, machine: usize) -> Instant {
        let timer = self.players.get(machine).map(|player| player.tick.min(player.timeout));
        timer.unwrap_or(self.hub.timeout).min(self.wire.next_arrival(machine).unwrap_or(NEVER))
    }

    fn wake_player(&mut self, index: usize) -> Result<()> {
        let (now, room) = (self.wire.now, self.players.len());
        let Self { load, wire, players, hashes, buffer, .. } = self;
        let Player { client, hand, tick, timeout } = &mut players[index];
        let (arrived, is_tick) = (wire.receive(index, buffer), now >= *tick);
        if is_tick && client.frame() > FrameId(0) {
            hand.move_on();
        }
        let fallback = if is_tick { now + load.tick() } else { *tick };
        charge(Role::Client, || {
            match arrived {
                Some((len, from)) if from == room => {
                    client.handle_datagram(now, &mut buffer[..len])
                }
                Some((len, from)) => {
                    client.handle_direct(now, address_of(from), &mut buffer[..len])
                }
                None => {}
            }
            if is_tick {
                client.input(hand.input);
                client.advance(now);
            }
            if now >= *timeout {
                client.handle_timeout(now);
            }
            while let Some(len) = client.poll_transmit(now, buffer) {
                wire.send(index, room, &buffer[..len]);
            }
            while let Some((to, len)) = client.poll_direct(now, buffer) {
                wire.send(index, usize::from(to.port()) - 1, &buffer[..len]);
            }
            while let Some(event) = client.poll_event() {
                if matches!(event, Event::Reconnecting | Event::Disconnected(_)) {
                    bail!("player {index} lost the room");
                }
            }
            while let Some(frame) = client.poll_confirmed() {
                let (frame, hash) = (frame.id(), frame.hash());
                excuse(|| compare(hashes, frame, hash))?;
            }
            *tick = client.next_tick().unwrap_or(fallback);
            *timeout = client.poll_timeout().unwrap_or(NEVER);
            Ok(())
        })
    }

    fn wake_room(&mut self) {
        let (now, room) = (self.wire.now, self.players.len());
        let Self { wire, hub, wakings, buffer, .. } = self;
        let arrived = wire.receive(room, buffer);
        wakings.push(Waking {
            now,
            arrived: arrived.map(|(len, from)| (from, buffer[..len].to_vec())),
        });
        charge(Role::Room, || {
            hub.wake(now, arrived, buffer, |to, bytes| wire.send(room, to, bytes))
        });
    }
}

fn compare(hashes: &mut Vec<u64>, FrameId(frame): FrameId, hash: u64) -> Result<()> {
    if hashes.len() <= frame as usize {
        hashes.resize(frame as usize + 1, hash);
    }
    ensure!(hashes[frame as usize] == hash, "the players disagree on frame {frame}");
    Ok(())
}

impl<I: Controls> Playing for Star<I> {
    fn run_for(&mut self, span: Span) -> Result<()> {
        let (end, room) = (self.wire.now + span, self.players.len());
        loop {
            let machines = (0..=room).map(|machine| (self.due(machine), machine));
            let (due, machine) = machines.min().expect("there is a room");
            self.wire.now = due.clamp(self.wire.now, end);
            match machine {
                _ if due >= end => return Ok(()),
                _ if machine == room => self.wake_room(),
                _ => self.wake_player(machine)?,
            }
        }
    }

    fn counts(&self) -> Counts {
        let room = self.hub.host.stats();
        let waited_ticks = room.waited.as_micros() as f64 / self.load.tick().as_micros() as f64;
        let mut counts = Counts { stand_ins: room.missing_inputs, ..Counts::default() };
        for (index, Player { client, .. }) in self.players.iter().enumerate() {
            let stats = client.stats();
            counts.wire_bytes += self.wire.wire_bytes(index);
            counts.frames += u64::from(client.frame().0);
            counts.stalled_ticks += stats.stalled_ticks as f64 + waited_ticks;
            counts.rollbacks += stats.rollbacks;
            counts.resimulated_frames += stats.resimulated_frames;
        }
        counts
    }
}
