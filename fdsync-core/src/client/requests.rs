//! What a client asks of the lobby, one request at a time, and the name that it shows.

use alloc::collections::VecDeque;

use crate::ids::ShownName;
use crate::wire::notice::{ChoiceBytes, LobbyRequest};

const MAX_WAITING: usize = 64;

/// Why a request was not sent to the room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LobbyError {
    /// Only the room's owner can ask for that.
    #[error("only the room's owner can do that")]
    NotOwner,
    /// A match is running already.
    #[error("a match is running already")]
    Playing,
    /// The client's token takes a fixed number of seats, or the client is not connected.
    #[error("this client is not connected, or its token does not let it add players")]
    NotPermitted,
    /// No seat is free, or the client has as many players as its configuration allows.
    #[error("there is no place for another local player")]
    NoSeat,
    /// The new player's choice cannot be sent.
    #[error(transparent)]
    Choice(#[from] super::lobby::ChoiceError),
    /// So many requests wait for the room already.
    #[error("{MAX_WAITING} requests are waiting for the room already")]
    Backlog,
    /// The name is empty or too long, or has a control character.
    #[error("a name has 1 to {} bytes, and no control character", crate::MAX_SHOWN_NAME)]
    BadName,
}

#[derive(Default)]
pub(super) struct LobbyRequests {
    pub(super) shown_name: ShownName,
    waiting: VecDeque<(LobbyRequest, ChoiceBytes)>,
    /// The number of the first of them, once it has been announced on this link.
    sent: Option<u8>,
    last_number: u8,
}

impl LobbyRequests {
    pub(super) fn push(
        &mut self,
        request: LobbyRequest,
        choice: ChoiceBytes,
    ) -> Result<(), LobbyError> {
        if self.waiting.len() == MAX_WAITING {
            return Err(LobbyError::Backlog);
        }
        self.waiting.push_back((request, choice));
        Ok(())
    }

    /// The most seats that it has asked for and not been answered on.
    pub(super) fn seats_asked(&self) -> usize {
        let asked =
            self.waiting.iter().map(|it| if let LobbyRequest::Seats(n) = it.0 { n } else { 0 });
        asked.max().unwrap_or(0).into()
    }

    /// Goes on to the next once the room has the last. Returns whether there is one to announce.
    pub(super) fn advance(&mut self, is_pending: bool) -> bool {
        if self.sent.take_if(|_| !is_pending).is_some() {
            self.waiting.pop_front();
        }
        let is_due = self.sent.is_none() && !self.waiting.is_empty();
        if is_due {
            // A room takes 0 for a repeat at first.
            self.last_number = self.last_number % u8::MAX + 1;
            self.sent = Some(self.last_number);
        }
        is_due
    }

    pub(super) fn is_about_to_ask_for_seats(&self) -> bool {
        self.sent.is_none() && matches!(self.waiting.front(), Some((LobbyRequest::Seats(_), _)))
    }

    pub(super) fn handle_link_lost(&mut self) {
        self.sent = None;
    }

    pub(super) fn current(&self) -> Option<(u8, LobbyRequest, &[u8])> {
        let (request, choice) = self.waiting.front()?;
        Some((self.sent?, *request, choice))
    }
}
