//! bevy_replicon over renet and netcode, with a Bevy app for each machine.

mod app;
mod client;
mod components;
mod server;
mod sight;

use std::rc::Rc;

use anyhow::Result;
use fdsync_core::math::Rng;
use fdsync_core::{Instant, Span, micros, secs};

pub use self::app::Settings;
use self::client::Client;
pub use self::components::Shape;
use self::server::Server;
use super::audit::Held;
use super::links::Links;
use super::recording::{PLAYERS, RATE, Recording};
use super::run::Library;

pub struct Replicon {
    server: Server,
    /// Each with the time by which its frames follow the server's.
    clients: Vec<(Client, Span)>,
}

impl Replicon {
    pub fn new(recording: Rc<Recording>, settings: Settings, seed: u64) -> Result<Self> {
        let mut rng = Rng::new(seed);
        let client = |seat| {
            let phase = micros(rng.below(1_000_000 / RATE).into());
            Ok((Client::new(seat, recording.script(seat), settings)?, phase))
        };
        let clients = (0..PLAYERS).map(client).collect::<Result<_>>()?;
        Ok(Self { server: Server::new(recording, settings), clients })
    }
}

impl Library for Replicon {
    /// Its transport reads datagrams once a frame.
    fn due(&self, machine: usize, _: &Links) -> Instant {
        let client = self.clients.get(machine).map(|(client, phase)| (client.frame, *phase));
        let (frame, phase) = client.unwrap_or((self.frame(), Span::ZERO));
        Instant::ZERO + phase + secs((frame + 1).into()) / RATE
    }

    fn wake_server(&mut self, links: &mut Links) -> Result<()> {
        self.server.run_frame(links)
    }

    fn wake_player(&mut self, index: usize, links: &mut Links) -> Result<bool> {
        self.clients[index].0.run_frame(links).map(|()| true)
    }

    fn frame(&self) -> u32 {
        self.server.game.frame
    }

    fn shots(&self) -> usize {
        self.server.game.shots
    }

    fn held(&mut self, index: usize) -> Result<(usize, Held)> {
        Ok((index, self.clients[index].0.held(&self.server.game.ids)?))
    }
}
