//! The game that the scenarios play. It writes down all that happens to it, for a test to read.

use fdsync_core::{Frame, FrameId, Input, Seat, Setup, Simulation};
use serde::{Deserialize, Serialize};

/// A player's controls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pad {
    /// Moves the player for as long as it is held.
    pub held: i8,
    /// Momentary: counts once, and beeps unless someone holds a negative value.
    pub tap: bool,
    /// Only adds to the checksum.
    pub extra: Vec<u8>,
}

impl Input for Pad {
    fn predict(&self) -> Self {
        Self { tap: false, ..self.clone() }
    }

    fn merge(&mut self, newer: Self) {
        *self = Self { tap: self.tap || newer.tap, ..newer };
    }
}

/// A command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// Adds to the total.
    Add(i64),
    /// Appends to the cargo.
    Load(Vec<u8>),
    /// Adds so many random bytes to the cargo.
    Grow(u32),
    /// Ends the match with the total.
    End,
}

/// The assets.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// What the game claims its assets to be.
    pub hash: u64,
    /// Makes the total wrong in these frames, every time that they are simulated.
    pub faulty: std::ops::Range<u32>,
}

/// The state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    /// The sum of all [`Order::Add`].
    pub total: i64,
    /// The sum of what each seat has held.
    pub positions: [i32; 32],
    /// Every tap.
    pub taps: Vec<(FrameId, Seat)>,
    /// Every [`Order::Add`].
    pub additions: Vec<(FrameId, Seat, i64)>,
    /// Every entry into the match, with the player's choice.
    pub joins: Vec<(FrameId, Seat, u8)>,
    /// Every departure.
    pub leaves: Vec<(FrameId, Seat)>,
    /// What was loaded.
    pub cargo: Vec<u8>,
    /// A number drawn at the start.
    pub lot: u32,
    /// Depends on every input and every random number so far.
    pub checksum: u32,
    /// How many times `step` has run.
    pub steps: u32,
}

impl Counter {
    /// The total that ends a match by itself.
    pub const JACKPOT: i64 = 1 << 40;
}

impl Simulation for Counter {
    type Input = Pad;
    type Command = Order;
    type Effect = Seat;
    type Assets = Rules;
    type Choice = u8;
    type Outcome = i64;

    const NAME: &'static str = "counter 1";

    fn assets_hash(rules: &Rules) -> u64 {
        rules.hash
    }

    fn start(setup: &Setup<'_, Self>, _: &Rules) -> Self {
        let joins = setup.choices().map(|(seat, choice)| (FrameId(0), seat, choice)).collect();
        Self { joins, lot: setup.rng().next_u32(), ..Self::default() }
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, rules: &Rules) {
        let id = frame.id();
        self.steps += 1;
        self.total += i64::from(rules.faulty.contains(&id.0));
        self.checksum ^= frame.rng().next_u32() ^ frame.steady_rng().next_u32().rotate_left(1);
        self.joins.extend(frame.joined().map(|(seat, choice)| (id, seat, choice)));
        self.leaves.extend(frame.left().iter().map(|seat| (id, seat)));

        let is_muffled = frame.inputs().any(|(_, pad)| pad.held < 0);
        for (seat, pad) in frame.inputs() {
            self.positions[seat.index()] += i32::from(pad.held);
            if pad.tap {
                self.taps.push((id, seat));
                if !is_muffled {
                    frame.emit(seat.0.into(), seat);
                }
            }
        }
        if self.total == Counter::JACKPOT {
            frame.end(self.total);
        }
        for (seat, order) in frame.commands() {
            match order {
                Order::Add(amount) => {
                    self.total += amount;
                    self.additions.push((id, seat, amount));
                }
                Order::Load(bytes) => self.cargo.extend(bytes),
                Order::Grow(len) => {
                    self.cargo.extend((0..len).map(|_| frame.steady_rng().next_u32() as u8))
                }
                Order::End => frame.end(self.total),
            }
        }
    }
}
