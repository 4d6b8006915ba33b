//! Cuts the replays of match after match into chunks that are worth a write.

use fdsync_core::{Instant, Recorder, Recording, Span, millis};

/// The most that a killed process loses. Writing every frame would cost a busy server more.
const WRITE_INTERVAL: Span = millis(250);

/// Records each match of a room or a client, and hands out its bytes four times a second.
///
/// `write` is given the next bytes, and whether they complete the replay. The bytes after those
/// begin the replay of the next match.
#[derive(Debug, Default)]
pub struct ReplayWriter {
    recorder: Recorder,
    /// What each match's recorder begins as.
    blank: Recorder,
    unwritten: Vec<u8>,
    /// Nothing between matches.
    due: Option<Instant>,
}

impl ReplayWriter {
    /// With a [continuing](Recorder::continuing) recorder.
    pub(crate) fn continuing() -> Self {
        Self { recorder: Recorder::continuing(), blank: Recorder::continuing(), ..Self::default() }
    }

    /// Takes what is new from `record`, which is that of a client or a room, and returns its answer.
    pub fn capture(
        &mut self,
        now: Instant,
        record: impl FnOnce(&mut Recorder, &mut dyn FnMut(&[u8])) -> Recording,
        mut write: impl FnMut(&[u8], bool),
    ) -> Recording {
        let status = record(&mut self.recorder, &mut |bytes| self.unwritten.extend(bytes));
        if status == Recording::Finished {
            self.finish(write);
        } else if !self.unwritten.is_empty() && self.due.is_none_or(|due| now >= due) {
            write(&self.unwritten, false);
            self.unwritten.clear();
            self.due = Some(now + WRITE_INTERVAL);
        }
        status
    }

    /// Completes the replay of the running match, if there is one.
    pub fn finish(&mut self, mut write: impl FnMut(&[u8], bool)) {
        std::mem::replace(&mut self.recorder, self.blank.clone())
            .finish(|bytes| self.unwritten.extend(bytes));
        if self.due.take().is_some() || !self.unwritten.is_empty() {
            write(&self.unwritten, true);
            self.unwritten.clear();
        }
    }
}
