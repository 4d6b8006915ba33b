//! The world that the server simulates.

mod rides;
mod weapons;

use core::cmp::Reverse;

use fdsync_core::math::{Fixed, Rng, fixed, sort_by_key};
use fdsync_core::{
    EntityId, Frame, FrameId, Past, PredictedGroup, Publisher, SavedState, Seat, Setup, Sight,
    StateSaver, StateSync, World,
};
use serde::{Deserialize, Serialize};

use super::controls::{self, Action, Controls};
use super::rocket::{self, Rocket};
use super::target::Flight;
use super::thing::{BOARD, Board, FIRST_ROCKET, FIRST_TRUCK, Place, Shooter, Thing};
use super::truck::{Bench, TRUCKS, Truck};
use super::{MAX_PLAYERS, MAX_ROCKETS, MAX_TARGETS, RATE, map};

const ROUND: u32 = 60 * RATE;
const BREAK: u32 = 4 * RATE;
const SHIELD: u8 = 2 * RATE as u8;

/// What a range is set up with. The server and its clients must have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    targets: u16,
    has_interest: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self { targets: 200, has_interest: true }
    }
}

impl Layout {
    /// How many targets there are: 200 by default, and no more than 512.
    pub fn with_targets(self, count: u16) -> Self {
        Self { targets: count.min(MAX_TARGETS as u16), ..self }
    }

    /// Sends every player the whole map.
    pub fn without_interest(self) -> Self {
        Self { has_interest: false, ..self }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Player {
    shooter: Shooter,
    reloaded_at: FrameId,
    launcher_reloaded_at: FrameId,
    bench: Option<Bench>,
}

impl Player {
    fn thing(&self) -> Thing {
        self.bench.map_or(Thing::Shooter(self.shooter), |bench| Thing::Rider(self.shooter, bench))
    }
}

/// The whole range.
pub struct Range {
    frame: FrameId,
    players: [Option<Player>; MAX_PLAYERS],
    flights: heapless::Vec<Flight, MAX_TARGETS>,
    trucks: [Truck; TRUCKS],
    /// In order of id.
    rockets: heapless::Vec<Rocket, MAX_ROCKETS>,
    layout: Layout,
}

impl Range {
    /// The frame that was last stepped.
    pub fn frame(&self) -> FrameId {
        self.frame
    }

    /// Everything that there is to see, in order of id.
    pub fn things(&self) -> impl Iterator<Item = (EntityId, Thing)> {
        let shooters = self.players().map(|(seat, it)| (id_of(seat), it.thing()));
        let targets = (BOARD.0 + 1..).zip(&self.flights);
        let targets =
            targets.filter_map(|(id, it)| Some((EntityId(id), Thing::Target(it.shown()?))));
        shooters
            .chain([(BOARD, Thing::Board(self.board()))])
            .chain(targets)
            .chain(self.trucks().map(|(id, truck)| (id, Thing::Truck(truck))))
            .chain(self.rockets.iter().map(|rocket| (rocket.id(), Thing::Rocket(*rocket))))
    }

    fn trucks(&self) -> impl Iterator<Item = (EntityId, Truck)> + use<> {
        (FIRST_TRUCK..).map(EntityId).zip(self.trucks)
    }

    fn players(&self) -> impl Iterator<Item = (Seat, &Player)> {
        let players = (0..).map(Seat).zip(&self.players);
        players.filter_map(|(seat, player)| Some((seat, player.as_ref()?)))
    }

    fn player(&mut self, seat: Seat) -> Option<&mut Player> {
        self.players.get_mut(seat.index())?.as_mut()
    }

    fn frames_left(&self) -> u32 {
        ROUND.saturating_sub(self.frame.0 % (ROUND + BREAK))
    }

    fn board(&self) -> Board {
        let mut scores: heapless::Vec<_, MAX_PLAYERS> =
            self.players().map(|(seat, player)| (seat, player.shooter.score)).collect();
        sort_by_key(&mut scores, |&(_, score)| Reverse(score));
        Board {
            seconds_left: self.frames_left().div_ceil(RATE) as u8,
            leaders: core::array::from_fn(|rank| scores.get(rank).copied()),
        }
    }

    fn seat(&mut self, seat: Seat, player: Option<Player>) {
        self.players.get_mut(seat.index()).into_iter().for_each(|place| *place = player);
    }
}

impl World for Range {
    type Input = Controls;
    type Command = Action;
    type Choice = ();
    type Assets = Layout;
    type Entity = Thing;

    const NAME: &'static str = "range 1";

    fn assets_hash(layout: &Layout) -> u64 {
        u64::from(layout.targets) << 1 | u64::from(layout.has_interest)
    }

    fn start(setup: &Setup<'_, StateSync<Self>>, &layout: &Layout) -> Self {
        let mut rng = setup.rng();
        let flights = (0..layout.targets).map(|_| Flight::launch(&mut rng)).collect();
        let (trucks, rockets) = (core::array::from_fn(Truck::parked), heapless::Vec::new());
        let mut range = Self {
            frame: FrameId(0),
            players: [None; MAX_PLAYERS],
            flights,
            trucks,
            rockets,
            layout,
        };
        let count = setup.seats().len();
        setup.seats().iter().for_each(|seat| range.seat(seat, Some(newcomer(&mut rng, count))));
        range
    }

    fn step(&mut self, frame: &mut Frame<'_, StateSync<Self>>, past: &Past<'_, Thing>, _: &Layout) {
        self.frame = frame.id();
        frame.left().iter().for_each(|seat| self.seat(seat, None));
        let count = frame.seats().len();
        frame.joined().for_each(|(seat, ())| self.seat(seat, Some(newcomer(frame.rng(), count))));

        let is_new_round = self.frames_left() == ROUND;
        for Player { shooter, .. } in self.players.iter_mut().flatten() {
            shooter.shield = shooter.shield.saturating_sub(1);
            shooter.flash = shooter.flash.saturating_sub(1);
            shooter.score = if is_new_round { 0 } else { shooter.score };
        }
        self.drive(frame);
        self.fly_rockets(frame);
        for (seat, action) in frame.commands() {
            match action {
                Action::Shoot(shot) => self.fire(seat, shot, past),
                Action::Launch(launch) => self.launch(seat, launch),
                Action::Mount => self.mount(seat),
            }
        }
        self.flights.iter_mut().for_each(|flight| flight.step(frame.rng()));
    }

    fn save(&self, saver: &mut StateSaver<'_>) {
        saver.write(&(self.frame, &self.players, &self.flights, &self.trucks, &self.rockets));
    }

    fn restore(saved: SavedState<'_>, &layout: &Layout) -> Option<Self> {
        let (frame, players, flights, trucks, rockets) = saved.read()?;
        Some(Self { frame, players, flights, trucks, rockets, layout })
    }

    fn control(thing: &mut Thing, controls: &Controls, _: &Layout) {
        controls.apply_to(thing);
    }

    fn predict(
        group: &mut PredictedGroup<'_, Thing>,
        frame: &mut Frame<'_, StateSync<Self>>,
        _: &Layout,
    ) {
        controls::predict(group, frame);
    }

    fn predicts(&self, seat: Seat, id: EntityId) -> bool {
        if let Some(index) = id.0.checked_sub(FIRST_ROCKET) {
            return index as usize / rocket::PER_PLAYER == seat.index();
        }
        let bench = self.players.get(seat.index()).and_then(|player| player.as_ref()?.bench);
        bench.is_some_and(|bench| bench.is_drivers() && bench.truck_id() == id)
    }

    fn publish(&self, publisher: &mut Publisher<'_, Thing>) {
        for (id, thing) in self.things() {
            match thing {
                Thing::Board(_) => publisher.add_always_visible(id, &thing),
                _ => publisher.add(id, &thing),
            }
        }
    }

    fn sight(&self, seat: Option<Seat>) -> Sight {
        let radius = if self.layout.has_interest { map::SIGHT } else { Fixed::MAX };
        seat.map_or(Sight::EVERYTHING, |seat| Sight::of(id_of(seat), radius))
    }
}

pub(super) fn id_of(seat: Seat) -> EntityId {
    EntityId(seat.0.into())
}

/// Few players start close together, so that they meet.
fn newcomer(rng: &mut Rng, players: usize) -> Player {
    let spread = (fixed!(30) * players as i32).min(map::HALF_SIDE);
    let place = Place::new(map::somewhere(rng, spread, Shooter::RADIUS));
    let shooter = Shooter { place, shield: SHIELD, ..Shooter::default() };
    Player { shooter, reloaded_at: FrameId(0), launcher_reloaded_at: FrameId(0), bench: None }
}
