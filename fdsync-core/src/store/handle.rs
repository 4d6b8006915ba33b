//! What a game does with the store.

use core::borrow::Borrow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::changes::{CommitId, StoreEvent, dump_object};
use super::committed::StoreProgress;
use super::error::StoreError;
use super::list::{List, ListPosition};
use super::messages::EffectId;
use super::pending::{CommitNotes, OpKind};
use super::replica::{Divergence, Replica};
use super::saved;
use crate::hash::xxh3;
use crate::ids::{FrameId, Name};
use crate::memory::Memory;
use crate::schema::{Field, Kind, Schema};
use crate::wire::Writer;
use crate::wire::value::{Check, decode_stored};

/// Named objects with typed fields, which converge for everyone in a room.
///
/// Writes gather until [`commit`](Self::commit), which also reports the first of them that was
/// wrong. Reads show the room's values with the local writes on top, also while offline.
///
#[cfg_attr(feature = "alloc", doc = "```")]
#[cfg_attr(not(feature = "alloc"), doc = "```ignore")]
/// use fdsync_core::*;
/// # let (settings, config) = (RoomSettings::new(2).with_store(4096), RoomConfig::new());
/// # let mut room = Room::<(), _>::new(&mut Heap, RoomId(0), settings, config, [0; 32])?;
/// # room.set_schema(SCHEMA)?;
///
/// schema! { const SCHEMA; struct Task { TITLE: String, VOTES: i64 [sum] } }
///
/// let mut store = room.store(); // A client's works alike.
/// store.create::<Task>("milk");
/// store.set("milk", Task::TITLE, "Buy milk");
/// store.merge("milk", Task::VOTES, &1);
/// store.commit()?;
/// assert_eq!(store.get("milk", Task::VOTES), Some(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A game's `step` has no way to the store, since a value with two owners would desync it:
///
/// ```compile_fail,E0599
/// use fdsync_core::{Frame, Game};
///
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Cheat;
///
/// impl Game for Cheat {
///     type Input = ();
///     const NAME: &'static str = "cheat";
///
///     fn step(&mut self, frame: &mut Frame<Self>) {
///         frame.store();
///     }
/// }
/// ```
///
/// Nor can the assets carry it in, since they outlive any loan of it:
///
/// ```compile_fail,E0505
/// use fdsync_core::{Client, Memory, Simulation};
///
/// fn smuggle<S: Simulation, M: Memory>(mut client: Client<S, M>) {
///     let store = client.store();
///     let _runs_step = client;
///     store.hash();
/// }
/// ```
pub struct Store<'a, M: Memory>(pub(crate) &'a mut Replica<M>);

impl<M: Memory> Store<'_, M> {
    /// Creates the object, unless it exists. A name has 1 to 32 bytes. The user whose create
    /// reaches the room first is its owner.
    pub fn create<K: Kind>(&mut self, name: &str) {
        self.create_raw(K::INDEX, name);
    }

    /// Deletes the object, if it exists. That takes permission to write all of its fields.
    pub fn delete<K: Kind>(&mut self, name: &str) {
        self.delete_raw(K::INDEX, name);
    }

    /// Writes a field that has no merge rule.
    pub fn set<T: Borrow<V>, V: Serialize + ?Sized>(
        &mut self,
        name: &str,
        field: Field<T>,
        value: &V,
    ) {
        self.write(OpKind::Set, (field.kind, name, field.index), field.check, value);
    }

    /// Takes the value out of a field that is not realtime, so that it reads as if never written.
    pub fn unset<T>(&mut self, name: &str, field: Field<T>) {
        self.write_bytes(OpKind::Unset, (field.kind, name, field.index), &[]);
    }

    /// The list of this name, which has 1 to 32 bytes, of the objects whose `field` puts them in it.
    pub fn list<'a>(&'a mut self, field: Field<ListPosition>, name: &'a str) -> List<'a, M> {
        List { replica: self.0, field, name }
    }

    /// A name for a new object, of 13 random letters and digits, which no other writer will choose.
    pub fn unique_name(&mut self) -> Name {
        Name::of_number(self.0.keys.draw())
    }

    /// Has the room merge `value` into a field by its rule: for `sum`, this adds.
    pub fn merge<T: Serialize>(&mut self, name: &str, field: Field<T>, value: &T) {
        self.write(OpKind::Merge, (field.kind, name, field.index), field.check, value);
    }

    /// Writes a field if the room's copy holds `expected` when the commit arrives, and otherwise
    /// has the room refuse the whole commit. The value does not show until the room has committed.
    pub fn compare_and_set<T: Borrow<V>, V: Serialize + ?Sized>(
        &mut self,
        name: &str,
        field: Field<T>,
        expected: Option<&V>,
        value: &V,
    ) {
        let place = (field.kind, name, field.index);
        match expected {
            Some(expected) => self.write(OpKind::Expect, place, field.check, expected),
            None => self.write_bytes(OpKind::ExpectUnset, place, &[]),
        }
        self.write(OpKind::Swap, place, field.check, value);
    }

    /// Sends the writes since the last commit as one, or on an error drops them all. The room's
    /// answer is an event with the id. There is none if nothing but realtime fields was written.
    /// It fails once the client has left or is out for good.
    pub fn commit(&mut self) -> Result<Option<CommitId>, StoreError> {
        self.0.pending.commit(&self.0.committed, self.0.frame, CommitNotes::default())
    }

    /// As [`commit`](Self::commit), for the [`EffectConfirmed`](crate::Event::EffectConfirmed) with
    /// this frame and key. Every client may do so: the room applies only the first.
    pub fn commit_effect(
        &mut self,
        frame: FrameId,
        key: u64,
    ) -> Result<Option<CommitId>, StoreError> {
        let effect = Some(EffectId { match_id: self.0.match_id, key });
        self.0.pending.commit(
            &self.0.committed,
            frame,
            CommitNotes { effect, ..Default::default() },
        )
    }

    /// Drops the writes since the last commit.
    pub fn discard(&mut self) {
        self.0.pending.discard();
    }

    /// A field's value. Nothing if it was never set, is no `T`, or there is no such object.
    pub fn get<T: DeserializeOwned>(&self, name: &str, field: Field<T>) -> Option<T> {
        self.get_raw(field.kind, name, field.index, decode_stored)?
    }

    /// The frame that the room's value of a field was written with.
    pub fn frame_of<T>(&self, name: &str, field: Field<T>) -> Option<FrameId> {
        let object = self.0.committed.visible()?.find(field.kind, name.as_bytes())?;
        object.field(field.index).filter(|held| held.value.is_some()).map(|held| held.stamp.frame)
    }

    /// Whether the object exists.
    pub fn contains<K: Kind>(&self, name: &str) -> bool {
        self.contains_raw(K::INDEX, name)
    }

    /// The user who created the object, if its kind has an `owner` field and the room has said.
    pub fn owner<K: Kind>(&self, name: &str) -> Option<&str> {
        self.owner_raw(K::INDEX, name)
    }

    /// The names of the objects of a kind, in no particular order.
    pub fn objects<K: Kind>(&self) -> impl Iterator<Item = &str> {
        self.objects_raw(K::INDEX)
    }

    /// The next thing that has happened.
    pub fn poll_event(&mut self) -> Option<StoreEvent<'_>> {
        self.0.events.poll()
    }

    /// The progress to show until [`StoreEvent::Loaded`]. Until then only local writes can be read.
    pub fn loading(&self) -> Option<StoreProgress> {
        self.0.committed.loading
    }

    /// Whether the room has answered every local commit, so that leaving loses nothing.
    pub fn is_settled(&self) -> bool {
        self.0.pending.is_settled()
    }

    /// The user whom the room knows this client as, once it has said.
    pub fn user(&self) -> Option<&Name> {
        self.0.committed.me.user.as_ref()
    }

    /// Whether the client has been told [`StoreEvent::Diverged`], and waits for a decision.
    pub fn is_diverged(&self) -> bool {
        self.0.divergence == Divergence::Found
    }

    /// After [`StoreEvent::Diverged`], drops this client's copy for the room's store. The commits
    /// that wait are then applied to that. [`save`](Self::save) the copy first to keep it.
    pub fn take_rooms_copy(&mut self) {
        if self.is_diverged() {
            self.0.divergence = Divergence::Accepted;
        }
    }

    /// Hands `sink` the bytes of a file with what the room has committed, which a room can load or
    /// import. The file says how far it has this client's commits, so those that wait then apply
    /// once. While the store is [loading](Self::loading) it writes nothing, and returns `false`.
    pub fn save(&self, mut sink: impl FnMut(&[u8])) -> bool {
        let is_whole = self.loading().is_none();
        if is_whole {
            saved::write(
                &self.0.committed,
                Schema::EMPTY,
                saved::CopySource::of(self.0),
                &mut sink,
            );
        }
        is_whole
    }

    /// How many of the room's `with_store` bytes are taken.
    pub fn bytes_used(&self) -> usize {
        self.0.committed.table.used().0
    }

    /// A hash of what the room has committed, as far as it has arrived. Equal stores hash alike.
    pub fn hash(&self) -> u64 {
        let hashes = self.0.objects().map(|object| {
            let mut hash = 0;
            dump_object(object, &mut |bytes| hash = xxh3(bytes, hash));
            hash
        });
        hashes.fold(0, u64::wrapping_add)
    }

    fn write<V: Serialize + ?Sized>(
        &mut self,
        what: OpKind,
        place: (u8, &str, u8),
        check: Check,
        value: &V,
    ) {
        let Replica { committed, pending, scratch, .. } = self.0;
        pending.attempt(|pending| {
            let mut out = Writer::new(scratch);
            check.encode(value, &mut out).map_err(StoreError::of_value)?;
            pending.write(committed, what, place, out.written())
        });
    }
}

/// Undo and redo. The last 256 steps are kept, in up to 4 MiB, for as long as the client lives.
#[cfg(any(test, feature = "alloc"))]
impl<M: Memory> Store<'_, M> {
    /// As [`commit`](Self::commit), and it becomes the step that [`undo`](Self::undo) takes back.
    pub fn commit_undoable(&mut self) -> Result<Option<CommitId>, StoreError> {
        let Replica { committed, pending, history, frame, .. } = self.0;
        history.commit((committed, pending, *frame))
    }

    /// Takes back this client's last step, with new commits. A field that anyone else has written
    /// since is left as it is, and so is a new object that they have written to; a `sum` loses just
    /// what the step added. Returns whether there was a step with anything left to take back,
    /// which there is not while the store is [loading](Self::loading) anew.
    ///
    /// Writes that have not been committed first become a step of their own.
    pub fn undo(&mut self) -> Result<bool, StoreError> {
        let Replica { committed, pending, history, frame, .. } = self.0;
        history.undo((committed, pending, *frame))
    }

    /// Takes back the last [`undo`](Self::undo) in the same way, unless a new step has come since.
    pub fn redo(&mut self) -> Result<bool, StoreError> {
        let Replica { committed, pending, history, frame, .. } = self.0;
        history.redo((committed, pending, *frame))
    }

    /// Whether there is a step to undo.
    pub fn can_undo(&self) -> bool {
        self.0.history.can_undo()
    }

    /// Whether there is a step to redo.
    pub fn can_redo(&self) -> bool {
        self.0.history.can_redo()
    }
}

/// For a [`DynamicSchema`](crate::DynamicSchema): kinds and fields by their place in it, and values
/// as bytes. A write to a place that it lacks fails the commit.
impl<M: Memory> Store<'_, M> {
    /// As [`create`](Self::create).
    pub fn create_raw(&mut self, kind: u8, name: &str) {
        self.set_exists(kind, name, true);
    }

    /// As [`delete`](Self::delete).
    pub fn delete_raw(&mut self, kind: u8, name: &str) {
        self.set_exists(kind, name, false);
    }

    fn set_exists(&mut self, kind: u8, name: &str, should_exist: bool) {
        let Replica { committed, pending, .. } = self.0;
        pending.attempt(|pending| pending.set_exists(committed, (kind, name), should_exist));
    }

    /// Sets the field, or merges into it if it has a rule.
    pub fn write_raw(&mut self, kind: u8, name: &str, field: u8, value: &[u8]) {
        let merge = self.0.committed.rules().field(kind, field).and_then(|rule| rule.merge);
        self.write_bytes(merge.map_or(OpKind::Set, |_| OpKind::Merge), (kind, name, field), value);
    }

    /// As [`compare_and_set`](Self::compare_and_set).
    pub fn compare_and_set_raw(
        &mut self,
        kind: u8,
        name: &str,
        field: u8,
        expected: Option<&[u8]>,
        value: &[u8],
    ) {
        let place = (kind, name, field);
        let what = expected.map_or(OpKind::ExpectUnset, |_| OpKind::Expect);
        self.write_bytes(what, place, expected.unwrap_or_default());
        self.write_bytes(OpKind::Swap, place, value);
    }

    /// Lends `read` the field's bytes, if it is set. They may come from any member, so check them.
    pub fn get_raw<R>(
        &self,
        kind: u8,
        name: &str,
        field: u8,
        read: impl FnOnce(&[u8]) -> R,
    ) -> Option<R> {
        self.0.pending.read(&self.0.committed, (kind, name, field), &mut [0; 10]).map(read)
    }

    /// As [`contains`](Self::contains).
    pub fn contains_raw(&self, kind: u8, name: &str) -> bool {
        self.0.pending.object(&self.0.committed, kind, name).exists
    }

    /// As [`owner`](Self::owner).
    pub fn owner_raw(&self, kind: u8, name: &str) -> Option<&str> {
        let object = self.0.pending.object(&self.0.committed, kind, name).base?;
        Some(object.owner()).filter(|owner| !owner.is_empty())
    }

    /// As [`objects`](Self::objects).
    pub fn objects_raw(&self, kind: u8) -> impl Iterator<Item = &str> {
        self.0.pending.names(&self.0.committed, kind)
    }

    fn write_bytes(&mut self, what: OpKind, place: (u8, &str, u8), value: &[u8]) {
        let Replica { committed, pending, .. } = self.0;
        pending.attempt(|pending| pending.write(committed, what, place, value));
    }
}
