//! How pending operations relate to the committed table: which object each is for, and what the
//! game sees with them applied.

use super::queue::{OpKind, OpQueue, PendingOp, QueuedOp, WHOLE};
use crate::memory::Memory;
use crate::store::committed::Committed;
use crate::store::object::Object;
use crate::store::table::ObjectTable;
use crate::wire::ops::Stamp;

/// An object as the local game sees it.
#[derive(Clone, Copy)]
pub(crate) struct LocalObject<'a> {
    pub(crate) exists: bool,
    /// The room's, unless it has been deleted here.
    pub(crate) base: Option<Object<'a>>,
    /// The operations before this index were on an object that has been deleted here.
    since: usize,
    /// The index of the last pending create or delete.
    pub(super) last_lifecycle_op: Option<usize>,
}

impl<'a> LocalObject<'a> {
    pub(super) fn find<M: Memory>(
        ops: &OpQueue<M>,
        table: Option<&'a ObjectTable<M>>,
        kind: u8,
        name: &str,
    ) -> Self {
        Self::find_before(usize::MAX, ops, table, (kind, name))
    }

    /// As it was before the operation at the index `end`.
    #[inline]
    pub(super) fn find_before<M: Memory>(
        end: usize,
        ops: &OpQueue<M>,
        table: Option<&'a ObjectTable<M>>,
        (kind, name): (u8, &str),
    ) -> Self {
        let name = name.as_bytes();
        let mut lifecycle = ops.on(kind, name, WHOLE).filter(|it| it.index < end).peekable();
        let last = lifecycle.peek().copied();
        let deleted = lifecycle.find(|queued| queued.op.what == OpKind::Delete);
        let base = table.filter(|_| deleted.is_none()).and_then(|table| table.find(kind, name));
        Self {
            exists: last.map_or(base.is_some(), |last| last.op.what == OpKind::Create),
            base,
            since: deleted.map_or(0, |deleted| deleted.index),
            last_lifecycle_op: last.map(|last| last.index),
        }
    }

    pub(super) fn owner<M: Memory>(&self, committed: &'a Committed<M>) -> &'a [u8] {
        self.base.map_or_else(|| committed.me.name().as_bytes(), |base| base.owner)
    }

    /// Names the very object if the room has it, so that a write cannot land on a later namesake.
    pub(super) fn target(&self) -> PendingOp {
        let base = self.base.filter(|_| self.last_lifecycle_op.is_none());
        let (slot, born) = base.map_or((0, 0), |base| (base.slot, base.born));
        PendingOp { slot, born, ..PendingOp::default() }
    }
}

/// Whether an operation that has an object's name is for it, and not for an earlier namesake.
pub(super) fn is_for(op: &PendingOp, base: Option<Object>) -> bool {
    op.born == 0 || base.is_some_and(|base| base.born == op.born)
}

/// A field's value with the local writes before the index `end` applied. `number` is space for a merged one.
pub(super) fn read<'a, M: Memory>(
    committed: &'a Committed<M>,
    [reliable, realtime]: [&'a OpQueue<M>; 2],
    ((kind, name, field), end): ((u8, &str, u8), usize),
    number: &'a mut [u8],
) -> Option<&'a [u8]> {
    let LocalObject { exists, base, since, .. } =
        LocalObject::find_before(end, reliable, committed.visible(), (kind, name));
    let name = name.as_bytes();
    let reliable = reliable.on(kind, name, field).filter(|it| (since..end).contains(&it.index));
    let mut local = reliable.chain(realtime.on(kind, name, field)).filter(|queued| {
        matches!(queued.op.what, OpKind::Set | OpKind::StampedSet | OpKind::Unset | OpKind::Merge)
            && is_for(&queued.op, base)
    });
    let held = base.and_then(|base| base.value(field));
    match local.next() {
        _ if !exists => None,
        None => held,
        Some(newest) if newest.op.what != OpKind::Merge => newest.new_value(),
        Some(newest) => {
            let merge = committed.rules().field(kind, field)?.merge?;
            let (mut merged, mut held) = (None, held);
            for earlier in local {
                if earlier.op.what != OpKind::Merge {
                    held = earlier.new_value();
                    break;
                }
                merged = merge.of_bytes(merged, earlier.value);
            }
            let merged = held.map_or(merged, |held| merge.of_bytes(merged, held));
            let Some(merged) = merge.of_bytes(merged, newest.value) else { return held };
            postcard::to_slice(&merged, number).ok().map(|bytes| &*bytes)
        }
    }
}

/// The names of a kind's objects with the local creates and deletes applied.
pub(super) fn names<'a, M: Memory>(
    committed: &'a Committed<M>,
    ops: &'a OpQueue<M>,
    kind: u8,
) -> impl Iterator<Item = &'a str> {
    let last_op = move |name: &[u8]| ops.on(kind, name, WHOLE).next().map(|last| last.index);
    let objects = committed.visible().into_iter().flat_map(|table| table.iter());
    let untouched = objects.filter(move |it| it.kind == kind && last_op(it.name).is_none());
    let created = ops.from(0).filter(move |it| {
        (it.op.what, it.op.kind) == (OpKind::Create, kind) && last_op(it.name) == Some(it.index)
    });
    untouched.map(|object| object.name()).chain(created.map(|queued| queued.name()))
}

/// The object that a pending operation is for, if the room has it.
#[inline]
pub(super) fn object_of<'a, M: Memory>(
    table: &'a ObjectTable<M>,
    QueuedOp { op, name, .. }: QueuedOp,
) -> Option<Object<'a>> {
    match op.born {
        0 => table.find(op.kind, name),
        born => table.get(op.slot).filter(|object| object.born == born),
    }
}

/// The version to send a write with. One by name may find another object than the one that its
/// version was taken from.
#[inline]
pub(super) fn version_of<M: Memory>(table: &ObjectTable<M>, queued: QueuedOp) -> u32 {
    if queued.op.born != 0 || queued.op.version == Stamp::IF_OWN {
        return queued.op.version;
    }
    let held = object_of(table, queued).and_then(|object| object.field(queued.op.field));
    queued.op.version.min(held.map_or(0, |held| held.stamp.version).saturating_add(1))
}
