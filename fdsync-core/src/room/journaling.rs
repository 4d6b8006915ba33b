//! When a room hands its journal to storage, and what it may do until that has answered.

use crate::ids::{FrameId, Seats};
use crate::store::WriteKind;
use crate::time::{Instant, Span, millis};

/// Between two writes that nobody waits for, and after one that has failed.
const UNHURRIED_WRITES: Span = millis(100);
/// Smaller journals are replaced each time.
const WORTH_APPENDING: usize = 4096;

/// Differs between two moments at which the room would write different journals.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct JournalMark {
    /// How many records have been applied.
    pub(super) records: u32,
    pub(super) kept_version: u32,
    /// If the log is stored: its first open frame, and the moves that wait.
    pub(super) log: Option<(FrameId, Seats)>,
}

#[derive(Default)]
pub(super) struct JournalWriter {
    /// What storage is known to have. Nothing after a failure, and before the first write.
    stored: Option<JournalMark>,
    in_flight: Option<JournalMark>,
    /// How many more bytes may be appended before a write replaces them all.
    allowance: usize,
    next_write: Instant,
    failing_since: Option<Instant>,
    /// The room says nothing before its term is stored, or a successor might take the same one.
    pub(super) awaits_term: bool,
    /// In turns, the first frame that is not stored, and so may not be revealed.
    pub(super) unstored_from: FrameId,
}

impl JournalWriter {
    pub(super) fn new(awaits_term: bool) -> Self {
        Self { awaits_term, ..Self::default() }
    }

    pub(super) fn is_stored(&self, mark: JournalMark) -> bool {
        self.in_flight.is_none() && self.stored == Some(mark)
    }

    pub(super) fn has_written(&self) -> bool {
        self.next_write > Instant::ZERO
    }

    pub(super) fn failing_since(&self) -> Option<Instant> {
        self.failing_since
    }

    pub(super) fn due(&self, mark: JournalMark) -> Option<Instant> {
        let is_awaited = self.stored.is_some_and(|stored| stored.log != mark.log);
        (self.in_flight.is_none() && self.stored != Some(mark)).then_some(if is_awaited {
            Instant::ZERO
        } else {
            self.next_write
        })
    }

    pub(super) fn next_kind(&self, mark: JournalMark) -> WriteKind {
        let has_same_state = self.stored.is_some_and(|it| it.kept_version == mark.kept_version);
        if has_same_state && self.allowance > WORTH_APPENDING {
            WriteKind::Append
        } else {
            WriteKind::Replace
        }
    }

    pub(super) fn begin_write(
        &mut self,
        now: Instant,
        mark: JournalMark,
        kind: WriteKind,
        len: usize,
    ) {
        self.allowance = match kind {
            WriteKind::Append => self.allowance.saturating_sub(len),
            WriteKind::Replace => len,
        };
        (self.in_flight, self.next_write) = (Some(mark), now + UNHURRIED_WRITES);
    }

    pub(super) fn end_write(&mut self, now: Instant, is_stored: bool) {
        let Some(mark) = self.in_flight.take() else { return };
        self.stored = is_stored.then_some(mark);
        self.failing_since = (!is_stored).then(|| self.failing_since.unwrap_or(now));
        if is_stored {
            self.awaits_term = false;
            self.unstored_from = mark.log.map_or(self.unstored_from, |(open, _)| open);
        }
    }

    /// A new match begins at frame 0, which no write of the last one has.
    pub(super) fn begin_match(&mut self) {
        self.unstored_from = FrameId(0);
        self.in_flight.iter_mut().for_each(|mark| mark.log = None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Instant = Instant::ZERO;

    fn turn(open: u32) -> JournalMark {
        JournalMark { log: Some((FrameId(open), Seats::NONE)), ..JournalMark::default() }
    }

    #[test]
    fn a_turn_is_revealed_once_a_write_that_has_it_has_succeeded() {
        let mut writer = JournalWriter::new(true);
        for (open, is_stored, revealed) in [(3, false, 0), (3, true, 3), (4, true, 4)] {
            writer.begin_write(NOW, turn(open), WriteKind::Replace, 9);
            assert_eq!(writer.due(turn(open + 1)), None);
            writer.end_write(NOW, is_stored);
            assert_eq!((writer.unstored_from, writer.awaits_term), (FrameId(revealed), !is_stored));
        }
        writer.begin_write(NOW, turn(5), WriteKind::Replace, 9);
        writer.begin_match();
        writer.end_write(NOW, true);
        assert_eq!(writer.unstored_from, FrameId(0));
    }

    #[test]
    fn appends_take_at_most_as_much_as_the_state_that_they_follow() {
        let mut writer = JournalWriter::new(false);
        let kinds = [1, 2, 3, 4].map(|open| {
            let kind = writer.next_kind(turn(open));
            let len = if kind == WriteKind::Replace { 10_000 } else { 3_000 };
            writer.begin_write(NOW, turn(open), kind, len);
            writer.end_write(NOW, true);
            kind == WriteKind::Append
        });
        assert_eq!(kinds, [false, true, true, false]);
    }
}
