//! A path straight from one player's process to another's, through their NATs where a hole opens.
//!
//! Whoever introduces the two gives each the other's addresses and a key. Both then probe at once,
//! and the [`finder`] takes the first address that answers. What travels on the path is its owner's
//! business: early inputs, or the datagrams of a room behind a NAT.

mod address;
mod finder;

pub(crate) use address::{
    ADDRESS_LEN, AddressBytes, MAX_OWN_ADDRESSES, list_addresses, write_addresses,
};

use core::net::SocketAddr;

use fdsync_cipher::Cipher;
use serde::{Deserialize, Serialize};

use self::finder::{Nonce, PathFinder};
use crate::link::Entropy;
use crate::link::crypto::{KeyedHash, Purpose, Secret};
use crate::time::{Instant, Span, micros};
use crate::violation::Full;
use crate::wire::datagram::Tag;
use crate::wire::{Reader, Writer};

/// The kind, the sender's number and the count.
const HEADER_LEN: usize = 9;
/// What a datagram takes besides its data.
#[cfg(feature = "lobby")]
pub(crate) const OVERHEAD: usize = HEADER_LEN + 1 + size_of::<Tag>();

/// What the path's owner says with each probe and answer.
pub(crate) type Note = [u8; 5];

/// Its length is fixed, so that no answer is longer than its probe.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Probe {
    nonce: Nonce,
    sent_at: [u8; 4],
    note: Note,
}

// The order is the wire format.
#[derive(Serialize, Deserialize)]
enum PeerPacket {
    Probe(Probe),
    Answer(Probe),
    /// The rest is the owner's.
    Data,
}

pub(crate) enum PeerItem<'a> {
    Note(Note),
    Data(&'a [u8]),
}

/// What all the paths of one process share.
pub(crate) struct PathOwner {
    kind: u8,
    /// It never goes back, so no nonce comes twice even if a key does.
    count: u32,
    entropy: Entropy,
}

impl PathOwner {
    pub(crate) fn new(kind: u8, entropy: Secret) -> Self {
        Self { kind, count: 0, entropy: Entropy::new(entropy) }
    }

    /// The number of the peer who claims to have sent a datagram.
    pub(crate) fn sender_of(&self, datagram: &[u8]) -> Option<u32> {
        let mut reader = Reader::new(datagram);
        reader.byte().filter(|&kind| kind == self.kind)?;
        reader.array().map(u32::from_le_bytes)
    }
}

pub(crate) struct PeerPath {
    key: Secret,
    own_number: u32,
    sending: Cipher,
    receiving: Cipher,
    /// The highest count that has arrived. Bit N is the one N before it.
    seen: (u32, u64),
    finder: PathFinder,
    owed: heapless::Deque<(SocketAddr, Probe), { MAX_OWN_ADDRESSES + 1 }>,
}

impl PeerPath {
    pub(crate) fn new(key: Secret, own_number: u32, peers_number: u32) -> Self {
        let cipher = |sender: u32| {
            Cipher::new(
                KeyedHash::new(&key, Purpose::DirectKey).and(&sender.to_le_bytes()).output(),
            )
        };
        Self {
            key,
            own_number,
            sending: cipher(own_number),
            receiving: cipher(peers_number),
            seen: (0, 1),
            finder: PathFinder::new(),
            owed: heapless::Deque::new(),
        }
    }

    pub(crate) fn has_key(&self, key: &Secret) -> bool {
        self.key == *key
    }

    pub(crate) fn set_addresses(&mut self, owner: &mut PathOwner, addresses: &[u8]) {
        self.finder.set_addresses(address::read_addresses(addresses), &mut owner.entropy);
    }

    /// The round trip, while the path is open.
    pub(crate) fn rtt(&self) -> Option<Span> {
        self.finder.open().map(|(_, rtt)| rtt)
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        if self.owed.is_empty() { self.finder.deadline() } else { Some(Instant::ZERO) }
    }

    /// Decrypts in place. Anything but a new, authentic datagram changes nothing.
    pub(crate) fn open<'a>(
        &mut self,
        now: Instant,
        owner: &mut PathOwner,
        from: SocketAddr,
        datagram: &'a mut [u8],
    ) -> Option<PeerItem<'a>> {
        let (header, rest) = datagram.split_at_mut_checked(HEADER_LEN)?;
        let (count, (body, tag)) =
            (u32::from_le_bytes(*header.last_chunk()?), rest.split_last_chunk_mut()?);
        let (newest, seen) = self.seen;
        let bit = 1u64.checked_shl(newest.saturating_sub(count))?;
        let seen =
            Some(seen.unbounded_shl(count.saturating_sub(newest))).filter(|it| it & bit == 0)?;
        self.receiving.open(count.into(), header, body, tag).ok()?;
        self.seen = (newest.max(count), seen | bit);

        let (mut reader, from) =
            (Reader::new(body), SocketAddr::new(from.ip().to_canonical(), from.port()));
        Some(match reader.value()? {
            PeerPacket::Probe(probe) => {
                // The peer probes again.
                let _ = self.owed.push_back((from, probe));
                self.finder.handle_probe(from, &mut owner.entropy);
                PeerItem::Note(probe.note)
            }
            PeerPacket::Answer(Probe { nonce, sent_at, note }) => {
                let rtt = (now.as_micros() as u32).wrapping_sub(u32::from_le_bytes(sent_at));
                self.finder.handle_answer(now, nonce, micros(rtt.into()));
                PeerItem::Note(note)
            }
            PeerPacket::Data => PeerItem::Data(reader.rest()),
        })
    }

    /// Writes the next probe or answer that is due, and returns where it goes and its length.
    pub(crate) fn poll_transmit(
        &mut self,
        now: Instant,
        owner: &mut PathOwner,
        note: Note,
        buffer: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        let (to, packet) = match self.owed.pop_front() {
            Some((to, probe)) => (to, PeerPacket::Answer(Probe { note, ..probe })),
            None => {
                let (to, nonce) = self.finder.poll_probe(now)?;
                let sent_at = (now.as_micros() as u32).to_le_bytes();
                (to, PeerPacket::Probe(Probe { nonce, sent_at, note }))
            }
        };
        Some((to, self.seal(owner, buffer, |out| out.value(&packet))?))
    }

    /// Nothing unless the path is open.
    pub(crate) fn send(
        &self,
        owner: &mut PathOwner,
        buffer: &mut [u8],
        fill: impl FnOnce(&mut Writer) -> Result<(), Full>,
    ) -> Option<(SocketAddr, usize)> {
        let (to, _) = self.finder.open()?;
        let fill = |out: &mut Writer| out.value(&PeerPacket::Data).and_then(|()| fill(out));
        Some((to, self.seal(owner, buffer, fill)?))
    }

    fn seal(
        &self,
        owner: &mut PathOwner,
        buffer: &mut [u8],
        fill: impl FnOnce(&mut Writer) -> Result<(), Full>,
    ) -> Option<usize> {
        owner.count = owner.count.checked_add(1)?;
        let space = buffer.len().checked_sub(size_of::<Tag>())?;
        let mut out = Writer::new(buffer.get_mut(..space)?);
        out.value(&(owner.kind, self.own_number.to_le_bytes(), owner.count.to_le_bytes())).ok()?;
        fill(&mut out).ok()?;
        let len = out.len() + size_of::<Tag>();
        let (header, rest) = buffer.get_mut(..len)?.split_at_mut_checked(HEADER_LEN)?;
        let (body, tag) = rest.split_last_chunk_mut()?;
        self.sending.seal(owner.count.into(), header, body, tag).ok().map(|()| len)
    }
}
