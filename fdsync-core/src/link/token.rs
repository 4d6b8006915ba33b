//! Connect tokens: who may enter which room, sealed with the server's key.

use chacha20::{R20, hchacha};
use fdsync_cipher::Cipher;

use super::crypto::{KeyedHash, Purpose, Secret};
use super::grant::Grant;
use super::verifier::{TokenId, verifier_secret};
use crate::memory::OutOfMemory;
use crate::settings::SetupError;
use crate::wire::Writer;
use crate::wire::datagram::Tag;

const FORMAT_VERSION: u8 = 1;
/// The most that a grant can take once sealed, which is what a join has left of 200 bytes.
const MAX_SEALED: usize = 139;

type Nonce = [u8; 24];

/// The secret that a server shares with whoever mints its tokens.
#[derive(Clone)]
pub struct Key(Secret);

impl Key {
    /// A key from 32 bytes, which must come from a real source of randomness.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The key's bytes, to store it.
    pub const fn to_bytes(&self) -> [u8; 32] {
        self.0
    }

    /// Seals `grant` into a token. `entropy` should be fresh random bytes: the same ones give the
    /// same token for the same grant.
    pub fn mint(&self, grant: &Grant, entropy: [u8; 32]) -> Result<Token, SetupError> {
        grant.check()?;
        let (mut plain, mut token) = ([0; MAX_SEALED], Token { bytes: [0; _], len: 0 });
        // A checked grant always fits: `the_largest_grant_fits` holds it to that.
        let body = grant.encode(&mut plain).ok_or(OutOfMemory)?;
        // Two grants under one nonce would let either holder forge any other.
        let nonce = KeyedHash::new(&self.0, Purpose::TokenNonce).and(&entropy).and(body).output();
        token.len = self.seal(body, nonce, &mut token.bytes).ok_or(OutOfMemory)?;
        Ok(token)
    }

    fn seal(&self, body: &mut [u8], nonce: Nonce, token: &mut [u8]) -> Option<usize> {
        let ((cipher, number), mut tag) = (self.cipher(&nonce)?, Tag::default());
        cipher.seal(number, &[FORMAT_VERSION], body, &mut tag).ok()?;
        let mut out = Writer::new(token);
        out.value(&(FORMAT_VERSION, self.secret_for(&nonce), nonce)).ok()?;
        out.bytes(body).ok()?;
        out.bytes(&tag).ok()?;
        Some(out.len())
    }

    /// The secret that the rightful holder of a token with this sealed part has.
    pub(crate) fn secret_of(&self, sealed: &[u8]) -> Option<Secret> {
        sealed.first_chunk().map(|nonce| self.secret_for(nonce))
    }

    /// The grant in a token's sealed part.
    pub(crate) fn open(&self, sealed: &[u8]) -> Option<Grant> {
        let (nonce, rest): (&Nonce, _) = sealed.split_first_chunk()?;
        let (secret_text, tag): (_, &Tag) = rest.split_last_chunk()?;
        let mut plain = [0; MAX_SEALED];
        let body = plain.get_mut(..secret_text.len())?;
        body.copy_from_slice(secret_text);
        let (cipher, number) = self.cipher(nonce)?;
        cipher.open(number, &[FORMAT_VERSION], body, tag).ok()?;
        Grant::decode(body).filter(|grant| grant.check().is_ok())
    }

    /// XChaCha20-Poly1305, as its two steps, so that a firmware links the packets' cipher alone.
    fn cipher(&self, nonce: &Nonce) -> Option<(Cipher, u64)> {
        let key: Secret = KeyedHash::new(&self.0, Purpose::TokenSeal).output();
        let subkey = hchacha::<R20>(&key.into(), nonce.first_chunk::<16>()?.into());
        Some((Cipher::new(subkey.into()), u64::from_le_bytes(*nonce.last_chunk()?)))
    }

    /// Derived rather than sealed in, which keeps 32 bytes out of the handshake.
    fn secret_for(&self, nonce: &Nonce) -> Secret {
        KeyedHash::new(&self.0, Purpose::TokenSecret).and(nonce).output()
    }
}

/// A sealed [`Grant`], with the secret that proves who holds it. Hand it over like a password.
#[derive(Clone)]
pub struct Token {
    bytes: [u8; Token::MAX_BYTES],
    len: usize,
}

/// Why bytes or text are not a [`Token`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// They are too few or too many.
    #[error("not a token: it is cut short or too long")]
    WrongLength,
    /// They begin with a format version that this release does not know.
    #[error("not a token, or one from a newer release (format {0})")]
    UnknownVersion(u8),
    /// Its text was changed or cut short.
    #[error("not a token: a token is one unbroken line of base64")]
    NotBase64,
}

impl Token {
    /// The longest that a token is.
    pub const MAX_BYTES: usize = Self::SEALED_AT + MAX_SEALED;
    /// Stands for one that is yet to come, as from a lobby service. A client sends nothing with it.
    pub const PENDING: Self = Self { bytes: [0; _], len: 0 };
    const SEALED_AT: usize = 1 + size_of::<Secret>();
    const MIN_BYTES: usize = Self::SEALED_AT + size_of::<Nonce>() + size_of::<Tag>();

    /// Reads what [`as_bytes`](Self::as_bytes) gave. Only the server can tell if it is genuine.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TokenError> {
        let mut token = Self { bytes: [0; Self::MAX_BYTES], len: bytes.len() };
        match (bytes.first(), token.bytes.get_mut(..bytes.len())) {
            (Some(&version), _) if version != FORMAT_VERSION => {
                return Err(TokenError::UnknownVersion(version));
            }
            (_, Some(place)) if bytes.len() > Self::MIN_BYTES => place.copy_from_slice(bytes),
            _ => return Err(TokenError::WrongLength),
        }
        Ok(token)
    }

    /// The token's bytes, to hand it to its user.
    pub fn as_bytes(&self) -> &[u8] {
        self.bytes.get(..self.len).unwrap_or_default()
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn secret(&self) -> Secret {
        let [_version, rest @ ..] = &self.bytes;
        rest.first_chunk().copied().unwrap_or_default()
    }

    /// What it is proved with to a holder who has a [`Verifier`](crate::Verifier) of it.
    pub(crate) fn verifier_secret(&self) -> Secret {
        verifier_secret(&self.secret())
    }

    /// What a [`Verifier`](crate::Verifier) knows it by. It is no secret.
    pub fn id(&self) -> TokenId {
        self.sealed().first_chunk().copied().unwrap_or_default()
    }

    pub(crate) fn sealed(&self) -> &[u8] {
        self.as_bytes().get(Self::SEALED_AT..).unwrap_or_default()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::{FrameId, Name, Pacing, RoomSettings, Seat};

    pub(crate) const KEY: Key = Key::from_bytes([7; 32]);

    pub(crate) fn largest_grant() -> Grant {
        let name: Name = "n".repeat(Name::MAX_BYTES).parse().unwrap();
        let settings = RoomSettings::new(32)
            .with_pacing(Pacing::Hybrid { grace_ms: 16_000, timeout_ms: 16_000 })
            .with_input_budget(1024)
            .with_hold_secs(3600)
            .with_store(64 << 20);
        Grant::new(name.clone(), name, settings)
            .with_expiry(u64::MAX)
            .with_seat(Seat(3))
            .with_local_players(8)
    }

    #[test]
    fn the_largest_grant_fits() {
        let token = KEY.mint(&largest_grant(), [1; 32]).unwrap();
        assert_eq!(token.as_bytes().len(), Token::MAX_BYTES);
        assert_eq!(KEY.open(token.sealed()), Some(largest_grant()));
        assert_eq!(KEY.secret_of(token.sealed()), Some(token.secret()));
    }

    #[test]
    fn a_token_opens_with_no_other_key_and_after_no_change() {
        let token = KEY.mint(&largest_grant(), [1; 32]).unwrap();
        assert_eq!(Key::from_bytes([8; 32]).open(token.sealed()), None);
        for at in 0..token.sealed().len() {
            let mut changed = token.sealed().to_vec();
            changed[at] ^= 1;
            assert_eq!(KEY.open(&changed), None);
        }
    }

    #[test]
    fn the_manuals_vectors_are_what_is_minted() {
        let manual = include_str!("../../../docs/tokens.md");
        let expect = |label: &str, bytes: &[u8]| {
            let hex = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
            let is_it = |line: &str| line.strip_prefix(label).is_some_and(|it| it.trim() == hex);
            assert!(manual.lines().any(is_it), "the manual lacks: {label} {hex}");
        };
        let key = Key(core::array::from_fn(|index| index as u8));
        expect("key", &key.0);
        expect("sealing key", &KeyedHash::new(&key.0, Purpose::TokenSeal).output::<32>());

        let grant = |room: &str, user: &str, settings| {
            Grant::new(room.parse().unwrap(), user.parse().unwrap(), settings)
        };
        let unusual = RoomSettings::new(8)
            .with_spectators(4)
            .with_rate(20)
            .with_pacing(Pacing::Hybrid { grace_ms: 30, timeout_ms: 1_000 })
            .with_input_budget(64)
            .with_max_command(400)
            .with_max_datagram(500)
            .with_silence_secs(200)
            .with_hold_secs(600)
            .with_checkpoint_interval(10)
            .with_last_frame(FrameId(72_000))
            .with_pausing(false)
            .with_late_join(3)
            .with_store(40_000)
            .with_max_value(1024);
        for (grant, first) in [
            (grant("den", "ann", RoomSettings::new(2)).with_expiry(1_800_000_000), 0x40),
            (grant("höhle", "bob", unusual).spectating(), 0x80),
        ] {
            let (nonce, mut bytes) =
                (core::array::from_fn(|index| first + index as u8), [0; Token::MAX_BYTES]);
            let len =
                key.seal(grant.encode(&mut [0; MAX_SEALED]).unwrap(), nonce, &mut bytes).unwrap();
            let token = Token::from_bytes(&bytes[..len]).unwrap();
            let (nonce, sealed) = token.sealed().split_at(size_of::<Nonce>());
            expect("nonce", nonce);
            expect("grant", grant.encode(&mut bytes).unwrap());
            expect("secret", &token.secret());
            expect("sealed", sealed);
        }
    }

    #[test]
    fn two_grants_never_share_a_nonce_whatever_the_entropy() {
        let [ann, bob] = ["ann", "bob"].map(|user| {
            let grant =
                Grant::new("den".parse().unwrap(), user.parse().unwrap(), RoomSettings::new(2));
            KEY.mint(&grant, [0; 32]).unwrap()
        });
        assert_ne!(ann.sealed()[..24], bob.sealed()[..24]);
        assert_ne!(ann.secret(), bob.secret());
    }

    #[test]
    fn a_bad_setting_is_named_when_minting() {
        let mut grant = largest_grant();
        grant.settings = grant.settings.with_rate(5);
        let error = KEY.mint(&grant, [1; 32]).unwrap_err();
        assert_eq!(error.to_string(), "rate must be from 10 to 120, not 5");
        let error = KEY.mint(&largest_grant().with_seat(Seat(32)), [1; 32]).unwrap_err();
        assert_eq!(error.to_string(), "seat must be from 0 to 24, not 32");
    }
}
