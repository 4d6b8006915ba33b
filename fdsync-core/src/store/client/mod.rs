//! A client's end of the store: it sends commits, and applies the room's log.

mod device;

use self::device::DeviceCopy;
use super::author::{Author, WriterRole};
use super::committed::StoreProgress;
use super::error::{Resync, StoreError};
use super::handle::Store;
use super::limits::StoreLimits;
use super::messages::{self, RoomTag, StoreHello, StoreRequest, StoreResponse, read_schema};
use super::object::StoredField;
use super::packet_order::PacketOrder;
use super::replica::{Divergence, Replica};
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};
use crate::schema::SchemaRef;
use crate::schema::shapes::entries_in;
use crate::trace::trace;
use crate::violation::{Full, Violation};
use crate::wire::ops::{Ops, Target, WriterId};
use crate::wire::{Reader, Writer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Subscription {
    /// The room has no store, or has not said so yet.
    Idle,
    OwesHello,
    AwaitingWelcome,
    /// The room's store does not go on from this copy, and the game has yet to agree to take it.
    Diverged,
    Following,
    CatchingUp,
}

pub(crate) struct StoreClient<M: Memory> {
    replica: Replica<M>,
    /// What there is memory for.
    capacity: StoreLimits,
    state: Subscription,
    /// The room that first welcomed this run. No other takes its commits.
    room: Option<RoomTag>,
    /// The copy has come from a device, and has not caught up since.
    is_restored: bool,
    /// It changes whenever the copy does in a way that a device would keep.
    revision: u32,
    device: Option<DeviceCopy>,
    packets: PacketOrder,
}

impl<M: Memory> StoreClient<M> {
    pub(crate) fn new(
        memory: &mut M,
        capacity: StoreLimits,
        schema: SchemaRef,
        entropy: u64,
    ) -> Result<Self, OutOfMemory> {
        let mut replica = Replica::new(memory, capacity, WriterRole::Player, entropy)?;
        if !schema.is_empty() && replica.committed.set_rules_of(schema) == Err(Full) {
            // It exceeds every room that this client can hold, which `connect` reports.
            trace!("the schema exceeds the store's capacity");
        }
        replica.committed.loading = (capacity.bytes > 0).then(StoreProgress::default);
        replica.run.incarnation = entropy as u32;
        Ok(Self {
            replica,
            capacity,
            state: Subscription::Idle,
            room: None,
            is_restored: false,
            revision: 0,
            device: None,
            packets: PacketOrder::default(),
        })
    }

    /// The game's handle, whose commits are made in this match and at this confirmed frame.
    pub(crate) fn store(&mut self, match_id: u32, frame: FrameId) -> Store<'_, M> {
        (self.replica.match_id, self.replica.frame) = (match_id, frame);
        Store(&mut self.replica)
    }

    pub(crate) fn replica(&self) -> &Replica<M> {
        &self.replica
    }

    /// Whether the room has answered every commit and confirmed every realtime value.
    pub(crate) fn is_settled(&self) -> bool {
        self.replica.pending.is_settled()
    }

    pub(crate) fn has_waiting_commits(&self) -> bool {
        self.replica.pending.commits.made() != self.replica.pending.commits.answered()
    }

    /// Drops the open commit, and fails every later one.
    pub(crate) fn stop_writing(&mut self) {
        self.replica.pending.close();
    }

    /// Tells the game of all that the room has not answered, and never will. What a device keeps
    /// goes on waiting there.
    pub(crate) fn give_up(&mut self) {
        self.state = Subscription::Idle;
        match self.device {
            Some(_) => self.stop_writing(),
            None => self.replica.pending.give_up(&mut self.replica.events),
        }
    }

    pub(crate) fn can_hold(&self, room: &StoreLimits) -> bool {
        self.capacity.covers(room)
    }

    /// Whether the device's copy is of a room with a store, and so not of this one. Such a room would
    /// refuse the commits that wait, and gets no hello to tell by.
    pub(crate) fn is_saved_for_other_than(&self, room: &StoreLimits) -> bool {
        room.bytes == 0 && self.device.is_some() && self.replica.run.store_id != 0
    }

    /// Begins a connection to a room with these limits, unless the schema exceeds them.
    pub(crate) fn connect(&mut self, room: StoreLimits, schema: SchemaRef) -> Result<(), Full> {
        let Replica { committed, pending, events, .. } = &mut self.replica;
        (committed.limits, self.packets) = (room, self.packets.for_next_connection());
        if room.bytes == 0 {
            (self.state, committed.loading) = (Subscription::Idle, None);
            pending.refuse_all(events, [StoreError::NoStore; 2]);
            return Ok(());
        }
        self.state = Subscription::OwesHello;
        let len = schema.encoded_len().max(committed.rules().0.len());
        if len <= room.max_commit { Ok(()) } else { Err(Full) }
    }

    pub(crate) fn disconnect(&mut self) {
        self.state = Subscription::Idle;
    }

    /// The last commit that is applied, once the room has said which store this is.
    pub(crate) fn cursor(&self) -> u32 {
        if self.is_welcomed() { self.replica.committed.cursor } else { 0 }
    }

    /// Writes as many of the next messages as fit.
    pub(crate) fn write_messages(&mut self, out: &mut Writer) {
        let is_accepted = self.replica.divergence == Divergence::Accepted;
        if (self.state == Subscription::OwesHello
            || (self.state == Subscription::Diverged && is_accepted))
            && self.write_hello(out).is_ok()
        {
            self.state = Subscription::AwaitingWelcome;
        }
        let end = if self.is_live() {
            self.device.as_ref().map_or(u32::MAX, DeviceCopy::sendable)
        } else {
            0
        };
        let Replica { committed, pending, .. } = &mut self.replica;
        let commits = &mut pending.commits;
        while commits.sent() < end
            && commits.has_unsent()
            && commits.write_next(committed, out).is_ok()
        {}
    }

    fn write_hello(&self, out: &mut Writer) -> Result<(), Full> {
        let Replica { committed, pending, divergence, .. } = &self.replica;
        let hello = StoreHello {
            incarnation: self.replica.run.incarnation,
            room: self.room,
            store_id: self.replica.run.store_id,
            cursor: committed.cursor,
            is_whole: committed.loading.is_none() && !self.is_restored,
            keeps_copy: *divergence != Divergence::Accepted
                && committed.lasting_objects().next().is_some(),
            is_saved: self.device.is_some(),
            answered: self.replica.run.first_number.wrapping_add(pending.commits.answered()),
            sent: self.replica.run.first_number.wrapping_add(pending.commits.sent()),
        };
        messages::write_with(out, &StoreRequest::Hello(hello), |out| committed.write_schema(out))
    }

    /// Applies the messages in `bytes`, and returns how many bytes that has used up.
    ///
    /// Those of a catch-up are left until they are all there, so that the game sees no part of a
    /// commit. If they would outgrow an inbox of `capacity`, the store is hidden instead.
    pub(crate) fn read_messages(&mut self, bytes: &[u8], capacity: usize) -> Result<usize, Resync> {
        let is_crowded = bytes.len() + self.replica.limits().max_message() > capacity;
        let (mut reader, mut has_end) = (Reader::new(bytes), false);
        loop {
            let loading = &mut self.replica.committed.loading;
            if self.state != Subscription::CatchingUp {
                has_end = false;
            } else if loading.is_none() && !has_end {
                has_end = holds_end_of_catch_up(reader);
                match (has_end, is_crowded) {
                    (true, _) => {}
                    (false, true) => {
                        trace!("the store is hidden until a long catch-up ends");
                        *loading = Some(StoreProgress::default());
                    }
                    (false, false) => break,
                }
            }
            let Some(message) = reader.with_length() else { break };
            self.handle_message(message).map_err(|cause| self.start_over(cause))?;
        }
        Ok(bytes.len() - reader.rest().len())
    }

    fn handle_message(&mut self, mut message: Reader) -> Result<(), Resync> {
        let response = message.value().ok_or(Violation::Malformed)?;
        let ops = Ops::new(message.rest());
        self.revision = self.revision.wrapping_add(1);
        match response {
            StoreResponse::Welcome {
                room,
                store_id,
                is_continued,
                writer,
                user,
                role,
                applied,
            } => {
                if self.replica.committed.me.user.as_ref().is_some_and(|own| *own != user) {
                    return Err(Resync::OtherUser);
                }
                if self.room.is_none() && room.is_some() {
                    // Before any commit is sent, or the next run could send it to another room too.
                    self.device.iter_mut().for_each(DeviceCopy::ask_for_snapshot);
                    self.room = room;
                }
                self.replica.run.store_id = store_id;
                self.handle_welcome(
                    Author { writer, user: Some(user), role },
                    is_continued,
                    applied,
                );
            }
            StoreResponse::Diverged => {
                trace!("the room's store does not go on from this client's copy");
                self.state = Subscription::Diverged;
                if self.replica.divergence == Divergence::NotFound {
                    self.replica.divergence = Divergence::Found;
                    self.replica.events.push_diverged();
                }
            }
            StoreResponse::Renamed { store_id } => self.replica.run.store_id = store_id,
            StoreResponse::Schema => self.handle_schema(message)?,
            StoreResponse::LogEntry { writer, outcome } => {
                let is_own = writer == self.replica.committed.me.writer;
                if !is_own {
                    self.replica.committed.table.prefetch(ops);
                }
                let logged = self.apply(ops, writer)?;
                let cursor = &mut self.replica.committed.cursor;
                *cursor = cursor.checked_add(1).ok_or(Violation::OverLimit)?;
                if is_own {
                    self.replica.settle(outcome, logged)?;
                }
                self.replica.events.end_changes();
            }
            StoreResponse::CatchUp { from_nothing } => {
                if from_nothing {
                    self.clear();
                }
                self.state = Subscription::CatchingUp;
            }
            StoreResponse::Objects { slots } => {
                let last = self.catch_up(ops)?;
                if let Some(progress) = &mut self.replica.committed.loading {
                    let done = progress.done.max(last.saturating_add(1)).min(slots);
                    *progress = StoreProgress { done, total: slots };
                }
            }
            StoreResponse::Answer(outcome) => {
                // The room cannot store such a refusal, so the device must not bring the commit back.
                if let Some(StoreError::Storage(_)) = outcome.error() {
                    self.device.iter_mut().for_each(DeviceCopy::ask_for_snapshot);
                }
                self.replica.settle(outcome, 0)?;
            }
            StoreResponse::CaughtUp { cursor } => {
                trace!("the store has caught up", cursor = cursor);
                (self.replica.committed.cursor, self.state) = (cursor, Subscription::Following);
                self.is_restored = false;
                self.replica.reveal();
            }
        }
        Ok(())
    }

    /// The room has dealt with `applied` commits of this run.
    fn handle_welcome(&mut self, me: Author, is_continued: bool, applied: u32) {
        let Replica { committed, pending, scratch, divergence, run, .. } = &mut self.replica;
        let sent = run.first_number.wrapping_add(pending.commits.sent());
        if let Ok(ahead @ 1..) = u32::try_from(applied.wrapping_sub(sent).cast_signed()) {
            trace!("the device is behind its own run", ahead = ahead);
            run.first_number = run.first_number.wrapping_add(ahead);
            self.device.iter_mut().for_each(DeviceCopy::ask_for_snapshot);
        }
        pending.resend_after(applied.wrapping_sub(run.first_number));
        if !is_continued {
            pending.follow_own_values(committed);
        }
        (committed.me, *divergence, self.state) =
            (me, Divergence::NotFound, Subscription::Following);
        pending.renew_presence(committed, scratch);
        if !is_continued {
            trace!("the room's store is new to this client", store_id = run.store_id);
            pending.forget_slots();
            self.clear();
        }
    }

    /// A newer build has added to the room's schema, or has brought the first one.
    fn handle_schema(&mut self, message: Reader) -> Result<(), Resync> {
        let ((rules, shapes), committed) = (read_schema(message)?, &mut self.replica.committed);
        if !rules.can_share_with(committed.rules())
            || !committed.shapes.agree_with(entries_in(shapes))
        {
            return Err(Resync::OtherSchema);
        }
        // So that undoing a delete brings back the fields that this build does not know.
        if rules.is_sound() && rules.adds_to(committed.rules()) {
            committed.set_rules(rules).map_err(|Full| Violation::OverLimit)?;
            committed.shapes.extend(entries_in(shapes));
        }
        Ok(())
    }

    /// Returns how many operations there were.
    fn apply(&mut self, mut ops: Ops, writer: WriterId) -> Result<usize, Resync> {
        ops.try_fold(0, |count, (target, action)| {
            let Target::Slot(slot) = target else { return Err(Violation::Malformed.into()) };
            self.replica.apply(slot, action, writer, 0)?;
            Ok(count + 1)
        })
    }

    /// Applies a part of a catch-up, and returns its last slot.
    fn catch_up(&mut self, mut ops: Ops) -> Result<u32, Resync> {
        ops.try_fold(0, |_, (target, action)| {
            let Target::Slot(slot) = target else { return Err(Violation::Malformed.into()) };
            // A realtime value can overtake the stream, and the room would not send it again.
            let committed = &self.replica.committed;
            let is_overtaken = action.as_put().zip(committed.table.get(slot)).is_some_and(
                |((field, ..), object)| {
                    committed.rules().is_realtime(object.kind, field)
                        && object.field(field).is_some_and(|held| held.changed > 0)
                },
            );
            if !is_overtaken {
                self.replica.apply(slot, action, WriterId::NOBODY, 0)?;
            }
            Ok(slot)
        })
    }

    /// The table may hold part of a commit, so the next connection loads all of it.
    fn start_over(&mut self, cause: Resync) -> Resync {
        if !matches!(cause, Resync::OtherSchema | Resync::OtherUser) {
            trace!("the store cannot follow the room's, and is dropped", cause = cause);
            self.clear();
        }
        cause
    }

    fn clear(&mut self) {
        self.replica.clear();
        self.replica.committed.cursor = 0;
    }

    fn is_welcomed(&self) -> bool {
        matches!(self.state, Subscription::Following | Subscription::CatchingUp)
    }

    /// Whether it may send writes. Those from a device may be to objects that are newer than its copy.
    fn is_live(&self) -> bool {
        self.is_welcomed() && self.replica.committed.loading.is_none() && !self.is_restored
    }

    pub(crate) fn has_realtime_to_send(&self) -> bool {
        self.is_live() && self.replica.pending.realtime.has_unsent()
    }

    pub(crate) fn awaits_echo(&self) -> bool {
        self.is_live() && !self.replica.pending.realtime.is_empty()
    }

    /// Notes that the room's echo of what was sent before the last call is overdue.
    pub(crate) fn age_realtime(&mut self) {
        self.replica.pending.realtime.handle_timeout();
    }

    /// Fills a realtime section of the packet with this number. Returns whether everything fitted.
    pub(crate) fn write_realtime(&mut self, out: &mut Writer, packet: u32) -> bool {
        let Replica { committed, pending, events, .. } = &mut self.replica;
        pending.realtime.write((committed, &pending.commits), events, out, packet).is_ok()
    }

    /// Takes a realtime section, which the room wrote with the commits up to `seen` applied.
    pub(crate) fn handle_realtime(
        &mut self,
        packet: u32,
        (seen, ops): (u32, &[u8]),
        has_arrived: impl Fn(u32) -> bool,
    ) -> Result<(), Resync> {
        let changed = self.packets.rank(packet);
        for (target, action) in Ops::new(ops) {
            let Replica { committed, pending, events, .. } = &mut self.replica;
            let Some((field, stamp, value)) = action.as_put() else { continue };
            let Some(object) = committed.table.resolve(target, seen) else { continue };
            // Packets overtake one another.
            if object.field(field).is_some_and(|held| held.changed > changed) {
                continue;
            }
            let (slot, echo) = (object.slot, StoredField { field, stamp, changed, value });
            if value.is_some() {
                pending.realtime.handle_echo(
                    (object, echo),
                    committed.me.writer,
                    events,
                    &has_arrived,
                );
            }
            if self.device.is_some() && !committed.rules().is_presence(object.kind) {
                self.revision = self.revision.wrapping_add(1);
            }
            let applied = self.replica.apply(slot, action, stamp.writer, changed);
            applied.map_err(|error| self.start_over(error.into()))?;
        }
        self.replica.events.end_changes();
        Ok(())
    }
}

fn holds_end_of_catch_up(mut reader: Reader) -> bool {
    let mut messages = core::iter::from_fn(|| reader.with_length());
    messages.any(|mut message| matches!(message.value(), Some(StoreResponse::CaughtUp { .. })))
}
