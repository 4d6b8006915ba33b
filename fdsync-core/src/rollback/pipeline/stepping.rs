//! How the two engines move a pipeline from frame to frame.

use super::{InputPipeline, Progress};
use crate::disconnect::Disconnect;
use crate::game::{GameSpec, Setup};
use crate::ids::{FrameId, Seats};
use crate::memory::Memory;
use crate::rollback::event::{Event, Events};
use crate::settings::RoomSettings;
use crate::trace::trace;
use crate::wire::{Reader, Writer};

/// How far to simulate.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub(crate) frame: FrameId,
    /// How many frames may be simulated on predicted inputs.
    pub(crate) window: u32,
    /// How many frames may be simulated for the first time.
    pub(crate) max_steps: u32,
}

/// The way to a [`Goal`], in the order of its fields.
pub(in crate::rollback) struct StepPlan {
    /// The frames up to this one were simulated with the inputs that are now confirmed.
    pub(in crate::rollback) confirm_through: FrameId,
    /// The last frame that was right, if a later one was mispredicted.
    pub(in crate::rollback) roll_back_to: Option<FrameId>,
    /// The frames up to this one are then simulated for a second time.
    pub(in crate::rollback) repeat_through: FrameId,
    pub(in crate::rollback) target: FrameId,
    /// The frames before this one are confirmed as soon as they are simulated.
    pub(in crate::rollback) complete: FrameId,
}

impl<S: GameSpec, M: Memory> InputPipeline<S, M> {
    /// Takes over seats whose frames are this client's to fill from `own_from` on.
    pub(in crate::rollback) fn take_seats(
        &mut self,
        settings: RoomSettings,
        seats: Seats,
        own_from: FrameId,
        is_same_match: bool,
        events: &mut Events<S, M>,
    ) {
        if !is_same_match {
            self.forget_frames();
            self.unreported = FrameId(0);
        }
        (self.settings, self.last_frame) = (settings, settings.last_frame());
        self.local.reset(&settings, seats, own_from, is_same_match, events);
    }

    fn forget_frames(&mut self) {
        (self.has_started, self.newest, self.confirmed) = (false, FrameId(0), FrameId(0));
    }

    /// Expects the entries from frame 0 on, or those after a snapshot of a frame.
    pub(in crate::rollback) fn begin(&mut self, snapshot: Option<FrameId>) {
        if self.is_finished() {
            // It ended the match by mistake, so for its game the match starts again.
            self.forget_frames();
        }
        self.inputs.reset(&self.settings, snapshot.map_or(FrameId(0), |frame| frame + 1));
        self.hashes.clear();
        self.progress = snapshot.map_or(Progress::AwaitingStart, |_| Progress::AwaitingSnapshot);
    }

    /// Forgets all that is not confirmed, and expects the entries after that.
    pub(in crate::rollback) fn begin_from_confirmed(
        &mut self,
        scratch: &mut [u8],
    ) -> Result<(), Disconnect> {
        let frame = self.resumes_after();
        trace!("going on from the confirmed frame", frame = frame);
        let mut saved = Writer::new(scratch);
        self.inputs.save(frame, &mut saved).map_err(|_| Disconnect::StateTooLarge)?;
        self.inputs.truncate(frame + 1);
        let loaded = self.inputs.load(&mut Reader::new(saved.written()));
        loaded.map_err(|_| Disconnect::StateNotSerializable)?;
        self.unpolled = self.confirmed + 1;
        if self.is_running() {
            self.newest = self.confirmed;
        }
        Ok(())
    }

    /// The room has other frames after `last` than those that were confirmed here.
    pub(crate) fn undo_confirmed(&mut self, last: FrameId, events: &mut Events<S, M>) {
        trace!("confirmed frames are undone", after = last, confirmed = self.confirmed);
        self.unreported = self.unreported.min(last + 1);
        self.local.forget_landed();
        events.push(Event::Undone(last));
    }

    /// Decodes the entries that have arrived. The commands after `kept` stay at hand, though confirmed.
    pub(in crate::rollback) fn absorb(&mut self, kept: Option<FrameId>) {
        if self.is_running() {
            self.unpolled = self.unreported.max(self.confirmed + 1);
            let kept = kept.map(|kept| kept.max(self.inputs.oldest()).min(self.confirmed));
            self.inputs.release(kept.unwrap_or(self.confirmed));
        } else if self.progress != Progress::AwaitingStart {
            return;
        }
        self.inputs.decode();
    }

    /// What the match starts from, if it is waiting to and can.
    pub(in crate::rollback) fn setup(&self) -> Option<Setup<'_, S>> {
        (self.progress == Progress::AwaitingStart && self.inputs.complete() > FrameId(0))
            .then(|| Setup { row: self.inputs.row(FrameId(0)), rate: self.settings.rate })
    }

    /// Runs the match from frame 0, which is thereby confirmed.
    pub(in crate::rollback) fn start(&mut self, events: &mut Events<S, M>) {
        if self.has_started {
            events.push(Event::Restored(FrameId(0)));
        }
        self.run_from(FrameId(0), events);
        self.note_confirmed();
    }

    /// Runs the match from a frame that was not simulated here.
    pub(in crate::rollback) fn run_from(&mut self, frame: FrameId, events: &mut Events<S, M>) {
        if !core::mem::replace(&mut self.has_started, true) {
            events.push(Event::MatchStarted);
        }
        (self.newest, self.confirmed) = (frame, frame);
        (self.progress, self.unpolled) = (Progress::Running, self.unreported.max(frame));
    }

    /// Runs the match from a snapshot's frame, which the game is told of in place of polling it.
    pub(in crate::rollback) fn restore(&mut self, frame: FrameId, events: &mut Events<S, M>) {
        self.run_from(frame, events);
        self.unpolled = self.unreported.max(frame + 1);
        events.push(Event::Restored(frame));
        self.report_landed(frame, events);
    }

    /// No frame after `confirm_limit` is confirmed.
    #[inline]
    pub(in crate::rollback) fn plan(&mut self, goal: Goal, confirm_limit: FrameId) -> StepPlan {
        let reached = self.newest;
        let complete = self.inputs.complete().min(confirm_limit + 1);
        let end =
            self.inputs.paused_at().map_or(self.last_frame, |pause| pause.min(self.last_frame));
        let changed_from = self.inputs.take_changed_from();
        let right_through = changed_from.map_or(reached, |frame| reached.min(frame - 1)).min(end);
        let allowed = (complete - 1 + goal.window)
            .min(self.inputs.horizon() - 1)
            .min(reached + goal.max_steps);
        StepPlan {
            confirm_through: right_through.min(complete - 1),
            roll_back_to: (right_through < reached).then_some(right_through),
            repeat_through: reached.min(end),
            target: goal.frame.min(allowed).max(reached).min(end),
            complete,
        }
    }

    pub(in crate::rollback) fn roll_back(&mut self, frame: FrameId, plan: &StepPlan) {
        self.newest = frame;
        self.rollbacks.0 += 1;
        self.rollbacks.1 += u64::from(plan.repeat_through.since(frame));
    }

    /// Moves on to the next frame, with predictions for the inputs that it lacks.
    pub(in crate::rollback) fn predict_next(&mut self) -> FrameId {
        self.newest = self.newest + 1;
        self.inputs.predict(self.newest);
        self.newest
    }

    pub(in crate::rollback) fn has_reported(&self, frame: FrameId) -> bool {
        frame < self.unreported
    }

    /// Confirms the next frame, and tells the game of it. `report_more` adds the engine's events.
    #[inline]
    pub(in crate::rollback) fn confirm_next(
        &mut self,
        events: &mut Events<S, M>,
        report_more: impl FnOnce(&mut Events<S, M>),
    ) {
        let frame = self.confirmed + 1;
        self.confirmed = frame;
        if !self.has_reported(frame) {
            let (roster, before) = (self.inputs.roster(frame), self.inputs.roster_before(frame));
            if before.paused && !roster.paused {
                events.push(Event::Resumed(frame));
            }
            for seat in before.present.without(roster.present).iter() {
                events.push(Event::Left { seat, frame });
            }
            for seat in roster.present.without(before.present).iter() {
                events.push(Event::Joined { seat, frame });
            }
            self.report_landed(frame, events);
            report_more(events);
            if roster.paused && !before.paused {
                events.push(Event::Paused(frame));
                roster.paused_by.into_iter().for_each(|seat| events.push(Event::PausedBy(seat)));
            }
        }
        self.note_confirmed();
    }

    fn note_confirmed(&mut self) {
        self.inputs.confirm(self.confirmed);
        self.unreported = self.unreported.max(self.confirmed + 1);
    }

    /// Whether the match runs, though its last frame is confirmed.
    pub(in crate::rollback) fn has_run_out(&self) -> bool {
        self.is_running() && self.confirmed >= self.last_frame
    }

    pub(in crate::rollback) fn finish(
        &mut self,
        outcome: Option<S::Outcome>,
        events: &mut Events<S, M>,
    ) {
        trace!("match ended", frame = self.confirmed, has_outcome = outcome.is_some());
        self.progress = Progress::Finished;
        self.local.give_up(true, events);
        events.push(Event::MatchEnded { frame: self.confirmed, outcome });
    }
}
