//! Tests that call the rules directly. Those that need a network are in the crate's `tests` folder.

mod bots;
mod drawing;
mod rules;

use fdsync_core::{Seat, Seats};

use super::rules::Phase;
use super::{Arena, Bot, Controls, Effect, MAX_PLAYERS};

/// A match with no network, and the effects that it has emitted.
struct Table {
    arena: Arena,
    bots: [Bot; MAX_PLAYERS],
    effects: Vec<Effect>,
}

impl Table {
    fn new(players: u8, seed: u64) -> Self {
        Self {
            arena: Arena::new(Seats::first(players), seed),
            bots: core::array::from_fn(|seat| Bot::new(seed * 100 + seat as u64)),
            effects: Vec::new(),
        }
    }

    /// As `new`, with the countdown over.
    fn fighting(players: u8, seed: u64) -> Self {
        let mut table = Self::new(players, seed);
        while !table.is_fighting() {
            table.step_idle();
        }
        table
    }

    fn is_fighting(&self) -> bool {
        matches!(self.arena.phase, Phase::Fight { .. })
    }

    fn step(&mut self, mut controls: impl FnMut(Seat) -> Controls) {
        let controls = core::array::from_fn(|seat| controls(Seat(seat as u8)));
        self.arena.advance(controls, &mut |effect| self.effects.push(effect));
    }

    fn step_idle(&mut self) {
        self.step(|_| Controls::default());
    }

    fn step_bots(&mut self) -> [Controls; MAX_PLAYERS] {
        let controls: [_; MAX_PLAYERS] =
            core::array::from_fn(|seat| self.bots[seat].play(&self.arena, Seat(seat as u8)));
        self.step(|seat| controls[seat.index()]);
        controls
    }
}
