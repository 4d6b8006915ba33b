//! Serialized confirmed frames: hashed every frame, and kept at checkpoints.
//!
//! A snapshot is the previous frame's hash, the match's own state and the game's state. Its xxh3 is
//! the frame's hash, which therefore covers every frame before it.

use xxhash_rust::xxh3::xxh3_64;

use crate::disconnect::Disconnect;
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory, row, row_mut};
use crate::wire::notice::{Checkpoint, TRACE_FRAMES, TraceBytes};
use crate::wire::{Reader, Writer};

/// One of the three buffers. They swap roles, so that no snapshot is copied.
#[derive(Clone, Copy)]
struct Buffer {
    index: usize,
    holds: Option<(Checkpoint, usize)>,
}

pub(crate) struct Snapshots<M: Memory> {
    bytes: M::Table<u8>,
    max_len: usize,
    scratch: Buffer,
    /// Waits for the room to say that the others have the same hash.
    candidate: Buffer,
    agreed: Buffer,
    /// The agreed one is being sent, and must stay.
    pub(crate) is_pinned: bool,
    /// The hashes of the frames from `hashed_from` to `latest`, as far as they fit.
    hashes: M::Table<u64>,
    hashed_from: FrameId,
    latest: Option<Checkpoint>,
}

impl<M: Memory> Snapshots<M> {
    pub(super) fn new(
        memory: &mut M,
        max_len: usize,
        hash_history: usize,
    ) -> Result<Self, OutOfMemory> {
        let buffer = |index| Buffer { index, holds: None };
        Ok(Self {
            bytes: memory.bytes(3 * max_len)?,
            max_len,
            scratch: buffer(0),
            candidate: buffer(1),
            agreed: buffer(2),
            is_pinned: false,
            hashes: memory.table(hash_history, || 0)?,
            hashed_from: FrameId(0),
            latest: None,
        })
    }

    pub(super) fn clear(&mut self) {
        (self.scratch.holds, self.candidate.holds, self.agreed.holds) = (None, None, None);
        (self.latest, self.is_pinned) = (None, false);
    }

    /// The last confirmed frame and its hash.
    pub(crate) fn latest(&self) -> Option<Checkpoint> {
        self.latest
    }

    /// Serializes and hashes the next confirmed frame.
    pub(super) fn record(
        &mut self,
        frame: FrameId,
        write: impl FnOnce(&mut Writer) -> postcard::Result<()>,
    ) -> Result<Checkpoint, Disconnect> {
        let mut out = Writer::new(row_mut(&mut self.bytes, self.max_len, self.scratch.index));
        let previous = self.latest.map_or(0, |latest| latest.hash);
        out.try_value(&previous.to_le_bytes()).and_then(|()| write(&mut out)).map_err(|error| {
            match error {
                postcard::Error::SerializeBufferFull => Disconnect::StateTooLarge,
                _ => Disconnect::StateNotSerializable,
            }
        })?;
        let at = Checkpoint { frame, hash: xxh3_64(out.written()) };
        self.scratch.holds = Some((at, out.len()));
        self.remember(at);
        Ok(at)
    }

    fn remember(&mut self, at: Checkpoint) {
        if self.latest.replace(at).is_none() {
            self.hashed_from = at.frame;
        }
        let index = at.frame.0 as usize % self.hashes.len();
        self.hashes.get_mut(index).into_iter().for_each(|hash| *hash = at.hash);
    }

    pub(super) fn hash(&self, frame: FrameId) -> Option<u64> {
        let age = self.latest?.frame.0.checked_sub(frame.0)? as usize;
        let hash = self.hashes.get(frame.0 as usize % self.hashes.len());
        hash.copied().filter(|_| frame >= self.hashed_from && age < self.hashes.len())
    }

    /// The hashes from `from` on, as far as they are known.
    pub(crate) fn trace(&self, from: FrameId) -> TraceBytes {
        let hashes = (0..TRACE_FRAMES).map_while(|offset| self.hash(from + offset));
        let mut trace = TraceBytes::new();
        hashes
            .take_while(|&hash| trace.extend_from_slice(&(hash as u32).to_le_bytes()).is_ok())
            .for_each(drop);
        trace
    }

    /// Keeps the frame just recorded, unless an earlier one is still waiting to be agreed on.
    pub(super) fn propose(&mut self) {
        if self.candidate.holds.is_none() {
            core::mem::swap(&mut self.scratch, &mut self.candidate);
        }
    }

    pub(crate) fn agree_through(&mut self, frame: FrameId) {
        if !self.is_pinned && self.candidate.holds.is_some_and(|(at, _)| at.frame <= frame) {
            core::mem::swap(&mut self.candidate, &mut self.agreed);
            self.candidate.holds = None;
        }
    }

    pub(crate) fn agreed(&self) -> Option<(Checkpoint, &[u8])> {
        let (at, len) = self.agreed.holds?;
        Some((at, row(&self.bytes, self.max_len, self.agreed.index).get(..len)?))
    }

    /// Where a snapshot from another client is put together, after a [`clear`](Self::clear).
    pub(crate) fn inbox(&mut self) -> &mut [u8] {
        row_mut(&mut self.bytes, self.max_len, self.agreed.index)
    }

    /// Takes the inbox as the agreed snapshot if it has the right hash, and returns what follows
    /// the previous hash in it.
    pub(super) fn adopt(&mut self, at: Checkpoint, len: usize) -> Option<Reader<'_>> {
        self.inbox().get(..len).filter(|bytes| xxh3_64(bytes) == at.hash)?;
        self.agreed.holds = Some((at, len));
        self.remember(at);
        Some(Reader::new(self.agreed()?.1.get(size_of::<u64>()..)?))
    }

    /// What follows the previous hash in a fresh snapshot of the confirmed frame.
    pub(super) fn stash(
        &mut self,
        write: impl FnOnce(&mut Writer) -> postcard::Result<()>,
    ) -> Option<Reader<'_>> {
        let buffer = row_mut(&mut self.bytes, self.max_len, self.scratch.index);
        let mut out = Writer::new(buffer);
        write(&mut out).ok()?;
        let len = out.len();
        buffer.get(..len).map(Reader::new)
    }
}
