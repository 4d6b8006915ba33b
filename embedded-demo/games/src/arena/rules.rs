//! The state of a match, and the rounds that it goes through.

use fdsync_core::math::{Fixed, Rng, Vec2, fixed};
use fdsync_core::{Frame, Seat, Seats, Setup, Simulation};
use serde::{Deserialize, Serialize};

use super::ball::Ball;
use super::hazards::{Hazards, LAVA_CLOSES, ring};
use super::{Controls, Effect, MAX_PLAYERS, RATE};

/// Frames for each number of the countdown.
pub(super) const BEAT: u16 = 40;
const COUNTDOWN_FRAMES: u16 = 3 * BEAT;
const RESULT_FRAMES: u16 = 100;
/// A player with nobody to beat wins by lasting this long.
const SOLO_FRAMES: u16 = LAVA_CLOSES - 4 * RATE;
/// Clear of the middle saw and of the orbiting ones.
const START_RING: Fixed = fixed!(54);

/// A match of the arena. It goes on for as long as anyone plays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arena {
    /// Layouts come from this and the round's number, and not from the frame's random numbers: a
    /// rollback may move the frame on which a round starts.
    seed: u64,
    round: u32,
    /// Counts frames and wraps, for animations and for bots.
    pub(super) clock: u16,
    pub(super) phase: Phase,
    pub(super) hazards: Hazards,
    players: [Player; MAX_PLAYERS],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    Countdown { frames_left: u16 },
    Fight { is_solo: bool },
    Result { winner: Option<Seat>, frames_left: u16 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Player {
    is_present: bool,
    /// Kept while they are away, so that a lost connection costs no points.
    score: u16,
    /// None while they wait for the next round.
    ball: Option<Ball>,
}

impl Simulation for Arena {
    type Input = Controls;
    type Command = ();
    type Effect = Effect;
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "arena 1";

    fn start(setup: &Setup<'_, Self>, (): &()) -> Self {
        Self::new(setup.seats(), setup.rng().next_u64())
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        frame.left().iter().for_each(|seat| self.leave(seat));
        frame.joined().for_each(|(seat, ())| self.join(seat));
        let controls =
            core::array::from_fn(|seat| frame.input(Seat(seat as u8)).copied().unwrap_or_default());
        self.advance(controls, &mut |effect| frame.emit(effect.key(), effect));
    }
}

impl Arena {
    /// The number of the round, counted from 1.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// The seats whose players are in the match, knocked out or not.
    pub fn seats(&self) -> Seats {
        self.players().filter(|(_, player)| player.is_present).map(|(seat, _)| seat).collect()
    }

    /// How many rounds a seat has won.
    pub fn score(&self, seat: Seat) -> u16 {
        self.players.get(seat.index()).map_or(0, |player| player.score)
    }

    /// Where a seat's ball is, in pixels from the middle of the field, if it is in the round.
    pub fn position(&self, seat: Seat) -> Option<Vec2> {
        self.ball(seat).map(|ball| ball.position)
    }

    /// Flips the lowest bit of the first ball's position, or with no ball that of the seed. It is
    /// the smallest fault that a desync can be rehearsed with.
    pub fn flip_a_bit(&mut self) {
        match self.players.iter_mut().find_map(|player| player.ball.as_mut()) {
            Some(ball) => ball.position.x = Fixed::from_bits(ball.position.x.to_bits() ^ 1),
            None => self.seed ^= 1,
        }
    }

    pub(super) fn new(seats: Seats, seed: u64) -> Self {
        let player =
            |seat| Player { is_present: seats.contains(Seat(seat as u8)), score: 0, ball: None };
        let mut arena = Self {
            seed,
            round: 1,
            clock: 0,
            phase: Phase::Countdown { frames_left: COUNTDOWN_FRAMES },
            hazards: Hazards::default(),
            players: core::array::from_fn(player),
        };
        arena.line_up();
        arena
    }

    pub(super) fn ball(&self, seat: Seat) -> Option<Ball> {
        self.players.get(seat.index())?.ball
    }

    pub(super) fn balls(&self) -> impl Iterator<Item = (Seat, Ball)> {
        self.players().filter_map(|(seat, player)| Some((seat, player.ball?)))
    }

    fn players(&self) -> impl Iterator<Item = (Seat, &Player)> {
        (0..).map(Seat).zip(&self.players)
    }

    pub(super) fn balls_mut(&mut self) -> impl Iterator<Item = (Seat, &mut Ball)> {
        let players = (0..).map(Seat).zip(&mut self.players);
        players.filter_map(|(seat, player)| Some((seat, player.ball.as_mut()?)))
    }

    /// A newcomer waits for the next round, unless starting this one again spoils nobody's fight.
    pub(super) fn join(&mut self, seat: Seat) {
        let Some(player) = self.players.get_mut(seat.index()) else { return };
        player.is_present = true;
        if matches!(self.phase, Phase::Countdown { .. } | Phase::Fight { is_solo: true }) {
            self.line_up();
        }
    }

    pub(super) fn leave(&mut self, seat: Seat) {
        if let Some(player) = self.players.get_mut(seat.index()) {
            (player.is_present, player.ball) = (false, None);
        }
    }

    pub(super) fn advance(
        &mut self,
        controls: [Controls; MAX_PLAYERS],
        emit: &mut dyn FnMut(Effect),
    ) {
        let controls = |seat: Seat| controls.get(seat.index()).copied().unwrap_or_default();
        self.clock = self.clock.wrapping_add(1);
        match &mut self.phase {
            Phase::Countdown { frames_left: 0 | 1 } => match self.balls().count() {
                0 => self.line_up(),
                count => self.phase = Phase::Fight { is_solo: count == 1 },
            },
            Phase::Countdown { frames_left } => {
                *frames_left -= 1;
                self.balls_mut().for_each(|(seat, ball)| ball.face(controls(seat).direction));
            }
            &mut Phase::Fight { is_solo } => {
                self.hazards = self.hazards.after(1);
                self.roll_balls(controls, emit);
                self.collide_balls(emit);
                self.knock_out(emit);
                self.judge(is_solo, emit);
            }
            Phase::Result { frames_left: 0 | 1, .. } => {
                self.round = self.round.saturating_add(1);
                self.line_up();
            }
            Phase::Result { frames_left, .. } => {
                *frames_left -= 1;
                self.roll_balls(controls, emit);
            }
        }
    }

    /// Lays out the round and starts its countdown.
    fn line_up(&mut self) {
        let mut rng = Rng::new(self.seed.wrapping_add(self.round.into()));
        self.hazards = Hazards::random(&mut rng);
        let mut places = ring(self.seats().len() as u8, rng.angle(), START_RING);
        for player in self.players.iter_mut().filter(|player| player.is_present) {
            player.ball = places.next().map(Ball::starting_at);
        }
        self.phase = Phase::Countdown { frames_left: COUNTDOWN_FRAMES };
    }

    fn roll_balls(&mut self, controls: impl Fn(Seat) -> Controls, emit: &mut dyn FnMut(Effect)) {
        for (seat, ball) in self.balls_mut() {
            if ball.roll(controls(seat)) {
                emit(Effect::Dash { seat, at: ball.position });
            }
        }
    }

    fn collide_balls(&mut self, emit: &mut dyn FnMut(Effect)) {
        for skipped in 0..MAX_PLAYERS {
            let mut balls = self.balls_mut().skip(skipped);
            let Some((seat, ball)) = balls.next() else { return };
            for (other_seat, other) in balls {
                if let Some(at) = ball.collide(other) {
                    emit(Effect::Bump { seats: [seat, other_seat], at });
                }
            }
        }
    }

    fn knock_out(&mut self, emit: &mut dyn FnMut(Effect)) {
        let is_caught = |ball: &mut Ball| self.hazards.clearance(ball.position) < Fixed::ZERO;
        for (seat, player) in (0..).map(Seat).zip(&mut self.players) {
            if let Some(ball) = player.ball.take_if(is_caught) {
                emit(Effect::KnockOut { seat, at: ball.position });
            }
        }
    }

    /// Ends the round if it is decided.
    fn judge(&mut self, is_solo: bool, emit: &mut dyn FnMut(Effect)) {
        let is_open = match self.balls().count() {
            0 => false,
            1 => is_solo && self.hazards.age < SOLO_FRAMES,
            _ => true,
        };
        if is_open {
            return;
        }
        let survivor = self.balls().next();
        if let Some((seat, ball)) = survivor
            && let Some(player) = self.players.get_mut(seat.index())
        {
            player.score = player.score.saturating_add(1);
            emit(Effect::RoundWon { seat, at: ball.position });
        }
        let winner = survivor.map(|(seat, _)| seat);
        self.phase = Phase::Result { winner, frames_left: RESULT_FRAMES };
    }
}
