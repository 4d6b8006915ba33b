//! A link over embassy-net.

use core::fmt;
use core::task::Poll;

use embassy_futures::poll_once;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use embassy_net::{IpEndpoint, Stack};
use embassy_time::{Duration, Instant};
use fdsync_core::{MAX_DATAGRAM, Memory as _, OutOfMemory};

use crate::log::log;
use crate::{Link, StaticMemory};

/// Each way: a burst of a snapshot's pieces, or a tick's datagrams of a full room.
const QUEUED_BYTES: usize = 3 * MAX_DATAGRAM;
const QUEUED_DATAGRAMS: usize = 32;
/// Under the second after which the stack asks for an absent neighbour again, and waits another.
const STUCK_AFTER: Duration = Duration::from_millis(700);

/// A UDP socket with its queues. The stack's `Runner` must be running.
pub struct Udp {
    socket: UdpSocket<'static>,
    /// When the queue of datagrams to send was last seen empty.
    emptied_at: Instant,
}

impl Udp {
    /// Listens on `port`, or on any free one for 0. It takes one of the stack's sockets, and
    /// embassy-net panics if its `StackResources` have none left.
    pub fn bind(
        memory: &mut StaticMemory,
        stack: Stack<'static>,
        port: u16,
    ) -> Result<Self, OutOfMemory> {
        let mut socket = UdpSocket::new(
            stack,
            memory.table(QUEUED_DATAGRAMS, || PacketMetadata::EMPTY)?,
            memory.bytes(QUEUED_BYTES)?,
            memory.table(QUEUED_DATAGRAMS, || PacketMetadata::EMPTY)?,
            memory.bytes(QUEUED_BYTES)?,
        );
        let is_bound = socket.bind(port).is_ok();
        assert!(is_bound, "a new socket takes any port");
        Ok(Self { socket, emptied_at: Instant::now() })
    }

    /// The stack keeps a datagram for an absent neighbour at the head of the queue for ever, and
    /// only closing the socket takes it out.
    fn unblock(&mut self) {
        let now = Instant::now();
        if poll_once(self.socket.flush()).is_ready() {
            self.emptied_at = now;
        } else if now - self.emptied_at >= STUCK_AFTER {
            log!(warn, "udp: dropped the queue, which did not move");
            let own = self.socket.endpoint();
            self.socket.close();
            // It had this port a moment ago.
            let _ = self.socket.bind(own);
            self.emptied_at = now;
        }
    }
}

impl Link for Udp {
    type Address = IpEndpoint;

    fn send(&mut self, to: &IpEndpoint, datagram: &[u8]) {
        self.unblock();
        match poll_once(self.socket.send_to(datagram, *to)) {
            Poll::Ready(Ok(())) => {}
            Poll::Ready(Err(_)) => log!(warn, "udp: dropped a datagram with no valid address"),
            Poll::Pending => log!(debug, "udp: dropped a datagram, the queue is full"),
        }
    }

    async fn receive(&mut self, buffer: &mut [u8]) -> (usize, IpEndpoint) {
        loop {
            match self.socket.recv_from(buffer).await {
                Ok((len, sender)) => return (len, sender.endpoint),
                Err(_) => log!(debug, "udp: dropped a datagram that is too long"),
            }
        }
    }
}

impl fmt::Debug for Udp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Udp").field("port", &self.socket.endpoint().port).finish_non_exhaustive()
    }
}
