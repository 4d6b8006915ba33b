//! The replica of a room's storage, and the records that change it.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::election::LogPosition;
use super::roster::{PeerRoster, put};
use crate::store::WriteKind;
use crate::violation::{Full, Violation};
use crate::wire::Reader;

/// The most that the store or the journal takes, with what has been appended to it.
const MAX_PART: usize = 192 << 20;
/// A snapshot holds both, and the roster.
pub(super) const MAX_RECORD: usize = 2 * MAX_PART + (1 << 20);
/// A follower who is further behind is sent a snapshot.
const MAX_TAIL: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum StoredPart {
    Store,
    Journal,
}

/// What the bytes after it are.
#[derive(Serialize, Deserialize)]
enum LogRecord {
    /// The store and the journal, of these lengths, and the roster.
    Snapshot(usize, usize),
    Roster,
    Append(StoredPart),
    Replace(StoredPart),
}

#[derive(Default)]
pub(super) struct ReplicatedLog {
    store: Vec<u8>,
    journal: Vec<u8>,
    roster: PeerRoster,
    last: LogPosition,
    tail: VecDeque<TailRecord>,
    tail_len: usize,
}

struct TailRecord {
    after: LogPosition,
    position: LogPosition,
    bytes: Vec<u8>,
}

impl ReplicatedLog {
    pub(super) fn last(&self) -> LogPosition {
        self.last
    }

    pub(super) fn roster(&self) -> &PeerRoster {
        &self.roster
    }

    pub(super) fn stored(&self, part: StoredPart) -> &[u8] {
        match part {
            StoredPart::Store => &self.store,
            StoredPart::Journal => &self.journal,
        }
    }

    pub(super) fn has_space(
        &self,
        part: StoredPart,
        kind: WriteKind,
        len: usize,
    ) -> Result<(), Full> {
        let kept = if kind == WriteKind::Append { self.stored(part).len() } else { 0 };
        if kept.saturating_add(len) <= MAX_PART { Ok(()) } else { Err(Full) }
    }

    /// The caller has checked that there [is space](Self::has_space).
    pub(super) fn write(
        &mut self,
        at: LogPosition,
        part: StoredPart,
        kind: WriteKind,
        bytes: &[u8],
    ) {
        let stored = match part {
            StoredPart::Store => &mut self.store,
            StoredPart::Journal => &mut self.journal,
        };
        let record = match kind {
            WriteKind::Append => LogRecord::Append(part),
            WriteKind::Replace => {
                stored.clear();
                LogRecord::Replace(part)
            }
        };
        stored.extend(bytes);
        let mut record = header(at, &record);
        record.extend(bytes);
        self.keep(at, record);
    }

    pub(super) fn set_roster(&mut self, at: LogPosition, roster: PeerRoster) {
        let mut record = header(at, &LogRecord::Roster);
        roster.write(&mut record);
        self.roster = roster;
        self.keep(at, record);
    }

    fn keep(&mut self, position: LogPosition, bytes: Vec<u8>) {
        self.tail_len += bytes.len();
        self.tail.push_back(TailRecord { after: self.last, position, bytes });
        self.last = position;
        while self.tail_len > MAX_TAIL
            && let Some(oldest) = self.tail.pop_front()
        {
            self.tail_len -= oldest.bytes.len();
        }
    }

    /// Takes a record that [`record_after`](Self::record_after) gave. After an error it is as it was.
    pub(super) fn apply(&mut self, record: &[u8], term: u32) -> Result<(), Violation> {
        let mut reader = Reader::new(record);
        let (at, record): (LogPosition, _) = reader.value().ok_or(Violation::Malformed)?;
        let is_next = at.index.checked_sub(1) == Some(self.last.index) && at.term >= self.last.term;
        let (part, kind) = match record {
            _ if at.term > term => return Err(Violation::Inconsistent),
            LogRecord::Snapshot(store, journal) => {
                let mut take = |len| reader.bytes(len).ok_or(Violation::Malformed).map(Vec::from);
                let (store, journal) = (take(store)?, take(journal)?);
                let roster = PeerRoster::read(reader.rest())?;
                *self = Self { store, journal, roster, last: at, ..Self::default() };
                return Ok(());
            }
            _ if !is_next => return Err(Violation::Inconsistent),
            LogRecord::Roster => {
                return PeerRoster::read(reader.rest()).map(|it| self.set_roster(at, it));
            }
            LogRecord::Append(part) => (part, WriteKind::Append),
            LogRecord::Replace(part) => (part, WriteKind::Replace),
        };
        self.has_space(part, kind, reader.rest().len()).map_err(|Full| Violation::OverLimit)?;
        self.write(at, part, kind, reader.rest());
        Ok(())
    }

    /// What a follower whose log ends at `position` needs next, and where its log then ends. One
    /// who has nothing, is far behind or has records that this log lacks gets a snapshot.
    pub(super) fn record_after(&self, position: LogPosition) -> Option<(LogPosition, Vec<u8>)> {
        if position == self.last {
            return None;
        }
        let next = self.tail.binary_search_by_key(&position, |it| it.after).ok();
        if let Some(next) = next.filter(|_| position.index > 0).and_then(|at| self.tail.get(at)) {
            return Some((next.position, next.bytes.clone()));
        }
        let mut record =
            header(self.last, &LogRecord::Snapshot(self.store.len(), self.journal.len()));
        record.extend(&self.store);
        record.extend(&self.journal);
        self.roster.write(&mut record);
        Some((self.last, record))
    }
}

fn header(at: LogPosition, record: &LogRecord) -> Vec<u8> {
    let mut bytes = Vec::new();
    put(&mut bytes, &(at, record));
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn append(log: &mut ReplicatedLog, term: u32, bytes: &[u8]) {
        let at = LogPosition { term, index: log.last.index + 1 };
        log.write(at, StoredPart::Store, WriteKind::Append, bytes);
    }

    /// Returns how many bytes that took.
    fn catch_up(follower: &mut ReplicatedLog, leader: &ReplicatedLog) -> usize {
        let mut len = 0;
        while let Some((_, record)) = leader.record_after(follower.last) {
            follower.apply(&record, leader.last.term).unwrap();
            len += record.len();
        }
        assert_eq!(follower.store, leader.store);
        len
    }

    #[test]
    fn a_successor_sends_only_what_is_lacked_and_replaces_what_it_lacks_itself() {
        let [mut host, mut successor, mut behind] = [(); 3].map(|()| ReplicatedLog::default());
        append(&mut host, 1, &[1; 5_000]);
        catch_up(&mut behind, &host);
        catch_up(&mut successor, &host);
        append(&mut host, 1, b"committed");
        catch_up(&mut successor, &host);
        append(&mut host, 1, b"never committed");
        append(&mut successor, 33, b"new");
        assert!(catch_up(&mut behind, &successor) < 50);
        assert!(catch_up(&mut host, &successor) > 5_000);
    }

    #[test]
    fn the_tail_is_bounded_and_a_snapshot_stands_in_for_it() {
        let [mut leader, mut follower] = [(); 2].map(|()| ReplicatedLog::default());
        append(&mut leader, 1, b"first");
        catch_up(&mut follower, &leader);
        (0..300).for_each(|_| append(&mut leader, 1, &[2; 1_000]));
        assert!(leader.tail_len <= MAX_TAIL);
        catch_up(&mut follower, &leader);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(2_000))]
        #[test]
        fn a_bad_record_changes_nothing(record in prop::collection::vec(0..5u8, 0..40)) {
            let mut log = ReplicatedLog::default();
            append(&mut log, 1, b"kept");
            if log.apply(&record, 2).is_err() {
                prop_assert_eq!((log.stored(StoredPart::Store), log.last.index), (&b"kept"[..], 1));
            }
        }
    }
}
