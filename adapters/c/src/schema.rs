//! The store's schema, from a C array of fields.

use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use fdsync_smol::{DynamicSchema, FieldOptions};

use crate::boundary::text;
use crate::result::FdsyncResult::FdsyncErrorArgument;
use crate::result::{Fallible, c_text};

/// Only the newest value travels. For up to 8 fields of a kind, with no merge rule.
pub const FDSYNC_FIELD_REALTIME: u32 = 1;
/// Only the user who created the object, and the room, may write it.
pub const FDSYNC_FIELD_OWNER: u32 = 2;
/// Only the room may write it.
pub const FDSYNC_FIELD_ROOM: u32 = 4;
/// A number to which fdsync_store_merge adds.
pub const FDSYNC_FIELD_SUM: u32 = 8;
/// A number that keeps the greatest that was merged into it.
pub const FDSYNC_FIELD_MAX: u32 = 16;
/// A number that keeps the least that was merged into it.
pub const FDSYNC_FIELD_MIN: u32 = 32;
/// It puts its object in an ordered list: see fdsync_store_list_insert.
pub const FDSYNC_FIELD_LIST: u32 = 64;
/// Objects of its kind live only while their creator is connected, and only that user may write
/// them. Give it to every field of the kind.
pub const FDSYNC_FIELD_PRESENCE: u32 = 128;

const PERMISSIONS: u32 = FDSYNC_FIELD_OWNER | FDSYNC_FIELD_ROOM;
const MERGES: u32 = FDSYNC_FIELD_SUM | FDSYNC_FIELD_MAX | FDSYNC_FIELD_MIN;

/// One field of one kind of object. A game has up to 16 kinds of up to 32 fields. To keep saved
/// stores loading, add fields only at the end of the array.
#[repr(C)]
pub struct FdsyncField {
    /// The kind's name.
    pub kind: *const c_char,
    /// The field's name.
    pub name: *const c_char,
    /// FDSYNC_FIELD_ flags, or 0 for bytes that anyone may write and that always arrive.
    pub flags: u32,
}

/// What a field holds, which decides the calls that it takes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Holds {
    #[default]
    Bytes,
    Number,
    Position,
}

struct NamedKind {
    name: CString,
    /// The name and the flags of each.
    fields: Vec<(CString, u32)>,
}

/// The core knows kinds and fields by their places, and C by their names.
#[derive(Default)]
pub(crate) struct NamedSchema {
    pub(crate) schema: DynamicSchema,
    kinds: Vec<NamedKind>,
}

impl NamedSchema {
    pub(crate) unsafe fn new(fields: &[FdsyncField]) -> Fallible<Arc<Self>> {
        let mut named = Self::default();
        for field in fields {
            let (kind, name) = unsafe { (text(field.kind, "kind")?, text(field.name, "name")?) };
            named.add(kind, name, field.flags).map_err(|cause| {
                FdsyncErrorArgument.because(format_args!("the field {name:?} of {kind:?}: {cause}"))
            })?;
        }
        Ok(Arc::new(named))
    }

    fn add(&mut self, kind: &str, name: &str, flags: u32) -> Result<(), Box<dyn Error>> {
        let place = match self.kind(kind) {
            Ok(place) => place,
            Err(_) => {
                self.kinds.push(NamedKind { name: c_text(kind), fields: Vec::new() });
                match flags & FDSYNC_FIELD_PRESENCE {
                    0 => self.schema.add_kind(kind)?,
                    _ => self.schema.add_presence_kind(kind)?,
                }
            }
        };
        let first = self.kinds[usize::from(place)].fields.first();
        if self.field(place, name).is_ok() {
            return Err("it is declared twice".into());
        } else if first.is_some_and(|(_, first)| (first ^ flags) & FDSYNC_FIELD_PRESENCE != 0) {
            return Err("all fields of a kind must have PRESENCE, or none".into());
        }
        self.schema.add_field(place, name, options(flags)?)?;
        self.kinds[usize::from(place)].fields.push((c_text(name), flags));
        Ok(())
    }

    pub(crate) fn kind(&self, name: &str) -> Fallible<u8> {
        let index = self.kinds.iter().position(|kind| kind.name.as_bytes() == name.as_bytes());
        let unknown = || FdsyncErrorArgument.because(format_args!("the game has no kind {name:?}"));
        index.map(|index| index as u8).ok_or_else(unknown)
    }

    pub(crate) fn field(&self, kind: u8, name: &str) -> Fallible<u8> {
        let NamedKind { name: kind, fields } = &self.kinds[usize::from(kind)];
        let index = fields.iter().position(|(field, _)| field.as_bytes() == name.as_bytes());
        let unknown =
            || FdsyncErrorArgument.because(format_args!("{kind:?} has no field {name:?}"));
        index.map(|index| index as u8).ok_or_else(unknown)
    }

    /// The names of the two, and what the field holds.
    pub(crate) fn describe(&self, kind: u8, field: u8) -> Option<(&CStr, &CStr, Holds)> {
        let kind = self.kinds.get(usize::from(kind))?;
        let (name, flags) = kind.fields.get(usize::from(field))?;
        let holds = match flags & (MERGES | FDSYNC_FIELD_LIST) {
            0 => Holds::Bytes,
            FDSYNC_FIELD_LIST => Holds::Position,
            _ => Holds::Number,
        };
        Some((&kind.name, name, holds))
    }
}

fn options(flags: u32) -> Result<FieldOptions, &'static str> {
    let clash = |group: u32| (flags & group).count_ones() > 1;
    if flags >= 2 * FDSYNC_FIELD_PRESENCE {
        return Err("it has an unknown flag");
    } else if clash(PERMISSIONS) {
        return Err("it can be only one of OWNER and ROOM");
    } else if clash(FDSYNC_FIELD_REALTIME | MERGES | FDSYNC_FIELD_LIST) {
        return Err("it can be only one of REALTIME, SUM, MAX, MIN and LIST");
    }
    let options: [(u32, fn(_) -> _); 6] = [
        (FDSYNC_FIELD_REALTIME, FieldOptions::realtime),
        (FDSYNC_FIELD_OWNER, FieldOptions::owner),
        (FDSYNC_FIELD_ROOM, FieldOptions::room),
        (FDSYNC_FIELD_SUM, FieldOptions::sum),
        (FDSYNC_FIELD_MAX, FieldOptions::max),
        (FDSYNC_FIELD_MIN, FieldOptions::min),
    ];
    let chosen = options.into_iter().filter(|(flag, _)| flags & flag != 0);
    Ok(chosen.fold(FieldOptions::new(), |options, (_, apply)| apply(options)))
}
