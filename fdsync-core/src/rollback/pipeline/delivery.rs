//! What the local players give: it counts once, or the game is told that it did not.

use super::InputPipeline;
use crate::game::GameSpec;
use crate::ids::{FrameId, Seats};
use crate::inputs::{CommandError, CommandId};
use crate::memory::Memory;
use crate::rollback::event::Events;
use crate::rollback::local::Due;

/// Within what the room takes in advance, and what the smallest buffer has room for.
const IN_ADVANCE: u32 = 24;
/// What cannot be sent again goes so many frames later than it could, in case it is held up.
const LAST_MARGIN: u32 = 6;

impl<S: GameSpec, M: Memory> InputPipeline<S, M> {
    /// From `MatchStarted` on, and so also while a state that is on screen is being replaced.
    pub(crate) fn takes_samples(&self) -> bool {
        self.is_running() || (self.is_in_match() && self.has_started)
    }

    pub(crate) fn sample(&mut self, player: usize, input: S::Input) {
        if self.takes_samples() {
            self.local.sample(player, input, self.inputs.paused_at().is_some());
        }
    }

    pub(crate) fn command(
        &mut self,
        player: usize,
        command: &S::Command,
    ) -> Result<CommandId, CommandError> {
        if !self.is_in_match() {
            return Err(CommandError::NotPlaying);
        }
        self.local.command(player, command, &self.inputs)
    }

    pub(crate) fn awaits_move(&self, player: usize) -> bool {
        self.is_running() && self.local.awaits_move(&self.inputs, player)
    }

    /// Drafts the local players' entries: those that are `due`, or without that their moves in this
    /// turn. Returns whether there is anything new to send.
    pub(crate) fn draft(&mut self, due: Option<Due>, events: &mut Events<S, M>) -> bool {
        let Some(Due { in_time, now, ahead }) = due else {
            return self.local.draft_moves(&mut self.inputs, events);
        };
        let due = Due { in_time, now: now.min(self.last_frame), ahead: ahead.min(self.last_frame) };
        self.local.draft_through(&mut self.inputs, due, events)
    }

    /// As [`draft`](Self::draft), for a client that will hear no answer: it fills as many frames
    /// ahead of the clock as it needs and the room takes, and no more, since more may be given.
    pub(crate) fn draft_ahead(&mut self, due: Option<Due>, events: &mut Events<S, M>) -> bool {
        // A game loop that has stopped has not read which of its frames the room has settled.
        self.inputs.decode();
        let Some(Due { now, .. }) = due.filter(|_| self.inputs.paused_at().is_none()) else {
            return self.draft(due, events);
        };
        let (in_time, mut has_drafted) = (now + LAST_MARGIN, false);
        for last in (LAST_MARGIN..=IN_ADVANCE).map(|frames| now + frames) {
            if !self.local.has_undrafted(&self.inputs) {
                break;
            }
            has_drafted |= self.draft(Some(Due { in_time, now: last, ahead: last }), events);
        }
        has_drafted
    }

    /// Whether the room has yet to settle something that the local players gave, and can.
    pub(crate) fn has_undelivered(&self) -> bool {
        let is_halted = self.halts_at().is_some_and(|last| self.unreported > last);
        self.is_running()
            && ((!is_halted && self.local.has_undelivered()) || self.past_pause().is_some())
    }

    /// A number that changes whenever a chunk of a local player's command is reported as settled.
    pub(crate) fn command_progress(&self, own: Seats) -> u32 {
        let cells = own.iter().filter_map(|seat| self.inputs.cell(seat, self.unreported - 1));
        cells.map(|cell| u32::from(cell.cursor.end)).sum()
    }

    /// The frames after a pause that a leaving player's commands go into. The room keeps them until
    /// the match goes on.
    pub(crate) fn past_pause(&self) -> Option<Due> {
        let pause = self.inputs.paused_at().filter(|_| self.local.has_commands())?;
        Some(Due { in_time: pause, now: pause + IN_ADVANCE, ahead: pause })
    }

    /// Tells the game what the room has settled, when no more frames will be run.
    fn report_settled(&mut self, events: &mut Events<S, M>) {
        if !self.is_running() {
            return;
        }
        self.inputs.decode();
        // A snapshot or a resume point has skipped the frames before these.
        self.unreported = self.unreported.max(self.inputs.first());
        while self.unreported < self.inputs.complete() && self.unreported <= self.last_frame {
            self.report_landed(self.unreported, events);
            self.unreported = self.unreported + 1;
        }
    }

    /// As [`report_settled`](Self::report_settled), and makes room for the frames that follow.
    pub(crate) fn skip_settled(&mut self, events: &mut Events<S, M>) {
        self.report_settled(events);
        if self.is_running() {
            let (from, end) =
                (self.resumes_after() + 1, self.unreported.min(self.inputs.complete()));
            (from.0..end.0).for_each(|frame| self.inputs.confirm(FrameId(frame)));
            self.inputs.release(from.max(end) - 1);
            self.unpolled = self.unreported;
        }
    }

    /// Tells the game what will never be delivered.
    pub(crate) fn give_up(&mut self, events: &mut Events<S, M>) {
        self.report_settled(events);
        self.local.give_up(false, events);
    }

    pub(in crate::rollback) fn report_landed(&mut self, frame: FrameId, events: &mut Events<S, M>) {
        self.local.confirm(&self.inputs, frame, events);
    }
}
