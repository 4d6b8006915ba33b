//! `rooms`, beside a running server.

use std::fs;

use fdsync_smol::*;
use serde_json::Value;

use crate::editor::*;
use crate::kit::*;

fn names(list: &Value) -> Vec<&str> {
    list["rooms"].as_array().unwrap().iter().map(|it| it["room"].as_str().unwrap()).collect()
}

#[test]
fn a_room_is_listed_exported_imported_and_deleted_whatever_its_name() {
    let (folder, odd) = (Folder::new("round-trip"), "../\"';--\u{202e}");
    let server = folder.serve(LOCAL);
    let mut ann = Editor::join(&folder, &server, odd, "ann");
    ann.add(7).unwrap();
    let exported = folder.run(&format!("rooms export {odd} saved --json")).json();
    assert_eq!(exported["bytes"], fs::metadata(folder.0.join("saved")).unwrap().len());
    folder.run("rooms import copy saved --json").json();
    assert_eq!(total_in(&folder, &server, "copy"), Some(7));

    let list = folder.run("rooms list --json").json();
    assert_eq!(
        (names(&list), &list["data_dir"]),
        (vec![odd, "copy"], &server.data_dir.clone().into())
    );
    assert!(["bytes", "written_at"].iter().all(|key| list["rooms"][0][key].as_u64() > Some(0)));
    let text = folder.run("rooms list").stdout;
    assert!(
        text.contains(r#"s ago  store         "../\"';--\u{202e}""#) && text.contains("2 rooms"),
        "{text}"
    );

    folder.run(&format!("rooms delete {odd} --json")).json();
    wait_until(|| folder.read("log").contains("its store was imported or deleted"));
    assert_eq!(names(&folder.run("rooms list --json").json()), ["copy"]);
    assert_eq!(ann.total(), Some(7), "a client keeps its copy");
}

#[test]
fn nothing_is_overwritten_without_the_flag_and_the_database_not_even_with_it() {
    let folder = Folder::new("replace");
    let server = folder.serve(LOCAL);
    let mut ann = Editor::join(&folder, &server, "doc", "ann");
    ann.add(1).unwrap();
    for (command, start) in [("backup", "SQLite"), ("export doc", "FDSYNCS")] {
        folder.write("file", "my notes");
        folder.run(&format!("rooms {command} file")).assert_error(1, "--replace");
        assert_eq!(folder.read("file"), "my notes");
        folder.run(&format!("rooms {command} file --replace --json")).json();
        assert!(fs::read(folder.0.join("file")).unwrap().starts_with(start.as_bytes()));
        for own in ["rooms.sqlite", "rooms.sqlite-wal"] {
            let line = format!("rooms {command} fdsync-data/{own} --replace");
            folder.run(&line).assert_error(1, "the database itself");
        }
    }
    ann.add(10).unwrap();
    folder.run("rooms import doc file").assert_error(1, "--replace");
    assert_eq!(total_in(&folder, &server, "doc"), Some(11));

    folder.run("rooms import doc file --replace --json").json();
    wait_until(|| folder.read("log").contains("room freed"));
    assert_eq!(total_in(&folder, &server, "doc"), Some(1));
}

#[test]
fn a_backup_of_a_running_server_can_be_served() {
    let folder = Folder::new("backup");
    fs::create_dir(folder.0.join("etc")).unwrap();
    folder.write("etc/a.toml", "");
    let server = folder.serve(&format!("{LOCAL} --config etc/a.toml"));
    let mut ann = Editor::join(&folder, &server, "doc", "ann");
    assert_eq!([1, 10].map(|amount| ann.add(amount)), [Ok(()); 2]);
    fs::create_dir(folder.0.join("restored")).unwrap();
    folder.run("rooms backup restored/rooms.sqlite --config etc/a.toml --json").json();
    ann.add(100).unwrap();
    let restored = folder.serve(&format!("{LOCAL} --data-dir restored"));
    assert_eq!([&server, &restored].map(|it| total_in(&folder, it, "doc")), [Some(111), Some(11)]);
}

#[test]
fn a_store_that_release_1_saved_is_imported_whole() {
    schema! {
        const SHOP;
        struct Item {
            LABEL: String,
            COUNT: u32,
            SPOT: (i16, i16) [realtime],
            GOLD: i64 [sum],
            BEST: i64 [max],
            WORST: i64 [min],
            BADGES: u32 [merge(|held, new| held.unwrap_or(0) | new)],
            BLOB: Vec<u8>,
        }
        struct Player { NICK: String [owner], CURSOR: u32 [owner, realtime], NOTE: u8 }
        struct Rank { PLACE: u8 [room] }
    }
    struct Shop;
    impl StoreApp for Shop {
        const NAME: &'static str = "shop";
        const SCHEMA: Schema = SHOP;
    }

    let folder = Folder::new("release-1");
    folder
        .write("v1", include_bytes!("../../../../host-tests/scenarios/tests/store/store-v1.fdss"));
    folder.run("rooms import shop v1 --data-dir new --json").json();
    let server = folder.serve(&format!("{LOCAL} --data-dir new"));
    let mut bob = Editor::<Shop>::dial(&folder, &server, &grant("shop", "bob")).loaded().unwrap();
    let mut client = bob.0.client();
    let store = client.store();
    assert_eq!(store.get("Zoë", Player::NICK).unwrap(), "雪");
    assert_eq!(store.get("a", Item::SPOT), Some((-1, 300)));
    assert_eq!(store.get("b", Item::GOLD), Some(-5));
    drop(client);
    assert_eq!(bob.edit(|it| it.set("Zoë", Player::NICK, "z")), Err(StoreError::NotPermitted));
}

#[test]
fn a_build_with_other_types_gets_only_into_a_room_that_was_imported_without_them() {
    schema! {
        const RETYPED;
        struct Tally { COUNT: i64 [sum] }
        struct Task { TITLE: Vec<u8>, PLACE: ListPosition, NOTE: String [owner] }
    }
    struct Retyped;
    impl StoreApp for Retyped {
        const NAME: &'static str = "board 2";
        const SCHEMA: Schema = RETYPED;
    }

    let folder = Folder::new("types");
    let server = folder.serve(LOCAL);
    Editor::join(&folder, &server, "doc", "ann").add(1).unwrap();
    for line in ["export doc file", "import typed file", "import untyped file --forget-types"] {
        folder.run(&format!("rooms {line} --json")).json();
    }
    let enter = |room| Editor::<Retyped>::dial(&folder, &server, &grant(room, "bob")).loaded();
    assert_eq!(enter("typed").err(), Some(Disconnect::OtherSchema));
    assert_eq!(enter("untyped").unwrap().0.client().store().get("total", Tally::COUNT), Some(1));
}

#[test]
fn a_mistake_is_named_and_leaves_no_folder_or_file() {
    let folder = Folder::new("mistakes");
    folder.write("memory.toml", "in_memory = true");
    for (line, cause) in [
        ("list", "there is no data folder"),
        ("backup file", "--data-dir"),
        ("list --data-dir .", "rooms.sqlite"),
        ("list --config memory.toml", "in_memory"),
        ("import doc key", "not a saved FDSync store"),
        ("import doc absent", r#"cannot import "absent""#),
    ] {
        folder.run(&format!("rooms {line}")).assert_error(1, cause);
    }
    assert!(!folder.0.join("fdsync-data").exists());

    let server = folder.serve(LOCAL);
    Editor::join(&folder, &server, "doc", "ann").add(1).unwrap();
    for (line, cause) in [
        ("export absent file", "no room of that name"),
        ("delete absent", r#"cannot delete the room "absent""#),
        ("export doc no/file", r#"cannot write "no/file""#),
        ("backup no/file", r#"cannot back up to "no/file""#),
        ("export doc fdsync-data --replace", "no plain file"),
    ] {
        folder.run(&format!("rooms {line}")).assert_error(1, cause);
    }
    assert!(!folder.0.join("file").exists());
}
