//! What a library has asked of four games, to be carried out later and at any speed.

use std::collections::VecDeque;
use std::hint::black_box;

use anyhow::Result;
use fdsync_core::{Instant, Span, secs};
use xxhash_rust::xxh3::xxh3_64;

use super::game::{Hand, Inputs, PLAYERS, RATE, Tallied};
use super::race::Runner;
use crate::rollback::{FRAMES_PER_COMPARISON, PREDICTION_WINDOW};

/// Far more than a full pit takes.
const MAX_STATE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Request {
    Step(Inputs),
    Save,
    Load { frame: u32 },
}

/// When, of which player, and what; in the order of time.
#[derive(Default)]
pub struct Tape(pub VecDeque<(Instant, usize, Request)>);

impl Tape {
    /// A step for each frame and nothing else, as if there were no network.
    pub fn bare(length: Span, seed: u64) -> Self {
        let mut hands: [Hand; PLAYERS] = std::array::from_fn(|player| Hand::new(seed, player));
        let mut tape: Self = Self::default();
        let ticks = (0..).map(|frame| secs(frame) / RATE.into());
        for since_start in ticks.take_while(|&since_start| since_start < length) {
            hands.iter_mut().for_each(Hand::move_on);
            let step: Request = Request::Step(hands.each_ref().map(|hand| Some(hand.input)));
            tape.0.extend((0..PLAYERS).map(|player| (Instant::ZERO + since_start, player, step)));
        }
        tape
    }
}

/// One player's game, and the states that it has saved.
#[derive(Default)]
struct Console {
    world: Tallied,
    frame: u32,
    newest_frame: u32,
    saved: [Tallied; PREDICTION_WINDOW + 1],
    hashes: u32,
}

impl Console {
    fn obey(&mut self, request: Request, scratch: &mut [u8]) -> Result<()> {
        let place = |frame: u32| frame as usize % (PREDICTION_WINDOW + 1);
        match request {
            Request::Step(inputs) => {
                self.frame += 1;
                self.newest_frame = self.newest_frame.max(self.frame);
                self.world.play(self.frame, inputs);
            }
            Request::Load { frame } => {
                self.world.clone_from(&self.saved[place(frame)]);
                self.frame = frame;
            }
            Request::Save => {
                self.saved[place(self.frame)].clone_from(&self.world);
                // The least that would do: a real game hashes a frame again after a rollback.
                if self.frame / FRAMES_PER_COMPARISON > self.hashes {
                    self.hashes += 1;
                    black_box(xxh3_64(postcard::to_slice(&self.world, scratch)?));
                }
            }
        }
        Ok(())
    }
}

/// Carries out a tape.
pub struct Playback {
    tape: Tape,
    now: Instant,
    consoles: [Console; PLAYERS],
    scratch: Vec<u8>,
}

impl Playback {
    pub fn new(tape: Tape) -> Self {
        let scratch: Vec<u8> = vec![0; MAX_STATE_BYTES];
        Self { tape, now: Instant::ZERO, consoles: Default::default(), scratch }
    }
}

impl Runner for Playback {
    fn run_for(&mut self, span: Span) -> Result<()> {
        self.now += span;
        while let Some((_, player, request)) = self.tape.0.pop_front_if(|it| it.0 < self.now) {
            self.consoles[player].obey(request, &mut self.scratch)?;
        }
        Ok(())
    }

    fn frames(&self) -> u64 {
        self.consoles.iter().map(|console| u64::from(console.newest_frame)).sum()
    }
}

#[cfg(test)]
mod tests {
    use fdsync_core::millis;

    use super::super::ggrs::{self, Saving};
    use super::super::link::Distance;
    use super::*;

    /// A load from the wrong place would leave the players with different worlds.
    #[test]
    fn the_players_of_a_tape_of_ggrs_save_the_same_worlds() {
        let tape = ggrs::record(Saving::EveryFrame, Distance::Near, millis(2500), 0).unwrap();
        assert!(tape.0.iter().any(|(.., request)| matches!(request, Request::Load { .. })));
        let mut playback = Playback::new(tape);
        playback.run_for(secs(3)).unwrap();

        let Playback { consoles, scratch, .. } = &mut playback;
        let newest = consoles.iter().map(|console| console.frame as usize).max().unwrap();
        let oldest_place = (newest - PREDICTION_WINDOW) % (PREDICTION_WINDOW + 1);
        let hashes = consoles.each_ref().map(|console| {
            xxh3_64(postcard::to_slice(&console.saved[oldest_place], scratch).unwrap())
        });
        assert!(newest > 60 && hashes == [hashes[0]; PLAYERS], "{newest} {hashes:?}");
    }
}
