//! What lasts of a seat that a user has.

use serde::{Deserialize, Serialize};

use crate::ids::Name;
use crate::wire::notice::ChoiceBytes;

// The order is a file format: add at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Presence {
    Connected,
    /// The user fell silent. For a while the seat keeps the room open.
    Held,
    /// The user left a match that nobody else may enter, and can return while it lasts.
    Left,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SeatState {
    pub(crate) user: Name,
    pub(crate) presence: Presence,
    #[serde(skip)]
    pub(crate) choice: ChoiceBytes,
    /// The player's request to play, which is good for one match.
    pub(crate) ticket: Option<u32>,
    /// The ticket that the latest match took.
    pub(super) spent_ticket: Option<u32>,
    pub(crate) has_saved_state: bool,
    /// In the latest match, even if that has ended.
    pub(crate) is_in_match: bool,
}

impl SeatState {
    pub(super) fn new(user: Name) -> Self {
        Self {
            user,
            presence: Presence::Connected,
            choice: ChoiceBytes::new(),
            ticket: None,
            spent_ticket: None,
            has_saved_state: false,
            is_in_match: false,
        }
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.presence == Presence::Connected
            && self.ticket.is_some()
            && self.ticket != self.spent_ticket
    }

    pub(super) fn enter_match(&mut self) {
        (self.spent_ticket, self.is_in_match) = (self.ticket, true);
    }
}
