//! KCP in its fast mode: a reliable, ordered stream of messages.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::task::Context;

use fdsync_smol::{Transport, now};

use crate::{Pacemaker, copy};

/// With so many segments unacknowledged, a datagram would be stale by the time it arrived.
const MAX_UNACKNOWLEDGED: usize = 64;

/// One KCP conversation with each peer.
pub struct Kcp {
    pacemaker: Pacemaker,
    socket: Arc<UdpSocket>,
    peers: HashMap<SocketAddr, kcp::Kcp<Output>>,
}

struct Output(Arc<UdpSocket>, SocketAddr);

impl Write for Output {
    fn write(&mut self, packet: &[u8]) -> io::Result<usize> {
        // KCP makes up for one that fails.
        Ok(self.0.send_to(packet, self.1).unwrap_or(packet.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Kcp {
    /// Opens its UDP socket.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let (pacemaker, socket) = Pacemaker::bind(address)?;
        Ok(Self { pacemaker, socket: socket.into(), peers: HashMap::new() })
    }

    fn peer(&mut self, address: SocketAddr) -> &mut kcp::Kcp<Output> {
        self.peers.entry(address).or_insert_with(|| {
            let mut peer = kcp::Kcp::new(1, Output(Arc::clone(&self.socket), address));
            peer.set_nodelay(true, 10, 2, true);
            peer
        })
    }
}

fn now_ms() -> u32 {
    (now().as_micros() / 1_000) as u32
}

impl Transport for Kcp {
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        let mut bytes = [0; 2048];
        while let Ok((len, from)) = self.socket.recv_from(&mut bytes) {
            let _ = self.peer(from).input(&bytes[..len]);
        }
        self.peers.iter_mut().find_map(|(&from, peer)| {
            peer.update(now_ms()).ok()?;
            let len = peer.recv(&mut bytes).ok()?;
            Some((from, copy(&bytes[..len], buffer)?))
        })
    }

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        let peer = self.peer(to);
        if peer.wait_snd() < MAX_UNACKNOWLEDGED {
            let _ = peer.update(now_ms()).and(peer.send(datagram)).and(peer.flush());
        }
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        self.pacemaker.wake_when_ready(task);
    }

    fn is_reliable(&self) -> bool {
        true
    }

    fn local_addr(&self) -> Option<SocketAddr> {
        self.pacemaker.local_addr()
    }
}
