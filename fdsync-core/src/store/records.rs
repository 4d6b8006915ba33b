//! What a room or a device hands to storage: a snapshot, and then what has happened since.
//!
//! Each write is a frame: its length, that inverted, its records and a checksum. Each record is a
//! value, and some bytes after their length.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh32::{Xxh32, xxh32};

use super::error::{LoadError, StorageFault};
use super::object::{Object, StoredField};
use super::replica::Replica;
use crate::memory::Memory;
use crate::schema::Schema;
use crate::schema::rules::Rules;
use crate::violation::invariant;
use crate::wire::Reader;
use crate::wire::ops::{Action, Stamp, WriterId};

const VERSION: u8 = 1;
/// The most that a record takes besides its bytes.
pub(super) const MAX_HEAD: usize = 128;

pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[u8]);

/// What storage is to do with some bytes. Either must happen whole or not at all, though a device's
/// last append may be cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// Put them after those that it has.
    Append,
    /// Keep them in place of all that it has.
    Replace,
}

/// Why a room's write is not known to be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteFailure {
    /// Storage is certainly as it was. If that goes on for 5 s, the commits that wait are refused.
    NotWritten(StorageFault),
    /// It may turn out to be stored, so its commits cannot be refused. They wait for a success.
    InDoubt,
}

// The order is a file format: add at the end.
#[derive(Serialize, Deserialize)]
pub(super) enum TableRecord<'a> {
    Object {
        slot: u32,
        changed: u32,
        born: u32,
        kind: u8,
        name: &'a str,
        owner: &'a str,
    },
    /// Its bytes are the value.
    Field {
        slot: u32,
        field: u8,
        stamp: Stamp,
        changed: u32,
        is_set: bool,
    },
    /// A slot whose object was deleted, of which a client that was away must be told.
    Vacant {
        slot: u32,
        changed: u32,
    },
}

impl<'a> TableRecord<'a> {
    /// Hands `write` the records of an object, each with its bytes.
    pub(super) fn of_object(object: Object<'a>, changed: u32, mut write: impl FnMut(Self, &[u8])) {
        let (Object { slot, born, kind, .. }, name, owner) =
            (object, object.name(), object.owner());
        write(Self::Object { slot, changed, born, kind, name, owner }, &[]);
        object.fields().for_each(|held| write(Self::of_field(slot, held), held.bytes()));
    }

    pub(super) fn of_field(slot: u32, held: StoredField) -> Self {
        let StoredField { field, stamp, changed, value } = held;
        Self::Field { slot, field, stamp, changed, is_set: value.is_some() }
    }

    pub(super) fn apply<M: Memory>(
        self,
        bytes: &[u8],
        replica: &mut Replica<M>,
    ) -> Result<(), LoadError> {
        match self {
            Self::Object { slot, changed, born, kind, name, owner } => {
                let install = Action::Install { born, kind, name, owner };
                replica.apply(slot, install, WriterId::NOBODY, changed)?;
                replica.committed.table.set_changed(slot, changed);
            }
            Self::Field { slot, field, stamp, changed, is_set } => {
                let kind = replica.committed.table.get(slot).ok_or(LoadError::Damaged)?.kind;
                // That of a realtime field is the number of a packet, on a connection that is gone.
                let is_realtime =
                    replica.committed.rules().field(kind, field).is_none_or(|it| it.is_realtime);
                let put = Action::put(field, stamp, is_set.then_some(bytes));
                replica.apply(slot, put, stamp.writer, if is_realtime { 0 } else { changed })?;
            }
            Self::Vacant { slot, changed } => replica.committed.table.set_changed(slot, changed),
        }
        Ok(())
    }
}

pub(crate) fn write_record(sink: Sink, head: &impl Serialize, bytes: &[u8]) {
    write_head(sink, head, bytes.len());
    sink(bytes);
}

/// Writes a record whose bytes are a game's whole shapes, if it has any.
pub(super) fn write_shapes(sink: Sink, head: &impl Serialize, game: Schema, rules: Rules) {
    if !game.is_empty() {
        let mut len = 0;
        game.save_shapes(rules, &mut |bytes| len += bytes.len());
        write_head(sink, head, len);
        game.save_shapes(rules, sink);
    }
}

pub(crate) fn write_head(sink: Sink, head: &impl Serialize, len: usize) {
    let mut buffer = [0; MAX_HEAD];
    let encoded = postcard::to_slice(&(head, (len as u32).to_le_bytes()), &mut buffer);
    if let Ok(encoded) = invariant!(encoded, "a record's head is short") {
        sink(encoded);
    }
}

/// The next record, and its bytes.
pub(crate) fn read_record<'a, T: Deserialize<'a>>(
    reader: &mut Reader<'a>,
) -> Result<(T, &'a [u8]), LoadError> {
    let (head, len) = reader.value().ok_or(LoadError::Damaged)?;
    Ok((head, reader.bytes(u32::from_le_bytes(len) as usize).ok_or(LoadError::Damaged)?))
}

/// Writes one frame, after the `signature` if it replaces the others. `records` is called twice.
/// Returns how many bytes the records take.
pub(crate) fn write_frame(
    sink: Sink,
    (kind, signature): (WriteKind, [u8; 8]),
    records: &dyn Fn(Sink),
) -> usize {
    if kind == WriteKind::Replace {
        sink(&signature);
        sink(&[VERSION]);
    }
    let (mut len, mut checksum) = (0u32, Xxh32::new(0));
    records(&mut |bytes| len += bytes.len() as u32);
    sink([len, !len].map(u32::to_le_bytes).as_flattened());
    records(&mut |bytes| {
        checksum.update(bytes);
        sink(bytes);
    });
    sink(&checksum.digest().to_le_bytes());
    len as usize
}

/// The frames of what was stored.
pub(crate) struct StoredFrames<'a>(Reader<'a>);

impl<'a> StoredFrames<'a> {
    pub(crate) fn new(bytes: &'a [u8], signature: [u8; 8]) -> Result<Self, LoadError> {
        let mut reader = Reader::new(bytes);
        match (reader.array() == Some(signature), reader.byte()) {
            (true, Some(VERSION)) => Ok(Self(reader)),
            (true, Some(version)) if version > VERSION => Err(LoadError::NewerVersion(version)),
            (true, _) => Err(LoadError::Damaged),
            (false, _) => Err(LoadError::NotAStore),
        }
    }

    /// The bytes after the last whole frame that was read.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.0.rest()
    }

    /// The records of the next frame, if that is there and intact.
    pub(crate) fn next(&mut self) -> Option<Reader<'a>> {
        let mut rest = self.0;
        let records = read_len(&mut rest).and_then(|len| rest.bytes(len))?;
        (rest.array()? == xxh32(records, 0).to_le_bytes()).then(|| {
            self.0 = rest;
            Reader::new(records)
        })
    }

    /// Whether the rest is one frame at most, of which a crash has left only a part.
    pub(super) fn is_torn(&self) -> bool {
        // A file system may have made the file longer, and not yet filled that.
        let zeros = self.rest().iter().rev().take_while(|&&byte| byte == 0).count();
        let (mut rest, written) = (self.0, self.rest().len() - zeros);
        written < 8 || read_len(&mut rest).is_some_and(|len| written <= len.saturating_add(12))
    }
}

fn read_len(reader: &mut Reader) -> Option<usize> {
    let [len, inverted] = [reader.array()?, reader.array()?].map(u32::from_le_bytes);
    (len == !inverted).then_some(len as usize)
}
