//! Goes through the fields of a packed value.

use std::fmt::{Display, Write};

use super::cursor::{Body, Container, Cursor};
use super::trail::{Step, Trail};
use super::{Field, Packed};

/// Takes each field. Nothing is made into text unless it asks.
pub(super) type Sink<'s> = dyn FnMut(&Trail<'_>, &dyn Display) + 's;

/// A member of a struct or a map, to be read later.
pub(super) type Entry<'a> = (Step<'a>, Cursor<'a>);

impl Packed {
    pub(crate) fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        self.cursor().list(&mut Trail::default(), &mut |trail, text| {
            fields.push((trail.path(), text.to_string()));
        });
        fields
    }
}

impl<'a> Cursor<'a> {
    /// Passes one value, and gives its fields to `sink`.
    pub(super) fn list(&mut self, trail: &mut Trail<'a>, sink: &mut Sink<'_>) {
        let head = self.head();
        if let Some(text) = head.field() {
            sink(trail, text);
        }
        self.list_body(head.body, trail, sink);
    }

    /// Passes what follows a head. A length or the keys go first, since a difference in them
    /// explains those of the members.
    pub(super) fn list_body(&mut self, body: Body<'_>, trail: &mut Trail<'a>, sink: &mut Sink<'_>) {
        match body {
            Body::Scalar(_) => {}
            Body::Container(Container::Map) => {
                let entries = self.entries(Container::Map);
                trail.at(Step::KEYS, |trail| sink(trail, &keys(&entries)));
                for (step, mut value) in entries {
                    trail.at(step, |trail| value.list(trail, sink));
                }
            }
            Body::Container(container) => {
                if let Container::Seq { len } = container {
                    trail.at(Step::LEN, |trail| sink(trail, &len));
                }
                self.list_members(container, 0, trail, sink);
            }
        }
    }

    /// Passes the rest of a container, whose next member has this index.
    pub(super) fn list_members(
        &mut self,
        container: Container,
        mut index: usize,
        trail: &mut Trail<'a>,
        sink: &mut Sink<'_>,
    ) {
        while let Some(step) = self.step(container, index) {
            trail.at(step, |trail| self.list(trail, sink));
            index += 1;
        }
    }

    /// Moves to the value of the next member, which has this index, or out of the container.
    pub(super) fn step(&mut self, container: Container, index: usize) -> Option<Step<'a>> {
        (!self.takes_end()).then(|| match container {
            Container::Seq { .. } | Container::Tuple => Step::Index(index),
            Container::TupleStruct => Step::Position(index),
            Container::Struct => Step::Name(self.field_name()),
            Container::Map => Step::Key(self.key().into()),
        })
    }

    /// Passes the rest of a struct or a map.
    pub(super) fn entries(&mut self, container: Container) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        while let Some(step) = self.step(container, entries.len()) {
            entries.push((step, *self));
            self.skip();
        }
        entries
    }

    fn key(&mut self) -> String {
        let mut key = String::new();
        self.list(&mut Trail::default(), &mut |_, text| _ = write!(key, "{text} "));
        key.pop();
        key
    }
}

/// The value of a map's `.keys()`.
pub(super) fn keys(entries: &[Entry<'_>]) -> String {
    let keys = entries.iter().filter_map(|(step, _)| match step {
        Step::Key(key) => Some(&**key),
        _ => None,
    });
    format!("[{}]", keys.collect::<Vec<_>>().join(", "))
}
