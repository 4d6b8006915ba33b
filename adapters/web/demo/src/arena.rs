//! The arena in a page.

use std::convert::Infallible;

use fdsync_games::arena::{Arena, Controls, Direction, Lobby, LobbyPlayer, SIZE, Scene, Sparks};
use fdsync_web::{Client, Instant, Session, Status, now};
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

use crate::canvas::Canvas;
use crate::player::Player;

/// One player of the arena, or a spectator.
#[wasm_bindgen]
pub struct ArenaPlayer {
    player: Player<Arena>,
    sparks: Sparks,
    drawn_at: Instant,
}

#[wasm_bindgen]
impl ArenaPlayer {
    /// Joins the room of `token`, and readies up.
    #[wasm_bindgen(constructor)]
    pub fn new(canvas: &HtmlCanvasElement, url: &str, token: &str) -> Result<Self, JsError> {
        let player = Player::join(canvas, SIZE, Session::builder().connect(url, token)?)?;
        Ok(Self { player, sparks: Sparks::default(), drawn_at: now() })
    }

    /// Gives the keys that are held, and whether dash was pressed since the last call.
    pub fn steer(&mut self, left: bool, right: bool, up: bool, down: bool, dash: bool) {
        let direction = Direction::from_keys(left, right, up, down);
        self.player.session.client().input(Controls { direction, dash });
    }

    /// Pauses the match for everyone, or lets it go on.
    #[wasm_bindgen(js_name = togglePause)]
    pub fn toggle_pause(&mut self) {
        let mut client = self.player.session.client();
        let is_paused = client.status() == Status::Paused;
        client.set_paused(!is_paused);
    }

    /// Runs what is due and draws. It returns a line on how things stand, or throws why the player
    /// is out of the room.
    pub fn update(&mut self) -> Result<String, JsValue> {
        self.sparks.advance(now() - std::mem::replace(&mut self.drawn_at, now()));
        self.player.update(|event| self.sparks.handle_event(event))?;
        self.player.draw(|client, canvas| draw(client, &self.sparks, canvas))
    }
}

fn draw(client: &Client<Arena>, sparks: &Sparks, canvas: &mut Canvas) -> Result<(), Infallible> {
    let (status, local) = (client.status(), client.seats());
    let players = std::array::from_fn(|seat| {
        let player = client.players().find(|player| player.seat.index() == seat)?;
        Some(LobbyPlayer { name: Some(player.name), is_ready: player.is_ready })
    });
    let banner = match status {
        Status::Paused => Some("Paused"),
        Status::Connecting | Status::Reconnecting => Some("Connecting"),
        // Every match begins with a moment of syncing at frame 0.
        Status::Syncing if client.state().is_none() || client.frame().0 > 0 => Some("Catching up"),
        _ => None,
    };
    match client.previous_state().zip(client.state()).filter(|_| status != Status::Lobby) {
        Some((previous, current)) => {
            let names = players.map(|player: Option<LobbyPlayer>| player?.name);
            Scene { previous, current, blend: client.blend(), local, names, banner, sparks }
                .draw(canvas)
        }
        None => {
            let needed = client.settings().map_or(0, |settings| settings.seats());
            Lobby { players, needed, local, banner, hint: "" }.draw(canvas)
        }
    }
}
