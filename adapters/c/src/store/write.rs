//! Writes, which gather until they are committed.

use std::ffi::{c_char, c_void};

use fdsync_smol::{CommitId, FrameId, Store, StoreError};

use super::FieldPlace;
use crate::boundary::{bytes, give, text};
use crate::handles::FdsyncSession;
use crate::result::FdsyncResult;
use crate::schema::Holds;
use crate::session::with;

/// The id of a commit that the room will not answer, since it has only realtime fields or nothing.
pub const FDSYNC_NO_COMMIT: u32 = 0xffff_ffff;

unsafe fn control(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    should_exist: bool,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let (kind, object) = (inner.kind(kind)?, text(object, "object")?);
            inner.write_store(|store| {
                if should_exist {
                    store.create_raw(kind, object)
                } else {
                    store.delete_raw(kind, object)
                }
            })
        })
    }
}

/// Makes an object exist, if it does not. Its name has 1 to 32 bytes. Like every write, this shows
/// locally at once and is sent by fdsync_store_commit, which also reports the first that was wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_create(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
) -> FdsyncResult {
    unsafe { control(session, kind, object, true) }
}

/// Deletes an object, if it exists. That takes permission to write all of its fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_delete(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
) -> FdsyncResult {
    unsafe { control(session, kind, object, false) }
}

/// Writes a field that has no merge rule.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_set(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let FieldPlace { kind, object, field } =
                inner.place([kind, object, field], Holds::Bytes)?;
            let data = bytes(data, len, "data")?;
            inner.write_store(|store| store.write_raw(kind, object, field, data))
        })
    }
}

/// Takes the value out of a field that is not realtime, so that it reads as if never written. That
/// takes an object out of its list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_unset(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let place = inner.place([kind, object, field], None)?;
            inner.write_store(|store| store.unset(place.object, place.typed::<()>()))
        })
    }
}

/// Has the room merge a number into a field by its rule: for FDSYNC_FIELD_SUM, this adds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_merge(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    number: i64,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let FieldPlace { kind, object, field } =
                inner.place([kind, object, field], Holds::Number)?;
            let mut buffer = [0; 10];
            let encoded = postcard::to_slice(&number, &mut buffer).expect("any i64 fits");
            inner.write_store(|store| store.write_raw(kind, object, field, encoded))
        })
    }
}

/// Writes a field if the room's copy holds `expected`, or with NULL if it was never set. Otherwise
/// the room refuses the whole commit. The value does not show until the room has decided.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_compare_and_set(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    expected: *const c_void,
    expected_len: usize,
    data: *const c_void,
    len: usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let FieldPlace { kind, object, field } =
                inner.place([kind, object, field], Holds::Bytes)?;
            let held = (!expected.is_null()).then(|| bytes(expected, expected_len, "expected"));
            let (held, new) = (held.transpose()?, bytes(data, len, "data")?);
            inner.write_store(|store| store.compare_and_set_raw(kind, object, field, held, new))
        })
    }
}

pub(super) unsafe fn commit(
    session: *mut FdsyncSession,
    id: *mut u32,
    commit: impl FnOnce(&mut Store<'_>) -> Result<Option<CommitId>, StoreError>,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            give(id, inner.write_store(commit)??.map_or(FDSYNC_NO_COMMIT, |id| id.0));
            Ok(())
        })
    }
}

/// Sends the writes since the last commit as one, or on an error drops them all. `id`, which may be
/// NULL, gets the `commit` of the room's answer, or FDSYNC_NO_COMMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_commit(
    session: *mut FdsyncSession,
    id: *mut u32,
) -> FdsyncResult {
    unsafe { commit(session, id, |store| store.commit()) }
}

/// As fdsync_store_commit, for the FDSYNC_EVENT_EFFECT_CONFIRMED with this frame and key. Every
/// player may do so: the room applies only the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_commit_effect(
    session: *mut FdsyncSession,
    frame: u32,
    key: u64,
    id: *mut u32,
) -> FdsyncResult {
    unsafe { commit(session, id, |store| store.commit_effect(FrameId(frame), key)) }
}

/// Drops the writes since the last commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_discard(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe { with(session, |inner| inner.write_store(|store| store.discard())) }
}

/// After FDSYNC_STORE_DIVERGED, drops this copy for the room's store. The commits that wait are then
/// applied to that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_take_rooms_copy(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe { with(session, |inner| inner.write_store(|store| store.take_rooms_copy())) }
}
