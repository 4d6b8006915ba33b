//! What a client is told of one entity in one update.
//!
//! An entity is known by its track, a small number that the room gives it for as long as that
//! client sees it. So the bytes do not grow with the world.

use serde::{Deserialize, Serialize};

use super::splice::{self, splices};
use super::value::ValueError;
use super::{Reader, Writer};
use crate::violation::{Full, Violation};

/// How many updates before its own a baseline may be.
pub(crate) const MAX_AGE: u8 = 11;
/// The longest encoded entity that a room can set space aside for, and whose change has a mask.
pub(crate) const MAX_ENTITY: usize = u8::MAX as usize;
/// The most bytes that an entity may encode to, if its room and its clients have a heap.
pub const MAX_LARGE_ENTITY: usize = 16 << 10;
/// The most entities that a client predicts, with its own.
pub const MAX_GROUP: usize = 64;
/// How many effects may be on their way to one client. One more gives up on the oldest.
pub(crate) const MAX_PENDING: u32 = u128::BITS;
/// The longest block of entities that goes in pieces.
pub(crate) const MAX_BLOCK: usize = 2 * MAX_LARGE_ENTITY;
/// What a whole entity takes besides its bytes, at the most: a track, flags, an id and a length.
pub(crate) const AROUND_WHOLE: usize = 9;

// After the track comes a byte. Its low four bits are these or the baseline's age.
const WHOLE: u8 = 0;
/// Of no entity. What stands for the track is one of the next two.
const NOTE: u8 = 12;
const GROUP: u32 = 0;
const EFFECT: u32 = 1;
const SPLICED: u8 = 13;
const REFUSED: u8 = 14;
const GONE: u8 = 15;
const RESTING: u8 = 0x10;
const OWN: u8 = 0x20;

/// An entity's number, which its world chooses from below the room's `max_entities`. To use one
/// again for another entity, leave it out of an update first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct EntityId(pub u32);

/// Why an entity that a world has published is sent to nobody.
// The order is the wire format: add at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum EntityError {
    /// It encodes to more than [`MAX_LARGE_ENTITY`], or than its room has memory for.
    #[error("the entity encodes to more than 16 KiB, or the room has no memory for it")]
    TooLarge,
    /// Its id is beyond those that the room has.
    #[error("the entity's id is not below the room's `max_entities`")]
    IdTooHigh,
    /// Clients could not read it as it was meant.
    #[error("the entity cannot be sent: {0}")]
    BadValue(ValueError),
}

impl EntityError {
    pub(crate) fn of_value(cause: ValueError) -> Self {
        if cause == ValueError::TooLarge { Self::TooLarge } else { Self::BadValue(cause) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    /// It is as it was one update ago, and nothing more is sent of it until it changes.
    pub(crate) is_resting: bool,
    pub(crate) is_own: bool,
}

impl Flags {
    pub(crate) fn to_byte(self) -> u8 {
        u8::from(self.is_resting) * RESTING + u8::from(self.is_own) * OWN
    }

    pub(crate) fn of_byte(byte: u8) -> Self {
        Self { is_resting: byte & RESTING != 0, is_own: byte & OWN != 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntityDelta<'a> {
    Whole {
        id: u32,
        bytes: &'a [u8],
    },
    /// A bit for each byte of the baseline, and then the new values of those that are set.
    Changed {
        age: u8,
        mask: &'a [u8],
        values: &'a [u8],
    },
    Spliced {
        age: u8,
        splices: &'a [u8],
    },
    Gone,
    /// The tracks that are predicted beside the own entity, which comes next.
    Group(&'a [u8]),
    Effect(SentEffect<'a>),
    /// The client would see this entity if the room could send it. It has no track.
    Refused(EntityId, EntityError),
}

/// It goes with each update until it has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SentEffect<'a> {
    /// Counts those that this client is sent.
    pub(crate) number: u32,
    /// The frames from it to the update, its key and its value, unless the room has them no longer.
    #[serde(borrow)]
    pub(crate) kept: Option<(u32, u64, &'a [u8])>,
}

/// Hands `each` the parts of a long entity: its splices against a baseline of this age, if those are
/// shorter than the whole.
pub(crate) fn long_parts(
    (track, flags): (u32, Flags),
    (id, bytes): (u32, &[u8]),
    baseline: Option<(u8, &[u8])>,
    each: &mut dyn FnMut(&[u8]),
) {
    fn part(head: impl Serialize, bytes: &[u8], each: &mut dyn FnMut(&[u8])) {
        each(postcard::to_slice(&head, &mut [0; 32]).map_or(&[], |head| head));
        each(bytes);
    }
    let sized = baseline.map(|(age, old)| {
        let add = |(count, len), (.., added): splice::Splice| (count + 1, len + added.len() + 5);
        (age, old, splices(old, bytes).fold((0usize, 0), add))
    });
    match sized.filter(|&(.., (_, len))| len < bytes.len()) {
        None => part((track, WHOLE | flags.to_byte(), id, bytes.len()), bytes, each),
        Some((age, old, (count, _))) => {
            part((track, SPLICED | flags.to_byte(), age, count), &[], each);
            splices(old, bytes).for_each(|(kept, dropped, added)| {
                part((kept, dropped, added.len()), added, each);
            });
        }
    }
}

/// Writes all of an entity or nothing: as a change to a baseline of this age, where that can be.
pub(crate) fn write(
    out: &mut Writer,
    (track, flags): (u32, Flags),
    (id, bytes): (u32, &[u8]),
    baseline: Option<(u8, &[u8])>,
) -> Result<(), Full> {
    let start = out.len();
    let written = match baseline.filter(|(_, old)| old.len() == bytes.len()) {
        _ if bytes.len() > MAX_ENTITY => {
            let mut written = Ok(());
            let each = &mut |part: &[u8]| written = written.and_then(|()| out.bytes(part));
            long_parts((track, flags), (id, bytes), baseline, each);
            written
        }
        None => out
            .value(&(track, WHOLE | flags.to_byte(), id, bytes.len()))
            .and_then(|()| out.bytes(bytes)),
        Some((age, old)) => {
            let changed = || old.iter().zip(bytes).map(|(old, new)| (old != new).then_some(*new));
            let mut mask = [0u8; MAX_ENTITY.div_ceil(8)];
            for (at, _) in changed().enumerate().filter(|(_, new)| new.is_some()) {
                *mask.get_mut(at / 8).ok_or(Full)? |= 1 << (at % 8);
            }
            let used = mask.iter().rposition(|&bits| bits != 0).map_or(0, |last| last + 1);
            // The top two bits spare a small entity the length of its mask.
            let short = used.min(3) as u8;
            out.value(&(track, age | flags.to_byte() | short << 6))
                .and_then(|()| if short == 3 { out.byte(used as u8) } else { Ok(()) })
                .and_then(|()| out.bytes(mask.get(..used).ok_or(Full)?))
                .and_then(|()| changed().flatten().try_for_each(|new| out.byte(new)))
        }
    };
    written.inspect_err(|Full| out.truncate(start))
}

pub(crate) fn write_gone(out: &mut Writer, track: u32) -> Result<(), Full> {
    out.value(&(track, GONE))
}

/// What is written stays so if it fails, since the own entity must fit too.
pub(crate) fn write_group(out: &mut Writer, tracks: impl Iterator<Item = u16>) -> Result<(), Full> {
    out.value(&(GROUP, NOTE))?;
    out.with_length(|out| { tracks }.try_for_each(|track| out.value(&track)))
}

pub(crate) fn write_effect(out: &mut Writer, effect: SentEffect) -> Result<(), Full> {
    out.value(&(EFFECT, NOTE, effect))
}

pub(crate) fn write_refused(
    out: &mut Writer,
    refusal: (EntityId, EntityError),
) -> Result<(), Full> {
    out.value(&(0u32, REFUSED, refusal))
}

/// Takes the next entity, with its track.
pub(crate) fn read<'a>(reader: &mut Reader<'a>) -> Option<(u32, Flags, EntityDelta<'a>)> {
    let (track, byte): (u32, u8) = reader.value()?;
    let sighting = match byte & 0xf {
        WHOLE => EntityDelta::Whole { id: reader.value()?, bytes: reader.value()? },
        GONE => EntityDelta::Gone,
        NOTE if track == GROUP => EntityDelta::Group(reader.with_length()?.rest()),
        NOTE if track == EFFECT => EntityDelta::Effect(reader.value()?),
        NOTE => return None,
        SPLICED => {
            let (age, count) = reader.value()?;
            EntityDelta::Spliced { age, splices: splice::take(reader, count)? }
        }
        REFUSED => EntityDelta::Refused(reader.value()?, reader.value()?),
        age => {
            let mask_len = if byte >> 6 == 3 { reader.byte()? } else { byte >> 6 };
            let mask = reader.bytes(mask_len.into())?;
            let values = reader.bytes(mask.iter().map(|bits| bits.count_ones() as usize).sum())?;
            EntityDelta::Changed { age, mask, values }
        }
    };
    Some((track, Flags::of_byte(byte), sighting))
}

/// Turns a baseline into the entity.
pub(crate) fn patch(bytes: &mut [u8], mask: &[u8], values: &[u8]) -> Result<(), Violation> {
    let bits = mask.iter().flat_map(|bits| (0..8).map(move |bit| bits >> bit & 1 != 0));
    let places = bits.enumerate().filter(|&(_, is_set)| is_set);
    for ((at, _), &value) in places.zip(values) {
        *bytes.get_mut(at).ok_or(Violation::Inconsistent)? = value;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]

        #[test]
        fn a_change_gives_the_entity_back(old in vec(any::<u8>(), 1..=255), edits in vec(any::<(usize, u8)>(), 0..9)) {
            let mut new = old.clone();
            edits.iter().for_each(|&(at, value)| new[at % old.len()] = value);
            let (mut buffer, flags) = ([0; 300], Flags { is_resting: false, is_own: true });
            let mut out = Writer::new(&mut buffer);
            write(&mut out, (300, flags), (7, &new), Some((MAX_AGE, &old))).unwrap();
            let mut reader = Reader::new(out.written());
            let Some((300, read_flags, EntityDelta::Changed { age: MAX_AGE, mask, values })) = read(&mut reader) else { panic!() };
            let mut patched = old;
            patch(&mut patched, mask, values).unwrap();
            prop_assert_eq!((patched, read_flags, reader.rest().len()), (new, flags, 0));
        }
    }
}
