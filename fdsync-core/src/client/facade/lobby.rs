//! The game's side of the lobby: choosing, readying up, and who else is there.

use super::Client;
use crate::client::lobby::{ChoiceError, PlayerInfo, Readiness, encode_choice};
use crate::client::syncable::Syncable;
use crate::game::{GameSpec, fingerprint};
use crate::ids::Seat;
use crate::link::discovery::Query;
use crate::memory::Memory;
use crate::wire::topic::ClientTopic;

impl Query {
    /// A query for the hosts of the game `S` with these assets.
    pub fn new<S: GameSpec>(assets: &S::Assets) -> Self {
        Self::of_fingerprint(fingerprint::<S>(assets))
    }
}

impl<S: Syncable, M: Memory> Client<S, M> {
    /// Readies the first local player for the next match, which starts when everyone is ready.
    /// This may be called before the client has connected, and holds for one match. A player
    /// who restarts gets back into a running match without it, so there it counts for the next.
    pub fn ready(&mut self, choice: &S::Choice) -> Result<(), ChoiceError> {
        self.ready_player(0, choice)
    }

    /// As [`ready`](Self::ready), for one of several local players, counted from 0.
    pub fn ready_player(&mut self, player: usize, choice: &S::Choice) -> Result<(), ChoiceError> {
        let ticket = self.connection.random();
        self.set_readiness(player, choice, Some(ticket))
    }

    /// Shows the others the first local player's choice, as in a character select, and leaves
    /// the player not ready.
    pub fn choose(&mut self, choice: &S::Choice) -> Result<(), ChoiceError> {
        self.choose_player(0, choice)
    }

    /// As [`choose`](Self::choose), for one of several local players, counted from 0.
    pub fn choose_player(&mut self, player: usize, choice: &S::Choice) -> Result<(), ChoiceError> {
        self.set_readiness(player, choice, None)
    }

    fn set_readiness(
        &mut self,
        player: usize,
        choice: &S::Choice,
        ticket: Option<u32>,
    ) -> Result<(), ChoiceError> {
        if self.frames().is_none() {
            return Err(ChoiceError::NoMatches);
        }
        let max_len = self.settings().unwrap_or(&self.config.room_limits).max_choice();
        let choice = encode_choice(choice, max_len)?;
        if self.settings().is_some() && player >= self.seats().len() {
            return Err(ChoiceError::NoSuchPlayer);
        }
        self.lobby.set(player, Readiness { ticket, choice })?;
        self.announce_ready(player as u8);
        Ok(())
    }

    /// Takes back the readiness of all local players, unless the match has started by then.
    pub fn unready(&mut self) {
        self.lobby.unready();
        self.announce_readiness(self.config.local_players);
    }

    pub(super) fn announce_readiness(&mut self, players: u8) {
        (0..players).for_each(|player| self.announce_ready(player));
    }

    /// A server looks for a room's world once it has let a player in, so they must not be ready by then.
    fn announce_ready(&mut self, player: u8) {
        if self.connection.is_welcomed() {
            self.connection.announce(ClientTopic::Ready(player));
        }
    }

    /// The first local player's seat, once the room has let the client in. A spectator has none.
    pub fn seat(&self) -> Option<Seat> {
        self.seats().iter().next()
    }

    /// The first seat of the room's [owner](crate::Grant::owning), if it has one.
    pub fn owner(&self) -> Option<Seat> {
        self.lobby.info.owner.iter().next()
    }

    /// Whether this client's user is the room's owner.
    pub fn is_owner(&self) -> bool {
        self.lobby.info.is_owner
    }

    /// Whether the owner has locked the room against newcomers.
    pub fn is_locked(&self) -> bool {
        self.lobby.info.is_locked
    }

    /// The seats that are taken, in order.
    pub fn players(&self) -> impl Iterator<Item = PlayerInfo<'_, S::Choice>> {
        self.lobby.players()
    }
}
