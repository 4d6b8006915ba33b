//! Where a walk through a value has got to.

use std::fmt::Write;
use std::rc::Rc;

/// From a value to one of its members.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Step<'a> {
    /// `.name`
    Name(&'a str),
    /// `.0`
    Position(usize),
    /// `[0]`
    Index(usize),
    /// `["key"]`
    Key(Rc<str>),
}

impl Step<'_> {
    pub(super) const LEN: Self = Self::Name("len()");
    pub(super) const KEYS: Self = Self::Name("keys()");

    fn append_to(&self, path: &mut String) {
        if !path.is_empty() && matches!(self, Self::Name(_) | Self::Position(_)) {
            path.push('.');
        }
        // Writing to a string cannot fail.
        _ = match self {
            Self::Name(name) => path.write_str(name),
            Self::Position(position) => write!(path, "{position}"),
            Self::Index(index) => write!(path, "[{index}]"),
            Self::Key(key) => write!(path, "[{key}]"),
        };
    }
}

/// Steps from the root. They become text only on request, as most fields are never named.
#[derive(Default)]
pub(super) struct Trail<'a> {
    steps: Vec<Step<'a>>,
    pattern: String,
}

impl<'a> Trail<'a> {
    /// Has `root` before every path.
    pub(super) fn new(root: &'a str) -> Self {
        Self { steps: vec![Step::Name(root)], pattern: root.into() }
    }

    /// Calls `walk` one step further on.
    pub(super) fn at(&mut self, step: Step<'a>, walk: impl FnOnce(&mut Self)) {
        let parent = self.pattern.len();
        match step {
            Step::Index(_) | Step::Key(_) => self.pattern.push_str("[_]"),
            Step::Name(_) | Step::Position(_) => step.append_to(&mut self.pattern),
        }
        self.steps.push(step);
        walk(self);
        self.steps.pop();
        self.pattern.truncate(parent);
    }

    /// Such as `players[1].x`.
    pub(super) fn path(&self) -> String {
        let mut path = String::with_capacity(self.pattern.len());
        self.steps.iter().for_each(|step| step.append_to(&mut path));
        path
    }

    /// The path with `_` for any index or key: `players[_].x`.
    pub(super) fn pattern(&self) -> &str {
        &self.pattern
    }
}

/// As [`Trail::pattern`], for a path that is already text.
pub(super) fn pattern_of(path: &str) -> String {
    let mut pieces = path.split('[');
    let mut pattern = String::from(pieces.next().unwrap_or_default());
    for (_, rest) in pieces.filter_map(|piece| piece.rsplit_once(']')) {
        pattern.extend(["[_]", rest]);
    }
    pattern
}
