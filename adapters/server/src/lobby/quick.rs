//! Quick match. Guests wait here, and not in rooms, so that no two wait apart.

use std::collections::BTreeMap;

use fdsync_core::lobby::{GameId, GuestRequest, RoomCode};
use fdsync_core::{Instant, Name, RoomSettings, Span, secs};

use crate::runner::RoomSummary;

/// How long a seat is kept for one who has been sent to it.
const INVITATION: Span = secs(5);

pub(super) struct Waiter {
    pub(super) request: GuestRequest,
    pub(super) address: u64,
}

pub(super) struct QuickRoom {
    pub(super) code: RoomCode,
    invited: Vec<(Name, Instant)>,
}

impl QuickRoom {
    pub(super) fn new(code: RoomCode) -> Self {
        Self { code, invited: Vec::new() }
    }

    pub(super) fn invite(&mut self, now: Instant, user: &Name) {
        self.invited.push((user.clone(), now + INVITATION));
    }

    /// How many more it can take. `open` is how it stands, once somebody has been in it.
    pub(super) fn free_seats(
        &mut self,
        now: Instant,
        seats: u8,
        open: Option<&RoomSummary>,
    ) -> usize {
        self.invited.retain(|(user, until)| {
            now < *until && open.is_none_or(|it| !it.seated.contains(user))
        });
        let has_company = !self.invited.is_empty() || open.is_some_and(|it| it.connections > 0);
        let free = open.map_or(seats.into(), |it| it.free_seats);
        if has_company { free.saturating_sub(self.invited.len()) } else { 0 }
    }
}

/// Those who want the same game with the same settings.
pub(super) struct Pool {
    pub(super) settings: RoomSettings,
    /// The longest waiting first.
    pub(super) waiters: Vec<Waiter>,
    pub(super) rooms: Vec<QuickRoom>,
}

#[derive(Default)]
pub(super) struct Pools(pub(super) BTreeMap<(GameId, Vec<u8>), Pool>);

impl Pools {
    pub(super) fn of(&mut self, game: &GameId, settings: RoomSettings) -> &mut Pool {
        let key = (game.clone(), postcard::to_extend(&settings, Vec::new()).unwrap_or_default());
        self.0.entry(key).or_insert_with(|| Pool {
            settings,
            waiters: Vec::new(),
            rooms: Vec::new(),
        })
    }

    pub(super) fn waiting(&self) -> usize {
        self.0.values().map(|pool| pool.waiters.len()).sum()
    }
}
