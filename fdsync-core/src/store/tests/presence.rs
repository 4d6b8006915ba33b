//! Objects that live only while their owner is connected.

use super::storage::Stored;
use super::*;

fn show(client: &mut TestClient) {
    client.commit(|store| {
        store.create::<Cursor>("c");
        store.set("c", Cursor::LABEL, "Ann");
        store.set("c", Cursor::AT, &3);
    });
}

fn seen(client: &mut TestClient) -> (Option<String>, Option<u8>) {
    (client.store().get("c", Cursor::LABEL), client.store().get("c", Cursor::AT))
}

#[test]
fn presence_goes_with_its_owner_and_comes_back_with_them_unasked() {
    let mut server = server();
    let [mut ann, mut bob] = ["ann", "bob"].map(|user| TestClient::joined(user, &mut server));
    show(&mut ann);
    for round in 0..2 {
        [&mut ann, &mut bob].into_iter().for_each(|client| client.sync(&mut server));
        assert_eq!([&mut ann, &mut bob].map(seen), [(); 2].map(|()| (Some("Ann".into()), Some(3))));
        assert_eq!(ann.answers().len(), 1 - round);
        bob.store().delete::<Cursor>("c");
        assert_eq!(bob.store().commit(), Err(StoreError::NotPermitted));
        ann.reconnect(&mut server);
        bob.sync(&mut server);
        assert!(!bob.store().contains::<Cursor>("c"));
    }
}

#[test]
fn presence_does_not_outlast_a_restart_of_the_room_and_is_in_no_saved_store() {
    let (mut room, [mut ann, mut bob]) = (Stored::new(), ["ann", "bob"].map(TestClient::new));
    show(&mut ann);
    [&mut ann, &mut bob].into_iter().for_each(|client| room.sync(client));
    let (mut file, mut other) = (Vec::new(), server());
    assert!(bob.store().save(|bytes| file.extend(bytes)) && room.server.is_empty());
    other.load(&file, true).unwrap();
    assert_eq!(other.store().bytes_used(), 0);

    room.restart(&mut [&mut ann, &mut bob]);
    room.sync(&mut bob);
    assert_eq!(seen(&mut bob), (None, None));
    [&mut ann, &mut bob].into_iter().for_each(|client| room.sync(client));
    assert_eq!(seen(&mut bob), (Some("Ann".into()), Some(3)));
}

#[test]
fn presence_comes_back_though_the_answer_to_its_create_was_lost() {
    let mut server = server();
    let [mut ann, mut bob] = ["ann", "bob"].map(|user| TestClient::joined(user, &mut server));
    show(&mut ann);
    ann.send_messages(&mut server);
    ann.reconnect(&mut server);
    bob.sync(&mut server);
    [&mut ann, &mut bob].into_iter().for_each(|client| client.sync(&mut server));
    assert_eq!(seen(&mut bob), (Some("Ann".into()), Some(3)));
}

#[test]
fn a_catch_up_does_not_take_back_a_realtime_value_that_has_overtaken_it() {
    let mut server = server();
    let [mut ann, mut bob] = ["ann", "bob"].map(|user| TestClient::joined(user, &mut server));
    show(&mut ann);
    [&mut ann, &mut bob].into_iter().for_each(|client| client.sync(&mut server));
    // More than the log keeps.
    for _ in 0..200 {
        ann.commit(|store| store.set("c", Cursor::LABEL, "Ann"));
        ann.sync(&mut server);
    }
    let writer = bob.writer.unwrap();
    let held_up = written(limits().max_message(), |out| server.write_messages(writer, out));
    ann.commit(|store| store.set("c", Cursor::AT, &4));
    ann.sync(&mut server);
    let overtaking = bob.realtime_from_room(&mut server);
    bob.deliver_to_client(&overtaking);
    assert_eq!(seen(&mut bob).1, Some(4));
    bob.inbox.extend(held_up);
    bob.sync(&mut server);
    assert_eq!(seen(&mut bob).1, Some(4));
}
