//! A server's UDP socket and its other transports, which any of its threads can send on.

use std::hash::Hash;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Context;

use fdsync_core::Applicant;
use fdsync_server::{PeerAddress, ServerStats};

use crate::limits::{household_of, subscriber_of};
use crate::system::lock;
use crate::transport::{Batch, Ends, ListenSocket, Transport};

/// Which of a server's transports.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Via {
    Udp,
    /// The one that was added after so many others.
    Added(u32),
}

/// Who is at the other end of a connection to a server.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ServerPeer {
    Referee,
    Remote(Via, Ends),
}

impl PeerAddress for ServerPeer {
    const REFEREE: Self = Self::Referee;

    fn subscriber(&self) -> impl Hash {
        if let Self::Remote(_, ends) = self { Some(subscriber_of(ends.peer)) } else { None }
    }

    fn household(&self) -> impl Hash {
        if let Self::Remote(_, ends) = self { Some(household_of(ends.peer)) } else { None }
    }

    fn socket_addr(&self) -> Option<SocketAddr> {
        if let Self::Remote(Via::Udp, ends) = self { Some(ends.peer) } else { None }
    }
}

pub(super) struct Transports {
    /// Apart from the others, since threads can send on it without a lock.
    pub(super) socket: ListenSocket,
    /// Each with the longest datagram that it carries.
    transports: Mutex<Vec<(Box<dyn Transport>, usize)>>,
    datagrams_sent: AtomicU64,
    bytes_sent: AtomicU64,
    /// The last count that could be read.
    overflows: AtomicU64,
}

impl Transports {
    pub(super) fn new(socket: ListenSocket) -> Self {
        let (transports, datagrams_sent, bytes_sent, overflows) = Default::default();
        Self { socket, transports, datagrams_sent, bytes_sent, overflows }
    }

    pub(super) fn local_addr(&self) -> SocketAddr {
        self.socket.address()
    }

    pub(super) fn add(&self, transport: Box<dyn Transport>, max_datagram: usize) {
        lock(&self.transports).push((transport, max_datagram));
    }

    pub(super) fn vias(&self) -> impl Iterator<Item = Via> + use<> {
        let added = lock(&self.transports).len() as u32;
        [Via::Udp].into_iter().chain((0..added).map(Via::Added))
    }

    /// Fills `batch`, and returns what tells an applicant's room what that transport is like.
    pub(super) fn receive(
        &self,
        via: Via,
        batch: &mut Batch,
    ) -> impl Fn(Applicant) -> Applicant + use<> {
        let traits = match via {
            Via::Udp => {
                batch.fill(&self.socket);
                None
            }
            Via::Added(index) => {
                let (transport, max_datagram) = &mut lock(&self.transports)[index as usize];
                batch.fill_with(|buffer| {
                    transport.receive(buffer).map(|(from, len)| (from.into(), len))
                });
                Some((transport.is_reliable(), *max_datagram))
            }
        };
        move |applicant| match traits {
            Some((is_reliable, max_datagram)) => {
                applicant.with_reliable_transport(is_reliable).with_max_datagram(max_datagram)
            }
            None => applicant,
        }
    }

    /// UDP waits in `outgoing` until that is flushed.
    pub(super) fn send(&self, outgoing: &mut Batch, to: ServerPeer, datagram: &[u8]) {
        let ServerPeer::Remote(via, ends) = to else { return };
        self.datagrams_sent.fetch_add(1, Relaxed);
        self.bytes_sent.fetch_add(datagram.len() as u64, Relaxed);
        match via {
            Via::Udp => outgoing.push(&self.socket, ends, datagram),
            Via::Added(index) => lock(&self.transports)[index as usize].0.send(ends.peer, datagram),
        }
    }

    pub(super) fn wake_on_arrival(&self, task: &mut Context<'_>) {
        self.socket.wake_when_readable(task);
        lock(&self.transports).iter_mut().for_each(|(it, _)| it.wake_when_ready(task));
    }

    /// Fills in what only the sockets know.
    pub(super) fn complete(&self, stats: &mut ServerStats) {
        let overflows = self.socket.overflows().unwrap_or(0);
        stats.datagrams_overflowed = self.overflows.fetch_max(overflows, Relaxed).max(overflows);
        stats.datagrams_sent = self.datagrams_sent.load(Relaxed);
        stats.bytes_sent = self.bytes_sent.load(Relaxed);
        stats.is_full |= lock(&self.transports).iter().any(|(transport, _)| transport.is_full());
    }
}
