//! The range: keys and the mouse, bots, and the switches for its aids.

use embedded_graphics::prelude::Point;
use fdsync_games::range::{self, Aids, Bot, Gunner, Intent, Range, Scene, Sighting};
use fdsync_smol::{
    Client, Event, RoomSettings, ServedWorld, Session, SessionBuilder, StateSync, Status,
};
use minifb::Key;

use super::arena::{banner, direction};
use super::{AgreementCheck, Drawn, Frontend};
use crate::window::{Picture, WindowInput};

#[derive(Default)]
pub(crate) struct RangeFrontend {
    bot: Option<Bot>,
    gunner: Gunner,
    pointer: Option<Point>,
    /// The server's latest state of everything, while the overlay is on.
    newest: Option<Sighting>,
}

impl Frontend for RangeFrontend {
    type Game = StateSync<Range>;

    const KEYS: &'static str = "WASD run  Click fire  R rocket  E truck  1-4 aids  Tab panel";
    const USES_POINTER: bool = true;

    fn settings(players: u8) -> RoomSettings {
        range::settings(players)
    }

    fn world() -> Option<ServedWorld> {
        Some(ServedWorld::new::<Range>(Default::default()))
    }

    fn session() -> SessionBuilder<Self::Game> {
        Session::builder().with_authority()
    }

    fn with_bot(seed: u64) -> Self {
        Self { bot: Some(Bot::new(seed)), ..Self::default() }
    }

    fn give_input(&mut self, input: &WindowInput, client: &mut Client<Self::Game>) {
        self.switch(input);
        self.pointer = input.trail.last().map(|&(at, _)| at).or(self.pointer);
        let is_clicked = input.trail.iter().any(|&(_, is_down)| is_down);
        let intent = match &mut self.bot {
            Some(bot) => bot.choose(&self.gunner),
            None => Intent {
                direction: direction(input),
                aim: self.pointer.map(Scene::aim_at).unwrap_or_default(),
                is_firing: is_clicked || input.pressed.contains(&Key::Space),
                is_launching: input.pressed.contains(&Key::R),
                is_mounting: input.pressed.contains(&Key::E),
            },
        };
        // This shoots into the picture that is on the screen, which is the frame before.
        self.gunner.act(client, intent);
    }

    fn look(&mut self, client: &mut Client<Self::Game>) {
        self.gunner.look(client);
        if let Some(newest) = &mut self.newest {
            newest.look(&client.view(), Aids::NONE);
        }
    }

    fn handle_event(&mut self, event: &Event<Self::Game>) {
        self.gunner.handle_event(event);
    }

    fn report_state(client: &mut Client<Self::Game>, check: &mut impl AgreementCheck) {
        client.view().newest().for_each(|(id, thing, time)| check.entity(time.frame(), id, thing));
    }

    fn draw(&self, client: &mut Client<Self::Game>, picture: &mut Picture) -> Drawn {
        let waiting = (client.status() == Status::Lobby).then_some("Waiting for players");
        let scene = if client.seats().is_empty() {
            Scene::watching(self.gunner.sighting())
        } else {
            Scene::playing(&self.gunner).with_pointer(self.pointer)
        };
        scene
            .with_overlay(self.newest.as_ref())
            .with_names(client.players().map(|player| (player.seat, player.name)))
            .with_banner(waiting.or(banner(client)))
            .draw(picture)
    }
}

impl RangeFrontend {
    fn switch(&mut self, input: &WindowInput) {
        let (aids, is_tapped) = (&mut self.gunner.aids, |key| input.tapped.contains(&key));
        aids.prediction ^= is_tapped(Key::Key1);
        aids.interpolation ^= is_tapped(Key::Key2);
        aids.compensation ^= is_tapped(Key::Key3);
        if is_tapped(Key::Key4) {
            self.newest = self.newest.is_none().then(Sighting::default);
        }
    }
}
