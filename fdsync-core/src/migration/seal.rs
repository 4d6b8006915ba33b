//! The outside of a datagram between sessions, and its keys.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::net::SocketAddr;

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{AeadInOut, KeyInit};

use super::election::FIRST_TERM;
use super::message::PeerMessage;
use super::roster::put;
use super::voters::VoterId;
use crate::link::Entropy;
use crate::link::crypto::{KeyedHash, Purpose, Secret};
use crate::link::verifier::{TokenId, Verifier};
use crate::wire::Reader;
use crate::wire::datagram::Tag;

const HEADER_LEN: usize = 25;
/// The most that an append takes besides its part of the stream.
pub(super) const APPEND_OVERHEAD: usize = HEADER_LEN + 39 + size_of::<Tag>();
/// A window for each of many followers, in the smallest datagrams. More are lost.
const MAX_QUEUED: usize = 4_096;

/// Which of a user's secrets a key comes from. It is a datagram's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyKind {
    /// Only that user and the first host know it.
    Token = 0xfe,
    /// Every voter knows it.
    Verifier = 0xff,
}

impl KeyKind {
    /// What a leader of this term and its followers use.
    pub(super) fn of_term(term: u32) -> Self {
        if term <= FIRST_TERM { Self::Token } else { Self::Verifier }
    }
}

/// The key of the follower or the voter, for both directions.
#[derive(Clone, Copy)]
pub(super) struct PeerKey {
    pub(super) kind: KeyKind,
    pub(super) token_id: TokenId,
    key: Secret,
}

impl PeerKey {
    pub(super) fn new(kind: KeyKind, token_id: TokenId, secret: &Secret) -> Self {
        Self { kind, token_id, key: KeyedHash::new(secret, Purpose::PeerKey).output() }
    }

    pub(super) fn of_verifier(verifier: &Verifier) -> Self {
        Self::new(KeyKind::Verifier, verifier.token_id, &verifier.secret)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.key.into())
    }
}

#[derive(Clone, Copy)]
pub(super) struct PeerHeader {
    pub(super) kind: KeyKind,
    pub(super) token_id: TokenId,
    pub(super) sender: VoterId,
    /// Higher in each of the sender's datagrams.
    pub(super) count: u64,
}

impl PeerHeader {
    /// Nothing if the datagram is for a room or a client.
    pub(super) fn parse(datagram: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(datagram);
        let first = reader.byte()?;
        Some(Self {
            kind: [KeyKind::Token, KeyKind::Verifier].into_iter().find(|&it| it as u8 == first)?,
            token_id: reader.array()?,
            sender: VoterId(reader.array()?),
            count: u64::from_le_bytes(reader.array()?),
        })
    }

    fn nonce(&self) -> [u8; 24] {
        let mut nonce = [0; 24];
        let parts = self.sender.0.into_iter().chain(self.count.to_le_bytes());
        nonce.iter_mut().zip(parts).for_each(|(place, byte)| *place = byte);
        nonce
    }

    /// Decrypts in place, and gives the message and the bytes after it.
    pub(super) fn open<'a>(
        &self,
        key: &PeerKey,
        datagram: &'a mut [u8],
    ) -> Option<(PeerMessage, &'a [u8])> {
        let (header, rest) = datagram.split_at_mut_checked(HEADER_LEN)?;
        let (body, tag): (_, &mut Tag) = rest.split_last_chunk_mut()?;
        let (nonce, tag) = (self.nonce().into(), (*tag).into());
        key.cipher().decrypt_inout_detached(&nonce, header, body.into(), &tag).ok()?;
        let mut reader = Reader::new(body);
        Some((reader.value()?, reader.rest()))
    }
}

/// Seals one voter's datagrams, and keeps them until they are polled.
pub(super) struct PeerOutbox {
    sender: VoterId,
    count: u64,
    queue: VecDeque<(SocketAddr, Vec<u8>)>,
}

impl PeerOutbox {
    /// Keys outlive runs, so the count begins at random to make nonces longer than an id.
    pub(super) fn new(sender: VoterId, entropy: &mut Entropy) -> Self {
        Self { sender, count: u64::from_le_bytes(entropy.draw()) >> 1, queue: VecDeque::new() }
    }

    pub(super) fn send(
        &mut self,
        to: SocketAddr,
        key: &PeerKey,
        message: &PeerMessage,
        data: &[u8],
    ) {
        self.count += 1;
        let (PeerKey { kind, token_id, .. }, Self { sender, count, .. }) = (*key, &*self);
        let header = PeerHeader { kind, token_id, sender: *sender, count: *count };
        let mut bytes = Vec::with_capacity(APPEND_OVERHEAD + data.len());
        put(&mut bytes, &(kind as u8, token_id, sender, count.to_le_bytes(), message));
        bytes.extend(data);
        if self.queue.len() < MAX_QUEUED
            && let Some((plain, body)) = bytes.split_at_mut_checked(HEADER_LEN)
            && let Ok(tag) =
                key.cipher().encrypt_inout_detached(&header.nonce().into(), plain, body.into())
        {
            bytes.extend(tag);
            self.queue.push_back((to, bytes));
        }
    }

    /// Queues a datagram of the room's.
    pub(super) fn send_plain(&mut self, to: SocketAddr, datagram: &[u8]) {
        if self.queue.len() < MAX_QUEUED {
            self.queue.push_back((to, datagram.into()));
        }
    }

    #[cfg(test)]
    pub(super) fn skip_to(&mut self, count: u64) {
        self.count = count;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn poll(&mut self) -> Option<(SocketAddr, Vec<u8>)> {
        self.queue.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::migration::message::{AppendHeader, Redirect};
    use crate::settings::MIN_DATAGRAM;

    const ID: VoterId = VoterId([1; 8]);

    fn sealed(message: PeerMessage, data: &[u8]) -> (PeerKey, Vec<u8>) {
        let key = PeerKey::new(KeyKind::Token, [2; 8], &[3; 32]);
        let mut outbox = PeerOutbox::new(ID, &mut Entropy::new([4; 32]));
        outbox.send("[::1]:1".parse().unwrap(), &key, &message, data);
        (key, outbox.poll().unwrap().1)
    }

    #[test]
    fn a_datagram_opens_with_no_other_key_and_after_no_change() {
        let (key, bytes) = sealed(PeerMessage::Goodbye { term: 7 }, b"rest");
        let opens = |key: &PeerKey, mut bytes: Vec<u8>| {
            let opened = PeerHeader::parse(&bytes).and_then(|it| it.open(key, &mut bytes));
            matches!(opened, Some((PeerMessage::Goodbye { term: 7 }, b"rest")))
        };
        assert!(opens(&key, bytes.clone()));
        assert!(!opens(&PeerKey::new(KeyKind::Token, [2; 8], &[5; 32]), bytes.clone()));
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(!opens(&key, changed) && !opens(&key, bytes[..at].into()));
        }
    }

    #[test]
    fn the_largest_messages_fit_the_smallest_datagram() {
        let (to, term, time) = (ID, u32::MAX, u64::MAX);
        let append = AppendHeader { to, term, sent_at: time, stream: u32::MAX, offset: u64::MAX };
        assert_eq!(sealed(PeerMessage::Append(append), &[]).1.len(), APPEND_OVERHEAD);
        let successors = [Some("[::1]:65535".parse().unwrap()); 4];
        let redirect = Redirect { to, term, echo: time, must_rejoin: true, successors };
        assert!(sealed(PeerMessage::Redirect(redirect), &[]).1.len() <= MIN_DATAGRAM);
    }
}
