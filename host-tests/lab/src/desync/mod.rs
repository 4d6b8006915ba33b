//! Reports of desyncs as files, which can be read and compared without the game.
//!
//! A game calls [`Report::poll`] once a rendered frame, and [`Report::save_in`] with what it gets.

mod comparison;
mod file;
mod packed_json;
mod state;

pub use comparison::{Comparison, DifferentGames, Side};
pub use file::{LoadError, MAX_FILE_BYTES};
pub use state::State;

use fdsync_core::{Client, FrameId, Memory, Rollback, Ruling, Seat};
use serde::{Deserialize, Serialize};

use crate::fields::{Field, FlattenError, flatten};

/// What one client knows of a desync, with every field named.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The game's name and version.
    pub game: String,
    /// The user whose client made the report.
    pub user: String,
    /// The first frame whose hash differs.
    pub first_frame: FrameId,
    /// Who was wrong.
    pub wrong: Culprit,
    /// How the room decided that.
    pub ruling: Ruling,
    /// The inputs from shortly before the first differing frame up to that of `own_state`.
    pub inputs: Vec<FrameInput>,
    /// The reporter's state at the first checkpoint from the differing frame on, or soon after.
    pub own_state: Option<State>,
    /// The state that the reporter was healed with, if it was wrong and was healed.
    pub agreed_state: Option<State>,
}

/// The client that a desync was ruled against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Culprit {
    /// The one that made the report.
    Reporter,
    /// The one in this seat.
    Seat(Seat),
}

/// One seat's input on one frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameInput {
    /// The frame that it was given to.
    pub frame: FrameId,
    /// Whose it was.
    pub seat: Seat,
    /// The input.
    pub fields: Vec<Field>,
}

impl Report {
    /// Takes what [`Client::poll_desync_report`] has, if anything, and signs it as `user`'s.
    pub fn poll<S: Rollback, M: Memory>(
        client: &mut Client<S, M>,
        user: &str,
    ) -> Result<Option<Self>, FlattenError> {
        let game = S::name(client.assets()).to_owned();
        let Some(report) = client.poll_desync_report() else { return Ok(None) };
        let state = |(frame, state): (FrameId, S::State)| State::new(frame, &state);
        let input = |(frame, seat, input)| Ok(FrameInput { frame, seat, fields: flatten(&input)? });
        Ok(Some(Self {
            game,
            user: user.to_owned(),
            first_frame: report.first_frame(),
            wrong: report.seat().map_or(Culprit::Reporter, Culprit::Seat),
            ruling: report.ruling(),
            inputs: report.inputs().map(input).collect::<Result<_, _>>()?,
            own_state: report.own_state().map(state).transpose()?,
            agreed_state: report.agreed_state().map(state).transpose()?,
        }))
    }
}
