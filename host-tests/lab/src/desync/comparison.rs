//! What differs between the two sides of a desync.

use std::fmt;

use fdsync_core::FrameId;
use serde::Serialize;

use super::{Culprit, Report, State};
use crate::fields::{Difference, Tally, pick};

/// More would scroll the first, which matter most, off the screen.
const MAX_FIELDS_SHOWN: usize = 40;

/// Two states side by side. It displays as a few lines for a person to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The first frame whose hash differs; the earlier one, if the sides name two.
    pub first_frame: FrameId,
    /// Where the left values come from.
    pub left: Side,
    /// Where the right values come from.
    pub right: Side,
    /// The fields that differ. It is empty if a side has no state.
    ///
    /// If a state [is packed](State::is_packed), then past the first 10,000 only the first of each
    /// kind is listed, such as one for all of `units[_].x`.
    pub fields: Vec<Difference>,
    /// How many more fields differ than are listed.
    pub unlisted_fields: u64,
}

/// One of the states in a [`Comparison`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// Whose state it is; nobody's if it is the agreed one.
    pub user: Option<String>,
    /// Whether the desync was ruled against this side.
    pub was_wrong: bool,
    /// The first differing frame according to its report.
    pub first_frame: FrameId,
    /// The frame that the state is of; none if the report lacks the state.
    pub state_frame: Option<FrameId>,
}

/// Two reports that cannot be compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reports are of different games, {0:?} and {1:?}")]
pub struct DifferentGames(String, String);

impl Report {
    /// The reporter's state against the agreed one, which only a wrong client's report has.
    pub fn compare_sides(&self) -> Comparison {
        Comparison::of(self.own_side(), self.side(None, false, &self.agreed_state))
    }

    /// This reporter's state against another's: the wrong client's and a right one's.
    pub fn compare_with(&self, other: &Self) -> Result<Comparison, DifferentGames> {
        if self.game != other.game {
            return Err(DifferentGames(self.game.clone(), other.game.clone()));
        }
        Ok(Comparison::of(self.own_side(), other.own_side()))
    }

    fn own_side(&self) -> SideAndState<'_> {
        self.side(Some(self.user.clone()), self.wrong == Culprit::Reporter, &self.own_state)
    }

    fn side<'a>(
        &self,
        user: Option<String>,
        was_wrong: bool,
        state: &'a Option<State>,
    ) -> SideAndState<'a> {
        let state_frame = state.as_ref().map(|state| state.frame);
        (Side { user, was_wrong, first_frame: self.first_frame, state_frame }, state.as_ref())
    }
}

type SideAndState<'a> = (Side, Option<&'a State>);

impl Comparison {
    fn of((left, left_state): SideAndState<'_>, (right, right_state): SideAndState<'_>) -> Self {
        let tally = left_state.zip(right_state).map(|(left, right)| left.compare(right));
        let Tally { listed: fields, unlisted: unlisted_fields, .. } = tally.unwrap_or_default();
        let first_frame = left.first_frame.min(right.first_frame);
        Self { first_frame, left, right, fields, unlisted_fields }
    }

    /// Whether both sides have the same state at the same frame, after the same desync.
    pub fn is_same(&self) -> bool {
        let frames = |side: &Side| side.state_frame.map(|frame| (side.first_frame, frame));
        self.fields.is_empty()
            && frames(&self.left).is_some_and(|left| Some(left) == frames(&self.right))
    }

    fn write_fields(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.fields.len() as u64 + self.unlisted_fields;
        match count {
            0 => f.write_str("\nno field differs")?,
            1 => f.write_str("\n1 field differs:")?,
            _ => write!(f, "\n{count} fields differ:")?,
        }
        for field in pick(&self.fields, MAX_FIELDS_SHOWN) {
            // A report may be a stranger's, and must not steer the terminal.
            write!(f, "\n  {}", field.to_string().replace(char::is_control, "\u{fffd}"))?;
        }
        match count.saturating_sub(MAX_FIELDS_SHOWN as u64) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first_frame, left, right, .. } = self;
        write!(f, "first differing frame: {first_frame}")?;
        if left.first_frame != right.first_frame {
            let (left, right) = (left.first_frame, right.first_frame);
            write!(f, "\nthe reports are of different desyncs, at frames {left} and {right}")?;
        }
        write!(f, "\n{left} against {right}")?;
        let Some((left_frame, right_frame)) = left.state_frame.zip(right.state_frame) else {
            return f.write_str("\na state is missing, so no fields can be compared");
        };
        if left_frame != right_frame {
            f.write_str(
                "\nthe states are of different frames, so fields may differ by play alone",
            )?;
        }
        self.write_fields(f)
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.user {
            Some(user) if self.was_wrong => write!(f, "{user:?} (ruled wrong)")?,
            Some(user) => write!(f, "{user:?}")?,
            None => f.write_str("the agreed state")?,
        }
        match self.state_frame {
            Some(frame) => write!(f, " at frame {frame}"),
            None => f.write_str(" (not in the report)"),
        }
    }
}
