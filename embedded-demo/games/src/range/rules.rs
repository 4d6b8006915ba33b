//! The world that the server simulates.

use core::cmp::Reverse;

use fdsync_core::math::{Angle, Fixed, Rng, fixed, sort_by_key};
use fdsync_core::{
    EntityId, Frame, FrameId, Input, Past, Publisher, SavedState, Seat, Setup, Sight, StateSaver,
    StateSync, World,
};
use serde::{Deserialize, Serialize};

use super::shot::{self, FLASH, RELOAD, Shot};
use super::target::Flight;
use super::thing::{BOARD, Bearing, Board, Place, Shooter, Thing, Verdict};
use super::{MAX_PLAYERS, MAX_TARGETS, RATE, map};
use crate::arena::Direction;

const SPEED: Fixed = fixed!(2);
const ROUND: u32 = 60 * RATE;
const BREAK: u32 = 4 * RATE;
const SHIELD: u8 = 2 * RATE as u8;
/// What a hit on a player gives the shooter and costs the victim.
const BOUNTY: u8 = 2;
/// How far from its shooter a shot may say that it began: they run on while it is resent.
const MUZZLE_SLACK: Fixed = fixed!(24);

/// One player's controls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    direction: Direction,
    aim: Bearing,
}

impl Controls {
    pub(super) fn new(direction: Direction, aim: Angle) -> Self {
        Self { direction, aim: Bearing::new(aim) }
    }
}

impl Input for Controls {}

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
}

/// The whole range.
pub struct Range {
    frame: FrameId,
    players: [Option<Player>; MAX_PLAYERS],
    flights: heapless::Vec<Flight, MAX_TARGETS>,
    layout: Layout,
}

impl Range {
    /// The frame that was last stepped.
    pub fn frame(&self) -> FrameId {
        self.frame
    }

    /// Everything that there is to see, in order of id.
    pub fn things(&self) -> impl Iterator<Item = (EntityId, Thing)> {
        let shooters = self.shooters().map(|(seat, it)| (id_of(seat), Thing::Shooter(*it)));
        let targets = (BOARD.0 + 1..).zip(&self.flights);
        let targets =
            targets.filter_map(|(id, it)| Some((EntityId(id), Thing::Target(it.shown()?))));
        shooters.chain([(BOARD, Thing::Board(self.board()))]).chain(targets)
    }

    fn shooters(&self) -> impl Iterator<Item = (Seat, &Shooter)> {
        let players = (0..).map(Seat).zip(&self.players);
        players.filter_map(|(seat, player)| Some((seat, &player.as_ref()?.shooter)))
    }

    fn player(&mut self, seat: Seat) -> Option<&mut Player> {
        self.players.get_mut(seat.index())?.as_mut()
    }

    fn frames_left(&self) -> u32 {
        ROUND.saturating_sub(self.frame.0 % (ROUND + BREAK))
    }

    fn board(&self) -> Board {
        let mut scores: heapless::Vec<_, MAX_PLAYERS> =
            self.shooters().map(|(seat, shooter)| (seat, shooter.score)).collect();
        sort_by_key(&mut scores, |&(_, score)| Reverse(score));
        Board {
            seconds_left: self.frames_left().div_ceil(RATE) as u8,
            leaders: core::array::from_fn(|rank| scores.get(rank).copied()),
        }
    }

    fn seat(&mut self, seat: Seat, player: Option<Player>) {
        self.players.get_mut(seat.index()).into_iter().for_each(|place| *place = player);
    }

    fn fire(&mut self, seat: Seat, shot: Shot, past: &Past<'_, Thing>) {
        let now = self.frame;
        let Some(player) = self.player(seat).filter(|it| it.reloaded_at <= now) else { return };
        // Shots that were fired in time may arrive in a bunch.
        player.reloaded_at = player.reloaded_at.max(now - 2 * RELOAD) + RELOAD;
        let position = player.shooter.position();
        let from = position + (shot.from.get() - position).clamp_length(MUZZLE_SLACK);

        let seen = shot.seen_at.map_or(past.present(), |time| past.seen_by(seat, time));
        let (end, victim) = shot::trace(id_of(seat), (from, shot.aim), seen.entities());
        let points = victim.and_then(|victim| self.strike(victim)).unwrap_or(0);
        // Naming a mark must not reveal what is out of sight.
        let mark = shot.mark.and_then(|mark| seen.get(mark)?.place());
        let mark = mark.filter(|mark| mark.get().distance(position) <= map::SIGHT);
        let frames_rewound = seen.time().map_or(0, |time| now.since(time.frame())) as u8;

        let Some(Player { shooter, .. }) = self.player(seat) else { return };
        let (number, end) = (shot.number, Place::new(end));
        shooter.verdict = Verdict { number, end, victim, points, mark, frames_rewound };
        (shooter.score, shooter.flash) = (shooter.score.saturating_add(points.into()), FLASH);
    }

    /// Returns the points for it. What was hit in the past may be gone or shielded by now.
    fn strike(&mut self, victim: EntityId) -> Option<u8> {
        if self.frames_left() == 0 {
            return None;
        }
        if let Some(index) = victim.0.checked_sub(BOARD.0 + 1) {
            return self.flights.get_mut(index as usize).map(Flight::shoot_down);
        }
        let shooter = &mut self.player(Seat(victim.0 as u8))?.shooter;
        (shooter.shield == 0).then(|| {
            (shooter.score, shooter.shield) = (shooter.score.saturating_sub(BOUNTY.into()), SHIELD);
            BOUNTY
        })
    }
}

impl World for Range {
    type Input = Controls;
    type Command = Shot;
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
        let mut range = Self { frame: FrameId(0), players: [None; MAX_PLAYERS], flights, layout };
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
        for (seat, controls) in frame.inputs() {
            self.player(seat).into_iter().for_each(|player| run(&mut player.shooter, controls));
        }
        frame.commands().for_each(|(seat, shot)| self.fire(seat, shot, past));
        self.flights.iter_mut().for_each(|flight| flight.step(frame.rng()));
    }

    fn save(&self, saver: &mut StateSaver<'_>) {
        saver.write(&(self.frame, &self.players, &self.flights));
    }

    fn restore(saved: SavedState<'_>, &layout: &Layout) -> Option<Self> {
        let (frame, players, flights) = saved.read()?;
        Some(Self { frame, players, flights, layout })
    }

    fn control(thing: &mut Thing, controls: &Controls, _: &Layout) {
        if let Thing::Shooter(shooter) = thing {
            run(shooter, controls);
        }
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
    Player { shooter, reloaded_at: FrameId(0) }
}

/// Nothing else moves a shooter, so their client can predict them exactly.
fn run(shooter: &mut Shooter, controls: &Controls) {
    shooter.aim = controls.aim;
    if controls.direction != Direction::Neutral {
        let wanted = shooter.position() + controls.direction.vector() * SPEED;
        shooter.place = Place::new(map::fit(wanted, Shooter::RADIUS));
    }
}
