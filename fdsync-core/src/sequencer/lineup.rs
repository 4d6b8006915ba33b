//! Which seats play, which are about to join or leave, and which are waited for.

use crate::ids::Seats;
use crate::inputs::entries::Roster;

#[derive(Default)]
pub(super) struct Lineup {
    /// What the control stream last said, and what it will say next.
    sealed: Roster,
    wanted: Roster,
    /// Seats that have a client. An absent one joins as soon as its inputs come in time.
    open: Seats,
    /// Seats whose user has gone for good. A frame must show that before another takes them.
    vacated: Seats,
    /// The seats that have not timed out.
    awaited: Seats,
    /// Seats that leave once the move or the command that they have sent is played.
    parting: Seats,
}

impl Lineup {
    pub(super) fn starting_with(roster: Roster) -> Self {
        Self { wanted: roster, awaited: roster.present, ..Self::default() }
    }

    pub(super) fn resuming_with(roster: Roster) -> Self {
        Self { sealed: roster, wanted: roster, ..Self::default() }
    }

    pub(super) fn sealed(&self) -> Roster {
        self.sealed
    }

    /// The seats that the last control entry has in the match.
    pub(super) fn present(&self) -> Seats {
        self.sealed.present
    }

    /// The seats whose next entries are inputs.
    pub(super) fn playing(&self) -> Seats {
        self.sealed.present.among(self.wanted.present)
    }

    pub(super) fn joining(&self) -> Seats {
        self.wanted.present.without(self.sealed.present)
    }

    pub(super) fn awaited(&self) -> Seats {
        self.awaited
    }

    pub(super) fn parting(&self) -> Seats {
        self.parting
    }

    pub(super) fn has_news(&self) -> bool {
        self.wanted != self.sealed
    }

    /// Whether a control entry has paused the match, and no other is to follow yet.
    pub(super) fn is_paused(&self) -> bool {
        self.sealed.paused && self.wanted.paused
    }

    pub(super) fn set_paused(&mut self, paused: bool) {
        self.wanted.paused = paused;
    }

    /// Returns what the next control entry says, if that has changed.
    pub(super) fn seal(&mut self) -> Option<Roster> {
        let news = self.has_news().then_some(self.wanted);
        (self.sealed, self.vacated) = (self.wanted, self.vacated.among(self.parting));
        news
    }

    pub(super) fn wait_for(&mut self, seats: Seats) {
        self.awaited = self.awaited.with(seats);
    }

    pub(super) fn excuse(&mut self, seats: Seats) {
        self.awaited = self.awaited.without(seats);
    }

    pub(super) fn wait_for_all_who_play(&mut self) {
        self.awaited = self.playing();
    }

    /// The seats have a client that starts afresh.
    pub(super) fn reopen(&mut self, seats: Seats) {
        self.excuse(seats);
        self.open = self.open.with(seats);
    }

    /// Has those of the seats join that may.
    pub(super) fn join(&mut self, seats: Seats) {
        self.wanted.present =
            self.wanted.present.with(seats.among(self.open).without(self.vacated));
    }

    /// Those of the seats that `have_moved` stay until [`see_off`](Self::see_off).
    pub(super) fn leave(&mut self, seats: Seats, have_moved: Seats) {
        self.parting = self.parting.with(seats.among(have_moved));
        self.wanted.present = self.wanted.present.without(seats.without(self.parting));
        self.open = self.open.without(seats);
        self.excuse(seats);
    }

    pub(super) fn vacate(&mut self, seats: Seats) {
        self.vacated = self.vacated.with(seats.among(self.sealed.present));
    }

    /// Lets those of the seats go that stayed only for their last move.
    pub(super) fn see_off(&mut self, seats: Seats) {
        let seats = seats.among(self.parting);
        self.wanted.present = self.wanted.present.without(seats);
        self.excuse(seats);
        self.parting = self.parting.without(seats);
    }
}
