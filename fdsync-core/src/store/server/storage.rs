//! What a room hands to storage, what it makes of the answer, and how it is restored.

use super::ledger::{Ledger, MAX_RUNS};
use super::lineage::{Lineage, MAX_TERMS, Term};
use super::served::{CommitOrigin, ServedStore};
use super::staging::{Batch, StagedCommit, Staging, StoreRecord, WriteVerdict};
use super::store::StoreServer;
use crate::memory::{Memory, OutOfMemory};
use crate::schema::rules::Rules;
use crate::schema::shapes::entries_in;
use crate::store::error::{LoadError, StoreError};
use crate::store::records::{
    Sink, StoredFrames, TableRecord, WriteFailure, WriteKind, read_record, write_frame,
    write_record, write_shapes,
};
use crate::store::saved::{StoreSize, check_types};
use crate::time::Instant;
use crate::trace::trace;
use crate::violation::{Broken, invariant};
use crate::wire::ops::{Ops, Target};
use crate::wire::{Reader, Writer};

const SIGNATURE: [u8; 8] = *b"FDSYNCR\x1a";

impl StoreSize {
    /// That of the room which wrote these bytes to its storage. No bytes need no store.
    pub fn of_stored(stored: &[u8]) -> Result<Self, LoadError> {
        if stored.is_empty() {
            return Ok(Self::default());
        }
        let mut snapshot =
            StoredFrames::new(stored, SIGNATURE)?.next().ok_or(LoadError::Damaged)?;
        let (StoreRecord::Start { store_bytes, max_value, .. }, _) = read_record(&mut snapshot)?
        else {
            return Err(LoadError::Damaged);
        };
        Ok(Self { bytes: store_bytes as usize, max_value: max_value as usize })
    }
}

impl<M: Memory> StoreServer<M> {
    /// From now on serves a commit only once it is stored. `stored` is all that storage has of the
    /// room. The store must be unused, and after an error must stay so.
    pub(crate) fn open_storage(&mut self, memory: &mut M, stored: &[u8]) -> Result<(), LoadError> {
        let too_large = |OutOfMemory| LoadError::TooLarge;
        self.served.ledger = Ledger::new(memory, MAX_RUNS).map_err(too_large)?;
        let first = Term { id: self.lineage.id_at(u32::MAX), began_after: 0 };
        self.lineage = Lineage::new(memory, MAX_TERMS, first).map_err(too_large)?;
        let sizes = (!stored.is_empty()).then(|| self.restore(stored)).transpose()?;
        let staging = Staging::new(memory, &self.served.replica.committed, sizes.flatten());
        (self.staging, self.is_awaiting_storage) = (Some(staging.map_err(too_large)?), false);
        Ok(())
    }

    /// Returns the bytes of the snapshot and of what follows, unless the room has outgrown that.
    fn restore(&mut self, stored: &[u8]) -> Result<Option<(usize, usize)>, LoadError> {
        let (size, limits) = (StoreSize::of_stored(stored)?, *self.served.replica.limits());
        if size.bytes > limits.bytes || size.max_value > limits.max_value {
            return Err(LoadError::TooLarge);
        }
        let id = self.lineage.id_at(u32::MAX);
        self.lineage.clear();
        let mut frames = StoredFrames::new(stored, SIGNATURE)?;
        let mut records = frames.next().ok_or(LoadError::Damaged)?;
        let sizes = (records.rest().len(), frames.rest().len());
        let has_same_schema = self.restore_schema(records)?;
        self.served.replica.clear();
        loop {
            while !records.rest().is_empty() {
                let (record, bytes) = read_record(&mut records)?;
                self.restore_record(record, bytes)?;
            }
            let Some(next) = frames.next() else { break };
            records = next;
        }
        let cursor = self.cursor();
        if !frames.rest().is_empty() || self.lineage.id_at(cursor) == 0 {
            return Err(LoadError::Damaged);
        }
        trace!("the store is restored", cursor = cursor);
        self.lineage.begin(Term { id, began_after: cursor });
        self.served.replica.committed.table.find_free_slots();
        self.served.replica.reveal();
        self.served.needs_sweep = true;
        let is_same_size = (size.bytes, size.max_value) == (limits.bytes, limits.max_value);
        Ok((has_same_schema && is_same_size).then_some(sizes))
    }

    /// Returns whether the room's schema is the stored one.
    fn restore_schema(&mut self, mut snapshot: Reader) -> Result<bool, LoadError> {
        let (_, rules): (StoreRecord, _) = read_record(&mut snapshot)?;
        let (StoreRecord::Digests, digests) = read_record(&mut snapshot)? else {
            return Err(LoadError::Damaged);
        };
        let shapes = match read_record(&mut snapshot)? {
            (StoreRecord::Shapes, shapes) => Some(Reader::new(shapes)),
            _ => None,
        };
        let (committed, rules) = (&mut self.served.replica.committed, Rules(rules));
        if !(rules.0.is_empty() || rules.is_sound()) || !committed.has_space_for(rules) {
            return Err(LoadError::Damaged);
        } else if !rules.can_share_with(committed.rules()) {
            return Err(LoadError::OtherSchema);
        }
        check_types((committed, self.schema.game), rules, digests, shapes)?;
        self.schema.extend(committed, rules, entries_in(digests));
        Ok(committed.rules() == rules && committed.shapes.bytes(usize::MAX) == digests)
    }

    fn restore_record(&mut self, record: StoreRecord, bytes: &[u8]) -> Result<(), LoadError> {
        let ServedStore { replica, ledger, .. } = &mut self.served;
        match record {
            StoreRecord::Start { cursor, loaded_at, forgotten_through, .. } => {
                (replica.committed.cursor, self.loaded_at) = (cursor, loaded_at);
                ledger.forgotten_through = forgotten_through;
            }
            StoreRecord::Digests | StoreRecord::Shapes => {}
            StoreRecord::Source(source) => self.source = Some(source),
            StoreRecord::Term(term) => self.lineage.begin(term),
            StoreRecord::Run(index, progress) => {
                let (run, mut outcomes) = (ledger.restore(index, progress), Reader::new(bytes));
                for outcome in &mut run.ok_or(LoadError::Damaged)?.latest {
                    *outcome = outcomes.value().ok_or(LoadError::Damaged)?;
                }
            }
            StoreRecord::Table(record) => record.apply(bytes, replica)?,
            StoreRecord::Commit(StagedCommit { origin, progress, writer, outcome, .. }) => {
                let number = replica.committed.cursor.checked_add(1).ok_or(LoadError::Damaged)?;
                replica.committed.cursor = number;
                for (target, action) in Ops::new(bytes) {
                    let Target::Slot(slot) = target else { return Err(LoadError::Damaged) };
                    replica.apply(slot, action, writer, number)?;
                    replica.committed.table.set_changed(slot, number);
                }
                if let (CommitOrigin::Run(index), Some(progress)) = (origin, progress) {
                    let run = ledger.restore(index, progress).ok_or(LoadError::Damaged)?;
                    run.decide(outcome, number);
                    run.finish(outcome);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn write_due(&self) -> Option<Instant> {
        self.staging.as_ref()?.write_due()
    }

    /// Nothing if it has no storage.
    pub(crate) fn is_stored(&self) -> Option<bool> {
        self.staging.as_ref().map(Staging::is_stored)
    }

    /// Whether it has nothing that a member could miss: no object, and no answer to a commit.
    pub(crate) fn can_be_forgotten(&self) -> bool {
        !self.is_awaiting_storage
            && self.is_empty()
            && self.served.ledger.iter().all(|(_, run)| !run.progress.may_ask)
    }

    /// Whether there are commits that members have yet to be told of.
    pub(crate) fn has_staged(&self) -> bool {
        self.staging.as_ref().is_some_and(|staging| staging.has_commits() || staging.is_withheld)
    }

    pub(crate) fn poll_write(&mut self, now: Instant, sink: Sink) -> Option<WriteKind> {
        let staging =
            self.staging.as_ref().filter(|it| it.write_due().is_some_and(|due| now >= due))?;
        let kind = staging.next_write();
        let len = write_frame(sink, (kind, SIGNATURE), &|sink| match kind {
            WriteKind::Append => write_news(now, staging, &self.lineage, sink),
            WriteKind::Replace => self.write_snapshot(sink),
        });
        trace!("a write goes to storage", kind = kind, len = len);
        self.staging.as_mut()?.begin_write(now, kind, len);
        Some(kind)
    }

    /// It has the commits that wait, too.
    fn write_snapshot(&self, sink: Sink) {
        let (served, decided) = (&self.served.replica.committed, &self.decided().committed);
        let start = StoreRecord::Start {
            store_bytes: served.limits.bytes as u32,
            max_value: served.limits.max_value as u32,
            cursor: decided.cursor,
            loaded_at: self.loaded_at,
            forgotten_through: self.served.ledger.forgotten_through,
        };
        write_record(sink, &start, served.rules().0);
        write_record(sink, &StoreRecord::Digests, served.shapes.bytes(usize::MAX));
        write_shapes(sink, &StoreRecord::Shapes, self.schema.game, served.rules());
        if let Some(source) = &self.source {
            write_record(sink, &StoreRecord::Source(source.clone()), &[]);
        }
        self.lineage
            .terms()
            .iter()
            .for_each(|&term| write_record(sink, &StoreRecord::Term(term), &[]));
        for (index, run) in
            self.served.ledger.iter().filter(|(_, run)| run.progress.last_commit > 0)
        {
            let mut buffer = [0; 256];
            let mut outcomes = Writer::new(&mut buffer);
            if invariant!(
                run.latest.iter().try_for_each(|it| outcomes.value(it)),
                "outcomes are short"
            )
            .is_ok()
            {
                write_record(
                    sink,
                    &StoreRecord::Run(index, run.progress.clone()),
                    outcomes.written(),
                );
            }
        }
        let mut write =
            |record, bytes: &[u8]| write_record(sink, &StoreRecord::Table(record), bytes);
        for slot in 0..decided.table.end() {
            let changed = decided.table.changed(slot);
            match decided.table.get(slot) {
                Some(object) => TableRecord::of_object(object, changed, &mut write),
                None => write(TableRecord::Vacant { slot, changed }, &[]),
            }
        }
    }

    pub(crate) fn handle_written(
        &mut self,
        now: Instant,
        result: Result<(), WriteFailure>,
    ) -> Result<(), Broken> {
        let Self { staging: Some(staging), served, effects, .. } = self else { return Ok(()) };
        let is_in_use = served.subscribers.connected().next().is_some();
        match staging.end_write(now, result, is_in_use) {
            WriteVerdict::Serve(batch) => serve(staging, batch, served),
            WriteVerdict::Refuse(batch, fault) => {
                trace!("the commits that wait for storage are refused", fault = fault);
                staging.take(batch, |commit, _| {
                    if commit.has_new_effect {
                        effects.forget_latest();
                    }
                    served.refuse_unstored(commit.origin, StoreError::Storage(fault))
                })?;
                staging.copy(&served.replica.committed);
                Ok(())
            }
            WriteVerdict::Wait => Ok(()),
        }
    }
}

/// Applies a batch of commits to the served store.
pub(super) fn serve<M: Memory>(
    staging: &mut Staging<M>,
    batch: Batch,
    served: &mut ServedStore<M>,
) -> Result<(), Broken> {
    staging.take(batch, |StagedCommit { origin, writer, outcome, .. }, ops| {
        served.open_entry(writer, outcome);
        for (target, action) in ops {
            let slot = if let Target::Slot(slot) = target { Some(slot) } else { None };
            served.apply(writer, (invariant!(slot, "what took effect has a slot")?, action))?;
        }
        served.close_entry(origin, outcome)
    })
}

fn write_news<M: Memory>(now: Instant, staging: &Staging<M>, lineage: &Lineage<M>, sink: Sink) {
    lineage
        .terms()
        .last()
        .into_iter()
        .for_each(|&term| write_record(sink, &StoreRecord::Term(term), &[]));
    sink(staging.queued_records());
    let rules = staging.replica.committed.rules();
    for object in staging.unstored_objects(now) {
        for held in object.fields().filter(|held| rules.is_realtime(object.kind, held.field)) {
            write_record(
                sink,
                &StoreRecord::Table(TableRecord::of_field(object.slot, held)),
                held.bytes(),
            );
        }
    }
}
