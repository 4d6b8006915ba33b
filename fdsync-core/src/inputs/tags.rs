//! Lets a room that takes a match over check one member's claims about another's inputs.
//!
//! For each entry that it has sent and not seen settled, the owner gives two bytes: one of the entry
//! as sent, and one of its content, since a room codes an entry afresh after a missing one. The salt
//! is the owner's, so nobody else can find an entry that fits.

use crate::hash::xxh3;
use crate::wire::entry::{Change, Chunk, Entry};

pub(crate) fn tags_of(salt: u32, sent: &[u8], input: &[u8]) -> [u8; 2] {
    [xxh3(sent, salt.into()) as u8, content_tag(salt, input, Entry::parse(sent).chunk)]
}

/// Whether a room could have made `claimed` of the entry that has these tags.
pub(crate) fn fits_tags(salt: u32, claimed: &[u8], [as_sent, content]: [u8; 2]) -> bool {
    let Entry { change, chunk } = Entry::parse(claimed);
    xxh3(claimed, salt.into()) as u8 == as_sent
        || matches!(change, Change::Literal(input) if content_tag(salt, input, chunk) == content)
}

fn content_tag(salt: u32, input: &[u8], chunk: Option<Chunk>) -> u8 {
    let of_input = xxh3(input, (!salt).into());
    chunk.map_or(of_input, |Chunk { number, starts_command, bytes }| {
        xxh3(bytes, of_input ^ u64::from(number) ^ u64::from(starts_command) << 8)
    }) as u8
}
