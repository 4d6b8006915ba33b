//! A world of troopers with bullets and a truck, on a line far from the origin.

use std::collections::BTreeMap;

use fdsync_lab::MatchBuilder;
use serde::{Deserialize, Serialize};

use super::prelude::*;

pub(super) const TRUCK: u32 = 200;
pub(super) const FIRST_PROP: u32 = 300;
const FIRST_BULLET: u32 = 2_000;
/// Where the line's zero is.
const ORIGIN: i32 = 1_500_000_000;
pub(super) const BULLET_SPEED: i32 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Unit {
    pub(super) x: Fixed,
    pub(super) kind: Sort,
    pub(super) jumps: u8,
    /// It sits one unit ahead of the truck's middle.
    pub(super) is_riding: bool,
    pub(super) cargo: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Sort {
    Trooper {
        seat: u8,
        shots: u8,
    },
    Bullet {
        seat: u8,
        shot: u8,
        life: u8,
    },
    Wall,
    #[default]
    Prop,
}

impl Unit {
    pub(super) fn at(x: i32, kind: Sort) -> Self {
        Self { x: Fixed::from_int(x), kind, ..Self::default() }
    }

    fn fire(&mut self) -> Self {
        let Sort::Trooper { seat, shots } = &mut self.kind else { panic!("only troopers shoot") };
        *shots = shots.wrapping_add(1);
        Self { x: self.x, ..Self::at(0, Sort::Bullet { seat: *seat, shot: *shots, life: 40 }) }
    }

    /// Moves a bullet, and returns whether the unit is still there.
    fn fly(&mut self, mut walls: impl Iterator<Item = Fixed>) -> bool {
        let Sort::Bullet { life, .. } = &mut self.kind else { return true };
        let from = self.x;
        (*life, self.x) = (*life - 1, from + Fixed::from_int(BULLET_SPEED));
        *life > 0 && !walls.any(|wall| (from..self.x).contains(&wall))
    }

    fn bang(&self, shooter: EntityId, frame: &mut Frame<StateSync<Convoy>>) {
        let key = self.spawn_key().unwrap();
        frame.emit(key.into(), WorldEffect::of(shooter, &key));
    }
}

pub(super) fn place(x: Fixed) -> WideVec3 {
    WideVec3::new(Wide::from_int(ORIGIN) + x.to_wide(), Wide::ZERO, Wide::ZERO)
}

impl Entity for Unit {
    fn position(&self) -> Vec3 {
        Vec3::ZERO
    }

    fn place(&self) -> WideVec3 {
        place(self.x)
    }

    fn blend(&self, next: &Self, t: Fixed) -> Self {
        Self { x: self.x + (next.x - self.x) * t, ..self.clone() }
    }

    fn jumps(&self) -> u8 {
        self.jumps
    }

    fn parent(&self) -> Option<EntityId> {
        self.is_riding.then_some(EntityId(TRUCK))
    }

    fn follow(&mut self, truck: &Self) {
        self.x = truck.x + Fixed::ONE;
    }

    fn spawn_key(&self) -> Option<u32> {
        let Sort::Bullet { seat, shot, .. } = self.kind else { return None };
        Some(u32::from(seat) << 8 | u32::from(shot))
    }
}

#[derive(Default)]
pub(super) struct Convoy {
    pub(super) units: BTreeMap<u32, Unit>,
    bullets: u32,
    /// The first seat, while it rides.
    pub(super) has_driver: bool,
    /// The server spawns no bullets, which clients do not know.
    pub(super) is_jammed: bool,
    pub(super) important: Option<u32>,
    pub(super) hidden: Option<u32>,
    pub(super) to_emit: Vec<(u64, WorldEffect)>,
    pub(super) to_end_with: Option<String>,
}

/// A command is a shot.
impl World for Convoy {
    type Input = i8;
    type Command = ();
    type Choice = ();
    type Assets = ();
    type Entity = Unit;

    const NAME: &'static str = "convoy 1";

    fn start(setup: &Setup<StateSync<Self>>, (): &()) -> Self {
        let trooper = |Seat(seat)| (seat.into(), Unit::at(0, Sort::Trooper { seat, shots: 0 }));
        Self { units: setup.seats().iter().map(trooper).collect(), ..Self::default() }
    }

    fn step(&mut self, frame: &mut Frame<StateSync<Self>>, _: &Past<Unit>, (): &()) {
        for (seat, pace) in frame.inputs() {
            let moved = if self.has_driver && seat == Seat(0) { TRUCK } else { seat.0.into() };
            Self::control(self.units.get_mut(&moved).unwrap(), pace, &());
        }
        if let Some(truck) = self.units.get(&TRUCK).cloned() {
            self.units.values_mut().filter(|it| it.is_riding).for_each(|it| it.follow(&truck));
        }
        let walls =
            Vec::from_iter(self.units.values().filter(|it| it.kind == Sort::Wall).map(|it| it.x));
        self.units.retain(|_, unit| unit.fly(walls.iter().copied()));
        for (seat, ()) in frame.commands().filter(|_| !self.is_jammed) {
            let bullet = self.units.get_mut(&seat.0.into()).unwrap().fire();
            bullet.bang(EntityId(seat.0.into()), frame);
            self.bullets += 1;
            self.units.insert(FIRST_BULLET + self.bullets, bullet);
        }
        self.to_emit.drain(..).for_each(|(key, effect)| frame.emit(key, effect));
        self.to_end_with.iter().for_each(|outcome| frame.end_with(outcome));
    }

    fn control(unit: &mut Unit, &pace: &i8, (): &()) {
        if !unit.is_riding {
            unit.x += Fixed::from_int(pace.into());
        }
    }

    fn predict(group: &mut PredictedGroup<Unit>, frame: &mut Frame<StateSync<Self>>, (): &()) {
        let own = group.own().unwrap().0;
        let moved = if group.get(EntityId(TRUCK)).is_some() { EntityId(TRUCK) } else { own };
        frame
            .inputs()
            .for_each(|(_, pace)| Self::control(group.get_mut(moved).unwrap(), pace, &()));
        let walls = group.others().filter(|it| it.1.kind == Sort::Wall).map(|it| it.1.x);
        group.retain(|_, unit| unit.fly(walls.clone()));
        for _ in frame.commands() {
            let bullet = group.own_mut().unwrap().fire();
            bullet.bang(own, frame);
            group.spawn(bullet);
        }
    }

    fn predicts(&self, seat: Seat, EntityId(id): EntityId) -> bool {
        let is_own_bullet =
            |it: &Unit| matches!(it.kind, Sort::Bullet { seat: by, .. } if by == seat.0);
        (id == TRUCK && self.has_driver && seat == Seat(0))
            || self.units.get(&id).is_some_and(is_own_bullet)
    }

    fn importance(&self, _: Option<Seat>, EntityId(id): EntityId) -> u8 {
        if self.important == Some(id) { 50 } else { 1 }
    }

    fn may_see(&self, seat: Option<Seat>, EntityId(id): EntityId) -> bool {
        seat == Some(Seat(0)) || self.hidden != Some(id)
    }

    fn publish(&self, publisher: &mut Publisher<Unit>) {
        self.units.iter().for_each(|(&id, unit)| publisher.add(EntityId(id), unit));
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        let middle = Sight::from_place(place(Fixed::ZERO), fixed!(1000));
        seat.map_or(middle, |seat| Sight::of(EntityId(seat.0.into()), fixed!(1000)))
    }
}

pub(super) type Road = Match<StateSync<Convoy>>;

pub(super) fn convoy(players: u8) -> MatchBuilder<StateSync<Convoy>, Heap> {
    let settings = |it: RoomSettings| it.with_pacing(Pacing::STATE_SYNC);
    Road::players(players).with_settings(settings).with_authority().with_link(rtt(100))
}

pub(super) fn under_way(builder: MatchBuilder<StateSync<Convoy>, Heap>) -> Road {
    let mut game = builder.start();
    game.run_for(secs(2));
    game
}

/// What a client draws, and is told of its view, at one frame.
pub(super) struct Shown {
    pub(super) units: BTreeMap<u32, Unit>,
    pub(super) events: Vec<ViewEvent>,
}

impl Shown {
    pub(super) fn now(game: &mut Road, index: usize) -> Self {
        let mut view = game.client(index).view();
        let all =
            Vec::from_iter(view.others().chain(view.own().map(|(id, own)| (id, own.clone()))));
        let units = BTreeMap::from_iter(all.iter().map(|(id, unit)| (id.0, unit.clone())));
        assert_eq!(units.len(), all.len(), "an id is drawn twice");
        Self { units, events: std::iter::from_fn(|| view.poll_event()).collect() }
    }

    pub(super) fn bullets(&self) -> Vec<Fixed> {
        self.units.values().filter(|it| it.spawn_key().is_some()).map(|it| it.x).collect()
    }
}

/// What a client shows in each of its next frames.
pub(super) fn film(game: &mut Road, index: usize, frames: usize) -> Vec<Shown> {
    let next = |_| {
        let frame = game.client(index).frame();
        game.run_until(secs(1), |game| game.client(index).frame() > frame);
        Shown::now(game, index)
    };
    (0..frames).map(next).collect()
}

pub(super) fn events_of(film: &[Shown]) -> Vec<ViewEvent> {
    film.iter().flat_map(|shown| shown.events.iter().copied()).collect()
}
