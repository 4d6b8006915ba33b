//! Reading fields, and hearing of changes.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use fdsync_smol::{ListPosition, Store};

use super::write::FDSYNC_NO_COMMIT;
use super::{FieldPlace, lend_names};
use crate::boundary::{FdsyncBytes, fill, give, give_text, out, text};
use crate::handles::FdsyncSession;
use crate::result::{Failure, FdsyncResult, NOTHING, c_text};
use crate::schema::Holds;
use crate::session::{SessionState, with};
use crate::store_event::FdsyncStoreEventType::{self, *};
use crate::store_event::OwnedStoreEvent;

/// Something that happened to the store. Its pointers are NULL unless its type sets them, and valid
/// until the next fdsync_store_poll_event or fdsync_free.
#[repr(C)]
pub struct FdsyncStoreEvent {
    /// What, which says which other members count.
    pub r#type: FdsyncStoreEventType,
    /// A commit's id, or FDSYNC_NO_COMMIT.
    pub commit: u32,
    /// The frame that the writer had confirmed, or that of the effect which wrote the field.
    pub frame: u32,
    /// An error, or FDSYNC_OK.
    pub error: FdsyncResult,
    /// The error's message.
    pub message: *const c_char,
    /// The object's kind.
    pub kind: *const c_char,
    /// The object's name.
    pub object: *const c_char,
    /// The field's name.
    pub field: *const c_char,
    /// The value of a field with no merge rule. It comes from a player, so check its length. Of an
    /// FDSYNC_FIELD_LIST, it is the list's name.
    pub data: FdsyncBytes,
    /// The value of a field with a merge rule.
    pub number: i64,
    /// Whether this user made the change.
    pub is_local: bool,
}

impl SessionState {
    fn next_store_event(&mut self) -> Option<OwnedStoreEvent> {
        let mut unpolled = std::mem::take(&mut self.store.unpolled);
        while unpolled.is_empty() {
            let poll = |it: &mut Store<'_>| {
                it.poll_event().map(|it| OwnedStoreEvent::unpack(it, &mut unpolled))
            };
            self.store_as(false, poll).ok()??;
            // A newer build may have added kinds and fields, for which this one has no names.
            let fields = &self.fields;
            unpolled.retain(|event| {
                let change = event.change.as_ref();
                change.is_none_or(|&(kind, field, ..)| fields.describe(kind, field).is_some())
            });
        }
        self.store.unpolled = unpolled;
        self.store.unpolled.pop_front()
    }

    fn lend(&mut self, owned: OwnedStoreEvent) -> FdsyncStoreEvent {
        let OwnedStoreEvent { what, commit, failure, change, frame, is_local } = owned;
        let mut event = FdsyncStoreEvent {
            r#type: what,
            commit: commit.unwrap_or(FDSYNC_NO_COMMIT),
            frame,
            error: FdsyncResult::FdsyncOk,
            message: null(),
            kind: null(),
            object: null(),
            field: null(),
            data: FdsyncBytes::of(None),
            number: 0,
            is_local,
        };
        if let Some(Failure { code, message }) = failure {
            self.store.message = c_text(&message);
            (event.error, event.message) = (code, self.store.message.as_ptr());
        }
        if let Some((kind, field, object, value)) = change {
            let (kind, field, holds) = self.fields.describe(kind, field).unwrap_or_default();
            let mut value = Some(value);
            if matches!(what, FdsyncStoreSet | FdsyncStoreOverruled | FdsyncStoreUnset) {
                event.field = field.as_ptr();
                event.number =
                    value.take_if(|_| holds == Holds::Number).map_or(0, |it| decode(&it.0));
                if holds == Holds::Position {
                    let position = value.and_then(|it| postcard::from_bytes(&it.0).ok());
                    value = position.map(|it: ListPosition| it.list().as_bytes().into());
                }
            }
            event.kind = kind.as_ptr();
            (event.object, event.data) = self.store.event.lend(&object, value);
        }
        event
    }
}

/// The room has checked that a field with a merge rule holds a number.
fn decode(value: &[u8]) -> i64 {
    postcard::from_bytes(value).unwrap_or_default()
}

/// Gives the next thing that has happened to the store, or FDSYNC_NONE. The changes of one commit
/// come one after another, and reads show all of them before the first is told.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_poll_event(
    session: *mut FdsyncSession,
    event: *mut FdsyncStoreEvent,
) -> FdsyncResult {
    let poll = |inner: &mut SessionState| {
        let write = unsafe { out(event, "event") }?;
        let owned = inner.next_store_event().ok_or(NOTHING)?;
        write(inner.lend(owned));
        Ok(())
    };
    unsafe { with(session, poll) }
}

/// Copies a field's value to `buffer`, cut or padded with zeros to `size`, and its whole length to
/// `len`, which may be NULL. FDSYNC_NONE, with all zero, if it is not set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_get(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    buffer: *mut c_void,
    size: usize,
    len: *mut usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let FieldPlace { kind, object, field } =
                inner.place([kind, object, field], Holds::Bytes)?;
            let value = inner.read_store(|it| it.get_raw(kind, object, field, <[u8]>::to_vec))?;
            fill(buffer, size, value.as_deref().unwrap_or_default())?;
            give(len, value.as_ref().map_or(0, Vec::len));
            value.map(drop).ok_or(NOTHING)
        })
    }
}

/// Reads a field that has a merge rule. FDSYNC_NONE, with 0, if it is not set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_get_number(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    number: *mut i64,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let FieldPlace { kind, object, field } =
                inner.place([kind, object, field], Holds::Number)?;
            let value = inner.read_store(|store| store.get_raw(kind, object, field, decode))?;
            out(number, "number")?(value.unwrap_or(0));
            value.map(drop).ok_or(NOTHING)
        })
    }
}

/// Gives the names of the objects of a kind, sorted. The array and its names are valid until the
/// next fdsync_store_objects or fdsync_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_objects(
    session: *mut FdsyncSession,
    kind: *const c_char,
    names: *mut *const *const c_char,
    count: *mut usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let kind = inner.kind(kind)?;
            let mut found =
                inner.read_store(|it| Vec::from_iter(it.objects_raw(kind).map(c_text)))?;
            found.sort();
            lend_names(&mut inner.store.objects, found, names, count)
        })
    }
}

/// FDSYNC_OK if the object exists, and otherwise FDSYNC_NONE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_contains(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let (kind, object) = (inner.kind(kind)?, text(object, "object")?);
            inner.read_store(|store| store.contains_raw(kind, object))?.then_some(()).ok_or(NOTHING)
        })
    }
}

/// Writes the user who created an object. FDSYNC_NONE unless its kind has an FDSYNC_FIELD_OWNER or is
/// of presence, and the room has said.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_owner(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let (kind, object) = (inner.kind(kind)?, text(object, "object")?);
            inner.read_store(|it| {
                give_text(buffer, size, it.owner_raw(kind, object).ok_or(NOTHING)?)
            })?
        })
    }
}

/// Gives the frame that the room's value of a field was written with, or FDSYNC_NONE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_frame_of(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    frame: *mut u32,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let (place, write) = (inner.place([kind, object, field], None)?, out(frame, "frame")?);
            let found = inner.read_store(|it| it.frame_of(place.object, place.typed::<()>()))?;
            found.map(|frame| write(frame.0)).ok_or(NOTHING)
        })
    }
}

/// Writes the user whom the room knows this session as. FDSYNC_NONE until it has said.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_user(
    session: *mut FdsyncSession,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            inner.read_store(|it| give_text(buffer, size, it.user().ok_or(NOTHING)?.as_str()))?
        })
    }
}
