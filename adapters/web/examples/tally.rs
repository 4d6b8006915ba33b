//! Adds up what the players give as commands, each of which counts once, even as a page closes.
use fdsync_web::*;
use wasm_bindgen::prelude::*;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Tally(u32);

impl Simulation for Tally {
    type Input = ();
    type Command = u32;
    type Choice = ();
    type Assets = ();
    type Effect = ();
    type Outcome = ();
    const NAME: &'static str = "tally 1";

    fn start(_: &Setup<Self>, (): &()) -> Self {
        Self::default()
    }

    fn step(&mut self, frame: &mut Frame<Self>, (): &()) {
        frame.commands().for_each(|(_, amount)| self.0 = self.0.saturating_add(amount));
    }
}

/// What the page's script sees of the game.
#[wasm_bindgen]
pub struct Player(Session<Tally>);

#[wasm_bindgen]
impl Player {
    /// Joins a room, and readies up.
    #[wasm_bindgen(constructor)]
    pub fn new(url: &str, token: &str) -> Result<Player, JsError> {
        let mut session = Session::builder().connect(url, token)?;
        session.client().ready(&())?;
        Ok(Self(session))
    }

    /// Opens a listed room as a guest, joins the one with a code, or with "quick" is matched.
    pub fn guest(server: &str, name: &str, code: Option<String>) -> Result<Player, JsError> {
        let (builder, settings) = (Session::builder(), RoomSettings::new(2));
        let mut session = match code.as_deref() {
            None => builder.create_room(server, name, RoomOptions::new(settings).listed()),
            Some("quick") => builder.quick_match(server, name, settings),
            Some(code) => builder.join_room(server, name, code),
        }?;
        session.client().ready(&())?;
        Ok(Self(session))
    }

    /// The room's code, once it is known.
    pub fn code(&self) -> Option<String> {
        self.0.code().map(|code| code.to_string())
    }

    /// Adds to the total.
    pub fn add(&mut self, amount: u32) -> Result<(), JsError> {
        self.0.client().command(&amount)?;
        Ok(())
    }

    /// Runs what is due, and returns the total on which everyone agrees.
    pub fn update(&mut self) -> u32 {
        self.0.update().confirmed_state().map_or(0, |tally| tally.0)
    }

    /// How the connection stands.
    pub fn status(&mut self) -> String {
        format!("{:?}", self.0.client().status())
    }
}

/// A search for rooms.
#[wasm_bindgen]
pub struct Rooms(RoomList);

#[wasm_bindgen]
impl Rooms {
    /// Begins it.
    #[wasm_bindgen(constructor)]
    pub fn new(server: &str) -> Result<Rooms, JsError> {
        Ok(Self(RoomList::new::<Tally>(server, &(), &[])?))
    }

    /// Their codes, once the server has answered.
    pub fn poll(&mut self) -> Result<Option<Vec<String>>, JsError> {
        let rooms = self.0.poll().transpose()?;
        Ok(rooms.map(|rooms| rooms.iter().map(|room| room.code.to_string()).collect()))
    }
}
