//! The options of a room whose host can change, and the ways into one.

use std::net::SocketAddr;

use fdsync_core::{Grant, Key, Migration, MigrationConfig, Rollback, Syncable};

use super::SessionBuilder;
use crate::session::Session;
use crate::session::migrating::{GuestOptions, MigratingRoute};
use crate::session::route::Route;
use crate::system::{entropy, now};
use crate::transport::{HostSocket, ToAddresses, Transport};
use crate::{Client, Error};

#[derive(Default)]
pub(super) struct MigrationOptions {
    pub(super) is_on: bool,
    listen: Option<SocketAddr>,
    advertised: Option<SocketAddr>,
    key: Option<Key>,
    /// The stored form of the store that a new room begins with.
    store: Vec<u8>,
}

impl<S: Syncable> SessionBuilder<S> {
    /// Whether a guest takes a hosted room over when this session is dropped or dies. By default
    /// the room ends with it. Guests who [`connect`](Self::connect) need no setting, and those of a
    /// world only [`with_authority`](Self::with_authority).
    pub fn with_migration(mut self, migrates: bool) -> Self {
        self.migration.is_on = migrates;
        self
    }

    /// Where a guest listens in a room that migrates, and so where it would host that. By default
    /// it takes any free port.
    pub fn with_listen_addr(mut self, address: SocketAddr) -> Self {
        self.migration.listen = Some(address);
        self
    }

    /// Where the other players of a room that migrates reach this session, as through a forwarded
    /// port or a proxy. By default they try where the host sees its datagrams come from.
    pub fn with_advertised_addr(mut self, address: SocketAddr) -> Self {
        self.migration.advertised = Some(address);
        self
    }

    fn migration_config(&mut self) -> MigrationConfig {
        MigrationConfig::new()
            .with_room_config(self.room)
            .with_key(self.migration.key.take())
            .with_advertised(self.migration.advertised)
            .with_hold_back(self.holds_back)
            .with_listed(self.is_listed)
    }

    pub(super) fn guest_options(&mut self) -> Result<GuestOptions, Error> {
        let socket = self.migration.listen.map(HostSocket::bind).transpose()?;
        Ok(GuestOptions {
            config: self.migration_config(),
            socket: socket.map(|it| Box::new(it) as _),
            is_shared: false,
            new_authority: self.new_authority.take(),
        })
    }

    pub(super) fn open_migrating(
        &mut self,
        socket: Box<dyn Transport>,
        key: &Key,
        grant: &Grant,
    ) -> Result<Route, Error> {
        let (stored, storage) = self.load_store(grant.room(), grant.settings())?;
        let stored =
            if stored.is_empty() { std::mem::take(&mut self.migration.store) } else { stored };
        let config = self.migration_config().with_disk(storage.is_some());
        let config = config.with_port(socket.local_addr().map_or(0, |it| it.port()));
        let config = config.with_max_datagram(socket.max_datagram());
        let migration =
            Migration::host::<S>(now(), &self.assets, (key, grant), &stored, config, entropy()?)?;
        let route = MigratingRoute::new(migration, socket, self.new_authority.take(), storage);
        Ok(Route::Founded(Box::new(route)))
    }
}

impl<S: Syncable> SessionBuilder<S>
where
    Client<S>: Send,
{
    /// As [`connect`](Self::connect), for one who has the room's key, such as a host who comes back
    /// as a guest. Its token is the one that [`host`](Self::host) makes of the same grant, so a
    /// successor without the key knows it. If this session succeeds, newcomers still get in.
    pub fn connect_with_key(
        mut self,
        server: impl ToAddresses,
        key: &Key,
        grant: &Grant,
    ) -> Result<Session<S>, Error> {
        self.migration.key = Some(key.clone());
        self.connect(server, Migration::own_token(key, grant)?)
    }
}

impl<S: Rollback<State: Clone>> SessionBuilder<S>
where
    Client<S>: Send,
{
    /// As [`host`](Self::host) with migration, for a guest who has had
    /// [`HostLost`](fdsync_core::Event::HostLost). The new room has the store and the seat that
    /// `old` has, and its first match [starts from](Client::start_from) `old`'s confirmed state.
    ///
    /// If [storage](Self::with_storage) has a room of the grant's name, that store counts instead.
    pub fn host_from(
        mut self,
        old: &mut Session<S>,
        listen: impl ToAddresses,
        key: &Key,
        grant: &Grant,
    ) -> Result<Session<S>, Error> {
        let replica = |route: &mut Route| Some(route.migrating()?.migration.stored_store().into());
        self.migration.store = old.driver.with_route(replica).unwrap_or_default();
        let seat = old.client().seat();
        let grant = seat.map_or_else(|| grant.clone(), |seat| grant.clone().with_seat(seat));
        let mut session = self.with_migration(true).host(listen, key, &grant)?;
        if let Some(state) = old.client().confirmed_state() {
            session.client().start_from(state.clone());
        }
        Ok(session)
    }
}
