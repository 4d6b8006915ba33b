//! A packed state as part of a JSON file.

use base64::prelude::{BASE64_STANDARD, Engine};
use lz4_flex::block::{compress_into, decompress_into, get_maximum_output_size};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::fields::Packed;

/// LZ4 compresses no better, so a block that claims more is given no memory.
const MAX_RATIO: usize = 255;
/// Room for the shape of the largest snapshot, at eight bytes for each of its own.
const MAX_BLOCK_BYTES: usize = 512 << 20;

#[derive(Serialize, Deserialize)]
struct Parts {
    names: Vec<String>,
    shape: Block,
    values: Block,
}

#[derive(Serialize, Deserialize)]
struct Block {
    bytes: usize,
    /// In Base64.
    lz4: String,
}

impl Block {
    fn of(bytes: &[u8]) -> Self {
        let mut lz4 = vec![0; get_maximum_output_size(bytes.len())];
        let len = compress_into(bytes, &mut lz4).expect("there is room for the worst case");
        Self { bytes: bytes.len(), lz4: BASE64_STANDARD.encode(&lz4[..len]) }
    }

    fn unpack<E: de::Error>(self) -> Result<Vec<u8>, E> {
        let lz4 = BASE64_STANDARD.decode(self.lz4).map_err(E::custom)?;
        let wrong_length = || E::custom("a block of the packed state has the wrong length");
        if self.bytes > lz4.len().saturating_mul(MAX_RATIO).min(MAX_BLOCK_BYTES) {
            return Err(wrong_length());
        }
        let mut bytes = vec![0; self.bytes];
        let len = decompress_into(&lz4, &mut bytes).map_err(E::custom)?;
        if len == self.bytes { Ok(bytes) } else { Err(wrong_length()) }
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (names, shape, values) = self.parts();
        Parts { names: names.into(), shape: Block::of(shape), values: Block::of(values) }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Parts { names, shape, values } = Parts::deserialize(deserializer)?;
        Self::from_parts(names, shape.unpack()?, values.unpack()?).map_err(de::Error::custom)
    }
}
