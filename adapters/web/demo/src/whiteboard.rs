//! The whiteboard in a page.

use embedded_graphics::prelude::Point;
use fdsync_games::whiteboard::{Hand, SIZE, Scene, Whiteboard};
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

use crate::player::Player;

/// One person at the whiteboard.
#[wasm_bindgen]
pub struct WhiteboardPlayer {
    player: Player<Whiteboard>,
    hand: Hand,
}

#[wasm_bindgen]
impl WhiteboardPlayer {
    /// Joins the room of `token`.
    #[wasm_bindgen(constructor)]
    pub fn new(canvas: &HtmlCanvasElement, url: &str, token: &str) -> Result<Self, JsError> {
        Ok(Self { player: Player::join(canvas, SIZE, url, token)?, hand: Hand::default() })
    }

    /// Takes a pointer event, in the canvas's own pixels.
    pub fn point(&mut self, x: i16, y: i16, is_down: bool) {
        self.hand.handle_pointer(Point::new(x.into(), y.into()), is_down);
    }

    /// As [`ArenaPlayer::update`](crate::ArenaPlayer::update).
    pub fn update(&mut self) -> Result<String, JsValue> {
        self.hand.play(&mut self.player.session.client());
        self.player.update(|_| {})?;
        self.player.draw(|client, canvas| Scene::of(client).draw(canvas))
    }
}
