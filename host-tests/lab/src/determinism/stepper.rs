//! Plays single frames, and records how they came out.

use fdsync_core::{FrameId, RoomSettings, ScriptedFrame, Simulation, ValueError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::script::FrameMoves;
use super::{Failure, Passed, Trial};
use crate::fields::flattener::Flattener;
use crate::fields::{self, Field};

/// The most that one seat's commands in one frame can reference.
const SEAT_BYTES: usize = u16::MAX as usize;

/// What the frame ended the match with, if it did.
type MaybeOutcome<S> = Option<<S as Simulation>::Outcome>;

pub(super) struct Stepper<'a, S: Simulation> {
    rate: u8,
    seed: u64,
    assets: &'a S::Assets,
    scratch: Vec<u8>,
}

impl<'a, S: Simulation> Stepper<'a, S> {
    pub(super) fn new(settings: RoomSettings, seed: u64, assets: &'a S::Assets) -> Self {
        let scratch = vec![0; usize::from(settings.seats()) * SEAT_BYTES];
        Self { rate: settings.rate(), seed, assets, scratch }
    }

    /// Steps `state` through the moves, or starts the match if there is no state yet.
    pub(super) fn play(
        &mut self,
        state: Option<S>,
        moves: &FrameMoves<S>,
    ) -> Result<(S, MaybeOutcome<S>), Failure> {
        let frame = ScriptedFrame {
            returning: fdsync_core::Seats::NONE,
            id: moves.frame,
            seed: self.seed,
            rate: self.rate,
            present_before: moves.present_before,
            seats: &moves.seats(),
            scratch: &mut self.scratch,
        };
        let played = match state {
            None => frame.start(|setup| (S::start(setup, self.assets), None)),
            Some(mut state) => frame.step(|it| state.step(it, self.assets)).map(|end| (state, end)),
        };
        played.map_err(|_| Failure::Move { frame: moves.frame })
    }
}

/// One frame of the straight run.
pub(super) struct ReferenceFrame<S: Simulation> {
    pub(super) moves: FrameMoves<S>,
    bytes: Vec<u8>,
    /// Listed at once: a clone may share parts with the state, and a decoded copy may differ.
    fields: Vec<Field>,
}

impl<S: Simulation> ReferenceFrame<S> {
    pub(super) fn record(
        moves: FrameMoves<S>,
        state: &S,
        ending: &MaybeOutcome<S>,
        passed: &mut Passed,
    ) -> Result<Self, Failure> {
        check(state).and(check(ending)).map_err(|cause| unusable(moves.frame, cause))?;
        let Flattener { fields, hazards, .. } = flatten(moves.frame, state, ending)?;
        hazards.into_iter().for_each(|(path, hazard)| passed.warn(&path, hazard));
        Ok(Self { bytes: encode(moves.frame, state, ending)?, moves, fields })
    }

    /// The state as a client gets it from a snapshot of this frame.
    pub(super) fn restore(&self) -> Result<(S, MaybeOutcome<S>), Failure> {
        postcard::from_bytes(&self.bytes).map_err(|error| unusable(self.moves.frame, error))
    }

    /// Fails unless a trial's frame came out as this one did.
    pub(super) fn compare(
        &self,
        trial: Trial,
        state: &S,
        ending: &MaybeOutcome<S>,
    ) -> Result<(), Failure> {
        let frame = self.moves.frame;
        if encode(frame, state, ending)? == self.bytes {
            return Ok(());
        }
        let differences = fields::diff(&self.fields, &flatten(frame, state, ending)?.fields);
        Err(Failure::Diverged { frame, trial, differences })
    }
}

/// Fails as a client would that is to take it from a snapshot.
fn check<T: Serialize + DeserializeOwned>(part: &T) -> Result<(), ValueError> {
    let bytes = postcard::to_extend(part, Vec::new()).map_err(|_| ValueError::NotEncodable)?;
    ValueError::check_state(part, &bytes).map(drop)
}

fn encode<S: Simulation>(
    frame: FrameId,
    state: &S,
    ending: &MaybeOutcome<S>,
) -> Result<Vec<u8>, Failure> {
    postcard::to_extend(&(state, ending), Vec::new()).map_err(|error| unusable(frame, error))
}

fn flatten<S: Simulation>(
    frame: FrameId,
    state: &S,
    ending: &MaybeOutcome<S>,
) -> Result<Flattener, Failure> {
    let mut all = Flattener::of("", state).map_err(|error| unusable(frame, error))?;
    let ending = Flattener::of("(outcome)", ending).map_err(|error| unusable(frame, error))?;
    all.fields.extend(ending.fields);
    all.hazards.extend(ending.hazards);
    Ok(all)
}

fn unusable(frame: FrameId, error: impl ToString) -> Failure {
    Failure::Snapshot { frame, reason: error.to_string() }
}
