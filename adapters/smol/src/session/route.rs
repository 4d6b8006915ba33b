//! The way from a client to its room: over a transport, or in memory to a room that it hosts.

use std::net::SocketAddr;
use std::task::{Context, Waker};

use fdsync_core::{
    DatagramSource, Disconnect, Grant, Heap, Host, Instant, Key, Loopback, MAX_DATAGRAM, PeerAddr,
    Room, Syncable, Token,
};

use super::authority::AnyAuthority;
use super::host_storage::HostStorage;
use super::inbox::Inbox;
use super::migrating::{GuestOptions, MigratingRoute};
use crate::system::{contain, entropy, now, unix_secs};
use crate::transport::{BATCH, Transport};
use crate::{Client, Error};

pub(super) type SessionHost = Host<PeerAddr<SocketAddr>, Heap>;

pub(super) type SessionRoom = Room<PeerAddr<SocketAddr>, Heap>;

pub(super) enum Route {
    Remote(RemoteRoom),
    Hosted(Box<HostedRoom>),
    /// It has opened a room that migrates, which it may no longer hold.
    Founded(Box<MigratingRoute>),
}

pub(super) struct RemoteRoom {
    transport: Box<dyn Transport>,
    server: SocketAddr,
    /// Which of the server's addresses has answered.
    answered: SocketAddr,
    /// The one becomes the other if the room turns out to migrate.
    options: Option<Box<GuestOptions>>,
    migrating: Option<Box<MigratingRoute>>,
    /// That reads the same transport.
    is_shared: bool,
    /// The client has been given its addresses on this connection.
    is_direct: bool,
    error: Option<Error>,
}

pub(super) struct HostedRoom {
    pub(super) host: SessionHost,
    pub(super) key: Key,
    pub(super) loopback: Loopback,
    /// None offline.
    pub(super) transport: Option<Box<dyn Transport>>,
    pub(super) authority: Option<Box<dyn AnyAuthority>>,
    pub(super) world_error: Option<Error>,
    pub(super) storage: Option<HostStorage>,
}

impl Route {
    /// Without `options` it does not follow a room that migrates.
    pub(super) fn remote(
        transport: impl Transport,
        server: SocketAddr,
        options: Option<GuestOptions>,
    ) -> Self {
        let (transport, options) = (Box::new(transport), options.map(Box::new));
        Self::Remote(RemoteRoom {
            transport,
            server,
            answered: server,
            is_shared: options.as_ref().is_some_and(|it| it.is_shared),
            is_direct: false,
            options,
            migrating: None,
            error: None,
        })
    }

    /// The one that the session began with.
    pub(super) fn transport(&mut self) -> Option<&mut dyn Transport> {
        match self {
            Self::Remote(remote) => Some(remote.transport.as_mut()),
            Self::Hosted(hosted) => hosted.transport.as_deref_mut(),
            Self::Founded(route) => Some(route.socket.as_mut()),
        }
    }

    pub(super) fn migrating(&mut self) -> Option<&mut MigratingRoute> {
        match self {
            Self::Remote(remote) => remote.migrating.as_deref_mut(),
            Self::Hosted(_) => None,
            Self::Founded(route) => Some(route),
        }
    }

    pub(super) fn host(&mut self) -> Option<&mut SessionRoom> {
        match self {
            Self::Hosted(hosted) => Some(&mut hosted.host),
            _ => self.migrating()?.migration.room(),
        }
    }

    /// For a newcomer to the room that it hosts.
    pub(super) fn issue_token(&mut self, grant: &Grant) -> Option<Token> {
        match self {
            Self::Hosted(hosted) => hosted.key.mint(grant, entropy().ok()?).ok(),
            _ => self.migrating()?.migration.issue_token(now(), grant),
        }
    }

    pub(super) fn local_addr(&mut self) -> Option<SocketAddr> {
        let migrating = self.migrating().and_then(|it| it.socket.local_addr());
        migrating.or_else(|| self.transport()?.local_addr())
    }

    pub(super) fn host_addr(&mut self) -> Option<SocketAddr> {
        match (self.migrating().map(|it| it.migration.holder_address()), &*self) {
            (Some(Some(address)), _) => Some(address),
            (None, Self::Remote(remote)) => Some(remote.answered),
            _ => self.local_addr(),
        }
    }

    pub(super) fn take_error(&mut self) -> Option<Error> {
        let own = match self {
            Self::Remote(remote) => remote.error.take(),
            Self::Hosted(hosted) => {
                hosted.world_error.take().or_else(|| hosted.storage.as_mut()?.error.take())
            }
            Self::Founded(_) => None,
        };
        own.or_else(|| self.migrating()?.take_error())
    }

    /// Whether nobody else waits for a session that has left.
    pub(super) fn is_deserted(&mut self) -> bool {
        match self {
            Self::Hosted(hosted) => hosted.host.is_deserted(),
            _ => self.migrating().is_none_or(|it| it.migration.is_done()),
        }
    }

    /// Whether a hosted room has nothing left for its storage.
    pub(super) fn is_stored(&mut self) -> bool {
        match self {
            Self::Remote(_) => true,
            Self::Hosted(hosted) => {
                hosted.storage.as_ref().is_none_or(|storage| storage.is_done(&mut hosted.host))
            }
            Self::Founded(route) => route.storage.as_ref().is_none_or(|it| !it.disk.is_busy()),
        }
    }

    pub(super) fn wake_when_stored(&self, waker: &Waker) {
        let storage = match self {
            Self::Remote(_) => &None,
            Self::Hosted(hosted) => &hosted.storage,
            Self::Founded(route) => &route.storage,
        };
        storage.iter().for_each(|storage| storage.disk.wake_on_result(waker));
    }

    pub(super) fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        self.transport().into_iter().for_each(|transport| transport.wake_when_ready(task));
        if let Self::Remote(RemoteRoom { migrating: Some(route), .. }) = self {
            route.socket.wake_when_ready(task);
        }
    }

    pub(super) fn deadline(&mut self) -> Option<Instant> {
        match self {
            Self::Hosted(hosted) => hosted.host.poll_timeout(),
            _ => self.migrating()?.migration.poll_timeout(),
        }
    }

    /// Reads the transport, runs a hosted room, and leaves what is for the client in `inbox`.
    pub(super) fn fetch(&mut self, inbox: &mut Inbox) {
        match self {
            // A server with several addresses may answer from another. The keys tell who it is.
            Self::Remote(remote) => {
                let mut buffer = [0; MAX_DATAGRAM];
                for _ in (0..BATCH).filter(|_| !remote.is_shared || remote.migrating.is_none()) {
                    let Some((from, len)) = remote.transport.receive(&mut buffer) else { break };
                    if DatagramSource::of(&buffer[..len]) == DatagramSource::Room {
                        remote.answered = from;
                    }
                    inbox.push_from(from, &buffer[..len]);
                }
                remote.migrating.iter_mut().for_each(|route| route.run(inbox));
            }
            Self::Hosted(hosted) => hosted.run(inbox),
            Self::Founded(route) => route.run(inbox),
        }
    }

    /// Has the client follow a room that migrates.
    pub(super) fn steer<S: Syncable>(&mut self, client: &mut Client<S>) {
        if let Self::Remote(remote) = self
            && let Some(options) = remote.options.take_if(|_| client.room_migrates())
        {
            match MigratingRoute::of_guest(client, remote.answered, *options) {
                Ok(route) => remote.migrating = route.map(Box::new),
                Err(error) => remote.error = Some(error),
            }
        }
        self.migrating().into_iter().for_each(|it| it.migration.steer(now(), client));
    }

    /// Opens the client's direct paths if its room has them, and sends what it has for those.
    pub(super) fn serve_peers<S: Syncable>(&mut self, client: &mut Client<S>, buffer: &mut [u8]) {
        let Self::Remote(RemoteRoom { transport, is_direct, .. }) = self else { return };
        // On each connection, since the machine may be on another network by then.
        if !std::mem::replace(is_direct, client.takes_direct_paths()) && *is_direct {
            transport.open_direct().inspect(|own| client.open_direct_paths(own));
        }
        while let Some((to, len)) = client.poll_direct(now(), buffer) {
            transport.send_direct(to, &buffer[..len]);
        }
    }

    /// Takes one of the client's datagrams to the room.
    pub(super) fn send(&mut self, datagram: &mut [u8], inbox: &mut Inbox) {
        if self.migrating().is_some_and(|it| it.send(datagram, inbox)) {
            return;
        }
        match self {
            Self::Remote(remote) => remote.transport.send(remote.server, datagram),
            Self::Hosted(hosted) => {
                hosted.loopback.send(&mut hosted.host, now(), unix_secs(), datagram);
                hosted.run(inbox);
            }
            Self::Founded(_) => {}
        }
    }
}

impl HostedRoom {
    fn run(&mut self, inbox: &mut Inbox) {
        let Self { host, loopback, transport, authority, world_error, storage, .. } = self;
        let mut buffer = [0; MAX_DATAGRAM];
        if let Some(transport) = transport {
            for _ in 0..BATCH {
                let Some((from, len)) = transport.receive(&mut buffer) else { break };
                let (peer, datagram) = (PeerAddr::Remote(from), &mut buffer[..len]);
                if let Some(reply) = host.handle_datagram(now(), unix_secs(), peer, datagram) {
                    transport.send(from, reply.as_bytes());
                }
            }
        }
        let now = now();
        host.handle_timeout(now);
        if let Some(Err(panic)) = authority.as_mut().map(|it| contain(|| it.drive(now, host))) {
            (*authority, *world_error) = (None, Some(Error::World(panic)));
            host.close_with(now, Disconnect::WorldFailed);
        }
        storage.iter_mut().for_each(|storage| storage.drive(&mut **host));
        // The game learns of its room through its client.
        while host.poll_event().is_some() {}
        let mut send = |to, bytes: &[u8]| transport.iter_mut().for_each(|via| via.send(to, bytes));
        while let Some(len) = loopback.poll_receive(host, now, &mut buffer, &mut send) {
            inbox.push(&buffer[..len]);
        }
    }
}
