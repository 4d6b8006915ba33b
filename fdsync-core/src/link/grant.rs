//! What a token lets its holder do, and the bytes that say so.

use serde::{Deserialize, Serialize};

use crate::ids::{Name, Seat};
use crate::settings::{RoomSettings, SetupError, check};
use crate::wire::notice::MAX_LOCAL_PLAYERS;
use crate::wire::{Reader, Writer};

/// Late in the year 3058: the most that five bytes of varint hold.
const NEVER: u64 = (1 << 35) - 1;
/// A place below this is a number of players, and from it on a seat.
const FIRST_SEAT: u8 = 128;
const REFEREE: u8 = u8::MAX;
/// Beside the number of players, in the optional last byte.
const OWNS: u8 = 0x80;
const ADDS_PLAYERS: u8 = 0x40;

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
    /// None for a spectator or a referee.
    players: u8,
    first_seat: Option<Seat>,
    is_referee: bool,
    pub(crate) is_owner: bool,
    pub(crate) may_add_players: bool,
    /// Unless it is set, whoever mints the token chooses.
    expires_at: Option<u64>,
    pub(crate) settings: RoomSettings,
}

impl Grant {
    /// Lets `user` take the lowest free seat in `room`, or write in one that has none. If the room is not open yet, it opens with
    /// `settings`; otherwise it keeps its own.
    ///
    /// `mint_token` of `fdsync-smol` has it expire in 24 hours. [`Key::mint`](crate::Key::mint)
    /// has no calendar, so there it has no expiry unless it is given one.
    pub fn new(room: Name, user: Name, settings: RoomSettings) -> Self {
        Self {
            room,
            user,
            players: 1,
            first_seat: None,
            is_referee: false,
            is_owner: false,
            may_add_players: false,
            expires_at: None,
            settings,
        }
    }

    /// Takes this seat, and those after it for more local players, or ends in
    /// [`SeatTaken`](crate::Disconnect::SeatTaken). A user who has a seat in the room already
    /// keeps that.
    pub fn with_seat(mut self, seat: Seat) -> Self {
        (self.first_seat, self.players, self.is_referee) = (Some(seat), self.players.max(1), false);
        self
    }

    /// Takes this many seats, for up to 8 players who share one client. A user who has fewer in the
    /// room keeps those, and gains as many as are free.
    pub fn with_local_players(mut self, count: u8) -> Self {
        (self.players, self.is_referee) = (count, false);
        self.first_seat.take_if(|_| count == 0);
        self
    }

    /// Takes no seat, and only watches.
    pub fn spectating(self) -> Self {
        self.with_local_players(0)
    }

    /// Watches as the room's referee, whose hashes and snapshots are trusted over the players'. A
    /// room has at most one, which does not keep it open.
    pub fn refereeing(self) -> Self {
        Self { is_referee: true, ..self.spectating() }
    }

    /// Makes a player the room's owner, who can start a match early, kick and lock. When the owner
    /// gives up their seat, the player in the lowest one takes over. Without this a room has none.
    pub fn owning(self) -> Self {
        Self { is_owner: true, ..self }
    }

    /// Lets a player's client take free seats for more local players while it is connected.
    pub fn adding_players(self) -> Self {
        Self { may_add_players: true, ..self }
    }

    /// Is refused from this Unix time on, except to return to a seat that is held.
    pub fn with_expiry(mut self, unix_secs: u64) -> Self {
        self.expires_at = Some(unix_secs.min(NEVER));
        self
    }

    /// Is good for as long as the key is.
    pub fn without_expiry(self) -> Self {
        self.with_expiry(NEVER)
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

    /// How many seats it takes; none for a spectator or a referee.
    pub fn local_players(&self) -> usize {
        self.players.into()
    }

    /// The Unix time from which it is refused, unless that has been left to whoever mints it.
    pub fn expiry(&self) -> Option<u64> {
        self.expires_at
    }

    pub(crate) fn is_referee(&self) -> bool {
        self.is_referee
    }

    pub(crate) fn first_seat(&self) -> Option<Seat> {
        self.first_seat
    }

    pub(super) fn has_expired(&self, unix_secs: u64) -> bool {
        unix_secs >= self.expires_at.unwrap_or(NEVER)
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        self.settings.check()?;
        let seats = usize::from(self.settings.seats.max(1));
        check("local_players", self.players, 0..=seats.min(MAX_LOCAL_PLAYERS.into()))?;
        check(
            "seat",
            self.first_seat.unwrap_or_default().0,
            0..=seats - self.local_players().max(1),
        )
    }

    /// The bytes of a grant that has been checked.
    pub(super) fn encode<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a mut [u8]> {
        let place = match self.first_seat {
            _ if self.is_referee => REFEREE,
            Some(seat) => FIRST_SEAT + seat.0,
            None => self.players,
        };
        let mut out = Writer::new(buffer);
        out.value(&(
            &self.room,
            &self.user,
            place,
            self.expires_at.unwrap_or(NEVER),
            self.settings,
        ))
        .ok()?;
        // What the first format lacked follows its fields, and only where it is not the default.
        let rights =
            (OWNS * u8::from(self.is_owner)) | (ADDS_PLAYERS * u8::from(self.may_add_players));
        if (self.first_seat.is_some() && self.players > 1) || (rights != 0 && self.players > 0) {
            out.byte(self.players | rights).ok()?;
        }
        let len = out.len();
        buffer.get_mut(..len)
    }

    /// Nothing for one with more than this release knows of, which might have been a restriction.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let (room, user, place, expires_at, settings) = reader.value()?;
        let grant = Self::new(room, user, settings).with_expiry(expires_at);
        let seat = Seat(u8::saturating_sub(place, FIRST_SEAT));
        match (place, reader.rest()) {
            (REFEREE, []) => Some(grant.refereeing()),
            (..FIRST_SEAT, []) => Some(grant.with_local_players(place)),
            (FIRST_SEAT.., []) => Some(grant.with_seat(seat)),
            (1..REFEREE, &[last]) => {
                let (is_owner, may_add_players) = (last & OWNS != 0, last & ADDS_PLAYERS != 0);
                let players = last & !(OWNS | ADDS_PLAYERS);
                let grant = if place < FIRST_SEAT { grant } else { grant.with_seat(seat) };
                (players > 0 && (place >= FIRST_SEAT || place == players)).then(|| Self {
                    is_owner,
                    may_add_players,
                    ..grant.with_local_players(players)
                })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seat_and_local_players_combine_in_either_order_and_survive_the_bytes() {
        let name: Name = "ann".parse().unwrap();
        let plain = Grant::new(name.clone(), name, RoomSettings::new(4)).without_expiry();
        let both = plain.clone().with_seat(Seat(1)).with_local_players(2);
        assert_eq!(both, plain.clone().with_local_players(2).with_seat(Seat(1)));
        assert_eq!((both.first_seat(), both.local_players()), (Some(Seat(1)), 2));
        let one = plain.clone().with_seat(Seat(3));
        let rights = [plain.clone().owning(), both.clone().owning().adding_players()];
        let others = [both.clone().spectating(), both.clone().refereeing(), one, both, plain];
        for grant in others.into_iter().chain(rights) {
            assert_eq!(Grant::decode(grant.encode(&mut [0; 99]).unwrap()), Some(grant));
        }
    }
}
