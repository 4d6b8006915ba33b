//! A bad network between one client and the server, over loopback sockets.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use fdsync_lab::{Direction, Impairment};
use fdsync_smol::{Instant, MAX_DATAGRAM, now};
use fdsync_workloads::Workload;

pub(crate) struct Link {
    socket: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
    up: Impairment,
    down: Impairment,
    in_flight: Vec<(Instant, SocketAddr, Vec<u8>)>,
    pub(crate) cut_until: Instant,
}

impl Link {
    pub(crate) fn open(server: SocketAddr, seed: u64) -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let [up, down] = [Direction::Up, Direction::Down]
            .map(|direction| Impairment::new(Workload::Soak.link(), direction, seed));
        Ok(Self { socket, server, client: None, up, down, in_flight: Vec::new(), cut_until: now() })
    }

    /// Where the client is to connect.
    pub(crate) fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    pub(crate) fn pump(&mut self) {
        let (now, mut buffer) = (now(), [0; MAX_DATAGRAM]);
        while let Ok((len, from)) = self.socket.recv_from(&mut buffer) {
            let (impairment, to) = if from == self.server {
                (&mut self.down, self.client)
            } else {
                self.client = Some(from);
                (&mut self.up, Some(self.server))
            };
            let arrivals = impairment.send(now, len);
            let copies = arrivals.filter_map(|due| Some((due, to?, buffer[..len].to_vec())));
            self.in_flight.extend(copies);
        }
        if now < self.cut_until {
            self.in_flight.clear();
        }
        for (_, to, datagram) in self.in_flight.extract_if(.., |(due, ..)| *due <= now) {
            // A failure is one more loss.
            let _ = self.socket.send_to(&datagram, to);
        }
    }
}
