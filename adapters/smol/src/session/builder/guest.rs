//! The ways in through a lobby service.

use fdsync_core::lobby::{GameId, Guest, RoomOptions, RoomRequest};
use fdsync_core::{Key, LobbyError, MAX_SHOWN_NAME, RoomSettings, Syncable, Token};

use super::SessionBuilder;
use crate::guests::{GuestLink, guest_identity};
use crate::session::Session;
use crate::session::guest::SessionGuest;
use crate::session::route::Route;
use crate::transport::Transport;
use crate::{Client, Error, generate_key};

impl<S: Syncable> SessionBuilder<S> {
    /// Who a guest is: any [new key](crate::generate_key), kept for as long as their seats and objects
    /// are to be theirs. By default it is the [one that this device keeps](guest_identity) for their name.
    pub fn with_identity(mut self, identity: Key) -> Self {
        self.identity = Some(identity);
        self
    }
}

/// Each of these returns at once, even with a host name to look up. [`Session::code`] has the room's
/// code once the server has answered, and a refusal comes as
/// [`Disconnected`](fdsync_core::Event::Disconnected).
impl<S: Syncable> SessionBuilder<S>
where
    Client<S>: Send,
{
    /// Opens a room on a server with a lobby service, and joins it as its owner. `server` is
    /// `HOST:PORT#KEY` as `fdsync serve --open` prints it, or a `wss://` URL. `name` is what the
    /// other players see.
    pub fn create_room(
        self,
        server: &str,
        name: &str,
        options: impl Into<RoomOptions>,
    ) -> Result<Session<S>, Error> {
        self.ask(server, name, RoomRequest::Create(options.into()))
    }

    /// As [`create_room`](Self::create_room), for a room that runs in this process. Others reach it
    /// through the server, or directly if the settings [allow that](RoomSettings::with_direct_paths).
    pub fn host_room(
        mut self,
        server: &str,
        name: &str,
        options: impl Into<RoomOptions>,
    ) -> Result<Session<S>, Error> {
        let options = options.into();
        let (settings, link) =
            (*options.settings(), self.open_link(server, name, RoomRequest::Host(options))?);
        let grant = link.lock().guest.own_grant(settings);
        named(self.host_over(link, &generate_key()?, &grant)?, name)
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

    fn open_link(
        &mut self,
        server: &str,
        name: &str,
        request: RoomRequest,
    ) -> Result<GuestLink, Error> {
        // Before a file is made for it.
        let name = name.trim();
        if !(1..=MAX_SHOWN_NAME).contains(&name.len()) || name.contains(char::is_control) {
            return Err(LobbyError::BadName.into());
        }
        let identity = self.identity.take().map_or_else(|| guest_identity(name), Ok)?;
        let link = GuestLink::open(server, (identity, GameId::of::<S>(&self.assets)), request)?;
        self.guest = Some(SessionGuest {
            link: link.clone(),
            may_go_direct: self.client.allows_direct_paths(),
        });
        Ok(link)
    }

    fn ask(mut self, server: &str, name: &str, request: RoomRequest) -> Result<Session<S>, Error> {
        let link = self.open_link(server, name, request)?;
        let options = self.guest_options()?.sharing(link.clone());
        self.client = self.client.with_reliable_transport(link.is_reliable());
        named(self.start(Route::remote(link, Guest::ROOM, Some(options)), Token::PENDING)?, name)
    }
}

fn named<S: Syncable>(mut session: Session<S>, name: &str) -> Result<Session<S>, Error> {
    session.client().set_name(name)?;
    Ok(session)
}
