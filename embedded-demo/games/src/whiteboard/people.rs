//! What the store holds: one object for each seat, which its next holder writes over.

use fdsync_core::{Name, Seat, schema};

use super::{Ink, MAX_PLAYERS, Spot};

schema! {
    pub(super) const SCHEMA;
    /// Someone at the board. The object's name is the number of their seat.
    pub struct Person {
        /// What to call them.
        NAME: Name,
        /// The ink that they have picked.
        INK: Ink,
        /// Where they point, while that is on the paper.
        CURSOR: Option<Spot> [realtime],
    }
}

impl Person {
    /// The name of a seat's object.
    pub fn key(seat: Seat) -> &'static str {
        const KEYS: [&str; MAX_PLAYERS] = ["0", "1", "2", "3", "4", "5", "6", "7"];
        KEYS.get(seat.index()).copied().unwrap_or_default()
    }
}
