//! The ways into a match.

use std::error::Error;

use fdsync_smol::{ClientConfig, Grant, Key, RoomSettings, Session};
use tumble::{SEATS, Tumble};

// A game for one household can ship with its key. Whoever has the game can then join.
const KEY: Key = Key::from_bytes(*b"the key of Tumble, for one home.");
/// The host starts alone, and the others drop in.
const SETTINGS: RoomSettings = RoomSettings::new(SEATS).with_late_join(1);

#[derive(clap::Subcommand)]
pub enum Mode {
    /// Start a match that others can join at any time
    Host {
        /// Where to listen, such as 0.0.0.0:7777
        address: String,
    },
    /// Join a match
    Join {
        /// The host's address and port
        address: String,
        /// A name that no other player has
        name: String,
    },
}

/// Gives a session whose players are ready.
pub fn open(mode: Option<&Mode>, config: ClientConfig) -> Result<Session<Tumble>, Box<dyn Error>> {
    let builder = Session::<Tumble>::builder().with_client_config(config);
    let mut session: Session<Tumble> = match mode {
        None => builder.offline(SETTINGS)?,
        Some(Mode::Host { address }) => builder.host(address.as_str(), &KEY, &grant("host")?)?,
        Some(Mode::Join { address, name }) => {
            builder.connect_with_key(address.as_str(), &KEY, &grant(name)?)?
        }
    };
    if let Some(address) = session.local_addr().filter(|_| matches!(mode, Some(Mode::Host { .. })))
    {
        println!("Hosting on {address}");
    }
    for player in 0..if mode.is_none() { SEATS.into() } else { 1 } {
        session.client().ready_player(player, &())?;
    }
    Ok(session)
}

fn grant(user: &str) -> Result<Grant, Box<dyn Error>> {
    Ok(Grant::new("pit".parse()?, user.parse()?, SETTINGS))
}
