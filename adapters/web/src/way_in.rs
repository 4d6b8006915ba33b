//! What a guest has between its client and its socket.

use fdsync_core::lobby::{Guest, RoomCode};
use fdsync_core::{Instant, MAX_DATAGRAM, Status, Syncable};

use crate::Client;
use crate::socket::Socket;

/// Whether a client is out and has delivered all. One that waits for its token has no deadline either.
pub(crate) fn is_over<S: Syncable>(client: &Client<S>) -> bool {
    matches!(client.status(), Status::Disconnected(_)) && client.poll_timeout().is_none()
}

/// A trait, so that a page with no guests links none of the lobby's code.
pub(crate) trait WayIn<S: Syncable> {
    /// Returns what of a datagram is for the client.
    fn unwrap<'a>(&mut self, now: Instant, datagram: &'a mut [u8]) -> Option<&'a [u8]>;

    /// Writes one of the client's datagrams for the socket, and returns its length.
    fn wrap(&mut self, datagram: &[u8], buffer: &mut [u8]) -> Option<usize>;

    /// Steers the client, if that is at hand, and sends what it has to say of its own.
    fn drive(&mut self, now: Instant, client: Option<&mut Client<S>>, socket: &mut Socket);

    fn code(&self) -> Option<RoomCode>;
}

impl<S: Syncable> WayIn<S> for Guest {
    fn unwrap<'a>(&mut self, now: Instant, datagram: &'a mut [u8]) -> Option<&'a [u8]> {
        Some(self.handle_datagram(now, Self::ROOM, datagram)?.1)
    }

    fn wrap(&mut self, datagram: &[u8], buffer: &mut [u8]) -> Option<usize> {
        Some(Guest::wrap(self, Self::ROOM, datagram, buffer)?.1)
    }

    fn drive(&mut self, now: Instant, client: Option<&mut Client<S>>, socket: &mut Socket) {
        if let Some(client) = client {
            self.steer(now, client);
            if is_over(client) {
                self.leave();
            }
        }
        let mut buffer = [0; MAX_DATAGRAM];
        while let Some((_, len)) = self.poll_transmit(now, &mut buffer) {
            socket.send(&buffer[..len]);
        }
    }

    fn code(&self) -> Option<RoomCode> {
        Guest::code(self).cloned()
    }
}
