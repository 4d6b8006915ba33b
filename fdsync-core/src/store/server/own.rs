//! What the room itself does to its store: its owner's commits, the sweep of presence, and putting
//! another store in its place.

use super::realtime::dirty_bit;
use super::served::{CommitOrigin, WatchedCommits};
use super::storage::serve;
use super::store::StoreServer;
use crate::memory::Memory;
use crate::schema::shapes::entries_in;
use crate::store::changes::Changes;
use crate::store::error::{LoadError, StoreError};
use crate::store::handle::Store;
use crate::store::limits::BYTES_PER_OP;
use crate::store::messages::{CommitHeader, CommitOutcome, StoreRequest};
use crate::store::replica::Replica;
use crate::store::saved::{self, SavedStore};
use crate::trace::trace;
use crate::violation::{Broken, invariant};
use crate::wire::ops::{Action, OpWriter, Ops, Target, WriterId};
use crate::wire::{Reader, Writer};

impl<M: Memory> StoreServer<M> {
    /// The room's own handle. Its commits wait for [`commit_own`](Self::commit_own).
    pub(crate) fn store(&mut self) -> Store<'_, M> {
        Store(&mut self.served.replica)
    }

    /// Lends that handle, and watches the commits that are made with it.
    pub(crate) fn edit<R>(&mut self, edit: impl FnOnce(&mut Store<M>) -> R) -> R {
        let first = self.served.replica.pending.commits.made();
        let result = edit(&mut self.store());
        self.store().discard();
        let numbers = first..self.served.replica.pending.commits.made();
        self.served.watched = Some(WatchedCommits { numbers, first_error: None });
        result
    }

    /// The outcome of the last edit, once all its commits are answered.
    pub(crate) fn poll_edit(&mut self) -> Option<Result<(), StoreError>> {
        let answered = self.served.replica.pending.commits.answered();
        let watched = self.served.watched.take_if(|it| answered >= it.numbers.end)?;
        Some(watched.first_error.map_or(Ok(()), Err))
    }

    /// Takes the room's own writes as it would a client's. `buffer` must hold the largest message.
    pub(crate) fn commit_own(&mut self, buffer: &mut [u8]) -> Result<(), Broken> {
        let author = self.served.replica.committed.me.clone();
        while self.served.needs_sweep && self.takes_commits() {
            self.sweep_presence(buffer)?;
        }
        while self.served.replica.pending.commits.has_unsent() && self.takes_commits() {
            let (Replica { committed, pending, .. }, mut out) =
                (&mut self.served.replica, Writer::new(buffer));
            invariant!(pending.commits.write_next(committed, &mut out), "a commit fits a message")?;
            let mut message = Reader::new(out.written()).with_length().unwrap_or(Reader::new(&[]));
            let header = match message.value() {
                Some(StoreRequest::Commit(header)) => Some(header),
                _ => None,
            };
            self.commit((&author, CommitOrigin::Owner), header, Ops::new(message.rest()))?;
        }
        if self.bytes_claimed() < self.last_claimed {
            self.served.replica.pending.realtime.resend_all();
        }
        while self.served.replica.pending.realtime.has_unsent() {
            let Replica { committed, pending, events, .. } = &mut self.served.replica;
            let mut out = Writer::new(buffer);
            let written =
                pending.realtime.write((committed, &pending.commits), events, &mut out, 0);
            let taken =
                self.apply_realtime((&author, None), u32::MAX, (self.cursor(), out.written()));
            invariant!(taken, "the room's realtime writes are valid")?;
            if written.is_ok() {
                let Replica { committed, pending, .. } = &mut self.served.replica;
                pending.realtime.drop_applied(&committed.table);
            }
        }
        self.last_claimed = self.bytes_claimed();
        Ok(())
    }

    fn takes_commits(&self) -> bool {
        self.has_space() && self.decided().committed.cursor < u32::MAX
    }

    /// Deletes as many objects of presence whose owner has gone as one commit takes.
    fn sweep_presence(&mut self, buffer: &mut [u8]) -> Result<(), Broken> {
        let (committed, subscribers) = (&self.decided().committed, &self.served.subscribers);
        let end = if committed.rules().has_presence() { committed.table.end() } else { 0 };
        let mut left = (0..end).filter_map(|slot| committed.table.get(slot)).filter(|object| {
            committed.rules().is_presence(object.kind)
                && !object.owner.is_empty()
                && !subscribers.connected().any(|it| it.author.name().as_bytes() == object.owner)
        });
        let (mut out, mut ops) = (Writer::new(buffer), OpWriter::default());
        // By name, since one may be so new that only the staged store has it.
        for object in left.by_ref().take(committed.limits.max_commit / (2 * BYTES_PER_OP)) {
            let target = Target::Name(object.kind, object.name());
            invariant!(ops.write(&mut out, target, Action::Delete), "a commit fits a message")?;
        }
        self.served.needs_sweep = left.next().is_some();
        if out.len() == 0 {
            return Ok(());
        }
        let (author, frame) = (self.served.replica.committed.me.clone(), self.served.replica.frame);
        let header = CommitHeader { seen: self.cursor(), frame, effect: None };
        self.commit((&author, CommitOrigin::Sweep), Some(header), Ops::new(out.written()))
    }

    /// Whether it has no objects but those of presence.
    pub(crate) fn is_empty(&self) -> bool {
        self.decided().committed.lasting_objects().next().is_none()
    }

    pub(crate) fn save(&self, sink: &mut dyn FnMut(&[u8])) {
        saved::write(&self.served.replica.committed, self.schema.game, None, sink);
    }

    /// Without `keeps_types`, a store that has no schema takes only the file's rules.
    pub(crate) fn load(&mut self, file: &[u8], keeps_types: bool) -> Result<(), LoadError> {
        let saved = SavedStore::parse(file)?;
        saved.check(&self.served.replica.committed, self.schema.game)?;
        self.extend_schema(saved.rules, entries_in(if keeps_types { saved.digests } else { &[] }));
        self.source = saved.source;
        self.replace(saved.changes).map_err(|Broken| LoadError::Damaged)
    }

    /// Puts what `changes` make in the place of everything, and has every member load it anew.
    pub(super) fn replace(&mut self, changes: &[u8]) -> Result<(), Broken> {
        if let Some(staging) = &mut self.staging {
            serve(staging, staging.queued(), &mut self.served)?;
        }
        // Born later than anything a client has seen, so that no write on its way lands on it.
        self.loaded_at = self.cursor().saturating_add(1);
        trace!("the store is replaced", cursor = self.loaded_at);
        let replica = &mut self.served.replica;
        replica.committed.cursor = self.loaded_at;
        replica.clear();
        let applied = replica.apply_by_name(changes);
        replica.reveal();
        self.staging.iter_mut().for_each(|staging| staging.handle_replaced(&replica.committed));
        self.served.log.forget();
        self.served.subscribers.start_over();
        invariant!(applied, "a store is replaced only by one that fits")
    }

    /// Applies as the room's own the changes of another store's commit, or of its realtime fields.
    pub(super) fn mirror(&mut self, changes: &[u8]) -> Result<(), Broken> {
        let Some(number) = self.cursor().checked_add(1) else { return Ok(()) };
        let served = &mut self.served;
        let applied = Changes(Reader::new(changes)).try_for_each(|change| {
            let Some((slot, action)) = served.replica.op_for(change, number) else { return Ok(()) };
            if let Action::Write { field, .. } = action
                && let Some(bit) = dirty_bit(&served.replica.committed, change.header.kind, field)
            {
                served.subscribers.mark_for_all(slot, bit);
                let applied = served.replica.apply(slot, action, WriterId::ROOM, number);
                return invariant!(applied, "it fitted there");
            }
            if served.cursor() < number {
                served.open_entry(WriterId::ROOM, CommitOutcome::Applied);
            }
            served.apply(WriterId::ROOM, (slot, action))
        });
        served.log.close();
        served.replica.events.end_changes();
        applied
    }
}
