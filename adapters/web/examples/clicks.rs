//! Counts the frames on which a button is held, in a page.
use fdsync_web::{Event, Frame, Game, Session};
use wasm_bindgen::prelude::*;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Clicks(u32);

impl Game for Clicks {
    type Input = bool;
    const NAME: &'static str = "clicks 1";

    fn step(&mut self, frame: &mut Frame<Self>) {
        self.0 += frame.inputs().filter(|&(_, &down)| down).count() as u32;
    }
}

/// What the page's script sees of the game.
#[wasm_bindgen]
pub struct Player(Session<Clicks>);

#[wasm_bindgen]
impl Player {
    /// Joins a room, and readies up.
    #[wasm_bindgen(constructor)]
    pub fn new(url: &str, token: &str) -> Result<Player, JsError> {
        let mut session = Session::builder().connect(url, token)?;
        session.client().ready(&())?;
        Ok(Self(session))
    }

    /// Runs what is due, and returns the count to show.
    pub fn update(&mut self, is_down: bool) -> Result<u32, JsError> {
        self.0.client().input(is_down);
        let mut client = self.0.update();
        while let Some(event) = client.poll_event() {
            if let Event::Disconnected(reason) = event {
                return Err(reason.into());
            }
        }
        Ok(client.state().map_or(0, |clicks| clicks.0))
    }
}
