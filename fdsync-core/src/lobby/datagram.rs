//! The outside of the lobby's and the relay's datagrams.

use alloc::vec;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::code::RoomCode;
use super::keys::PublicKey;
use crate::disconnect::Disconnect;
use crate::wire::Reader;
use crate::wire::datagram::{Cookie, LOBBY, RELAYED};

pub(super) const VERSION: u8 = 1;

/// Random. It ties an answer to its question, so that nobody off the path can forge one.
pub(super) type Nonce = [u8; 8];

// The order is the wire format. Every version keeps the first three.
#[derive(Serialize, Deserialize)]
pub(super) enum LobbyDatagram<'a> {
    /// It is padded to the length of a challenge.
    Hello {
        nonce: Nonce,
        version: u8,
        padding: ([u8; 32], [u8; 11]),
    },
    Challenge {
        nonce: Nonce,
        cookie: Cookie,
        key: PublicKey,
    },
    Refusal {
        nonce: Nonce,
        reason: Disconnect,
    },
    Request {
        nonce: Nonce,
        cookie: Cookie,
        message: &'a [u8],
    },
    /// The request stands, and has no answer yet.
    Waiting {
        nonce: Nonce,
    },
    Answer {
        nonce: Nonce,
        message: &'a [u8],
    },
    Cancel {
        nonce: Nonce,
    },
    Status {
        header: StatusHeader,
        sealed: &'a [u8],
    },
    /// It answers the status with this count.
    Roster {
        count: u32,
        sealed: &'a [u8],
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StatusHeader {
    pub(super) nonce: Nonce,
    pub(super) cookie: Cookie,
    pub(super) code: RoomCode,
    pub(super) member: u32,
    pub(super) count: u32,
}

impl<'a> LobbyDatagram<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        Reader::new(bytes.strip_prefix(&[LOBBY])?).value()
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, vec![LOBBY]).unwrap_or_default()
    }
}

/// The member that a relayed datagram names, and what it carries. On its way to the server that is
/// its receiver, and from there its sender.
pub fn read_relayed(datagram: &[u8]) -> Option<(u32, &[u8])> {
    let (member, payload) = datagram.strip_prefix(&[RELAYED])?.split_first_chunk()?;
    Some((u32::from_le_bytes(*member), payload))
}

/// The bytes that [`read_relayed`] reads.
pub fn write_relayed(member: u32, payload: &[u8]) -> impl Iterator<Item = u8> {
    [RELAYED].into_iter().chain(member.to_le_bytes()).chain(payload.iter().copied())
}

/// Returns how many bytes that was, if all fit.
pub(super) fn copy_into(buffer: &mut [u8], bytes: impl IntoIterator<Item = u8>) -> Option<usize> {
    bytes
        .into_iter()
        .try_fold(0, |len, byte| buffer.get_mut(len).map(|it| *it = byte).map(|()| len + 1))
}
