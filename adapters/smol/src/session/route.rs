//! The way from a client to its room: over a socket, or in memory to a room that it hosts.

use std::net::SocketAddr;

use fdsync_core::{Host, Instant, MAX_DATAGRAM, Name, RoomEvent};

use super::inbox::Inbox;
use crate::Heap;
use crate::peer::Peer;
use crate::socket::Socket;
use crate::system::{now, unix_secs};

pub(super) enum Route {
    Remote { socket: Socket, server: SocketAddr },
    Hosted(Box<Hosted>),
}

pub(super) struct Hosted {
    pub(super) host: Host<Peer, Heap>,
    /// None offline.
    pub(super) socket: Option<Socket>,
    pub(super) held_back: Option<Name>,
}

impl Route {
    pub(super) fn socket(&self) -> Option<&Socket> {
        match self {
            Self::Remote { socket, .. } => Some(socket),
            Self::Hosted(hosted) => hosted.socket.as_ref(),
        }
    }

    pub(super) fn host(&mut self) -> Option<&mut Host<Peer, Heap>> {
        match self {
            Self::Remote { .. } => None,
            Self::Hosted(hosted) => Some(&mut hosted.host),
        }
    }

    pub(super) fn deadline(&mut self) -> Option<Instant> {
        self.host()?.poll_timeout()
    }

    /// Reads the socket, runs a hosted room, and leaves what is for the client in `inbox`.
    pub(super) fn fetch(&mut self, inbox: &mut Inbox) {
        match self {
            // A server with several addresses may answer from another. The keys tell who it is.
            Self::Remote { socket, .. } => socket.receive(|_, datagram| inbox.push(datagram)),
            Self::Hosted(hosted) => hosted.run(inbox),
        }
    }

    /// Takes one of the client's datagrams to the room.
    pub(super) fn send(&mut self, datagram: &mut [u8], inbox: &mut Inbox) {
        match self {
            Self::Remote { socket, server } => socket.send(*server, datagram),
            Self::Hosted(hosted) => {
                if let Some(reply) =
                    hosted.host.handle_datagram(now(), unix_secs(), Peer::OwnClient, datagram)
                {
                    inbox.push(reply.as_bytes());
                }
                hosted.run(inbox);
            }
        }
    }
}

impl Hosted {
    fn run(&mut self, inbox: &mut Inbox) {
        let Self { host, socket, held_back } = self;
        if let Some(socket) = socket {
            socket.receive(|from, datagram| {
                let peer = Peer::Remote(from);
                if let Some(reply) = host.handle_datagram(now(), unix_secs(), peer, datagram) {
                    socket.send(from, reply.as_bytes());
                }
            });
        }
        let now = now();
        host.handle_timeout(now);
        while let Some(event) = host.poll_event() {
            // Holding back lasts for one connection.
            if let (RoomEvent::Admitted { .. }, Some(user)) = (event, &held_back) {
                host.hold_back(user);
            }
        }
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some((peer, len)) = host.poll_transmit(now, &mut buffer) {
            match peer {
                Peer::OwnClient => inbox.push(&buffer[..len]),
                Peer::Remote(to) => socket.iter().for_each(|via| via.send(to, &buffer[..len])),
            }
        }
    }
}
