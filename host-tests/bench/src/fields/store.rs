//! A script through FDSync's store. Its costs are those of the writer, the room and the reader
//! together, with their encryption and the lab's network.

use anyhow::{Result, ensure};
use fdsync_core::{
    ClientConfig, Field, Frame, Game, RoomConfig, RoomSettings, Schema, Status, millis, schema,
    secs,
};
use fdsync_lab::{Capacity, Match};

use super::{Costs, Script};
use crate::{heap, meter};

const WRITER: usize = 0;
const READER: usize = 1;
/// What an object with a name of five characters and four values counts as.
const BYTES_PER_OBJECT: usize = 100;
/// No match is played, so next to nothing is set aside for one.
const SNAPSHOT_BYTES: u32 = 64;

schema! {
    const SCHEMA;
    struct Record { A: [u8; 2], B: [u8; 2], C: [u8; 2], D: [u8; 2] }
}

const FIELDS: [Field<[u8; 2]>; 4] = [Record::A, Record::B, Record::C, Record::D];

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Editor;

impl Game for Editor {
    type Input = ();
    const NAME: &'static str = "fdsync-bench editor 1";
    const SCHEMA: Schema = SCHEMA;

    fn step(&mut self, _: &mut Frame<'_, Self>) {}
}

pub fn run(script: &Script) -> Result<Costs> {
    let (mut game, replica_bytes) = set_up(script)?;
    let sent = |game: &mut Match<Editor>| {
        [
            game.link(WRITER).traffic().wire_bytes_sent,
            game.link(READER).traffic().wire_bytes_received,
        ]
    };
    let (before, allocations) = (sent(&mut game), heap::allocations());
    let (outcome, cpu_time) = meter::time(|| write(&mut game, script));
    outcome?;
    let (after, allocations) = (sent(&mut game), heap::allocations() - allocations);

    let reader = game.client(READER).store();
    for (name, values) in script.names().zip(script.outcome()) {
        let read = FIELDS.map(|field| reader.get(name, field).map(u16::from_le_bytes));
        ensure!(read == values.map(Some), "FDSync's reader has {read:?} for {name}");
    }
    let bytes = (after[0] - before[0]).max(after[1] - before[1]);
    Ok(Costs { cpu_time, allocations, bytes, replica_bytes })
}

fn write(game: &mut Match<Editor>, script: &Script) -> Result<()> {
    for commit in script.commits() {
        let mut store = game.client(WRITER).store();
        for write in commit {
            store.set(script.name(write.object), FIELDS[write.field], &write.value.to_le_bytes());
        }
        store.commit()?;
        game.run_for(secs(1) / 60);
    }
    game.run_for(millis(200));
    Ok(())
}

/// Returns once both clients have every object, and tells what memory one of them takes.
fn set_up(script: &Script) -> Result<(Match<Editor>, usize)> {
    // A commit of 100 writes needs a store of this size, however few the objects.
    let store_bytes = (script.objects * BYTES_PER_OBJECT).max(128 << 10);
    let lean = RoomSettings::new(2).with_spectators(0).with_input_budget(16).with_max_command(0);
    let settings = lean.with_store(store_bytes as u32).with_max_value(16);
    let mut game = Match::<Editor>::players(2)
        .with_capacity(Capacity::SMALL.with_datagrams(256))
        .with_settings(|_| settings)
        .with_room_config(|_| RoomConfig::new().with_max_snapshot(SNAPSHOT_BYTES).with_history(64))
        .with_client_config(|_| {
            ClientConfig::new().with_room_limits(settings).with_max_snapshot(SNAPSHOT_BYTES)
        })
        .without_logs()
        .with_clients(0)
        .lobby();
    game.room().set_schema(SCHEMA)?;
    for name in script.names() {
        let mut store = game.room().store();
        store.create::<Record>(name);
        FIELDS.into_iter().for_each(|field| store.set(name, field, &[0; 2]));
        store.commit()?;
    }
    game.add(|writer| writer.unready());
    let (_, tables) = heap::peak_during(|| game.add(|reader| reader.unready()));

    let has_loaded = |game: &mut Match<Editor>, index| {
        let client = game.client(index);
        client.status() == Status::Lobby && client.store().loading().is_none()
    };
    let is_ready =
        game.run_until(secs(600), |game| has_loaded(game, WRITER) && has_loaded(game, READER));
    ensure!(is_ready, "FDSync's clients did not load the store");
    game.run_for(secs(1));
    Ok((game, tables + size_of::<fdsync_core::Client<Editor, fdsync_lab::Heap>>()))
}
