//! Records the frames of the straight run, and holds the trials to them.

use fdsync_core::{FrameId, Simulation, ValueError};
use serde::Serialize;

use super::lints::{LARGE_BYTES, Lints};
use super::script::FrameMoves;
use super::stepper::Played;
use super::{Failure, Trial};
use crate::fields::{Packed, Tally};

/// What the paths of the state and of the outcome begin with.
const ROOTS: [&str; 2] = ["", "(outcome)"];

/// One frame of the straight run.
pub(super) struct ReferenceFrame<S: Simulation> {
    pub(super) moves: FrameMoves<S>,
    bytes: Vec<u8>,
    /// Packed at once: a clone may share parts with the state, and a decoded copy may differ.
    /// A large state has none, so the straight run must wait at it for the trials.
    fields: Option<[Packed; 2]>,
}

impl<S: Simulation> ReferenceFrame<S> {
    pub(super) fn record(
        moves: FrameMoves<S>,
        played: &Played<S>,
        is_last: bool,
        encoder: &mut Encoder,
        lints: &mut Lints,
    ) -> Result<Self, Failure> {
        let (frame, (state, ending)) = (moves.frame, played);
        let mut bytes = encoder.encode(frame, state)?.to_vec();
        let state_len = bytes.len();
        bytes.extend_from_slice(encoder.encode(frame, ending)?);

        let mut fields = None;
        if lints.is_due(bytes.len()) || is_last {
            // Fails as a client would that is to take the state from a snapshot.
            let (of_state, of_ending) = bytes.split_at(state_len);
            ValueError::check_state(state, of_state)
                .and_then(|_| ValueError::check_state(ending, of_ending))
                .map_err(|cause| unusable(frame, cause))?;
            let packed = pack::<S>(frame, played)?;
            ROOTS.iter().zip(&packed).for_each(|(root, part)| lints.search(root, part));
            fields = (bytes.len() <= LARGE_BYTES).then_some(packed);
        }
        Ok(Self { moves, bytes, fields })
    }

    /// Whether the trials must play this frame before the straight run goes on.
    pub(super) fn is_large(&self) -> bool {
        self.fields.is_none()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.bytes.len() + self.fields.iter().flatten().map(Packed::size).sum::<usize>()
    }

    /// The state as a client gets it from a snapshot of this frame.
    pub(super) fn restore(&self) -> Result<Played<S>, Failure> {
        postcard::from_bytes(&self.bytes).map_err(|error| unusable(self.moves.frame, error))
    }

    /// Fails unless a trial's frame came out as this one did. `newest` is where the straight run
    /// has got to, which is this frame if it is large.
    pub(super) fn compare(
        &self,
        trial: Trial,
        played: &Played<S>,
        newest: &Played<S>,
        encoder: &mut Encoder,
    ) -> Result<(), Failure> {
        let frame = self.moves.frame;
        if encoder.encode(frame, played)? == self.bytes {
            return Ok(());
        }
        let straight = self.fields.clone().map_or_else(|| pack::<S>(frame, newest), Ok)?;
        let mut tally = Tally::default();
        for ((root, left), right) in ROOTS.iter().zip(straight).zip(pack::<S>(frame, played)?) {
            tally.compare(root, &left, &right);
        }
        Err(Failure::Diverged { frame, trial, differences: tally.listed })
    }
}

/// Encodes into one buffer, since growing a new one costs a large state more than the encoding.
#[derive(Default)]
pub(super) struct Encoder {
    buffer: Vec<u8>,
}

impl Encoder {
    fn encode(&mut self, frame: FrameId, value: &impl Serialize) -> Result<&[u8], Failure> {
        let len = match postcard::to_slice(value, &mut self.buffer) {
            Ok(bytes) => bytes.len(),
            Err(_) => {
                self.buffer = postcard::to_extend(value, Vec::new())
                    .map_err(|_| unusable(frame, ValueError::NotEncodable))?;
                let len = self.buffer.len();
                self.buffer.resize(len + len / 8 + 64, 0);
                len
            }
        };
        Ok(&self.buffer[..len])
    }
}

fn pack<S: Simulation>(frame: FrameId, played: &Played<S>) -> Result<[Packed; 2], Failure> {
    let unusable = |error| unusable(frame, error);
    Ok([Packed::of(&played.0).map_err(unusable)?, Packed::of(&played.1).map_err(unusable)?])
}

fn unusable(frame: FrameId, error: impl ToString) -> Failure {
    Failure::Snapshot { frame, reason: error.to_string() }
}
