//! Datagrams before they are unsealed: to a host, to a client that dials it, and to a search.

use fdsync_core::{Client, Grant, Host, Instant, Key, MAX_DATAGRAM, Query, Status, millis};
use fdsync_lab::Heap;

use crate::games::{CLIENT, ROOM, SETTINGS, Tally};
use crate::parts;

/// Both ends have the same entropy in every run, so the cookies and keys of the seeds hold.
struct Ends {
    now: Instant,
    host: Host<u8, Heap>,
    client: Client<Tally, Heap>,
}

impl Ends {
    fn new() -> Self {
        let (key, name) = (Key::from_bytes([1; 32]), || "den".parse().unwrap());
        let token = key.mint(&Grant::new(name(), name(), SETTINGS), [2; 32]).unwrap();
        let mut host = Host::new(&mut Heap, key, name(), SETTINGS, ROOM, [3; 32]).unwrap();
        host.set_listed(true);
        let client = Client::new(Instant::ZERO, &mut Heap, CLIENT, (), token, [4; 32]).unwrap();
        Self { now: Instant::ZERO, host, client }
    }

    /// Hands both ends a datagram, and returns what they send then.
    fn hear(&mut self, from: u8, datagram: &[u8]) -> Vec<Vec<u8>> {
        self.now += millis(1);
        let reply = self.host.handle_datagram(self.now, Some(0), from, &mut datagram.to_vec());
        let mut sent = Vec::from_iter(reply.map(|reply| reply.as_bytes().to_vec()));
        assert!(sent.iter().all(|reply| reply.len() <= datagram.len()), "the host amplifies");
        assert!(self.host.stats().members <= 1, "someone got in without a token");
        self.client.handle_datagram(self.now, &mut datagram.to_vec());
        std::hint::black_box(Query::new::<Tally>(&()).read_answer(datagram));

        let mut buffer = [0; MAX_DATAGRAM];
        while let Some(len) = self.client.poll_transmit(self.now, &mut buffer) {
            sent.push(buffer[..len].to_vec());
        }
        while let Some((_, len)) = self.host.poll_transmit(self.now, &mut buffer) {
            sent.push(buffer[..len].to_vec());
        }
        sent
    }
}

/// Each part is an address and a datagram.
pub fn take(input: &[u8]) -> bool {
    let mut ends = Ends::new();
    parts::tagged(input).for_each(|(from, datagram)| drop(ends.hear(from, datagram)));
    ends.client.status() == Status::Lobby
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (mut ends, mut heard) = (Ends::new(), Vec::new());
    let query = Query::new::<Tally>(&()).as_bytes().to_vec();
    for first in [Vec::new(), query] {
        let mut waiting = std::collections::VecDeque::from([first]);
        while let Some(datagram) = waiting.pop_front() {
            waiting.extend(ends.hear(0, &datagram));
            heard.push(parts::tag(0, &datagram));
        }
    }
    vec![parts::join(&heard)]
}
