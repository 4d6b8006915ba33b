//! FDSync's room and clients, each woken by every datagram and timeout.

use std::hint::black_box;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use fdsync_core::math::Rng;
use fdsync_core::{
    Authority, Client, ClientConfig, Event, Grant, Host, Instant, Key, MAX_DATAGRAM, RoomConfig,
    StateSync, secs,
};
use fdsync_games::range::{self, Controls};
use fdsync_lab::Heap;

use super::audit::Held;
use super::links::{Links, SERVER};
use super::playback::Playback;
use super::recording::{PLAYERS, RATE, Recording, Script};
use super::run::Library;
use crate::meter::{Role, charge};

const KEY: Key = Key::from_bytes(*b"the benchmark's key is no secret");
const NAME: &str = "range";
const NEVER: Instant = Instant::from_micros(u64::MAX);

struct Player {
    client: Client<StateSync<Playback>, Heap>,
    /// From when the room has given it a seat.
    script: Option<Script>,
    controls: Controls,
    tick: Instant,
    timeout: Instant,
}

pub struct FdSync {
    recording: Rc<Recording>,
    players: Vec<Player>,
    host: Host<usize, Heap>,
    authority: Authority<Playback, Heap>,
    timeout: Instant,
    buffer: [u8; MAX_DATAGRAM],
}

impl FdSync {
    pub fn new(recording: Rc<Recording>, seed: u64) -> Result<Self> {
        let mut rng = Rng::new(seed);
        let mut entropy = || std::array::from_fn(|_| rng.next_u32() as u8);
        let settings = range::settings(PLAYERS as u8);
        let config = RoomConfig::new().with_rewind_window(range::REWIND_WINDOW);
        let host = Host::new(&mut Heap, KEY, NAME.parse()?, settings, config, entropy())?;
        let mut players = Vec::new();
        for index in 0..PLAYERS {
            let grant = Grant::new(NAME.parse()?, index.to_string().parse()?, settings);
            let (token, assets) = (KEY.mint(&grant, entropy())?, Rc::clone(&recording));
            let (config, now) = (ClientConfig::new().with_room_limits(settings), Instant::ZERO);
            let mut client = Client::new(now, &mut Heap, config, assets, token, entropy())?;
            client.ready(&())?;
            let controls = Controls::default();
            players.push(Player { client, script: None, controls, tick: now, timeout: now });
        }
        let authority = Authority::new(&mut Heap, &settings, Rc::clone(&recording))?;
        Ok(Self { recording, players, host, authority, timeout: NEVER, buffer: [0; MAX_DATAGRAM] })
    }
}

impl Library for FdSync {
    fn due(&self, machine: usize, links: &Links) -> Instant {
        let timer = self.players.get(machine).map_or(self.timeout, |it| it.tick.min(it.timeout));
        timer.min(links.next_arrival(machine).unwrap_or(NEVER))
    }

    fn wake_server(&mut self, links: &mut Links) -> Result<()> {
        let Self { host, authority, timeout, buffer, .. } = self;
        let (now, arrived) = (links.now(), links.receive(SERVER, buffer));
        charge(Role::Room, || {
            if let Some((len, from)) = arrived
                && let Some(reply) = host.handle_datagram(now, None, from, &mut buffer[..len])
            {
                links.send(SERVER, from, reply.as_bytes());
            }
            if now >= *timeout {
                host.handle_timeout(now);
            }
            authority.drive(now, host);
            while let Some((to, len)) = host.poll_transmit(now, buffer) {
                links.send(SERVER, to, &buffer[..len]);
            }
            while host.poll_event().is_some() {}
            *timeout = host.poll_timeout().unwrap_or(NEVER);
        });
        Ok(())
    }

    fn wake_player(&mut self, index: usize, links: &mut Links) -> Result<bool> {
        let Self { recording, players, buffer, .. } = self;
        let Player { client, script, controls, tick, timeout } = &mut players[index];
        let (now, arrived) = (links.now(), links.receive(index, buffer));
        let is_tick = now >= *tick;
        if script.is_none() {
            *script = client.view().own().map(|(id, _)| recording.script(id.0 as usize));
        }
        let moves = script.as_mut().filter(|_| is_tick).map(|it| it.take_due(client.frame().0));
        charge(Role::Client, || {
            if let Some((len, _)) = arrived {
                client.handle_datagram(now, &mut buffer[..len]);
            }
            for made in moves.iter().flatten() {
                *controls = made.controls;
                if let Some(shot) = &made.shot {
                    client.command(shot)?;
                }
            }
            if is_tick {
                client.input(*controls);
                client.advance(now);
                // It decodes an entity when that is read, and the peer when it arrives.
                client.view().newest().for_each(|copy| _ = black_box(copy));
                *tick = now + secs(1) / RATE;
            }
            if now >= *timeout {
                client.handle_timeout(now);
            }
            while let Some(len) = client.poll_transmit(now, buffer) {
                links.send(index, SERVER, &buffer[..len]);
            }
            while let Some(event) = client.poll_event() {
                if matches!(event, Event::Reconnecting | Event::Disconnected(_)) {
                    bail!("player {index} lost the room");
                }
            }
            *tick = client.next_tick().unwrap_or(*tick);
            *timeout = client.poll_timeout().unwrap_or(NEVER);
            Ok(is_tick)
        })
    }

    fn frame(&self) -> u32 {
        self.authority.world().map_or(0, |world| world.frame)
    }

    fn shots(&self) -> usize {
        self.authority.world().map_or(0, |world| world.shots)
    }

    fn held(&mut self, index: usize) -> Result<(usize, Held)> {
        let view = self.players[index].client.view();
        let (own, _) = view.own().context("a player has no shooter")?;
        let copies = Vec::from_iter(view.newest().map(|(id, it, time)| (id, it, time.frame().0)));
        let frame = copies.iter().map(|it| it.2).max().context("a player has no entities")?;
        Ok((own.0 as usize, Held { frame, copies }))
    }
}
