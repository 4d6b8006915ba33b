//! Compares packed values side by side, and makes text only of the fields that differ.

use std::collections::HashMap;
use std::fmt::Display;
use std::mem::discriminant;

use super::cursor::{Body, Container, Cursor};
use super::listing::{Entry, keys};
use super::trail::{Step, Trail, pattern_of};
use super::{Field, Packed, Tally};

impl Tally {
    /// Adds the fields in which two values differ, with `root` before every path.
    pub(crate) fn compare(&mut self, root: &str, left: &Packed, right: &Packed) {
        self.values(&mut left.cursor(), &mut right.cursor(), &mut Trail::new(root));
    }

    /// As [`compare`](Self::compare), with a list on the right.
    pub(crate) fn compare_with_list(&mut self, left: &Packed, right: &[Field]) {
        let mut unmatched: HashMap<_, _> = right.iter().map(|(path, text)| (path, text)).collect();
        left.cursor().list(&mut Trail::default(), &mut |trail, text| match unmatched
            .remove(&trail.path())
        {
            Some(other) if *other == text.to_string() => {}
            other => self.note(trail, Some(text), other.map(|it| it as &dyn Display)),
        });
        for (path, text) in right.iter().filter(|(path, _)| unmatched.contains_key(path)) {
            self.add(&pattern_of(path), || path.clone(), None, Some(text));
        }
    }

    fn values<'a>(&mut self, left: &mut Cursor<'a>, right: &mut Cursor<'a>, trail: &mut Trail<'a>) {
        let (left_head, right_head) = (left.head(), right.head());
        if !left_head.has_same_field(&right_head) {
            self.note(trail, left_head.field(), right_head.field());
        }
        match (left_head.body, right_head.body) {
            (Body::Scalar(_), Body::Scalar(_)) => {}
            (Body::Container(Container::Map), Body::Container(Container::Map)) => {
                self.maps(&left.entries(Container::Map), &right.entries(Container::Map), trail);
            }
            (Body::Container(a), Body::Container(b)) if discriminant(&a) == discriminant(&b) => {
                if let (Container::Seq { len: ours }, Container::Seq { len: theirs }) = (a, b)
                    && ours != theirs
                {
                    trail.at(Step::LEN, |trail| self.note(trail, Some(&ours), Some(&theirs)));
                }
                self.members(a, left, right, trail);
            }
            (left_body, right_body) => {
                left.list_body(left_body, trail, &mut self.only_left());
                right.list_body(right_body, trail, &mut self.only_right());
            }
        }
    }

    fn members<'a>(
        &mut self,
        container: Container,
        left: &mut Cursor<'a>,
        right: &mut Cursor<'a>,
        trail: &mut Trail<'a>,
    ) {
        let mut index = 0;
        (*left, *right) = loop {
            let before = (*left, *right);
            match (left.step(container, index), right.step(container, index)) {
                (None, None) => return,
                (Some(a), Some(b)) if a == b => trail.at(a, |it| self.values(left, right, it)),
                _ => break before,
            }
            index += 1;
        };
        if container == Container::Struct {
            self.entries(&left.entries(container), &right.entries(container), trail);
        } else {
            // One of the two has ended.
            left.list_members(container, index, trail, &mut self.only_left());
            right.list_members(container, index, trail, &mut self.only_right());
        }
    }

    fn maps<'a>(&mut self, left: &[Entry<'a>], right: &[Entry<'a>], trail: &mut Trail<'a>) {
        if left.iter().map(|(key, _)| key).eq(right.iter().map(|(key, _)| key)) {
            for ((key, mut ours), &(_, mut theirs)) in left.iter().cloned().zip(right) {
                trail.at(key, |trail| self.values(&mut ours, &mut theirs, trail));
            }
        } else {
            trail.at(Step::KEYS, |trail| self.note(trail, Some(&keys(left)), Some(&keys(right))));
            self.entries(left, right, trail);
        }
    }

    /// Pairs members by their names or keys, whatever their order.
    fn entries<'a>(&mut self, left: &[Entry<'a>], right: &[Entry<'a>], trail: &mut Trail<'a>) {
        let mut unmatched: HashMap<_, _> = right.iter().map(|(step, it)| (step, *it)).collect();
        for &(ref step, mut ours) in left {
            trail.at(step.clone(), |trail| match unmatched.remove(step) {
                Some(mut theirs) => self.values(&mut ours, &mut theirs, trail),
                None => ours.list(trail, &mut self.only_left()),
            });
        }
        for (step, _) in right {
            if let Some(mut theirs) = unmatched.remove(step) {
                trail.at(step.clone(), |trail| theirs.list(trail, &mut self.only_right()));
            }
        }
    }

    fn only_left(&mut self) -> impl FnMut(&Trail<'_>, &dyn Display) {
        |trail, text| self.note(trail, Some(text), None)
    }

    fn only_right(&mut self) -> impl FnMut(&Trail<'_>, &dyn Display) {
        |trail, text| self.note(trail, None, Some(text))
    }

    fn note(&mut self, trail: &Trail<'_>, left: Option<&dyn Display>, right: Option<&dyn Display>) {
        self.add(trail.pattern(), || trail.path(), left, right);
    }
}
