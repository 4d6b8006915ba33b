//! The socket, the world and the disk of a session in a room whose host can change.

use std::net::SocketAddr;

use fdsync_core::{
    DatagramSource, Disconnect, MAX_DATAGRAM, Migration, MigrationConfig, Pacing, PeerAddr,
    RoomLocation, Syncable,
};

use super::authority::{AnyAuthority, AuthorityFactory};
use super::host_storage::HostStorage;
use super::inbox::Inbox;
use crate::system::{contain, entropy, now, unix_secs};
use crate::transport::{BATCH, HostSocket, Transport, any_address_for};
use crate::{Client, Error};

/// What a guest keeps until it knows whether its room migrates.
pub(super) struct GuestOptions {
    pub(super) config: MigrationConfig,
    /// One that was asked for by its address.
    pub(super) socket: Option<Box<dyn Transport>>,
    /// That is the client's own.
    pub(super) is_shared: bool,
    pub(super) new_authority: Option<AuthorityFactory>,
}

impl GuestOptions {
    pub(super) fn sharing(self, socket: impl Transport) -> Self {
        Self { socket: Some(Box::new(socket)), is_shared: true, ..self }
    }
}

pub(super) struct MigratingRoute {
    pub(super) migration: Migration,
    pub(super) socket: Box<dyn Transport>,
    new_authority: Option<AuthorityFactory>,
    /// That of the term in which the session holds the room. Nothing once it has failed.
    authority: Option<(u32, Option<Box<dyn AnyAuthority>>)>,
    pub(super) storage: Option<HostStorage>,
    error: Option<Error>,
}

impl MigratingRoute {
    pub(super) fn new(
        migration: Migration,
        socket: Box<dyn Transport>,
        new_authority: Option<AuthorityFactory>,
        storage: Option<HostStorage>,
    ) -> Self {
        Self { migration, socket, new_authority, authority: None, storage, error: None }
    }

    /// For a client that the room at `origin` has let in.
    pub(super) fn of_guest<S: Syncable>(
        client: &Client<S>,
        origin: SocketAddr,
        GuestOptions { mut config, socket, new_authority, .. }: GuestOptions,
    ) -> Result<Option<Self>, Error> {
        let socket = match socket {
            Some(socket) => socket,
            None => Box::new(HostSocket::bind(any_address_for(origin))?),
        };
        let is_world =
            client.settings().is_some_and(|it| matches!(it.pacing(), Pacing::StateSync { .. }));
        if let Some(own) = socket.local_addr().filter(|_| !is_world || new_authority.is_some()) {
            config = config.with_port(own.port());
        }
        let migration = Migration::guest(now(), client, origin, config, entropy()?);
        Ok(migration.map(|it| Self::new(it, socket, new_authority, None)))
    }

    pub(super) fn take_error(&mut self) -> Option<Error> {
        let unopened = self.migration.take_error().map(Error::from);
        unopened.or_else(|| self.error.take()).or_else(|| self.storage.as_mut()?.error.take())
    }

    /// Takes one of the client's datagrams to the room. Returns false if that is where it was joined.
    pub(super) fn send(&mut self, datagram: &mut [u8], inbox: &mut Inbox) -> bool {
        match self.migration.location() {
            RoomLocation::Origin => return false,
            RoomLocation::Peer(to) => send(&mut *self.socket, to, datagram),
            RoomLocation::Local => {
                self.migration.handle_datagram(now(), unix_secs(), PeerAddr::Local, datagram);
                self.run(inbox);
            }
        }
        true
    }

    pub(super) fn run(&mut self, inbox: &mut Inbox) {
        let Self { migration, socket, new_authority, authority, storage, error } = self;
        let mut buffer = [0; MAX_DATAGRAM];
        for _ in 0..BATCH {
            let Some((from, len)) = socket.receive(&mut buffer) else { break };
            let datagram = &mut buffer[..len];
            if DatagramSource::of(datagram) == DatagramSource::Peer
                || migration.handle_datagram(now(), unix_secs(), PeerAddr::Remote(from), datagram)
            {
                inbox.push_from(from, datagram);
            }
        }
        storage.iter_mut().for_each(|storage| storage.drive(migration));
        let now = now();
        migration.drive(now, |term, room| {
            // The game learns of its room through its client.
            while room.poll_event().is_some() {}
            let Some(new) = new_authority else { return };
            let mut failure = None;
            authority.take_if(|it| it.0 != term);
            let (_, world) = authority.get_or_insert_with(|| {
                (term, new(room.settings()).map_err(|cause| failure = Some(cause)).ok())
            });
            if let Some(Err(panic)) = world.as_mut().map(|it| contain(|| it.drive(now, room))) {
                (*world, failure) = (None, Some(Error::World(panic)));
            }
            if failure.is_some() {
                *error = failure;
                room.close_with(now, Disconnect::WorldFailed);
            }
        });
        authority.take_if(|_| migration.room().is_none());
        storage.iter_mut().for_each(|storage| storage.start_write(migration));
        while let Some((to, len)) = migration.poll_transmit(now, &mut buffer) {
            match to {
                PeerAddr::Local => inbox.push(&buffer[..len]),
                PeerAddr::Remote(to) => send(&mut **socket, to, &buffer[..len]),
            }
        }
    }
}

/// Rosters have IPv4 addresses as such, and a socket on `[::]` reaches those only when mapped.
fn send(socket: &mut dyn Transport, to: SocketAddr, datagram: &[u8]) {
    let to = match (to, socket.local_addr()) {
        (SocketAddr::V4(to), Some(SocketAddr::V6(_))) => {
            (to.ip().to_ipv6_mapped(), to.port()).into()
        }
        _ => to,
    };
    socket.send(to, datagram);
}
