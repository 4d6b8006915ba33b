//! The three ways to start a session.

use std::net::ToSocketAddrs;

use fdsync_core::{
    ClientConfig, Grant, Host, Key, Name, RoomConfig, RoomSettings, Simulation, Token,
};

use super::Session;
use super::route::{Hosted, Route};
use crate::socket::{Socket, resolve};
use crate::system::{entropy, now};
use crate::{Client, Error, Heap, generate_key, mint_token};

/// The options of a [`Session`]. It comes from [`Session::builder`].
///
/// Each way to start returns at once, unless it has a host name to look up. How the connection
/// fares is told by [`Client::status`] and [`Client::poll_event`].
#[must_use]
pub struct SessionBuilder<S: Simulation> {
    assets: S::Assets,
    client: ClientConfig,
    room: RoomConfig,
    holds_back: bool,
    is_listed: bool,
}

impl<S: Simulation> SessionBuilder<S> {
    pub(super) fn new(assets: S::Assets) -> Self {
        Self {
            assets,
            client: ClientConfig::new(),
            room: RoomConfig::new(),
            holds_back: true,
            is_listed: false,
        }
    }

    /// How the client plays: input delay, prediction window and the like.
    pub fn with_client_config(mut self, config: ClientConfig) -> Self {
        self.client = config;
        self
    }

    /// The limits of a hosted or offline room.
    pub fn with_room_config(mut self, config: RoomConfig) -> Self {
        self.room = config;
        self
    }

    /// Lets a [`RoomFinder`](crate::RoomFinder) of the same game see a hosted room and its name.
    pub fn listed(mut self) -> Self {
        self.is_listed = true;
        self
    }

    /// Whether a hosting player's inputs take as long to count as the others' do, so that hosting
    /// is no advantage. They do by default.
    pub fn with_hold_back(mut self, holds_back: bool) -> Self {
        self.holds_back = holds_back;
        self
    }
}

impl<S: Simulation> SessionBuilder<S>
where
    Client<S>: Send,
{
    /// Joins the room that `token` names, on a server or on a hosting player's machine.
    pub fn connect(self, server: impl ToSocketAddrs, token: Token) -> Result<Session<S>, Error> {
        let server = resolve(server)?;
        self.start(Route::Remote { socket: Socket::to_reach(server)?, server }, token)
    }

    /// Opens the room of `grant` in this process and joins it as the grant's user. Others get in
    /// with tokens minted with `key`. Listening on `[::]` takes both IPv6 and IPv4.
    pub fn host(
        self,
        listen: impl ToSocketAddrs,
        key: &Key,
        grant: &Grant,
    ) -> Result<Session<S>, Error> {
        self.open_room(Some(Socket::bind(resolve(listen)?)?), key, grant)
    }

    /// Plays with no socket. Every seat, of up to 8, is a local player's.
    pub fn offline(self, settings: RoomSettings) -> Result<Session<S>, Error> {
        let name: Name = "offline".parse().expect("it is short and printable");
        let grant = Grant::new(name.clone(), name, settings).with_local_players(settings.seats());
        self.open_room(None, &generate_key()?, &grant)
    }

    fn open_room(
        self,
        socket: Option<Socket>,
        key: &Key,
        grant: &Grant,
    ) -> Result<Session<S>, Error> {
        let (name, settings) = (grant.room().clone(), *grant.settings());
        let mut host = Host::new(&mut Heap, key.clone(), name, settings, self.room, entropy()?)?;
        host.set_listed(self.is_listed);
        let held_back = self.holds_back.then(|| grant.user().clone());
        let route = Route::Hosted(Box::new(Hosted { host, socket, held_back }));
        self.start(route, mint_token(key, grant)?)
    }

    fn start(self, route: Route, token: Token) -> Result<Session<S>, Error> {
        let client = Client::new(now(), &mut Heap, self.client, self.assets, token, entropy()?)?;
        Session::start(client, route)
    }
}
