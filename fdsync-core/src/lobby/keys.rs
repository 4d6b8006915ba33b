//! Who a server or a guest is, and what a server derives from its one secret.

use alloc::format;
use core::fmt;
use core::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};

use super::noise;
use super::relay::RelayPass;
use crate::ids::Name;
use crate::link::crypto::{KeyedHash, Purpose};
use crate::link::token::Key;

/// The X25519 key that a server or a guest is known by. Its text is unpadded URL-safe base64.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(pub(super) [u8; 32]);

/// Why a text is no [`PublicKey`], or an address has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PublicKeyError {
    /// Nothing would prove that the server is the right one.
    #[error(
        "the address lacks the server's key: give all of HOST:PORT#KEY, as `fdsync serve --open` prints it"
    )]
    Missing,
    /// It is cut short or changed.
    #[error("the key after the # is cut short or changed: it is 43 letters, digits, - and _")]
    Malformed,
}

/// Takes the key off a lobby service's address, `HOST:PORT#KEY`. Only a `wss://` URL needs none.
pub fn split_address(text: &str) -> Result<(&str, Option<PublicKey>), PublicKeyError> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    match text.rsplit_once('#') {
        Some((address, key)) => Ok((address, Some(key.parse()?))),
        None if text.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("wss://")) => {
            Ok((text, None))
        }
        None => Err(PublicKeyError::Missing),
    }
}

impl PublicKey {
    /// That of a secret one.
    pub fn of(secret: &Key) -> Self {
        Self(noise::public_key(&secret.to_bytes()))
    }

    /// The user that a guest with this key is: `~` and 20 characters.
    pub fn user(&self) -> Name {
        let id: [u8; 15] = KeyedHash::new(&self.0, Purpose::GuestName).output();
        format!("~{}", BASE64.encode(id)).parse().unwrap_or_else(|_| Name::of_number(0))
    }
}

impl FromStr for PublicKey {
    type Err = PublicKeyError;

    fn from_str(text: &str) -> Result<Self, PublicKeyError> {
        let bytes = BASE64.decode(text.trim()).map_err(|_| PublicKeyError::Malformed)?;
        bytes.try_into().map(Self).map_err(|_| PublicKeyError::Malformed)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&BASE64.encode(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The keys of a lobby service. All follow from one secret, so they are the same after a restart.
#[derive(Clone, Debug)]
pub struct LobbyKeys(Key);

impl LobbyKeys {
    /// Those of this secret.
    pub fn new(secret: Key) -> Self {
        Self(secret)
    }

    fn hash(&self, use_number: u8) -> KeyedHash {
        KeyedHash::new(&self.0.to_bytes(), Purpose::LobbySecret).and(&[use_number])
    }

    /// The secret half of the key in its address.
    pub fn identity(&self) -> Key {
        Key::from_bytes(self.hash(0).output())
    }

    /// What its guests' tokens are minted with.
    pub fn token_key(&self) -> Key {
        Key::from_bytes(self.hash(1).output())
    }

    /// What lets a member use a room's relay.
    pub fn relay_pass(&self, room: &Name, member: u32) -> RelayPass {
        let key = self.hash(2).and(&member.to_le_bytes()).and(room.as_str().as_bytes()).output();
        RelayPass { member, key }
    }

    /// What two members of a relayed room seal their direct path with.
    pub fn pair_key(&self, room: &Name, one: u32, other: u32) -> [u8; 32] {
        let hash =
            self.hash(3).and(&one.min(other).to_le_bytes()).and(&one.max(other).to_le_bytes());
        hash.and(room.as_str().as_bytes()).output()
    }

    /// Stands for an address where that is stored.
    pub fn pseudonym(&self, address: impl core::hash::Hash) -> u64 {
        let mut hash = self.hash(4);
        address.hash(&mut hash);
        u64::from_le_bytes(hash.output())
    }
}
