//! A store as a file: a signature, a version, its schema, the changes that make it, and a checksum.

use xxhash_rust::xxh32::{Xxh32, xxh32};

use super::table::{cell_size, object_size};
use super::{Change, ChangeKind, Changes, LoadError, Reference, dump_object};
use crate::ids::Name;
use crate::memory::Memory;
use crate::schema::rules::Rules;
use crate::wire::Reader;

const SIGNATURE: [u8; 8] = *b"FDSYNCS\x1a";
const VERSION: u8 = 1;

impl<M: Memory> Reference<M> {
    pub(crate) fn save(&self, sink: &mut dyn FnMut(&[u8])) {
        let mut checksum = Xxh32::new(0);
        let mut write = |bytes: &[u8]| {
            checksum.update(bytes);
            sink(bytes);
        };
        let rules = self.replica.decided.rules().0;
        write(&SIGNATURE);
        write(postcard::to_slice(&(VERSION, rules.len()), &mut [0; 4]).map_or(&[], |it| it));
        write(rules);
        self.replica.objects().for_each(|object| dump_object(object, &mut write));
        sink(&checksum.digest().to_le_bytes());
    }

    pub(crate) fn load(&mut self, file: &[u8]) -> Result<(), LoadError> {
        let (rules, changes) = parse(file)?;
        let decided = &self.replica.decided;
        if decided.limits.bytes == 0 {
            return Err(LoadError::TooLarge);
        } else if !decided.rules().extends(rules) {
            return Err(LoadError::OtherSchema);
        }
        let (mut bytes, mut slots, mut rest) = (0, 0, Changes(Reader::new(changes)));
        while !rest.0.rest().is_empty() {
            let change @ Change { head, bytes: value } = rest.next().ok_or(LoadError::Damaged)?;
            let rule = rules
                .field(head.kind, head.field)
                .and(decided.rules().field(head.kind, head.field));
            let owner = str::from_utf8(value).ok().filter(|it| it.is_empty() || is_name(it));
            match (head.what, rule, owner) {
                (ChangeKind::Set, Some(rule), _)
                    if value.len() > decided.limits.max_value_of(rule) =>
                {
                    return Err(LoadError::TooLarge);
                }
                (ChangeKind::Set, Some(_), _) => bytes += cell_size(value.len()),
                (ChangeKind::Created, _, Some(owner)) if is_name(change.object()) => {
                    rules.kind(head.kind).ok_or(LoadError::Damaged)?;
                    (bytes, slots) = (bytes + object_size(change.object(), owner), slots + 1);
                }
                _ => return Err(LoadError::Damaged),
            }
        }
        if bytes > decided.limits.bytes || slots > decided.limits.slots() {
            return Err(LoadError::TooLarge);
        }
        self.replace(changes);
        Ok(())
    }
}

fn is_name(text: &str) -> bool {
    text.parse::<Name>().is_ok()
}

fn parse(file: &[u8]) -> Result<(Rules<'_>, &[u8]), LoadError> {
    let mut reader = Reader::new(file);
    match (reader.array(), reader.byte()) {
        (Some(SIGNATURE), Some(VERSION)) => {}
        (Some(SIGNATURE), Some(version)) if version > VERSION => {
            return Err(LoadError::NewerVersion(version));
        }
        (Some(SIGNATURE), _) => return Err(LoadError::Damaged),
        _ => return Err(LoadError::NotAStore),
    }
    let mut parts = || {
        let rules = Rules(reader.value()?);
        let (changes, checksum) = reader.rest().split_last_chunk()?;
        (xxh32(file.strip_suffix(checksum)?, 0) == u32::from_le_bytes(*checksum))
            .then_some((rules, changes))
    };
    parts().ok_or(LoadError::Damaged)
}
