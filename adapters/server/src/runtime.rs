//! What a driver supplies: its kind of address, and what a room needs while it runs.

use std::hash::Hash;
use std::io;
use std::net::SocketAddr;

use fdsync_core::Instant;

/// Where a datagram comes from, and where the answers to it go.
pub trait PeerAddress: Copy + Eq + Hash + Send + 'static {
    /// That of a referee, who reaches its room in memory. No datagram may arrive from it.
    const REFEREE: Self;

    /// Whom a limit per address counts, such as an IPv4 address or an IPv6 /64.
    fn subscriber(&self) -> impl Hash;

    /// Whom a limit on guests counts. They need no token, so it is all that one home has, such as an IPv6 /56.
    fn household(&self) -> impl Hash {
        self.subscriber()
    }

    /// Where other players could reach it with UDP, for a direct path.
    fn socket_addr(&self) -> Option<SocketAddr>;
}

/// The world outside a running [`RoomJob`](crate::RoomJob).
pub trait Runtime<A> {
    /// The time. It is also read before and after a game's code, to learn what that took.
    fn now(&self) -> Instant;

    /// Fresh random bytes, for keys.
    fn entropy(&mut self) -> io::Result<[u8; 32]>;

    /// Sends a datagram by the next [`flush`](Self::flush), or drops it.
    fn send(&mut self, to: A, datagram: &[u8]);

    /// Sends what waits. It is called before a referee simulates, and at the end of a job.
    fn flush(&mut self);
}
