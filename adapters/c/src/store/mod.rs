//! The store, with kinds and fields by name and values as bytes.

pub(crate) mod edit;
mod read;
pub(crate) mod write;

use std::ffi::{CString, c_char};

use fdsync_smol::{Error, Field, Store, files};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::boundary::{out, text};
use crate::handles::FdsyncSession;
use crate::result::FdsyncResult::{self, FdsyncErrorArgument};
use crate::result::{Fallible, NOTHING};
use crate::schema::Holds;
use crate::session::{Live, SessionSource, SessionState, with, with_live};
use crate::values::NameLoan;

/// One field of one object, or of the objects of one list.
#[derive(Clone, Copy)]
struct FieldPlace<'a> {
    kind: u8,
    object: &'a str,
    field: u8,
}

impl FieldPlace<'_> {
    fn typed<T: Serialize + DeserializeOwned>(self) -> Field<T> {
        Field::at(self.kind, self.field)
    }
}

impl SessionState {
    fn read_store<R>(&mut self, read: impl FnOnce(&mut Store<'_>) -> R) -> Fallible<R> {
        self.store_as(self.store.acts_as_room, read)
    }

    fn write_store<R>(&mut self, write: impl FnOnce(&mut Store<'_>) -> R) -> Fallible<R> {
        if !matches!(self.source, SessionSource::Lent(_)) {
            self.source.live()?;
        }
        self.read_store(write)
    }

    fn store_as<R>(&mut self, is_room: bool, act: impl FnOnce(&mut Store<'_>) -> R) -> Fallible<R> {
        Ok(match &mut self.source {
            SessionSource::Live(live) if is_room => any!(live, it => it.edit_as_room(act))?,
            SessionSource::Live(live) => any!(live, it => act(&mut it.client().store())),
            SessionSource::Replay(replay, _) => act(&mut replay.store()),
            SessionSource::WorldReplay(replay) => act(&mut replay.store()),
            // SAFETY: such a session lives only during the visit that lends the store.
            SessionSource::Lent(store) => act(unsafe { &mut **store }),
        })
    }

    unsafe fn kind(&self, kind: *const c_char) -> Fallible<u8> {
        self.fields.kind(unsafe { text(kind, "kind") }?)
    }

    /// Also checks that the field holds what the caller takes it for, if that matters.
    unsafe fn place<'a>(
        &self,
        [kind, object, field]: [*const c_char; 3],
        wanted: impl Into<Option<Holds>>,
    ) -> Fallible<FieldPlace<'a>> {
        let (kind, name) = unsafe { (self.kind(kind)?, text(field, "field")?) };
        let field = self.fields.field(kind, name)?;
        let (.., holds) = self.fields.describe(kind, field).unwrap_or_default();
        let sort = match (holds, wanted.into().unwrap_or(holds)) {
            (Holds::Bytes, Holds::Number) => "bytes, and has no merge rule",
            (Holds::Bytes, Holds::Position) => "bytes, and has no FDSYNC_FIELD_LIST",
            (Holds::Number, Holds::Bytes | Holds::Position) => "a merged number",
            (Holds::Position, Holds::Bytes | Holds::Number) => "a place in a list",
            _ => return Ok(FieldPlace { kind, object: unsafe { text(object, "object") }?, field }),
        };
        Err(FdsyncErrorArgument.because(format_args!("{name:?} holds {sort}")))
    }
}

unsafe fn lend_names(
    loan: &mut NameLoan,
    found: Vec<CString>,
    names: *mut *const *const c_char,
    count: *mut usize,
) -> Fallible {
    let (names, count) = unsafe { (out(names, "names")?, out(count, "count")?) };
    let lent = loan.lend(found);
    names(lent.as_ptr());
    count(lent.len());
    Ok(())
}

/// While this is on, the calls that read and write act on the copy of the room that this session
/// hosts, which may write every field. Commit before turning it off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_act_as_room(
    session: *mut FdsyncSession,
    is_on: bool,
) -> FdsyncResult {
    let switch = |inner: &mut SessionState| {
        any!(inner.source.live()?, session => session.edit_as_room(|_| ()))?;
        inner.store.acts_as_room = is_on;
        Ok(())
    };
    unsafe { with(session, switch) }
}

/// Saves the store of the room that this session hosts. An older file is replaced only once the new
/// one is whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_save(
    session: *mut FdsyncSession,
    path: *const c_char,
) -> FdsyncResult {
    unsafe { with_live(session, |live| Ok(any!(live, it => it.save_store(text(path, "path")?))?)) }
}

/// Replaces the store of the room that this session hosts with a saved one, for every member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_load(
    session: *mut FdsyncSession,
    path: *const c_char,
) -> FdsyncResult {
    unsafe { with_live(session, |live| Ok(any!(live, it => it.load_store(text(path, "path")?))?)) }
}

/// Saves this session's own copy of the store, as a file that fdsync_store_load takes:
/// to keep it before fdsync_store_take_rooms_copy, say. FDSYNC_NONE while the store is loading.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_store_save_copy(
    session: *mut FdsyncSession,
    path: *const c_char,
) -> FdsyncResult {
    unsafe {
        with(session, |inner| {
            let (path, mut bytes) = (text(path, "path")?, Vec::new());
            if !inner.store_as(false, |store| store.save(|part| bytes.extend(part)))? {
                return Err(NOTHING);
            }
            Ok(files::replace(path.as_ref(), &bytes)
                .map_err(|it| Error::SaveStore(path.into(), it))?)
        })
    }
}
