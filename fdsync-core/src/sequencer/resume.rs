//! Goes on with a match that another process has begun.

use super::InputSequencer;
use super::lineup::Lineup;
use crate::ids::{FrameId, Seat, Seats};
use crate::inputs::entries::{InputStatus, Roster, stream_of};
use crate::memory::Memory;
use crate::time::Span;
use crate::wire::entry::{Change, Entry};

impl<M: Memory> InputSequencer<M> {
    /// Empties the log, to be filled in from `first` on.
    pub(crate) fn begin_log(&mut self, first: FrameId) {
        self.intake.begin_match(first);
        self.held_from = first;
    }

    /// How many frames the log can be filled with.
    pub(crate) fn history(&self) -> u32 {
        self.log().depth() - super::DRAFTS_AHEAD
    }

    /// Takes an entry that an earlier holder has settled.
    pub(crate) fn fill_in(&mut self, stream: u8, frame: FrameId, bytes: &[u8]) {
        self.intake.put(stream, frame, InputStatus::Amended, bytes);
    }

    /// Takes a move that an earlier holder has not yet played.
    pub(crate) fn fill_in_move(&mut self, seat: Seat, bytes: &[u8]) {
        self.intake.put(stream_of(seat), self.intake.head(seat), InputStatus::Draft, bytes);
    }

    /// `roster` is what the log's last control entry says. No seat has a client yet.
    pub(crate) fn resume(&mut self, roster: Roster) {
        let roster = Roster::new(roster.present.among(self.all()), roster.paused);
        (self.lineup, self.kept) = (Lineup::resuming_with(roster), FrameId::LAST);
    }

    /// The next frame is due `lead_in` after the first of `seats` could send its input.
    pub(crate) fn restart_clock(&mut self, seats: Seats, lead_in: Span) {
        self.clock.begin_match(lead_in);
        self.lineup.wait_for(seats.among(self.lineup.playing()));
    }

    /// Stops the timeline until the next time that it settles.
    pub(crate) fn halt(&mut self) {
        self.clock.stop();
    }

    /// What the last control entry says.
    pub(crate) fn roster(&self) -> Roster {
        self.lineup.sealed()
    }

    /// In turns, the seat's move that waits for the others', if it can be played with no other entry.
    pub(crate) fn waiting_move(&self, seat: Seat) -> Option<&[u8]> {
        let is_turn = !self.settings.is_clocked() && self.lineup.playing().contains(seat);
        let draft = is_turn.then(|| self.intake.drafts(seat).next()).flatten();
        draft.filter(|bytes| matches!(Entry::parse(bytes).change, Change::Literal(_)))
    }

    pub(crate) fn waiting_moves(&self) -> Seats {
        self.all().iter().filter(|&seat| self.waiting_move(seat).is_some()).collect()
    }
}
