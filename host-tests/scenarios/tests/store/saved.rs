use super::prelude::*;

const GOLDEN: [&[u8]; 3] = [
    include_bytes!("store-v1.fdss"),
    include_bytes!("store-v2.fdss"),
    include_bytes!("store-v3.fdss"),
];

fn furnished() -> Table {
    let mut game = shop(2);
    edit(&mut game, 0, |store| {
        store.create::<Player>("Zoë");
        store.set("Zoë", Player::NICK, "雪");
        store.set("a", Item::SPOT, &(-1, 300));
        store.merge("b", Item::GOLD, &-5);
    });
    converge(&mut game);
    game
}

fn saved(game: &mut Table) -> Vec<u8> {
    let mut file = Vec::new();
    game.room().save_store(|bytes| file.extend(bytes));
    file
}

#[test]
fn a_store_saved_in_any_version_loads_whole_and_keeps_its_owners() {
    for file in GOLDEN {
        let mut game = room_with(2, 1024).lobby();
        game.room().set_schema(SCHEMA).unwrap();
        game.room().load_store(file).unwrap();
        converge(&mut game);
        assert_eq!(game.client(1).store().hash(), furnished().room().store().hash());
        assert_eq!(game.client(1).store().get("Zoë", Player::NICK).unwrap(), "雪");
        let rename = |store: &mut Store<Heap>| store.set("Zoë", Player::NICK, "z");
        assert_eq!(try_edit(&mut game, 1, rename), Err(StoreError::NotPermitted));
        assert_eq!(saved(&mut game), GOLDEN[1]);
        edit(&mut game, 0, rename);
    }
}

#[test]
fn loading_replaces_the_store_for_everyone_even_those_who_are_away() {
    let mut game = furnished();
    let (file, hash) = (saved(&mut game), game.room().store().hash());
    edit(&mut game, 0, |store| store.delete::<Item>("a"));
    edit(&mut game, 0, |store| store.create::<Item>("c"));
    converge(&mut game);
    game.link(1).cut_for(secs(8));
    (0..2).for_each(|index| edit(&mut game, index, |store| store.set("c", Item::COUNT, &1)));
    game.room().load_store(&file).unwrap();
    converge(&mut game);
    assert_eq!(game.client(1).store().hash(), hash);
    assert!(told(&mut game, 1).contains(&"Loaded".into()));
}

#[test]
fn a_bad_file_is_named_and_changes_nothing() {
    let mut game = furnished();
    let file = saved(&mut game);
    let mut load = |file: &[u8]| game.room().load_store(file).unwrap_err();
    assert_eq!(load(b"hello"), LoadError::NotAStore);
    assert_eq!(load(&[&file[..8], &[4], &file[9..]].concat()), LoadError::NewerVersion(4));
    for at in 9..file.len() {
        assert_eq!(load(&file[..at]), LoadError::Damaged);
        assert_eq!(
            load(&[&file[..at], &[file[at] ^ 4], &file[at + 1..]].concat()),
            LoadError::Damaged
        );
    }
    assert_eq!(saved(&mut game), file);

    (0..5).for_each(|number| {
        edit(&mut game, 0, |store| {
            store.create::<Item>(&number.to_string());
            store.set(&number.to_string(), Item::BLOB, &[0; 200][..]);
        });
    });
    converge(&mut game);
    let mut small = shop_of(1024, SCHEMA);
    assert_eq!(small.room().load_store(&saved(&mut game)), Err(LoadError::TooLarge));
}

fn shop_of(bytes: u32, schema: Schema) -> Table {
    let mut game = room_with(1, bytes).with_clients(0).lobby();
    game.room().set_schema(schema).unwrap();
    game
}

#[test]
fn a_schema_may_grow_at_its_ends_and_no_other_way() {
    schema! { const OLD; struct Item { LABEL: String, COUNT: u32 } }
    schema! { const SWAPPED;  struct Other { COUNT: u32, LABEL: String } }
    let mut old = shop_of(1024, OLD);
    let mut store = old.room().store();
    store.create::<Item>("a");
    store.set("a", Item::COUNT, &3);
    store.set("a", Item::LABEL, "x");
    store.commit().unwrap();
    let (file, mut new) = (saved(&mut old), shop_of(1024, SCHEMA));
    new.room().load_store(&file).unwrap();
    assert_eq!(new.room().store().get("a", super::prelude::Item::COUNT), Some(3));
    assert_eq!(shop_of(1024, SWAPPED).room().load_store(&file), Err(LoadError::OtherSchema));
    assert_eq!(old.room().load_store(&saved(&mut new)), Err(LoadError::OtherSchema));
}
