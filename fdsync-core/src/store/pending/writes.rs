//! Checks a game's writes as far as a client can, and gathers them into commits.

use super::commits::{CommitNotes, CommitQueue};
use super::overlay::{self, LocalObject};
use super::queue::{OpKind, PendingOp, QueuedOp, WHOLE, size_of_op};
use super::realtime::RealtimeWrites;
use crate::ids::{FrameId, Name};
use crate::memory::{Memory, OutOfMemory};
use crate::schema::rules::{Merge, Rule};
use crate::store::changes::CommitId;
use crate::store::committed::Committed;
use crate::store::error::{StoreError, TableError};
use crate::store::events::StoreEvents;
use crate::store::limits::{BYTES_PER_OP, StoreLimits};
use crate::wire::ops::Stamp;

pub(crate) struct PendingWrites<M: Memory> {
    pub(crate) commits: CommitQueue<M>,
    pub(crate) realtime: RealtimeWrites<M>,
    /// What the open commit counts as.
    pub(super) open_size: usize,
    /// The first thing that went wrong with the open commit.
    pub(super) failure: Option<StoreError>,
    /// The client is on its way out, so every commit fails.
    pub(crate) is_closed: bool,
    /// It changes with each realtime write that a device would keep.
    pub(crate) realtime_revision: u32,
}

impl<M: Memory> PendingWrites<M> {
    pub(crate) fn new(memory: &mut M, limits: &StoreLimits) -> Result<Self, OutOfMemory> {
        Ok(Self {
            commits: CommitQueue::new(memory, limits)?,
            realtime: RealtimeWrites::new(memory, limits.max_commit)?,
            open_size: 0,
            failure: None,
            is_closed: false,
            realtime_revision: 0,
        })
    }

    /// Whether the room has answered every commit and confirmed every realtime value.
    pub(crate) fn is_settled(&self) -> bool {
        self.commits.is_settled() && self.realtime.is_empty()
    }

    pub(crate) fn object<'a>(
        &self,
        committed: &'a Committed<M>,
        kind: u8,
        name: &str,
    ) -> LocalObject<'a> {
        LocalObject::find(&self.commits.ops, committed.visible(), kind, name)
    }

    pub(crate) fn names<'a>(
        &'a self,
        committed: &'a Committed<M>,
        kind: u8,
    ) -> impl Iterator<Item = &'a str> {
        overlay::names(committed, &self.commits.ops, kind)
    }

    /// A field's value with the local writes applied. `number` is space for a merged one.
    pub(crate) fn read<'a>(
        &'a self,
        committed: &'a Committed<M>,
        place: (u8, &str, u8),
        number: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        overlay::read(
            committed,
            [&self.commits.ops, &self.realtime.ops],
            (place, usize::MAX),
            number,
        )
    }

    /// Adds to the open commit, unless that has failed. The first error is kept for its end.
    #[inline]
    pub(crate) fn attempt(&mut self, add: impl FnOnce(&mut Self) -> Result<(), StoreError>) {
        if self.failure.is_none() {
            self.failure = add(self).err();
        }
    }

    /// Adds a create or a delete to the open commit, unless it would change nothing.
    pub(crate) fn set_exists(
        &mut self,
        committed: &Committed<M>,
        (kind, name): (u8, &str),
        exists: bool,
    ) -> Result<(), StoreError> {
        let rules = committed.rules().kind(kind).ok_or(StoreError::NotInSchema)?;
        name.parse::<Name>().map_err(|_| StoreError::BadName)?;
        let object = self.object(committed, kind, name);
        // Whether the room has the object is not known while it is loading.
        let is_known = committed.loading.is_none() || object.last_lifecycle_op.is_some();
        let is_as_asked = is_known && object.exists == exists;
        // An earlier commit's create may yet be refused, and this commit's writes would be lost too.
        let is_repeat = is_as_asked
            && exists
            && object.base.is_none()
            && object.last_lifecycle_op < Some(self.commits.open_start())
            && !committed.rules().is_presence(kind);
        if is_as_asked && !is_repeat {
            return Ok(());
        }
        let (what, permission) = match exists {
            true => (OpKind::Create, rules.to_create()),
            false => (OpKind::Delete, rules.to_delete()),
        };
        if !committed.me.may(permission, object.owner(committed)) {
            return Err(StoreError::NotPermitted);
        }
        let op =
            PendingOp { what, kind, field: WHOLE, version: is_repeat.into(), ..object.target() };
        self.push(&committed.limits, op, name, &[], Name::MAX_BYTES)
    }

    /// Adds an operation on a field to the open commit, or folds it into the last one there.
    pub(crate) fn write(
        &mut self,
        committed: &Committed<M>,
        what: OpKind,
        (kind, name, field): (u8, &str, u8),
        value: &[u8],
    ) -> Result<(), StoreError> {
        let rule = committed.rules().field(kind, field).ok_or(StoreError::NotInSchema)?;
        let (open_start, limits) = (self.commits.open_start(), &committed.limits);
        let ops = &mut self.commits.ops;
        let object = LocalObject::find(ops, Some(&committed.table), kind, name);
        if !suits(what, rule) {
            return Err(StoreError::WrongMethod);
        } else if value.len() > limits.max_value_of(rule) {
            return Err(StoreError::ValueTooLarge);
        } else if !object.exists {
            return Err(StoreError::NoSuchObject);
        } else if !committed.me.may(rule.permission, object.owner(committed)) {
            return Err(StoreError::NotPermitted);
        }
        let seen = object.base.and_then(|base| base.field(field)).map(|held| held.stamp.version);
        let version = seen.unwrap_or(0).saturating_add(1).min(Stamp::IF_OWN - 1);
        let op = PendingOp { what, kind, field, version, ..object.target() };

        let foldable_from = open_start.max(object.last_lifecycle_op.unwrap_or(0));
        let last = ops.on(kind, name.as_bytes(), field).next().filter(|last| {
            last.index >= foldable_from && (last.op.what, last.op.born) == (what, op.born)
        });
        let mut number = [0; 10];
        let folded = last.and_then(|last| match (what, rule.merge) {
            (OpKind::Set, _) => Some(value),
            (OpKind::Merge, Some(merge)) => {
                let merged = merge.of_bytes(merge.of_bytes(None, last.value), value)?;
                postcard::to_slice(&merged, &mut number).ok().map(|bytes| &*bytes)
            }
            _ => None,
        });
        if let Some(((index, len), value)) = last.map(|it| (it.index, it.value.len())).zip(folded) {
            if len == value.len() && ops.overwrite(index, op, value).is_ok() {
                return Ok(());
            }
            self.open_size -= BYTES_PER_OP + name.len() + len;
            ops.remove(index);
        }
        let is_unbounded = (what, rule.merge) == (OpKind::Merge, Some(Merge::Function));
        let growth = if is_unbounded { limits.max_value.saturating_sub(value.len()) } else { 0 };
        self.push(limits, op, name, folded.unwrap_or(value), growth)
    }

    /// Adds a write that takes the place of a field's value whatever its rule, with a `version` that
    /// [replaces](Stamp::replaces). The object must exist.
    pub(super) fn replace(
        &mut self,
        committed: &Committed<M>,
        place @ (kind, name, field): (u8, &str, u8),
        (value, version): (Option<&[u8]>, u32),
    ) -> Result<(), StoreError> {
        if committed.rules().is_realtime(kind, field) {
            return value.map_or(Ok(()), |value| self.write(committed, OpKind::Set, place, value));
        }
        let what = value.map_or(OpKind::Unset, |_| OpKind::Set);
        let op =
            PendingOp { what, kind, field, version, ..self.object(committed, kind, name).target() };
        self.push(&committed.limits, op, name, value.unwrap_or_default(), 0)
    }

    /// Adds a write that takes the place of this writer's own value in a field, and of no other.
    #[cfg(any(test, feature = "alloc"))]
    pub(super) fn replace_own(
        &mut self,
        committed: &Committed<M>,
        place @ (kind, name, field): (u8, &str, u8),
        value: Option<&[u8]>,
    ) -> Result<(), StoreError> {
        let Some(value) = value.filter(|_| committed.rules().is_realtime(kind, field)) else {
            return self.replace(committed, place, (value, Stamp::IF_OWN));
        };
        // The write that it takes back may never reach the room, so the room cannot go by whose
        // value it holds. With that write's stamp, it loses to all that would beat that.
        let object = self.object(committed, kind, name);
        let waiting = self.realtime.ops.on(kind, name.as_bytes(), field).next().map(|it| it.op);
        let held = object.base.and_then(|base| base.field(field)).map(|held| held.stamp);
        let (what, version, frame) = match (waiting, held) {
            (Some(op), _) if overlay::is_for(&op, object.base) => {
                (OpKind::StampedSet, op.version, op.frame)
            }
            (_, Some(own)) if own.writer == committed.me.writer => {
                (OpKind::StampedSet, own.version, own.frame)
            }
            _ => (OpKind::Set, Stamp::IF_OWN, FrameId(0)),
        };
        let op = PendingOp { what, kind, field, version, frame, ..object.target() };
        self.push(&committed.limits, op, name, value, 0)
    }

    /// Whether any write has been made since the last commit, even one that failed.
    pub(super) fn is_open(&self) -> bool {
        self.open_size > 0 || self.failure.is_some()
    }

    /// Hands `each` the realtime values that wait, to be saved.
    pub(crate) fn for_each_realtime(&self, mut each: impl FnMut(PendingOp, &str, &[u8])) {
        self.realtime.ops.from(0).for_each(|it| each(it.op, it.name(), it.value));
    }

    /// Takes back one of those.
    pub(crate) fn restore_realtime(
        &mut self,
        op: PendingOp,
        name: &str,
        value: &[u8],
    ) -> Result<(), TableError> {
        if op.what != OpKind::Set {
            return Err(TableError::Invalid);
        }
        self.realtime.reserve(1, size_of_op(name.len(), value.len()))?;
        Ok(self.realtime.put(op, name.as_bytes(), value)?)
    }

    /// `growth` is by how much the room may make the operation larger.
    pub(super) fn push(
        &mut self,
        limits: &StoreLimits,
        op: PendingOp,
        name: &str,
        value: &[u8],
        growth: usize,
    ) -> Result<(), StoreError> {
        self.open_size += BYTES_PER_OP + name.len() + value.len() + growth;
        if self.open_size > limits.max_commit {
            return Err(StoreError::CommitTooLarge);
        }
        self.commits.push(op, name, value).map_err(|_| StoreError::Backlog)
    }

    /// Drops the open commit.
    pub(crate) fn discard(&mut self) {
        self.commits.discard_open();
        self.open_size = 0;
        self.failure = self.is_closed.then_some(StoreError::Disconnected);
    }

    /// Ends the open commit. It has an id unless all that it holds is realtime.
    pub(crate) fn commit(
        &mut self,
        committed: &Committed<M>,
        frame: FrameId,
        notes: CommitNotes,
    ) -> Result<Option<CommitId>, StoreError> {
        let result = match self.failure {
            _ if committed.limits.bytes == 0 => Err(StoreError::NoStore),
            Some(failure) => Err(failure),
            None => self.seal(committed, frame, notes).map_err(|_| StoreError::Backlog),
        };
        self.discard();
        result
    }

    /// Queues both the reliable and the realtime writes of the open commit, or neither.
    fn seal(
        &mut self,
        committed: &Committed<M>,
        frame: FrameId,
        notes: CommitNotes,
    ) -> Result<Option<CommitId>, TableError> {
        let Self { commits, realtime, .. } = self;
        let is_realtime = |QueuedOp { op, .. }: &QueuedOp| {
            matches!(op.what, OpKind::Set | OpKind::StampedSet)
                && committed.rules().is_realtime(op.kind, op.field)
        };
        let (mut has_reliable, mut has_realtime, mut new_ops, mut new_bytes) = (false, false, 0, 0);
        for queued in commits.ops.from(commits.open_start()) {
            if !is_realtime(&queued) {
                has_reliable |= !queued.op.is_repeat();
                continue;
            }
            has_realtime = true;
            if let Some(bytes) = realtime.growth(queued) {
                (new_ops, new_bytes) = (new_ops + 1, new_bytes + bytes);
            }
        }
        realtime.reserve(new_ops, new_bytes)?;
        let id = has_reliable.then(|| commits.next_id());
        let start = match has_reliable {
            true => commits.seal(self.open_size, frame, notes)?,
            false => commits.open_start(),
        };
        if has_realtime {
            for index in start..commits.ops.end() {
                if let Some(queued) = commits.ops.get(index).filter(is_realtime) {
                    let op = match queued.op.what {
                        OpKind::StampedSet => PendingOp { what: OpKind::Set, ..queued.op },
                        _ => PendingOp { frame, ..queued.op },
                    };
                    realtime.put(op, queued.name, queued.value)?;
                    let is_kept = !committed.rules().is_presence(queued.op.kind);
                    self.realtime_revision = self.realtime_revision.wrapping_add(is_kept.into());
                    commits.ops.remove(index);
                }
            }
        }
        Ok(id)
    }

    /// On a new connection, sends again all but the first `applied` commits.
    pub(crate) fn resend_after(&mut self, applied: u32) {
        self.commits.rewind_to(applied);
        self.realtime.resend_all();
    }

    /// Raises each write above this writer's earlier value in the copy that is about to be replaced.
    /// A store that was imported has that value as the room's, which would win the tie.
    pub(crate) fn follow_own_values(&mut self, committed: &Committed<M>) {
        let ops = &mut self.commits.ops;
        for index in 0..ops.end() {
            let write = ops.get(index).filter(|QueuedOp { op, .. }| {
                matches!(op.what, OpKind::Set | OpKind::Unset) && op.version != Stamp::FORCED
            });
            let held =
                write.and_then(|it| overlay::object_of(&committed.table, it)?.field(it.op.field));
            if let Some(own) = held.filter(|held| held.stamp.writer == committed.me.writer) {
                let next = own.stamp.version.saturating_add(1).min(Stamp::IF_OWN - 1);
                ops.update(index, |op| op.version = op.version.max(next));
            }
        }
    }

    /// Has every operation go by name, since the room's store is another one.
    pub(crate) fn forget_slots(&mut self) {
        for ops in [&mut self.commits.ops, &mut self.realtime.ops] {
            ops.update_all(|op| op.born = 0);
        }
    }

    /// Answers every commit with one of `errors`: the first if it was sent, or else the second.
    pub(crate) fn refuse_all(&mut self, events: &mut StoreEvents<M>, errors: [StoreError; 2]) {
        self.commits.refuse_all(events, errors);
        self.realtime.ops.remove_all(0..self.realtime.ops.end());
    }

    /// Drops the open commit, and fails every later one.
    pub(crate) fn close(&mut self) {
        self.is_closed = true;
        self.discard();
    }

    /// Tells the game of all that the room has not answered, and never will.
    pub(crate) fn give_up(&mut self, events: &mut StoreEvents<M>) {
        self.close();
        self.realtime.overrule_all(events);
        self.refuse_all(events, [StoreError::Unanswered, StoreError::Disconnected]);
    }
}

fn suits(what: OpKind, rule: Rule) -> bool {
    match what {
        OpKind::Set => rule.merge.is_none(),
        OpKind::Merge => rule.merge.is_some(),
        _ => !rule.is_realtime,
    }
}
