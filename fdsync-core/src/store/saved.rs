//! A store as a file: a signature, a version, its schema, the changes that make it, and a checksum.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh32::{Xxh32, xxh32};

use super::author::WriterRole;
use super::changes::{Change, ChangeKind, Changes, dump_object};
use super::committed::Committed;
use super::error::LoadError;
use super::limits::BYTES_PER_SLOT;
use super::messages::{RunId, StoreHello, excess};
use super::object::{field_size, object_size};
use super::replica::Replica;
use crate::ids::Name;
use crate::memory::Memory;
use crate::schema::Schema;
use crate::schema::rules::Rules;
use crate::schema::shapes::entries_in;
use crate::settings::RoomSettings;
use crate::violation::invariant;
use crate::wire::Reader;

const SIGNATURE: [u8; 8] = *b"FDSYNCS\x1a";
/// A client's copy, which begins with its source.
const VERSION: u8 = 3;
/// A room's own store.
const SOURCELESS_VERSION: u8 = 2;
/// It has no shapes.
const UNTYPED_VERSION: u8 = 1;

/// How large a room must be for a store that was saved or stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoreSize {
    pub(super) bytes: usize,
    pub(super) max_value: usize,
}

impl StoreSize {
    /// The least that holds a file of [`Room::save_store`](crate::Room::save_store).
    pub fn of_saved(file: &[u8]) -> Result<Self, LoadError> {
        let saved = SavedStore::parse(file)?;
        let size = saved.measure(|_, _| usize::MAX)?;
        // A schema must fit in a commit, which is a 32nd of a store.
        Ok(Self { bytes: size.bytes.max(32 * saved.rules.0.len()).max(1 << 10), ..size })
    }

    /// These settings, with a store and values that are at least so large.
    pub fn fit(self, settings: RoomSettings) -> RoomSettings {
        settings.with_store_of_at_least(self.bytes, self.max_value)
    }
}

/// Whose copy a file is, which tells whose unanswered commits it has. The layout is a file format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CopySource {
    store_id: u32,
    cursor: u32,
    saver: RunId,
    /// The file has just so many of the saver's commits.
    answered: u32,
}

impl CopySource {
    /// Nothing unless a room has welcomed it as a client.
    pub(super) fn of<M: Memory>(replica: &Replica<M>) -> Option<Self> {
        let Replica { committed, pending, run, .. } = replica;
        let (user, is_referee) =
            (committed.me.user.clone()?, committed.me.role == WriterRole::Room);
        Some(Self {
            store_id: run.store_id,
            cursor: committed.cursor,
            saver: RunId { user, is_referee, incarnation: run.incarnation },
            answered: run.first_number.wrapping_add(pending.commits.answered()),
        })
    }

    /// The count of a client's commits from which on the file is known to have none.
    pub(super) fn lacks_from(&self, run: &RunId, hello: &StoreHello) -> u32 {
        if *run == self.saver {
            // Its device may be behind what it had when it saved the file.
            hello.answered.wrapping_add(excess(self.answered, hello.answered))
        } else if hello.store_id == self.store_id && hello.cursor >= self.cursor {
            // It has seen all that is in the file, and would have had the answers with that.
            hello.answered
        } else {
            hello.sent
        }
    }
}

/// `game` is empty where the types are not known, and only their digests are.
pub(super) fn write<M: Memory>(
    committed: &Committed<M>,
    game: Schema,
    source: Option<CopySource>,
    sink: &mut dyn FnMut(&[u8]),
) {
    let mut checksum = Xxh32::new(0);
    let mut write = |bytes: &[u8]| {
        checksum.update(bytes);
        sink(bytes);
    };
    write(&SIGNATURE);
    write(&[if source.is_some() { VERSION } else { SOURCELESS_VERSION }]);
    let mut buffer = [0; 64];
    if let Some(source) = source
        && let Ok(source) = invariant!(postcard::to_slice(&source, &mut buffer), "a name is short")
    {
        write(source);
    }
    for part in [committed.rules().0, committed.shapes.bytes(usize::MAX)] {
        write(postcard::to_slice(&part.len(), &mut [0; 3]).map_or(&[], |it| it));
        write(part);
    }
    write(&[(!game.is_empty()).into()]);
    if !game.is_empty() {
        game.save_shapes(committed.rules(), &mut write);
    }
    committed.lasting_objects().for_each(|object| dump_object(object, &mut write));
    sink(&checksum.digest().to_le_bytes());
}

/// A file whose checksum is right.
pub(super) struct SavedStore<'a> {
    pub(super) source: Option<CopySource>,
    pub(super) rules: Rules<'a>,
    pub(super) digests: &'a [u8],
    shapes: Option<Reader<'a>>,
    pub(super) changes: &'a [u8],
}

impl<'a> SavedStore<'a> {
    pub(super) fn parse(file: &'a [u8]) -> Result<Self, LoadError> {
        let mut reader = Reader::new(file);
        let version = match (reader.array(), reader.byte()) {
            (Some(SIGNATURE), Some(version @ UNTYPED_VERSION..=VERSION)) => version,
            (Some(SIGNATURE), Some(version)) if version > VERSION => {
                return Err(LoadError::NewerVersion(version));
            }
            (Some(SIGNATURE), _) => return Err(LoadError::Damaged),
            _ => return Err(LoadError::NotAStore),
        };
        let parts = || {
            let (rest, checksum) = reader.rest().split_last_chunk()?;
            let is_intact = xxh32(file.strip_suffix(checksum)?, 0) == u32::from_le_bytes(*checksum);
            let mut rest = is_intact.then_some(Reader::new(rest))?;
            let source = if version == VERSION { Some(rest.value()?) } else { None };
            let rules = Rules(rest.value()?);
            let (digests, has_shapes) =
                if version == UNTYPED_VERSION { Default::default() } else { rest.value()? };
            let shapes = bool::then_some(has_shapes, rest);
            if has_shapes {
                Schema::EMPTY.reads_shapes(rules, &mut rest)?;
            }
            Some(Self { source, rules, digests, shapes, changes: rest.rest() })
        };
        parts().filter(|it| it.rules.0.is_empty() || it.rules.is_sound()).ok_or(LoadError::Damaged)
    }

    /// Whether all of it can be applied to this store once that is empty. One with no schema yet
    /// would take the file's.
    pub(super) fn check<M: Memory>(
        &self,
        committed: &Committed<M>,
        game: Schema,
    ) -> Result<(), LoadError> {
        let rules = if committed.rules().0.is_empty() { self.rules } else { committed.rules() };
        let limits = &committed.limits;
        if limits.bytes == 0 || !committed.has_space_for(rules) {
            return Err(LoadError::TooLarge);
        } else if !rules.extends(self.rules) {
            return Err(LoadError::OtherSchema);
        }
        check_types((committed, game), self.rules, self.digests, self.shapes)?;
        let max_value =
            |kind, field| rules.field(kind, field).map_or(0, |it| limits.max_value_of(it));
        if self.measure(max_value)?.bytes > limits.bytes {
            Err(LoadError::TooLarge)
        } else {
            Ok(())
        }
    }

    fn measure(&self, max_value: impl Fn(u8, u8) -> usize) -> Result<StoreSize, LoadError> {
        let (mut changes, mut size, mut slots) =
            (Changes(Reader::new(self.changes)), StoreSize::default(), 0);
        while !changes.0.rest().is_empty() {
            let change @ Change { header, bytes } = changes.next().ok_or(LoadError::Damaged)?;
            let owner = str::from_utf8(bytes).ok().filter(|it| it.is_empty() || is_name(it));
            match (header.what, self.rules.field(header.kind, header.field), owner) {
                (ChangeKind::Set, Some(_), _)
                    if bytes.len() > max_value(header.kind, header.field) =>
                {
                    return Err(LoadError::TooLarge);
                }
                (ChangeKind::Set, Some(_), _) => {
                    size.bytes += field_size(bytes.len());
                    size.max_value = size.max_value.max(bytes.len());
                }
                (ChangeKind::Created, _, Some(owner)) if is_name(change.object()) => {
                    self.rules.kind(header.kind).ok_or(LoadError::Damaged)?;
                    size.bytes += object_size(change.object(), owner);
                    slots += 1;
                }
                _ => return Err(LoadError::Damaged),
            }
        }
        Ok(StoreSize { bytes: size.bytes.max(slots * BYTES_PER_SLOT), ..size })
    }
}

/// Whether a store's types read what was written under `rules`. Whole `shapes` allow for a wider
/// number or a new variant, which `digests` cannot.
pub(super) fn check_types<M: Memory>(
    (committed, game): (&Committed<M>, Schema),
    rules: Rules,
    digests: &[u8],
    shapes: Option<Reader>,
) -> Result<(), LoadError> {
    let is_read = match shapes.filter(|_| !game.is_empty()) {
        Some(mut shapes) => game.reads_shapes(rules, &mut shapes).ok_or(LoadError::Damaged)?,
        None => committed.shapes.agree_with(entries_in(digests)),
    };
    if is_read { Ok(()) } else { Err(LoadError::OtherShape) }
}

fn is_name(text: &str) -> bool {
    text.parse::<Name>().is_ok()
}
