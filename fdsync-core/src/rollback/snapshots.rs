//! A client's snapshots: the newest, the one that waits to be agreed on, the agreed one, the one that
//! explains a desync, and the one that is being sent.

use lz4_flex::block::get_maximum_output_size;
use serde::Serialize;

use crate::buffer::{Buffer, BufferSize};
use crate::disconnect::Disconnect;
use crate::game::packing::{self, Compression};
use crate::game::{Rollback, snapshot};
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};
use crate::violation::Full;
use crate::wire::Writer;
use crate::wire::digest::{Digest, digest};
use crate::wire::notice::{Checkpoint, SnapshotWish};

/// What evidence grows by besides its snapshot, for the inputs.
const FOR_INPUTS: usize = 64 << 10;

/// These swap roles, so that no snapshot is copied each frame.
struct SnapshotSlot<M: Memory> {
    /// One more than the largest snapshot, for the first byte of one in transit.
    bytes: Buffer<M>,
    holds: Option<(Checkpoint, usize)>,
}

impl<M: Memory> SnapshotSlot<M> {
    fn read(&self) -> Option<(Checkpoint, &[u8])> {
        let (at, len) = self.holds?;
        Some((at, self.bytes.get(..len)?))
    }
}

pub(crate) struct Snapshots<M: Memory> {
    scratch: SnapshotSlot<M>,
    /// Waits for the room to say that the others have the same hash.
    candidate: SnapshotSlot<M>,
    agreed: SnapshotSlot<M>,
    evidence: Buffer<M>,
    packed: Buffer<M>,
    outgoing: Option<(Checkpoint, Digest, usize)>,
    /// The state of the last snapshot that arrived encodes to other bytes than it came from.
    pub(crate) is_unstable: bool,
}

impl<M: Memory> Snapshots<M> {
    pub(super) fn new(memory: &mut M, size: BufferSize) -> Result<Self, OutOfMemory> {
        let packed = Buffer::new(memory, size.map(packed_len))?;
        let mut buffer = || Buffer::new(memory, size.map(|len| len + 1));
        Ok(Self {
            scratch: SnapshotSlot { bytes: buffer()?, holds: None },
            candidate: SnapshotSlot { bytes: buffer()?, holds: None },
            agreed: SnapshotSlot { bytes: buffer()?, holds: None },
            evidence: buffer()?,
            packed,
            outgoing: None,
            is_unstable: false,
        })
    }

    pub(super) fn clear(&mut self) {
        (self.scratch.holds, self.candidate.holds, self.agreed.holds) = (None, None, None);
        self.is_unstable = false;
    }

    /// Space for anything that need not outlive the next confirmed frame, such as a snapshot that
    /// is arriving.
    pub(crate) fn scratch(&mut self) -> &mut Buffer<M> {
        self.scratch.holds = None;
        &mut self.scratch.bytes
    }

    /// Has `write` serialize the newest snapshot, and say which it is and how long.
    #[inline]
    pub(super) fn record(
        &mut self,
        mut write: impl FnMut(&mut [u8]) -> Result<(Checkpoint, usize), Disconnect>,
    ) -> Result<(Checkpoint, usize), Disconnect> {
        let recorded = self.scratch().fill(Disconnect::StateTooLarge, |buffer| {
            write(buffer.split_last_mut().map(|(_, buffer)| buffer).unwrap_or_default())
        })?;
        Ok(*self.scratch.holds.insert(recorded))
    }

    /// Keeps the frame just recorded, unless an earlier one is still waiting to be agreed on, and
    /// returns what the room is told of it.
    pub(super) fn propose(&mut self) -> Option<(Checkpoint, Digest)> {
        let proposal = self.scratch.read().map(|(at, bytes)| (at, digest(bytes)));
        if self.candidate.holds.is_none() {
            core::mem::swap(&mut self.scratch, &mut self.candidate);
        }
        proposal
    }

    /// Whether the state just recorded could be read by another client.
    pub(super) fn is_readable<S: Rollback>(&self, seats: u8) -> bool {
        self.scratch.read().and_then(|(_, bytes)| snapshot::state_in::<S>(bytes, seats)).is_some()
    }

    /// Looks at whether `state`, which was decoded from the agreed snapshot's last `len` bytes,
    /// encodes to those again.
    pub(super) fn check_stability(&mut self, state: &impl Serialize, len: usize) {
        let Some((_, agreed)) = self.agreed.read() else { return };
        let mut again = Writer::new(self.scratch.bytes.reserve(len).unwrap_or_default());
        self.is_unstable = again.try_value(state).is_err()
            || agreed.get(agreed.len().saturating_sub(len)..) != Some(again.written());
    }

    pub(crate) fn agree_through(&mut self, frame: FrameId) {
        if self.candidate.holds.is_some_and(|(at, _)| at.frame <= frame) {
            core::mem::swap(&mut self.candidate, &mut self.agreed);
            self.candidate.holds = None;
        }
    }

    pub(crate) fn agreed(&self) -> Option<(Checkpoint, &[u8])> {
        self.agreed.read()
    }

    /// Sets the agreed snapshot, or the newest one, aside to be sent.
    pub(super) fn pack(&mut self, wish: SnapshotWish, compression: Compression) {
        let held = [&self.agreed, &self.candidate, &self.scratch].into_iter();
        let held = held.take(if wish.newest { 3 } else { 1 }).filter_map(SnapshotSlot::read);
        self.outgoing = held.max_by_key(|(at, _)| at.frame).and_then(|(at, plain)| {
            let out = self.packed.reserve(packed_len(plain.len())).ok()?;
            let compress = compression.of::<M>(plain.len(), wish.may_deflate);
            Some((at, digest(plain), packing::pack(plain, out, compress)?))
        });
    }

    /// What the snapshot that was set aside is of.
    pub(crate) fn offer(&self) -> Option<(Checkpoint, Digest)> {
        self.outgoing.map(|(at, digest, _)| (at, digest))
    }

    pub(crate) fn outgoing(&self) -> Option<&[u8]> {
        self.packed.get(..self.outgoing?.2)
    }

    /// Takes what has arrived in the scratch buffer as the agreed snapshot, if it has the right
    /// hashes.
    pub(super) fn unpack(&mut self, hashes: (Checkpoint, Digest), len: usize) -> Option<&[u8]> {
        let arrived = self.scratch.bytes.get(..len)?;
        let expand =
            |plain: &mut [u8]| Ok(packing::expand(arrived, plain, hashes)?.map(<[_]>::len));
        self.agreed.holds = Some((hashes.0, self.agreed.bytes.fill(Full, expand).ok()??));
        self.agreed().map(|(_, bytes)| bytes)
    }

    /// Copies the first snapshot from `frame` on to where no later frame disturbs it. Returns its
    /// frame and length, and the space after it.
    pub(super) fn keep_as_evidence(
        &mut self,
        frame: FrameId,
    ) -> Option<(FrameId, usize, &mut [u8])> {
        let held = [&self.agreed, &self.candidate, &self.scratch].into_iter();
        let held = held.filter_map(SnapshotSlot::read).filter(|(at, _)| at.frame >= frame);
        let (at, bytes) = held.min_by_key(|(at, _)| at.frame)?;
        if self.evidence.reserve(bytes.len() + FOR_INPUTS).is_err() {
            self.evidence.reserve(bytes.len()).ok()?;
        }
        let (copy, rest) = self.evidence.split_at_mut_checked(bytes.len())?;
        copy.copy_from_slice(bytes);
        Some((at.frame, bytes.len(), rest))
    }

    pub(super) fn evidence(&self) -> &[u8] {
        &self.evidence
    }
}

/// The compressor wants room for its worst case.
fn packed_len(plain_len: usize) -> usize {
    1 + get_maximum_output_size(plain_len)
}
