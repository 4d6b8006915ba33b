//! The room's timeline: when frames are due, and how waits and pauses shift it.

use super::Arbiter;
use crate::frame::entries::CONTROL;
use crate::frame::timeline::Position;
use crate::ids::{FrameId, Seats};
use crate::memory::Memory;
use crate::settings::Pacing;
use crate::time::{Instant, Span, millis, secs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clock {
    Running,
    /// This frame is due, and the timeline will be shifted by however long it takes.
    Waiting {
        frame: FrameId,
        one_left_since: Option<Instant>,
    },
    /// Paused, over, or with nobody playing.
    Stopped,
}

impl<M: Memory> Arbiter<M> {
    /// Whether nothing needs settling before the next tick.
    pub(crate) fn is_running(&self) -> bool {
        self.clock == Clock::Running
    }

    /// By how much all matches so far have fallen behind the clock.
    pub(crate) fn waited(&self) -> Span {
        self.waited
    }

    /// Where the timeline is. It does not pass a frame that is being waited for.
    pub(crate) fn position(&self, now: Instant) -> Position {
        let open = Position::of(self.entries.first_open());
        match self.clock {
            Clock::Running => self.free_position(now),
            Clock::Waiting { .. } => open,
            Clock::Stopped => open - Position::frames(1),
        }
    }

    /// The next time after `now` that the timeline passes a whole frame, unless it is stopped.
    pub(crate) fn next_tick(&self, now: Instant) -> Option<Instant> {
        let left = Position::frames(1) - self.free_position(now).fraction();
        (self.clock != Clock::Stopped).then(|| now + left.duration(self.settings.rate))
    }

    /// When the seats that are being waited for are given up on.
    pub(crate) fn patience_ends(&self) -> Option<Instant> {
        let Clock::Waiting { frame, one_left_since } = self.clock else { return None };
        let due = Instant::ZERO + (Position::of(frame) - self.origin).duration(self.settings.rate);
        let timeout = due + self.settings.wait_timeout();
        Some(match (self.settings.pacing, one_left_since) {
            (Pacing::Hybrid { grace_ms, .. }, Some(since)) => {
                timeout.min(since + millis(grace_ms.into()))
            }
            _ => timeout,
        })
    }

    /// Returns whether the room still has patience.
    pub(super) fn wait_for(&mut self, now: Instant, frame: FrameId, late: Seats) -> bool {
        if matches!(self.settings.pacing, Pacing::Optimistic | Pacing::StateSync { .. }) {
            return false;
        }
        let earlier = match self.clock {
            Clock::Waiting { one_left_since, .. } => one_left_since,
            _ => None,
        };
        let one_left_since = earlier.or((late.len() == 1).then_some(now));
        self.clock = Clock::Waiting { frame, one_left_since };
        self.patience_ends().is_some_and(|end| now < end)
    }

    pub(super) fn keep_time(&mut self, now: Instant, open: FrameId) {
        let rate = self.settings.rate;
        // Were the match to run on without anyone, no state would be left to catch up from.
        let nobody =
            self.wanted == self.roster && self.active(now).among(self.roster.present).is_empty();
        let is_closed = open == self.entries.head(CONTROL) && (nobody || !self.may_seal());
        let resume_at = match self.clock {
            _ if is_closed => return self.clock = Clock::Stopped,
            Clock::Stopped => Position::of(open) - Position::covered_in(self.lead_in, rate),
            Clock::Waiting { frame, .. } if open > frame => Position::of(frame),
            Clock::Waiting { .. } => return,
            // The room itself was not run for a while. That is no player's fault.
            Clock::Running
                if (self.free_position(now) - Position::of(open)).duration(rate) > secs(1) =>
            {
                Position::of(open) - Position::covered_in(self.lead_in, rate)
            }
            Clock::Running => return,
        };
        if self.clock != Clock::Stopped {
            self.waited = self.waited + (self.free_position(now) - resume_at).duration(rate);
        }
        (self.origin, self.clock) = (resume_at - Position::at(now, rate), Clock::Running);
    }

    pub(super) fn free_position(&self, now: Instant) -> Position {
        self.origin + Position::at(now, self.settings.rate)
    }
}
