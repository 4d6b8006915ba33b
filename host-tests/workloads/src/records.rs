//! The objects that `soak` and `fields` keep in the store.

use std::sync::LazyLock;

use fdsync_core::math::Rng;
use fdsync_core::{
    Field, Kind, Memory, Room, RoomConfig, RoomId, RoomSettings, Simulation, Span, Store, millis,
    schema,
};
use fdsync_lab::{Heap, ImportOptions, Match, export_room, import_room};

use crate::game::random_bytes;

pub(crate) const OBJECTS: usize = 10_000;
/// Each object counts as 99 bytes.
pub(crate) const STORE_BYTES: u32 = 1 << 20;

/// Sixteen bits. As an integer, postcard would write them in one to three bytes.
type Value = [u8; 2];

schema! {
    pub(crate) const SCHEMA;
    pub(crate) struct Record { A: Value, B: Value, C: Value, D: Value }
    pub(crate) struct Unit { X: Value [realtime], Y: Value [realtime], HEALTH: Value, AMMO: Value }
}

/// A kind of object with four fields.
pub(crate) trait Stock: Kind {
    const FIELDS: [Field<Value>; 4];
}

impl Stock for Record {
    const FIELDS: [Field<Value>; 4] = [Self::A, Self::B, Self::C, Self::D];
}

impl Stock for Unit {
    const FIELDS: [Field<Value>; 4] = [Self::X, Self::Y, Self::HEALTH, Self::AMMO];
}

static NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..OBJECTS).map(|number| format!("{number:04}")).collect());

/// Has the room create every object and set all of its fields.
pub(crate) fn stock<K: Stock, S: Simulation, M: Memory>(game: &mut Match<S, M>) {
    game.room().set_schema(SCHEMA).expect("the room is new");
    for batch in NAMES.chunks(100) {
        let mut store = game.room().store();
        for name in batch {
            store.create::<K>(name);
            K::FIELDS.into_iter().for_each(|field| store.set(name, field, &[0; 2]));
        }
        store.commit().expect("the store is sized for these objects");
    }
}

/// As [`stock`], for a server: on its disk.
pub(crate) fn stock_disk<S: Simulation<Assets: Clone>>(game: &mut Match<S>, assets: S::Assets) {
    let builder = Match::<S>::players_in(Heap, 1, assets).with_clients(0);
    let (mut source, mut file) =
        (builder.with_settings(|it| it.with_store(STORE_BYTES)).lobby(), Vec::new());
    stock::<Unit, _, _>(&mut source);
    source.room().save_store(|bytes| file.extend(bytes));
    let room = game.grant("anyone").room().clone();
    import_room(game.disk(), &room, &file, ImportOptions::default(), [1; 32])
        .expect("it was just saved");
}

/// A room with what a server's disk has.
pub(crate) fn room_on_disk<S: Simulation>(game: &mut Match<S>) -> Room<(), Heap> {
    let (name, settings) =
        (game.grant("anyone").room().clone(), RoomSettings::new(1).with_store(STORE_BYTES));
    let mut room =
        Room::new(&mut Heap, RoomId(0), settings, RoomConfig::new(), [0; 32]).expect("it is small");
    room.set_schema(SCHEMA).expect("the room is new");
    room.load_store(&export_room(game.disk(), &name).expect("it was stocked"))
        .expect("it was just exported");
    room
}

/// The object in which a player counts its commits: one of the last.
pub(crate) fn counter_of(player: usize) -> &'static str {
    &NAMES[OBJECTS - 1 - player]
}

/// Gives any field of one of the first so many objects a random value.
pub(crate) fn write_at_random<K: Stock, M: Memory>(
    store: &mut Store<'_, M>,
    among: usize,
    rng: &mut Rng,
) {
    let (name, field) = (&NAMES[rng.below(among as u32) as usize], rng.below(4) as usize);
    store.set(name, K::FIELDS[field], &random_bytes(rng));
}

/// Runs until every client's store is the room's, for up to `limit`. Returns the share that are.
pub(crate) fn converge<S: Simulation, M: Memory>(game: &mut Match<S, M>, limit: Span) -> f64 {
    let (deadline, clients) = (game.now() + limit, game.clients());
    loop {
        game.run_for(millis(500));
        let hash = game.room().store().hash();
        let agrees = |&index: &usize| {
            let store = game.client(index).store();
            store.is_settled() && store.loading().is_none() && store.hash() == hash
        };
        let agreeing = (0..clients).filter(agrees).count();
        if agreeing == clients || game.now() >= deadline {
            return agreeing as f64 / clients as f64;
        }
    }
}
