//! Undo and redo beside another writer.

use super::*;

fn step(client: &mut TestClient, edit: impl FnOnce(&mut Store<Heap>)) {
    edit(&mut client.store());
    client.store().commit_undoable().unwrap();
}

fn room() -> (Server, TestClient, TestClient) {
    let mut server = server_with(&["a"]);
    let [ann, bob] = ["ann", "bob"].map(|user| TestClient::joined(user, &mut server));
    (server, ann, bob)
}

/// Whether a note exists, its text and its votes.
fn note(store: &Store<Heap>, name: &str) -> (bool, Option<String>, i64) {
    (
        store.contains::<Note>(name),
        store.get(name, Note::TEXT),
        store.get(name, Note::VOTES).unwrap_or(0),
    )
}

#[test]
fn every_step_goes_back_and_forth_whether_or_not_the_room_has_answered() {
    let edits: [fn(&mut Store<Heap>); 6] = [
        |store| store.create::<Note>("b"),
        |store| store.set("b", Note::TEXT, "one"),
        |store| store.merge("b", Note::VOTES, &2),
        |store| store.set("b", Note::TEXT, "two"),
        |store| store.unset("b", Note::TEXT),
        |store| store.delete::<Note>("b"),
    ];
    for is_online in [true, false] {
        let (mut server, mut ann, _) = room();
        let mut look = |ann: &mut TestClient| {
            let local = note(&ann.store(), "b");
            if is_online {
                ann.sync(&mut server);
                assert_eq!(note(&server.store(), "b"), local);
            }
            local
        };
        let mut states = vec![look(&mut ann)];
        for edit in edits {
            step(&mut ann, edit);
            states.push(look(&mut ann));
        }
        for state in states.iter().rev().skip(1) {
            assert_eq!((ann.store().undo(), &look(&mut ann)), (Ok(true), state));
        }
        assert_eq!(ann.store().undo(), Ok(false));
        for state in &states[1..5] {
            assert_eq!((ann.store().redo(), &look(&mut ann)), (Ok(true), state));
        }
        (0..4).for_each(|_| ann.exchange(&mut server));
        assert_eq!(note(&server.store(), "b"), states[4]);
    }
}

#[test]
fn what_another_has_written_since_is_left_even_if_it_has_not_arrived() {
    for has_arrived in [true, false] {
        let (mut server, mut ann, mut bob) = room();
        step(&mut ann, |store| {
            store.create::<Note>("b");
            store.create::<Note>("c");
            store.set("a", Note::TEXT, "Ann's");
            store.merge("a", Note::VOTES, &1);
        });
        [&mut ann, &mut bob].into_iter().for_each(|client| client.sync(&mut server));
        bob.commit(|store| {
            ["a", "b"].into_iter().for_each(|name| store.set(name, Note::TEXT, "Bob's"));
            store.merge("a", Note::VOTES, &10);
        });
        bob.sync(&mut server);
        if has_arrived {
            ann.sync(&mut server);
        }
        assert_eq!(ann.store().undo(), Ok(true));
        ann.sync(&mut server);
        let bobs = Some("Bob's".to_owned());
        let notes = ["a", "b", "c"].map(|name| note(&ann.store(), name));
        assert_eq!(notes, [(true, bobs.clone(), 10), (true, bobs, 0), (false, None, 0)]);
    }
}

#[test]
fn a_commit_that_is_refused_is_not_taken_back_even_if_its_undo_waits_already() {
    for is_answered in [true, false] {
        let (mut server, mut ann, _) = room();
        step(&mut ann, |store| {
            store.merge("a", Note::VOTES, &5);
            store.compare_and_set("a", Note::TEXT, Some("never"), "x");
        });
        if is_answered {
            ann.sync(&mut server);
        }
        assert_eq!(ann.store().undo(), Ok(!is_answered));
        ann.sync(&mut server);
        assert_eq!(note(&server.store(), "a"), (true, None, 0));
    }
}

#[test]
fn a_delete_of_more_than_one_commit_holds_comes_back_whole() {
    let (mut server, mut ann, _) = room();
    let (names, text) = (["w", "x", "y", "z"], "t".repeat(150));
    for name in names {
        ann.commit(|store| {
            store.create::<Note>(name);
            store.set(name, Note::TEXT, &text);
        });
        ann.sync(&mut server);
    }
    step(&mut ann, |store| names.into_iter().for_each(|name| store.delete::<Note>(name)));
    ann.sync(&mut server);
    assert_eq!(ann.store().undo(), Ok(true));
    ann.sync(&mut server);
    assert!(names.iter().all(|name| note(&server.store(), name).1.as_ref() == Some(&text)));
    assert_eq!(ann.store().redo(), Ok(true));
    ann.sync(&mut server);
    assert_eq!(server.store().objects::<Note>().count(), 1);
}

#[test]
fn a_maximum_goes_back_and_a_new_step_ends_what_could_be_redone() {
    let (mut server, mut ann, _) = room();
    ann.commit(|store| store.create::<Card>("k"));
    [3, 8].into_iter().for_each(|best| step(&mut ann, |store| store.merge("k", Card::BEST, &best)));
    ann.store().undo().unwrap();
    step(&mut ann, |store| store.merge("k", Card::BEST, &4));
    assert_eq!((ann.store().get("k", Card::BEST), ann.store().can_redo()), (Some(4), false));
    ann.sync(&mut server);
    assert_eq!(server.store().get("k", Card::BEST), Some(4));
}

#[test]
fn undo_leaves_what_another_has_merged_in_unseen_before_this_users_own_merge() {
    let (mut server, mut ann, mut bob) = room();
    ann.commit(|store| {
        store.create::<Card>("c");
        store.merge("c", Card::BEST, &3);
    });
    step(&mut ann, |store| store.create::<Note>("b"));
    [&mut ann, &mut bob].into_iter().for_each(|client| client.sync(&mut server));
    bob.commit(|store| {
        store.merge("b", Note::VOTES, &5);
        store.merge("c", Card::BEST, &10);
    });
    bob.sync(&mut server);
    step(&mut ann, |store| store.merge("b", Note::VOTES, &1));
    step(&mut ann, |store| store.merge("c", Card::BEST, &5));
    while ann.store().undo().unwrap() {}
    ann.sync(&mut server);
    assert_eq!(note(&server.store(), "b"), (true, None, 5));
    assert_eq!(server.store().get("c", Card::BEST), Some(10));
}

fn move_to(client: &mut TestClient, spot: u32) {
    step(client, |store| store.set("a", Note::SPOT, &spot));
}

/// Has all three agree, and gives the note's spot.
fn settled_spot(server: &mut Server, ann: &mut TestClient, bob: &mut TestClient) -> Option<u32> {
    ann.sync(server);
    bob.sync(server);
    let spot = server.store().get("a", Note::SPOT);
    assert_eq!([ann, bob].map(|client| client.store().get("a", Note::SPOT)), [spot; 2]);
    spot
}

#[test]
fn undo_leaves_a_realtime_value_that_another_has_written_unseen() {
    // Bob writes having seen Ann's step, or at the same time and winning.
    for has_seen in [true, false] {
        let (mut server, mut ann, mut bob) = room();
        move_to(&mut ann, 1);
        settled_spot(&mut server, &mut ann, &mut bob);
        move_to(&mut ann, 2);
        ann.sync(&mut server);
        if has_seen {
            bob.sync(&mut server);
        }
        move_to(&mut bob, 9);
        bob.sync(&mut server);
        assert_eq!(ann.client.store(0, FrameId(50)).undo(), Ok(true));
        assert_eq!(settled_spot(&mut server, &mut ann, &mut bob), Some(9));
        assert!(ann.events().contains(&change(ChangeKind::Overruled, "a")));
    }
}

#[test]
fn undo_of_a_realtime_write_that_is_not_confirmed_leaves_what_has_beaten_that() {
    let (mut server, mut ann, mut bob) = room();
    [1, 2].into_iter().for_each(|spot| move_to(&mut ann, spot));
    move_to(&mut bob, 9);
    bob.sync(&mut server);
    assert_eq!(ann.client.store(0, FrameId(50)).undo(), Ok(true));
    assert_eq!(settled_spot(&mut server, &mut ann, &mut bob), Some(9));
}

#[test]
fn a_realtime_field_goes_back_and_forth_wherever_the_packet_of_its_step_is() {
    for place in ["unsent", "overtaken", "arrived", "confirmed"] {
        let (mut server, mut ann, mut bob) = room();
        move_to(&mut bob, 9);
        bob.sync(&mut server);
        ann.sync(&mut server);
        [1, 2].into_iter().for_each(|spot| move_to(&mut ann, spot));
        let packet = (place != "unsent").then(|| ann.realtime_to_room());
        match (place, &packet) {
            ("arrived", Some(packet)) => ann.deliver_to_room(&mut server, packet),
            ("confirmed", _) => ann.sync(&mut server),
            _ => {}
        }
        for spot in [1, 9] {
            assert_eq!(ann.store().undo(), Ok(true));
            ann.sync(&mut server);
            packet.iter().for_each(|late| ann.deliver_to_room(&mut server, late));
            assert_eq!(settled_spot(&mut server, &mut ann, &mut bob), Some(spot), "{place}");
        }
        assert_eq!(ann.store().redo(), Ok(true));
        assert_eq!(settled_spot(&mut server, &mut ann, &mut bob), Some(1), "{place}");
    }
}

#[test]
fn an_object_comes_back_with_its_realtime_value_unless_another_has_written_that_first() {
    for bobs in [None, Some(9)] {
        let (mut server, mut ann, mut bob) = room();
        move_to(&mut ann, 1);
        ann.sync(&mut server);
        step(&mut ann, |store| store.delete::<Note>("a"));
        ann.sync(&mut server);
        assert_eq!(ann.client.store(0, FrameId(50)).undo(), Ok(true));
        ann.send_messages(&mut server);
        bob.sync(&mut server);
        bobs.into_iter().for_each(|spot| move_to(&mut bob, spot));
        bob.sync(&mut server);
        assert_eq!(settled_spot(&mut server, &mut ann, &mut bob), bobs.or(Some(1)));
    }
}
