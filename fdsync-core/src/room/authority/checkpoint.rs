//! Saves a world for its room to keep, and makes it again in the room's next process.

use super::Authority;
use crate::ids::{FrameId, MAX_WORLD_SEATS, Seats};
use crate::journal::KeptLabel;
use crate::memory::Memory;
use crate::replication::{SavedState, StateSaver, UserRecords, World};
use crate::room::event::RoomEvent;
use crate::room::machine::{Room, WorldAccess};
use crate::time::Instant;
use crate::violation::{Broken, Full};
use crate::wire::notice::Checkpoint;
use crate::wire::{Reader, Writer};

/// The most play that a crash undoes, besides what the disk takes.
const CHECKPOINT_SECS: u32 = 3;

impl<W: World, M: Memory> Authority<W, M> {
    pub(super) fn save_if_due<A>(
        &mut self,
        room: &mut WorldAccess<A, M>,
        is_closed: bool,
        records: &mut dyn UserRecords,
    ) {
        let WorldAccess { state, sequencer, entities, .. } = room;
        let (Some(world), Some(Checkpoint { frame, .. })) = (self.world(), self.playback.at())
        else {
            return;
        };
        let stands_still =
            (is_closed || !sequencer.is_running()) && frame + 1 == sequencer.first_open();
        let interval =
            if stands_still { 1 } else { CHECKPOINT_SECS * u32::from(state.settings().rate) };
        let is_due = entities.saved_at.is_none_or(|last| frame.since(last) >= interval);
        if !is_due || self.is_over || !state.is_playing() {
            return;
        }
        entities.saved_at = Some(frame);
        self.save_users(Seats::first(MAX_WORLD_SEATS), room, records);
        let WorldAccess { entities, events, kept: Some(kept), .. } = room else { return };
        let label = KeptLabel { at: Checkpoint { frame, hash: 0 }, digest: Default::default() };
        let saved = entities.scratch.fill(Full, |buffer| {
            let mut out = Writer::new(buffer);
            out.array(self.salt.to_le_bytes())?;
            let roster = self.playback.save_inputs(frame, &mut out).map_err(|_| Full)?;
            let mut saver = StateSaver::after(out);
            world.save(&mut saver);
            let Some(bytes) = saver.written() else { return Ok(None) };
            kept.set(label, bytes.ok_or(Full)?).map(|()| Some(roster))
        });
        let Some(saved) = saved.transpose().map(Result::ok) else { return };
        if let Some(roster) = saved {
            entities.checkpoint = Some((frame, roster));
        }
        if !core::mem::replace(&mut self.has_failed_to_save, saved.is_none()) && saved.is_none() {
            events.push(RoomEvent::WorldNotSaved);
        }
    }

    /// For a match that is new to it. Returns false if the room keeps a world that cannot be read.
    pub(super) fn restore<A: Clone + PartialEq>(
        &mut self,
        now: Instant,
        room: &mut Room<A, M>,
        records: &mut dyn UserRecords,
    ) -> Result<bool, Broken> {
        let WorldAccess { state, entities, kept, .. } = room.world_access()?;
        let Some((label, bytes)) = kept.as_ref().and_then(|kept| kept.get()) else {
            return Ok(true);
        };
        let (frame, settings, mut saved) = (label.at.frame, state.settings(), Reader::new(bytes));
        self.salt = u64::from_le_bytes(saved.array().unwrap_or_default());
        let inputs = self.playback.load_inputs(settings, frame, &mut saved);
        let world = inputs.ok().and_then(|()| W::restore(SavedState(saved.rest()), &self.assets));
        let Some((world, place)) = world.zip(self.world.first_mut()) else { return Ok(false) };
        (*place, entities.saved_at) = (Some(world), Some(frame));
        entities.world.clear(settings.frames_per_update());
        // A paused match has no next update.
        let update = FrameId(frame.0 - frame.0 % settings.frames_per_update());
        let present = entities.checkpoint.map_or(Seats::NONE, |(_, roster)| roster.present);
        self.introduce(present, &mut room.world_access()?, records);
        self.publish(now, update, room).map(|()| true)
    }
}
