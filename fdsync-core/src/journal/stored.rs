//! A room's journal as storage has it: frames as those of a [store](crate::store::records), each of
//! which says how the room stands. Only the first has the game's state, which is large.

use serde::{Deserialize, Serialize};

use super::kept::KeptLabel;
use super::seat::SeatState;
use super::state::RoomFacts;
use crate::ids::{FrameId, Seat};
use crate::inputs::entries::Roster;
use crate::settings::RoomSettings;
use crate::store::records::{Sink, StoredFrames, read_record, write_frame, write_record};
use crate::store::{LoadError, WriteKind};
use crate::wire::Reader;
use crate::wire::term::TermHistory;

const SIGNATURE: [u8; 8] = *b"FDSYNCJ\x1a";

/// Where a stored log begins. It has every frame from there on that any member was told of.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct LogHead {
    pub(crate) first: FrameId,
    /// What its last control entry says.
    pub(crate) roster: Roster,
    pub(crate) terms: TermHistory,
}

// The order is a file format: add at the end.
#[derive(Serialize, Deserialize)]
pub(crate) enum JournalRecord {
    /// Comes first. Its bytes are the hashes of the kicked users.
    Room(RoomSettings, RoomFacts),
    /// Its bytes are the choice.
    Seat(Seat, SeatState),
    /// The hash of the user who played in a seat last.
    LastUser(Seat, u64),
    Log(LogHead),
    /// Its bytes are the stream's next entry.
    Entry(u8),
    /// Its bytes are the seat's entry for the open turn.
    Move(Seat),
    Kept(KeptLabel),
    /// The hash of the room's owner, and whether it is locked.
    Owner(u64, bool),
}

impl JournalRecord {
    pub(crate) fn write(&self, sink: Sink, bytes: &[u8]) {
        write_record(sink, self, bytes);
    }
}

/// Returns how many bytes the records take. `records` is called twice.
pub(crate) fn write_journal(sink: Sink, kind: WriteKind, records: &dyn Fn(Sink)) -> usize {
    write_frame(sink, (kind, SIGNATURE), records)
}

/// One whose frames are all intact.
pub(crate) struct StoredJournal<'a> {
    pub(crate) settings: RoomSettings,
    pub(crate) facts: RoomFacts,
    pub(crate) kicks: &'a [u8],
    pub(crate) kept: Option<(KeptLabel, &'a [u8])>,
    /// The rest of the last frame.
    records: Reader<'a>,
}

impl<'a> StoredJournal<'a> {
    /// Nothing if there are no bytes.
    pub(crate) fn read(stored: &'a [u8]) -> Result<Option<Self>, LoadError> {
        if stored.is_empty() {
            return Ok(None);
        }
        let (mut frames, mut kept, mut last) = (StoredFrames::new(stored, SIGNATURE)?, None, None);
        while let Some(mut records) = frames.next() {
            last = Some(records);
            while !records.rest().is_empty() {
                if let (JournalRecord::Kept(label), bytes) = read_record(&mut records)? {
                    kept = Some((label, bytes));
                }
            }
        }
        let mut records = last.filter(|_| frames.rest().is_empty()).ok_or(LoadError::Damaged)?;
        match read_record(&mut records)? {
            (JournalRecord::Room(settings, facts), kicks) if settings.check().is_ok() => {
                Ok(Some(Self { settings, facts, kicks, kept, records }))
            }
            _ => Err(LoadError::Damaged),
        }
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = (JournalRecord, &'a [u8])> + use<'a> {
        let mut records = self.records;
        core::iter::from_fn(move || read_record(&mut records).ok())
    }

    /// Whether there is anything to go on with, besides the term and the kicks.
    pub(crate) fn is_in_use(&self) -> bool {
        self.facts.is_playing() || self.records().any(|it| matches!(it.0, JournalRecord::Seat(..)))
    }
}

impl RoomSettings {
    /// Those to open a room with whose journal is `stored`, unless nobody has a place in it. Its
    /// members play by them, whatever a token says.
    pub fn of_journal(stored: &[u8]) -> Result<Option<Self>, LoadError> {
        Ok(StoredJournal::read(stored)?.filter(StoredJournal::is_in_use).map(|it| it.settings))
    }
}
