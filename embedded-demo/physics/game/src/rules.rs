//! The state of a match, and one frame of it.

use fdsync_core::math::Rng;
use fdsync_core::{Frame, Game, Seat};
use rapier2d::prelude::*;
use serde::{Deserialize, Serialize};

use crate::controls::Controls;
use crate::physics::Physics;
use crate::pit;

/// The most players.
pub const SEATS: u8 = 4;
/// Pebbles rain until there are so many.
pub const PEBBLES: usize = 2000;
/// So many pebbles win a round.
pub const WINNING_SCORE: u32 = 300;

const PEBBLES_PER_FRAME: usize = 10;
const RECHARGE_FRAMES: u8 = 45;
/// In metres a second, each second.
const THRUST: f32 = 50.0;
/// In metres a second.
const BLAST_SPEED: f32 = 32.0;

/// All of a match. Handles are indices, so they mean the same in a clone and in a snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tumble {
    /// Every body, with its contacts.
    pub physics: Physics,
    /// By seat.
    pub players: [Option<Player>; SEATS as usize],
    /// Oldest first.
    pub pebbles: Vec<RigidBodyHandle>,
}

/// A player who is in the match.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Player {
    /// The ball that they fly.
    pub body: RigidBodyHandle,
    /// Pebbles in this round.
    pub score: u32,
    /// Rounds won.
    pub wins: u32,
    /// Frames until they can blast again.
    recharge: u8,
}

impl Player {
    /// Whether they have blasted within the last few frames.
    pub fn is_blasting(&self) -> bool {
        self.recharge > RECHARGE_FRAMES - 8
    }
}

impl Default for Tumble {
    fn default() -> Self {
        let mut physics: Physics = Physics::default();
        pit::build(&mut physics);
        Self { physics, players: [None; _], pebbles: Vec::new() }
    }
}

impl Game for Tumble {
    type Input = Controls;
    // Another version of rapier computes other bits, so it is another game.
    const NAME: &'static str = "tumble 1, rapier 0.36.1";

    fn step(&mut self, frame: &mut Frame<'_, Self>) {
        let inputs: [Option<Controls>; _] =
            std::array::from_fn(|seat| frame.input(Seat(seat as u8)).copied());
        // With `rng`, every misprediction would move the new pebbles.
        self.play(inputs, frame.rate(), frame.steady_rng());
    }
}

impl Tumble {
    /// One of `rate` frames a second. A seat with no input has no player.
    pub fn play(&mut self, inputs: [Option<Controls>; SEATS as usize], rate: u8, rng: &mut Rng) {
        for (seat, input) in (0..).map(Seat).zip(inputs) {
            match input {
                Some(controls) => self.steer(seat, controls, rate),
                None => self.remove_player(seat),
            }
        }
        self.rain(rng);
        self.physics.integration_parameters.dt = 1.0 / f32::from(rate);
        self.physics.step();
        self.score();
    }

    fn steer(&mut self, seat: Seat, controls: Controls, rate: u8) {
        let player: &mut Player = self.players[seat.index()].get_or_insert_with(|| {
            let body: RigidBodyHandle = pit::add_player(&mut self.physics, seat);
            Player { body, score: 0, wins: 0, recharge: 0 }
        });
        let body: &mut RigidBody = &mut self.physics.bodies[player.body];
        body.set_linvel(body.linvel() + controls.direction() * THRUST / f32::from(rate), true);
        let centre: Vector = body.translation();

        player.recharge = player.recharge.saturating_sub(1);
        if controls.blasts && player.recharge == 0 {
            player.recharge = RECHARGE_FRAMES;
            self.blast(centre);
        }
    }

    fn blast(&mut self, centre: Vector) {
        for &pebble in &self.pebbles {
            let offset: Vector = self.physics.bodies[pebble].translation() - centre;
            if offset.length() < pit::BLAST_RADIUS {
                self.physics.bodies[pebble].set_linvel(offset + Vector::Y * BLAST_SPEED, true);
            }
        }
    }

    fn remove_player(&mut self, seat: Seat) {
        if let Some(player) = self.players[seat.index()].take() {
            self.physics.remove_body(player.body);
        }
    }

    fn rain(&mut self, rng: &mut Rng) {
        let lanes: usize = PEBBLES_PER_FRAME.min(PEBBLES - self.pebbles.len());
        for lane in 0..lanes {
            self.pebbles.push(pit::add_pebble(&mut self.physics, (lane, lanes), rng));
        }
    }

    fn score(&mut self) {
        for (seat, player) in (0..).map(Seat).zip(&mut self.players) {
            let Some(player) = player else { continue };
            self.pebbles.retain(|&pebble| {
                let at: Vector = self.physics.bodies[pebble].translation();
                let is_in: bool = at.y > pit::GOAL_LINE && pit::goal(seat).contains(&at.x);
                if is_in {
                    self.physics.remove_body(pebble);
                    player.score += 1;
                }
                !is_in
            });
        }
        if self.players.iter().flatten().any(|player| player.score >= WINNING_SCORE) {
            for player in self.players.iter_mut().flatten() {
                player.wins += u32::from(player.score >= WINNING_SCORE);
                player.score = 0;
            }
        }
    }
}
