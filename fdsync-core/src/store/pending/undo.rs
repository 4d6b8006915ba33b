//! A client's steps to undo and to redo.
//!
//! A step keeps each object as it was before and after. Taking it back is a commit like any other,
//! and is itself kept as a step, so redo is undo again. Two checks keep others' work: the client
//! leaves what it sees changed, and the room leaves what the client had not seen yet.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;

use super::commits::CommitNotes;
use super::overlay::{self, LocalObject};
use super::queue::{OpKind, PendingOp, WHOLE, size_of_op};
use super::writes::PendingWrites;
use crate::ids::{FrameId, Name};
use crate::memory::Memory;
use crate::schema::rules::Merge;
use crate::store::changes::CommitId;
use crate::store::committed::Committed;
use crate::store::error::StoreError;
use crate::store::limits::BYTES_PER_OP;
use crate::wire::Reader;
use crate::wire::ops::{MAX_FIELDS, Stamp};

const MAX_STEPS: usize = 256;
const MAX_BYTES: usize = 4 << 20;

/// The values of an object's fields.
type FieldValues = BTreeMap<u8, Vec<u8>>;

/// What one commit did to one object. Where it existed on both sides, they have only the fields
/// that differ.
struct ObjectEdit {
    /// The number of that commit. Nothing if it had only realtime writes.
    commit: Option<u32>,
    kind: u8,
    name: String,
    before: Option<FieldValues>,
    after: Option<FieldValues>,
}

impl ObjectEdit {
    /// The most operations that taking it back queues, and their bytes.
    fn cost(&self) -> (usize, usize) {
        let values = [&self.before, &self.after].into_iter().flatten().flat_map(BTreeMap::values);
        let sizes =
            values.map(Vec::len).chain([0]).map(|len| size_of_op(self.name.len(), len + 10));
        // Each may need a commit's end of its own.
        sizes.fold((0, 0), |(ops, bytes), size| (ops + 2, bytes + size + 16))
    }
}

type Step = Vec<ObjectEdit>;

#[derive(Default)]
pub(crate) struct UndoHistory {
    undo: VecDeque<Step>,
    redo: VecDeque<Step>,
}

type Parts<'a, M> = (&'a Committed<M>, &'a mut PendingWrites<M>, FrameId);

impl UndoHistory {
    pub(crate) fn can_undo(&self) -> bool {
        !self.undo.is_empty()
    }

    pub(crate) fn can_redo(&self) -> bool {
        !self.redo.is_empty()
    }

    /// Drops what a commit did, since the room has refused it.
    pub(crate) fn forget(&mut self, commit: u32) {
        for steps in [&mut self.undo, &mut self.redo] {
            steps.iter_mut().for_each(|step| step.retain(|edit| edit.commit != Some(commit)));
            steps.retain(|step| !step.is_empty());
        }
    }

    pub(crate) fn commit<M: Memory>(
        &mut self,
        parts: Parts<M>,
    ) -> Result<Option<CommitId>, StoreError> {
        self.commit_step(&mut StepWriter::new(parts))
    }

    pub(crate) fn undo<M: Memory>(&mut self, parts: Parts<M>) -> Result<bool, StoreError> {
        let mut writer = StepWriter::new(parts);
        self.commit_step(&mut writer)?;
        writer.take_back_last(&mut self.undo, &mut self.redo)
    }

    pub(crate) fn redo<M: Memory>(&mut self, parts: Parts<M>) -> Result<bool, StoreError> {
        let mut writer = StepWriter::new(parts);
        self.commit_step(&mut writer)?;
        writer.take_back_last(&mut self.redo, &mut self.undo)
    }

    fn commit_step<M: Memory>(
        &mut self,
        writer: &mut StepWriter<M>,
    ) -> Result<Option<CommitId>, StoreError> {
        let id = writer.commit()?;
        if keep(&mut self.undo, &mut writer.step) {
            self.redo.clear();
        }
        Ok(id)
    }
}

/// Moves a step onto a stack, unless it is empty. Returns whether it did.
fn keep(steps: &mut VecDeque<Step>, step: &mut Step) -> bool {
    if step.is_empty() {
        return false;
    }
    steps.push_back(core::mem::take(step));
    let size = |step: &Step| step.iter().map(|edit| edit.cost().1).sum::<usize>();
    let mut bytes: usize = steps.iter().map(size).sum();
    while steps.len() > MAX_STEPS || (bytes > MAX_BYTES && steps.len() > 1) {
        bytes -= steps.pop_front().as_ref().map_or(0, size);
    }
    true
}

/// Makes commits, and gathers what they do into one step.
struct StepWriter<'a, M: Memory> {
    committed: &'a Committed<M>,
    pending: &'a mut PendingWrites<M>,
    frame: FrameId,
    step: Step,
    /// The commit that the open one takes back.
    undoes: Option<u32>,
}

impl<'a, M: Memory> StepWriter<'a, M> {
    fn new((committed, pending, frame): Parts<'a, M>) -> Self {
        Self { committed, pending, frame, step: Step::new(), undoes: None }
    }

    fn commit(&mut self) -> Result<Option<CommitId>, StoreError> {
        let (commits, rules) = (&self.pending.commits, self.committed.rules());
        let (number, start) = (commits.made(), commits.open_start());
        let touched =
            BTreeSet::from_iter(commits.ops.from(start).map(|it| (it.op.kind, it.name())));
        let lasting = touched.into_iter().filter(|&(kind, _)| !rules.is_presence(kind));
        let edits = Vec::from_iter(lasting.filter_map(|object| self.edit_of(object, start)));
        let undoes = self.undoes.map(|undone| number.wrapping_sub(undone));
        let notes = CommitNotes { undoes, ..CommitNotes::default() };
        let id = self.pending.commit(self.committed, self.frame, notes)?;
        self.step.extend(
            edits.into_iter().map(|edit| ObjectEdit { commit: id.map(|_| number), ..edit }),
        );
        Ok(id)
    }

    /// What the operations from the index `start` on do to an object, if anything.
    fn edit_of(&self, object @ (kind, name): (u8, &str), start: usize) -> Option<ObjectEdit> {
        let (mut before, mut after) = (self.values(object, start), self.values(object, usize::MAX));
        // A swap does not show until the room has committed it.
        for swap in self.pending.commits.ops.from(start).filter(|it| it.op.what == OpKind::Swap) {
            if let Some(after) = after.as_mut().filter(|_| (swap.op.kind, swap.name()) == object) {
                after.insert(swap.op.field, swap.value.into());
            }
        }
        if let Some((before, after)) = before.as_mut().zip(after.as_mut()) {
            before.retain(|field, old| {
                after.get(field) != Some(old) || after.remove(field).is_none()
            });
        }
        (before != after).then(|| ObjectEdit {
            commit: None,
            kind,
            name: name.into(),
            before,
            after,
        })
    }

    /// An object with the operations before the index `end` applied, if it exists.
    fn values(&self, (kind, name): (u8, &str), end: usize) -> Option<FieldValues> {
        let PendingWrites { commits, realtime, .. } = &*self.pending;
        let value = |field| {
            let (queues, mut number) = ([&commits.ops, &realtime.ops], [0; 10]);
            let value =
                overlay::read(self.committed, queues, ((kind, name, field), end), &mut number)?;
            // A sum of zero is what taking back its first write leaves.
            (value != [0] || !self.is_sum(kind, field)).then(|| (field, value.into()))
        };
        let object =
            LocalObject::find_before(end, &commits.ops, self.committed.visible(), (kind, name));
        object.exists.then(|| (0..MAX_FIELDS as u8).filter_map(value).collect())
    }

    fn is_sum(&self, kind: u8, field: u8) -> bool {
        self.committed.rules().field(kind, field).is_some_and(|rule| rule.merge == Some(Merge::Sum))
    }

    /// Whether no other writer's value is in a field, as far as this client knows.
    fn is_own(&self, (kind, name, field): (u8, &str, u8)) -> bool {
        let PendingWrites { commits, realtime, .. } = &*self.pending;
        let held =
            self.pending.object(self.committed, kind, name).base.and_then(|it| it.field(field));
        held.is_none_or(|held| held.stamp.writer == self.committed.me.writer)
            || [&commits.ops, &realtime.ops]
                .iter()
                .any(|ops| ops.on(kind, name.as_bytes(), field).next().is_some())
    }

    /// Takes back the last step of `from` that has anything left to take back.
    fn take_back_last(
        &mut self,
        from: &mut VecDeque<Step>,
        to: &mut VecDeque<Step>,
    ) -> Result<bool, StoreError> {
        if self.committed.visible().is_none() && self.committed.cursor > 0 {
            // Every object would seem to be gone, and every step to be spent.
            return Ok(false);
        }
        while let Some(step) = from.back() {
            // All of it must fit, since half a step could be taken neither back nor further.
            let (ops, bytes) =
                step.iter().map(ObjectEdit::cost).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
            self.pending.commits.reserve(ops, bytes).map_err(|_| StoreError::Backlog)?;
            let edits = from.pop_back().unwrap_or_default();
            let done = edits.iter().rev().try_for_each(|edit| self.take_back(edit));
            let done = done.and_then(|()| self.commit()).inspect_err(|_| self.pending.discard());
            let has_changed = keep(to, &mut self.step);
            if done.is_err() || has_changed {
                return done.map(|_| true);
            }
        }
        Ok(false)
    }

    fn take_back(&mut self, edit: &ObjectEdit) -> Result<(), StoreError> {
        if edit.commit != self.undoes {
            self.commit()?;
            self.undoes = edit.commit;
        }
        let (committed, kind, name) = (self.committed, edit.kind, &*edit.name);
        match (&edit.before, &edit.after, self.values((kind, name), usize::MAX)) {
            (None, Some(after), Some(now)) => {
                let is_same = |field| {
                    now.get(&field) == after.get(&field)
                        || committed.rules().is_realtime(kind, field)
                };
                if (0..MAX_FIELDS as u8)
                    .all(|field| is_same(field) && self.is_own((kind, name, field)))
                {
                    self.make_space(name, Name::MAX_BYTES)?;
                    let target = self.pending.object(committed, kind, name).target();
                    let op = PendingOp {
                        what: OpKind::Delete,
                        kind,
                        field: WHOLE,
                        version: Stamp::IF_OWN,
                        ..target
                    };
                    self.pending.push(&committed.limits, op, name, &[], Name::MAX_BYTES)?;
                }
            }
            (Some(before), None, None) => {
                self.make_space(name, Name::MAX_BYTES)?;
                self.pending.set_exists(committed, (kind, name), true)?;
                for (&field, value) in before {
                    self.put_back((kind, name, field), Some(value))?;
                }
            }
            (Some(before), Some(after), Some(now)) => {
                for field in BTreeSet::from_iter(before.keys().chain(after.keys())) {
                    let (place, old, new) =
                        ((kind, name, *field), before.get(field), after.get(field));
                    if self.is_sum(kind, *field) {
                        self.add(place, number_in(old).saturating_sub(number_in(new)))?;
                    } else if now.get(field) == new && self.is_own(place) {
                        self.put_back(place, old)?;
                    }
                }
            }
            // Another writer has deleted it, or made it anew.
            _ => {}
        }
        Ok(())
    }

    fn put_back(
        &mut self,
        place: (u8, &str, u8),
        value: Option<&Vec<u8>>,
    ) -> Result<(), StoreError> {
        self.make_space(place.1, value.map_or(0, Vec::len))?;
        self.pending.replace_own(self.committed, place, value.map(Vec::as_slice))
    }

    fn add(&mut self, place: (u8, &str, u8), amount: i64) -> Result<(), StoreError> {
        let mut buffer = [0; 10];
        self.make_space(place.1, buffer.len())?;
        let amount =
            postcard::to_slice(&amount, &mut buffer).map_err(|_| StoreError::ValueTooLarge)?;
        self.pending.write(self.committed, OpKind::Merge, place, amount)
    }

    /// A delete is small, so one commit can take many to undo.
    fn make_space(&mut self, name: &str, len: usize) -> Result<(), StoreError> {
        if self.pending.open_size + BYTES_PER_OP + name.len() + len
            > self.committed.limits.max_commit
        {
            self.commit()?;
        }
        Ok(())
    }
}

fn number_in(value: Option<&Vec<u8>>) -> i64 {
    value.and_then(|value| Reader::new(value).last_value()).unwrap_or(0)
}
