//! The newest local value of each realtime field, sent until the room echoes it or a newer one.

use super::commits::CommitQueue;
use super::overlay::{object_of, version_of};
use super::queue::{OpQueue, PendingOp, QueuedOp, WHOLE, size_of_op};
use crate::memory::{Memory, OutOfMemory};
use crate::store::committed::Committed;
use crate::store::error::TableError;
use crate::store::events::StoreEvents;
use crate::store::object::{Object, StoredField};
use crate::store::table::ObjectTable;
use crate::violation::{Broken, Full, invariant};
use crate::wire::Writer;
use crate::wire::ops::{Action, OpWriter, Stamp, Target, WriterId};

/// A write is sent again at the second [`RealtimeWrites::handle_timeout`], which is at least one
/// whole wait later.
const TIMEOUTS_TO_RESEND: u8 = 2;

pub(crate) struct RealtimeWrites<M: Memory> {
    pub(super) ops: OpQueue<M>,
    /// Where the next packet goes on, so that each write gets its turn.
    next: usize,
    has_unsent: bool,
}

impl<M: Memory> RealtimeWrites<M> {
    pub(super) fn new(memory: &mut M, bytes: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { ops: OpQueue::new(memory, bytes)?, next: 0, has_unsent: false })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }

    pub(crate) fn has_unsent(&self) -> bool {
        self.has_unsent
    }

    /// The bytes that a write would add; nothing if it can overwrite the one before.
    pub(super) fn growth(&self, QueuedOp { op, name, value, .. }: QueuedOp) -> Option<usize> {
        let size = |value: &[u8]| size_of_op(name.len(), value.len());
        let last = self.ops.on(op.kind, name, op.field).next();
        last.is_none_or(|last| size(last.value) != size(value)).then(|| size(value))
    }

    pub(super) fn reserve(&mut self, ops: usize, bytes: usize) -> Result<(), TableError> {
        self.ops.reserve(ops, bytes, &mut [&mut self.next])
    }

    /// Takes the place of the field's last write. Its growth must have been reserved.
    pub(super) fn put(&mut self, op: PendingOp, name: &[u8], value: &[u8]) -> Result<(), Broken> {
        self.has_unsent = true;
        let last = self.ops.on(op.kind, name, op.field).next().map(|last| last.index);
        if let Some(last) = last {
            if self.ops.overwrite(last, op, value).is_ok() {
                return Ok(());
            }
            self.ops.remove(last);
        }
        invariant!(self.ops.push(op, name, value, &mut [&mut self.next]), "space was reserved")
    }

    /// Writes the values that are due, in turn. One that the room would not take is overruled.
    pub(crate) fn write(
        &mut self,
        (committed, commits): (&Committed<M>, &CommitQueue<M>),
        events: &mut StoreEvents<M>,
        out: &mut Writer,
        packet: u32,
    ) -> Result<(), Full> {
        let (first, mut writer) = (self.next, OpWriter::default());
        for index in (first..self.ops.end()).chain(0..first) {
            let Some(queued) = self.ops.get(index).filter(|it| it.op.resend_in == 0) else {
                continue;
            };
            let QueuedOp { op: PendingOp { kind, field, frame, born, .. }, name, value, .. } =
                queued;
            if born == 0 && commits.ops.on(kind, name, WHOLE).next().is_some() {
                // The room must have the object first.
                self.ops.update(index, |op| op.resend_in = 1);
                continue;
            }
            let version = version_of(&committed.table, queued);
            let rule = committed.rules().field(kind, field);
            let object = object_of(&committed.table, queued).filter(|object| {
                rule.is_some_and(|rule| committed.me.may(rule.permission, object.owner))
                    && value.len() <= committed.limits.max_realtime
            });
            let Some(object @ Object { slot, born, .. }) = object else {
                events.push_change(queued.overruled(version, frame), value);
                self.ops.remove(index);
                continue;
            };
            // A crash of the room can take back the version that this write followed.
            let held = object.field(field).map_or(0, |held| held.stamp.version);
            let version = if version == Stamp::IF_OWN {
                version
            } else {
                version.min(held.saturating_add(1))
            };
            let write =
                Action::Write { field, stamp: Stamp { version, frame, ..Stamp::default() }, value };
            if let Err(Full) = writer.write(out, Target::Slot(slot), write) {
                self.next = index;
                events.end_changes();
                return Err(Full);
            }
            self.ops.update(index, |op| {
                let resend_in = TIMEOUTS_TO_RESEND;
                *op = PendingOp { resend_in, sent_in: packet, slot, born, version, ..*op };
            });
        }
        events.end_changes();
        self.has_unsent = false;
        Ok(())
    }

    /// Notes that the room's echo of what was sent before the last call is overdue.
    pub(crate) fn handle_timeout(&mut self) {
        self.ops.update_all(|op| {
            op.resend_in = op.resend_in.saturating_sub(1);
            self.has_unsent |= op.resend_in == 0;
        });
    }

    pub(crate) fn resend_all(&mut self) {
        self.ops.update_all(|op| (op.resend_in, op.sent_in) = (0, 0));
        self.has_unsent = !self.ops.is_empty();
    }

    /// Drops the local value of a field if the room's, which `me` is sent, is that one or beats it.
    pub(crate) fn handle_echo(
        &mut self,
        (object, echo): (Object, StoredField),
        me: WriterId,
        events: &mut StoreEvents<M>,
        has_arrived: impl Fn(u32) -> bool,
    ) {
        let Some(local) = self.ops.on(object.kind, object.name, echo.field).next() else { return };
        let PendingOp { version, frame, born, sent_in, .. } = local.op;
        if echo.stamp.writer == me {
            // The echo of an earlier write can have the same value.
            if sent_in != 0 && has_arrived(sent_in) && echo.value == Some(local.value) {
                self.ops.remove(local.index);
            }
        } else if born == object.born
            && (version == Stamp::IF_OWN || echo.stamp > (Stamp { version, frame, writer: me }))
        {
            events.push_change(local.overruled(version, frame), local.value);
            self.ops.remove(local.index);
        }
    }

    /// Drops the values that the table has. The room's own writes get no echo.
    pub(crate) fn drop_applied(&mut self, table: &ObjectTable<M>) {
        let is_applied = |queued: QueuedOp| {
            let held = object_of(table, queued).and_then(|it| it.field(queued.op.field));
            held.is_some_and(|held| held.value == Some(queued.value))
        };
        for index in 0..self.ops.end() {
            if self.ops.get(index).is_some_and(is_applied) {
                self.ops.remove(index);
            }
        }
    }

    pub(super) fn overrule_all(&self, events: &mut StoreEvents<M>) {
        for queued in self.ops.from(0) {
            events.push_change(queued.overruled(queued.op.version, queued.op.frame), queued.value);
        }
        events.end_changes();
    }
}
