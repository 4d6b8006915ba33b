//! Plays single frames.

use fdsync_core::{RoomSettings, ScriptedFrame, Simulation};

use super::Failure;
use super::script::FrameMoves;

/// The most that one seat's commands in one frame can reference.
const SEAT_BYTES: usize = u16::MAX as usize;

/// The state after a frame, and what the frame ended the match with, if it did.
pub(super) type Played<S> = (S, Option<<S as Simulation>::Outcome>);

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
    ) -> Result<Played<S>, Failure> {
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
