//! What a player can ask of the lobby. Each request waits through a reconnect.

use crate::client::facade::Client;
use crate::client::lobby::{Readiness, encode_choice};
use crate::client::requests::LobbyError;
use crate::client::syncable::Syncable;
use crate::ids::{Name, shown_name};
use crate::journal::hash_of;
use crate::memory::Memory;
use crate::wire::notice::{ChoiceBytes, LobbyRequest};

impl<S: Syncable, M: Memory> Client<S, M> {
    /// As the [owner](Self::is_owner), starts a match with whoever is connected, ready or not.
    pub fn start_now(&mut self) -> Result<(), LobbyError> {
        if self.is_owner() && self.lobby.latest_match.1 {
            return Err(LobbyError::Playing);
        }
        self.request_as_owner(LobbyRequest::Start { after_match: self.lobby.latest_match.0 })
    }

    /// As the [owner](Self::is_owner), removes another user and keeps them out.
    pub fn kick(&mut self, user: &Name) -> Result<(), LobbyError> {
        self.request_as_owner(LobbyRequest::Kick(hash_of(user)))
    }

    /// As the [owner](Self::is_owner), keeps newcomers out or lets them in again. Those who have a
    /// seat can still come back.
    pub fn set_locked(&mut self, is_locked: bool) -> Result<(), LobbyError> {
        self.request_as_owner(LobbyRequest::Lock(is_locked))
    }

    fn request_as_owner(&mut self, request: LobbyRequest) -> Result<(), LobbyError> {
        if !self.is_owner() {
            return Err(LobbyError::NotOwner);
        }
        self.extras.requests.push(request, ChoiceBytes::new())?;
        self.send_next_request();
        Ok(())
    }

    /// Asks for a seat for one more local player, who is not ready yet, or joins a running match at
    /// once. It needs a token [that allows it](crate::Grant::adding_players). [`seats`](Self::seats)
    /// then grows, or else [`PlayerNotAdded`](crate::Event::PlayerNotAdded) is told.
    pub fn add_player(&mut self, choice: &S::Choice) -> Result<(), LobbyError> {
        let is_permitted = self.lobby.info.may_add_players && self.connection.is_welcomed();
        let settings = *self.settings().filter(|_| is_permitted).ok_or(LobbyError::NotPermitted)?;
        let player = self.seats().len().max(self.extras.requests.seats_asked());
        let is_closed = self.lobby.latest_match.1 && !settings.allows_late_join();
        let is_full =
            self.players().count() + player - self.seats().len() >= usize::from(settings.seats);
        if is_closed || is_full {
            return Err(LobbyError::NoSeat);
        }
        let choice = encode_choice(choice, settings.max_choice())?;
        let readiness = Readiness { ticket: None, choice: choice.clone() };
        self.lobby.set(player, readiness).map_err(|_| LobbyError::NoSeat)?;
        self.extras.requests.push(LobbyRequest::Seats(player as u8 + 1), choice)?;
        self.send_next_request();
        Ok(())
    }

    /// Changes what a guest is [called](crate::PlayerInfo::name). A room ignores it from other users.
    pub fn set_name(&mut self, name: &str) -> Result<(), LobbyError> {
        let name = shown_name(name.trim()).filter(|it| !it.is_empty());
        self.extras.requests.shown_name = name.ok_or(LobbyError::BadName)?;
        if self.connection.is_welcomed() {
            self.introduce_itself();
        }
        Ok(())
    }
}
