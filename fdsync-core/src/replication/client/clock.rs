//! The moment that other entities are drawn at: as late as it can be with an update on either side.

use crate::ids::FrameId;
use crate::inputs::timeline::Position;
use crate::replication::view_time::ViewTime;
use crate::samples::Samples;

/// The view runs at most one part in this many slower or faster than time.
const SLOWER: u16 = 5;
const FASTER: u16 = 25;
/// Further than this from where it should be, it jumps.
const FAR: Position = Position::frames(30);

/// It counts back from the client's clock of frames, which the room already steers.
#[derive(Default)]
pub(super) struct ViewClock {
    first: Option<FrameId>,
    newest: Option<FrameId>,
    /// By how many 16ths of a frame the client's clock had passed each update when the next came.
    waits: Samples<64>,
    wanted_lag: Position,
    /// The client's clock when it was last read, and how far the view was behind it.
    reading: Option<(Position, Position)>,
}

impl ViewClock {
    /// The newest update that a part has arrived of.
    pub(super) fn newest(&self) -> Option<FrameId> {
        self.newest
    }

    /// Notes that a part of an update has arrived, at this reading of the client's clock.
    pub(super) fn handle_update(
        &mut self,
        update: FrameId,
        interval: u32,
        clock: Option<Position>,
        percent: u8,
    ) {
        if self.newest.is_some_and(|newest| update <= newest) {
            return;
        }
        self.first.get_or_insert(update);
        let before = self.newest.replace(update).unwrap_or(update - interval);
        if let Some(clock) = clock {
            // A lost update lengthens the wait. An outage is not worth a buffer.
            let waited_since = before.max(update - 3 * interval);
            self.waits.record((clock - Position::of(waited_since)).in_sixteenths().max(0) as u64);
            let wait = Position::sixteenths(self.waits.percentile(percent.into()).into());
            self.wanted_lag = wait + Position::sixteenths(4);
        }
    }

    pub(super) fn advance(&mut self, clock: Position) {
        let wanted = self.wanted_lag;
        let eased =
            self.reading.filter(|&(_, lag)| (wanted - lag).abs() < FAR).map(|(before, lag)| {
                let elapsed = (clock - before).max(Position::ZERO);
                lag + (wanted - lag).min(elapsed / SLOWER).max(-elapsed / FASTER)
            });
        self.reading = (wanted > Position::ZERO).then_some((clock, eased.unwrap_or(wanted)));
    }

    pub(super) fn time(&self) -> Option<ViewTime> {
        self.reading.map(|(clock, lag)| ViewTime::of(clock - lag))
    }

    pub(super) fn has_reached_first_update(&self) -> bool {
        self.time().zip(self.first).is_some_and(|(time, first)| time.frame() >= first)
    }

    pub(super) fn lag(&self) -> Position {
        self.reading.unwrap_or_default().1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MARGIN: Position = Position::sixteenths(4);

    /// Has the updates of these frames arrive `late` frames after them. One is due every fourth.
    fn receive(clock: &mut ViewClock, frames: impl IntoIterator<Item = u32>, late: u32) {
        for frame in frames {
            clock.handle_update(FrameId(frame), 4, Some(Position::frames(frame + late)), 100);
        }
    }

    #[test]
    fn the_lag_covers_the_wait_for_the_next_update_and_for_lost_ones_but_not_an_outage() {
        for (frames, wait) in [([4, 8, 12], 4), ([4, 12, 8], 8), ([4, 8, 400], 12)] {
            let mut clock = ViewClock::default();
            receive(&mut clock, frames, 2);
            clock.advance(Position::frames(500));
            assert_eq!(clock.lag(), Position::frames(wait + 2) + MARGIN);
        }
    }

    #[test]
    fn there_is_no_time_to_draw_at_before_the_first_update() {
        let mut clock = ViewClock::default();
        clock.advance(Position::frames(9));
        assert_eq!(clock.time(), None);
    }

    #[test]
    fn the_view_slows_down_sooner_than_it_speeds_up_and_jumps_only_when_far_off() {
        let lag_change = |late_before, late_after| {
            let mut clock = ViewClock::default();
            receive(&mut clock, [4], late_before);
            clock.advance(Position::frames(400));
            let before = clock.lag();
            receive(&mut clock, (8..300).step_by(4), late_after);
            clock.advance(Position::frames(425));
            clock.lag() - before
        };
        assert_eq!(lag_change(0, 20), Position::frames(5));
        assert_eq!(lag_change(20, 0), -Position::frames(1));
        assert_eq!(lag_change(0, 30), Position::frames(30));
    }
}
