//! `realm`: what a room of state sync costs with 100 players and 10,000 entities, and with a tenth of each.

mod world;

use std::time::Duration;

use anyhow::{Result, ensure};
use fdsync_core::math::Rng;
use fdsync_core::{
    Authority, Client, ClientConfig, Grant, Host, Instant, Key, MAX_DATAGRAM, Pacing, RoomConfig,
    RoomSettings, Span, StateSync, Status, secs,
};
use fdsync_lab::Heap;
use fdsync_workloads::Workload;

use self::world::Realm;
use crate::findings::{Findings, decimal, greatest, mean, percent, print_table, whole};
use crate::wire::Wire;
use crate::{Options, meter};

const KEY: Key = Key::from_bytes(*b"the benchmark's key is no secret");
const NAME: &str = "realm";
const RATE: u32 = 60;
const ENTITIES_PER_PLAYER: u32 = 100;
const NEVER: Instant = Instant::from_micros(u64::MAX);

struct Player {
    client: Client<StateSync<Realm>, Heap>,
    turn: i8,
    tick: Instant,
    timeout: Instant,
}

/// The room is the machine after the last player.
struct Table {
    wire: Wire,
    players: Vec<Player>,
    host: Host<usize, Heap>,
    authority: Authority<Realm, Heap>,
    timeout: Instant,
    rng: Rng,
    /// The room's and the world's processor time.
    busy: Duration,
}

fn tick() -> Span {
    secs(1) / RATE
}

impl Table {
    fn new(count: u8, seed: u64) -> Result<Self> {
        let (mut rng, entities) = (Rng::new(seed), u32::from(count) * ENTITIES_PER_PLAYER);
        let mut entropy = || std::array::from_fn(|_| rng.next_u32() as u8);
        let settings = RoomSettings::new(count).with_pacing(Pacing::STATE_SYNC);
        let config = RoomConfig::new().with_max_entities(entities);
        let host = Host::new(&mut Heap, KEY, NAME.parse()?, settings, config, entropy())?;
        let mut players = Vec::new();
        for index in 0..count {
            let grant = Grant::new(NAME.parse()?, index.to_string().parse()?, settings);
            let (token, config) = (KEY.mint(&grant, entropy())?, ClientConfig::new());
            let mut client =
                Client::new(Instant::ZERO, &mut Heap, config, entities, token, entropy())?;
            client.ready(&())?;
            players.push(Player { client, turn: 4, tick: Instant::ZERO, timeout: Instant::ZERO });
        }
        let wire = Wire::new(players.len() + 1, Workload::Range.link(), seed);
        let authority = Authority::new(&mut Heap, &settings, entities)?;
        Ok(Self { wire, players, host, authority, timeout: NEVER, rng, busy: Duration::ZERO })
    }

    fn run_for(&mut self, span: Span) {
        let (end, room) = (self.wire.now + span, self.players.len());
        loop {
            let timers =
                self.players.iter().map(|it| it.tick.min(it.timeout)).chain([self.timeout]);
            let due = |(machine, timer): (usize, Instant)| {
                (timer.min(self.wire.next_arrival(machine).unwrap_or(NEVER)), machine)
            };
            let (due, machine) = timers.enumerate().map(due).min().expect("there is a room");
            self.wire.now = due.clamp(self.wire.now, end);
            match machine {
                _ if due >= end => return,
                _ if machine == room => {
                    let ((), time) = meter::time(|| self.wake_room());
                    self.busy += time;
                }
                _ => self.wake_player(machine),
            }
        }
    }

    fn wake_room(&mut self) {
        let (now, room, buffer) = (self.wire.now, self.players.len(), &mut [0; MAX_DATAGRAM]);
        if let Some((len, from)) = self.wire.receive(room, buffer)
            && let Some(reply) = self.host.handle_datagram(now, None, from, &mut buffer[..len])
        {
            self.wire.send(room, from, reply.as_bytes());
        }
        if now >= self.timeout {
            self.host.handle_timeout(now);
        }
        self.authority.drive(now, &mut self.host);
        while let Some((to, len)) = self.host.poll_transmit(now, buffer) {
            self.wire.send(room, to, &buffer[..len]);
        }
        while self.host.poll_event().is_some() {}
        self.timeout = self.host.poll_timeout().unwrap_or(NEVER);
    }

    fn wake_player(&mut self, index: usize) {
        let (now, room, buffer) = (self.wire.now, self.players.len(), &mut [0; MAX_DATAGRAM]);
        let Player { client, turn, tick: next_tick, timeout } = &mut self.players[index];
        if let Some((len, _)) = self.wire.receive(index, buffer) {
            client.handle_datagram(now, &mut buffer[..len]);
        }
        if now >= *next_tick {
            if self.rng.chance(1, 12) {
                *turn = self.rng.range(3..9) as i8;
            }
            client.input(*turn);
            client.advance(now);
            *next_tick = now + tick();
        }
        if now >= *timeout {
            client.handle_timeout(now);
        }
        while let Some(len) = client.poll_transmit(now, buffer) {
            self.wire.send(index, room, &buffer[..len]);
        }
        while client.poll_event().is_some() {}
        *next_tick = client.next_tick().unwrap_or(*next_tick);
        *timeout = client.poll_timeout().unwrap_or(NEVER);
    }

    /// The players' wire bytes, and the frames of the one who has had the fewest.
    fn counts(&self) -> (u64, u32) {
        let frames = self.players.iter().map(|player| player.client.confirmed_frame().0);
        (
            (0..self.players.len()).map(|it| self.wire.wire_bytes(it)).sum(),
            frames.min().unwrap_or(0),
        )
    }
}

#[derive(Clone, Copy)]
struct Figures {
    core_share: f64,
    /// Of the room's processor time in a 60th of a second.
    frame_ms_p99: f64,
    rate: f64,
    bytes_per_s: f64,
    in_sight: f64,
}

fn play(players: u8, seed: u64, seconds: u32) -> Result<Figures> {
    let mut table = Table::new(players, seed)?;
    table.run_for(secs(5));
    let (before, mut frames_ms) = (table.counts(), Vec::new());
    for _ in 0..seconds * RATE {
        table.busy = Duration::ZERO;
        table.run_for(tick());
        frames_ms.push(table.busy.as_secs_f64() * 1e3);
    }
    ensure!(
        table.players.iter().all(|it| it.client.status() == Status::Playing),
        "a player is out"
    );
    let (after, seconds) = (table.counts(), f64::from(seconds));
    frames_ms.sort_by(f64::total_cmp);
    Ok(Figures {
        core_share: frames_ms.iter().sum::<f64>() / 1e3 / seconds,
        frame_ms_p99: frames_ms[frames_ms.len() * 99 / 100],
        rate: f64::from(after.1 - before.1) / seconds,
        bytes_per_s: (after.0 - before.0) as f64 / f64::from(players) / seconds,
        in_sight: mean(table.players.iter_mut().map(|it| it.client.view().others().count() as f64)),
    })
}

pub fn measure(options: &Options, findings: &mut Findings) -> Result<()> {
    let (mut rows, mut runs) = (Vec::new(), Vec::new());
    for players in [10, 100] {
        let seeds = options.seeds().map(|seed| play(players, seed, options.seconds.div_ceil(3)));
        let seeds = seeds.collect::<Result<Vec<_>>>()?;
        let of = |figure: fn(&Figures) -> f64| mean(seeds.iter().map(figure));
        let figures = Figures {
            core_share: of(|it| it.core_share),
            frame_ms_p99: greatest(seeds.iter().map(|it| it.frame_ms_p99)),
            rate: of(|it| it.rate),
            bytes_per_s: of(|it| it.bytes_per_s),
            in_sight: of(|it| it.in_sight),
        };
        rows.push(vec![
            format!("{players} and {}", whole(f64::from(u32::from(players) * ENTITIES_PER_PLAYER))),
            percent(figures.core_share),
            decimal(figures.frame_ms_p99),
            whole(figures.in_sight),
            whole(figures.bytes_per_s),
        ]);
        runs.push(figures);
    }
    print_table(
        &["Players and entities", "Of a core", "ms a frame, p99", "In sight", "Bytes/s"],
        rows,
    )?;
    let (small, large) = (runs[0], runs[1]);
    findings.at_most(
        "ms a frame, p99 of the worst seed",
        large.frame_ms_p99,
        1e3 / f64::from(RATE),
        decimal,
    );
    findings.at_least("frames a second", large.rate, 59.5, decimal);
    findings.at_most(
        "times a player's bytes at ten times the room",
        large.bytes_per_s / small.bytes_per_s,
        1.05,
        decimal,
    );
    Ok(())
}
