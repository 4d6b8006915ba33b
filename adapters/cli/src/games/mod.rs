//! The games that the command knows. A further one is a [`Frontend`], and a line in each list here.

mod arena;
mod range;
mod search;
mod whiteboard;

use std::convert::Infallible;
use std::hash::Hash;

use clap::ValueEnum;
use fdsync_smol::{
    Change, Client, ClientConfig, EntityId, Event, FrameId, GameSpec, Heap, Name, Replay,
    ReplayFile, ReplayReader, Rollback, RoomSettings, ServedWorld, Session, SessionBuilder, Span,
    Store, Syncable,
};
use serde_json::Value;

pub(crate) use self::arena::ArenaFrontend;
pub(crate) use self::range::RangeFrontend;
pub(crate) use self::search::GameSearch;
pub(crate) use self::whiteboard::WhiteboardFrontend;
use crate::desync_dir::DesyncDir;
use crate::window::{Picture, WindowInput};

/// The most players in any of them.
pub(crate) const MAX_PLAYERS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum BuiltInGame {
    #[default]
    Arena,
    Whiteboard,
    Range,
}

/// Evaluates an expression in which `$frontend` names the [`Frontend`] of a [`BuiltInGame`]. With
/// `else`, that is a [`Simulated`] one, and the second expression is for the range.
macro_rules! with_frontend {
    ($game:expr, $frontend:ident => $body:expr) => {
        $crate::games::with_frontend!($game, $frontend => $body, else {
            type $frontend = $crate::games::RangeFrontend;
            $body
        })
    };
    ($game:expr, $frontend:ident => $body:expr, else $range:expr) => {
        match $game {
            $crate::games::BuiltInGame::Arena => {
                type $frontend = $crate::games::ArenaFrontend;
                $body
            }
            $crate::games::BuiltInGame::Whiteboard => {
                type $frontend = $crate::games::WhiteboardFrontend;
                $body
            }
            $crate::games::BuiltInGame::Range => $range,
        }
    };
}
pub(crate) use with_frontend;

impl BuiltInGame {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub(crate) fn settings(self, players: u8) -> RoomSettings {
        with_frontend!(self, F => F::settings(players))
    }

    pub(crate) fn name_and_version(self) -> String {
        with_frontend!(self, F => <F as Frontend>::Game::name(&Default::default()).to_owned())
    }

    /// Those of them that a server simulates.
    pub(crate) fn worlds() -> impl Iterator<Item = ServedWorld> {
        Self::all().filter_map(|game| with_frontend!(game, F => F::world()))
    }

    /// The game whose tokens open a room with these settings.
    pub(crate) fn of_room(settings: &RoomSettings) -> Option<Self> {
        let settings = settings.with_direct_paths(false);
        Self::all().find(|game| (1..=MAX_PLAYERS as u8).any(|n| game.settings(n) == settings))
    }

    pub(crate) fn of_replay(reader: &ReplayReader<ReplayFile, Heap>) -> Option<Self> {
        Self::all().find(
            |game| with_frontend!(game, F => reader.is_of::<<F as Frontend>::Game>(&Default::default())),
        )
    }
}

pub(crate) type Drawn = Result<(), Infallible>;
pub(crate) type Names = [Option<Name>; MAX_PLAYERS];
pub(crate) type InputOf<F> = <<F as Frontend>::Game as GameSpec>::Input;

/// What stands between one game and a person: controls, pictures and exports. It holds what is
/// outside the rollback scope, and by default takes the window's controls.
pub(crate) trait Frontend: Default + Send {
    type Game: Syncable<Assets: Default, Choice = ()>;

    /// A line of help under the picture.
    const KEYS: &'static str;
    /// Whether to watch the pointer between pictures too.
    const USES_POINTER: bool = false;
    const CLIENT_CONFIG: ClientConfig = ClientConfig::new();

    fn settings(players: u8) -> RoomSettings;

    /// What a server simulates, in state sync.
    fn world() -> Option<ServedWorld> {
        None
    }

    /// The options of a player's session, which may come to host the room.
    fn session() -> SessionBuilder<Self::Game> {
        Session::builder()
    }

    /// One in which a bot plays.
    fn with_bot(seed: u64) -> Self;

    fn give_input(&mut self, input: &WindowInput, client: &mut Client<Self::Game>);

    /// Takes note of the frames that have just been run.
    fn look(&mut self, _client: &mut Client<Self::Game>) {}

    /// Tells what the client has that the other players must agree with.
    fn report_state(client: &mut Client<Self::Game>, check: &mut impl AgreementCheck) {
        while let Some(frame) = client.poll_confirmed() {
            check.frame(frame.id(), frame.hash());
        }
    }

    /// Makes the smallest fault that a desync can be rehearsed with, if clients have a state.
    fn corrupt(_client: &mut Client<Self::Game>, _frame: FrameId) {}

    /// Saves the report on a desync, if there can be one and is.
    fn collect_desync(_client: &mut Client<Self::Game>, _folder: &DesyncDir, _user: &str) {}

    fn handle_event(&mut self, _event: &Event<Self::Game>) {}

    fn pass_time(&mut self, _elapsed: Span) {}

    fn draw(&self, client: &mut Client<Self::Game>, picture: &mut Picture) -> Drawn;
}

/// Compares what several players have.
pub(crate) trait AgreementCheck {
    fn frame(&mut self, frame: FrameId, hash: u64);
    fn entity(&mut self, frame: FrameId, id: EntityId, state: impl Hash);
}

/// A game that every client simulates, and so do a referee and a replay.
pub(crate) trait Simulated: Frontend<Game: Rollback<Assets = ()>> {
    /// The columns that each seat has in a CSV export.
    const COLUMNS: &'static [&'static str];

    fn draw_replay(
        &self,
        replay: &mut Replay<Self::Game>,
        names: &Names,
        banner: Option<&str>,
        picture: &mut Picture,
    ) -> Drawn;

    /// One for each of the [`COLUMNS`](Self::COLUMNS).
    fn cells(input: &InputOf<Self>) -> Vec<String>;

    /// The name and the new value of the field that a change sets.
    fn export_field(_change: &Change<'_>) -> Option<(&'static str, Value)> {
        None
    }

    /// Every object, if the game has a store.
    fn export_store(_store: &Store<'_>) -> Option<Value> {
        None
    }
}
