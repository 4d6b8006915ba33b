//! Lockstep and rollback in one: simulate as far past the confirmed inputs as the window allows, go
//! back when a prediction was wrong, and hash what is confirmed.

mod sources;

use super::desync::{DesyncReport, Evidence, Recheck};
use super::effects::EffectTracker;
use super::event::Events;
use super::pipeline::{Goal, InputPipeline, TableSizes};
use super::ring::States;
use super::snapshots::Snapshots;
use crate::disconnect::Disconnect;
use crate::game::packing::Compression;
use crate::game::snapshot::{self, HashSchedule};
use crate::game::{GameError, Rollback, advance};
use crate::ids::{FrameId, Seat};
use crate::memory::{Memory, OutOfMemory};
use crate::trace::trace;
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, Ruling, SnapshotWish};

type Fault<S> = (FrameId, fn(&mut S));

pub(crate) struct Engine<S: Rollback, M: Memory> {
    assets: S::Assets,
    pub(crate) pipeline: InputPipeline<S, M>,
    pub(crate) states: States<S, M>,
    pub(crate) snapshots: Snapshots<M>,
    schedule: HashSchedule,
    /// The game has been found to have no checksum, which would need the state of every frame.
    lacks_checksum: bool,
    effects: EffectTracker<S, M>,
    /// The newest state ended the match with this.
    outcome: Option<S::Outcome>,
    /// A state for the next match to start from, and whether this one does.
    saved: M::Table<Option<S::State>>,
    pub(crate) starts_from_saved: bool,
    pub(crate) recheck: Recheck<S, M>,
    evidence: Option<Evidence>,
    /// A fault to plant in a frame, to rehearse a desync.
    pub(crate) fault: Option<Fault<S>>,
    pub(crate) checkpoint: Option<(Checkpoint, Digest)>,
}

impl<S: Rollback, M: Memory> Engine<S, M> {
    pub(crate) fn new(
        memory: &mut M,
        capacity: TableSizes,
        assets: S::Assets,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            assets,
            pipeline: InputPipeline::new(memory, &capacity)?,
            states: States::new(memory, capacity.ring)?,
            snapshots: Snapshots::new(memory, capacity.snapshot)?,
            schedule: HashSchedule::Small,
            lacks_checksum: false,
            effects: EffectTracker::new(memory, capacity.effects)?,
            outcome: None,
            saved: memory.table(1, || None)?,
            starts_from_saved: false,
            recheck: Recheck::new(memory, &capacity.room)?,
            evidence: None,
            fault: None,
            checkpoint: None,
        })
    }

    pub(crate) fn assets(&self) -> &S::Assets {
        &self.assets
    }

    /// The newest state is the last of the match, unless a rollback says otherwise.
    pub(crate) fn expects_no_more_frames(&self) -> bool {
        self.outcome.is_some() || self.pipeline.is_at_last_frame()
    }

    /// Ends the match here, since the rest of it cannot be had.
    pub(crate) fn abandon(&mut self, events: &mut Events<S, M>) {
        if self.pipeline.is_in_match() {
            self.pipeline.give_up(events);
            self.outcome = None;
            self.finish(events);
        }
    }

    /// Takes in the entries that have arrived. This opens each round of drafting and simulating.
    pub(crate) fn absorb(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        self.states.load_if_due(&self.assets)?;
        self.pipeline.absorb(None);
        if self.pipeline.setup().is_some() { self.start(events) } else { Ok(()) }
    }

    pub(crate) fn simulate(
        &mut self,
        goal: Goal,
        events: &mut Events<S, M>,
    ) -> Result<(), Disconnect> {
        let plan = self.pipeline.plan(goal, FrameId::LAST);
        while self.pipeline.is_running() && self.pipeline.confirmed_frame() < plan.confirm_through {
            let frame = self.pipeline.confirmed_frame() + 1;
            if !self.was_passed_over(frame) {
                self.confirm_state(events)?;
            } else if frame < plan.confirm_through {
                // The state of the next frame takes the confirmed one's place at once.
                self.confirm_frame(events)?;
            } else if plan.target < goal.frame || plan.target.since(frame) >= goal.window {
                // The next may be long in coming, or the window is full, so this one is worth a step.
                self.confirm_state(events)?;
            } else {
                break;
            }
        }
        if let Some(frame) = plan.roll_back_to.filter(|_| self.pipeline.is_running()) {
            let confirmed = self.pipeline.confirmed_frame();
            let frame = self.states.roll_back((frame, confirmed), self.is_large(), &self.assets)?;
            self.pipeline.roll_back(frame, &plan);
            self.undo_after(frame);
        }
        while self.pipeline.is_running()
            && self.outcome.is_none()
            && self.pipeline.newest_frame() < plan.target
        {
            let frame = self.pipeline.predict_next();
            if frame == plan.target {
                self.states.save_as_previous(self.is_large(), &self.assets)?;
            }
            let (before, confirmed) = (frame - 1, self.pipeline.confirmed_frame());
            if frame >= plan.complete && (before == confirmed || !self.may_pass_over(before)) {
                self.states.save(before, confirmed, &self.assets)?;
            }
            self.advance(frame, events)?;
            if frame < plan.complete {
                self.confirm_state(events)?;
            }
        }
        if self.pipeline.has_run_out() {
            self.finish(events);
        }
        Ok(())
    }

    /// Whether copies of the state are worth sparing. A device goes without the code for that.
    #[inline(always)]
    fn is_large(&self) -> bool {
        M::growing().is_some() && self.schedule.is_large()
    }

    /// Whether a frame's state need not be saved. For a large one that goes for every other frame,
    /// which halves the copies and makes half of the rollbacks one step longer.
    #[inline(always)]
    fn may_pass_over(&self, frame: FrameId) -> bool {
        self.is_large() && self.lacks_checksum && frame.0 % 2 == 1 && !self.is_checkpoint(frame)
    }

    /// Whether the state of a simulated frame is gone, and that of the next is at hand.
    #[inline(always)]
    fn was_passed_over(&self, frame: FrameId) -> bool {
        let is_at_hand = |frame| frame == self.pipeline.newest_frame() || self.states.has(frame);
        self.may_pass_over(frame) && !is_at_hand(frame) && is_at_hand(frame + 1)
    }

    fn is_checkpoint(&self, frame: FrameId) -> bool {
        frame.0.is_multiple_of(self.pipeline.settings.checkpoint_interval.into())
    }

    fn undo_after(&mut self, frame: FrameId) {
        self.effects.undo_after(frame);
        self.outcome = None;
    }

    fn advance(&mut self, frame: FrameId, events: &mut Events<S, M>) -> Result<(), GameError> {
        let (row, rate) = (self.pipeline.inputs.row(frame), self.pipeline.settings.rate);
        let mut emit = |key, effect| {
            if !self.pipeline.has_reported(frame) {
                self.effects.emit(frame, key, effect, events);
            }
        };
        let world = self.states.world()?.as_mut().ok_or(GameError)?;
        self.outcome = advance(world, &self.assets, row, rate, &mut emit)?;
        plant(self.fault, frame, world);
        Ok(())
    }

    /// Confirms the next frame, and makes its state the confirmed one.
    fn confirm_state(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        let pipeline = &self.pipeline;
        let frame = pipeline.confirmed_frame() + 1;
        self.states.confirm(frame, pipeline.newest_frame(), &self.assets, |world| {
            let (row, rate) = (pipeline.inputs.row(frame), pipeline.settings.rate);
            // The effects and the outcome were noted when the frame was first simulated like this.
            advance(world, &self.assets, row, rate, &mut |_, _| {})?;
            plant(self.fault, frame, world);
            Ok(())
        })?;
        self.confirm_frame(events)
    }

    fn confirm_frame(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        let pipeline = &mut self.pipeline;
        let frame = pipeline.confirmed_frame() + 1;
        self.fault.take_if(|&mut (planted_in, _)| planted_in == frame);
        pipeline.confirm_next(events, |events| self.effects.confirm(frame, events));
        self.hash_confirmed(events)
    }

    fn hash_confirmed(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        let (frame, previous) = (self.pipeline.confirmed_frame(), self.pipeline.hashes.latest());
        let is_checkpoint = self.is_checkpoint(frame);
        let is_last = self.outcome.is_some() && frame == self.pipeline.newest_frame();
        let (state, inputs) = (self.states.confirmed().ok_or(GameError)?, &self.pipeline.inputs);
        let by_checksum = snapshot::hash_by_checksum::<S>(previous, state, &self.assets);
        self.lacks_checksum = by_checksum.is_none();
        let (at, len) = match by_checksum {
            Some(hash) if is_checkpoint => self.record(Checkpoint { frame, hash }, hash)?,
            Some(hash) => (Checkpoint { frame, hash }, 0),
            None if self.schedule.is_large() && !is_checkpoint && !is_last => {
                self.schedule = HashSchedule::Skipped;
                (snapshot::hash_inputs(self.snapshots.scratch(), previous, inputs, frame)?, 0)
            }
            None => self.snapshots.record(|buffer| {
                snapshot::write_and_hash(buffer, previous, inputs, frame, state)
            })?,
        };
        if len > 0 {
            self.schedule = HashSchedule::after(len);
        }
        self.pipeline.hashes.push(at);
        // Or the first to learn of it would be whoever needs a snapshot, in mid-match.
        if frame.0 == 0 && !self.snapshots.is_readable::<S>(self.pipeline.settings.seats) {
            return Err(Disconnect::StateNotSerializable);
        }
        if is_last {
            self.finish(events);
        } else if is_checkpoint {
            self.checkpoint = self.snapshots.propose();
        }
        Ok(())
    }

    /// Serializes the confirmed frame, whose hash is known, after `first_hash`.
    fn record(
        &mut self,
        at: Checkpoint,
        first_hash: u64,
    ) -> Result<(Checkpoint, usize), Disconnect> {
        let (state, inputs) = (self.states.confirmed().ok_or(GameError)?, &self.pipeline.inputs);
        self.snapshots.record(|buffer| {
            Ok((at, snapshot::write(buffer, first_hash, inputs, at.frame, state)?))
        })
    }

    fn finish(&mut self, events: &mut Events<S, M>) {
        self.effects.cancel_all(events);
        self.pipeline.finish(self.outcome.take(), events);
    }

    /// Serializes the confirmed frame, if that has not been done or its buffer has had another use.
    fn record_latest(&mut self) -> Result<(), Disconnect> {
        let (hashes, state) = (&self.pipeline.hashes, self.states.confirmed().ok_or(GameError)?);
        let Some(at) = hashes.latest() else { return Ok(()) };
        let first_hash = match S::checksum(state, &self.assets) {
            Some(_) => Some(at.hash),
            None if self.schedule == HashSchedule::Skipped => Some(at.hash),
            None if at.frame == FrameId(0) => Some(0),
            // It is not known after a restore, whose snapshot is still held.
            None => hashes.get(at.frame - 1),
        };
        first_hash.map_or(Ok(()), |hash| self.record(at, hash).map(drop))
    }

    /// Sets the agreed snapshot, or the newest one, aside to be sent.
    pub(crate) fn pack_snapshot(&mut self, wish: SnapshotWish, compression: Compression) {
        if wish.newest
            && let Err(cause) = self.record_latest()
        {
            trace!("offering a checkpoint for want of the newest frame", cause = cause);
        }
        self.snapshots.pack(wish, compression);
    }

    pub(crate) fn begin_recheck(&mut self, through: FrameId) {
        self.recheck.begin(through, &self.pipeline.settings, (&self.snapshots, &self.assets));
    }

    /// Goes on with the recheck for at most `max_steps` frames. Returns whether that finished it.
    pub(crate) fn pursue_recheck(&mut self, max_steps: u16) -> bool {
        let entries = &self.pipeline.inputs.entries;
        self.states.world().is_ok_and(|world| {
            self.recheck.pursue(max_steps, entries, (world, &self.assets), &mut self.snapshots)
        })
    }

    /// Sets aside what explains a desync of `seat`, or without one of this client.
    pub(crate) fn keep_evidence(&mut self, frame: FrameId, seat: Option<Seat>, ruling: Ruling) {
        // What this client did wrong itself says more than what it saw of another.
        if seat.is_none() || self.evidence.is_none_or(|evidence| evidence.seat.is_some()) {
            let (desync, is_large) = ((frame, seat, ruling), self.is_large());
            self.evidence =
                Some(Evidence::keep(desync, &self.pipeline, &mut self.snapshots, is_large));
        }
    }

    /// The report, once it is whole or `is_final` says that no healing will add to it.
    pub(crate) fn take_report(&mut self, is_final: bool) -> Option<DesyncReport<'_, S>> {
        let report = self.evidence?.report(is_final, self.pipeline.settings.seats, &self.snapshots);
        report.inspect(|_| self.evidence = None)
    }
}

fn plant<S>(fault: Option<Fault<S>>, frame: FrameId, world: &mut S) {
    if let Some((_, corrupt)) = fault.filter(|&(planted_in, _)| planted_in == frame) {
        corrupt(world);
    }
}
