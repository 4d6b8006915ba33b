//! Lag compensation: the world as a shooter saw it.

use core::marker::PhantomData;

use crate::ids::{FrameId, Seat};
use crate::inputs::timeline::Position;
use crate::replication::blend::StateBlend;
use crate::replication::entity::{Entity, attach};
use crate::replication::history::HistoryRef;
use crate::replication::view_time::ViewTime;
use crate::wire::entity::EntityId;

/// What a [`World`](crate::World) has published lately.
pub struct Past<'a, E> {
    history: HistoryRef<'a>,
    /// The frame before the one being stepped.
    present: FrameId,
    /// How far back a seat can have seen.
    reach: &'a dyn Fn(Seat) -> Position,
    entities: PhantomData<fn() -> E>,
}

impl<'a, E: Entity> Past<'a, E> {
    pub(crate) fn new(
        history: HistoryRef<'a>,
        present: FrameId,
        reach: &'a dyn Fn(Seat) -> Position,
    ) -> Self {
        Self { history, present, reach, entities: PhantomData }
    }

    /// The world as the player in `seat` says that they saw it. A time that is before the room's
    /// rewind window, or that their measured latency cannot explain, gives the oldest that is not.
    /// One that is yet to come gives the present.
    pub fn seen_by(&self, seat: Seat, time: ViewTime) -> Rewound<'a, E> {
        let oldest = ViewTime::of(Position::of(self.present + 1) - (self.reach)(seat));
        let time = Some(time.max(oldest)).filter(|&time| time <= ViewTime::at(self.present));
        Rewound { time, ..self.present() }
    }

    /// The world as the frame before this one left it.
    pub fn present(&self) -> Rewound<'a, E> {
        Rewound { history: self.history, present: self.present, time: None, entities: PhantomData }
    }
}

/// The world at one moment, to judge a shot in with a [`Ray`](crate::math::Ray), a
/// [`Sphere`](crate::math::Sphere) or any test of the game's own.
pub struct Rewound<'a, E> {
    history: HistoryRef<'a>,
    present: FrameId,
    time: Option<ViewTime>,
    entities: PhantomData<fn() -> E>,
}

impl<E: Entity> Rewound<'_, E> {
    /// The moment; nothing if it is the present.
    pub fn time(&self) -> Option<ViewTime> {
        self.time
    }

    /// One entity, if it existed then.
    pub fn get(&self, id: EntityId) -> Option<E> {
        self.find(id, 0)
    }

    fn find(&self, id: EntityId, depth: u8) -> Option<E> {
        let time = self.time.unwrap_or(ViewTime::at(self.present));
        let (frame, interval) = (time.frame(), self.history.interval());
        let first = if frame == self.present { frame } else { frame - frame.0 % interval };
        let second = Some((first + interval).min(self.present)).filter(|&second| second > first);
        let (first, second) =
            (self.history.get(id.0, first)?, second.and_then(|it| self.history.get(id.0, it)));
        let entity = StateBlend { first, second, time }.entity()?;
        Some(attach(entity, depth, |parent, depth| self.find(parent, depth)))
    }

    /// Every entity that existed then, seen by that player or not.
    pub fn entities(&self) -> impl Iterator<Item = (EntityId, E)> {
        (0..self.history.end()).map(EntityId).filter_map(|id| Some((id, self.get(id)?)))
    }
}
