//! Lists the fields of any serializable value by name, and compares two such lists.
//!
//! ```
//! use fdsync_lab::fields::{diff, flatten};
//!
//! #[derive(serde::Serialize)]
//! struct Team {
//!     scores: [u8; 2],
//! }
//!
//! let ours = flatten(&Team { scores: [3, 4] })?;
//! let theirs = flatten(&Team { scores: [3, 5] })?;
//! assert_eq!(diff(&ours, &theirs)[0].to_string(), "scores[1]: 4 against 5");
//! # Ok::<(), fdsync_lab::fields::FlattenError>(())
//! ```

mod comparer;
mod cursor;
pub(crate) mod hazards;
mod listing;
mod packed;
mod packer;
mod tally;
#[cfg(test)]
mod tests;
mod trail;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::packed::Packed;
pub(crate) use self::tally::{MAX_LISTED, Tally, pick};

/// A path, such as `players[1].x`, and the value there as text.
pub type Field = (String, String);

/// Lists what `value` serializes, in that order.
///
/// A sequence also gives its `.len()`, and a map its `.keys()`, whose order is part of the bytes
/// that are hashed. An enum or an option gives its variant. The value itself has the empty path.
pub fn flatten<T: Serialize + ?Sized>(value: &T) -> Result<Vec<Field>, FlattenError> {
    Ok(Packed::of(value)?.fields())
}

/// The fields that differ: those of `left` in its order, then those that only `right` has.
pub fn diff(left: &[Field], right: &[Field]) -> Vec<Difference> {
    let (in_left, in_right) = (by_path(left), by_path(right));
    let only_right = right.iter().filter(|(path, _)| !in_left.contains_key(path));
    let compare = |(path, _): &Field| {
        let [left, right] = [&in_left, &in_right].map(|side| side.get(path).copied());
        (left != right).then(|| Difference {
            path: path.clone(),
            left: left.cloned(),
            right: right.cloned(),
        })
    };
    left.iter().chain(only_right).filter_map(compare).collect()
}

fn by_path(fields: &[Field]) -> BTreeMap<&String, &String> {
    fields.iter().map(|(path, value)| (path, value)).collect()
}

/// A field that is not the same in two lists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Difference {
    /// Where it is.
    pub path: String,
    /// Its value in the first list, if that has it.
    pub left: Option<String>,
    /// Its value in the second list, if that has it.
    pub right: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, right] = [&self.left, &self.right].map(|it| it.as_deref().unwrap_or("nothing"));
        write!(f, "{}: {left} against {right}", name(&self.path))
    }
}

/// A path as a message shows it.
pub(crate) fn name(path: &str) -> &str {
    if path.is_empty() { "self" } else { path }
}

/// What a value's own `Serialize` failed with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FlattenError(String);

impl serde::ser::Error for FlattenError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }
}
