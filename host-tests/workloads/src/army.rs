//! The game of `rts`: many units, and a state that grows. It is kept as bytes so that a step, which
//! is charged in virtual time, costs little real time.

use fdsync_core::math::Rng;
use fdsync_core::{Frame, FrameId, Seat, Setup, Simulation};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::game::{Load, Tally, digest};

const UNITS: usize = 2_000;
/// A position and a heading.
const UNIT_BYTES: usize = 16;
const FULL_BYTES: usize = 200_000;
/// With its length, such a command takes 400 bytes.
const MAX_ORDER_BYTES: u32 = 398;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Army {
    tallies: [Tally; 6],
    units: Bytes,
    /// Random, so that compression would not flatter a snapshot.
    terrain: Bytes,
}

impl Load for Army {
    fn random_command(rng: &mut Rng) -> Vec<u8> {
        (0..=rng.below(MAX_ORDER_BYTES)).map(|_| rng.next_u32() as u8).collect()
    }

    fn tally(&self, seat: Seat) -> Tally {
        self.tallies[seat.index()]
    }
}

impl Simulation for Army {
    type Input = ();
    type Command = Vec<u8>;
    type Effect = ();
    /// The frame by which the state is full.
    type Assets = FrameId;
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "fdsync-lab army 1";

    fn start(setup: &Setup<'_, Self>, _: &FrameId) -> Self {
        let mut units = Bytes::default();
        units.grow_to(UNITS * UNIT_BYTES, &mut setup.rng());
        Self { tallies: Default::default(), units, terrain: Bytes::default() }
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, &full_at: &FrameId) {
        let (words, _) = self.units.0.as_chunks_mut::<8>();
        let (units, _) = words.as_chunks_mut::<2>();
        for (seat, order) in frame.commands() {
            self.tallies[seat.index()].add(digest(&order));
            for &[low, high] in order.as_chunks().0 {
                let [_, heading] = &mut units[usize::from(u16::from_le_bytes([low, high])) % UNITS];
                *heading = digest(heading).to_le_bytes();
            }
        }
        for [position, heading] in units {
            let moved = u64::from_le_bytes(*position).wrapping_add(u64::from_le_bytes(*heading));
            *position = moved.to_le_bytes();
        }
        let full = (FULL_BYTES - self.units.0.len()) as u64;
        let explored = full * u64::from(frame.id().min(full_at).0) / u64::from(full_at.0);
        self.terrain.grow_to(explored as usize, frame.rng());
    }
}

/// Serialized at a stroke, where a plain vector would go byte by byte.
#[derive(Clone, Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn grow_to(&mut self, len: usize, rng: &mut Rng) {
        self.0.resize_with(len, || rng.next_u32() as u8);
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.to_vec()))
    }
}
