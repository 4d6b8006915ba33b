//! What lasts of a room, and the records that change it. It knows nothing of connections or clocks.
//!
//! A [`RoomState`] changes only by applying a [`RoomRecord`], so a room's settings and its records
//! give the same state again in any process. That state is [`stored`], with what is [`kept`] of the
//! game's.

mod kept;
mod kicks;
mod seat;
mod state;
mod stored;

pub(crate) use kept::{KeptLabel, KeptState};
pub(crate) use kicks::hash_of;
pub(crate) use seat::{Presence, SeatState};
pub(crate) use state::{RoomPhase, RoomRecord, RoomState};
pub(crate) use stored::{JournalRecord, LogHead, StoredJournal, write_journal};
