//! ENet's unreliable, unsequenced packets, as a game that already has an ENet host would use them.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::task::Context;

use fdsync_smol::Transport;
use rusty_enet::{Event, Host, HostSettings, Packet, PeerState};

use crate::{Pacemaker, copy};

const CHANNEL: u8 = 0;

/// An ENet host. It connects to whomever it is first given a datagram for.
pub struct Enet {
    pacemaker: Pacemaker,
    host: Host<UdpSocket>,
}

impl Enet {
    /// Opens its UDP socket.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let (pacemaker, socket) = Pacemaker::bind(address)?;
        let settings = HostSettings { peer_limit: 32, channel_limit: 1, ..HostSettings::default() };
        Ok(Self { pacemaker, host: Host::new(socket, settings).map_err(io::Error::other)? })
    }
}

impl Transport for Enet {
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        loop {
            if let Event::Receive { peer, packet, .. } = self.host.service().ok()?? {
                return Some((peer.address()?, copy(packet.data(), buffer)?));
            }
        }
    }

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        let mut peers =
            self.host.peers_mut().filter(|peer| peer.state() != PeerState::Disconnected);
        let peer = peers.find(|peer| peer.address() == Some(to));
        drop(peers);
        // Until the connection stands, datagrams are lost.
        match peer {
            Some(peer) => _ = peer.send(CHANNEL, &Packet::always_unreliable_unsequenced(datagram)),
            None => _ = self.host.connect(to, 1, 0),
        }
        self.host.flush();
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        self.pacemaker.wake_when_ready(task);
    }

    fn local_addr(&self) -> Option<SocketAddr> {
        self.pacemaker.local_addr()
    }
}
