//! Watches a player's screen in `range`, for what prediction and interpolation do to it.

use fdsync_core::math::{Vec2, Vec3};
use fdsync_core::{Entity, EntityId, Instant, Span, View, millis};
use fdsync_games::arena::Direction;
use fdsync_games::range::{Aids, Sighting, Thing};
use fdsync_lab::Heap;

use crate::sums::ratio;

/// A player who has given no input for so long is drawn at rest, with or without prediction.
const SETTLED: Span = millis(450);

#[derive(Clone, Copy, Default)]
pub(crate) struct Seen {
    starts: u64,
    response_us: u64,
    /// Once for each flying target in each frame.
    flights: u64,
    frozen: u64,
}

impl Seen {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            starts: self.starts + other.starts,
            response_us: self.response_us + other.response_us,
            flights: self.flights + other.flights,
            frozen: self.frozen + other.frozen,
        }
    }

    pub(crate) fn response_ms(self) -> f64 {
        ratio(self.response_us, self.starts) / 1e3
    }

    pub(crate) fn frozen_share(self) -> f64 {
        ratio(self.frozen, self.flights)
    }
}

#[derive(Clone, Copy)]
enum Gait {
    Running,
    Standing { since: Instant },
    Starting { since: Instant, from: Vec2 },
}

pub(crate) struct Onlooker {
    aids: Aids,
    sighting: Sighting,
    gait: Gait,
    /// The flying targets of the frame before, in order of id.
    flying: Vec<(EntityId, Vec3)>,
    pub(crate) seen: Seen,
}

impl Onlooker {
    pub(crate) fn new(aids: Aids) -> Self {
        let (sighting, flying, seen) = Default::default();
        Self { aids, sighting, gait: Gait::Running, flying, seen }
    }

    /// Takes one frame, after which the player's input is `direction`.
    pub(crate) fn watch(&mut self, now: Instant, view: &View<Thing, Heap>, direction: Direction) {
        self.sighting.look(view, self.aids);
        self.count_frozen();
        let Some(position) = self.sighting.own().map(|(_, own)| own.position()) else { return };
        self.gait = match (self.gait, direction == Direction::Neutral) {
            (Gait::Starting { since, from }, _) if position != from => {
                self.seen.starts += 1;
                self.seen.response_us += (now - since).as_micros();
                Gait::Running
            }
            (Gait::Standing { since }, false) if now - since >= SETTLED => {
                Gait::Starting { since: now, from: position }
            }
            (Gait::Standing { .. }, false) => Gait::Running,
            (Gait::Running | Gait::Starting { .. }, true) => Gait::Standing { since: now },
            (gait, _) => gait,
        };
    }

    fn count_frozen(&mut self) {
        let flying = self.sighting.things().filter(|(_, thing)| thing.is_flying());
        let mut flying = Vec::from_iter(flying.map(|(id, thing)| (id, thing.position())));
        flying.sort_unstable_by_key(|it| it.0);
        for (id, position) in &flying {
            if let Ok(place) = self.flying.binary_search_by_key(id, |it| it.0) {
                self.seen.flights += 1;
                self.seen.frozen += u64::from(self.flying[place].1 == *position);
            }
        }
        self.flying = flying;
    }
}
