//! What editors need: ordered lists, names for new objects, and undo.

use std::ffi::c_char;

use super::lend_names;
use super::write::commit;
use crate::boundary::{give_text, text};
use crate::handles::FdsyncSession;
use crate::result::{FdsyncResult, NOTHING, c_text};
use crate::schema::Holds;
use crate::session::with;

/// Puts an object in the list of this name, which has 1 to 32 bytes, so that it has this index, or is
/// last if there are fewer: SIZE_MAX appends. `field` is an FDSYNC_FIELD_LIST. The object leaves the
/// place that the field gave it before, so this also moves it. It stays between the neighbours that it
/// has now, whatever others do meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_list_insert(
    session: *mut FdsyncSession,
    kind: *const c_char,
    object: *const c_char,
    field: *const c_char,
    list: *const c_char,
    index: usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let place = inner.place([kind, object, field], Holds::Position)?;
            let list = text(list, "list")?;
            inner.write_store(|store| store.list(place.typed(), list).insert(index, place.object))
        })
    }
}

/// Gives the names of a list's objects, in order. It looks at every object of the kind. The array and
/// its names are valid until the next fdsync_store_list or fdsync_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_list(
    session: *mut FdsyncSession,
    kind: *const c_char,
    field: *const c_char,
    list: *const c_char,
    names: *mut *const *const c_char,
    count: *mut usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            text(list, "list")?;
            let place = inner.place([kind, list, field], Holds::Position)?;
            let found =
                inner.read_store(|store| store.list(place.typed(), place.object).names())?;
            let found = found.iter().map(|name| c_text(name)).collect();
            lend_names(&mut inner.store.items, found, names, count)
        })
    }
}

/// Writes a name for a new object, of 13 letters and digits, which no other writer will choose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_unique_name(
    session: *mut FdsyncSession,
    buffer: *mut c_char,
    size: usize,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            give_text(buffer, size, inner.write_store(|store| store.unique_name())?.as_str())
        })
    }
}

/// As fdsync_store_commit, and it becomes the step that fdsync_store_undo takes back. A session keeps
/// the last 256 steps, in up to 4 MiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_commit_undoable(
    session: *mut FdsyncSession,
    id: *mut u32,
) -> FdsyncResult {
    unsafe { commit(session, id, |store| store.commit_undoable()) }
}

/// Takes back this session's last step, with new commits. What others have written since stays.
/// FDSYNC_NONE if there is nothing to take back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_undo(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            inner.write_store(|store| store.undo())??.then_some(()).ok_or(NOTHING)
        })
    }
}

/// Takes back the last undo in the same way. FDSYNC_NONE if there is none, or a new step has come since.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_redo(session: *mut FdsyncSession) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            inner.write_store(|store| store.redo())??.then_some(()).ok_or(NOTHING)
        })
    }
}
