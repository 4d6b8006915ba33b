//! Several datagrams in one system call where there is one, which saves a busy server a tenth.

use std::net::SocketAddr;

use fdsync_core::MAX_DATAGRAM;

use super::Socket;

const SLOTS: usize = 32;

/// Datagrams that have come in together, or that are to go out together.
pub(crate) struct Batch {
    slots: Box<[[u8; MAX_DATAGRAM]; SLOTS]>,
    /// The peer and the length of each slot that is in use.
    labels: Vec<(SocketAddr, usize)>,
}

impl Default for Batch {
    fn default() -> Self {
        Self { slots: Box::new([[0; MAX_DATAGRAM]; SLOTS]), labels: Vec::with_capacity(SLOTS) }
    }
}

impl Batch {
    pub(crate) fn is_full(&self) -> bool {
        self.labels.len() == SLOTS
    }

    /// Fills it with what `receive` copies into each buffer that it is given.
    pub(crate) fn fill_with(
        &mut self,
        mut receive: impl FnMut(&mut [u8]) -> Option<(SocketAddr, usize)>,
    ) {
        self.labels.extend(self.slots.iter_mut().map_while(|slot| receive(slot)));
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = (SocketAddr, &mut [u8])> {
        self.labels
            .drain(..)
            .zip(self.slots.iter_mut())
            .map(|((peer, len), slot)| (peer, &mut slot[..len]))
    }

    /// Sends it by the next [`flush`](Self::flush).
    pub(crate) fn push(&mut self, socket: &Socket, to: SocketAddr, datagram: &[u8]) {
        if self.is_full() {
            self.flush(socket);
        }
        self.slots[self.labels.len()][..datagram.len()].copy_from_slice(datagram);
        self.labels.push((to, datagram.len()));
    }
}

#[cfg(not(target_os = "linux"))]
impl Batch {
    pub(crate) fn fill(&mut self, socket: &Socket) {
        self.fill_with(|buffer| socket.receive(buffer));
    }

    pub(crate) fn flush(&mut self, socket: &Socket) {
        self.drain().for_each(|(to, datagram)| socket.send(to, datagram));
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::array;
    use std::io::{IoSlice, IoSliceMut};

    use nix::errno::Errno;
    use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg};

    use super::{Batch, SLOTS, Socket, SocketAddr};

    impl Batch {
        pub(crate) fn fill(&mut self, socket: &Socket) {
            // Any other error is about one datagram or one peer, and more may wait behind it.
            (0..SLOTS).any(|_| matches!(self.try_fill(socket), Ok(()) | Err(Errno::EAGAIN)));
        }

        fn try_fill(&mut self, socket: &Socket) -> Result<(), Errno> {
            let mut headers = MultiHeaders::<SockaddrStorage>::preallocate(SLOTS, None);
            let mut buffers = self.slots.each_mut().map(|slot| [IoSliceMut::new(slot)]);
            let received =
                recvmmsg(socket.fd(), &mut headers, &mut buffers, MsgFlags::empty(), None)?;
            self.labels.extend(received.map_while(|datagram| {
                let from = datagram.address?;
                let v4 = from.as_sockaddr_in().map(|&from| SocketAddr::from(from));
                Some((
                    v4.or_else(|| from.as_sockaddr_in6().map(|&from| from.into()))?,
                    datagram.bytes,
                ))
            }));
            Ok(())
        }

        pub(crate) fn flush(&mut self, socket: &Socket) {
            let mut first = 0;
            while let labels @ [_, ..] = self.labels.get(first..).unwrap_or_default() {
                let peers =
                    Vec::from_iter(labels.iter().map(|&(to, _)| Some(SockaddrStorage::from(to))));
                let datagrams: [_; SLOTS] = array::from_fn(|index| {
                    let bytes =
                        labels.get(index).map(|&(_, len)| &self.slots[first + index][..len]);
                    [IoSlice::new(bytes.unwrap_or_default())]
                });
                let mut headers = MultiHeaders::preallocate(labels.len(), None);
                let sent = sendmmsg(
                    socket.fd(),
                    &mut headers,
                    &datagrams[..labels.len()],
                    peers,
                    [],
                    MsgFlags::empty(),
                );
                // The call stops at a datagram that fails, which counts as lost.
                first += sent.map_or(0, Iterator::count) + 1;
            }
            self.labels.clear();
        }
    }
}

#[test]
fn a_datagram_that_cannot_be_sent_does_not_hold_up_those_behind_it() {
    for loopback in ["127.0.0.1:0", "[::1]:0"].map(|text| text.parse().unwrap()) {
        let [sender, receiver] = [loopback; 2].map(|address| Socket::bind(address).unwrap());
        let (mut batch, mut arrived) = (Batch::default(), Vec::new());
        for number in 0..50 {
            // The system refuses port 0.
            let to = if number % 10 == 0 { loopback } else { receiver.address() };
            batch.push(&sender, to, &[number; 3]);
        }
        batch.flush(&sender);
        let give_up = crate::now() + fdsync_core::secs(60);
        while arrived.len() < 45 && crate::now() < give_up {
            batch.fill(&receiver);
            arrived.extend(batch.drain().map(|(from, bytes)| (from, bytes.to_vec())));
        }
        let expected = (0..50).filter(|number| number % 10 != 0);
        assert_eq!(arrived, Vec::from_iter(expected.map(|it| (sender.address(), vec![it; 3]))));
    }
}
