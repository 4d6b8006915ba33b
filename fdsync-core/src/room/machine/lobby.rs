//! What players ask of the lobby, and what it does of itself: it finds an owner and drops the idle.

use super::Room;
use crate::disconnect::Disconnect;
use crate::ids::{Seats, shown_name};
use crate::journal::{Presence, RoomRecord, SeatState, hash_of};
use crate::memory::Memory;
use crate::room::member::{MemberId, MemberRole, SeatClaim};
use crate::room::seating::seats_for;
use crate::time::Instant;
use crate::trace::trace;
use crate::violation::{Broken, Violation};
use crate::wire::datagram::Resume;
use crate::wire::notice::{LobbyRequest, MAX_LOCAL_PLAYERS};
use crate::wire::topic::RoomTopic;

impl<A: Clone + PartialEq, M: Memory> Room<A, M> {
    pub(super) fn handle_lobby_request(
        &mut self,
        now: Instant,
        id: MemberId,
        request: LobbyRequest,
        (choice, resume): (&[u8], Resume),
    ) -> Result<(), Broken> {
        trace!("lobby request", room = self.id, slot = id.slot(), request = request);
        let member = self.members.get_mut(id)?;
        member.lobby.idle_since = None;
        let is_owner = member.role.is_player() && self.state.is_owner(&member.user);
        match request {
            LobbyRequest::Seats(count) => self.add_seats(id, count, choice, resume)?,
            // It may have been the owner when it asked.
            _ if !is_owner => {}
            LobbyRequest::Start { after_match } if !self.state.is_playing() => {
                self.starter.force(after_match)
            }
            LobbyRequest::Lock(is_locked) if is_locked != self.state.is_locked() => {
                self.apply(&RoomRecord::LockChanged(is_locked))
            }
            LobbyRequest::Kick(hash) => {
                let member = self.members.get(id)?;
                let user = self.users().find(|it| hash_of(it) == hash && **it != member.user);
                if let Some(user) = user.cloned() {
                    self.apply(&RoomRecord::UserKicked(user.clone()));
                    self.put_out(now, &user, Disconnect::Kicked)?;
                }
            }
            LobbyRequest::Start { .. } | LobbyRequest::Lock(_) => {}
        }
        Ok(())
    }

    /// Gives a member free seats until it has `count`. In a match they join at once.
    fn add_seats(
        &mut self,
        id: MemberId,
        count: u8,
        choice: &[u8],
        resume: Resume,
    ) -> Result<(), Broken> {
        let (member, state) = (self.members.get_mut(id)?, &self.state);
        let (user, own, cookie) = (member.user.clone(), member.seats(), member.join.cookie);
        if usize::from(count) <= own.len() {
            return Ok(());
        }
        let is_allowed = member.lobby.may_add_players
            && count <= MAX_LOCAL_PLAYERS
            && choice.len() <= state.settings().max_choice()
            && self.takeover.is_none();
        let claim = SeatClaim { players: count, ..SeatClaim::default() };
        let new = seats_for(state, &user, claim).unwrap_or_default().without(own);
        // Players are counted in the order of their seats, so a lower one would swap their controls.
        let is_allowed = is_allowed && new.iter().next() > own.iter().last();
        let (MemberRole::Player { seats, .. }, true) =
            (&mut member.role, is_allowed && !new.is_empty())
        else {
            member.lobby.refused_players = member.lobby.refused_players.wrapping_add(1);
            member.announce(RoomTopic::Lobby);
            return Ok(());
        };
        *seats = own.with(new);
        member.ask(RoomTopic::Match);
        let is_in_match = state.is_playing() && !own.among(state.seats_in_match()).is_empty();
        self.free_seats(new);
        self.apply(&RoomRecord::SeatsTaken { user, seats: new });
        self.seating.connect(new, cookie);
        for seat in new.iter() {
            let (ticket, has_saved_state, choice) = (None, false, Some(choice));
            self.apply(&RoomRecord::ReadinessChanged { seat, ticket, has_saved_state, choice });
        }
        if is_in_match {
            self.apply(&RoomRecord::MatchJoined(new));
            self.fix_choices(new);
            self.members.get_mut(id)?.lose_state(self.state.phase());
            self.resume_stream(id, resume)?;
        }
        Ok(())
    }

    /// Only a guest has one, or a backend's user could show another's name.
    pub(super) fn handle_shown_name(&mut self, id: MemberId, name: &str) -> Result<(), Violation> {
        let (member, name) = (self.members.get(id)?, shown_name(name).ok_or(Violation::OverLimit)?);
        let seats = if member.user.is_guest() { member.seats() } else { Seats::NONE };
        self.seating.set_shown_name(seats, &name);
        self.members.admitted_mut().for_each(|(_, member)| member.announce_seats(seats));
        Ok(())
    }

    /// The player in the lowest seat follows an owner who has no place any more.
    pub(super) fn find_owner(&mut self) {
        let state = &self.state;
        let is_owners =
            |seat: &SeatState| state.is_owner(&seat.user) && seat.presence != Presence::Left;
        if state.has_owner() && state.seats_where(is_owners).is_empty() {
            let heir = state.seats().find(|it| it.1.presence == Presence::Connected);
            if let Some(user) = heir.map(|(_, seat)| seat.user.clone()) {
                self.apply(&RoomRecord::OwnerChanged(user));
            }
        }
    }

    pub(super) fn drop_idle(&mut self, now: Instant) -> Result<(), Broken> {
        let Some(timeout) = self.settings().idle_timeout() else { return Ok(()) };
        let (state, sequencer) = (&self.state, &self.sequencer);
        let ready = state.seats_where(SeatState::is_ready);
        let connected = state.seats_where(|seat| seat.presence == Presence::Connected);
        let could_start = connected.len() >= state.settings().seats_to_start();
        let awaited = match (state.is_playing(), state.settings().is_clocked()) {
            _ if self.is_closed() || !self.lease.holds(now) => Seats::NONE,
            (true, true) if sequencer.roster().paused => Seats::NONE,
            (true, true) => sequencer.roster().present,
            (true, false) => sequencer.roster().present.without(sequencer.waiting_moves()),
            (false, _) if ready.is_empty() || !could_start => Seats::NONE,
            (false, _) => state.seats_where(|_| true).without(ready),
        };
        for (_, member) in self.members.iter_mut() {
            let can_act = !member.sync.is_awaiting_state() && !member.sync.is_downloading();
            let is_awaited =
                member.is_admitted() && can_act && !member.seats().among(awaited).is_empty();
            member.lobby.idle_since = is_awaited.then(|| member.lobby.idle_since.unwrap_or(now));
        }
        self.dismiss_where(now, Disconnect::Idle, |_, _, member| {
            member.lobby.idle_since.is_some_and(|since| now >= since + timeout)
        })
    }

    pub(super) fn idle_deadline(&self) -> Option<Instant> {
        let timeout = self.settings().idle_timeout().filter(|_| !self.is_closed())?;
        let since = self.members.admitted().filter_map(|(_, it)| it.lobby.idle_since).min()?;
        Some(since + timeout)
    }
}
