//! What a check has to say.

use std::fmt;

use fdsync_core::{FrameId, SetupError, ValueError};

use super::{Hazard, Trial};
use crate::fields::{self, Difference, MAX_LISTED};

/// How many differing fields a message lists.
const LISTED: usize = 8;
/// How many fields a warning names.
pub(super) const NAMED: usize = 3;

/// A check that passed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passed {
    /// The last frame that was checked.
    pub last_frame: FrameId,
    /// What agreed on this machine but may not between machines.
    pub warnings: Vec<Warning>,
}

/// A field that invites a desync between different machines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The field, with `_` for any index: `players[_].speed`.
    pub path: String,
    /// What it holds.
    pub hazard: Hazard,
    /// The other fields that this warning stands for. More than three fields with floats share
    /// one warning, and so do more than three with a NaN.
    pub other_paths: Vec<String>,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", fields::name(&self.path))?;
        let (named, unnamed) = self.other_paths.split_at(self.other_paths.len().min(NAMED - 1));
        named.iter().try_for_each(|path| write!(f, ", `{}`", fields::name(path)))?;
        if !unnamed.is_empty() {
            write!(f, " and {} more", unnamed.len())?;
        }
        f.write_str(if named.is_empty() { " is " } else { " are each " })?;
        f.write_str(match self.hazard {
            Hazard::Float => {
                "a float, whose functions differ between machines: use Fixed or Wide, \
                 or `Checker::allow_floats` if floats are meant"
            }
            Hazard::Nan => "NaN in some frame, whose bits differ between machines: keep it out",
            Hazard::PointerSized => "as wide as a pointer, 32 or 64 bits: use u32 or u64",
        })
    }
}

/// Why a check failed. `Debug` gives the same text as `Display`, so `unwrap` reads well.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The same moves gave another state or outcome.
    Diverged {
        /// The first frame that differs.
        frame: FrameId,
        /// How it was reached.
        trial: Trial,
        /// The fields that differ, with the straight run on the left. Past the first 10,000, only
        /// the first of each kind is listed, such as one for all of `units[_].x`.
        differences: Vec<Difference>,
    },
    /// postcard cannot encode the state, or cannot decode it again.
    Snapshot {
        /// The first such frame.
        frame: FrameId,
        /// The error.
        reason: String,
    },
    /// A client would refuse to send an input, a command or a choice.
    Value {
        /// The frame that it was given for.
        frame: FrameId,
        /// The associated type, such as `Input`.
        name: &'static str,
        /// What is wrong with it.
        cause: ValueError,
    },
    /// One seat's choice or commands exceed 64 KiB in a frame.
    Move {
        /// The frame that it was given for.
        frame: FrameId,
    },
    /// The room's settings are outside their limits.
    Settings(SetupError),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Diverged { frame, trial, differences } => {
                writeln!(f, "frame {frame} differs {trial}")?;
                fields::pick(differences, LISTED).try_for_each(|it| writeln!(f, "  {it}"))?;
                if differences.len() > LISTED {
                    let bound = if differences.len() < MAX_LISTED { "" } else { "at least " };
                    writeln!(f, "  and {bound}{} more fields", differences.len() - LISTED)?;
                }
                write!(f, "The usual cause is {}.", trial.usual_cause())
            }
            Self::Snapshot { frame, reason } => {
                write!(f, "the state of frame {frame} does not survive postcard: {reason}")
            }
            Self::Move { frame } => {
                write!(f, "a choice or the commands of frame {frame} are too large")
            }
            Self::Value { frame, name, cause } => {
                write!(f, "the `{name}` of frame {frame} cannot be sent: {cause}")
            }
            Self::Settings(error) => error.fmt(f),
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
