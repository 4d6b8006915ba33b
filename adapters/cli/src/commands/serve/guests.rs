//! The lobby service of `serve --open`: its limits and its secret.

use std::path::Path;

use fdsync_smol::{
    Key, LobbyConfig, SqliteStorage, Storage, StoredKind, generate_key, load_key,
    load_or_create_key,
};

use super::settings::Settings;
use crate::Fallible;
use crate::flags::{Bounded, set};

pub(crate) const LOBBY_KEY: &str = "lobby.key";
/// For a backend's tokens, where the operator names no other.
pub(super) const TOKEN_KEY: &str = "server.key";

impl Settings {
    pub(super) fn lobby_config(&self) -> LobbyConfig {
        let games = self.guest_game.iter().flatten();
        let mut config = games.fold(LobbyConfig::new(), LobbyConfig::with_game);
        config = set(config, self.guest_max_seats, |it, count| it.with_max_seats(count as u8));
        config = set(config, self.guest_store_kib, |it, kib| it.with_max_store_bytes(kib << 10));
        config = set(config, self.guest_requests_per_minute, LobbyConfig::with_requests_per_minute);
        config = set(config, self.guest_guesses_per_minute, LobbyConfig::with_guesses_per_minute);
        if let Some(Quota([guest, address, all])) = self.guest_rooms {
            config = config.with_max_rooms(guest, address, all);
        }
        if let Some(Quota([guest, address, all])) = self.guest_stored_rooms {
            config = config.with_max_stored_rooms(guest, address, all);
        }
        if let Some(Quota(rates)) = self.relay_kb_per_second {
            let [guest, address, all] = rates.map(|kb| kb * 1000);
            config = config.with_relay_rates(guest, address, all);
        }
        config
    }

    /// Games ship with the address that follows from it, so none is made where one has been lost.
    pub(super) fn lobby_secret(&self, data: Option<(&Path, &mut SqliteStorage)>) -> Fallible<Key> {
        Ok(match (&self.lobby_key_file, data) {
            (Some(file), _) => load_key(file)?,
            (None, None) => generate_key()?,
            (None, Some((folder, storage))) => {
                let file = folder.join(LOBBY_KEY);
                if !file.exists() && storage.list()?.iter().any(|it| it.kind == StoredKind::Lobby) {
                    let remedy = "Put it back, or make another with `fdsync key`, which changes the players' address";
                    return Err(format!(
                        "guests have used this data folder, but {file:?} is gone. {remedy}"
                    )
                    .into());
                }
                load_or_create_key(file)?
            }
        })
    }
}

/// A limit for each guest, for each address and for all, as `4,32,512`.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(from = "[Bounded<0, 1_000_000>; 3]")]
pub(super) struct Quota([u32; 3]);

impl From<[Bounded<0, 1_000_000>; 3]> for Quota {
    fn from(limits: [Bounded<0, 1_000_000>; 3]) -> Self {
        Self(limits.map(|it| it.0))
    }
}

impl std::str::FromStr for Quota {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |part: &str| part.trim().parse().ok().filter(|&it| it <= 1_000_000);
        let limits: Option<Vec<u32>> = text.split(',').map(read).collect();
        let limits = limits.and_then(|it| it.try_into().ok());
        limits.map(Self).ok_or(
            "expected three numbers up to 1000000, for a guest, an address and all, as 4,32,512",
        )
    }
}
