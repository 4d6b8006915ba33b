//! What there is to draw, which is where the modes differ: a state, or a view.

use serde::de::DeserializeOwned;

use super::Client;
use crate::client::modes::ClientMode;
use crate::client::status::Status;
use crate::game::Rollback;
use crate::ids::FrameId;
use crate::memory::Memory;
use crate::replication::{StateSync, View, World};
use crate::rollback::DesyncReport;

impl<S: Rollback, M: Memory> Client<S, M> {
    /// The state to draw: the newest, with predictions. Nothing before the first match; after a
    /// match, its last state.
    pub fn state(&self) -> Option<&S> {
        self.frames.mode.engine.states.newest()
    }

    /// The state one frame before [`state`](Self::state), to blend with it.
    pub fn previous_state(&self) -> Option<&S::State> {
        self.frames.mode.engine.states.previous()
    }

    /// The newest state that no rollback can change.
    pub fn confirmed_state(&self) -> Option<&S::State> {
        self.frames.mode.engine.states.confirmed()
    }

    /// Has the next match go on from `state` rather than from [`Simulation::start`](crate::Simulation::start). Call it before
    /// readying up. The match stands still until the others have been sent the state, and its
    /// frames count from 0 again. Of several players' states, that of the lowest seat is taken.
    ///
    /// Give each user the seat that they had with [`Grant::with_seat`](crate::Grant::with_seat).
    pub fn start_from(&mut self, state: S::State) {
        self.frames.mode.engine.set_saved(Some(state));
    }

    /// The report on the last [`Event::Desync`](crate::Event::Desync), once. If this client was the
    /// wrong one, it comes when the client has been restored and so has the other side's state too.
    pub fn poll_desync_report(&mut self) -> Option<DesyncReport<'_, S>> {
        let is_final = matches!(self.status(), Status::Lobby | Status::Disconnected(_));
        self.frames.mode.engine.take_report(is_final)
    }

    /// Has `corrupt` change this client's state at the end of `frame`, once, as a bug or a bad
    /// memory cell would. For trying out what a desync looks like.
    pub fn rehearse_desync(&mut self, frame: FrameId, corrupt: fn(&mut S)) {
        self.frames.mode.engine.fault = Some((frame, corrupt));
    }
}

impl<W: World, M: Memory> Client<StateSync<W>, M> {
    /// What to draw after [`advance`](Self::advance): the player's own entity, predicted, and the
    /// others that they see, interpolated. Of several local players it is the first one's. Once
    /// the match or the connection has ended, it is the last update as it is.
    pub fn view(&mut self) -> View<'_, W::Entity, M> {
        let (blend, has_ended, is_paused) =
            (self.blend(), self.has_ended(), self.status() == Status::Paused);
        let mode = &mut self.frames.mode;
        // For one who comes in a pause, the drawn time never gets as far as the only update.
        let is_early = is_paused && !mode.view.state.has_reached_first_update();
        if has_ended || is_early || mode.engine.pipeline.is_finished() {
            return View::at_rest(&mut mode.view.state);
        }
        mode.update_view(&mut self.events);
        View::predicted(&mut mode.view.state, &mode.predictor.group, blend)
    }

    /// What the world [has ended the latest match with](crate::Frame::end_with), from
    /// [`MatchEnded`](crate::Event::MatchEnded) on. Nothing if it gave no `T`.
    pub fn outcome<T: DeserializeOwned>(&self) -> Option<T> {
        let (match_id, outcome) = self.frames.mode.view.outcome.as_ref()?;
        outcome.read().filter(|_| *match_id == self.lobby.latest_match.0)
    }
}
