//! Editors on a server with storage: rooms that leave memory, disks that fail, and long absences.

use std::sync::mpsc;

use fdsync_core::{
    Disconnect, Event, Grant, Name, RoomSettings, Span, Status, StorageFault, StoreApp, StoreError,
    StoreEvent, millis, secs,
};
use fdsync_lab::{
    Capacity, Conditions, EditError, Guest, Match, MemoryStorage, ServerConfig, ServerEvent,
    Storage, StorageLimits, StoreEdit,
};
use fdsync_scenarios::{Board, Card, Counter, Cursor, Editor};
use fdsync_smol::{ImportOptions, RoomChange, RoomHold, RoomWrite, StoredKind};

const SETTINGS: RoomSettings = RoomSettings::store_only(64 << 10);

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn served(settings: RoomSettings, config: ServerConfig) -> Match<Editor> {
    Match::players(1)
        .with_clients(0)
        .with_settings(|_| settings)
        .with_client_config(|config| {
            config.with_room_limits(RoomSettings::new(2).with_store(256 << 10))
        })
        .with_capacity(Capacity::LARGE.with_spare_clients(260))
        .with_link(Conditions::new().with_rtt(millis(20)))
        .with_server(config, |_| {})
        .lobby()
}

fn join(game: &mut Match<Editor>, change: impl FnOnce(Guest<Editor>) -> Guest<Editor>) -> usize {
    let index = game.add(change);
    game.device(index).set_render_rate(1);
    game.run_for(millis(200));
    index
}

/// Client 0, who has added the card `a`.
fn with_a_card(settings: RoomSettings) -> Match<Editor> {
    let mut game = served(settings, ServerConfig::new());
    join(&mut game, |guest| guest);
    add(&mut game, 0, "a");
    assert_eq!(told(&mut game, 0, secs(1)), ["Committed"]);
    game
}

fn add(game: &mut Match<Editor>, index: usize, card: &str) {
    Board::add(&mut game.client(index).store(), card).unwrap();
}

fn cards(game: &mut Match<Editor>, index: usize) -> String {
    Board::cards(&mut game.client(index).store()).concat()
}

/// The answers and the divergence that a client has been told of after `span`.
fn told(game: &mut Match<Editor>, index: usize, span: Span) -> Vec<String> {
    game.run_for(span);
    let (mut store, mut told) = (game.client(index).store(), Vec::new());
    while let Some(event) = store.poll_event() {
        match event {
            StoreEvent::Committed(_) => told.push("Committed".into()),
            StoreEvent::Refused(_, error) => told.push(format!("{error:?}")),
            StoreEvent::Diverged => told.push("Diverged".into()),
            _ => {}
        }
    }
    told
}

fn leave(game: &mut Match<Editor>, index: usize) {
    game.client(index).leave();
    game.run_for(secs(3));
    assert_eq!(game.server().stats().rooms, 0);
}

#[test]
fn a_deserted_room_leaves_memory_and_opens_whole_even_for_a_token_with_a_smaller_store() {
    let game = &mut with_a_card(SETTINGS);
    leave(game, 0);
    let grant = Grant::new(name("lab"), name("bob"), RoomSettings::store_only(1024));
    let bob = join(game, |guest| guest.with_grant(grant));
    assert_eq!((&*cards(game, bob), game.peek(bob).settings()), ("a", Some(&SETTINGS)));
}

#[test]
fn a_transient_store_and_one_that_was_emptied_leave_nothing_stored() {
    let transient = &mut with_a_card(SETTINGS.with_transient_store(4096));
    leave(transient, 0);
    assert_eq!(transient.disk().list(), Ok(vec![]));

    let game = &mut with_a_card(SETTINGS);
    let mut store = game.client(0).store();
    store.delete::<Card>("a");
    store.delete::<fdsync_scenarios::Tally>("tally");
    store.create::<Cursor>("me");
    store.commit().unwrap();
    assert_eq!(game.disk().list().unwrap().len(), 1);
    leave(game, 0);
    assert_eq!(game.disk().list(), Ok(vec![]));
}

#[test]
fn a_room_takes_256_writers_and_each_gets_every_commit() {
    let game = &mut served(RoomSettings::store_only(256 << 10), ServerConfig::new());
    for index in 0..256 {
        game.add_player();
        game.device(index).set_render_rate(1);
    }
    game.run_for(millis(300));
    let late = join(game, |guest| guest);
    assert_eq!(game.peek(late).status(), Status::Disconnected(Disconnect::RoomFull));
    [0, 127, 255].into_iter().for_each(|index| add(game, index, &index.to_string()));
    game.run_for(millis(300));
    let all = cards(game, 0);
    assert!(all.len() == 7 && (0..256).all(|index| cards(game, index) == all));
    assert!(game.peek(255).seats().is_empty());
}

#[test]
fn a_vanished_users_cursor_goes_and_is_back_when_they_are() {
    let game = &mut with_a_card(SETTINGS);
    let bob = join(game, |guest| guest);
    game.client(bob).store().create::<Cursor>("bob");
    game.client(bob).store().commit().unwrap();
    let mut is_seen_after = |cut, span| {
        game.link(bob).cut_for(cut);
        game.run_for(span);
        game.client(0).store().contains::<Cursor>("bob")
    };
    let seen = [(0, 1), (60, 6), (0, 2)].map(|(cut, span)| is_seen_after(secs(cut), secs(span)));
    assert_eq!(seen, [true, false, true]);
}

#[test]
fn edits_from_an_outage_of_any_length_arrive_with_a_new_token() {
    for settings in [SETTINGS, RoomSettings::new(2).with_store(4096)] {
        let game = &mut served(settings, ServerConfig::new());
        let grant = game.grant("ann").with_expiry(game.unix_secs() + 60);
        let ann = join(game, |guest| guest.with_grant(grant));
        game.link(ann).cut_for(secs(600));
        add(game, ann, "a");
        assert_eq!(told(game, ann, secs(660)), [""; 0]);
        assert!(game.events(ann).contains(&Event::Retrying(Disconnect::TokenExpired)));

        let grant = game.grant("ann");
        let other = game.add(|guest| guest.with_grant(grant));
        game.device(other).vanish();
        let (token, now) = (game.token(other), game.device(ann).now());
        game.client(ann).set_token(now, token);
        assert_eq!(told(game, ann, secs(1)), ["Committed"]);
    }
}

#[test]
fn a_saved_copy_opens_offline_and_its_commits_outlast_leaving_and_a_kill() {
    let game = &mut with_a_card(SETTINGS);
    let bob = join(game, Guest::with_saved_copy);
    game.run_for(secs(3));
    game.link(bob).cut_for(secs(100));
    add(game, bob, "b");
    game.client(bob).leave();
    assert_eq!(told(game, bob, secs(5)), [""; 0]);
    game.device(bob).restart();
    assert_eq!(cards(game, bob), "ab");
    add(game, bob, "c");
    game.run_for(millis(1));
    game.device(bob).restart();
    assert_eq!(told(game, bob, secs(100)), ["Committed"; 2]);
    assert_eq!(cards(game, 0), "abc");
}

#[test]
fn a_saved_commit_reaches_an_object_that_is_newer_than_the_saved_copy() {
    for tenths in (5..45).step_by(4) {
        let game = &mut served(SETTINGS, ServerConfig::new());
        let (ann, bob) = (join(game, |guest| guest), join(game, Guest::with_saved_copy));
        game.run_for(millis(100 * tenths));
        add(game, ann, "a");
        game.run_for(millis(300));
        game.link(bob).cut_for(secs(1));
        add(game, bob, "b");
        game.run_for(millis(50));
        game.device(bob).restart();
        assert_eq!(told(game, bob, secs(5)), ["Committed"]);
        assert_eq!(cards(game, ann), "ab");
    }
}

#[test]
fn a_saved_copy_is_refused_by_any_other_room_and_keeps_its_commits_for_its_own() {
    for settings in [SETTINGS, RoomSettings::new(2)] {
        let game = &mut with_a_card(SETTINGS);
        let grant = game.grant("bob");
        let bob = join(game, |guest| guest.with_grant(grant).with_saved_copy());
        let elsewhere = |user| Grant::new(name("attic"), name(user), settings);
        let cyd = join(game, |guest| guest.with_grant(elsewhere("cyd")));
        let other = game.add(|guest| guest.with_grant(elsewhere("bob")));
        game.device(other).vanish();
        game.run_for(secs(3));
        game.link(bob).cut_for(secs(1));
        add(game, bob, "b");
        game.run_for(millis(500));

        game.device(bob).restart();
        let (token, now) = (game.token(other), game.device(bob).now());
        game.client(bob).set_token(now, token);
        assert_eq!(told(game, bob, secs(5)), [""; 0]);
        assert_eq!(game.peek(bob).status(), Status::Disconnected(Disconnect::OtherRoom));
        assert_eq!([bob, cyd, 0].map(|index| cards(game, index)), ["ab", "", "a"]);

        game.device(bob).restart();
        assert_eq!((told(game, bob, secs(3)), &*cards(game, 0)), (vec!["Committed".into()], "ab"));
    }
}

#[test]
fn a_client_keeps_its_copy_when_the_server_has_lost_the_room_until_the_app_agrees() {
    let game = &mut with_a_card(SETTINGS);
    // The room stores this one, and its answer is lost with all else.
    game.link(0).cut_one_way_for(fdsync_lab::Direction::Down, secs(1));
    add(game, 0, "b");
    game.run_for(millis(500));
    game.disk().storage = MemoryStorage::default();
    game.crash_server();
    assert_eq!((told(game, 0, secs(10)), &*cards(game, 0)), (vec!["Diverged".into()], "ab"));

    let mut file = Vec::new();
    assert!(game.client(0).store().save(|bytes| file.extend(bytes)));
    fdsync_smol::import_room(
        &mut game.disk().storage,
        &name("lab"),
        &file,
        ImportOptions::default(),
    )
    .unwrap();
    game.run_for(secs(5));
    assert!(game.server_events().contains(&ServerEvent::StoreReplaced { room: name("lab") }));
    add(game, 0, "c");
    game.client(0).store().take_rooms_copy();
    assert_eq!(told(game, 0, secs(1)), ["Committed"; 2]);
    assert_eq!(cards(game, 0), "abc");
}

#[test]
fn a_room_at_its_limit_refuses_what_grows_it_and_takes_what_shrinks_it() {
    let game = &mut served(SETTINGS, ServerConfig::new());
    game.disk().storage =
        MemoryStorage::new(StorageLimits { max_room_bytes: 2_000, ..Default::default() });
    join(game, |guest| guest);
    let refusal = (0..99).find_map(|card| {
        add(game, 0, &card.to_string());
        told(game, 0, secs(7)).into_iter().find(|told| told != "Committed")
    });
    assert_eq!(refusal.as_deref(), Some("Storage(OverLimit)"));
    game.client(0).store().delete::<Card>("0");
    game.client(0).store().commit().unwrap();
    assert_eq!(told(game, 0, secs(2)), ["Committed"]);
}

#[test]
fn a_disk_that_hangs_refuses_the_commits_behind_it_and_holds_up_no_match() {
    let game = &mut Match::<Counter>::players(2).with_server(ServerConfig::new(), |_| {}).start();
    let (report, reports) = mpsc::channel();
    let edit = |game: &mut Match<Counter>, room: &'static str| {
        let (report, now) = (report.clone(), game.now());
        let add = |store: &mut fdsync_smol::Store| {
            let card = store.unique_name();
            Board::add(store, card.as_str()).unwrap();
        };
        let edit =
            StoreEdit::new(Board::SCHEMA, add, move |result| drop(report.send((room, result))));
        game.server().edit_store(now, &name(room), SETTINGS, edit);
    };
    game.disk().set_sync_time(secs(60));
    edit(game, "first");
    game.run_for(secs(1));
    edit(game, "second");
    let frames = game.hashes(0).len();
    game.run_for(secs(10));
    assert!(game.hashes(0).len() >= frames + 595);
    assert_eq!(
        Vec::from_iter(reports.try_iter()),
        [("second", Err(EditError::NotOpened(Disconnect::StorageFailed)))]
    );
    game.run_for(secs(50));
    assert_eq!(Vec::from_iter(reports.try_iter()), [("first", Ok(()))]);
}

#[test]
fn a_match_starts_while_its_store_waits_for_a_disk_that_hangs() {
    let settings = RoomSettings::new(2).with_store(4096);
    let game = &mut super::prelude::room_with(2, 4096)
        .with_clients(0)
        .with_settings(|_| settings)
        .with_server(ServerConfig::new(), |_| {})
        .lobby();
    game.disk().set_sync_time(secs(20));
    let add = |store: &mut fdsync_smol::Store| _ = Board::add(store, "a");
    let now = game.now();
    game.server().edit_store(
        now,
        &name("other"),
        SETTINGS,
        StoreEdit::new(Board::SCHEMA, add, drop),
    );
    game.run_for(millis(100));
    game.disk().set_sync_time(Span::ZERO);
    (0..2).for_each(|_| _ = game.add_player());
    game.client(0).store().create::<super::prelude::Item>("early");
    game.client(0).store().commit().unwrap();
    game.run_for(secs(3));
    assert!(game.hashes(0).len() > 60 && game.client(1).store().loading().is_some());
    game.run_for(secs(18));
    assert!(game.client(1).store().contains::<super::prelude::Item>("early"));
    assert_eq!(game.disk().list().unwrap().len(), 3, "two stores and the match's journal");
}

#[test]
fn a_room_that_was_emptied_still_knows_the_commit_whose_answer_was_lost() {
    let game = &mut with_a_card(SETTINGS);
    let bob = join(game, |guest| guest);
    game.link(0).cut_one_way_for(fdsync_lab::Direction::Down, secs(1));
    add(game, 0, "b");
    game.run_for(millis(500));
    game.link(0).cut_for(secs(200));
    let mut store = game.client(bob).store();
    ["a", "b"].into_iter().for_each(|card| store.delete::<Card>(card));
    store.delete::<fdsync_scenarios::Tally>("tally");
    store.commit().unwrap();
    game.run_for(secs(10));
    leave(game, bob);
    assert_eq!(told(game, 0, secs(220)), ["Committed"]);
    assert_eq!(cards(game, 0), "");
}

#[test]
fn each_of_several_writers_has_its_answer_after_a_round_trip_and_the_syncs() {
    let game = &mut with_a_card(SETTINGS);
    let bob = join(game, |guest| guest);
    game.disk().set_sync_time(millis(2));
    add(game, bob, "b");
    game.run_for(millis(1));
    add(game, 0, "c");
    assert_eq!(told(game, 0, millis(25)), ["Committed"]);
}

#[test]
fn commits_that_wait_for_their_turn_at_a_slow_disk_are_refused_as_that() {
    let game = &mut with_a_card(SETTINGS);
    let grant = Grant::new(name("other"), name("bob"), SETTINGS);
    let bob = join(game, |guest| guest.with_grant(grant));
    game.disk().set_sync_time(secs(20));
    add(game, 0, "b");
    game.run_for(millis(100));
    add(game, bob, "c");
    let too_slow = format!("{:?}", StoreError::Storage(StorageFault::TooSlow));
    assert_eq!(
        (told(game, bob, secs(6)), told(game, 0, secs(15))),
        (vec![too_slow], vec!["Committed".into()])
    );
}

#[test]
fn a_room_that_is_stored_damaged_is_not_opened_and_not_overwritten() {
    let game = &mut with_a_card(SETTINGS);
    leave(game, 0);
    let mut stored = game.disk().load(StoredKind::Store, &name("lab")).unwrap().unwrap();
    stored.bytes[40] ^= 1;
    let (hold, change) = (
        RoomHold::new(StoredKind::Store, name("lab"), Some(&stored), 0),
        RoomChange::Replace(stored.bytes.clone()),
    );
    game.disk().write(&[RoomWrite { hold, change }]).unwrap();
    let bob = join(game, |guest| guest);
    assert_eq!(game.peek(bob).status(), Status::Disconnected(Disconnect::StorageFailed));
    assert_eq!(
        game.disk().load(StoredKind::Store, &name("lab")).unwrap().unwrap().bytes,
        stored.bytes
    );
}

#[test]
fn a_server_that_stops_stores_what_it_has_taken_and_gives_up_on_a_disk_that_hangs() {
    for (sync_time, stored) in [(millis(500), "ab"), (secs(999), "a")] {
        let game = &mut with_a_card(SETTINGS);
        game.disk().set_sync_time(sync_time);
        add(game, 0, "b");
        game.run_for(millis(50));
        game.server().shut_down();
        assert!(game.run_until(secs(9), |game| game.server().is_finished()));
        assert_eq!(Board::cards(&mut game.room().store()).concat(), stored);
        // Its editors go on with the next.
        game.disk().set_sync_time(Span::ZERO);
        game.crash_server();
        assert_eq!((told(game, 0, secs(20)), &*cards(game, 0)), (vec!["Committed".into()], "ab"));
    }
}

#[test]
fn a_full_server_makes_space_by_unloading_a_room_whose_players_are_away() {
    let settings = RoomSettings::new(2).with_store(4096);
    let game = &mut served(settings, ServerConfig::new().with_max_rooms(1));
    join(game, |guest| guest);
    add(game, 0, "a");
    game.run_for(secs(1));
    game.device(0).vanish();
    game.run_for(secs(11));
    let bob =
        join(game, |guest| guest.with_grant(Grant::new(name("other"), name("bob"), settings)));
    assert!(game.server_events().contains(&ServerEvent::Evicted { room: name("lab") }));
    leave(game, bob);
    let cyd = join(game, |guest| guest);
    assert_eq!(cards(game, cyd), "a");
}

#[test]
fn a_store_that_has_not_been_loaded_is_not_taken_for_an_empty_one() {
    let mut game = Match::<Counter>::players(1).with_settings(|it| it.with_store(4096)).lobby();
    assert!(game.room().can_forget_store());
    game.room().await_storage();
    assert!(!game.room().can_forget_store());
}
