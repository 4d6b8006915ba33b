//! Keeps the differences of two values few enough to hold and to read.
//!
//! A million differing cells must not hide the one counter that differs after them, so whatever is
//! cut keeps the first of each kind: of each path with its indices and keys left out.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::Difference;
use super::trail::pattern_of;

/// How many differences are listed whatever their kind.
pub(crate) const MAX_LISTED: usize = 10_000;
/// Only a recursive type has so many.
const MAX_KINDS: usize = 10_000;
/// A longer value, such as the keys of a large map, is cut to the part where the sides differ.
const MAX_TEXT_BYTES: usize = 1000;
/// How much of such a value is kept on either side of the first difference.
const CONTEXT_BYTES: usize = 60;

/// The differences found so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) listed: Vec<Difference>,
    pub(crate) unlisted: u64,
    kinds: BTreeSet<String>,
}

impl Tally {
    /// Lists them all: those of two lists take no more room than the lists already do.
    pub(crate) fn whole(listed: Vec<Difference>) -> Self {
        Self { listed, ..Self::default() }
    }

    pub(crate) fn swap_sides(&mut self) {
        self.listed.iter_mut().for_each(|it| std::mem::swap(&mut it.left, &mut it.right));
    }

    pub(super) fn add(
        &mut self,
        kind: &str,
        path: impl FnOnce() -> String,
        left: Option<&dyn Display>,
        right: Option<&dyn Display>,
    ) {
        if self.kinds.len() < MAX_KINDS && !self.kinds.contains(kind) {
            self.kinds.insert(kind.into());
        } else if self.listed.len() >= MAX_LISTED {
            self.unlisted += 1;
            return;
        }
        let [left, right] = [left, right].map(|side| side.map(ToString::to_string));
        let [a, b] = [&left, &right].map(|side| side.as_deref().unwrap_or_default().bytes());
        let alike = a.zip(b).take_while(|(a, b)| a == b).count();
        let [left, right] = [left, right].map(|side| side.map(|text| excerpt(text, alike)));
        self.listed.push(Difference { path: path(), left, right });
    }
}

fn excerpt(text: String, around: usize) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text;
    }
    let boundary = |at| (0..=at).rfind(|&at| text.is_char_boundary(at)).unwrap_or_default();
    let start = boundary(around.saturating_sub(CONTEXT_BYTES));
    let end = boundary(text.len().min(around + CONTEXT_BYTES));
    let gap = |bytes| if bytes == 0 { String::new() } else { format!("<{bytes} bytes left out>") };
    gap(start) + &text[start..end] + &gap(text.len() - end)
}

/// Up to `count` differences to show, in their order: the first of each kind, then the earliest.
pub(crate) fn pick(differences: &[Difference], count: usize) -> impl Iterator<Item = &Difference> {
    let mut kinds = BTreeSet::new();
    let all = 0..differences.len();
    let firsts = all.clone().filter(|&index| kinds.insert(pattern_of(&differences[index].path)));
    let mut picked = BTreeSet::new();
    for index in firsts.chain(all) {
        if picked.len() == count {
            break;
        }
        picked.insert(index);
    }
    picked.into_iter().map(|index| &differences[index])
}
