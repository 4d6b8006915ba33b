//! Three [`Transport`](fdsync_smol::Transport)s over other crates, each for a client or a server.
//!
//! They are examples to start from. One that faces the internet must also limit its peers, and
//! forget those that have gone.

mod enet;
mod kcp;
mod quic;

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::task::Context;
use std::time::Duration;

use smol::stream::StreamExt;
use smol::{Async, Timer};

pub use self::enet::Enet;
pub use self::kcp::Kcp;
pub use self::quic::Quic;

/// Wakes a task for a library that wants to be run on each arrival, and every 10 ms besides.
struct Pacemaker {
    socket: Async<UdpSocket>,
    timer: Timer,
}

impl Pacemaker {
    /// Also gives the library its handle on the socket, which does not block.
    fn bind(address: SocketAddr) -> io::Result<(Self, UdpSocket)> {
        let socket = Async::<UdpSocket>::bind(address)?;
        let handle = socket.get_ref().try_clone()?;
        Ok((Self { socket, timer: Timer::interval(Duration::from_millis(10)) }, handle))
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        if self.socket.poll_readable(task).is_ready() || self.timer.poll_next(task).is_ready() {
            task.waker().wake_by_ref();
        }
    }

    fn local_addr(&self) -> Option<SocketAddr> {
        self.socket.get_ref().local_addr().ok()
    }
}

/// Nothing if the datagram is too long to be one of ours.
fn copy(datagram: &[u8], buffer: &mut [u8]) -> Option<usize> {
    buffer.get_mut(..datagram.len())?.copy_from_slice(datagram);
    Some(datagram.len())
}
