//! The ways in which an engine comes by a state to go on from.

use super::Engine;
use crate::disconnect::Disconnect;
use crate::game::Rollback;
use crate::game::snapshot::{self, HashSchedule};
use crate::ids::{FrameId, Seats};
use crate::memory::Memory;
use crate::rollback::event::Events;
use crate::settings::RoomSettings;
use crate::trace::trace;
use crate::wire::digest::Digest;
use crate::wire::notice::Checkpoint;
use crate::wire::value;

impl<S: Rollback, M: Memory> Engine<S, M> {
    pub(crate) fn set_saved(&mut self, state: Option<S::State>) {
        self.saved.first_mut().into_iter().zip([state]).for_each(|(place, state)| *place = state);
    }

    pub(crate) fn has_saved(&self) -> bool {
        matches!(self.saved.first(), Some(Some(_)))
    }

    /// Takes over seats whose frames are this client's to fill from `own_from` on.
    pub(crate) fn take_seats(
        &mut self,
        settings: RoomSettings,
        seats: Seats,
        own_from: FrameId,
        is_same_match: bool,
        events: &mut Events<S, M>,
    ) {
        if !is_same_match {
            self.effects.cancel_all(events);
            self.states.clear();
        }
        self.pipeline.take_seats(settings, seats, own_from, is_same_match, events);
    }

    /// Expects the entries of frame 0, or a snapshot of `snapshot` and the entries after it. The
    /// states stay as they are until then, so that the game has something to draw.
    pub(crate) fn begin(&mut self, snapshot: Option<FrameId>) {
        if self.pipeline.is_finished() {
            self.states.clear();
        }
        self.pipeline.begin(snapshot);
        self.undo_after(FrameId(0));
        self.snapshots.clear();
        self.recheck.cancel();
        self.checkpoint = None;
    }

    /// Forgets all that is not confirmed, and expects the entries after that.
    pub(crate) fn begin_from_confirmed(&mut self) -> Result<(), Disconnect> {
        self.pipeline.begin_from_confirmed(self.snapshots.scratch())?;
        self.recheck.cancel();
        if self.pipeline.is_running() {
            self.undo_after(self.pipeline.confirmed_frame());
            self.states.return_to_confirmed(&self.assets)?;
        }
        Ok(())
    }

    /// Makes frame 0, from the saved state or from the match's setup.
    pub(super) fn start(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        let saved = self.saved.first_mut().filter(|_| self.starts_from_saved);
        if let Some(state) = saved.and_then(Option::take) {
            self.states.start_from_state(state, &self.assets)?;
        } else if let Some(setup) = self.pipeline.setup() {
            let world = self.states.world()?;
            // The game is promised one world at a time.
            *world = None;
            *world = Some(S::start(&setup, &self.assets)?);
            self.states.start_from_world(&self.assets)?;
        }
        self.pipeline.start(events);
        self.hash_confirmed(events)?;
        Ok(self.states.save_as_previous(self.is_large(), &self.assets)?)
    }

    /// Starts from the snapshot that has arrived. Returns whether it is the expected one.
    pub(crate) fn restore(
        &mut self,
        expected @ (at, _): (Checkpoint, Digest),
        len: usize,
        events: &mut Events<S, M>,
    ) -> Result<bool, Disconnect> {
        let Some(bytes) = self.snapshots.unpack(expected, len) else {
            trace!("snapshot refused for its hashes", frame = at.frame);
            return Ok(false);
        };
        self.pipeline.hashes.push(at);
        let mut saved = snapshot::body(bytes);
        let inputs = self.pipeline.inputs.load(&mut saved);
        let state: Option<S::State> = inputs.ok().and_then(|()| value::decode_state(saved.rest()));
        let (state, len) = (state.ok_or(Disconnect::StateNotSerializable)?, saved.rest().len());
        self.schedule = HashSchedule::resumed::<S>((at, bytes), &state, &self.assets);
        self.snapshots.check_stability(&state, len);
        self.states.start_from_state(state, &self.assets)?;
        self.states.save_as_previous(self.is_large(), &self.assets)?;
        trace!("restored", frame = at.frame, is_unstable = self.snapshots.is_unstable);
        self.pipeline.restore(at.frame, events);
        Ok(true)
    }
}
