//! A snapshot in transit: a byte that says how it is compressed, and then the rest.

use super::snapshot::{LARGE, has_hash};
use crate::memory::Memory;
use crate::violation::Full;
use crate::wire::digest::{Digest, digest};
use crate::wire::notice::Checkpoint;

const PLAIN: u8 = 0;
const LZ4: u8 = 1;
const DEFLATE: u8 = 2;

/// Returns the first byte, and the length of the rest.
type Compress = fn(&[u8], &mut [u8]) -> Option<(u8, usize)>;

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
    pub(crate) const ALL: Self = Self::All(lz4);

    #[inline]
    pub(crate) fn of<M: Memory>(self, snapshot_len: usize, may_deflate: bool) -> Option<Compress> {
        let is_large = M::growing().is_some() && snapshot_len > LARGE;
        match self {
            Self::None => None,
            _ if is_large && may_deflate => Some(deflate),
            Self::Large => is_large.then_some(lz4),
            Self::All(compress) => Some(compress),
        }
    }
}

fn lz4(plain: &[u8], packed: &mut [u8]) -> Option<(u8, usize)> {
    Some((LZ4, lz4_flex::block::compress_into(plain, packed).ok()?))
}

/// It leaves a fifth less of a physics world than LZ4. The game waits meanwhile, for about 17 ms a
/// megabyte, or for a third of that at the quickest level.
#[cfg(feature = "alloc")]
fn deflate(plain: &[u8], packed: &mut [u8]) -> Option<(u8, usize)> {
    let bytes =
        miniz_oxide::deflate::compress_to_vec(plain, if plain.len() > 4 << 20 { 1 } else { 4 });
    packed.get_mut(..bytes.len())?.copy_from_slice(&bytes);
    Some((DEFLATE, bytes.len()))
}

#[cfg(not(feature = "alloc"))]
use lz4 as deflate;

/// Readies a snapshot for transit, and returns its length there if `out` has room for it.
pub(crate) fn pack(plain: &[u8], out: &mut [u8], compress: Option<Compress>) -> Option<usize> {
    let (first, packed) = out.split_first_mut()?;
    let shorter = compress.and_then(|it| it(plain, packed)).filter(|&(_, len)| len < plain.len());
    if shorter.is_none() {
        packed.get_mut(..plain.len())?.copy_from_slice(plain);
    }
    let (kind, len) = shorter.unwrap_or((PLAIN, plain.len()));
    *first = kind;
    Some(1 + len)
}

pub(crate) fn is_deflated(packed: &[u8]) -> bool {
    packed.first() == Some(&DEFLATE)
}

/// Neither format packs any tighter.
pub(crate) fn most_expanded(packed: &[u8]) -> usize {
    packed.len().saturating_mul(if is_deflated(packed) { 1032 } else { 255 })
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
        #[cfg(feature = "alloc")]
        Some((&DEFLATE, bytes)) => {
            use miniz_oxide::inflate::{TINFLStatus, decompress_slice_iter_to_slice};
            match decompress_slice_iter_to_slice(plain, [bytes].into_iter(), false, true) {
                Ok(len) => len,
                Err(TINFLStatus::HasMoreOutput) => return Err(Full),
                Err(_) => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    Ok(plain.get(..len).filter(|bytes| has_hash(bytes, at.hash) && digest(bytes) == expected))
}
