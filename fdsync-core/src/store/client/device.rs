//! A client's copy and its waiting commits, kept on its device.
//!
//! A commit is appended as soon as it is made, and all is written anew now and then. The device is
//! told that a commit may be sent before it is. So whatever a crash leaves there, the room can tell
//! which of its commits it has had.

use serde::{Deserialize, Serialize};

use super::StoreClient;
use crate::memory::Memory;
use crate::schema::Schema;
use crate::schema::rules::Rules;
use crate::store::author::Author;
use crate::store::error::LoadError;
use crate::store::limits::StoreLimits;
use crate::store::messages::{MAX_UNANSWERED, RoomTag};
use crate::store::pending::PendingOp;
use crate::store::records::{
    Sink, StoredFrames, TableRecord, WriteKind, read_record, write_frame, write_record,
    write_shapes,
};
use crate::store::replica::Replica;
use crate::store::saved::check_types;
use crate::time::{Instant, Span, secs};
use crate::trace::trace;
use crate::wire::Reader;

const SIGNATURE: [u8; 8] = *b"FDSYNCD\x1a";
/// How often the copy is written, at most, unless commits wait for that.
const SNAPSHOT_INTERVAL: Span = secs(2);
const RETRY: Span = secs(1);

// The order is a file format: add at the end.
#[derive(Serialize, Deserialize)]
enum DeviceRecord<'a> {
    /// Opens a snapshot. Its bytes are the rules.
    Start(SnapshotHeader),
    /// Its bytes are the short digests of the fields' types.
    Digests,
    /// Its bytes are those types' whole shapes.
    Shapes,
    Table(#[serde(borrow)] TableRecord<'a>),
    /// An operation of a commit, with its object's name. Its bytes are the value.
    Op(PendingOp, &'a str),
    Realtime(PendingOp, &'a str),
    /// So many of the commits here may have been sent.
    Sendable(u32),
    /// The room that all this is for. A copy has none until one has welcomed it.
    Room(RoomTag),
}

#[derive(Serialize, Deserialize)]
struct SnapshotHeader {
    incarnation: u32,
    /// The room's number for the first commit here, within the run.
    first_number: u32,
    store_id: u32,
    /// Zero if the store has never arrived.
    cursor: u32,
    limits: StoreLimits,
    me: Author,
}

/// What a device has. The commits are counted as the queue does.
#[derive(Clone, Copy, Default)]
struct DeviceState {
    first: u32,
    sendable: u32,
    made: u32,
    /// Those of the copy, and of the local realtime values.
    revisions: (u32, u32),
    has_copy: bool,
}

#[derive(Default)]
pub(super) struct DeviceCopy {
    saved: DeviceState,
    /// What it will have if the write that is out succeeds.
    writing: Option<DeviceState>,
    needs_snapshot: bool,
    snapshot_due: Instant,
    /// When to try again, if the last write failed.
    retry_at: Option<Instant>,
    /// It may have commits that it was never told could be sent.
    may_have_unsent: bool,
}

impl DeviceCopy {
    /// How many commits may have been sent. A device that fails holds none up, unless it might bring
    /// them back as new.
    pub(super) fn sendable(&self) -> u32 {
        if self.retry_at.is_some() && !self.may_have_unsent {
            u32::MAX
        } else {
            self.saved.sendable
        }
    }

    pub(super) fn ask_for_snapshot(&mut self) {
        self.needs_snapshot = true;
    }
}

impl<M: Memory> StoreClient<M> {
    /// From now on keeps the copy on a device that has these bytes. The client must be unused, and
    /// after an error must stay so.
    pub(crate) fn open_device(&mut self, saved: &[u8], game: Schema) -> Result<(), LoadError> {
        let mut device = DeviceCopy { needs_snapshot: true, ..DeviceCopy::default() };
        if !saved.is_empty() {
            let mut frames = StoredFrames::new(saved, SIGNATURE)?;
            let mut snapshot = frames.next().ok_or(LoadError::Damaged)?;
            self.restore_header(&mut snapshot, game)?;
            for mut records in
                core::iter::once(snapshot).chain(core::iter::from_fn(|| frames.next()))
            {
                while !records.rest().is_empty() {
                    self.restore_record(read_record(&mut records)?, &mut device.saved)?;
                }
            }
            if !frames.is_torn() {
                return Err(LoadError::Damaged);
            }
            let Replica { committed, pending, .. } = &mut self.replica;
            pending.discard();
            pending.commits.assume_sent(device.saved.sendable);
            (device.saved.sendable, device.saved.made) =
                (pending.commits.sent(), pending.commits.made());
            (device.saved.has_copy, self.is_restored) = (committed.cursor > 0, true);
            device.may_have_unsent = device.saved.sendable < device.saved.made;
            // Nothing can be appended after a torn write.
            device.needs_snapshot = !frames.rest().is_empty();
            trace!("the store is restored from the device", commits = device.saved.made);
            if device.saved.has_copy {
                self.replica.reveal();
            }
        }
        self.device = Some(device);
        Ok(())
    }

    fn restore_header(&mut self, snapshot: &mut Reader, game: Schema) -> Result<(), LoadError> {
        let ((DeviceRecord::Start(header), rules), (DeviceRecord::Digests, digests)) =
            (read_record(snapshot)?, read_record(snapshot)?)
        else {
            return Err(LoadError::Damaged);
        };
        let shapes = match read_record(&mut { *snapshot })? {
            (DeviceRecord::Shapes, shapes) => Some(Reader::new(shapes)),
            _ => None,
        };
        let (committed, rules) = (&mut self.replica.committed, Rules(rules));
        if !rules.extends(committed.rules()) && !committed.rules().extends(rules) {
            return Err(LoadError::OtherSchema);
        } else if header.cursor > 0 && !self.capacity.covers(&header.limits) {
            return Err(LoadError::TooLarge);
        }
        check_types((committed, game), rules, digests, shapes)?;
        if header.cursor > 0 {
            committed.limits = header.limits;
        }
        (committed.cursor, committed.me) = (header.cursor, header.me);
        (self.replica.run.incarnation, self.replica.run.first_number, self.replica.run.store_id) =
            (header.incarnation, header.first_number, header.store_id);
        Ok(())
    }

    pub(crate) fn has_device(&self) -> bool {
        self.device.is_some()
    }

    /// Whether the device has every local write that the room has not answered.
    pub(crate) fn is_saved(&self) -> bool {
        let pending = &self.replica.pending;
        self.device.as_ref().is_some_and(|DeviceCopy { saved, .. }| {
            (saved.made, saved.revisions.1) == (pending.commits.made(), pending.realtime_revision)
        })
    }

    /// When the next write is due, and of which kind.
    pub(crate) fn next_save(&self) -> Option<(Instant, WriteKind)> {
        let device = self.device.as_ref().filter(|device| device.writing.is_none())?;
        let (saved, pending) = (device.saved, &self.replica.pending);
        let (appended, replaced) = (
            self.state_after(saved, WriteKind::Append),
            self.state_after(saved, WriteKind::Replace),
        );
        // A copy that is loading anew must not take the place of a whole one.
        let can_replace = replaced.has_copy || !saved.has_copy;
        let must_replace = device.needs_snapshot || saved.made < pending.commits.answered();
        let earliest = device.retry_at.unwrap_or(Instant::ZERO);
        if must_replace
            || (replaced.sendable > appended.sendable
                && pending.commits.sent() == appended.sendable)
        {
            can_replace.then_some((earliest, WriteKind::Replace))
        } else if (appended.made, appended.sendable) != (saved.made, saved.sendable) {
            Some((earliest, WriteKind::Append))
        } else {
            let due = if pending.is_closed { earliest } else { device.snapshot_due };
            (replaced.revisions != saved.revisions && can_replace)
                .then_some((due, WriteKind::Replace))
        }
    }

    fn state_after(&self, saved: DeviceState, kind: WriteKind) -> DeviceState {
        let Replica { committed, pending, .. } = &self.replica;
        let mut state = DeviceState { made: pending.commits.made(), ..saved };
        if kind == WriteKind::Replace {
            (state.first, state.has_copy) =
                (pending.commits.answered(), committed.loading.is_none() && committed.cursor > 0);
            state.revisions = (self.revision, pending.realtime_revision);
        }
        // The room remembers the outcomes of no more.
        let most = if self.is_live() { state.made.min(state.first + MAX_UNANSWERED) } else { 0 };
        DeviceState { sendable: most.max(saved.sendable).max(pending.commits.sent()), ..state }
    }

    pub(crate) fn poll_save(
        &mut self,
        now: Instant,
        game: Schema,
        sink: Sink,
    ) -> Option<WriteKind> {
        let (_, mut kind) = self.next_save().filter(|&(due, _)| now >= due)?;
        let device = self.device.as_ref()?;
        let (saved, replaced) = (device.saved, self.state_after(device.saved, WriteKind::Replace));
        // A steady writer would otherwise put the snapshot off for ever.
        if now >= device.snapshot_due && replaced.has_copy && replaced.revisions != saved.revisions
        {
            kind = WriteKind::Replace;
        }
        let state = self.state_after(saved, kind);
        write_frame(sink, (kind, SIGNATURE), &|sink| {
            if kind == WriteKind::Replace {
                self.write_copy(state, game, sink);
            }
            let first = if kind == WriteKind::Replace { state.first } else { saved.made };
            let commits = &self.replica.pending.commits;
            commits.for_each_op(first, |op, name, value| {
                write_record(sink, &DeviceRecord::Op(op, name), value)
            });
            write_record(sink, &DeviceRecord::Sendable(state.sendable - state.first), &[]);
        });
        let device = self.device.as_mut()?;
        if kind == WriteKind::Replace {
            (device.needs_snapshot, device.snapshot_due) = (false, now + SNAPSHOT_INTERVAL);
        }
        device.may_have_unsent |= state.sendable < state.made;
        device.writing = Some(state);
        Some(kind)
    }

    fn write_copy(&self, state: DeviceState, game: Schema, sink: Sink) {
        let Replica { committed, pending, .. } = &self.replica;
        let header = SnapshotHeader {
            incarnation: self.replica.run.incarnation,
            first_number: self.replica.run.first_number.wrapping_add(state.first),
            store_id: self.replica.run.store_id,
            cursor: if state.has_copy { committed.cursor } else { 0 },
            limits: committed.limits,
            me: committed.me.clone(),
        };
        let rules = committed.rules();
        write_record(sink, &DeviceRecord::Start(header), rules.0);
        write_record(sink, &DeviceRecord::Digests, committed.shapes.bytes(usize::MAX));
        write_shapes(sink, &DeviceRecord::Shapes, game, rules);
        self.room.into_iter().for_each(|room| write_record(sink, &DeviceRecord::Room(room), &[]));
        for object in committed.lasting_objects().take_while(|_| state.has_copy) {
            TableRecord::of_object(object, 0, |record, bytes| {
                write_record(sink, &DeviceRecord::Table(record), bytes)
            });
        }
        pending.for_each_realtime(|op, name, value| {
            if !rules.is_presence(op.kind) {
                write_record(sink, &DeviceRecord::Realtime(op, name), value);
            }
        });
    }

    pub(crate) fn handle_saved(&mut self, now: Instant, is_saved: bool) {
        let Some(device) = &mut self.device else { return };
        let Some(state) = device.writing.take() else { return };
        if is_saved {
            (device.saved, device.retry_at) = (state, None);
            device.may_have_unsent = state.sendable < state.made;
        } else {
            trace!("the device has not taken a write");
            (device.needs_snapshot, device.retry_at) = (true, Some(now + RETRY));
        }
    }

    fn restore_record(
        &mut self,
        (record, bytes): (DeviceRecord, &[u8]),
        saved: &mut DeviceState,
    ) -> Result<(), LoadError> {
        let replica = &mut self.replica;
        match record {
            DeviceRecord::Start(_) | DeviceRecord::Digests => return Err(LoadError::Damaged),
            DeviceRecord::Shapes => {}
            DeviceRecord::Table(record) => record.apply(bytes, replica)?,
            DeviceRecord::Op(op, name) => replica.pending.commits.restore(op, name, bytes)?,
            DeviceRecord::Realtime(op, name) => {
                replica.pending.restore_realtime(op, name, bytes)?
            }
            DeviceRecord::Sendable(count) => saved.sendable = count,
            DeviceRecord::Room(room) => self.room = Some(room),
        }
        Ok(())
    }
}
