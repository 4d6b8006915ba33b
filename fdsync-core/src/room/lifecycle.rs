//! When a match starts, who joins it late, and when it is over.

use super::member::{Member, MemberRole, Members, SyncState};
use crate::ids::{FrameId, Seats};
use crate::journal::{Presence, RoomState, SeatState};
use crate::memory::Memory;
use crate::settings::RoomSettings;
use crate::time::{Instant, Span, millis, secs};

/// How long a rematch waits for a player who has left the lobby, as to restart their game.
const REMATCH_GRACE: Span = secs(5);

#[derive(Default)]
pub(super) struct MatchStarter {
    /// Until then a rematch waits for a player who has left to come back.
    rematch_due: Option<Instant>,
    /// The owner wants the match after this one to start with whoever is there.
    forced_after: Option<u32>,
}

impl MatchStarter {
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.rematch_due
    }

    pub(super) fn put_off_rematch(&mut self, now: Instant) {
        self.rematch_due = Some(now + REMATCH_GRACE);
    }

    pub(super) fn force(&mut self, after_match: u32) {
        self.forced_after = Some(after_match);
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) {
        self.rematch_due.take_if(|&mut due| now >= due);
    }

    /// The seats to start with, if all who are connected are ready and they are enough.
    pub(super) fn ready_seats<M: Memory>(&self, state: &RoomState<M>) -> Option<Seats> {
        let ready = state.seats_where(SeatState::is_ready);
        let connected = state.seats_where(|seat| seat.presence == Presence::Connected);
        if self.forced_after == Some(state.match_id()) && !connected.is_empty() {
            return Some(connected);
        }
        // Those who are left of the last match may play again, however many seats it needed.
        let are_enough = ready.len() >= state.settings().seats_to_start()
            || (self.rematch_due.is_none() && ready.among(state.seats_in_match()).len() >= 2);
        (are_enough && ready == connected).then_some(ready)
    }
}

/// Time for the news to reach everyone, even at the second try, and their inputs to return.
pub(super) fn lead_in<A, M: Memory>(members: &Members<A, M>, settings: &RoomSettings) -> Span {
    let slowest = members.players().map(|it| it.link.rtt.timeout()).max().unwrap_or_default();
    slowest.min(millis(2_000)) + millis(100) + settings.tick() * 6
}

/// The seats that would be new to the running match if a member entered it, unless it may not yet.
pub(super) fn joining_seats<M: Memory>(state: &RoomState<M>, role: MemberRole) -> Option<Seats> {
    let MemberRole::Player { seats, has_told_readiness, .. } = role else {
        return Some(Seats::NONE);
    };
    let new = seats.without(state.seats_in_match());
    // A player who is in the match does not wait for one whom they have brought.
    let is_ready = new.without(state.seats_where(SeatState::is_ready)).is_empty()
        || (new != seats && has_told_readiness);
    (new.is_empty() || (is_ready && !state.is_match_closed())).then_some(new)
}

/// Whether a player has just come to a match that they may join. It takes a round trip to hear that
/// they are ready, as nearly all are.
pub(super) fn has_newcomer<A, M: Memory>(state: &RoomState<M>, members: &Members<A, M>) -> bool {
    let is_new = |role| matches!(role, MemberRole::Player { seats, has_told_readiness: false, .. } if !seats.is_empty());
    state.is_playing()
        && !state.is_match_closed()
        && members.any(|member| is_new(member.role) && matches!(member.sync, SyncState::InLobby))
}

/// How many players have `active` seats and have not reached the end.
pub(super) fn still_playing<A, M: Memory>(members: &Members<A, M>, active: Seats) -> usize {
    let is_playing = |player: &&Member<A>| {
        !player.seats().among(active).is_empty() && player.sync.unfinished().is_some()
    };
    members.players().filter(is_playing).count()
}

/// The last frame that most players name, once more have finished than play on. With an endless
/// hold those who are away play on, or they would never learn how it ended.
pub(super) fn end_by_players<A, M: Memory>(
    state: &RoomState<M>,
    members: &Members<A, M>,
    active: impl FnOnce() -> Seats,
) -> Option<FrameId> {
    let finishes = members.players().filter_map(|it| Some(it.history()?.finish?.frame));
    let support = |frame| finishes.clone().filter(|&other| other == frame).count();
    let named = finishes.clone().max_by_key(|&frame| (support(frame), frame));
    let is_anyone_away = || {
        let kept = state.seats_where(|seat| seat.is_in_match && seat.presence != Presence::Left);
        !members.players().fold(kept, |kept, it| kept.without(it.seats())).is_empty()
    };
    named.filter(|_| {
        finishes.count() > still_playing(members, active())
            && !(state.settings().has_endless_hold() && is_anyone_away())
    })
}

pub(super) fn is_abandoned<M: Memory>(state: &RoomState<M>) -> bool {
    !state.seats().any(|(_, seat)| seat.is_in_match && seat.presence != Presence::Left)
}
