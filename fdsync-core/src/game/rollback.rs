//! The operations that the engine runs a game on: save, load, advance and checksum.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{Frame, Setup};
use super::spec::GameSpec;
use crate::disconnect::Disconnect;
use crate::inputs::table::Row;

/// A game that owns its world, and saves and loads it when asked.
///
/// The value is the world, or a handle to one that lives elsewhere, as in another language's heap.
/// A client has one at a time, and never clones or serializes it. What it keeps, hashes and sends
/// are the [`State`](Self::State)s that the world saves. Every [`Simulation`](crate::Simulation) is
/// such a game. `docs/engines.md` has a whole one.
///
/// A client starts, advances, saves and loads the world only within
/// [`Client::advance`](crate::Client::advance), and leaves it at the newest frame. It may hash,
/// serialize or drop a state, or drop the world, wherever it is handed a datagram.
pub trait Rollback: GameSpec {
    /// All that later frames depend on, as of one frame.
    type State: Serialize + DeserializeOwned + 'static;

    /// Makes the world of frame 0.
    fn start(setup: &Setup<'_, Self>, assets: &Self::Assets) -> Result<Self, GameError>;

    /// Advances the world by one frame. It must depend on nothing but its arguments.
    fn advance(
        &mut self,
        frame: &mut Frame<'_, Self>,
        assets: &Self::Assets,
    ) -> Result<(), GameError>;

    /// Leaves the world's state in `state`, which may hold an older one whose buffers can be reused.
    fn save(&self, state: &mut Option<Self::State>, assets: &Self::Assets)
    -> Result<(), GameError>;

    /// Leaves a world with that state in `world`, which is empty for a client that joins late. The
    /// state may have come from another player's machine, so check it.
    fn load(
        world: &mut Option<Self>,
        state: &Self::State,
        assets: &Self::Assets,
    ) -> Result<(), GameError>;

    /// A hash of all of the state, which spares serializing it between checkpoints. By default
    /// there is none: a state of up to 256 KiB is then serialized and hashed on every confirmed
    /// frame, and a larger one only at checkpoints. A game has one for every state, or for none.
    fn checksum(_state: &Self::State, _assets: &Self::Assets) -> Option<u64> {
        None
    }

    /// A world that is its own state says so here, and a replay hashes it with no save.
    fn as_state(&self) -> Option<&Self::State> {
        None
    }

    /// A state that is a world of its own says so here, and is advanced with no load or save.
    fn as_world(_state: &mut Self::State) -> Option<&mut Self> {
        None
    }
}

/// A function of a [`Rollback`] game failed, or refused a state. The game keeps the cause.
///
/// Its client leaves with [`Disconnect::StateNotSerializable`], and a replay stops with
/// [`ReplayError::StateNotSerializable`](crate::ReplayError::StateNotSerializable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the game could not start, advance, save or load its world")]
pub struct GameError;

impl From<GameError> for Disconnect {
    fn from(_: GameError) -> Self {
        Self::StateNotSerializable
    }
}

/// Advances `world` through the frame, and returns what it ended the match with.
pub(crate) fn advance<'a, S: Rollback>(
    world: &mut S,
    assets: &S::Assets,
    row: Row<'a, S::Input>,
    rate: u8,
    emit: &'a mut dyn FnMut(u64, S::Effect),
) -> Result<Option<S::Outcome>, GameError> {
    let mut frame = Frame::new(row, rate, emit);
    world.advance(&mut frame, assets)?;
    Ok(frame.into_outcome())
}

/// Changes a saved state by running `act` on a world that holds it. The client's one world is
/// borrowed for that, and is afterwards as it was or, if the game fails, gone.
#[inline]
pub(crate) fn with_saved<S: Rollback>(
    world: &mut Option<S>,
    state: &mut Option<S::State>,
    assets: &S::Assets,
    act: impl FnOnce(&mut S) -> Result<(), GameError>,
) -> Result<(), GameError> {
    if let Some(own_world) = S::as_world(state.as_mut().ok_or(GameError)?) {
        return act(own_world);
    }
    let (mut borrowed, mut own) = (world.take(), None);
    borrowed.as_ref().ok_or(GameError)?.save(&mut own, assets)?;
    S::load(&mut borrowed, state.as_ref().ok_or(GameError)?, assets)?;
    let loaded = borrowed.as_mut().ok_or(GameError)?;
    act(loaded)?;
    loaded.save(state, assets)?;
    S::load(&mut borrowed, &own.ok_or(GameError)?, assets)?;
    *world = borrowed;
    Ok(())
}
