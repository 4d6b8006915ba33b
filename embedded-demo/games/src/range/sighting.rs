//! What a client draws at one moment.

use fdsync_core::math::Vec2;
use fdsync_core::{EntityId, Memory, View, ViewTime};

use super::MAX_THINGS;

use super::thing::{BOARD, Board, Shooter, Thing};

/// The ways of hiding latency, which can be turned off to see what each does. All are on by
/// default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Aids {
    /// The player moves at once, and not a round trip later.
    pub prediction: bool,
    /// The others glide, and do not jump from update to update.
    pub interpolation: bool,
    /// A shot is judged in the world as it was drawn, and not as it is when the shot arrives.
    pub compensation: bool,
}

impl Aids {
    /// All off: everything is drawn where the server last had it.
    pub const NONE: Self = Self { prediction: false, interpolation: false, compensation: false };
}

impl Default for Aids {
    fn default() -> Self {
        Self { prediction: true, interpolation: true, compensation: true }
    }
}

/// The things in sight, where they are drawn.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    /// The own shooter is the last.
    things: heapless::Vec<(EntityId, Thing), MAX_THINGS>,
    own: Option<EntityId>,
    /// Whom the picture is centred on without an own shooter. It changes only when they are gone.
    followed: Option<EntityId>,
    /// The moment that the others are drawn at.
    pub(super) time: ViewTime,
}

impl Sighting {
    /// Takes what a client's view has now.
    pub fn look<M: Memory>(&mut self, view: &View<'_, Thing, M>, aids: Aids) {
        let predicted = view.own().map(|(id, thing)| (id, *thing));
        let own = predicted.map(|(id, _)| id);
        let newest = || view.newest().map(|(id, thing, _)| (id, thing));
        let shown =
            if aids.prediction { predicted } else { newest().find(|&(id, _)| Some(id) == own) };
        // The player's truck and rockets go by the same switch as the player.
        let is_other = |&(id, _): &(EntityId, Thing)| Some(id) != own && !view.is_predicted(id);
        let is_mine = |it: &(EntityId, Thing)| Some(it.0) != own && !is_other(it);
        let ahead = aids.prediction.then(|| view.others().filter(is_mine));
        let behind = (!aids.prediction).then(|| newest().filter(is_mine));
        let shown = ahead.into_iter().flatten().chain(behind.into_iter().flatten()).chain(shown);
        if aids.interpolation {
            self.show(view.others().filter(is_other).chain(shown));
            self.time = view.time();
        } else {
            self.show(newest().filter(is_other).chain(shown));
            self.time = view.newest().map(|(.., time)| time).max().unwrap_or_default();
        }
        self.own = own;
    }

    /// Takes the things of a recording, of which none is the viewer's own.
    pub fn show(&mut self, things: impl Iterator<Item = (EntityId, Thing)>) {
        self.things.clear();
        self.things.extend(things.take(MAX_THINGS));
        let mut shooters = self.followed.into_iter().chain((0..BOARD.0).map(EntityId));
        (self.own, self.followed) = (None, shooters.find(|&id| self.shooter(id).is_some()));
    }

    /// Everything in sight.
    pub fn things(&self) -> impl Iterator<Item = (EntityId, Thing)> {
        self.things.iter().copied()
    }

    /// The player's own shooter.
    pub fn own(&self) -> Option<(EntityId, Shooter)> {
        self.own.zip(self.shooter(self.own?))
    }

    pub(super) fn get(&self, id: EntityId) -> Option<Thing> {
        self.things.iter().rfind(|it| it.0 == id).map(|it| it.1)
    }

    fn shooter(&self, id: EntityId) -> Option<Shooter> {
        self.get(id)?.shooter()
    }

    pub(super) fn board(&self) -> Option<Board> {
        if let Thing::Board(board) = self.get(BOARD)? { Some(board) } else { None }
    }

    /// Where the picture is centred.
    pub(super) fn focus(&self) -> Vec2 {
        let shooter = self.own.or(self.followed).and_then(|id| self.shooter(id));
        shooter.map_or(Vec2::ZERO, |shooter| shooter.position())
    }
}
