//! Games whose state is one value that can be cloned and serialized.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{Frame, Setup};
use super::rollback::{GameError, Rollback};
use super::spec::GameSpec;
use crate::inputs::Input;
use crate::schema::{Schema, SchemaRef};

/// A game as a pure function from inputs to state.
///
/// The value is the rollback scope: it is cloned to roll back and serialized to be hashed and
/// sent. A small game implements [`Game`] instead, and one that owns its world [`Rollback`].
///
/// ```
/// use fdsync_core::{Frame, Seat, Setup, Simulation};
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Tug {
///     rope: i32,
///     strengths: [i32; 2],
/// }
///
/// impl Simulation for Tug {
///     type Input = bool; // Whether the player pulls.
///     type Command = ();
///     type Effect = &'static str; // A sound.
///     type Assets = ();
///     type Choice = u8; // A character's strength.
///     type Outcome = Seat; // The winner.
///
///     const NAME: &'static str = "tug 1";
///
///     fn start(setup: &Setup<Self>, (): &()) -> Self {
///         let mut strengths = [0; 2];
///         for (seat, strength) in setup.choices() {
///             strengths[seat.index()] = strength.into();
///         }
///         Self { rope: 0, strengths }
///     }
///
///     fn step(&mut self, frame: &mut Frame<Self>, (): &()) {
///         for (seat, _) in frame.inputs().filter(|&(_, &pulls)| pulls) {
///             self.rope += self.strengths[seat.index()] * [-1, 1][seat.index()];
///         }
///         if self.rope.abs() > 1_000 {
///             frame.emit(0, "cheer");
///             frame.end(Seat((self.rope > 0).into()));
///         }
///     }
/// }
/// ```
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

    /// The schema of a game whose assets decide it, in place of [`SCHEMA`](Self::SCHEMA). It is
    /// asked for often, and must stay the same.
    #[inline(always)]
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

    /// As [`Rollback::checksum`].
    fn checksum(&self, _assets: &Self::Assets) -> Option<u64> {
        None
    }
}

/// A [`Simulation`] that has only inputs and starts from its default value. The
/// [crate's overview](crate#driving-a-state-machine) has one.
pub trait Game: Clone + Default + Serialize + DeserializeOwned + 'static {
    /// What a player is doing, sampled every frame.
    type Input: Input;

    /// As [`Simulation::NAME`].
    const NAME: &'static str;

    /// As [`Simulation::SCHEMA`].
    const SCHEMA: Schema = Schema::EMPTY;

    /// Advances one frame. It must depend on nothing but its arguments.
    fn step(&mut self, frame: &mut Frame<'_, Self>);

    /// As [`Rollback::checksum`].
    fn checksum(&self) -> Option<u64> {
        None
    }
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

    #[inline]
    fn checksum(&self, (): &()) -> Option<u64> {
        Game::checksum(self)
    }
}

impl<S: Simulation> GameSpec for S {
    type Input = <S as Simulation>::Input;
    type Command = <S as Simulation>::Command;
    type Effect = <S as Simulation>::Effect;
    type Assets = <S as Simulation>::Assets;
    type Choice = <S as Simulation>::Choice;
    type Outcome = <S as Simulation>::Outcome;

    fn name(_: &Self::Assets) -> &str {
        S::NAME
    }

    fn assets_hash(assets: &Self::Assets) -> u64 {
        <S as Simulation>::assets_hash(assets)
    }

    #[inline(always)]
    fn schema(assets: &Self::Assets) -> SchemaRef<'_> {
        <S as Simulation>::schema(assets).into()
    }
}

/// Its saved state is a clone of it.
impl<S: Simulation> Rollback for S {
    type State = S;

    #[inline]
    fn start(setup: &Setup<'_, S>, assets: &S::Assets) -> Result<S, GameError> {
        Ok(<S as Simulation>::start(setup, assets))
    }

    #[inline]
    fn advance(&mut self, frame: &mut Frame<'_, S>, assets: &S::Assets) -> Result<(), GameError> {
        self.step(frame, assets);
        Ok(())
    }

    #[inline]
    fn save(&self, state: &mut Option<S>, _: &S::Assets) -> Result<(), GameError> {
        clone_into(self, state);
        Ok(())
    }

    #[inline]
    fn load(world: &mut Option<S>, state: &S, _: &S::Assets) -> Result<(), GameError> {
        clone_into(state, world);
        Ok(())
    }

    #[inline]
    fn checksum(state: &S, assets: &S::Assets) -> Option<u64> {
        Simulation::checksum(state, assets)
    }

    #[inline]
    fn as_state(&self) -> Option<&S> {
        Some(self)
    }

    #[inline]
    fn as_world(state: &mut S) -> Option<&mut S> {
        Some(state)
    }
}

// One copy of the game's `clone` is enough for a firmware, and it stays off its callers' stacks.
#[inline(never)]
fn clone_into<S: Clone>(from: &S, to: &mut Option<S>) {
    match to {
        Some(to) => to.clone_from(from),
        None => *to = Some(from.clone()),
    }
}
