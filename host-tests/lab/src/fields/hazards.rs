//! Finds the fields that may differ between machines.

use std::collections::HashSet;

use super::Packed;
use super::cursor::{Body, Container, Cursor, Scalar};
use super::trail::{Step, Trail};

/// A kind of value that may differ between machines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Hazard {
    /// `f32` or `f64`.
    Float,
    /// `usize` or `isize`.
    PointerSized,
    /// A float that is not a number. Processors give it different bits.
    Nan,
}

/// The hazards of any number of values, once for all the items of a collection.
#[derive(Default)]
pub(crate) struct Hazards {
    /// In the order of their discovery, with `_` for any index.
    pub(crate) found: Vec<(String, Hazard)>,
    /// The paths in `found`, by hazard.
    known: [HashSet<String>; 3],
}

impl Hazards {
    /// Adds those of `value`, with `root` before every path.
    pub(crate) fn search(&mut self, root: &str, value: &Packed) {
        self.visit(&mut value.cursor(), &mut Trail::new(root));
    }

    fn visit<'a>(&mut self, cursor: &mut Cursor<'a>, trail: &mut Trail<'a>) {
        match cursor.head().body {
            Body::Scalar(Scalar::PointerSized(_)) => self.add(trail, Hazard::PointerSized),
            Body::Scalar(float @ (Scalar::F32(_) | Scalar::F64(_))) => {
                self.add(trail, Hazard::Float);
                if float.is_nan() {
                    self.add(trail, Hazard::Nan);
                }
            }
            Body::Scalar(_) => {}
            Body::Container(Container::Map) => {
                while !cursor.takes_end() {
                    trail.at(Step::KEYS, |trail| self.visit(cursor, trail));
                    // A pattern shows no key, so this one need not be made into text.
                    trail.at(Step::Index(0), |trail| self.visit(cursor, trail));
                }
            }
            Body::Container(container) => {
                for index in 0.. {
                    let Some(step) = cursor.step(container, index) else { break };
                    trail.at(step, |trail| self.visit(cursor, trail));
                }
            }
        }
    }

    fn add(&mut self, trail: &Trail<'_>, hazard: Hazard) {
        let (known, path) = (&mut self.known[hazard as usize], trail.pattern());
        if !known.contains(path) {
            known.insert(path.into());
            self.found.push((path.into(), hazard));
        }
    }
}
