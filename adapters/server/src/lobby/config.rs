//! What an operator lets guests have.

use fdsync_core::lobby::GameId;
use fdsync_core::{Disconnect, MAX_SEATS, RoomSettings, SetupError};

use crate::config::check;

/// The limits of a lobby service. An address is one of IPv4, or a /56 of IPv6.
#[derive(Clone, Debug)]
#[must_use]
pub struct LobbyConfig {
    games: Vec<String>,
    max_seats: u8,
    max_store_bytes: u32,
    pub(super) rooms: RoomQuota,
    pub(super) stored_rooms: RoomQuota,
    pub(super) requests_per_minute: u32,
    pub(super) guesses_per_minute: u32,
    /// For a guest's connection, for an address and in all. All are zero if there is no relay.
    pub(super) relay_rates: [u32; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RoomQuota {
    pub(super) per_guest: u32,
    pub(super) per_address: u32,
    pub(super) in_all: u32,
}

impl Default for LobbyConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl LobbyConfig {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            games: Vec::new(),
            max_seats: MAX_SEATS,
            max_store_bytes: 4 << 20,
            rooms: RoomQuota { per_guest: 4, per_address: 32, in_all: 512 },
            stored_rooms: RoomQuota { per_guest: 16, per_address: 64, in_all: 1024 },
            requests_per_minute: 120,
            guesses_per_minute: 10,
            relay_rates: [500_000, 2_000_000, 20_000_000],
        }
    }

    /// Lets guests play this game, and no other that is not named too. It is a whole
    /// [name](fdsync_core::Simulation::NAME) such as `race 2`, or `race` for all its versions. By
    /// default they may play any.
    pub fn with_game(mut self, name: impl Into<String>) -> Self {
        self.games.push(name.into());
        self
    }

    /// The most seats of a guest's room: 1 to 128, 32 by default.
    pub const fn with_max_seats(mut self, count: u8) -> Self {
        self.max_seats = count;
        self
    }

    /// The largest store of a guest's room on the server: up to 64 MiB, 4 MiB by default.
    pub const fn with_max_store_bytes(mut self, bytes: u32) -> Self {
        self.max_store_bytes = bytes;
        self
    }

    /// How many rooms that end with their players a guest may have made, an address, and all
    /// guests: up to a million each, by default 4, 32 and 512.
    pub const fn with_max_rooms(mut self, per_guest: u32, per_address: u32, in_all: u32) -> Self {
        self.rooms = RoomQuota { per_guest, per_address, in_all };
        self
    }

    /// The same for rooms that are stored, with a store or a game in turns: by default 16, 64 and 1,024.
    pub const fn with_max_stored_rooms(
        mut self,
        per_guest: u32,
        per_address: u32,
        in_all: u32,
    ) -> Self {
        self.stored_rooms = RoomQuota { per_guest, per_address, in_all };
        self
    }

    /// How many requests an address may make: 1 to a million a minute, 120 by default.
    pub const fn with_requests_per_minute(mut self, count: u32) -> Self {
        self.requests_per_minute = count;
        self
    }

    /// How many wrong codes an address may try: 1 to a million a minute, 10 by default.
    pub const fn with_guesses_per_minute(mut self, count: u32) -> Self {
        self.guesses_per_minute = count;
        self
    }

    /// How many bytes a second are relayed from one guest's connection, from one address and in all:
    /// by default 0.5, 2 and 20 million. The rest is dropped. With a 0, no room is relayed.
    pub const fn with_relay_rates(mut self, per_guest: u32, per_address: u32, in_all: u32) -> Self {
        self.relay_rates = [per_guest, per_address, in_all];
        self
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        check("guests' max_seats", self.max_seats, 1..=fdsync_core::MAX_WORLD_SEATS)?;
        check("guests' max_store_bytes", self.max_store_bytes, 0..=64 << 20)?;
        for RoomQuota { per_guest, per_address, in_all } in [self.rooms, self.stored_rooms] {
            check("guests' max_rooms", per_guest.max(per_address).max(in_all), 0..=1_000_000)?;
        }
        check("requests_per_minute", self.requests_per_minute, 1..=1_000_000)?;
        check("guesses_per_minute", self.guesses_per_minute, 1..=1_000_000)
    }

    pub(super) fn check_game(&self, game: &GameId) -> Result<(), Disconnect> {
        let is_named = |it: &String| it == game.name() || it == game.title();
        match (
            self.games.iter().any(is_named),
            self.games.iter().any(|it| it.rsplit_once(' ').is_some_and(|it| it.0 == game.title())),
        ) {
            (false, _) if self.games.is_empty() => Ok(()),
            (true, _) => Ok(()),
            (false, true) => Err(Disconnect::OtherGameVersion),
            (false, false) => Err(Disconnect::GameNotAllowed),
        }
    }

    pub(super) fn check_room(
        &self,
        settings: &RoomSettings,
        is_relayed: bool,
    ) -> Result<(), Disconnect> {
        let largest_store = RoomSettings::store_only(self.max_store_bytes).store_bytes();
        let is_allowed = match is_relayed {
            true => !self.relay_rates.contains(&0),
            false => settings.store_bytes() <= largest_store,
        };
        (is_allowed && settings.seats() <= self.max_seats)
            .then_some(())
            .ok_or(Disconnect::SettingsNotAllowed)
    }
}
