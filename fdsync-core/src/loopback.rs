//! The path in memory between a [`Host`] and the client that plays beside it.

use core::hash::Hash;

use crate::ids::Name;
use crate::link::gate::Reply;
use crate::memory::Memory;
use crate::room::Host;
use crate::time::Instant;

/// Where a member of a hosted room is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PeerAddr<A> {
    /// In the room's own process, behind its [`Loopback`].
    Local,
    /// At this address of the network.
    Remote(A),
}

impl<A: Copy> PeerAddr<A> {
    /// Its address, unless it is local.
    pub fn remote(&self) -> Option<A> {
        if let Self::Remote(address) = self { Some(*address) } else { None }
    }
}

/// Connects a [`Host`] to a client in the same process, and sorts its datagrams from the guests'.
///
/// It holds neither of the two, so that a room can run while the game has borrowed its client.
/// Give the guests' datagrams to the host itself, as from [`PeerAddr::Remote`]. The
/// [crate's example](crate#driving-a-state-machine) shows the loop.
#[derive(Default)]
pub struct Loopback {
    held_back: Option<Name>,
    /// The answer to the client's handshake, until it is polled.
    reply: Option<Reply>,
}

impl Loopback {
    /// One whose client has the advantage of no latency.
    pub const fn new() -> Self {
        Self { held_back: None, reply: None }
    }

    /// One whose client joins as `user`, and is [held back](crate::Room::hold_back) by the guests'
    /// latency.
    pub const fn holding_back(user: Name) -> Self {
        Self { held_back: Some(user), reply: None }
    }

    /// Takes a datagram of the local client to the host.
    pub fn send<A: Clone + PartialEq + Hash, M: Memory>(
        &mut self,
        host: &mut Host<PeerAddr<A>, M>,
        now: Instant,
        unix_secs: Option<u64>,
        datagram: &mut [u8],
    ) {
        if let Some(reply) = host.handle_datagram(now, unix_secs, PeerAddr::Local, datagram) {
            self.reply = Some(reply);
        }
        // Holding back lasts for one connection, and this datagram may have opened another.
        if let Some(user) = &self.held_back {
            host.hold_back(user);
        }
    }

    /// Writes the next datagram for the local client, and returns its length. Those for guests
    /// that come before it go to `send_remote`. `buffer` must hold
    /// [`MAX_DATAGRAM`](crate::MAX_DATAGRAM) bytes.
    pub fn poll_receive<A: Clone + PartialEq + Hash, M: Memory>(
        &mut self,
        host: &mut Host<PeerAddr<A>, M>,
        now: Instant,
        buffer: &mut [u8],
        mut send_remote: impl FnMut(A, &[u8]),
    ) -> Option<usize> {
        if let Some(reply) = self.reply.take()
            && let Some(place) = buffer.get_mut(..reply.as_bytes().len())
        {
            place.copy_from_slice(reply.as_bytes());
            return Some(place.len());
        }
        loop {
            match host.poll_transmit(now, buffer)? {
                (PeerAddr::Local, len) => return Some(len),
                (PeerAddr::Remote(to), len) => send_remote(to, buffer.get(..len)?),
            }
        }
    }

    /// The host's next deadline, or a past one while a datagram waits here.
    pub fn poll_timeout<A: Clone + PartialEq + Hash, M: Memory>(
        &self,
        host: &Host<PeerAddr<A>, M>,
    ) -> Option<Instant> {
        if self.reply.is_some() { Some(Instant::ZERO) } else { host.poll_timeout() }
    }
}

impl core::fmt::Debug for Loopback {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Loopback").field("held_back", &self.held_back).finish_non_exhaustive()
    }
}
