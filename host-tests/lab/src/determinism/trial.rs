//! The ways in which a real match reaches a frame other than by playing straight through.

use std::fmt;

use fdsync_core::Simulation;

use super::Failure;
use super::reference::{Encoder, ReferenceFrame};
use super::script::FrameMoves;
use super::stepper::{Played, Stepper};

/// The deepest rollback, which is a client's default prediction window.
const MAX_ROLLBACK: u32 = 8;

/// A way of playing the same moves again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trial {
    /// Another instance plays them a little later, as another client does.
    SecondInstance,
    /// Before every frame, up to eight are played on predicted inputs and rolled back.
    Rollback,
    /// Every frame is played from the decoded snapshot of the one before, as after a late join.
    Restore,
}

impl Trial {
    /// The plainest first: what fails it fails the others too, and it is the better hint.
    pub(super) const ALL: [Self; 3] = [Self::SecondInstance, Self::Rollback, Self::Restore];

    pub(super) fn usual_cause(self) -> &'static str {
        match self {
            Self::SecondInstance => "a HashMap or HashSet, a global, a clock or an address",
            Self::Rollback => "a clone that shares or drops something, or a global",
            Self::Restore => {
                "a field that serde skips, or a collection that decodes in a new order"
            }
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SecondInstance => "in a second instance",
            Self::Rollback => "after a rollback",
            Self::Restore => "after a restore from a snapshot",
        })
    }
}

/// The instance of the game that undergoes one trial.
pub(super) struct TrialRun<S: Simulation> {
    trial: Trial,
    /// The last frame played, and the state after it.
    last: Option<(FrameMoves<S>, S)>,
}

impl<S: Simulation> TrialRun<S> {
    pub(super) fn new(trial: Trial) -> Self {
        Self { trial, last: None }
    }

    /// Plays the next frame, which must come out as in the straight run. `newest` is where that
    /// run has got to.
    pub(super) fn follow(
        &mut self,
        stepper: &mut Stepper<'_, S>,
        encoder: &mut Encoder,
        reference: &ReferenceFrame<S>,
        newest: &Played<S>,
    ) -> Result<(), Failure> {
        let before = match self.last.take() {
            Some((moves, state)) if self.trial == Trial::Rollback => {
                Some(mispredict_and_roll_back(stepper, moves, state)?)
            }
            last => last.map(|(_, state)| state),
        };
        let mut played = stepper.play(before, &reference.moves)?;
        reference.compare(self.trial, &played, newest, encoder)?;
        if self.trial == Trial::Restore {
            played = reference.restore()?;
            reference.compare(self.trial, &played, newest, encoder)?;
        }
        self.last = Some((reference.moves.clone(), played.0));
        Ok(())
    }
}

fn mispredict_and_roll_back<S: Simulation>(
    stepper: &mut Stepper<'_, S>,
    mut moves: FrameMoves<S>,
    mut state: S,
) -> Result<S, Failure> {
    let saved = state.clone();
    for _ in 0..=moves.frame.0 % MAX_ROLLBACK {
        moves = moves.predicted();
        let ending;
        (state, ending) = stepper.play(Some(state), &moves)?;
        if ending.is_some() {
            break;
        }
    }
    // As a client does, so that a hand-written `clone_from` is tried too.
    state.clone_from(&saved);
    Ok(state)
}
