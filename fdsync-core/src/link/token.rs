//! Connect tokens: who may enter which room, sealed with the server's key.

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{AeadInOut, KeyInit};
use serde::{Deserialize, Serialize};

use super::crypto::{Entropy, KeyedHash, Purpose, Secret};
use crate::ids::{Name, Seat};
use crate::memory::OutOfMemory;
use crate::settings::{RoomSettings, SetupError, check};
use crate::wire::datagram::Tag;
use crate::wire::notice::MAX_LOCAL_PLAYERS;
use crate::wire::{Reader, Writer};

const FORMAT_VERSION: u8 = 1;
/// The most that a grant can take once sealed, which is what a join has left of 200 bytes.
const MAX_SEALED: usize = 138;
/// Late in the year 3058: the most that five bytes of varint hold.
const NEVER: u64 = (1 << 35) - 1;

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

    /// Seals `grant` into a token. `entropy` must be fresh random bytes.
    pub fn mint(&self, grant: &Grant, entropy: [u8; 32]) -> Result<Token, SetupError> {
        grant.check()?;
        let nonce: Nonce = Entropy::new(entropy).draw();
        let mut token = Token { bytes: [0; Token::MAX_BYTES], len: 0 };
        // A checked grant always fits: `the_largest_grant_fits` holds it to that.
        token.len = self.seal(grant, nonce, &mut token.bytes).ok_or(OutOfMemory)?;
        Ok(token)
    }

    fn seal(&self, grant: &Grant, nonce: Nonce, token: &mut [u8]) -> Option<usize> {
        let mut plain = [0; MAX_SEALED];
        let body = postcard::to_slice(grant, &mut plain).ok()?;
        let cipher = self.cipher();
        let tag = cipher.encrypt_inout_detached(&nonce.into(), &[FORMAT_VERSION], body.into());
        let mut out = Writer::new(token);
        out.value(&(FORMAT_VERSION, self.secret_for(&nonce), nonce))?;
        out.bytes(body)?;
        out.bytes(&tag.ok()?)?;
        Some(out.len())
    }

    /// The grant in a token's sealed part, and the secret that its rightful holder has.
    pub(crate) fn open(&self, sealed: &[u8]) -> Option<(Grant, Secret)> {
        let (nonce, rest): (&Nonce, _) = sealed.split_first_chunk()?;
        let (secret_text, tag): (_, &Tag) = rest.split_last_chunk()?;
        let mut plain = [0; MAX_SEALED];
        let body = plain.get_mut(..secret_text.len())?;
        body.copy_from_slice(secret_text);
        self.cipher()
            .decrypt_inout_detached(nonce.into(), &[FORMAT_VERSION], body.into(), tag.into())
            .ok()?;
        let grant = Reader::new(body).last_value::<Grant>()?;
        grant.check().ok().map(|()| (grant, self.secret_for(nonce)))
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        let key: Secret = KeyedHash::new(&self.0, Purpose::TokenSeal).output();
        XChaCha20Poly1305::new(&key.into())
    }

    /// Derived rather than sealed in, which keeps 32 bytes out of the handshake.
    fn secret_for(&self, nonce: &Nonce) -> Secret {
        KeyedHash::new(&self.0, Purpose::TokenSecret).and(nonce).output()
    }
}

/// What a grant asks for. It takes one byte, since a token has no more to spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "u8", into = "u8")]
enum Place {
    /// So many of the lowest free seats; none for a spectator.
    AnySeats(u8),
    Seat(Seat),
    Referee,
}

impl Place {
    const FIRST_SEAT: u8 = 128;
    const REFEREE: u8 = u8::MAX;
}

impl From<u8> for Place {
    fn from(byte: u8) -> Self {
        match byte {
            Self::REFEREE => Self::Referee,
            Self::FIRST_SEAT.. => Self::Seat(Seat(byte - Self::FIRST_SEAT)),
            count => Self::AnySeats(count),
        }
    }
}

/// What is out of range stays so, and never comes back as another kind of place.
impl From<Place> for u8 {
    fn from(place: Place) -> Self {
        match place {
            Place::AnySeats(count) => count.min(Place::FIRST_SEAT - 1),
            Place::Seat(seat) => Place::FIRST_SEAT.saturating_add(seat.0).min(Place::REFEREE - 1),
            Place::Referee => Place::REFEREE,
        }
    }
}

/// What a token lets its holder do.
///
/// ```
/// use fdsync_core::{Grant, RoomSettings, Seat};
///
/// let grant = Grant::new("den".parse()?, "ann".parse()?, RoomSettings::new(2))
///     .with_seat(Seat(1))
///     .with_expiry(1_800_000_000);
/// assert_eq!(grant.user().as_str(), "ann");
/// # Ok::<(), fdsync_core::NameError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub(crate) room: Name,
    pub(crate) user: Name,
    place: Place,
    expires_at: u64,
    pub(crate) settings: RoomSettings,
}

impl Grant {
    /// Lets `user` take the lowest free seat in `room`, with no expiry. If the room is not open
    /// yet, it opens with `settings`; otherwise it keeps its own.
    pub fn new(room: Name, user: Name, settings: RoomSettings) -> Self {
        Self { room, user, place: Place::AnySeats(1), expires_at: NEVER, settings }
    }

    /// Takes this one seat, or ends in [`SeatTaken`](crate::Disconnect::SeatTaken). A user who has
    /// a seat in the room already keeps that.
    pub fn with_seat(mut self, seat: Seat) -> Self {
        self.place = Place::Seat(seat);
        self
    }

    /// Takes this many of the lowest free seats instead, for up to 8 players who share one client.
    pub fn with_local_players(mut self, count: u8) -> Self {
        self.place = Place::AnySeats(count);
        self
    }

    /// Takes no seat, and only watches.
    pub fn spectating(self) -> Self {
        self.with_local_players(0)
    }

    /// Watches as the room's referee, whose hashes and snapshots are trusted over the players'. A
    /// room has at most one, which does not keep it open.
    pub fn refereeing(mut self) -> Self {
        self.place = Place::Referee;
        self
    }

    /// Is refused from this Unix time on, except to return to a seat that is held.
    pub fn with_expiry(mut self, unix_secs: u64) -> Self {
        self.expires_at = unix_secs.min(NEVER);
        self
    }

    /// The room's name.
    pub fn room(&self) -> &Name {
        &self.room
    }

    /// The user's name.
    pub fn user(&self) -> &Name {
        &self.user
    }

    /// The settings that the room opens with.
    pub fn settings(&self) -> &RoomSettings {
        &self.settings
    }

    pub(crate) fn is_referee(&self) -> bool {
        self.place == Place::Referee
    }

    pub(crate) fn players(&self) -> usize {
        match self.place {
            Place::AnySeats(count) => count.into(),
            Place::Seat(_) => 1,
            Place::Referee => 0,
        }
    }

    pub(crate) fn seat(&self) -> Option<Seat> {
        if let Place::Seat(seat) = self.place { Some(seat) } else { None }
    }

    pub(crate) fn has_expired(&self, unix_secs: u64) -> bool {
        unix_secs >= self.expires_at
    }

    fn check(&self) -> Result<(), SetupError> {
        self.settings.check()?;
        let seats = usize::from(self.settings.seats);
        check("seat", self.seat().unwrap_or_default().0, 0..=seats - 1)?;
        check("local_players", self.players(), 0..=seats.min(MAX_LOCAL_PLAYERS.into()))
    }
}

/// A sealed [`Grant`], with the secret that proves who holds it. Hand it over like a password.
#[derive(Clone)]
pub struct Token {
    bytes: [u8; Token::MAX_BYTES],
    len: usize,
}

/// Why bytes are not a [`Token`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// They are too few or too many.
    #[error("not a token: it is cut short or too long")]
    WrongLength,
    /// They begin with a format version that this release does not know.
    #[error("not a token, or one from a newer release (format {0})")]
    UnknownVersion(u8),
}

impl Token {
    /// The longest that a token is.
    pub const MAX_BYTES: usize = Self::SEALED_AT + MAX_SEALED;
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

    pub(crate) fn secret(&self) -> Secret {
        let [_version, rest @ ..] = &self.bytes;
        rest.first_chunk().copied().unwrap_or_default()
    }

    pub(crate) fn sealed(&self) -> &[u8] {
        self.as_bytes().get(Self::SEALED_AT..).unwrap_or_default()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::{FrameId, Pacing};

    pub(crate) const KEY: Key = Key::from_bytes([7; 32]);

    pub(crate) fn largest_grant() -> Grant {
        let name: Name = "n".repeat(Name::MAX_BYTES).parse().unwrap();
        let settings = RoomSettings::new(32)
            .with_pacing(Pacing::Hybrid { grace_ms: 16_000, timeout_ms: 16_000 })
            .with_input_budget(1024)
            .with_hold_secs(3600)
            .with_store(64 << 20);
        Grant::new(name.clone(), name, settings).with_expiry(u64::MAX)
    }

    #[test]
    fn the_largest_grant_fits() {
        let token = KEY.mint(&largest_grant(), [1; 32]).unwrap();
        assert_eq!(token.as_bytes().len(), Token::MAX_BYTES);
        assert_eq!(KEY.open(token.sealed()), Some((largest_grant(), token.secret())));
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
            let len = key.seal(&grant, nonce, &mut bytes).unwrap();
            let token = Token::from_bytes(&bytes[..len]).unwrap();
            let (nonce, sealed) = token.sealed().split_at(size_of::<Nonce>());
            expect("nonce", nonce);
            expect("grant", postcard::to_slice(&grant, &mut bytes).unwrap());
            expect("secret", &token.secret());
            expect("sealed", sealed);
        }
    }

    #[test]
    fn no_count_and_no_seat_is_encoded_as_another_kind_of_place() {
        assert_eq!(u8::from(Place::Seat(Seat(3))), 131);
        for number in 0..=u8::MAX {
            let again = |place| Place::from(u8::from(place));
            assert!(matches!(again(Place::AnySeats(number)), Place::AnySeats(_)));
            assert!(matches!(again(Place::Seat(Seat(number))), Place::Seat(_)));
        }
    }

    #[test]
    fn a_bad_setting_is_named_when_minting() {
        let grant = Grant { settings: RoomSettings::new(2).with_rate(5), ..largest_grant() };
        let error = KEY.mint(&grant, [1; 32]).unwrap_err();
        assert_eq!(error.to_string(), "rate must be from 10 to 120, not 5");
        let error = KEY.mint(&largest_grant().with_seat(Seat(32)), [1; 32]).unwrap_err();
        assert_eq!(error.to_string(), "seat must be from 0 to 31, not 32");
    }
}
