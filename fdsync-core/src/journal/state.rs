//! The kinds of record, and what each does to a room's state. A new kind goes here.

use serde::{Deserialize, Serialize};

use super::kicks::{Kicks, hash_of};
use super::seat::{Presence, SeatState};
use super::stored::{JournalRecord, StoredJournal};
use crate::ids::{FrameId, Name, Seat, Seats};
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::store::records::{Sink, write_head};
use crate::wire::notice::ChoiceBytes;
use crate::wire::term::RoomTerm;

/// A change that the room has decided on. It holds no reading of a clock, and no address or key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RoomRecord<'a> {
    /// A player has brought this game. With `is_fixed`, the room's owner has named it for good.
    GameChosen {
        fingerprint: u64,
        is_fixed: bool,
    },
    /// A user has connected, to these free seats and seats of their own. None of them is ready.
    SeatsTaken {
        user: Name,
        seats: Seats,
    },
    SeatsHeld(Seats),
    SeatsLeft(Seats),
    SeatsFreed(Seats),
    /// Without a ticket the player is not ready. Without a choice the old one stands.
    ReadinessChanged {
        seat: Seat,
        ticket: Option<u32>,
        has_saved_state: bool,
        #[serde(borrow)]
        choice: Option<&'a [u8]>,
    },
    MatchStarted {
        id: u32,
        seats: Seats,
        is_resumed: bool,
    },
    /// These seats have joined the running match.
    MatchJoined(Seats),
    MatchEnded {
        last: FrameId,
    },
    UserKicked(Name),
    KickLifted(Name),
    /// This process holds the room from now on.
    TermBegun(RoomTerm),
    /// The users of these seats are in a frame now.
    SeatsEntered(Seats),
    /// So many members without a seat are connected.
    WatchersCounted(u8),
    /// The match that has just ended did so because nobody had its state.
    MatchLost,
    OwnerChanged(Name),
    LockChanged(bool),
}

// The order is a file format: add at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RoomPhase {
    /// There has been no match yet.
    Lobby,
    Playing,
    /// A lobby too, in which the slower clients still get the frames up to this one.
    Ended(FrameId),
}

/// All of a room's state that is no table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RoomFacts {
    term: RoomTerm,
    /// That of the game which the latest player brought.
    fingerprint: Option<u64>,
    phase: RoomPhase,
    /// Of the latest match. Zero stands for none.
    match_id: u32,
    /// That match began from a saved state.
    is_resumed: bool,
    is_lost: bool,
    /// The id and the last frame of the match before, which a recorder may not have seen end.
    previous_match: Option<(u32, FrameId)>,
    watchers: u8,
}

impl RoomFacts {
    pub(super) fn is_playing(&self) -> bool {
        self.phase == RoomPhase::Playing
    }
}

pub(crate) struct RoomState<M: Memory> {
    settings: RoomSettings,
    facts: RoomFacts,
    is_game_fixed: bool,
    /// The hash of that user.
    owner: Option<u64>,
    is_locked: bool,
    seats: M::Table<Option<SeatState>>,
    /// For each seat, the hash of the user who was in it last in this match, or else zero.
    last_users: M::Table<u64>,
    kicks: Kicks<M>,
}

impl<M: Memory> RoomState<M> {
    /// The state before the first record.
    pub(crate) fn new(
        memory: &mut M,
        settings: RoomSettings,
        max_kicks: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            settings,
            facts: RoomFacts {
                term: RoomTerm { incarnation: 0, number: 0 },
                fingerprint: None,
                phase: RoomPhase::Lobby,
                match_id: 0,
                is_resumed: false,
                is_lost: false,
                previous_match: None,
                watchers: 0,
            },
            is_game_fixed: false,
            owner: None,
            is_locked: false,
            seats: memory.table(settings.seats.into(), || None)?,
            last_users: memory.table(settings.seats.into(), || 0)?,
            kicks: Kicks::new(memory, max_kicks)?,
        })
    }

    /// The only way to change the state. Returns the seats that may look different to a member.
    pub(crate) fn apply(&mut self, record: &RoomRecord) -> Seats {
        match *record {
            RoomRecord::GameChosen { fingerprint, is_fixed } => {
                self.facts.fingerprint = Some(fingerprint);
                self.is_game_fixed |= is_fixed;
                Seats::NONE
            }
            RoomRecord::SeatsTaken { ref user, seats } => {
                for place in self.places(seats) {
                    let seat = place.get_or_insert_with(|| SeatState::new(user.clone()));
                    (seat.presence, seat.ticket) = (Presence::Connected, None);
                }
                seats
            }
            RoomRecord::SeatsHeld(seats) => self.update(seats, |it| it.presence = Presence::Held),
            RoomRecord::SeatsLeft(seats) => self.update(seats, |it| it.presence = Presence::Left),
            RoomRecord::SeatsFreed(seats) => {
                self.places(seats).for_each(|place| *place = None);
                seats
            }
            RoomRecord::ReadinessChanged { seat, ticket, has_saved_state, choice } => {
                self.update(Seats::only(seat), |seat| {
                    (seat.ticket, seat.has_saved_state) = (ticket, has_saved_state);
                    if let Some(Ok(choice)) = choice.map(ChoiceBytes::from_slice) {
                        seat.choice = choice;
                    }
                })
            }
            RoomRecord::MatchStarted { id, seats, is_resumed } => {
                if let RoomPhase::Ended(last) = self.facts.phase {
                    self.facts.previous_match = Some((self.facts.match_id, last));
                }
                (self.facts.phase, self.facts.match_id, self.facts.is_resumed) =
                    (RoomPhase::Playing, id, is_resumed);
                self.facts.is_lost = false;
                self.last_users.fill(0);
                self.seats.iter_mut().flatten().for_each(|seat| seat.is_in_match = false);
                self.update(seats, SeatState::enter_match)
            }
            RoomRecord::MatchJoined(seats) => self.update(seats, SeatState::enter_match),
            RoomRecord::MatchEnded { last } => {
                self.facts.phase = RoomPhase::Ended(last);
                self.seats_where(|seat| self.has_lapsed(seat))
            }
            RoomRecord::UserKicked(ref user) => {
                self.kicks.insert(user);
                Seats::NONE
            }
            RoomRecord::KickLifted(ref user) => {
                self.kicks.remove(user);
                Seats::NONE
            }
            RoomRecord::TermBegun(term) => {
                self.facts.term = term;
                Seats::NONE
            }
            RoomRecord::SeatsEntered(seats) => {
                let places = (0..).map(Seat).zip(self.last_users.iter_mut().zip(self.seats.iter()));
                for (_, (last, seat)) in places.filter(|&(seat, _)| seats.contains(seat)) {
                    *last = seat.as_ref().map_or(0, |seat| hash_of(&seat.user));
                }
                Seats::NONE
            }
            RoomRecord::WatchersCounted(count) => {
                self.facts.watchers = count;
                Seats::NONE
            }
            RoomRecord::MatchLost => {
                self.facts.is_lost = true;
                Seats::NONE
            }
            RoomRecord::OwnerChanged(ref user) => {
                self.owner = Some(hash_of(user));
                Seats::NONE
            }
            RoomRecord::LockChanged(is_locked) => {
                self.is_locked = is_locked;
                Seats::NONE
            }
        }
    }

    /// Writes the records that [`restore`](Self::restore) reads.
    pub(crate) fn save(&self, sink: Sink) {
        let kicks = self.kicks.hashes();
        write_head(sink, &JournalRecord::Room(self.settings, self.facts), size_of_val(kicks));
        kicks.iter().for_each(|hash| sink(&hash.to_le_bytes()));
        if let Some(owner) = self.owner {
            JournalRecord::Owner(owner, self.is_locked).write(sink, &[]);
        }
        for (seat, state) in self.seats() {
            JournalRecord::Seat(seat, state.clone()).write(sink, &state.choice);
        }
        for (seat, &hash) in (0..).map(Seat).zip(self.last_users.iter()).filter(|it| *it.1 != 0) {
            JournalRecord::LastUser(seat, hash).write(sink, &[]);
        }
    }

    /// Takes the place of the records that led to a stored state. Of a room with other rules, it
    /// keeps only the term and the kicks.
    pub(crate) fn restore(&mut self, stored: &StoredJournal) {
        stored.kicks.as_chunks().0.iter().for_each(|&it| self.kicks.push(u64::from_le_bytes(it)));
        if !stored.settings.has_same_rules(&self.settings) {
            return self.facts.term = stored.facts.term;
        }
        let fixed = self.facts.fingerprint.filter(|_| self.is_game_fixed);
        self.facts = RoomFacts { fingerprint: fixed.or(stored.facts.fingerprint), ..stored.facts };
        for (record, bytes) in stored.records() {
            match record {
                JournalRecord::Seat(seat, state) => {
                    let choice = ChoiceBytes::from_slice(bytes).unwrap_or_default();
                    let places = self.places(Seats::only(seat)).zip([state]);
                    places.for_each(|(it, state)| {
                        *it = Some(SeatState { choice: choice.clone(), ..state })
                    });
                }
                JournalRecord::LastUser(seat, hash) => {
                    self.last_users.get_mut(seat.index()).into_iter().for_each(|it| *it = hash);
                }
                JournalRecord::Owner(owner, is_locked) => {
                    (self.owner, self.is_locked) = (Some(owner), is_locked);
                }
                _ => {}
            }
        }
    }

    fn places(&mut self, seats: Seats) -> impl Iterator<Item = &mut Option<SeatState>> {
        let places = (0..).map(Seat).zip(self.seats.iter_mut());
        places.filter(move |&(seat, _)| seats.contains(seat)).map(|(_, place)| place)
    }

    fn update(&mut self, seats: Seats, change: impl Fn(&mut SeatState)) -> Seats {
        self.places(seats).flatten().for_each(change);
        seats
    }

    pub(crate) fn settings(&self) -> &RoomSettings {
        &self.settings
    }

    pub(crate) fn fingerprint(&self) -> Option<u64> {
        self.facts.fingerprint
    }

    pub(crate) fn term(&self) -> RoomTerm {
        self.facts.term
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.facts.is_lost
    }

    pub(crate) fn watchers(&self) -> u8 {
        self.facts.watchers
    }

    pub(crate) fn has_kicks(&self) -> bool {
        !self.kicks.hashes().is_empty()
    }

    /// The seats that a user was the last to play in, in this match.
    pub(crate) fn last_seats_of(&self, user: &Name) -> Seats {
        let hash = hash_of(user);
        (0..)
            .map(Seat)
            .zip(self.last_users.iter())
            .filter(|it| *it.1 == hash)
            .map(|it| it.0)
            .collect()
    }

    /// The seats whose user is the one who played in them last.
    pub(crate) fn returning(&self) -> Seats {
        let is_own = |(seat, it): &(Seat, &SeatState)| {
            self.last_users.get(seat.index()) == Some(&hash_of(&it.user))
        };
        self.seats().filter(is_own).map(|(seat, _)| seat).collect()
    }

    pub(crate) fn is_game_fixed(&self) -> bool {
        self.is_game_fixed
    }

    pub(crate) fn phase(&self) -> RoomPhase {
        self.facts.phase
    }

    pub(crate) fn is_playing(&self) -> bool {
        self.facts.phase == RoomPhase::Playing
    }

    pub(crate) fn match_id(&self) -> u32 {
        self.facts.match_id
    }

    pub(crate) fn is_resumed(&self) -> bool {
        self.facts.is_resumed
    }

    pub(crate) fn previous_match(&self) -> Option<(u32, FrameId)> {
        self.facts.previous_match
    }

    pub(crate) fn is_kicked(&self, user: &Name) -> bool {
        self.kicks.contains(user)
    }

    pub(crate) fn seat(&self, seat: Seat) -> Option<&SeatState> {
        self.seats.get(seat.index())?.as_ref()
    }

    /// The seats that have a user.
    pub(crate) fn seats(&self) -> impl Iterator<Item = (Seat, &SeatState)> {
        (0..).zip(self.seats.iter()).filter_map(|(seat, state)| Some((Seat(seat), state.as_ref()?)))
    }

    pub(crate) fn seats_where(&self, test: impl Fn(&SeatState) -> bool) -> Seats {
        self.seats().filter(|(_, state)| test(state)).map(|(seat, _)| seat).collect()
    }

    pub(crate) fn seats_of(&self, user: &Name) -> Seats {
        self.seats_where(|seat| seat.user == *user)
    }

    pub(crate) fn seats_in_match(&self) -> Seats {
        self.seats_where(|seat| seat.is_in_match)
    }

    /// Outside a match, a silent user's seat is shown as free, and is theirs only until it is needed.
    pub(crate) fn has_lapsed(&self, seat: &SeatState) -> bool {
        seat.presence == Presence::Held && !(self.is_playing() && seat.is_in_match)
    }

    pub(crate) fn has_owner(&self) -> bool {
        self.owner.is_some()
    }

    pub(crate) fn is_owner(&self, user: &Name) -> bool {
        self.owner.is_some_and(|owner| owner == hash_of(user))
    }

    pub(crate) fn owners_seats(&self) -> Seats {
        self.seats_where(|seat| self.is_owner(&seat.user))
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.is_locked
    }

    /// Whether a match runs that nobody new may enter.
    pub(crate) fn is_match_closed(&self) -> bool {
        self.is_playing() && !self.settings.allows_late_join()
    }

    /// The seats that a newcomer could take.
    pub(crate) fn open_seats(&self) -> Seats {
        if self.is_match_closed() {
            return Seats::NONE;
        }
        Seats::first(self.settings.seats).without(self.seats_where(|seat| !self.has_lapsed(seat)))
    }

    /// Every field, for a test to compare.
    #[cfg(test)]
    pub(crate) fn contents(&self) -> impl PartialEq + core::fmt::Debug {
        let Self { settings, facts, is_game_fixed, owner, is_locked, seats, last_users, kicks } =
            self;
        (settings, facts, is_game_fixed, owner, is_locked, &**seats, &**last_users, kicks.hashes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::Heap;

    const FIRST: Seats = Seats::first(1);

    fn take() -> RoomRecord<'static> {
        RoomRecord::SeatsTaken { user: "ann".parse().unwrap(), seats: FIRST }
    }

    fn ready(ticket: u32, choice: Option<&[u8]>) -> RoomRecord<'_> {
        let ticket = Some(ticket);
        RoomRecord::ReadinessChanged { seat: Seat(0), ticket, has_saved_state: false, choice }
    }

    fn playing() -> RoomState<Heap> {
        let mut state =
            RoomState::new(&mut Heap, RoomSettings::new(2).with_late_join(1), 1).unwrap();
        let start = RoomRecord::MatchStarted { id: 7, seats: FIRST, is_resumed: false };
        for record in [take(), ready(1, Some(b"red")), start] {
            state.apply(&record);
        }
        state
    }

    #[test]
    fn a_ticket_is_good_for_one_match_even_if_its_player_reconnects() {
        let mut state = playing();
        for record in [RoomRecord::MatchEnded { last: FrameId(9) }, take(), ready(1, None)] {
            state.apply(&record);
        }
        assert_eq!(state.seats_where(SeatState::is_ready), Seats::NONE);
        state.apply(&ready(2, None));
        assert_eq!(state.seats_where(SeatState::is_ready), FIRST);
        assert_eq!(state.seat(Seat(0)).unwrap().choice, b"red");
    }

    #[test]
    fn a_held_seat_opens_when_its_match_ends_and_members_are_told() {
        let mut state = playing();
        state.apply(&RoomRecord::SeatsHeld(FIRST));
        assert!(!state.open_seats().contains(Seat(0)));
        assert_eq!(state.apply(&RoomRecord::MatchEnded { last: FrameId(9) }), FIRST);
        assert!(state.open_seats().contains(Seat(0)));
    }
}
