//! What frames, seats, rooms and users are called.

use core::fmt;
use core::ops::{Add, Sub};
use core::str::FromStr;

use serde::{Deserialize, Serialize};

/// The most seats that a room of frame sync can have.
pub const MAX_SEATS: u8 = 32;

/// The most seats that a room of state sync can have: 128, or 32 without the feature `alloc`.
pub const MAX_WORLD_SEATS: u8 = SeatBits::BITS as u8;

#[cfg(any(test, feature = "alloc"))]
type SeatBits = u128;
/// A firmware works with one word.
#[cfg(not(any(test, feature = "alloc")))]
type SeatBits = u32;

/// The number of a logic frame. Frame 0 is the state that a match starts from.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct FrameId(pub u32);

impl FrameId {
    /// The last frame of any match: over a year in at 120 Hz. The ids above it leave room for
    /// inputs that are sent ahead.
    pub const LAST: Self = Self(u32::MAX - 0x2_0000);

    /// How many frames this one is after `earlier`; zero if it is not.
    pub const fn since(self, earlier: Self) -> u32 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<u32> for FrameId {
    type Output = Self;
    fn add(self, frames: u32) -> Self {
        Self(self.0.saturating_add(frames))
    }
}

impl Sub<u32> for FrameId {
    type Output = Self;
    fn sub(self, frames: u32) -> Self {
        Self(self.0.saturating_sub(frames))
    }
}

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A player's place in a room, counted from 0.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Seat(pub u8);

impl Seat {
    /// The seat's number, to index a game's table of players.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A set of seats. It iterates in seat order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seats(SeatBits);

impl Seats {
    /// No seat.
    pub const NONE: Self = Self(0);

    /// Seats 0 to `count - 1`.
    pub const fn first(count: u8) -> Self {
        match SeatBits::checked_shl(1, count as u32) {
            Some(bit) => Self(bit - 1),
            None => Self(SeatBits::MAX),
        }
    }

    /// Whether `seat` is in the set.
    pub const fn contains(self, seat: Seat) -> bool {
        self.0 & Self::only(seat).0 != 0
    }

    /// How many seats are in the set.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether the set has no seat.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The seats in order.
    pub fn iter(self) -> impl Iterator<Item = Seat> + Clone {
        let mut rest = self.0;
        core::iter::from_fn(move || {
            let seat = Seat(rest.trailing_zeros() as u8);
            rest &= rest.checked_sub(1)?;
            Some(seat)
        })
    }

    /// As `iter().nth(index)`, in fewer instructions.
    pub(crate) fn nth(self, index: u8) -> Option<Seat> {
        let rest = (0..index).fold(self.0, |rest, _| rest & rest.wrapping_sub(1));
        (rest != 0).then(|| Seat(rest.trailing_zeros() as u8))
    }

    pub(crate) const fn only(seat: Seat) -> Self {
        match SeatBits::checked_shl(1, seat.0 as u32) {
            Some(bit) => Self(bit),
            None => Self::NONE,
        }
    }

    pub(crate) const fn with(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }

    pub(crate) const fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub(crate) const fn among(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }
}

impl FromIterator<Seat> for Seats {
    fn from_iter<I: IntoIterator<Item = Seat>>(seats: I) -> Self {
        seats.into_iter().map(Self::only).fold(Self::NONE, Self::with)
    }
}

impl fmt::Debug for Seats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|seat| seat.0)).finish()
    }
}

/// The name of a room or a user: 1 to 32 bytes of UTF-8 with no control character.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(heapless::String<{ Name::MAX_BYTES }, u8>);

/// Why a text is not a [`Name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// It has no character.
    #[error("a name cannot be empty")]
    Empty,
    /// It does not fit.
    #[error("a name has at most {} bytes", Name::MAX_BYTES)]
    TooLong,
    /// It would break a line of a log or steer a terminal.
    #[error("a name cannot hold control characters")]
    ControlCharacter,
}

impl Name {
    /// The longest name. Two of them must fit in a handshake of 200 bytes.
    pub const MAX_BYTES: usize = 32;

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is `~` and 20 bytes more, as the users and the rooms of a lobby service are.
    pub fn is_guest(&self) -> bool {
        self.0.starts_with('~') && self.0.len() == 21
    }
}

/// What a guest is called on screen. A firmware meets no guests, and keeps no space for it.
pub(crate) type ShownName =
    heapless::String<{ if cfg!(any(test, feature = "alloc")) { MAX_SHOWN_NAME } else { 0 } }, u8>;

/// The most bytes of the name that a guest shows.
pub const MAX_SHOWN_NAME: usize = 48;

/// Nothing for one that is too long, or has a control character.
pub(crate) fn shown_name(text: &str) -> Option<ShownName> {
    text.try_into().ok().filter(|_| !text.chars().any(char::is_control))
}

impl Name {
    /// The number in 13 digits of base 32.
    pub(crate) fn of_number(number: u64) -> Self {
        let digits =
            (0..13).filter_map(|place| char::from_digit((number >> (5 * place)) as u32 & 31, 32));
        Self(digits.collect())
    }
}

impl FromStr for Name {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        if text.is_empty() {
            return Err(NameError::Empty);
        }
        if text.chars().any(char::is_control) {
            return Err(NameError::ControlCharacter);
        }
        text.try_into().map(Self).map_err(|_| NameError::TooLong)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_str().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(NameVisitor)
    }
}

/// Takes text that is not borrowed too, as from a reader or from JSON with an escape in it.
struct NameVisitor;

impl serde::de::Visitor<'_> for NameVisitor {
    type Value = Name;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Name, E> {
        text.parse().map_err(E::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::value::{Error, StrDeserializer};

    use super::*;

    #[test]
    fn a_name_is_read_from_text_that_is_not_borrowed_and_is_still_checked() {
        let read = |text| Name::deserialize(StrDeserializer::<Error>::new(text));
        assert_eq!(read("the \"ace\"").unwrap().as_str(), "the \"ace\"");
        assert_eq!(read("").unwrap_err().to_string(), NameError::Empty.to_string());
    }
}
