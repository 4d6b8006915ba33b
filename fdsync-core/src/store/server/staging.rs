//! Commits between the room's decision and storage's word that it has them.
//!
//! They are decided on in a second copy of the store, and reach the served one only once they are
//! stored. So nobody sees what a crash could take back, and a refusal only needs that copy made anew.

use serde::{Deserialize, Serialize};

use super::ledger::RunProgress;
use super::lineage::Term;
use super::served::CommitOrigin;
use crate::memory::{Memory, OutOfMemory};
use crate::store::author::WriterRole;
use crate::store::committed::Committed;
use crate::store::error::StorageFault;
use crate::store::messages::CommitOutcome;
use crate::store::object::Object;
use crate::store::records::{MAX_HEAD, TableRecord, WriteFailure, WriteKind, read_record};
use crate::store::replica::Replica;
use crate::store::saved::CopySource;
use crate::time::{Instant, Span, millis, secs};
use crate::violation::{Broken, invariant};
use crate::wire::ops::{Action, OpWriter, Ops, Target, WriterId};
use crate::wire::{Reader, Writer};

/// For how long writes may fail before their commits are refused.
const PATIENCE: Span = secs(5);
const RETRY: Span = millis(500);
/// How often realtime values are stored, at most.
const REALTIME_INTERVAL: Span = secs(1);
/// What is appended is replaced by a snapshot once it outgrows both this and the last snapshot.
const MIN_APPENDED: usize = 64 << 10;

// The order is a file format: add at the end.
#[derive(Serialize, Deserialize)]
pub(super) enum StoreRecord<'a> {
    /// Opens a snapshot. Its bytes are the rules.
    Start {
        store_bytes: u32,
        max_value: u32,
        cursor: u32,
        loaded_at: u32,
        forgotten_through: u32,
    },
    /// Its bytes are the short digests of the fields' types.
    Digests,
    /// Its bytes are those types' whole shapes.
    Shapes,
    Term(Term),
    /// Its bytes are the run's latest outcomes.
    Run(u16, RunProgress),
    Table(#[serde(borrow)] TableRecord<'a>),
    /// Its bytes are the operations that took effect.
    Commit(StagedCommit),
    /// The store was loaded from this client's copy.
    Source(CopySource),
}

#[derive(Serialize, Deserialize)]
pub(super) struct StagedCommit {
    pub(super) origin: CommitOrigin,
    /// That of its run, before it.
    pub(super) progress: Option<RunProgress>,
    pub(super) writer: WriterId,
    pub(super) outcome: CommitOutcome,
    pub(super) has_new_effect: bool,
}

/// Some commits at the front of the queue: their bytes, and the most that they add to the store.
#[derive(Clone, Copy, Default)]
pub(super) struct Batch {
    len: usize,
    growth: usize,
}

#[derive(Clone, Copy)]
enum WriteState {
    Idle {
        until: Instant,
    },
    /// `is_current` is whether the store has not been replaced since.
    Writing {
        batch: Batch,
        is_current: bool,
    },
}

/// What follows from storage's answer.
pub(super) enum WriteVerdict {
    Serve(Batch),
    Refuse(Batch, StorageFault),
    Wait,
}

pub(super) struct Staging<M: Memory> {
    pub(super) replica: Replica<M>,
    /// The commits as records.
    queue: M::Table<u8>,
    queued: Batch,
    /// For each slot, whether a realtime value of it is not stored.
    unstored: M::Table<u8>,
    has_unstored: bool,
    realtime_due: Instant,

    state: WriteState,
    /// When the first of some writes that have all failed was handed out.
    trying_since: Option<Instant>,
    /// The last write has failed, and nothing is to be refused yet.
    needs_retry: bool,
    /// What storage has is not known, so nothing can be refused.
    is_in_doubt: bool,
    /// The served store has been replaced, which nobody may learn before it is stored.
    pub(super) is_withheld: bool,
    /// How many more bytes may be appended; none if the next write must be a snapshot.
    appendable: usize,
}

impl<M: Memory> Staging<M> {
    /// For a store of which storage has these many bytes: of a snapshot, and after it.
    pub(super) fn new(
        memory: &mut M,
        served: &Committed<M>,
        stored: Option<(usize, usize)>,
    ) -> Result<Self, OutOfMemory> {
        let limits = served.limits;
        let mut staging = Self {
            replica: Replica::new(memory, limits, WriterRole::Spectator, 0)?,
            queue: memory.bytes(limits.backlog() / 4 + MAX_HEAD + limits.max_message())?,
            queued: Batch::default(),
            unstored: memory.bytes(limits.slots())?,
            has_unstored: false,
            realtime_due: Instant::ZERO,
            state: WriteState::Idle { until: Instant::ZERO },
            trying_since: None,
            needs_retry: false,
            is_in_doubt: false,
            is_withheld: false,
            appendable: 0,
        };
        // While it is loading, it queues no events.
        staging.replica.clear();
        staging.copy(served);
        if let Some((snapshot, appended)) = stored {
            staging.appendable = snapshot.max(MIN_APPENDED).saturating_sub(appended);
        }
        Ok(staging)
    }

    /// Starts over from the served store. No commit may be waiting.
    pub(super) fn copy(&mut self, served: &Committed<M>) {
        self.replica.committed.table.copy_from(&served.table);
        self.replica.committed.cursor = served.cursor;
        self.copy_schema(served);
    }

    /// A schema is stored only in a snapshot, with the next write.
    pub(super) fn copy_schema(&mut self, served: &Committed<M>) {
        let copied = self.replica.committed.set_rules(served.rules());
        self.is_in_doubt |= invariant!(copied, "the two copies are of one size").is_err();
        self.appendable = 0;
    }

    /// The served store has been replaced, after it was given all commits that waited.
    pub(super) fn handle_replaced(&mut self, served: &Committed<M>) {
        self.copy(served);
        (self.is_withheld, self.is_in_doubt, self.needs_retry) = (true, true, true);
        if let WriteState::Writing { .. } = self.state {
            self.state = WriteState::Writing { batch: Batch::default(), is_current: false };
        }
    }

    /// More at once would push members off the log.
    pub(super) fn has_space(&self) -> bool {
        self.queued.len + MAX_HEAD + self.replica.limits().max_message() <= self.queue.len()
    }

    pub(super) fn queued(&self) -> Batch {
        self.queued
    }

    pub(super) fn has_commits(&self) -> bool {
        self.queued.len > 0
    }

    /// The bytes that the served store must keep free for the commits that wait.
    pub(super) fn reserved(&self) -> usize {
        self.queued.growth
    }

    /// Queues a commit. `apply` applies its operations, and logs each with the function that it is given.
    pub(super) fn push(
        &mut self,
        commit: StagedCommit,
        growth: usize,
        apply: impl FnOnce(
            &mut Replica<M>,
            &mut dyn FnMut((u32, Action)) -> Result<(), Broken>,
        ) -> Result<(), Broken>,
    ) -> Result<(), Broken> {
        let free = self.queue.get_mut(self.queued.len..).unwrap_or_default();
        let (mut out, mut ops) = (Writer::new(free), OpWriter::default());
        invariant!(out.value(&(StoreRecord::Commit(commit), [0u8; 4])), "there was space")?;
        let opened = out.len();
        self.replica.committed.cursor += 1;
        apply(&mut self.replica, &mut |(slot, action)| {
            invariant!(ops.write(&mut out, Target::Slot(slot), action), "a commit fits a message")
        })?;
        let end = out.len();
        let len = free.get_mut(..opened).and_then(<[u8]>::last_chunk_mut);
        *invariant!(len, "a record's head ends with a length")? =
            ((end - opened) as u32).to_le_bytes();
        self.queued = Batch { len: self.queued.len + end, growth: self.queued.growth + growth };
        Ok(())
    }

    /// Hands `each` the commits of a batch, which then leave the queue.
    pub(super) fn take(
        &mut self,
        batch: Batch,
        mut each: impl FnMut(StagedCommit, Ops) -> Result<(), Broken>,
    ) -> Result<(), Broken> {
        let mut records = Reader::new(self.queue.get(..batch.len).unwrap_or_default());
        while !records.rest().is_empty() {
            let commit = match read_record(&mut records) {
                Ok((StoreRecord::Commit(commit), ops)) => Some((commit, Ops::new(ops))),
                _ => None,
            };
            let (commit, ops) = invariant!(commit, "the queue holds only commits")?;
            each(commit, ops)?;
        }
        self.queue.copy_within(batch.len..self.queued.len, 0);
        self.queued =
            Batch { len: self.queued.len - batch.len, growth: self.queued.growth - batch.growth };
        Ok(())
    }

    /// Follows a realtime write that the served store has taken, unless its object is gone here.
    pub(super) fn write_realtime(
        &mut self,
        object: Object,
        write: Action,
        writer: WriterId,
    ) -> Result<(), Broken> {
        let Committed { table, .. } = &self.replica.committed;
        if table.get(object.slot).is_none_or(|staged| staged.born != object.born) {
            return Ok(());
        }
        if !self.replica.committed.rules().is_presence(object.kind)
            && let Some(is_unstored) = self.unstored.get_mut(object.slot as usize)
        {
            (*is_unstored, self.has_unstored) = (1, true);
        }
        invariant!(self.replica.apply(object.slot, write, writer, 0), "space was kept for it")
    }

    /// Whether storage has all that it is going to be given.
    pub(super) fn is_stored(&self) -> bool {
        matches!(self.state, WriteState::Idle { .. }) && self.write_due().is_none()
    }

    pub(super) fn write_due(&self) -> Option<Instant> {
        let WriteState::Idle { until } = self.state else { return None };
        let is_urgent = self.has_commits() || self.needs_retry;
        is_urgent.then_some(until).or(self.has_unstored.then_some(self.realtime_due.max(until)))
    }

    /// What the write that is due must be.
    pub(super) fn next_write(&self) -> WriteKind {
        if self.queued.len < self.appendable { WriteKind::Append } else { WriteKind::Replace }
    }

    /// The records of the commits that wait.
    pub(super) fn queued_records(&self) -> &[u8] {
        self.queue.get(..self.queued.len).unwrap_or_default()
    }

    /// The objects whose realtime values go with a write at this time.
    pub(super) fn unstored_objects(&self, now: Instant) -> impl Iterator<Item = Object<'_>> {
        let table = &self.replica.committed.table;
        let end = if self.has_unstored && now >= self.realtime_due { table.end() } else { 0 };
        let slots =
            (0..end).zip(self.unstored.iter()).filter(|&(_, &is_unstored)| is_unstored != 0);
        slots.filter_map(|(slot, _)| table.get(slot))
    }

    /// Notes that a write of `len` bytes has been handed out.
    pub(super) fn begin_write(&mut self, now: Instant, kind: WriteKind, len: usize) {
        self.appendable = match kind {
            WriteKind::Append => self.appendable.saturating_sub(len),
            WriteKind::Replace => len.max(MIN_APPENDED),
        };
        if self.has_unstored && (kind == WriteKind::Replace || now >= self.realtime_due) {
            self.unstored.fill(0);
            (self.has_unstored, self.realtime_due) = (false, now + REALTIME_INTERVAL);
        }
        self.trying_since.get_or_insert(now);
        self.state = WriteState::Writing { batch: self.queued, is_current: true };
    }

    /// `is_in_use` is whether any member is connected.
    pub(super) fn end_write(
        &mut self,
        now: Instant,
        result: Result<(), WriteFailure>,
        is_in_use: bool,
    ) -> WriteVerdict {
        let WriteState::Writing { batch, is_current } = self.state else {
            return WriteVerdict::Wait;
        };
        let Err(failure) = result else {
            (self.state, self.trying_since) = (WriteState::Idle { until: Instant::ZERO }, None);
            (self.is_withheld, self.is_in_doubt, self.needs_retry) =
                (!is_current, !is_current, !is_current);
            return WriteVerdict::Serve(batch);
        };
        // A snapshot is right whatever storage has, and is smaller if objects were deleted.
        (self.state, self.appendable) = (WriteState::Idle { until: now + RETRY }, 0);
        self.is_in_doubt |= failure == WriteFailure::InDoubt;
        let is_overdue = self.trying_since.is_some_and(|since| now >= since + PATIENCE);
        self.needs_retry = self.is_in_doubt || !is_overdue;
        match failure {
            WriteFailure::NotWritten(fault) if !self.needs_retry => {
                // Realtime values may have been in it, but they alone keep no room in memory.
                (self.trying_since, self.has_unstored) = (None, is_in_use);
                WriteVerdict::Refuse(self.queued, fault)
            }
            _ => WriteVerdict::Wait,
        }
    }
}
