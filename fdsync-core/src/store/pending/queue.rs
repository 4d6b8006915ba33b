//! Local operations that the room has not answered, in order and by what they touch.

use core::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};
use crate::store::changes::{ChangeHeader, ChangeKind};
use crate::store::error::TableError;
use crate::store::limits::BYTES_PER_OP;
use crate::store::table::bucket_of;
use crate::violation::{Broken, Full, invariant};
use crate::wire::Writer;
use crate::wire::ops::Stamp;

/// Stands for the field of an operation on a whole object.
pub(super) const WHOLE: u8 = u8::MAX;
/// Values are padded to this, so that a rewritten field nearly always keeps its place.
const VALUE_ALIGN: usize = 8;
const NONE: u32 = u32::MAX;

// The order is a file format: add at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum OpKind {
    /// Replaced, discarded or answered.
    #[default]
    Removed,
    Create,
    Delete,
    Set,
    Merge,
    Expect,
    ExpectUnset,
    /// The write after an expectation, which does not show until the room has committed.
    Swap,
    /// Closes a commit. Its value is the commit's notes, and its version its size.
    End,
    Unset,
    /// A realtime set that has its frame already. It becomes a plain one as its commit ends.
    StampedSet,
}

/// The layout is a file format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct PendingOp {
    pub(super) what: OpKind,
    pub(crate) kind: u8,
    pub(super) field: u8,
    /// A realtime write is sent again once this has counted down to zero.
    #[serde(skip)]
    pub(super) resend_in: u8,
    /// The packet that it was last sent in, or zero.
    #[serde(skip)]
    pub(super) sent_in: u32,
    /// Those of the object which was meant. If `born` is zero, it is whichever has the name.
    pub(super) slot: u32,
    pub(super) born: u32,
    /// For a create, 1 if it [repeats](Self::is_repeat) another. A flag would enlarge every queue.
    pub(super) version: u32,
    pub(super) frame: FrameId,
}

impl PendingOp {
    /// Whether it creates what an earlier commit does, which alone is not worth a commit.
    pub(super) fn is_repeat(&self) -> bool {
        (self.what, self.version) == (OpKind::Create, 1)
    }
}

/// An operation with its object's name and its value.
#[derive(Clone, Copy)]
pub(super) struct QueuedOp<'a> {
    pub(super) index: usize,
    pub(super) op: PendingOp,
    pub(super) name: &'a [u8],
    pub(super) value: &'a [u8],
}

impl<'a> QueuedOp<'a> {
    pub(super) fn name(&self) -> &'a str {
        str::from_utf8(self.name).unwrap_or_default()
    }

    /// What a set or an unset leaves in its field.
    pub(super) fn new_value(&self) -> Option<&'a [u8]> {
        (self.op.what != OpKind::Unset).then_some(self.value)
    }

    /// The change that tells the game that this write has lost.
    pub(super) fn overruled(&self, version: u32, frame: FrameId) -> ChangeHeader<'a> {
        let (PendingOp { kind, field, .. }, stamp) =
            (self.op, Stamp { version, frame, ..Stamp::default() });
        let header = ChangeHeader::of(ChangeKind::Overruled, kind, self.name, field, stamp);
        ChangeHeader { is_local: true, ..header }
    }
}

#[derive(Clone, Copy, Default)]
struct OpRecord {
    op: PendingOp,
    at: u32,
    name_len: u8,
    value_len: u16,
    /// The operation before it with the same hash.
    earlier: u32,
}

impl OpRecord {
    #[inline]
    fn size(&self) -> usize {
        size_of_op(self.name_len.into(), self.value_len.into())
    }
}

#[inline]
pub(super) fn size_of_op(name_len: usize, value_len: usize) -> usize {
    name_len + value_len.next_multiple_of(VALUE_ALIGN)
}

pub(super) struct OpQueue<M: Memory> {
    records: M::Table<OpRecord>,
    bytes: M::Table<u8>,
    /// The latest operation with each hash.
    buckets: M::Table<u32>,
    /// Every operation before this one is removed.
    first: usize,
    len: usize,
    live: usize,
    /// How many of the live ones are on whole objects. Mostly none is, which saves a search.
    whole: usize,
    bytes_len: usize,
}

impl<M: Memory> OpQueue<M> {
    pub(super) fn new(memory: &mut M, bytes: usize) -> Result<Self, OutOfMemory> {
        Ok(Self {
            records: memory.table(bytes / BYTES_PER_OP, OpRecord::default)?,
            bytes: memory.bytes(bytes)?,
            buckets: memory.table(bytes / BYTES_PER_OP / 2, || NONE)?,
            first: 0,
            len: 0,
            live: 0,
            whole: 0,
            bytes_len: 0,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.live == 0
    }

    /// The index that the next operation gets.
    pub(super) fn end(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<QueuedOp<'_>> {
        let record = self.records.get(index).filter(|_| index < self.len)?;
        let bytes =
            self.bytes.get(record.at as usize..).filter(|_| record.op.what != OpKind::Removed)?;
        let (name, rest) = bytes.split_at_checked(record.name_len.into())?;
        let value = rest.get(..record.value_len.into())?;
        Some(QueuedOp { index, op: record.op, name, value })
    }

    pub(super) fn from(&self, index: usize) -> impl Iterator<Item = QueuedOp<'_>> + Clone {
        self.within(index..self.len)
    }

    pub(super) fn within(&self, part: Range<usize>) -> impl Iterator<Item = QueuedOp<'_>> + Clone {
        (part.start.max(self.first)..part.end).filter_map(|index| self.get(index))
    }

    /// The end of the first commit from `index` on.
    pub(super) fn end_of_commit(&self, index: usize) -> Option<QueuedOp<'_>> {
        let start = index.max(self.first);
        let records = self.records.get(start..self.len)?;
        self.get(start + records.iter().position(|record| record.op.what == OpKind::End)?)
    }

    /// The operations on one field, or on the [`WHOLE`] object, newest first.
    pub(super) fn on<'a>(
        &'a self,
        kind: u8,
        name: &[u8],
        field: u8,
    ) -> impl Iterator<Item = QueuedOp<'a>> {
        let candidates = if field == WHOLE { self.whole } else { self.live };
        let bucket = (candidates > 0).then(|| self.bucket(kind, name, field));
        let latest = bucket.and_then(|bucket| self.buckets.get(bucket)).copied();
        let earlier = |&index: &u32| Some(self.records.get(index as usize)?.earlier);
        core::iter::successors(latest, earlier)
            .take_while(|&index| index != NONE && index as usize >= self.first)
            .filter(move |&index| {
                let op = self.records.get(index as usize).map(|record| record.op);
                op.is_some_and(|op| (op.kind, op.field) == (kind, field))
            })
            .filter_map(|index| self.get(index as usize))
            .filter(move |queued| queued.name == name)
    }

    /// Makes space for so many more. If that takes compacting, each of `marks`, which are indices,
    /// moves with the operations.
    #[inline]
    pub(super) fn reserve(
        &mut self,
        ops: usize,
        bytes: usize,
        marks: &mut [&mut usize],
    ) -> Result<(), TableError> {
        let fits = |queue: &Self| {
            queue.len + ops <= queue.records.len() && queue.bytes_len + bytes <= queue.bytes.len()
        };
        if !fits(self) && self.live < self.len {
            self.compact(marks)?;
        }
        if fits(self) { Ok(()) } else { Err(TableError::Full) }
    }

    /// `marks` are as for [`reserve`](Self::reserve).
    pub(super) fn push(
        &mut self,
        op: PendingOp,
        name: &[u8],
        value: &[u8],
        marks: &mut [&mut usize],
    ) -> Result<(), TableError> {
        let (Ok(name_len), Ok(value_len)) = (name.len().try_into(), value.len().try_into()) else {
            return Err(TableError::Invalid);
        };
        self.reserve(1, size_of_op(name.len(), value.len()), marks)?;
        let mut out = Writer::new(self.bytes.get_mut(self.bytes_len..).unwrap_or_default());
        invariant!(out.bytes(name).and_then(|()| out.bytes(value)), "space was reserved")?;
        self.live += 1;
        self.whole += usize::from(op.field == WHOLE);
        let at = self.bytes_len as u32;
        Ok(self.link_last(OpRecord { op, at, name_len, value_len, earlier: NONE })?)
    }

    /// Overwrites an operation with one on the same field, if its value takes the same space.
    pub(super) fn overwrite(
        &mut self,
        index: usize,
        op: PendingOp,
        value: &[u8],
    ) -> Result<(), Full> {
        let fits = |old: &&mut OpRecord| size_of_op(old.name_len.into(), value.len()) == old.size();
        let record = self.records.get_mut(index).filter(fits).ok_or(Full)?;
        (record.op, record.value_len) = (op, value.len() as u16);
        let at = record.at as usize + usize::from(record.name_len);
        Writer::new(self.bytes.get_mut(at..).unwrap_or_default()).bytes(value)
    }

    pub(super) fn update_all(&mut self, update: impl FnMut(&mut PendingOp)) {
        let records = self.records.get_mut(self.first..self.len).unwrap_or_default();
        let ops = records.iter_mut().map(|record| &mut record.op);
        ops.filter(|op| op.what != OpKind::Removed).for_each(update);
    }

    pub(super) fn remove_all(&mut self, part: Range<usize>) {
        part.for_each(|index| self.remove(index));
    }

    pub(super) fn update(&mut self, index: usize, update: impl FnOnce(&mut PendingOp)) {
        if let Some(record) = self.records.get_mut(index) {
            update(&mut record.op);
        }
    }

    pub(super) fn remove(&mut self, index: usize) {
        let is_removed = |record: &OpRecord| record.op.what == OpKind::Removed;
        if let Some(record) = self.records.get_mut(index).filter(|record| !is_removed(record)) {
            record.op.what = OpKind::Removed;
            self.live -= 1;
            self.whole -= usize::from(record.op.field == WHOLE);
        }
        while self.first < self.len && self.records.get(self.first).is_some_and(is_removed) {
            self.first += 1;
        }
    }

    fn compact(&mut self, marks: &mut [&mut usize]) -> Result<(), Broken> {
        let old = self.first..self.len;
        for mark in marks {
            let before = self.records.get(old.start..**mark).unwrap_or_default();
            **mark = before.iter().filter(|record| record.op.what != OpKind::Removed).count();
        }
        self.buckets.fill(NONE);
        (self.first, self.len, self.bytes_len) = (0, 0, 0);
        for index in old {
            if let Some(&record) = self.records.get(index)
                && record.op.what != OpKind::Removed
            {
                let at = record.at as usize;
                self.bytes.copy_within(at..at + record.size(), self.bytes_len);
                self.link_last(OpRecord { at: self.bytes_len as u32, ..record })?;
            }
        }
        invariant!(self.len == self.live, "compacting keeps the live operations and no other")
    }

    fn link_last(&mut self, mut record: OpRecord) -> Result<(), Broken> {
        let at = record.at as usize;
        let name = self.bytes.get(at..at + usize::from(record.name_len));
        let name = invariant!(name, "an operation's bytes are in the queue")?;
        let bucket = self.bucket(record.op.kind, name, record.op.field);
        let places = self.buckets.get_mut(bucket).zip(self.records.get_mut(self.len));
        let (latest, last) = invariant!(places, "space was reserved")?;
        record.earlier = core::mem::replace(latest, self.len as u32);
        *last = record;
        (self.len, self.bytes_len) = (self.len + 1, self.bytes_len + record.size());
        Ok(())
    }

    fn bucket(&self, kind: u8, name: &[u8], field: u8) -> usize {
        bucket_of(name, u16::from_le_bytes([kind, field]).into(), self.buckets.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::Heap;

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]

        /// The queue has room for 8 operations, so it is compacted again and again.
        #[test]
        fn operations_keep_their_order_their_index_by_field_and_a_mark_among_them(
            steps in vec((0..8, 0..3u8, vec(any::<u8>(), 0..40), any::<usize>()), 1..100),
        ) {
            let (mut queue, mut mark) = (OpQueue::new(&mut Heap, 256).unwrap(), 0);
            // Each one's field and value, and whether it came after the mark was set.
            let mut model: Vec<(u8, Vec<u8>, bool)> = Vec::new();
            for (choice, field, value, pick) in steps {
                match choice {
                    0 => {
                        mark = queue.end();
                        model.iter_mut().for_each(|it| it.2 = false);
                    }
                    1..4 if !model.is_empty() => {
                        let index = queue.from(0).nth(pick % model.len()).unwrap().index;
                        queue.remove(index);
                        model.remove(pick % model.len());
                    }
                    _ => {
                        let op = PendingOp { what: OpKind::Set, field, ..PendingOp::default() };
                        let values = model.iter().map(|it| &it.1).chain([&value]);
                        let bytes: usize = values.map(|it| size_of_op(1, it.len())).sum();
                        let fits = model.len() < 8 && bytes <= 256;
                        prop_assert_eq!(queue.push(op, b"a", &value, &mut [&mut mark]).is_ok(), fits);
                        model.extend(fits.then_some((field, value, true)));
                    }
                }
                let all = queue.from(0).map(|it| (it.op.field, it.value.to_vec(), it.index >= mark));
                prop_assert_eq!(&all.collect::<Vec<_>>(), &model);
                let newest_first = model.iter().rev().filter(|it| it.0 == field).map(|it| &it.1[..]);
                prop_assert!(queue.on(0, b"a", field).map(|it| it.value).eq(newest_first));
            }
        }
    }
}
