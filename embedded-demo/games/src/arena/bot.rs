//! A computer player. It is no part of the simulation: it looks at a state and presses buttons.

use core::ops::Range;

use fdsync_core::math::{Fixed, Rng, Vec2, fixed};
use fdsync_core::{Input, Seat};

use super::ball::Ball;
use super::hazards::Hazards;
use super::rules::Phase;
use super::{Arena, Controls, Direction};

/// Frames from one decision to the next: about a fifth of a second.
const REACTION: Range<i32> = 8..17;
/// It imagines a move in so many strides of so many frames.
const STRIDES: u16 = 6;
const STRIDE_FRAMES: u16 = 4;
/// The distance that it likes to keep from hazards.
const COMFORT: Fixed = fixed!(26);
/// Its victim must be this near for a dash.
const DASH_RANGE: Fixed = fixed!(46);
/// The cosine of the widest angle by which a dash may be off.
const DASH_AIM: Fixed = fixed!(0.95);
/// By how many pixels it may misjudge a move, which keeps two bots from mirroring each other.
const SLOPPINESS: Fixed = fixed!(8);

/// Plays one seat: keeps clear of hazards, hunts the nearest ball and dashes at it.
#[derive(Clone, Debug)]
pub struct Bot {
    rng: Rng,
    held: Controls,
    decided_at: u16,
    reaction: u16,
}

impl Bot {
    /// Bots with the same seed play alike.
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::new(seed), held: Controls::default(), decided_at: 0, reaction: 0 }
    }

    /// The controls for `seat`. The bot keeps time by the state, so call this at any rate.
    pub fn play(&mut self, arena: &Arena, seat: Seat) -> Controls {
        if arena.clock.wrapping_sub(self.decided_at) < self.reaction {
            return self.held.predict();
        }
        (self.decided_at, self.reaction) = (arena.clock, self.rng.range(REACTION) as u16);
        self.held = match (arena.phase, arena.ball(seat)) {
            (Phase::Fight { .. }, Some(ball)) => self.decide(arena, seat, ball),
            _ => Controls::default(),
        };
        self.held
    }

    fn decide(&mut self, arena: &Arena, seat: Seat, ball: Ball) -> Controls {
        let victim = arena
            .balls()
            .filter(|&(other, _)| other != seat)
            .map(|(_, other)| other.position + other.velocity * i32::from(2 * STRIDE_FRAMES))
            .min_by_key(|place| place.distance_squared(ball.position));
        match victim.and_then(|victim| dash_at(victim, ball, arena.hazards)) {
            Some(dash) if self.rng.chance(1, 2) => dash,
            // From the side of the middle, a hit sends the victim toward the saws and the lava.
            _ => self.steer_to(victim.unwrap_or_default() * fixed!(0.6), ball, arena.hazards),
        }
    }

    fn steer_to(&mut self, goal: Vec2, ball: Ball, hazards: Hazards) -> Controls {
        let directions = Direction::COMPASS.into_iter().chain([Direction::Neutral]);
        let cost = |&controls: &Controls| {
            let (end, clearance) = imagine(ball, controls, hazards);
            let fear = (COMFORT - clearance).max(Fixed::ZERO) * 6;
            end.distance(goal) + fear + self.rng.between(Fixed::ZERO, SLOPPINESS)
        };
        let moves = directions.map(|direction| Controls { direction, dash: false });
        moves.min_by_key(cost).unwrap_or_default()
    }
}

/// A dash that is likely to hit, and would not be fatal if it missed.
fn dash_at(victim: Vec2, ball: Ball, hazards: Hazards) -> Option<Controls> {
    let offset = victim - ball.position;
    let dash = Controls { direction: Direction::nearest_to(offset), dash: true };
    let is_lined_up = dash.direction.vector().dot(offset.normalize()).to_fixed() >= DASH_AIM;
    // It can brake after the dash, so it only minds where the first part leads.
    let is_safe =
        hazards.clearance(ball.position + dash.direction.vector() * DASH_RANGE) > Fixed::ZERO;
    (ball.can_dash() && offset.length() <= DASH_RANGE && is_lined_up && is_safe).then_some(dash)
}

/// Where holding `controls` would take the ball, and its least clearance on the way.
fn imagine(mut ball: Ball, controls: Controls, hazards: Hazards) -> (Vec2, Fixed) {
    let mut clearance = Fixed::MAX;
    for stride in 1..=STRIDES {
        for _ in 0..STRIDE_FRAMES {
            ball.roll(controls);
        }
        clearance = clearance.min(hazards.after(stride * STRIDE_FRAMES).clearance(ball.position));
    }
    (ball.position, clearance)
}
