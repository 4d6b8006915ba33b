//! Who is at the other end of a room's connection.

use std::net::SocketAddr;

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Peer {
    /// A hosting player or a referee, in the room's own process.
    OwnClient,
    Remote(Via, SocketAddr),
}

/// Which transport reaches a peer.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Via {
    /// A server's UDP socket, or the one transport of a host.
    Main,
    /// The one that was added to a server after so many others.
    Added(u32),
}
