//! Where a player goes, and what gets it in.

use std::path::PathBuf;

use clap::ArgGroup;
use fdsync_smol::{Client, Name, Session, load_key, parse_token};

use crate::Fallible;
use crate::flags::{Endpoint, GameFlags, GuestWish, HostPort, Pass};
use crate::games::{BuiltInGame, Frontend};
use crate::output::log;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("pass").required(true))]
#[command(group = ArgGroup::new("guest").requires("user").conflicts_with_all(["host", "listen", "advertise", "room"]))]
pub(super) struct EntryFlags {
    /// The server or the hosting player, as HOST:PORT or as a ws:// or wss:// URL. A guest gives
    /// HOST:PORT#KEY, as `fdsync serve --open` prints it
    #[arg(long, value_name = "ADDR", required_unless_present = "host")]
    server: Option<Endpoint>,
    /// Open a room as a guest, and print its code
    #[arg(long, groups = ["pass", "guest"], conflicts_with = "spectate")]
    create: bool,
    /// With --create: run the room in this process. A guest takes over when this player goes
    #[arg(long, conflicts_with_all = ["code", "quick", "token", "key_file"])]
    relay_host: bool,
    /// Join the room that has this code, whatever its game
    #[arg(long, groups = ["pass", "guest"], allow_hyphen_values = true)]
    code: Option<String>,
    /// Join whoever else waits for this game and number of players
    #[arg(long, groups = ["pass", "guest"], conflicts_with = "spectate")]
    quick: bool,
    /// A token from `fdsync token`, in place of --key-file and the room's flags
    #[arg(long, value_name = "T", group = "pass", conflicts_with_all = ["GameFlags", "room", "user"])]
    token: Option<String>,
    /// The server's key, from `fdsync key`
    #[arg(long, value_name = "F", group = "pass", requires_all = ["room", "user"])]
    key_file: Option<PathBuf>,
    /// With --key-file: the room's name, of up to 32 bytes
    #[arg(long, value_name = "NAME")]
    room: Option<Name>,
    /// The user's name: up to 32 bytes
    #[arg(long, value_name = "NAME")]
    user: Option<Name>,
    #[command(flatten)]
    game: GameFlags,
    /// Take no direct paths, even in a room that has them, and so show nobody this address
    #[arg(long)]
    no_direct: bool,
    /// Host the room there, and play in it. A guest takes over when this player goes
    #[arg(long, value_name = "ADDR", conflicts_with_all = ["server", "token", "listen"])]
    #[arg(requires = "key_file")]
    host: Option<HostPort>,
    /// Where a hosting player's guest listens, and would host. By default on any free port
    #[arg(long, value_name = "ADDR")]
    listen: Option<HostPort>,
    /// Where the other players reach --host or --listen, as through a forwarded port
    #[arg(long, value_name = "ADDR")]
    advertise: Option<HostPort>,
}

impl EntryFlags {
    /// With the game, unless only the room can tell.
    pub(super) fn pass(&self) -> Fallible<(Option<BuiltInGame>, Pass)> {
        let (game, settings) = (Some(self.game.game), self.game.settings(None)?);
        let Some(user) = &self.user else {
            return Ok((
                None,
                Pass::Token(parse_token(self.token.as_deref().unwrap_or_default())?),
            ));
        };
        if let Some((file, room)) = self.key_file.as_ref().zip(self.room.as_ref()) {
            return Ok((game, Pass::Key(load_key(file)?, self.game.grant(room, user, settings))));
        }
        if self.quick {
            log("waiting for other players");
        }
        let wish = match self.code.clone() {
            Some(code) if self.game.spectate => GuestWish::Watch(code),
            Some(code) => GuestWish::Join(code),
            None if self.quick => GuestWish::Quick(settings),
            None if self.relay_host => GuestWish::Host(settings),
            None => GuestWish::Create(settings),
        };
        Ok((game.filter(|_| self.code.is_none()), Pass::Guest(user.clone(), wish)))
    }

    pub(super) fn creates_room(&self) -> bool {
        self.create
    }

    pub(super) fn start<F: Frontend>(&self, pass: &Pass) -> Fallible<Session<F::Game>>
    where
        Client<F::Game>: Send,
    {
        let mut builder =
            F::session().with_client_config(F::CLIENT_CONFIG.with_direct_paths(!self.no_direct));
        if let Some(address) = &self.listen {
            builder = builder.with_listen_addr(address.resolve()?);
        }
        if let Some(address) = &self.advertise {
            builder = builder.with_advertised_addr(address.resolve()?);
        }
        match (&self.server, &self.host, pass) {
            (Some(server), ..) => server.connect(builder, pass),
            (None, Some(address), Pass::Key(key, grant)) => {
                let session = builder.with_migration(true).host(address.resolve()?, key, grant)?;
                session.host_addr().inspect(|at| log(format_args!("hosting the room at {at}")));
                Ok(session)
            }
            _ => Err("give --server, or --host with --key-file".into()),
        }
    }
}
