//! One party's copy of the store, and how the room's operations are applied to it.

use super::author::WriterRole;
use super::changes::{Change, ChangeHeader, ChangeKind, Changes};
use super::committed::{Committed, StoreProgress};
use super::error::{Resync, TableError};
use super::events::{StoreEvents, StoreUpdate};
use super::limits::StoreLimits;
use super::list_keys::KeyMaker;
use super::messages::CommitOutcome;
use super::object::{Object, StoredField};
use super::pending::PendingWrites;
#[cfg(any(test, feature = "alloc"))]
use super::pending::UndoHistory;
use crate::ids::{FrameId, Name};
use crate::memory::{Memory, OutOfMemory};
use crate::violation::Broken;
use crate::wire::Reader;
use crate::wire::ops::{Action, Stamp, WriterId};

/// Whether the room's store goes on from a client's copy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Divergence {
    NotFound,
    Found,
    /// The game has agreed to take the room's store in its place.
    Accepted,
}

/// How the room knows a client's commits and its copy.
#[derive(Clone, Copy, Default)]
pub(super) struct ClientRun {
    pub(super) incarnation: u32,
    /// The room counts this run's commits from so many, and the queue from zero.
    pub(super) first_number: u32,
    /// Zero until a room has welcomed it.
    pub(super) store_id: u32,
}

pub(crate) struct Replica<M: Memory> {
    pub(super) committed: Committed<M>,
    pub(super) pending: PendingWrites<M>,
    pub(super) events: StoreEvents<M>,
    /// Space for one encoded value.
    pub(super) scratch: M::Table<u8>,
    /// The match and the frame that commits are made in.
    pub(super) match_id: u32,
    pub(super) frame: FrameId,
    pub(super) divergence: Divergence,
    pub(super) run: ClientRun,
    pub(super) keys: KeyMaker,
    #[cfg(any(test, feature = "alloc"))]
    pub(super) history: UndoHistory,
}

impl<M: Memory> Replica<M> {
    pub(super) fn new(
        memory: &mut M,
        limits: StoreLimits,
        role: WriterRole,
        seed: u64,
    ) -> Result<Self, OutOfMemory> {
        let writable = if role == WriterRole::Spectator { StoreLimits::default() } else { limits };
        Ok(Self {
            committed: Committed::new(memory, limits, role, seed)?,
            pending: PendingWrites::new(memory, &writable)?,
            events: StoreEvents::new(memory, limits.backlog(), writable.pending_commits())?,
            scratch: memory.bytes(limits.max_value)?,
            match_id: 0,
            frame: FrameId(0),
            divergence: Divergence::NotFound,
            run: ClientRun::default(),
            keys: KeyMaker::new(seed),
            #[cfg(any(test, feature = "alloc"))]
            history: UndoHistory::default(),
        })
    }

    /// A copy that only [`apply_by_name`](Self::apply_by_name) changes, as a replay's.
    pub(crate) fn read_only(memory: &mut M, limits: StoreLimits) -> Result<Self, OutOfMemory> {
        Self::new(memory, limits, WriterRole::Spectator, 0)
    }

    pub(crate) fn limits(&self) -> &StoreLimits {
        &self.committed.limits
    }

    /// What has happened since a recorder last asked. While loading, that must wait.
    pub(crate) fn next_update(&self, position: &mut Option<u64>) -> Option<StoreUpdate<'_>> {
        self.committed.visible().filter(|_| self.limits().bytes > 0)?;
        self.events.next_update(position)
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        self.committed.table.iter()
    }

    /// Takes the answer to the oldest commit that was sent, of whose operations the room has
    /// `logged` so many.
    pub(super) fn settle(&mut self, outcome: CommitOutcome, logged: usize) -> Result<(), Broken> {
        #[cfg(any(test, feature = "alloc"))]
        if outcome.error().is_some() {
            self.history.forget(self.pending.commits.answered());
        }
        self.pending.commits.settle(&self.committed, &mut self.events, outcome, logged)
    }

    /// Applies one of the room's operations. `changed` is for [`StoredField::changed`].
    pub(super) fn apply(
        &mut self,
        slot: u32,
        action: Action,
        writer: WriterId,
        changed: u32,
    ) -> Result<(), TableError> {
        match action {
            Action::Write { field, stamp, value } => {
                self.write(slot, StoredField { field, stamp, changed, value: Some(value) })
            }
            Action::Unset { field, stamp } => {
                self.write(slot, StoredField { field, stamp, changed, value: None })
            }
            Action::Install { born, kind, name, owner } => {
                self.install(slot, (born, kind), (name, owner), writer)
            }
            Action::Delete => Ok(self.delete(slot, writer)?),
            Action::Create | Action::Expect { .. } | Action::DeleteOwn => Ok(()),
        }
    }

    /// Replaces whatever else has the slot, or the kind and the name.
    fn install(
        &mut self,
        slot: u32,
        (born, kind): (u32, u8),
        (name, owner): (&str, &str),
        writer: WriterId,
    ) -> Result<(), TableError> {
        if name.parse::<Name>().is_err() || !(owner.is_empty() || owner.parse::<Name>().is_ok()) {
            return Err(TableError::Invalid);
        }
        match self.committed.table.find(kind, name.as_bytes()) {
            Some(same) if (same.slot, same.born) == (slot, born) => return Ok(()),
            Some(namesake) => self.delete(namesake.slot, writer)?,
            None => {}
        }
        self.delete(slot, writer)?;
        self.committed.table.insert(slot, born, kind, (name, owner))?;
        let header =
            ChangeHeader::of(ChangeKind::Created, kind, name.as_bytes(), 0, Stamp::default());
        report(&mut self.events, &self.committed, writer, header, owner.as_bytes());
        Ok(())
    }

    fn delete(&mut self, slot: u32, writer: WriterId) -> Result<(), Broken> {
        let Some(Object { kind, name, .. }) = self.committed.table.get(slot) else { return Ok(()) };
        let header = ChangeHeader::of(ChangeKind::Deleted, kind, name, 0, Stamp::default());
        report(&mut self.events, &self.committed, writer, header, &[]);
        self.committed.table.remove(slot)
    }

    fn write(&mut self, slot: u32, new: StoredField) -> Result<(), TableError> {
        let Self { committed, events, .. } = self;
        let Some(object) = committed.table.get(slot) else { return Ok(()) };
        let ((old, place), me) = (object.locate(new.field), committed.me.writer);
        let header =
            |what, stamp| ChangeHeader::of(what, object.kind, object.name, new.field, stamp);
        // The same version means that the other writer had not seen this one's value.
        if let Some(StoredField { stamp, value: Some(value), .. }) = old
            && stamp.writer == me
            && new.stamp.writer != me
            && stamp.version == new.stamp.version
        {
            report(events, committed, me, header(ChangeKind::Overruled, stamp), value);
        }
        let what = match new.value {
            Some(_) => old
                .is_none_or(|old| (old.stamp, old.value) != (new.stamp, new.value))
                .then_some(ChangeKind::Set),
            None => old.and_then(|old| old.value).map(|_| ChangeKind::Unset),
        };
        if let Some(what) = what {
            report(events, committed, new.stamp.writer, header(what, new.stamp), new.bytes());
        }
        match (new.value, new.stamp.version) {
            (None, 0) => committed.table.erase(slot, place),
            _ => committed.table.put(slot, place, new),
        }
    }

    /// Applies encoded changes, from a file, to a table that chooses its own slots.
    pub(crate) fn apply_by_name(&mut self, changes: &[u8]) -> Result<(), Resync> {
        let born = self.committed.cursor;
        for change in Changes(Reader::new(changes)) {
            if let Some((slot, action)) = self.op_for(change, born) {
                self.apply(slot, action, WriterId::ROOM, born)?;
                self.committed.table.set_changed(slot, born);
            }
        }
        self.events.end_changes();
        Ok(())
    }

    /// The slot and the operation that make a change in this table, if it is one here.
    pub(super) fn op_for<'a>(&self, change: Change<'a>, born: u32) -> Option<(u32, Action<'a>)> {
        let ChangeHeader { what, kind, name, field, version, frame, .. } = change.header;
        let (table, stamp) =
            (&self.committed.table, Stamp { version, frame, writer: WriterId::ROOM });
        Some(match (what, table.find(kind, name)) {
            (ChangeKind::Created, None) => {
                let owner = str::from_utf8(change.bytes).ok()?;
                (table.vacant(), Action::Install { born, kind, name: change.object(), owner })
            }
            (ChangeKind::Deleted, Some(object)) => (object.slot, Action::Delete),
            (ChangeKind::Set, Some(object)) => {
                (object.slot, Action::Write { field, stamp, value: change.bytes })
            }
            (ChangeKind::Unset, Some(object)) => (object.slot, Action::Unset { field, stamp }),
            _ => return None,
        })
    }

    /// Empties the table, and tells the game nothing more until [`reveal`](Self::reveal).
    pub(crate) fn clear(&mut self) {
        self.events.end_changes();
        self.committed.table.clear();
        self.committed.loading = Some(StoreProgress::default());
    }

    pub(crate) fn reveal(&mut self) {
        self.events.end_changes();
        if self.committed.loading.take().is_some() {
            self.events.push_loaded();
        }
    }
}

/// Queues a change for the game, unless the store is loading.
#[inline]
fn report<M: Memory>(
    events: &mut StoreEvents<M>,
    committed: &Committed<M>,
    writer: WriterId,
    header: ChangeHeader,
    bytes: &[u8],
) {
    if committed.loading.is_none() {
        let is_local = writer == committed.me.writer;
        events.push_change(ChangeHeader { is_local, ..header }, bytes);
    }
}
