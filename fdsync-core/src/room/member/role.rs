//! What a member is in the room for.

use crate::ids::{Seat, Seats};
use crate::link::gate::Applicant;

#[derive(Clone, Copy)]
pub(crate) enum MemberRole {
    Player {
        /// None until it is admitted.
        seats: Seats,
        /// Tells a new request to pause from a repeated one.
        pause_request: u8,
        has_told_readiness: bool,
    },
    Spectator {
        /// The room keeps it behind the players.
        is_delayed: bool,
    },
    Referee,
}

impl MemberRole {
    pub(crate) fn seats(self) -> Seats {
        if let Self::Player { seats, .. } = self { seats } else { Seats::NONE }
    }

    pub(crate) fn lowest_seat(self) -> Option<Seat> {
        self.seats().iter().next()
    }

    pub(crate) fn is_player(self) -> bool {
        matches!(self, Self::Player { .. })
    }

    pub(crate) fn is_spectator(self) -> bool {
        matches!(self, Self::Spectator { .. })
    }

    pub(crate) fn is_delayed(self) -> bool {
        matches!(self, Self::Spectator { is_delayed: true })
    }

    pub(crate) fn is_referee(self) -> bool {
        matches!(self, Self::Referee)
    }
}

/// The place that a token is good for.
#[derive(Clone, Copy, Default)]
pub(crate) struct SeatClaim {
    pub(crate) players: u8,
    pub(crate) first_seat: Option<Seat>,
    pub(crate) has_expired: bool,
    pub(crate) is_referee: bool,
    pub(crate) is_owner: bool,
    pub(crate) may_add_players: bool,
}

impl SeatClaim {
    pub(crate) fn of(applicant: &Applicant) -> Self {
        Self {
            players: applicant.grant.local_players() as u8,
            first_seat: applicant.grant.first_seat(),
            has_expired: applicant.expired,
            is_referee: applicant.grant.is_referee(),
            is_owner: applicant.grant.is_owner,
            may_add_players: applicant.grant.may_add_players,
        }
    }

    pub(super) fn role(self, delays_spectators: bool) -> MemberRole {
        if self.is_referee {
            MemberRole::Referee
        } else if self.players == 0 {
            MemberRole::Spectator { is_delayed: delays_spectators }
        } else {
            MemberRole::Player { seats: Seats::NONE, pause_request: 0, has_told_readiness: false }
        }
    }
}
