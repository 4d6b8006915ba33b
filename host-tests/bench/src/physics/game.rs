//! Tumble with a tally of what is asked of it, and its players' hands.

use std::cell::Cell;
use std::time::Duration;

use fdsync_core::math::Rng;
use fdsync_core::{Frame, Game, Seat};
use serde::{Deserialize, Serialize, Serializer};
use tumble::{Controls, SEATS, Tumble};

use crate::meter;

pub const RATE: u8 = 60;
pub const PLAYERS: usize = SEATS as usize;

pub type Inputs = [Option<Controls>; PLAYERS];

/// How often something was done, and the processor time that it took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub steps: Work,
    pub clones: Work,
    pub serializations: Work,
}

thread_local! {
    static TALLY: Cell<Tally> = Cell::default();
}

impl Tally {
    /// Adds what `work` asks of any game on this thread.
    pub fn during<R>(&mut self, work: impl FnOnce() -> R) -> R {
        TALLY.set(*self);
        let result: R = work();
        *self = TALLY.get();
        result
    }
}

fn tallied<R>(kind: fn(&mut Tally) -> &mut Work, work: impl FnOnce() -> R) -> R {
    let (result, time): (R, Duration) = meter::time(work);
    let mut tally: Tally = TALLY.get();
    kind(&mut tally).count += 1;
    kind(&mut tally).time += time;
    TALLY.set(tally);
    result
}

#[derive(Default, Deserialize)]
pub struct Tallied(pub Tumble);

impl Clone for Tallied {
    fn clone(&self) -> Self {
        tallied(|it| &mut it.clones, || Self(self.0.clone()))
    }

    /// Freeing the state that it replaces is part of a clone's cost.
    fn clone_from(&mut self, source: &Self) {
        tallied(|it| &mut it.clones, || self.0.clone_from(&source.0));
    }
}

impl Serialize for Tallied {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        tallied(|it| &mut it.serializations, || self.0.serialize(serializer))
    }
}

impl Game for Tallied {
    type Input = Controls;
    const NAME: &'static str = Tumble::NAME;

    fn step(&mut self, frame: &mut Frame<'_, Self>) {
        self.play(frame.id().0, std::array::from_fn(|seat| frame.input(Seat(seat as u8)).copied()));
    }
}

impl Tallied {
    /// The same pebbles rain for every library.
    pub fn play(&mut self, frame: u32, inputs: Inputs) {
        tallied(|it| &mut it.steps, || self.0.play(inputs, RATE, &mut Rng::new(frame.into())));
    }
}

/// One player's inputs, which depend on the seed and the seat alone.
pub struct Hand {
    pub input: Controls,
    rng: Rng,
}

impl Hand {
    pub fn new(seed: u64, player: usize) -> Self {
        Self { input: Controls::default(), rng: Rng::new(!seed ^ ((player as u64) << 32)) }
    }

    /// As in `duel`.
    pub fn move_on(&mut self) {
        if self.rng.chance(1, 8) {
            self.input = Controls::random(&mut self.rng);
        }
    }
}
