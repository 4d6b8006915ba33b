//! Which of a peer's addresses to probe, and when, and which of them is the path.
//!
//! Each address has a nonce that is sent nowhere else. So only one who receives there can open it.

use core::net::SocketAddr;

use super::address::MAX_OWN_ADDRESSES;
use crate::link::Entropy;
use crate::time::{Instant, Span, millis, secs};
use crate::token_bucket::TokenBucket;
use crate::trace::trace;

/// An address that has not answered gets so many, with pauses that double.
const PROBES: u8 = 6;
const FIRST_PAUSE: Span = millis(100);
/// A peer that keeps naming new addresses gets so many probes, and then one a second.
const PROBES_AT_ONCE: u64 = 30;
const KEEP_ALIVE: Span = millis(250);
const SILENCE: Span = secs(1);
/// Between the probes of an address that has answered once.
const RETRY: Span = secs(1);

pub(super) type Nonce = [u8; 4];

struct Candidate {
    address: SocketAddr,
    nonce: Nonce,
    /// The peer's probes come from it, though nobody has named it, as behind a strict NAT.
    is_learned: bool,
    has_answered: bool,
    probes_left: u8,
    next_probe: Instant,
}

#[derive(Clone, Copy)]
struct OpenPath {
    address: SocketAddr,
    rtt: Span,
    answered_at: Instant,
}

pub(super) struct PathFinder {
    candidates: heapless::Vec<Candidate, { MAX_OWN_ADDRESSES + 2 }>,
    open: Option<OpenPath>,
    budget: TokenBucket,
}

impl PathFinder {
    pub(super) fn new() -> Self {
        let budget = TokenBucket::new(1, secs(PROBES_AT_ONCE));
        Self { candidates: heapless::Vec::new(), open: None, budget }
    }

    /// Its address and its round trip.
    pub(super) fn open(&self) -> Option<(SocketAddr, Span)> {
        self.open.map(|it| (it.address, it.rtt))
    }

    pub(super) fn set_addresses(
        &mut self,
        addresses: impl Iterator<Item = SocketAddr> + Clone,
        entropy: &mut Entropy,
    ) {
        let addresses = addresses.take(MAX_OWN_ADDRESSES + 1);
        self.candidates.retain(|it| it.is_learned || addresses.clone().any(|to| to == it.address));
        addresses.for_each(|address| self.add(address, false, entropy));
        self.open.take_if(|open| self.candidates.iter().all(|it| it.address != open.address));
    }

    fn add(&mut self, address: SocketAddr, is_learned: bool, entropy: &mut Entropy) {
        if let Some(known) = self.candidates.iter_mut().find(|it| it.address == address) {
            return known.is_learned &= is_learned;
        }
        // There is a place for each that can be named, and for one that is learned.
        let _ = self.candidates.push(Candidate {
            address,
            nonce: entropy.draw(),
            is_learned,
            has_answered: false,
            probes_left: PROBES,
            next_probe: Instant::ZERO,
        });
    }

    /// The peer's NAT now lets this side in from there, so that is worth a probe at once.
    pub(super) fn handle_probe(&mut self, from: SocketAddr, entropy: &mut Entropy) {
        if self.open.is_some() {
            return;
        }
        if self.candidates.iter().all(|it| it.address != from) {
            self.candidates.retain(|it| !it.is_learned);
            self.add(from, true, entropy);
        }
        for it in self.candidates.iter_mut().filter(|it| it.address == from && !it.has_answered) {
            (it.probes_left, it.next_probe) = (it.probes_left.max(1), Instant::ZERO);
        }
    }

    pub(super) fn handle_answer(&mut self, now: Instant, nonce: Nonce, rtt: Span) {
        let Some(candidate) = self.candidates.iter_mut().find(|it| it.nonce == nonce) else {
            return;
        };
        candidate.has_answered = true;
        let (address, rtt) = (candidate.address, rtt.min(SILENCE));
        let open = self.open.get_or_insert_with(|| {
            trace!("a direct path has opened", rtt = rtt);
            candidate.next_probe = now + KEEP_ALIVE;
            OpenPath { address, rtt, answered_at: now }
        });
        if open.address == address {
            (open.rtt, open.answered_at) = (open.rtt - open.rtt / 4 + rtt / 4, now);
        }
    }

    fn due(&self, candidate: &Candidate) -> Option<Instant> {
        match self.open {
            Some(open) => (open.address == candidate.address).then_some(candidate.next_probe),
            None if candidate.has_answered => Some(candidate.next_probe),
            None => (candidate.probes_left > 0)
                .then(|| candidate.next_probe.max(self.budget.above_at(0))),
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.candidates.iter().filter_map(|it| self.due(it)).min()
    }

    pub(super) fn poll_probe(&mut self, now: Instant) -> Option<(SocketAddr, Nonce)> {
        if self.open.take_if(|it| now >= it.answered_at + it.rtt + SILENCE).is_some() {
            trace!("a direct path has fallen silent");
        }
        let is_due = |it| self.due(it).is_some_and(|due| now >= due);
        let index = self.candidates.iter().position(is_due)?;
        let candidate = self.candidates.get_mut(index)?;
        let pause = match self.open {
            Some(_) => KEEP_ALIVE,
            None if candidate.has_answered => RETRY,
            None => {
                self.budget.spend(now, 1);
                candidate.probes_left -= 1;
                FIRST_PAUSE * (1 << (PROBES - 1 - candidate.probes_left))
            }
        };
        candidate.next_probe = now + pause;
        Some((candidate.address, candidate.nonce))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(port: u16) -> SocketAddr {
        ([10, 0, 0, 1], port).into()
    }

    /// The ports of the probes of so many seconds, in which `each_second` has its way.
    fn probed(seconds: u16, each_second: impl Fn(u16, &mut PathFinder, &mut Entropy)) -> Vec<u16> {
        let (mut finder, mut entropy, mut ports) =
            (PathFinder::new(), Entropy::new([1; 32]), vec![]);
        for step in 0..seconds * 100 {
            if step % 100 == 0 {
                each_second(step / 100, &mut finder, &mut entropy);
            }
            let now = Instant::ZERO + millis(10 * u64::from(step));
            ports.extend(core::iter::from_fn(|| finder.poll_probe(now)).map(|(to, _)| to.port()));
        }
        ports
    }

    #[test]
    fn an_address_that_never_answers_gets_six_probes_however_often_it_is_named() {
        let name = |_, finder: &mut PathFinder, entropy: &mut _| {
            finder.set_addresses([at(1)].into_iter(), entropy)
        };
        assert_eq!(probed(60, name), [1; 6]);
    }

    #[test]
    fn a_peer_that_keeps_naming_new_addresses_gets_a_probe_a_second() {
        let name = |second, finder: &mut PathFinder, entropy: &mut _| {
            finder.set_addresses((1..=4).map(|it| at(4 * second + it)), entropy)
        };
        assert!((85..=92).contains(&probed(60, name).len()));
    }

    #[test]
    fn only_the_nonce_of_an_address_opens_it_and_silence_closes_it() {
        let (mut finder, mut entropy, now) =
            (PathFinder::new(), Entropy::new([1; 32]), Instant::ZERO);
        finder.set_addresses([at(1), at(2)].into_iter(), &mut entropy);
        let [_, (_, second)] = [(); 2].map(|()| finder.poll_probe(now).unwrap());
        finder.handle_answer(now, [0; 4], millis(8));
        assert_eq!(finder.open(), None);
        finder.handle_answer(now, second, millis(8));
        assert_eq!(finder.open(), Some((at(2), millis(8))));
        finder.poll_probe(now + secs(2));
        assert_eq!(finder.open(), None);
    }
}
