//! A client's UDP, which finds the address at which its server answers, and finds it again.
//!
//! Each address has a socket of its own, since a server may answer from another address than it
//! was reached at.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::task::Context;

use fdsync_core::{DatagramSource, Instant, Span, connection_of, secs};

use super::candidates::{Candidates, HEAD_START};
use super::{Addresses, Socket, Transport};
use crate::Error;
use crate::system::now;

/// A room sends several times a second, so after this long without it other addresses are tried.
const PATIENCE: Span = secs(1);

pub(crate) struct UdpDialer {
    candidates: Candidates,
    /// The sockets that are open, each with the address that it sends to.
    paths: Vec<(SocketAddr, Socket)>,
    /// For direct paths in the family that the server is not reached in.
    other_family: Option<Socket>,
    state: State,
    /// How long a handshake may take. It grows with each that is given up, for slow links.
    join_limit: Span,
    /// Why the last datagram could not be sent anywhere.
    error: Option<io::Error>,
}

#[derive(Clone, Copy)]
enum State {
    /// Each datagram goes to the first few addresses, and to more as time passes.
    Searching { since: Instant },
    /// One address has answered a handshake, whose cookie is good only on that path.
    Joining { since: Instant },
    /// A room's packets come on the one path.
    Connected { heard_at: Instant },
}

impl UdpDialer {
    pub(crate) fn open(server: Addresses) -> Result<Self, Error> {
        let candidates = Candidates::new(server)?;
        // A machine may lack a whole family.
        let open = |&to| Socket::to_reach(to).map(|socket| (to, socket));
        let (first, others) = (&candidates.list()[0], &candidates.list()[1..]);
        let path = others.iter().fold(open(first), |path, to| path.or_else(|_| open(to)))?;
        let state = State::Searching { since: now() };
        Ok(Self {
            candidates,
            paths: vec![path],
            other_family: None,
            state,
            join_limit: PATIENCE,
            error: None,
        })
    }

    pub(crate) fn server(&self) -> SocketAddr {
        self.candidates.list()[0]
    }

    fn send_on_the_path(&self, datagram: &[u8]) {
        self.paths.iter().for_each(|(to, socket)| socket.send(*to, datagram));
    }

    fn search(&mut self, elapsed: Span, datagram: &[u8]) {
        self.candidates.refresh();
        let Self { candidates, paths, .. } = self;
        paths.retain(|(to, _)| candidates.list().contains(to));
        let due = 1 + elapsed.as_micros() / HEAD_START.as_micros();
        let (mut sent, mut error) = (0, None);
        for &to in candidates.list() {
            if sent == due {
                break;
            }
            // One with no route, as IPv4 on a network of IPv6 alone, gives up its turn at once.
            match send_on(paths, to, datagram) {
                Ok(()) => sent += 1,
                Err(cause) => error = error.or(Some(cause)),
            }
        }
        self.error = error.filter(|_| sent == 0);
    }
}

fn send_on(paths: &mut Vec<(SocketAddr, Socket)>, to: SocketAddr, bytes: &[u8]) -> io::Result<()> {
    if let Some((_, socket)) = paths.iter().find(|path| path.0 == to) {
        return socket.try_send(to, bytes);
    }
    let socket = Socket::to_reach(to).map_err(io::Error::other)?;
    let sent = socket.try_send(to, bytes);
    paths.push((to, socket));
    sent
}

/// Where other machines would reach a socket: at the address that has a route to `far`.
fn own_address(socket: &Socket, far: SocketAddr) -> Option<SocketAddr> {
    let probe = UdpSocket::bind(super::any_address_for(far)).ok()?;
    // That sends nothing.
    probe.connect(far).ok()?;
    Some(SocketAddr::new(probe.local_addr().ok()?.ip(), socket.address().port()))
}

/// One of those that RFC 5737 and RFC 3849 keep for examples, to ask the default route by.
fn far_in_other_family(than: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match than {
        SocketAddr::V4(_) => Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1).into(),
        SocketAddr::V6(_) => Ipv4Addr::new(192, 0, 2, 1).into(),
    };
    (ip, 9).into()
}

impl Transport for UdpDialer {
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        let arrival =
            self.paths.iter().find_map(|(to, socket)| Some((*to, socket.receive(buffer)?)));
        let Some((to, (from, len))) = arrival else {
            return self.other_family.as_ref()?.receive(buffer);
        };
        let is_connected = match DatagramSource::of(&buffer[..len]) {
            DatagramSource::Peer => return Some((from, len)),
            DatagramSource::Room => connection_of(&buffer[..len]).is_some(),
            DatagramSource::Lobby | DatagramSource::Relay => true,
        };
        self.paths.retain(|path| path.0 == to);
        self.error = None;
        match (self.state, is_connected) {
            (State::Searching { .. }, false) => self.state = State::Joining { since: now() },
            (_, false) => {}
            (state, true) => {
                if !matches!(state, State::Connected { .. }) {
                    self.candidates.prefer(to);
                    self.join_limit = PATIENCE;
                }
                self.state = State::Connected { heard_at: now() };
            }
        }
        Some((to, len))
    }

    fn send(&mut self, _: SocketAddr, datagram: &[u8]) {
        let now = now();
        match self.state {
            State::Searching { since } => return self.search(now - since, datagram),
            State::Joining { since } if now - since < self.join_limit => {
                return self.send_on_the_path(datagram);
            }
            State::Connected { heard_at } if now - heard_at < PATIENCE => {
                return self.send_on_the_path(datagram);
            }
            // Its answers would win the next search too, so it starts afresh when its turn comes.
            State::Joining { .. } if self.candidates.list().len() > 1 => {
                self.paths.drain(..).for_each(|(to, _)| self.candidates.put_last(to));
                self.join_limit = self.join_limit + PATIENCE;
            }
            _ => {}
        }
        self.state = State::Searching { since: now };
        self.search(Span::default(), datagram);
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        self.paths.iter().for_each(|(_, socket)| socket.wake_when_readable(task));
        self.other_family.iter().for_each(|socket| socket.wake_when_readable(task));
    }

    fn open_direct(&mut self) -> Option<Vec<SocketAddr>> {
        let &(server, ref socket) = self.paths.first()?;
        let far = far_in_other_family(server);
        // A machine may lack a whole family.
        let other = self.other_family.take().filter(|it| it.address().is_ipv4() == far.is_ipv4());
        self.other_family = other.or_else(|| Socket::to_reach(far).ok());
        let other = self.other_family.as_ref().and_then(|socket| own_address(socket, far));
        Some(own_address(socket, server).into_iter().chain(other).collect())
    }

    fn send_direct(&mut self, to: SocketAddr, datagram: &[u8]) {
        let mut sockets = self.paths.iter().map(|(_, socket)| socket).chain(&self.other_family);
        sockets
            .find(|it| it.address().is_ipv4() == to.is_ipv4())
            .inspect(|it| it.send(to, datagram));
    }

    fn local_addr(&self) -> Option<SocketAddr> {
        self.paths.first().map(|(_, socket)| socket.address())
    }

    fn take_error(&mut self) -> Option<io::Error> {
        let unresolved = self.candidates.take_error();
        self.error.take().or(unresolved)
    }
}
