//! A client for a page's animation loop, whose connection lives on between pictures.

use std::cell::RefMut;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use fdsync_core::lobby::{GameId, Guest, RoomCode, RoomOptions, RoomRequest, split_address};
use fdsync_core::{ClientConfig, Heap, Key, RoomSettings, Syncable, Token};

use crate::browser::{entropy, now};
use crate::driver::Driver;
use crate::{Client, Error, SavedCopy, guest_identity};

/// One page's part in a room.
///
/// Call [`update`](Self::update) once per animation frame. A browser gives a hidden tab no such
/// frames and few timers, but the socket's own events keep the connection, and mend it. The game is
/// stepped only in `update`. Dropping the session leaves the room, and what it had accepted is
/// delivered in the background, for as long as [`Client::leave`] says.
pub struct Session<S: Syncable> {
    driver: Rc<Driver<S>>,
}

/// The options of a [`Session`]. It comes from [`Session::builder`].
#[must_use]
pub struct SessionBuilder<S: Syncable> {
    assets: S::Assets,
    config: ClientConfig,
    copy: Option<SavedCopy>,
    identity: Option<Key>,
}

/// A session's [`Client`], on loan. What it is told is sent when the guard is dropped.
///
/// It may be held across an `await`: the connection is kept alive meanwhile.
pub struct ClientGuard<'a, S: Syncable> {
    client: RefMut<'a, Client<S>>,
    driver: &'a Driver<S>,
}

impl<S: Syncable> Session<S> {
    /// Begins to set up a session of a game with no assets, or with its default ones.
    pub fn builder() -> SessionBuilder<S>
    where
        S::Assets: Default,
    {
        Self::builder_with_assets(S::Assets::default())
    }

    /// Begins to set up a session of a game with these assets.
    pub fn builder_with_assets(assets: S::Assets) -> SessionBuilder<S> {
        SessionBuilder { assets, config: ClientConfig::new(), copy: None, identity: None }
    }

    /// Lends the client, to give it input or to ready up. No frame is run.
    pub fn client(&mut self) -> ClientGuard<'_, S> {
        ClientGuard { client: self.driver.client.borrow_mut(), driver: &self.driver }
    }

    /// Runs the logic frames that are due, sends, and lends the client to poll its events and draw
    /// its state.
    pub fn update(&mut self) -> ClientGuard<'_, S> {
        let mut guard = self.client();
        guard.driver.advance(&mut guard.client);
        guard.driver.flush(&mut guard.client);
        guard
    }

    /// The code that friends [join](SessionBuilder::join_room) the room with, once a lobby service
    /// has answered.
    pub fn code(&self) -> Option<RoomCode> {
        self.driver.code.borrow().clone()
    }

    /// Has every later connection use this token, which must be for the same room and user. Give one
    /// on [`Event::Retrying`](crate::Event::Retrying) with `TokenExpired`.
    pub fn set_token(&mut self, token: &str) -> Result<(), Error> {
        let token = Token::from_text(token)?;
        self.client().set_token(now(), token);
        Ok(())
    }

    /// A failure to write the saved copy, once for each run of them. The session goes on, and tries
    /// again every second. [`Client::is_saved`] says whether anything is at stake.
    pub fn poll_error(&mut self) -> Option<Error> {
        self.driver.error.take()
    }

    /// Whether the last write of the saved copy has failed.
    pub fn is_failing_to_save(&self) -> bool {
        self.driver.is_failing_to_save()
    }
}

impl<S: Syncable> SessionBuilder<S> {
    /// How the client plays: input delay, prediction window and the like.
    pub fn with_client_config(mut self, config: ClientConfig) -> Self {
        self.config = config;
        self
    }

    /// Opens the store from this copy, with no need of a network, and keeps it there with the commits
    /// that wait. The session then goes on trying to reach its room for as long as that may help.
    pub fn with_saved_copy(mut self, copy: SavedCopy) -> Self {
        self.copy = Some(copy);
        self
    }

    /// Joins the room that a token's text names, at a `ws://` or `wss://` URL. It returns at once:
    /// how the connection fares is told by [`Client::status`] and [`Client::poll_event`].
    pub fn connect(self, url: &str, token: &str) -> Result<Session<S>, Error>
    where
        S::Assets: 'static,
    {
        let token = Token::from_text(token)?;
        let config = self.config.with_reliable_transport(true);
        let client = Client::new(now(), &mut Heap, config, self.assets, token, entropy())?;
        Ok(Session { driver: Driver::start(client, url, self.copy, None)? })
    }

    /// Who a guest is: any 32 random bytes, kept for as long as their seats and objects are to be
    /// theirs. By default it is the [one that the browser keeps](guest_identity) for their name.
    pub fn with_identity(mut self, identity: Key) -> Self {
        self.identity = Some(identity);
        self
    }
}

/// Each of these returns at once. [`Session::code`] has the room's code once the server has answered,
/// and a refusal comes as [`Disconnected`](fdsync_core::Event::Disconnected).
impl<S: Syncable<Assets: 'static>> SessionBuilder<S> {
    /// Opens a room on a server with a lobby service, and joins it as its owner. `server` is a
    /// `wss://` URL, or a `ws://` one that ends in `#KEY`. `name` is what the other players see.
    pub fn create_room(
        self,
        server: &str,
        name: &str,
        options: impl Into<RoomOptions>,
    ) -> Result<Session<S>, Error> {
        self.ask(server, name, RoomRequest::Create(options.into()))
    }

    /// Takes a seat in the room that has this code, wherever that runs. A guest who has a seat there
    /// gets it back.
    pub fn join_room(self, server: &str, name: &str, code: &str) -> Result<Session<S>, Error> {
        self.ask(server, name, RoomRequest::Join(code.parse()?))
    }

    /// As [`join_room`](Self::join_room), for a spectator.
    pub fn watch_room(self, server: &str, name: &str, code: &str) -> Result<Session<S>, Error> {
        self.ask(server, name, RoomRequest::Watch(code.parse()?))
    }

    /// Waits for enough others who want the same game and settings, and joins a room with them. Until
    /// then the client is connecting. To cancel, drop the session or have the client leave.
    pub fn quick_match(
        self,
        server: &str,
        name: &str,
        settings: RoomSettings,
    ) -> Result<Session<S>, Error> {
        self.ask(server, name, RoomRequest::Quick(settings))
    }

    fn ask(self, server: &str, name: &str, request: RoomRequest) -> Result<Session<S>, Error> {
        let ((url, key), game) = (split_address(server)?, GameId::of::<S>(&self.assets));
        let config = self.config.with_reliable_transport(true);
        let mut client =
            Client::new(now(), &mut Heap, config, self.assets, Token::PENDING, entropy())?;
        client.set_name(name)?;
        let identity = self.identity.map_or_else(|| guest_identity(name), Ok)?;
        let guest = Guest::new(now(), (identity, game), key, request, entropy())?;
        Ok(Session { driver: Driver::start(client, url, self.copy, Some(Box::new(guest)))? })
    }
}

impl<S: Syncable> Drop for Session<S> {
    fn drop(&mut self) {
        self.driver.is_abandoned.set(true);
        self.client().leave();
    }
}

impl<S: Syncable> Deref for ClientGuard<'_, S> {
    type Target = Client<S>;

    fn deref(&self) -> &Client<S> {
        &self.client
    }
}

impl<S: Syncable> DerefMut for ClientGuard<'_, S> {
    fn deref_mut(&mut self) -> &mut Client<S> {
        &mut self.client
    }
}

impl<S: Syncable> Drop for ClientGuard<'_, S> {
    fn drop(&mut self) {
        self.driver.flush(&mut self.client);
    }
}

impl<S: Syncable> fmt::Debug for Session<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

impl<S: Syncable> fmt::Debug for SessionBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}

impl<S: Syncable> fmt::Debug for ClientGuard<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientGuard").field("status", &self.status()).finish_non_exhaustive()
    }
}
