//! Runs an input pipeline with no game behind it, for state sync, where the authority simulates.

use super::event::Events;
use super::pipeline::{Goal, InputPipeline, TableSizes};
use crate::disconnect::Disconnect;
use crate::game::{GameSpec, snapshot};
use crate::ids::{FrameId, Seats};
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::trace::trace;
use crate::wire::notice::ResumePoint;

pub(crate) struct InputEngine<S: GameSpec, M: Memory> {
    pub(crate) pipeline: InputPipeline<S, M>,
    /// A world steps some frames behind the confirmed inputs, and may end the match before the
    /// rest. So nothing is confirmed past this frame, which it has got to.
    pub(crate) played: FrameId,
    /// For the input table's state, which is all that a frame's hash covers.
    scratch: M::Table<u8>,
}

impl<S: GameSpec, M: Memory> InputEngine<S, M> {
    pub(crate) fn new(memory: &mut M, capacity: TableSizes) -> Result<Self, OutOfMemory> {
        Ok(Self {
            pipeline: InputPipeline::new(memory, &capacity)?,
            played: FrameId::LAST,
            scratch: memory.bytes(capacity.snapshot.first)?,
        })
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
        self.pipeline.take_seats(settings, seats, own_from, is_same_match, events);
    }

    /// Expects the entries from frame 0 on.
    pub(crate) fn begin(&mut self) {
        self.pipeline.begin(None);
    }

    /// Forgets all that is not confirmed, and expects the entries after that.
    pub(crate) fn begin_from_confirmed(&mut self) -> Result<(), Disconnect> {
        self.pipeline.begin_from_confirmed(&mut self.scratch)
    }

    /// Starts in mid-match.
    pub(crate) fn begin_from_resume_point(
        &mut self,
        point: ResumePoint,
        own: Seats,
        events: &mut Events<S, M>,
    ) {
        let frame = point.frame.min(FrameId::LAST);
        trace!("going on from a resume point", frame = frame);
        self.pipeline.begin(Some(frame));
        self.pipeline.inputs.resume_from(ResumePoint { frame, ..point }, own);
        self.pipeline.run_from(frame, events);
        self.pipeline.report_landed(frame, events);
    }

    /// Ends the match here, since the rest of it cannot be had.
    pub(crate) fn abandon(&mut self, events: &mut Events<S, M>) {
        if self.pipeline.is_in_match() {
            self.pipeline.give_up(events);
            self.pipeline.finish(None, events);
        }
    }

    /// Takes in the entries that have arrived. This opens each round of drafting and simulating.
    /// The frames after `base` are predicted again, so their commands are kept if they are few.
    pub(crate) fn absorb(
        &mut self,
        base: Option<FrameId>,
        events: &mut Events<S, M>,
    ) -> Result<(), Disconnect> {
        let oldest = self.pipeline.confirmed_frame() - self.pipeline.inputs.entries.depth() / 4;
        self.pipeline.absorb(base.map(|base| base.max(oldest)));
        if self.pipeline.setup().is_some() {
            self.pipeline.start(events);
            self.hash_confirmed()?;
        }
        Ok(())
    }

    /// Predicts the inputs of the frames up to the goal, and confirms those that it can.
    pub(crate) fn simulate(
        &mut self,
        goal: Goal,
        events: &mut Events<S, M>,
    ) -> Result<(), Disconnect> {
        let plan = self.pipeline.plan(goal, self.played);
        if !self.pipeline.is_running() {
            return Ok(());
        }
        while self.pipeline.confirmed_frame() < plan.confirm_through {
            self.confirm_next(events)?;
        }
        if plan.roll_back_to.is_some() {
            self.pipeline.roll_back(self.pipeline.confirmed_frame(), &plan);
        }
        while self.pipeline.newest_frame() < plan.target {
            if self.pipeline.predict_next() < plan.complete {
                self.confirm_next(events)?;
            }
        }
        if self.pipeline.has_run_out() {
            self.pipeline.finish(None, events);
        }
        Ok(())
    }

    fn confirm_next(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        self.pipeline.confirm_next(events, |_| {});
        self.hash_confirmed()
    }

    fn hash_confirmed(&mut self) -> Result<(), Disconnect> {
        let frame = self.pipeline.confirmed_frame();
        let InputPipeline { inputs, hashes, .. } = &mut self.pipeline;
        let previous = hashes.latest();
        hashes.push(snapshot::hash_inputs(&mut self.scratch, previous, inputs, frame)?);
        Ok(())
    }
}
