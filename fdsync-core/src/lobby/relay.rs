//! What the members of a relayed room and its server tell each other, a few times a second.

use alloc::vec::Vec;
use core::net::SocketAddr;

use fdsync_cipher::Cipher;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::code::RoomCode;
use super::datagram::{LobbyDatagram, StatusHeader};
use super::keys::PublicKey;
use crate::direct::list_addresses;
use crate::hash::xxh3;
use crate::wire::datagram::{Cookie, Tag};

/// Sets a roster's nonce apart from that of the status which it answers.
const FROM_SERVER: u64 = 1 << 32;

/// A member's number in a relayed room, and the key that proves it.
#[derive(Clone, Serialize, Deserialize)]
pub struct RelayPass {
    pub(super) member: u32,
    pub(super) key: [u8; 32],
}

impl RelayPass {
    pub(super) fn seal(
        &self,
        nonce: u64,
        header: &impl Serialize,
        body: &impl Serialize,
    ) -> Option<Vec<u8>> {
        let (mut sealed, mut tag) = (to_bytes(body), Tag::default());
        Cipher::new(self.key).seal(nonce, &to_bytes(header), &mut sealed, &mut tag).ok()?;
        sealed.extend(tag);
        Some(sealed)
    }

    fn open<T: DeserializeOwned>(
        &self,
        nonce: u64,
        header: &impl Serialize,
        sealed: &[u8],
    ) -> Option<T> {
        let (body, tag) = sealed.split_last_chunk()?;
        let mut body = body.to_vec();
        Cipher::new(self.key).open(nonce, &to_bytes(header), &mut body, tag).ok()?;
        postcard::from_bytes(&body).ok()
    }

    pub(super) fn open_roster(&self, count: u32, sealed: &[u8]) -> Option<Roster> {
        self.open(FROM_SERVER | u64::from(count), &(), sealed)
    }
}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).unwrap_or_default()
}

/// What a member says who holds the room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostStatus {
    /// What newcomers know it by.
    pub key: PublicKey,
    /// Whether one of its players may follow it.
    pub migrates: bool,
    /// How many seats a newcomer could take.
    pub free_seats: u8,
    /// Whether a match runs.
    pub is_playing: bool,
}

/// How a member stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RelayStatus {
    /// Nothing unless it holds the room.
    pub hosting: Option<HostStatus>,
    /// If it does, the members that it has let in as players.
    pub players: Vec<u32>,
    /// This is its last word.
    pub is_leaving: bool,
    /// Its own, if it takes direct paths.
    pub(super) addresses: Option<Vec<u8>>,
    /// The hash of the peers that it was last told of.
    pub(super) known_peers: [u8; 8],
}

impl RelayStatus {
    /// What its peers are to try, given where it is `seen`. Nothing if it refuses direct paths.
    pub fn addresses(&self, seen: Option<SocketAddr>) -> Option<Vec<u8>> {
        Some(list_addresses(seen, self.addresses.as_ref()?).to_vec())
    }
}

/// Another member who takes direct paths.
#[derive(Clone, Serialize, Deserialize)]
pub struct RelayPeer {
    /// Its number.
    pub member: u32,
    /// The [pair's key](super::LobbyKeys::pair_key).
    pub key: [u8; 32],
    /// Its [addresses](RelayStatus::addresses).
    pub addresses: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Roster {
    pub(super) cookie: Cookie,
    pub(super) host: Option<(u32, PublicKey)>,
    /// With their hash. Nothing if the member knows them.
    pub(super) peers: Option<([u8; 8], Vec<RelayPeer>)>,
}

/// A [`RelayStatus`] that has not been opened.
#[derive(Debug)]
pub struct SealedStatus<'a> {
    pub(super) header: StatusHeader,
    pub(super) sealed: &'a [u8],
    pub(super) next_cookie: Cookie,
}

impl SealedStatus<'_> {
    /// The room that it claims to be of.
    pub fn code(&self) -> &RoomCode {
        &self.header.code
    }

    /// The member that it claims to be from.
    pub fn member(&self) -> u32 {
        self.header.member
    }

    /// It rises with each of a member's. Answer no count twice.
    pub fn count(&self) -> u32 {
        self.header.count
    }

    /// Nothing unless its sender has that pass.
    pub fn open(&self, pass: &RelayPass) -> Option<RelayStatus> {
        pass.open(self.header.count.into(), &self.header, self.sealed)
    }

    /// The datagram that tells its sender of the host, and of up to seven peers.
    pub fn answer(
        &self,
        (pass, status): (&RelayPass, &RelayStatus),
        host: Option<(u32, PublicKey)>,
        peers: Vec<RelayPeer>,
    ) -> Option<Vec<u8>> {
        let (hash, count) = (xxh3(&to_bytes(&peers), 0).to_le_bytes(), self.header.count);
        let peers = (hash != status.known_peers).then_some((hash, peers));
        let roster = Roster { cookie: self.next_cookie, host, peers };
        let sealed = pass.seal(FROM_SERVER | u64::from(count), &(), &roster)?;
        Some(LobbyDatagram::Roster { count, sealed: &sealed }.to_bytes())
    }
}
