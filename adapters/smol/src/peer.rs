//! Who is at the other end of a room's connection.

use std::net::SocketAddr;

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Peer {
    /// A hosting player or a referee, in the room's own process.
    OwnClient,
    Remote(SocketAddr),
}
