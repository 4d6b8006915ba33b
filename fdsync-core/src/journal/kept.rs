//! The game's state, where the room keeps one itself: a member's snapshot, or a saved world.

use serde::{Deserialize, Serialize};

use crate::buffer::{Buffer, BufferSize};
use crate::memory::{Memory, OutOfMemory};
use crate::violation::Full;
use crate::wire::digest::Digest;
use crate::wire::notice::Checkpoint;

/// What the bytes are of. A world has only a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeptLabel {
    pub(crate) at: Checkpoint,
    pub(crate) digest: Digest,
}

pub(crate) struct KeptState<M: Memory> {
    bytes: Buffer<M>,
    held: Option<(KeptLabel, usize)>,
    /// It goes up with each change.
    version: u32,
}

impl<M: Memory> KeptState<M> {
    pub(crate) fn new(memory: &mut M, size: BufferSize) -> Result<Self, OutOfMemory> {
        Ok(Self { bytes: Buffer::new(memory, size)?, held: None, version: 0 })
    }

    pub(crate) fn get(&self) -> Option<(KeptLabel, &[u8])> {
        let (label, len) = self.held?;
        Some((label, self.bytes.get(..len)?))
    }

    pub(crate) fn version(&self) -> u32 {
        self.version
    }

    pub(crate) fn set(&mut self, label: KeptLabel, bytes: &[u8]) -> Result<(), Full> {
        self.bytes.reserve(bytes.len())?.copy_from_slice(bytes);
        (self.held, self.version) = (Some((label, bytes.len())), self.version.wrapping_add(1));
        Ok(())
    }

    pub(crate) fn clear(&mut self) {
        self.version = self.version.wrapping_add(self.held.take().is_some().into());
    }
}
