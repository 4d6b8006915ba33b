//! Who enters which room, and the key that lets them.

use std::path::PathBuf;

use clap::builder::RangedI64ValueParser;
use clap::{Args, value_parser};
use fdsync_smol::{Grant, Name, RoomSettings, Token, load_key, mint_token};

use crate::Fallible;
#[cfg(feature = "tools")]
use crate::games::BuiltInGame;

/// The most in any built-in game.
const MAX_PLAYERS: i64 = 8;
#[cfg(feature = "tools")]
const _: () = assert!(MAX_PLAYERS == crate::games::MAX_PLAYERS as i64);

/// With no game built in, the flag takes any name, and is refused with the cause.
#[cfg(not(feature = "tools"))]
type BuiltInGame = String;

pub(crate) fn player_counts(least: i64) -> RangedI64ValueParser<u8> {
    value_parser!(u8).range(least..=MAX_PLAYERS)
}

#[derive(Args)]
pub(crate) struct RoomFlags {
    /// The server's key, from `fdsync key`
    #[arg(long, value_name = "F")]
    pub(crate) key_file: PathBuf,
    /// The room's name: up to 32 bytes
    #[arg(long, value_name = "NAME")]
    room: Name,
    /// The user's name: up to 32 bytes
    #[arg(long, value_name = "NAME")]
    user: Name,
    /// The game
    #[arg(long, value_name = "G", default_value = "arena")]
    pub(crate) game: BuiltInGame,
    /// How many players the match waits for, if this user opens the room: 1 to 8
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = player_counts(1))]
    players: u8,
    /// Watch, and take no seat
    #[arg(long)]
    spectate: bool,
}

impl RoomFlags {
    /// Those of the built-in game.
    pub(crate) fn settings(&self) -> Fallible<RoomSettings> {
        std::cfg_select! {
            feature = "tools" => Ok(self.game.settings(self.players)),
            _ => Err(crate::lean::lacks("the built-in games: give --own-game or --store-only")),
        }
    }

    pub(crate) fn grant(&self, settings: RoomSettings) -> Grant {
        let grant = Grant::new(self.room.clone(), self.user.clone(), settings);
        if self.spectate { grant.spectating() } else { grant }
    }

    pub(crate) fn mint(&self, grant: &Grant) -> Fallible<Token> {
        Ok(mint_token(&load_key(&self.key_file)?, grant)?)
    }
}
