//! A socket and the players who share it, as those behind one router share an address.
//!
//! With a socket for each player, the load would take more time in the kernel than the server does.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use fdsync_smol::{MAX_DATAGRAM, now};

use super::player::Player;
use crate::Fallible;

/// A default socket buffer holds four ticks of so many.
const MAX_PLAYERS: usize = 64;

type ConnectionId = [u8; 4];

pub(super) struct Line {
    pub(super) socket: UdpSocket,
    pub(super) players: Vec<Player>,
    /// Of each player, as far as known.
    connections: Vec<Option<ConnectionId>>,
}

impl Line {
    pub(super) fn open(server: SocketAddr) -> Fallible<Self> {
        let any = if server.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let socket = UdpSocket::bind(SocketAddr::new(any, 0))
            .and_then(|socket| {
                socket.connect(server).and(socket.set_nonblocking(true)).and(Ok(socket))
            })
            .map_err(|cause| {
                format!("cannot open a socket for each {MAX_PLAYERS} players: {cause}")
            })?;
        Ok(Self { socket, players: Vec::new(), connections: Vec::new() })
    }

    pub(super) fn is_full(&self) -> bool {
        self.players.len() == MAX_PLAYERS
    }

    /// Returns the player's index.
    pub(super) fn add(&mut self, player: Player) -> usize {
        self.players.push(player);
        self.connections.push(None);
        self.players.len() - 1
    }

    /// Hands what has arrived to its players.
    pub(super) fn receive(&mut self, buffer: &mut [u8; MAX_DATAGRAM]) {
        loop {
            match self.socket.recv(buffer) {
                Ok(len) => self.deliver(&buffer[..len]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // It is about one datagram, and more may wait behind it.
                Err(_) => {}
            }
        }
    }

    fn deliver(&mut self, datagram: &[u8]) {
        // In a sealed datagram it follows the kind.
        let id = datagram.get(1..).and_then(<[u8]>::first_chunk).copied();
        if let Some(index) = self.connections.iter().position(|&known| id.is_some() && known == id)
        {
            return self.players[index].hear(now(), datagram);
        }
        // Any other is part of a handshake. A client takes no harm from another's.
        for (player, connection) in self.players.iter_mut().zip(&mut self.connections) {
            if player.is_dialing() && player.is_let_in_by(datagram, &self.socket) {
                *connection = id;
            }
        }
    }
}
