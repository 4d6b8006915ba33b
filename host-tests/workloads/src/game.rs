//! The game that most workloads play, and its players' hands.
//!
//! Inputs are byte arrays, since postcard would write an integer in fewer or more bytes.

use std::marker::PhantomData;

use fdsync_core::math::Rng;
use fdsync_core::{Frame, Input, Schema, Seat, Setup, Simulation};
use serde::{Deserialize, Serialize};

/// A game that a workload plays.
pub(crate) trait Load: Simulation<Command: AsRef<[u8]>, Assets: Clone> {
    fn random_command(rng: &mut Rng) -> Self::Command;

    /// The commands of this seat that have landed.
    fn tally(&self, seat: Seat) -> Tally;
}

/// An input that a workload makes up.
pub(crate) trait Controls: Input {
    fn bytes(&self) -> &[u8];
}

impl Controls for () {
    fn bytes(&self) -> &[u8] {
        &[]
    }
}

/// Two bytes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pad([u8; 2]);

impl Input for Pad {}

impl Controls for Pad {
    fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Pad {
    pub(crate) fn change_one_time_in_eight(&mut self, rng: &mut Rng) {
        if rng.chance(1, 8) {
            self.0 = random_bytes(rng);
        }
    }
}

/// Sixty-four bytes, in halves because serde stops at arrays of 32.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Panel([[u8; 32]; 2]);

impl Input for Panel {}

impl Controls for Panel {
    fn bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }
}

impl Panel {
    pub(crate) fn change_four_bytes(&mut self, rng: &mut Rng) {
        let mut places: [usize; 64] = std::array::from_fn(|place| place);
        rng.shuffle(&mut places);
        for &place in &places[..4] {
            self.0.as_flattened_mut()[place] ^= 1 + rng.below(255) as u8;
        }
    }

    pub(crate) fn change_every_byte(&mut self, rng: &mut Rng) {
        self.0 = [random_bytes(rng), random_bytes(rng)];
    }
}

pub(crate) fn random_bytes<const N: usize>(rng: &mut Rng) -> [u8; N] {
    std::array::from_fn(|_| rng.next_u32() as u8)
}

/// Sums up a series of commands. Two are equal if they had the same commands in the same order.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    count: [u8; 8],
    digest: [u8; 8],
}

impl Tally {
    /// Adds the command that has this [`digest`].
    pub(crate) fn add(&mut self, command: u64) {
        self.count = (self.count() + 1).to_le_bytes();
        self.digest = fold(u64::from_le_bytes(self.digest), &command.to_le_bytes()).to_le_bytes();
    }

    pub(crate) fn count(&self) -> u64 {
        u64::from_le_bytes(self.count)
    }
}

pub(crate) fn digest(command: &[u8]) -> u64 {
    fold(command.len() as u64, command)
}

/// FNV-1a.
fn fold(digest: u64, bytes: &[u8]) -> u64 {
    let step = |digest: u64, &byte| (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(digest, step)
}

/// Exactly 1 KiB of state, which every byte of every input and command changes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Churn<I, const HAS_STORE: bool = false> {
    tallies: [Tally; 8],
    cells: [[[u8; 8]; 14]; 8],
    input: PhantomData<I>,
}

const _: () = assert!(size_of::<Churn<Pad>>() == 1024);

impl<I: Controls, const HAS_STORE: bool> Load for Churn<I, HAS_STORE> {
    fn random_command(rng: &mut Rng) -> Self::Command {
        random_bytes(rng)
    }

    fn tally(&self, seat: Seat) -> Tally {
        self.tallies[seat.index()]
    }
}

impl<I: Controls, const HAS_STORE: bool> Simulation for Churn<I, HAS_STORE> {
    type Input = I;
    type Command = [u8; 16];
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "fdsync-lab churn 1";
    const SCHEMA: Schema = if HAS_STORE { crate::records::SCHEMA } else { Schema::EMPTY };

    fn start(setup: &Setup<'_, Self>, (): &()) -> Self {
        let mut rng = setup.rng();
        let cells = std::array::from_fn(|_| std::array::from_fn(|_| random_bytes(&mut rng)));
        Self { tallies: Default::default(), cells, input: PhantomData }
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        for (seat, input) in frame.inputs() {
            let row = &mut self.cells[seat.index()];
            let cell = &mut row[frame.id().0 as usize % row.len()];
            *cell = fold(u64::from_le_bytes(*cell), input.bytes()).to_le_bytes();
        }
        frame
            .commands()
            .for_each(|(seat, command)| self.tallies[seat.index()].add(digest(&command)));
    }
}
