//! Serialized confirmed frames: hashed every frame, kept at checkpoints, and sent on demand.
//!
//! A snapshot is the previous frame's hash, the match's own state and the game's state. Its xxh3 is
//! the frame's hash, which therefore covers every frame before it.

use xxhash_rust::xxh3::xxh3_64;

use super::Simulation;
use super::inputs::Inputs;
use crate::disconnect::Disconnect;
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory, row, row_mut};
use crate::wire::notice::{Checkpoint, TRACE_FRAMES, TraceBytes};
use crate::wire::{Reader, Writer};

/// The first byte of a snapshot in transit.
const PLAIN: u8 = 0;
const LZ4: u8 = 1;

/// A pointer, so that a program that never compresses does not link the compressor.
pub(crate) type Compress = fn(&[u8], &mut [u8]) -> Option<usize>;

pub(crate) fn compress(plain: &[u8], packed: &mut [u8]) -> Option<usize> {
    lz4_flex::block::compress_into(plain, packed).ok()
}

/// Serializes the confirmed frame that follows `previous`, and returns its hash and length.
pub(super) fn write<S: Simulation, M: Memory>(
    buffer: &mut [u8],
    previous: Option<Checkpoint>,
    inputs: &Inputs<S::Input, M>,
    frame: FrameId,
    state: &S,
) -> Result<(Checkpoint, usize), Disconnect> {
    let mut out = Writer::new(buffer);
    out.try_value(&previous.map_or(0, |previous| previous.hash).to_le_bytes())
        .and_then(|()| inputs.save(frame, &mut out))
        .and_then(|()| out.try_value(state))
        .map_err(|error| match error {
            postcard::Error::SerializeBufferFull => Disconnect::StateTooLarge,
            _ => Disconnect::StateNotSerializable,
        })?;
    Ok((Checkpoint { frame, hash: xxh3_64(out.written()) }, out.len()))
}

/// What follows the previous hash in a snapshot.
pub(super) fn body(snapshot: &[u8]) -> Reader<'_> {
    Reader::new(snapshot.get(size_of::<u64>()..).unwrap_or_default())
}

/// One of the buffers. The first three swap roles, so that no snapshot is copied each frame.
#[derive(Clone, Copy)]
struct Buffer {
    index: usize,
    holds: Option<(Checkpoint, usize)>,
}

const OUTGOING: usize = 3;
const EVIDENCE: usize = 4;

pub(crate) struct Snapshots<M: Memory> {
    bytes: M::Table<u8>,
    /// One more than the largest snapshot, for the first byte of one in transit.
    buffer_len: usize,
    scratch: Buffer,
    /// Waits for the room to say that the others have the same hash.
    candidate: Buffer,
    agreed: Buffer,
    outgoing: Option<(Checkpoint, usize)>,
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
            bytes: memory.bytes((EVIDENCE + 1) * (max_len + 1))?,
            buffer_len: max_len + 1,
            scratch: buffer(0),
            candidate: buffer(1),
            agreed: buffer(2),
            outgoing: None,
            hashes: memory.table(hash_history, || 0)?,
            hashed_from: FrameId(0),
            latest: None,
        })
    }

    pub(super) fn clear(&mut self) {
        (self.scratch.holds, self.candidate.holds, self.agreed.holds) = (None, None, None);
        self.latest = None;
    }

    /// The last confirmed frame and its hash.
    pub(crate) fn latest(&self) -> Option<Checkpoint> {
        self.latest
    }

    /// Space for anything that need not outlive the next confirmed frame, such as a snapshot that
    /// is arriving.
    pub(crate) fn scratch(&mut self) -> &mut [u8] {
        self.scratch.holds = None;
        row_mut(&mut self.bytes, self.buffer_len, self.scratch.index)
    }

    /// Serializes and hashes the next confirmed frame.
    pub(super) fn record<S: Simulation>(
        &mut self,
        inputs: &Inputs<S::Input, M>,
        frame: FrameId,
        state: &S,
    ) -> Result<Checkpoint, Disconnect> {
        let previous = self.latest;
        let buffer = self.scratch().split_last_mut().map(|(_, buffer)| buffer);
        let (at, len) = write(buffer.unwrap_or_default(), previous, inputs, frame, state)?;
        self.scratch.holds = Some((at, len));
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

    pub(crate) fn hash(&self, frame: FrameId) -> Option<u64> {
        let age = self.latest?.frame.0.checked_sub(frame.0)? as usize;
        let hash = self.hashes.get(frame.0 as usize % self.hashes.len());
        hash.copied().filter(|_| frame >= self.hashed_from && age < self.hashes.len())
    }

    /// The hashes from `from` on, as far as they are known.
    pub(crate) fn trace(&self, from: FrameId) -> TraceBytes {
        let hashes = (0..TRACE_FRAMES).map_while(|offset| self.hash(from + offset));
        hashes.flat_map(|hash| (hash as u32).to_le_bytes()).collect()
    }

    /// Keeps the frame just recorded, unless an earlier one is still waiting to be agreed on.
    pub(super) fn propose(&mut self) {
        if self.candidate.holds.is_none() {
            core::mem::swap(&mut self.scratch, &mut self.candidate);
        }
    }

    pub(crate) fn agree_through(&mut self, frame: FrameId) {
        if self.candidate.holds.is_some_and(|(at, _)| at.frame <= frame) {
            core::mem::swap(&mut self.candidate, &mut self.agreed);
            self.candidate.holds = None;
        }
    }

    pub(crate) fn agreed(&self) -> Option<(Checkpoint, &[u8])> {
        self.read(self.agreed)
    }

    fn read(&self, buffer: Buffer) -> Option<(Checkpoint, &[u8])> {
        let (at, len) = buffer.holds?;
        Some((at, row(&self.bytes, self.buffer_len, buffer.index).get(..len)?))
    }

    /// The buffers that hold a snapshot, with its frame.
    fn held(&self) -> impl Iterator<Item = (FrameId, Buffer)> {
        let buffers = [self.agreed, self.candidate, self.scratch].into_iter();
        buffers.filter_map(|buffer| Some((buffer.holds?.0.frame, buffer)))
    }

    fn pair(&mut self, from: usize, to: usize) -> Option<(&[u8], &mut [u8])> {
        let range = |index| index * self.buffer_len..(index + 1) * self.buffer_len;
        let [from, to] = self.bytes.get_disjoint_mut([range(from), range(to)]).ok()?;
        Some((from, to))
    }

    /// Sets the agreed snapshot, or the newest one, aside to be sent.
    pub(crate) fn pack(&mut self, newest: bool, compress: Option<Compress>) -> Option<()> {
        self.outgoing = None;
        let buffer =
            if newest { self.held().max_by_key(|&(frame, _)| frame)?.1 } else { self.agreed };
        let (at, len) = buffer.holds?;
        let (plain, outgoing) = self.pair(buffer.index, OUTGOING)?;
        let (plain, (kind, packed)) = (plain.get(..len)?, outgoing.split_first_mut()?);
        let shorter =
            compress.and_then(|compress| compress(plain, packed)).filter(|&packed| packed < len);
        *kind = if shorter.is_some() { LZ4 } else { PLAIN };
        if shorter.is_none() {
            packed.get_mut(..len)?.copy_from_slice(plain);
        }
        self.outgoing = Some((at, 1 + shorter.unwrap_or(len)));
        Some(())
    }

    pub(crate) fn outgoing(&self) -> Option<(Checkpoint, &[u8])> {
        self.read(Buffer { index: OUTGOING, holds: self.outgoing })
    }

    /// Takes what has arrived in the scratch buffer as the agreed snapshot, if it has the right
    /// hash.
    pub(super) fn unpack(&mut self, at: Checkpoint, len: usize) -> Option<&[u8]> {
        let (arrived, plain) = self.pair(self.scratch.index, self.agreed.index)?;
        let len = match arrived.get(..len)?.split_first()? {
            (&PLAIN, bytes) => plain
                .get_mut(..bytes.len())?
                .iter_mut()
                .zip(bytes)
                .map(|(to, from)| *to = *from)
                .count(),
            (&LZ4, bytes) => lz4_flex::block::decompress_into(bytes, plain).ok()?,
            _ => return None,
        };
        plain.get(..len).filter(|bytes| xxh3_64(bytes) == at.hash)?;
        self.agreed.holds = Some((at, len));
        self.remember(at);
        self.agreed().map(|(_, bytes)| bytes)
    }

    /// Copies the first snapshot from `frame` on to where no later frame disturbs it. Returns its
    /// frame and length, and the space after it.
    pub(super) fn keep_as_evidence(
        &mut self,
        frame: FrameId,
    ) -> Option<(FrameId, usize, &mut [u8])> {
        let (frame, buffer) =
            self.held().filter(|&(held, _)| held >= frame).min_by_key(|&(held, _)| held)?;
        let (len, (from, to)) = (buffer.holds?.1, self.pair(buffer.index, EVIDENCE)?);
        let (copy, rest) = to.split_at_mut_checked(len)?;
        copy.copy_from_slice(from.get(..len)?);
        Some((frame, len, rest))
    }

    pub(super) fn evidence(&self) -> &[u8] {
        row(&self.bytes, self.buffer_len, EVIDENCE)
    }
}
