//! A confirmed frame as bytes, and its hash.
//!
//! A snapshot is a hash, the input table's state and the game's state. That hash is the previous
//! frame's, and the snapshot's xxh3 is this frame's, which therefore covers every frame before it.
//! For a game with a checksum of its own, a frame's hash is made of the previous one and that
//! checksum instead, and the snapshot begins with it. So it does for a frame that the
//! [`HashSchedule`] skips, whose hash leaves the state out.

use serde::Serialize;

use super::rollback::Rollback;
use crate::disconnect::Disconnect;
use crate::hash::xxh3;
use crate::ids::FrameId;
use crate::inputs::Input;
use crate::inputs::table::{InputTable, skip_saved};
use crate::memory::Memory;
use crate::violation::Full;
use crate::wire::digest::{Digest, digest};
use crate::wire::notice::Checkpoint;
use crate::wire::{Reader, Writer, value};

/// The first byte of a snapshot in transit.
const PLAIN: u8 = 0;
const LZ4: u8 = 1;

/// A snapshot of more bytes than this is large.
const LARGE: usize = 256 << 10;

/// Which frames' hashes cover the state: all while it is small, and otherwise those of checkpoints
/// and of the game's end. It goes by the last snapshot that was hashed, as all clients do alike.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum HashSchedule {
    #[default]
    Small,
    Large,
    /// The last frame was skipped.
    Skipped,
}

impl HashSchedule {
    pub(crate) fn after(snapshot_len: usize) -> Self {
        if snapshot_len > LARGE { Self::Large } else { Self::Small }
    }

    /// For one who goes on from a snapshot with this state in it.
    pub(crate) fn resumed<S: Rollback>(
        (at, snapshot): (Checkpoint, &[u8]),
        state: &S::State,
        assets: &S::Assets,
    ) -> Self {
        let is_skipped = begins_with(snapshot, at.hash) && S::checksum(state, assets).is_none();
        if is_skipped { Self::Skipped } else { Self::after(snapshot.len()) }
    }

    pub(crate) fn is_large(self) -> bool {
        self != Self::Small
    }
}

type Compress = fn(&[u8], &mut [u8]) -> Option<usize>;

/// Which snapshots a client compresses.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Compression {
    None,
    /// And only with a heap.
    Large,
    /// With a pointer, so that a firmware which never compresses does not link the compressor.
    All(Compress),
}

impl Compression {
    pub(crate) const ALL: Self = Self::All(compress);

    #[inline]
    pub(crate) fn of<M: Memory>(self, snapshot_len: usize) -> Option<Compress> {
        match self {
            Self::Large if M::growing().is_some() && snapshot_len > LARGE => Some(compress),
            Self::All(compress) => Some(compress),
            Self::None | Self::Large => None,
        }
    }
}

fn compress(plain: &[u8], packed: &mut [u8]) -> Option<usize> {
    lz4_flex::block::compress_into(plain, packed).ok()
}

/// Readies a snapshot for transit, and returns its length there if `out` has room for it.
pub(crate) fn pack(plain: &[u8], out: &mut [u8], compress: Option<Compress>) -> Option<usize> {
    let (kind, packed) = out.split_first_mut()?;
    let shorter =
        compress.and_then(|compress| compress(plain, packed)).filter(|&len| len < plain.len());
    *kind = if shorter.is_some() { LZ4 } else { PLAIN };
    if shorter.is_none() {
        packed.get_mut(..plain.len())?.copy_from_slice(plain);
    }
    Some(1 + shorter.unwrap_or(plain.len()))
}

/// Writes a snapshot in transit out to `plain`, and returns it if it has the right hashes.
pub(crate) fn expand<'a>(
    packed: &[u8],
    plain: &'a mut [u8],
    (at, expected): (Checkpoint, Digest),
) -> Result<Option<&'a [u8]>, Full> {
    let len = match packed.split_first() {
        Some((&PLAIN, bytes)) => {
            plain.get_mut(..bytes.len()).ok_or(Full)?.copy_from_slice(bytes);
            bytes.len()
        }
        Some((&LZ4, bytes)) => match lz4_flex::block::decompress_into(bytes, plain) {
            Ok(len) => len,
            Err(lz4_flex::block::DecompressError::OutputTooSmall { .. }) => return Err(Full),
            Err(_) => return Ok(None),
        },
        _ => return Ok(None),
    };
    Ok(plain.get(..len).filter(|bytes| has_hash(bytes, at.hash) && digest(bytes) == expected))
}

pub(crate) fn has_hash(snapshot: &[u8], hash: u64) -> bool {
    begins_with(snapshot, hash) || xxh3(snapshot, 0) == hash
}

fn begins_with(snapshot: &[u8], hash: u64) -> bool {
    snapshot.first_chunk() == Some(&hash.to_le_bytes())
}

/// The hash of the frame that follows `previous`, if the game has a checksum of its own.
#[inline]
pub(crate) fn hash_by_checksum<S: Rollback>(
    previous: Option<Checkpoint>,
    state: &S::State,
    assets: &S::Assets,
) -> Option<u64> {
    let checksum = S::checksum(state, assets)?;
    Some(xxh3(&checksum.to_le_bytes(), previous.map_or(0, |at| at.hash)))
}

/// Serializes the confirmed frame that follows `previous`, and returns its hash and length.
pub(crate) fn write_and_hash<I: Input, M: Memory>(
    buffer: &mut [u8],
    previous: Option<Checkpoint>,
    inputs: &InputTable<I, M>,
    frame: FrameId,
    state: &impl Serialize,
) -> Result<(Checkpoint, usize), Disconnect> {
    let len = write(buffer, previous.map_or(0, |at| at.hash), inputs, frame, state)?;
    Ok((Checkpoint { frame, hash: xxh3(buffer.get(..len).unwrap_or_default(), 0) }, len))
}

/// The hash of a confirmed frame that leaves the state out.
pub(crate) fn hash_inputs<I: Input, M: Memory>(
    buffer: &mut [u8],
    previous: Option<Checkpoint>,
    inputs: &InputTable<I, M>,
    frame: FrameId,
) -> Result<Checkpoint, Disconnect> {
    write_and_hash(buffer, previous, inputs, frame, &()).map(|(at, _)| at)
}

/// Serializes a confirmed frame after `hash`, and returns the length.
pub(crate) fn write<I: Input, M: Memory>(
    buffer: &mut [u8],
    hash: u64,
    inputs: &InputTable<I, M>,
    frame: FrameId,
    state: &impl Serialize,
) -> Result<usize, Disconnect> {
    let mut out = Writer::new(buffer);
    out.try_value(&hash.to_le_bytes())
        .and_then(|()| inputs.save(frame, &mut out))
        .and_then(|()| out.try_large(state))
        .map_err(|error| match error {
            postcard::Error::SerializeBufferFull => Disconnect::StateTooLarge,
            _ => Disconnect::StateNotSerializable,
        })?;
    Ok(out.len())
}

/// What follows the hash in a snapshot.
pub(crate) fn body(snapshot: &[u8]) -> Reader<'_> {
    Reader::new(snapshot.get(size_of::<u64>()..).unwrap_or_default())
}

pub(crate) fn state_in<S: Rollback>(snapshot: &[u8], seats: u8) -> Option<S::State> {
    value::decode_state(skip_saved::<S::Input>(body(snapshot), seats)?)
}
