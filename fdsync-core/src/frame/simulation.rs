//! What a game implements.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Frame, Setup};
use crate::Schema;

/// A game as a pure function from inputs to state.
///
/// The value is the rollback scope: it is cloned to roll back and serialized to be hashed and
/// sent. A small game implements [`Game`] instead.
pub trait Simulation: Clone + Serialize + DeserializeOwned + 'static {
    /// What a player is doing, sampled every frame.
    type Input: Input;
    /// A discrete action. It lands exactly once and in order, however late.
    type Command: Serialize + DeserializeOwned;
    /// Something to show or play outside the state, such as a sound.
    type Effect: Clone + 'static;
    /// Maps and tables: read-only, never cloned or sent.
    type Assets;
    /// What a player picks in the lobby. Bytes that do not decode become the default.
    type Choice: Default + Serialize + DeserializeOwned;
    /// What [`Frame::end`] ends the match with.
    type Outcome: Clone + Serialize + DeserializeOwned + 'static;

    /// The game's name and version. Change it whenever the rules change: a room refuses a client
    /// whose name differs.
    const NAME: &'static str;

    /// The objects that the game keeps in the room's [`Store`](crate::Store), outside its frames.
    const SCHEMA: Schema = Schema::EMPTY;

    #[doc(hidden)]
    const IS_STATE_SYNC: bool = false;

    /// For a schema that is made at run time, as by another language.
    #[doc(hidden)]
    fn schema(_assets: &Self::Assets) -> Schema {
        Self::SCHEMA
    }

    /// A hash of the assets that the rules depend on. A room refuses a client whose hash differs.
    fn assets_hash(_assets: &Self::Assets) -> u64 {
        0
    }

    /// Builds frame 0.
    fn start(setup: &Setup<'_, Self>, assets: &Self::Assets) -> Self;

    /// Advances one frame. It must depend on nothing but its arguments.
    fn step(&mut self, frame: &mut Frame<'_, Self>, assets: &Self::Assets);
}

/// A [`Simulation`] that has only inputs and starts from its default value.
pub trait Game: Clone + Default + Serialize + DeserializeOwned + 'static {
    /// What a player is doing, sampled every frame.
    type Input: Input;

    /// As [`Simulation::NAME`].
    const NAME: &'static str;

    /// As [`Simulation::SCHEMA`].
    const SCHEMA: Schema = Schema::EMPTY;

    /// Advances one frame. It must depend on nothing but its arguments.
    fn step(&mut self, frame: &mut Frame<'_, Self>);
}

impl<G: Game> Simulation for G {
    type Input = <G as Game>::Input;
    type Command = ();
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = <G as Game>::NAME;
    const SCHEMA: Schema = <G as Game>::SCHEMA;

    fn start(_: &Setup<'_, Self>, (): &()) -> Self {
        Self::default()
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        Game::step(self, frame);
    }
}

/// One player's controls during one frame.
pub trait Input: Clone + Default + PartialEq + Serialize + DeserializeOwned + 'static {
    /// Stands in for the next frame's input while that is unknown or missing: keep what is held,
    /// clear what is momentary.
    fn predict(&self) -> Self {
        self.clone()
    }

    /// Folds in a newer sample taken before the next logic frame, so that no tap is lost.
    fn merge(&mut self, newer: Self) {
        *self = newer;
    }
}

macro_rules! held_inputs {
    ($($input:ty),*) => { $(impl Input for $input {})* };
}

held_inputs!((), bool, u8, u16, u32, u64, i8, i16, i32, i64);

impl<A: Input, B: Input> Input for (A, B) {
    fn predict(&self) -> Self {
        (self.0.predict(), self.1.predict())
    }

    fn merge(&mut self, newer: Self) {
        self.0.merge(newer.0);
        self.1.merge(newer.1);
    }
}

/// What two clients must share to play together.
pub(crate) fn fingerprint<S: Simulation>(assets: &S::Assets) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(S::NAME.as_bytes(), S::assets_hash(assets))
}
