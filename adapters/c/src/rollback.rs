//! The engine's operations on a C game, whose states are the bytes that its `save` writes.

use std::sync::Arc;

use fdsync_smol::{Frame, GameError, Rollback, Setup};

use crate::frame::{Audience, Playable};
use crate::game::{CGame, CWorld};
use crate::result::Fallible;
use crate::values::Bytes;

impl Rollback for CWorld {
    type State = Bytes;

    fn start(setup: &Setup<'_, Self>, game: &Arc<CGame>) -> Result<Self, GameError> {
        let game = game.instance()?;
        game.start(setup).map(|()| Self(game))
    }

    fn advance(&mut self, frame: &mut Frame<'_, Self>, _: &Arc<CGame>) -> Result<(), GameError> {
        self.0.step(frame)
    }

    fn save(&self, state: &mut Option<Bytes>, _: &Arc<CGame>) -> Result<(), GameError> {
        *state = Some(self.0.state()?);
        Ok(())
    }

    fn load(world: &mut Option<Self>, state: &Bytes, game: &Arc<CGame>) -> Result<(), GameError> {
        let game = world.as_ref().map_or(game, |world| &world.0).instance()?;
        game.restore(state)?;
        *world = Some(Self(game));
        Ok(())
    }
}

impl Playable for CWorld {
    fn emit(frame: &mut Frame<'_, Self>, key: u64, data: Bytes, audience: Audience) -> Fallible {
        audience.require_everyone().map(|()| frame.emit(key, data))
    }

    fn end(frame: &mut Frame<'_, Self>, outcome: Bytes) -> Fallible {
        frame.end(outcome);
        Ok(())
    }
}
