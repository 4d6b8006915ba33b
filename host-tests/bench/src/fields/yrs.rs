//! A script through yrs: a map of maps, with a transaction and an update for each commit. Updates
//! pass straight from the writer to the reader, with no headers, encryption or server.

use anyhow::{Context, Result, ensure};
use yrs::updates::decoder::Decode;
use yrs::{Doc, Map, MapPrelim, MapRef, Transact, TransactionMut, Update};

use super::{Costs, Script};
use crate::{heap, meter};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];
const ROOT: &str = "objects";

#[derive(Clone, Copy)]
pub enum Encoding {
    V1,
    V2,
}

impl Encoding {
    /// Commits the transaction and applies it to `reader`. Returns the bytes that passed.
    fn deliver(self, mut transaction: TransactionMut<'_>, reader: &Doc) -> Result<u64> {
        transaction.commit();
        let (bytes, decode): (_, fn(&[u8]) -> _) = match self {
            Self::V1 => (transaction.encode_update_v1(), Update::decode_v1),
            Self::V2 => (transaction.encode_update_v2(), Update::decode_v2),
        };
        reader.transact_mut().apply_update(decode(&bytes)?)?;
        Ok(bytes.len() as u64)
    }
}

pub fn run(script: &Script, encoding: Encoding) -> Result<Costs> {
    // Short ids are the cheapest on the wire.
    let (writer, reader) = (Doc::with_client_id(1), Doc::with_client_id(2));
    let (written, read) = (writer.get_or_insert_map(ROOT), reader.get_or_insert_map(ROOT));
    let mut transaction = writer.transact_mut();
    let create = |name: &str| {
        written.insert(&mut transaction, name, MapPrelim::from(KEYS.map(|key| (key, 0))))
    };
    // The writer keeps these handles, so unlike FDSync's it looks up no names.
    let objects: Vec<MapRef> = script.names().map(create).collect();
    encoding.deliver(transaction, &reader)?;

    let allocations = heap::allocations();
    let (bytes, cpu_time) = meter::time(|| {
        let deliveries = script.commits().map(|commit| {
            let mut transaction = writer.transact_mut();
            for write in commit {
                objects[write.object].insert(&mut transaction, KEYS[write.field], write.value);
            }
            encoding.deliver(transaction, &reader)
        });
        deliveries.sum::<Result<u64>>()
    });
    let allocations = heap::allocations() - allocations;

    for (name, values) in script.names().zip(script.outcome()) {
        let transaction = reader.transact();
        let object = read.get(&transaction, name).and_then(|it| it.cast::<MapRef>().ok());
        let object = object.with_context(|| format!("yrs's reader lacks {name}"))?;
        let found = KEYS.map(|key| object.get(&transaction, key)?.cast::<u16>().ok());
        ensure!(found == values.map(Some), "yrs's reader has {found:?} for {name}");
    }
    Ok(Costs { cpu_time, allocations, bytes: bytes?, replica_bytes: heap::held_by(reader) })
}
