//! A room that was lost with commits in flight, and is put back from a client's copy.

use super::storage::{Stored, room, vote};
use super::*;

const UNANSWERED: Option<StoreError> = Some(StoreError::Unanswered);

pub(super) fn saved_by(client: &mut TestClient) -> Vec<u8> {
    let mut file = Vec::new();
    assert!(client.store().save(|bytes| file.extend(bytes)));
    file
}

/// The room stores a vote, and its writer is not told.
fn vote_unanswered(room: &mut Stored, client: &mut TestClient) {
    vote(client);
    client.send_messages(&mut room.server);
    room.flush();
}

/// Agrees to the room's store, and gives the answers to what waited.
fn take_copy(room: &mut Stored, client: &mut TestClient) -> Vec<Option<StoreError>> {
    room.exchange(client);
    assert!(client.store().is_diverged());
    client.events();
    client.store().take_rooms_copy();
    room.sync(client);
    client.answers()
}

#[test]
fn the_commits_in_flight_of_the_saver_and_of_those_who_had_seen_as_much_count_once() {
    let (mut room, mut ann, mut bob) = room();
    vote(&mut ann);
    [&mut ann, &mut bob].into_iter().for_each(|client| room.sync(client));
    vote_unanswered(&mut room, &mut ann);
    vote_unanswered(&mut room, &mut bob);
    vote(&mut ann);
    room.import(&saved_by(&mut ann), &mut [&mut ann, &mut bob]);
    assert_eq!(room.votes(), Some(1));
    assert_eq!(take_copy(&mut room, &mut ann), [None; 2]);
    // By now the room has written more, and has been loaded again.
    room.restart(&mut [&mut ann, &mut bob]);
    assert_eq!((take_copy(&mut room, &mut bob), room.votes()), (vec![None], Some(4)));
}

#[test]
fn a_commit_in_flight_that_the_saver_may_have_seen_is_not_applied_again() {
    let (mut room, mut ann, mut bob) = room();
    vote_unanswered(&mut room, &mut bob);
    room.sync(&mut ann);
    vote(&mut bob);
    room.import(&saved_by(&mut ann), &mut [&mut ann, &mut bob]);
    assert_eq!((take_copy(&mut room, &mut bob), room.votes()), (vec![UNANSWERED, None], Some(2)));
}

#[test]
fn nor_is_it_by_a_host_that_its_writer_reached_before_the_file_was_loaded() {
    let (mut room, mut ann, mut bob) = room();
    vote_unanswered(&mut room, &mut bob);
    room.sync(&mut ann);
    vote_unanswered(&mut room, &mut ann);
    room.server = StoreServer::new(&mut Heap, limits(), 4, [8, 9]).unwrap();
    for client in [&mut ann, &mut bob] {
        client.redial();
        room.exchange(client);
    }
    room.server.load(&saved_by(&mut ann), true).unwrap();
    assert_eq!(take_copy(&mut room, &mut bob), [UNANSWERED]);
    assert_eq!((take_copy(&mut room, &mut ann), room.votes()), (vec![None], Some(2)));
}

#[test]
fn nor_if_the_room_restarts_between_its_welcome_and_the_answer() {
    let (mut room, mut ann, mut bob) = room();
    vote_unanswered(&mut room, &mut bob);
    room.sync(&mut ann);
    room.import(&saved_by(&mut ann), &mut [&mut ann, &mut bob]);
    room.exchange(&mut bob);
    bob.store().take_rooms_copy();
    bob.send_messages(&mut room.server);
    let messages = written(256, |out| room.server.write_messages(bob.writer.unwrap(), out));
    let welcome = 2 + Reader::new(&messages).with_length().unwrap().rest().len();
    assert_eq!(bob.client.read_messages(&messages[..welcome], 4096), Ok(welcome));
    room.restart(&mut [&mut bob]);
    room.sync(&mut bob);
    assert_eq!((bob.answers(), room.votes()), (vec![UNANSWERED], Some(1)));
}

#[test]
fn a_write_in_flight_follows_its_writers_earlier_one_that_is_in_the_file() {
    let (mut room, mut ann, _) = room();
    ann.commit(|store| store.set("a", Note::TEXT, "dra"));
    ann.send_messages(&mut room.server);
    ann.commit(|store| store.set("a", Note::TEXT, "draft"));
    room.flush();
    ann.receive_messages(&mut room.server);
    room.import(&saved_by(&mut ann), &mut [&mut ann]);
    assert_eq!(room.server.store().get("a", Note::TEXT).as_deref(), Some("dra"));
    assert_eq!(take_copy(&mut room, &mut ann), [None]);
    assert_eq!(room.server.store().get("a", Note::TEXT).as_deref(), Some("draft"));
}
