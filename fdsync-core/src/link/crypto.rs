//! Key derivation and message authentication, from RustCrypto's BLAKE2s.

use blake2::Blake2sMac256;
use blake2::digest::{KeyInit, Mac};
use fdsync_cipher::Cipher;

use crate::wire::datagram::{ClientSalt, Salt};

pub(crate) type Secret = [u8; 32];

/// What a keyed hash is for. Its number is the first byte hashed, so no two uses can collide.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    TokenSeal = 1,
    TokenSecret = 2,
    Cookie = 3,
    JoinProof = 4,
    RefusalProof = 5,
    ClientKey = 6,
    RoomKey = 7,
    Random = 8,
    TokenNonce = 9,
    Verifier = 10,
    #[cfg(any(test, feature = "alloc"))]
    PeerKey = 16,
    #[cfg(any(test, feature = "alloc"))]
    PairKey = 17,
    #[cfg(any(test, feature = "alloc"))]
    DirectKey = 18,
    #[cfg(feature = "lobby")]
    GuestName = 19,
    #[cfg(feature = "lobby")]
    LobbySecret = 20,
}

/// Keyed BLAKE2s.
pub(crate) struct KeyedHash(Blake2sMac256);

impl KeyedHash {
    pub(crate) fn new(secret: &Secret, purpose: Purpose) -> Self {
        Self(Blake2sMac256::new(secret.into())).and(&[purpose as u8])
    }

    pub(crate) fn and(mut self, bytes: &[u8]) -> Self {
        self.0.update(bytes);
        self
    }

    /// The first `N` bytes of the hash, for `N` up to 32.
    pub(crate) fn output<const N: usize>(self) -> [u8; N] {
        const { assert!(N <= size_of::<Secret>()) };
        self.0.finalize().into_bytes().first_chunk().copied().unwrap_or([0; N])
    }

    /// Compares in constant time.
    pub(crate) fn begins_with(self, expected: &[u8]) -> bool {
        self.0.verify_truncated_left(expected).is_ok()
    }
}

/// Lets an address of any type be hashed. The result never leaves this machine's cookies, so it
/// need not be the same on another.
impl core::hash::Hasher for KeyedHash {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(Self(self.0.clone()).output())
    }
}

/// Stretches the caller's 32 random bytes into as many as are needed.
pub(crate) struct Entropy {
    seed: Secret,
    drawn: u64,
}

impl Entropy {
    pub(crate) fn new(seed: Secret) -> Self {
        Self { seed, drawn: 0 }
    }

    pub(crate) fn draw<const N: usize>(&mut self) -> [u8; N] {
        self.drawn += 1;
        KeyedHash::new(&self.seed, Purpose::Random).and(&self.drawn.to_le_bytes()).output()
    }
}

/// One connection's keys, as one side sees them.
pub(crate) struct Keys {
    pub(super) sending: Cipher,
    pub(super) receiving: Cipher,
}

impl Keys {
    pub(crate) fn of_client(secret: &Secret, client: &ClientSalt, room: &Salt) -> Self {
        let key =
            |purpose| Cipher::new(KeyedHash::new(secret, purpose).and(client).and(room).output());
        Self { sending: key(Purpose::ClientKey), receiving: key(Purpose::RoomKey) }
    }

    pub(crate) fn of_room(secret: &Secret, client: &ClientSalt, room: &Salt) -> Self {
        let Self { sending, receiving } = Self::of_client(secret, client, room);
        Self { sending: receiving, receiving: sending }
    }
}
