//! The arena: keys, bots and sparks.

use fdsync_games::arena::{
    self, Arena, Bot, Controls, Direction, Lobby, LobbyPlayer, Scene, Sparks,
};
use fdsync_smol::math::Fixed;
use fdsync_smol::{
    Client, Event, FrameId, Name, Replay, RoomSettings, Seats, Span, Status, Syncable,
};
use minifb::Key;

use super::{Drawn, Frontend, Names, Simulated};
use crate::desync_dir::DesyncDir;
use crate::window::{Picture, WindowInput};

#[derive(Default)]
pub(crate) struct ArenaFrontend {
    bot: Option<Bot>,
    sparks: Sparks,
}

impl Frontend for ArenaFrontend {
    type Game = Arena;

    const KEYS: &'static str = "Arrows/WASD steer   Space dash   Tab panel   P pause   Esc quit";

    fn settings(players: u8) -> RoomSettings {
        arena::settings(players)
    }

    fn with_bot(seed: u64) -> Self {
        Self { bot: Some(Bot::new(seed)), ..Self::default() }
    }

    fn give_input(&mut self, input: &WindowInput, client: &mut Client<Arena>) {
        let controls = match (&mut self.bot, client.state(), client.seats().iter().next()) {
            (Some(bot), Some(arena), Some(seat)) => bot.play(arena, seat),
            _ => Controls { direction: direction(input), dash: input.tapped.contains(&Key::Space) },
        };
        client.input(controls);
    }

    fn handle_event(&mut self, event: &Event<Arena>) {
        self.sparks.handle_event(event);
    }

    fn pass_time(&mut self, elapsed: Span) {
        self.sparks.advance(elapsed);
    }

    fn corrupt(client: &mut Client<Arena>, frame: FrameId) {
        client.rehearse_desync(frame, Arena::flip_a_bit);
    }

    fn collect_desync(client: &mut Client<Arena>, folder: &DesyncDir, user: &str) {
        folder.collect(client, user);
    }

    fn draw(&self, client: &mut Client<Arena>, picture: &mut Picture) -> Drawn {
        // A bot's ball is not marked as "you".
        let local = if self.bot.is_some() { Seats::NONE } else { client.seats() };
        let mut lobby = Lobby { local, banner: banner(client), ..Lobby::default() };
        for player in client.players() {
            if let Some(place) = lobby.players.get_mut(player.seat.index()) {
                *place = Some(LobbyPlayer { name: Some(player.name), is_ready: player.is_ready });
            }
        }
        if let Some(state) = client.state().filter(|_| client.status() != Status::Lobby) {
            let names = lobby.players.map(|player| player?.name);
            Scene { local, names, ..self.scene(state, lobby.banner) }.draw(picture)
        } else {
            lobby.needed = client.settings().map_or(0, |settings| settings.seats());
            lobby.draw(picture)
        }
    }
}

impl Simulated for ArenaFrontend {
    const COLUMNS: &'static [&'static str] = &["direction", "dash"];

    fn draw_replay(
        &self,
        replay: &mut Replay<Arena>,
        names: &Names,
        banner: Option<&str>,
        picture: &mut Picture,
    ) -> Drawn {
        let Some(state) = replay.state() else { return Ok(()) };
        let names = names.each_ref().map(|name| name.as_ref().map(Name::as_str));
        Scene { names, ..self.scene(state, banner) }.draw(picture)
    }

    fn cells(Controls { direction, dash }: &Controls) -> Vec<String> {
        vec![format!("{direction:?}"), dash.to_string()]
    }
}

impl ArenaFrontend {
    fn scene<'a>(&'a self, current: &'a Arena, banner: Option<&'a str>) -> Scene<'a> {
        Scene {
            // Pictures are drawn as logic frames fall due, so blending would only add lag.
            previous: current,
            current,
            blend: Fixed::ONE,
            local: Seats::NONE,
            names: Default::default(),
            banner,
            sparks: &self.sparks,
        }
    }
}

pub(super) fn direction(input: &WindowInput) -> Direction {
    let either = |keys: [Key; 2]| keys.iter().any(|key| input.pressed.contains(key));
    Direction::from_keys(
        either([Key::Left, Key::A]),
        either([Key::Right, Key::D]),
        either([Key::Up, Key::W]),
        either([Key::Down, Key::S]),
    )
}

pub(super) fn banner<S: Syncable>(client: &Client<S>) -> Option<&'static str> {
    match client.status() {
        Status::Connecting => Some("Connecting"),
        // Every match begins with a moment of this.
        Status::Syncing if client.has_frame() && client.frame() == FrameId(0) => None,
        Status::Syncing => Some("Catching up"),
        Status::Paused => Some("Paused"),
        Status::Reconnecting => Some("Reconnecting"),
        _ => None,
    }
}
