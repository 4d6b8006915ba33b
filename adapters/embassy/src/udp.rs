//! A link over embassy-net.

use core::task::Poll;

use embassy_futures::poll_once;
use embassy_net::udp::{PacketMetadata, UdpSocket};
use embassy_net::{IpEndpoint, Stack};
use fdsync_core::{MAX_DATAGRAM, Memory as _, OutOfMemory};

use crate::log::log;
use crate::{Link, Memory};

/// Each way: a burst of a snapshot's pieces, or a tick's datagrams of a full room.
const QUEUED_BYTES: usize = 3 * MAX_DATAGRAM;
const QUEUED_DATAGRAMS: usize = 32;

/// A UDP socket with its queues. The stack's `Runner` must be running.
pub struct Udp(UdpSocket<'static>);

impl Udp {
    /// Listens on `port`, or on any free one for 0. It takes one of the stack's sockets.
    pub fn bind(
        memory: &mut Memory,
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
        Ok(Self(socket))
    }
}

impl Link for Udp {
    type Address = IpEndpoint;

    fn send(&mut self, to: &IpEndpoint, datagram: &[u8]) {
        match poll_once(self.0.send_to(datagram, *to)) {
            Poll::Ready(Ok(())) => {}
            Poll::Ready(Err(_)) => log!(warn, "udp: dropped a datagram with no valid address"),
            Poll::Pending => log!(debug, "udp: dropped a datagram, the queue is full"),
        }
    }

    async fn receive(&mut self, buffer: &mut [u8]) -> (usize, IpEndpoint) {
        loop {
            match self.0.recv_from(buffer).await {
                Ok((len, sender)) => return (len, sender.endpoint),
                Err(_) => log!(debug, "udp: dropped a datagram that is too long"),
            }
        }
    }
}
