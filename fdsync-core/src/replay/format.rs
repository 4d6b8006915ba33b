//! The file: a signature, a version, and records.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh32::{Xxh32, xxh32};

use crate::disconnect::Disconnect;
use crate::ids::{FrameId, MAX_SEATS, MAX_WORLD_SEATS};
use crate::memory::OutOfMemory;
use crate::settings::{Pacing, RoomSettings};
use crate::violation::{Broken, invariant};
use crate::wire::{Reader, Writer};

pub(super) const SIGNATURE: [u8; 8] = *b"FDSYNCR\x1a";
pub(super) const VERSION: u8 = 2;
/// A kind, a length of up to five bytes, and a check on both.
pub(super) const MAX_OPENING: usize = 7;
pub(super) const CHECKSUM_LEN: usize = 4;

/// Why a replay cannot be read, or read any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It does not begin as a replay does.
    #[error("not an FDSync replay")]
    NotAReplay,
    /// A later release wrote it.
    #[error(
        "the replay has format version {0}, which is newer than this release reads ({VERSION})"
    )]
    NewerVersion(u8),
    /// It was recorded by a game with another name, version or assets.
    #[error("the replay is of another game, or another version of it")]
    OtherGame,
    /// A record makes no sense where it is, or one before the first frame does not match its
    /// checksum. A later one that does not is [`ReplayInfo::damage`](crate::ReplayInfo::damage).
    #[error("the replay is damaged at byte {offset}")]
    Damaged {
        /// Where the record begins.
        offset: u64,
    },
    /// It stops before it says what it is a replay of.
    #[error("the replay is cut off before its first frame")]
    Empty,
    /// The simulation came to another hash than the match did.
    #[error("the simulation differs from the recorded match by frame {0}")]
    Diverged(FrameId),
    /// Its source failed. The source knows why.
    #[error("the replay could not be read")]
    Unreadable,
    /// A snapshot in it, or the game's state, is larger than the limit that the reader was given.
    #[error("the replay's state is larger than `max_snapshot`")]
    StateTooLarge,
    /// The game's state could not be serialized, or a snapshot of it deserialized.
    #[error("the game's state does not survive serde: postcard cannot encode or decode it")]
    StateNotSerializable,
    /// The memory was too small.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl ReplayError {
    /// Why a frame could not be simulated.
    pub(super) fn of_step(reason: Disconnect) -> Self {
        if reason == Disconnect::StateTooLarge {
            Self::StateTooLarge
        } else {
            Self::StateNotSerializable
        }
    }
}

// The order is the file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum RecordKind {
    /// A [`ReplayHeader`].
    Header,
    /// A seat, and the name of the user who has it from here on.
    Player,
    /// A frame's id, and its entry of each stream after the entry's length.
    Frame,
    /// A checkpoint.
    Hash,
    /// A checkpoint, and the snapshot that has that hash.
    Snapshot,
    /// The id of the last frame.
    End,
    /// The store is empty from here on. Its size, and that of its largest value.
    StoreCleared,
    /// Changes to the store.
    StoreChanges,
    /// An [`UpdateHead`], and the entities that have changed.
    Update,
    /// A [`MatchMark`]. It follows the header where a successor may go on with the file.
    Match,
    /// The room's checkpoint interval, and the game's name or nothing. Without this record, every
    /// frame's hash covers the state, however large.
    Game,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct MatchMark {
    #[serde(with = "postcard::fixint::le")]
    pub(super) id: u32,
    /// The first frame of the writer's term.
    pub(super) taken_over_at: FrameId,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct UpdateHead {
    pub(super) frame: FrameId,
    /// Every entity follows, and none as a change.
    pub(super) is_whole: bool,
    /// The tracks are below this.
    pub(super) rows: u32,
    /// The frames from one update to the next.
    pub(super) interval: u32,
    pub(super) max_entity: u8,
}

/// Only what the frames cannot be decoded without, so that new room settings do not change it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct ReplayHeader {
    #[serde(with = "postcard::fixint::le")]
    pub(super) fingerprint: u64,
    seats: u8,
    rate: u8,
    is_clocked: bool,
    input_budget: u16,
    max_command: u16,
}

impl ReplayHeader {
    pub(super) fn new(fingerprint: u64, settings: &RoomSettings) -> Self {
        let RoomSettings { seats, rate, max_command, .. } = *settings;
        let (is_clocked, input_budget) = (settings.is_clocked(), settings.input_budget() as u16);
        Self { fingerprint, seats, rate, is_clocked, input_budget, max_command }
    }

    pub(super) fn settings(&self) -> Option<RoomSettings> {
        // The pacing is not stored, and only a world has more seats.
        let mut settings = RoomSettings::new(self.seats.min(MAX_SEATS))
            .with_rate(self.rate)
            .with_pacing(if self.is_clocked { Pacing::default() } else { Pacing::Turns })
            .with_input_budget(self.input_budget)
            .with_max_command(self.max_command);
        let is_sound = settings.check().is_ok() && self.seats <= MAX_WORLD_SEATS;
        settings.seats = self.seats;
        is_sound.then_some(settings)
    }
}

/// Writes a record whose payload is `fields` and then `tails`.
pub(super) fn write_record<'a>(
    sink: &mut dyn FnMut(&[u8]),
    kind: RecordKind,
    fields: &impl Serialize,
    tails: impl Iterator<Item = &'a [u8]> + Clone,
) {
    let mut encoded = [0; 40];
    let fields = postcard::to_slice(fields, &mut encoded);
    let Ok(fields) = invariant!(fields, "a record's fields are short") else { return };
    write_parts(sink, kind, &|each| {
        each(fields);
        for tail in tails.clone() {
            each(postcard::to_slice(&tail.len(), &mut [0; 5]).map_or(&[], |prefix| prefix));
            each(tail);
        }
    });
}

/// Hands each part of a payload to a function.
type Parts<'a> = &'a dyn Fn(&mut dyn FnMut(&[u8]));

pub(super) fn write_parts(sink: &mut dyn FnMut(&[u8]), kind: RecordKind, parts: Parts) {
    let (mut len, mut opening) = (0, [0; MAX_OPENING]);
    parts(&mut |part| len += part.len());

    let mut out = Writer::new(&mut opening);
    if write_opening(&mut out, kind, len).is_err() {
        return;
    }
    sink(out.written());
    let mut checksum = Xxh32::new(kind as u32);
    parts(&mut |part| {
        checksum.update(part);
        sink(part);
    });
    sink(&checksum.digest().to_le_bytes());
}

fn write_opening(out: &mut Writer, kind: RecordKind, len: usize) -> Result<(), Broken> {
    let len = invariant!(u32::try_from(len), "a record is shorter than 4 GiB")?;
    // Without the check, a damaged length would pass for a file that was cut off.
    let written = out.value(&(kind, len)).and_then(|()| out.byte(xxh32(out.written(), 0) as u8));
    invariant!(written, "there is room for the longest opening")
}

/// A record's kind, the length of its payload and that of its opening.
pub(super) fn read_opening(bytes: &[u8]) -> Option<(RecordKind, usize, usize)> {
    let mut reader = Reader::new(bytes);
    let (kind, len): (RecordKind, u32) = reader.value()?;
    let checked = bytes.strip_suffix(reader.rest())?;
    (reader.byte()? == xxh32(checked, 0) as u8).then_some((kind, len as usize, checked.len() + 1))
}

/// The payload before a checksum, if it matches.
pub(super) fn checked_payload(kind: RecordKind, bytes: &[u8]) -> Option<&[u8]> {
    let (payload, &checksum) = bytes.split_last_chunk()?;
    (xxh32(payload, kind as u32) == u32::from_le_bytes(checksum)).then_some(payload)
}
