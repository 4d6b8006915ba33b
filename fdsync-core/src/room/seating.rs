//! Which seats a player gets, and what this process alone knows of each: its times, its desync
//! and the name that it shows.

use super::member::SeatClaim;
use crate::disconnect::Disconnect;
use crate::ids::{Name, Seat, Seats, ShownName};
use crate::journal::{Presence, RoomState};
use crate::memory::{Memory, OutOfMemory};
use crate::time::Instant;
use crate::wire::datagram::Cookie;
use crate::wire::notice::DesyncInfo;

/// The seats that a player would have: their own first, and then free ones.
pub(super) fn seats_for<M: Memory>(
    state: &RoomState<M>,
    user: &Name,
    claim: SeatClaim,
) -> Result<Seats, Disconnect> {
    let own = state.seats_of(user);
    let wanted = usize::from(claim.players).max(if claim.may_add_players { own.len() } else { 0 });
    let open = if claim.has_expired { Seats::NONE } else { state.open_seats().without(own) };
    let named = claim.first_seat.map_or(Seats::NONE, |first| {
        Seats::first(first.0 + claim.players).without(Seats::first(first.0))
    });
    if own.is_empty() && !named.is_empty() {
        return named.without(open).is_empty().then_some(named).ok_or(Disconnect::SeatTaken);
    }
    let empty = open.without(state.seats_where(|_| true));
    // Players are counted in the order of their seats, so a lower one would renumber them.
    let lower = own.iter().last().map_or(Seats::NONE, |last| Seats::first(last.0));
    let mut seats = Seats::NONE;
    let last = empty.among(state.last_seats_of(user)).without(lower);
    for choice in
        [own.among(named), own, open.among(named), last, empty.without(lower), empty, open]
    {
        seats = seats.with(choice.without(seats).iter().take(wanted - seats.len()).collect());
    }
    if seats.len() == wanted || !own.is_empty() { Ok(seats) } else { Err(Disconnect::RoomFull) }
}

#[derive(Default)]
struct SeatNotes {
    /// That of the user's latest connection.
    cookie: Option<Cookie>,
    held_until: Option<Instant>,
    /// Its user was connected to the room's last holder, and is timed out if not here by then.
    expected_until: Option<Instant>,
    desync: Option<DesyncInfo>,
    shown_name: ShownName,
}

/// Lies beside the seats of a [`RoomState`], which hold no reading of a clock.
pub(super) struct Seating<M: Memory> {
    seats: M::Table<SeatNotes>,
}

impl<M: Memory> Seating<M> {
    pub(super) fn new(memory: &mut M, seats: u8) -> Result<Self, OutOfMemory> {
        Ok(Self { seats: memory.table(seats.into(), SeatNotes::default)? })
    }

    pub(super) fn connect(&mut self, seats: Seats, cookie: Cookie) {
        self.update(seats, |notes| {
            (notes.cookie, notes.held_until, notes.expected_until) = (Some(cookie), None, None)
        });
    }

    pub(super) fn hold(&mut self, seats: Seats, until: Option<Instant>) {
        self.update(seats, |notes| (notes.held_until, notes.expected_until) = (until, None));
    }

    pub(super) fn expect(&mut self, seats: Seats, until: Instant) {
        self.update(seats, |notes| notes.expected_until = Some(until));
    }

    pub(super) fn expected(&self) -> Seats {
        self.seats_where(|notes| notes.expected_until.is_some())
    }

    /// The seats that were expected in vain.
    pub(super) fn overdue(&self, now: Instant) -> Seats {
        self.seats_where(|notes| notes.expected_until.is_some_and(|end| now >= end))
    }

    pub(super) fn free(&mut self, seats: Seats) {
        self.update(seats, |notes| *notes = SeatNotes::default());
    }

    pub(super) fn set_desync(&mut self, seats: Seats, desync: DesyncInfo) {
        self.update(seats, |notes| notes.desync = Some(desync));
    }

    pub(super) fn set_shown_name(&mut self, seats: Seats, name: &ShownName) {
        self.update(seats, |notes| notes.shown_name.clone_from(name));
    }

    pub(super) fn shown_name(&self, seat: Seat) -> &str {
        self.seats.get(seat.index()).map_or("", |notes| &notes.shown_name)
    }

    pub(super) fn desync(&self, seat: Seat) -> Option<DesyncInfo> {
        self.seats.get(seat.index())?.desync
    }

    pub(super) fn first_hold_ends(&self) -> Option<Instant> {
        self.seats.iter().filter_map(|notes| notes.held_until.or(notes.expected_until)).min()
    }

    /// The seats whose hold has run out.
    pub(super) fn expired(&self, now: Instant) -> Seats {
        self.seats_where(|notes| notes.held_until.is_some_and(|end| now >= end))
    }

    /// Whether a join is newer than any that its user has got in with, and takes nothing new.
    pub(super) fn is_fresh_return(
        &self,
        state: &RoomState<M>,
        user: &Name,
        seats: Seats,
        cookie: Cookie,
    ) -> bool {
        let kept = state.seats_where(|seat| seat.user == *user && seat.presence != Presence::Left);
        // A seat that was taken over has no cookie, and none of its last holder's passes this gate.
        let older = self.seats_where(|it| it.cookie.is_none_or(|it| it.is_older_than(cookie)));
        !seats.is_empty() && seats == kept.among(older)
    }

    fn seats_where(&self, test: impl Fn(&SeatNotes) -> bool) -> Seats {
        (0..)
            .zip(self.seats.iter())
            .filter(|(_, it)| test(it))
            .map(|(seat, _)| Seat(seat))
            .collect()
    }

    fn update(&mut self, seats: Seats, change: impl Fn(&mut SeatNotes)) {
        let all = (0..).map(Seat).zip(self.seats.iter_mut());
        all.filter(|&(seat, _)| seats.contains(seat)).for_each(|(_, notes)| change(notes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::Heap;
    use crate::journal::RoomRecord;
    use crate::room::testing::{name, seats};
    use crate::settings::RoomSettings;

    fn lobby(count: u8, taken: &[(&str, &[u8])]) -> RoomState<Heap> {
        let mut state = RoomState::new(&mut Heap, RoomSettings::new(count), 1).unwrap();
        for &(user, own) in taken {
            state.apply(&RoomRecord::SeatsTaken { user: name(user), seats: seats(own) });
        }
        state
    }

    fn claim(players: u8) -> SeatClaim {
        SeatClaim { players, ..SeatClaim::default() }
    }

    #[test]
    fn a_silent_users_seat_in_the_lobby_is_the_last_to_be_given_away() {
        let mut state = lobby(2, &[("ann", &[0])]);
        state.apply(&RoomRecord::SeatsHeld(seats(&[0])));
        assert_eq!(seats_for(&state, &name("bob"), claim(1)), Ok(seats(&[1])));
        assert_eq!(seats_for(&state, &name("bob"), claim(2)), Ok(seats(&[0, 1])));
    }

    #[test]
    fn another_local_player_gets_a_higher_seat_unless_the_token_has_expired() {
        let state = lobby(3, &[("ann", &[1])]);
        assert_eq!(seats_for(&state, &name("ann"), claim(2)), Ok(seats(&[1, 2])));
        let expired = SeatClaim { has_expired: true, ..claim(2) };
        assert_eq!(seats_for(&state, &name("ann"), expired), Ok(seats(&[1])));
    }

    #[test]
    fn a_newcomer_gets_all_that_the_token_names_or_is_told_why_not() {
        let state = lobby(3, &[("ann", &[1])]);
        let named = SeatClaim { first_seat: Some(Seat(0)), ..claim(2) };
        assert_eq!(seats_for(&state, &name("bob"), named), Err(Disconnect::SeatTaken));
        assert_eq!(seats_for(&state, &name("bob"), claim(3)), Err(Disconnect::RoomFull));
    }

    #[test]
    fn only_a_join_that_is_newer_than_the_last_is_spared_the_round_trip() {
        let (state, own) = (lobby(2, &[("ann", &[0])]), seats(&[0]));
        let cookie = |ms: u32| Cookie { issued_ms: ms.to_le_bytes(), mac: [0; 8] };
        let mut seating = Seating::new(&mut Heap, 2).unwrap();
        seating.connect(own, cookie(50));
        let is_fresh = |seats, ms| seating.is_fresh_return(&state, &name("ann"), seats, cookie(ms));
        assert_eq!([49, 50, 51].map(|ms| is_fresh(own, ms)), [false, false, true]);
        assert!(!is_fresh(seats(&[0, 1]), 51));
    }
}
