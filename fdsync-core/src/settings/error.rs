//! Settings that are outside their limits.

use core::ops::RangeInclusive;

use crate::disconnect::Disconnect;
use crate::memory::OutOfMemory;
use crate::value_error::ValueError;

/// Why a client, a room or a token could not be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SetupError {
    /// A host's own player would not stay in its room.
    #[error("the host's own player cannot play in its room: {0}")]
    OwnRoom(Disconnect),
    /// A setting is outside its limits.
    #[error("{setting} must be from {min} to {max}, not {value}")]
    OutOfRange {
        /// The name of the builder method.
        setting: &'static str,
        /// What it was given.
        value: u64,
        /// The least that it takes.
        min: u64,
        /// The most that it takes.
        max: u64,
    },
    /// The room's store is in use with another schema.
    #[error("the room's store has another schema already")]
    OtherSchema,
    /// Seats can be held without limit only in turns.
    #[error("an endless hold needs a room that is paced in turns")]
    EndlessHoldWithoutTurns,
    /// An authority was asked for a room of frame sync.
    #[error("a world needs a room with `Pacing::StateSync`")]
    NotStateSync,
    /// The default of one of the game's types cannot be sent.
    #[error("the game's `{name}` cannot be sent: {cause}")]
    BadType {
        /// The associated type, such as `Input`.
        name: &'static str,
        /// What is wrong with it.
        cause: ValueError,
    },
    /// The memory was too small.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

pub(crate) fn check(
    setting: &'static str,
    value: impl TryInto<u64>,
    limits: RangeInclusive<usize>,
) -> Result<(), SetupError> {
    let value = value.try_into().unwrap_or(u64::MAX);
    let (min, max) = (*limits.start() as u64, *limits.end() as u64);
    if (min..=max).contains(&value) {
        Ok(())
    } else {
        Err(SetupError::OutOfRange { setting, value, min, max })
    }
}
