//! The recent entries of every stream, still coded, in a ring of frames.

use serde::{Deserialize, Serialize};

use crate::ids::{FrameId, MAX_WORLD_SEATS, Seat, Seats};
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::violation::Full;
use crate::wire::entry::{self, Change, Entry};
use crate::wire::{Reader, Writer};

/// The stream of joins, leaves and pauses.
pub(crate) const CONTROL: u8 = 0;

pub(crate) fn stream_of(seat: Seat) -> u8 {
    seat.0.saturating_add(1)
}

pub(crate) fn seat_of(stream: u8) -> Option<Seat> {
    stream.checked_sub(1).map(Seat)
}

/// What the control stream says of a frame. At frame 0 the match's seed follows it.
///
/// On the frame at which a seat appears, that seat's entry is its choice rather than an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub(crate) present: Seats,
    /// No frame follows until the match is resumed.
    pub(crate) paused: bool,
    /// Those that join with the user whom they had before. It follows too, and is in no snapshot.
    #[serde(skip)]
    pub(crate) returning: Seats,
    /// So does who has asked for a pause that begins here.
    #[serde(skip)]
    pub(crate) paused_by: Option<Seat>,
}

impl Roster {
    pub(crate) fn new(present: Seats, paused: bool) -> Self {
        Self { present, paused, returning: Seats::NONE, paused_by: None }
    }

    /// That of a control entry and what follows it, unless the entry changes nothing.
    pub(crate) fn read(entry: &[u8]) -> Option<(Self, Reader<'_>)> {
        let Change::Literal(bytes) = Entry::parse(entry).change else { return None };
        let mut reader = Reader::new(bytes);
        Some((reader.value()?, reader))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputStatus {
    /// The seat's player proposes it.
    Draft,
    /// The room has settled it. Final once sent: clients may already have confirmed it.
    Final,
    /// Final, and not what the player proposed.
    Amended,
}

/// What became of an entry that was offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stored {
    New,
    /// It was final already, or has no place.
    Ignored,
}

#[derive(Clone, Copy)]
struct EntrySlot {
    frame: FrameId,
    len: u16,
    status: InputStatus,
    /// Most entries are this one byte, and need no other table.
    first_byte: u8,
}

/// On a heap, an entry of up to so many bytes is kept with the other short ones. The pages of the
/// table that has room for the longest then stay untouched, and take no memory.
const SHORT: usize = 16;

/// The memory that each frame of a ring takes.
pub(crate) fn bytes_per_frame(settings: &RoomSettings) -> usize {
    let entry = size_of::<Option<EntrySlot>>() + SHORT + entry::max_len(settings.input_budget());
    (usize::from(settings.seats) + 1) * entry
}

pub(crate) struct Entries<M: Memory> {
    slots: M::Table<Option<EntrySlot>>,
    /// A row for each slot, and with `short` another that entries are written in.
    bytes: M::Table<u8>,
    short: M::Table<[u8; SHORT]>,
    depth: u32,
    streams: u8,
    stride: usize,
    /// Each stream's first frame that is not final.
    heads: [FrameId; MAX_WORLD_SEATS as usize + 1],
}

impl<M: Memory> Entries<M> {
    pub(crate) fn new(
        memory: &mut M,
        depth: u32,
        seats: u8,
        budget: usize,
    ) -> Result<Self, OutOfMemory> {
        Self::with_rows(memory, depth, seats + 1, entry::max_len(budget))
    }

    fn with_rows(
        memory: &mut M,
        depth: u32,
        streams: u8,
        stride: usize,
    ) -> Result<Self, OutOfMemory> {
        let (count, is_heap) = (depth as usize * usize::from(streams), M::growing().is_some());
        Ok(Self {
            slots: memory.table(count, || None)?,
            bytes: memory.bytes((count + usize::from(is_heap)) * stride)?,
            short: memory.table(if is_heap { count } else { 0 }, Default::default)?,
            depth,
            streams,
            stride,
            heads: [FrameId(0); _],
        })
    }

    /// Empties the ring, for no more seats and no larger a budget than it was made for.
    pub(crate) fn reset(&mut self, seats: u8, budget: usize, first: FrameId) {
        (self.streams, self.stride) = (seats + 1, entry::max_len(budget));
        self.slots.fill(None);
        self.heads.fill(first);
    }

    /// Moves to a ring of another depth, with the frames from `first` on.
    pub(crate) fn resize(
        &mut self,
        memory: &mut M,
        depth: u32,
        first: FrameId,
    ) -> Result<(), OutOfMemory> {
        let mut resized = Self::with_rows(memory, depth, self.streams, self.stride)?;
        resized.heads = self.heads;
        for (index, slot) in self.slots.iter().enumerate() {
            let Some(slot) = slot.filter(|slot| slot.frame >= first) else { continue };
            let stream = (index % usize::from(self.streams)) as u8;
            let bytes = self.bytes(stream, slot.frame);
            resized.store((stream, slot.frame), slot.status, |out| out.bytes(bytes));
        }
        *self = resized;
        Ok(())
    }

    /// Forgets the frames from `first` on, which must not be past any head.
    pub(crate) fn truncate(&mut self, first: FrameId) {
        self.slots.iter_mut().for_each(|slot| _ = slot.take_if(|slot| slot.frame >= first));
        self.heads.fill(first);
    }

    pub(crate) fn streams(&self) -> u8 {
        self.streams
    }

    pub(crate) fn depth(&self) -> u32 {
        self.depth
    }

    pub(crate) fn head(&self, stream: u8) -> FrameId {
        self.heads.get(usize::from(stream)).copied().unwrap_or_default()
    }

    /// The first frame that is not final in every stream.
    pub(crate) fn first_open(&self) -> FrameId {
        self.heads.iter().take(self.streams.into()).copied().min().unwrap_or_default()
    }

    /// It goes up with each entry that closes a stream's first gap.
    pub(crate) fn progress(&self) -> u64 {
        self.heads.iter().take(self.streams.into()).map(|head| u64::from(head.0)).sum()
    }

    fn index(&self, stream: u8, frame: FrameId) -> Option<usize> {
        let row = frame.0.checked_rem(self.depth).filter(|_| stream < self.streams)?;
        Some(row as usize * usize::from(self.streams) + usize::from(stream))
    }

    /// The entry's place in the tables and what is known of it, if it is at hand.
    #[inline(always)]
    fn find(&self, stream: u8, frame: FrameId) -> Option<(usize, &EntrySlot)> {
        let index = self.index(stream, frame)?;
        Some((index, self.slots.get(index)?.as_ref().filter(|slot| slot.frame == frame)?))
    }

    #[inline]
    pub(crate) fn get(&self, stream: u8, frame: FrameId) -> Option<(InputStatus, &[u8])> {
        let (index, slot) = self.find(stream, frame)?;
        let bytes = match usize::from(slot.len) {
            1 => core::slice::from_ref(&slot.first_byte),
            len @ ..=SHORT if M::growing().is_some() => self.short.get(index)?.get(..len)?,
            len => self.bytes.get(index * self.stride..)?.get(..len)?,
        };
        Some((slot.status, bytes))
    }

    /// An entry's bytes; those of a missing one if there is none.
    pub(crate) fn bytes(&self, stream: u8, frame: FrameId) -> &[u8] {
        self.get(stream, frame).map_or(entry::MISSING, |(_, bytes)| bytes)
    }

    /// A frame's final entries in stream order, up to the first that is not at hand.
    pub(crate) fn frame(&self, frame: FrameId) -> impl Iterator<Item = &[u8]> + Clone {
        let entries = (0..self.streams).map_while(move |stream| self.get(stream, frame));
        entries.map_while(|(status, bytes)| (status != InputStatus::Draft).then_some(bytes))
    }

    pub(crate) fn has_whole(&self, frame: FrameId) -> bool {
        self.frame(frame).count() == usize::from(self.streams)
    }

    pub(crate) fn draft(&self, stream: u8, frame: FrameId) -> Option<&[u8]> {
        self.get(stream, frame)
            .filter(|&(status, _)| status == InputStatus::Draft)
            .map(|(_, bytes)| bytes)
    }

    pub(crate) fn is_final(&self, stream: u8, frame: FrameId) -> bool {
        frame < self.head(stream) || self.holds_final(stream, frame)
    }

    fn holds_final(&self, stream: u8, frame: FrameId) -> bool {
        self.find(stream, frame).is_some_and(|(_, slot)| slot.status != InputStatus::Draft)
    }

    /// Stores what `write` writes, unless the entry is final already. It takes the place of the
    /// frame that is `depth` before it. One that does not fit counts as missing.
    pub(crate) fn put(
        &mut self,
        stream: u8,
        frame: FrameId,
        status: InputStatus,
        write: impl FnOnce(&mut Writer) -> Result<(), Full>,
    ) -> Stored {
        if self.is_final(stream, frame) || self.store((stream, frame), status, write).is_none() {
            return Stored::Ignored;
        }
        if status != InputStatus::Draft {
            self.advance_head(stream, frame);
        }
        Stored::New
    }

    #[inline]
    fn store(
        &mut self,
        (stream, frame): (u8, FrameId),
        status: InputStatus,
        write: impl FnOnce(&mut Writer) -> Result<(), Full>,
    ) -> Option<()> {
        let (index, is_heap) = (self.index(stream, frame)?, M::growing().is_some());
        let (slot, bytes) = (self.slots.get_mut(index)?, &mut *self.bytes);
        let place = index * self.stride;
        let start = if is_heap { bytes.len().checked_sub(self.stride)? } else { place };
        let mut out = Writer::new(bytes.get_mut(start..start + self.stride)?);
        let written = if write(&mut out).is_ok() { out.written() } else { entry::MISSING };
        let (len, first_byte) = (written.len(), written.first().copied().unwrap_or_default());
        *slot = Some(EntrySlot { frame, len: len as u16, status, first_byte });
        match len {
            _ if !is_heap => {}
            ..=1 => {}
            ..=SHORT => self.short.get_mut(index)?.get_mut(..len)?.copy_from_slice(written),
            _ => bytes.copy_within(start..start + len, place),
        }
        Some(())
    }

    /// Makes a draft final as it stands.
    pub(crate) fn accept(&mut self, stream: u8, frame: FrameId) -> Stored {
        let slot = self.index(stream, frame).and_then(|index| self.slots.get_mut(index)?.as_mut());
        match slot {
            Some(slot) if slot.frame == frame && slot.status == InputStatus::Draft => {
                slot.status = InputStatus::Final;
                self.advance_head(stream, frame);
                Stored::New
            }
            _ => Stored::Ignored,
        }
    }

    pub(crate) fn drop_drafts(&mut self, stream: u8) {
        for slot in self.slots.iter_mut().skip(stream.into()).step_by(self.streams.into()) {
            slot.take_if(|slot| slot.status == InputStatus::Draft);
        }
    }

    /// Moves the head past an entry that has become final, and past those that waited behind it.
    fn advance_head(&mut self, stream: u8, mut frame: FrameId) {
        if frame != self.head(stream) {
            return;
        }
        frame = frame + 1;
        while frame.0 < u32::MAX && self.holds_final(stream, frame) {
            frame = frame + 1;
        }
        self.heads.get_mut(usize::from(stream)).into_iter().for_each(|head| *head = frame);
    }
}
