//! A client that keeps its copy on a device, and is killed.

use super::storage::Stored;
use super::*;
use crate::math::Rng;
use crate::store::{LoadError, WriteKind};
use crate::{Instant, secs};

/// Ann's client and her device.
struct Saved {
    ann: TestClient,
    file: Vec<u8>,
    now: Instant,
}

fn opened(file: &[u8], entropy: u64) -> Result<TestClient, LoadError> {
    let mut ann = TestClient::with("ann", SCHEMA, entropy);
    ann.client.open_device(file, SCHEMA).map(|()| ann)
}

impl Saved {
    /// With a note that the room has too.
    fn new(room: &mut Stored) -> Self {
        let mut saved = Self { ann: opened(&[], 1).unwrap(), file: Vec::new(), now: Instant::ZERO };
        saved.ann.commit(|store| store.create::<Note>("a"));
        saved.sync(room);
        saved
    }

    /// Takes the write that is due, and tells whether it `lands`.
    fn save(&mut self, lands: bool) -> Option<WriteKind> {
        let mut bytes = Vec::<u8>::new();
        let kind = self.ann.client.poll_save(self.now, SCHEMA, &mut |part| bytes.extend(part))?;
        if lands {
            self.file.truncate(if kind == WriteKind::Replace { 0 } else { usize::MAX });
            self.file.extend(bytes);
        }
        self.ann.client.handle_saved(self.now, lands);
        Some(kind)
    }

    fn restart(&mut self, room: &mut Stored) {
        self.ann.reconnect(&mut room.server);
        self.ann = opened(&self.file, self.now.as_micros()).unwrap();
    }

    fn sync(&mut self, room: &mut Stored) {
        for _ in 0..8 {
            self.now += secs(2);
            self.save(true);
            room.exchange(&mut self.ann);
        }
        assert!(self.ann.client.is_settled());
    }

    fn vote(&mut self) {
        self.ann.commit(|store| store.merge("a", Note::VOTES, &1));
    }

    fn votes(&mut self) -> Option<i64> {
        self.ann.store().get("a", Note::VOTES)
    }
}

#[test]
fn a_copy_opens_with_no_room_and_merges_with_what_others_did_meanwhile() {
    let room = &mut Stored::new();
    let (mut saved, mut bob) = (Saved::new(room), TestClient::new("bob"));
    saved.restart(room);
    saved.vote();
    saved.ann.commit(|store| store.set("a", Note::SPOT, &5));
    saved.save(true);
    assert!(saved.ann.client.is_saved());
    saved.restart(room);
    assert_eq!((saved.ann.events(), saved.votes()), (vec![Polled::Loaded], Some(1)));

    room.sync(&mut bob);
    bob.commit(|store| store.merge("a", Note::VOTES, &10));
    room.sync(&mut bob);
    room.restart(&mut []);
    saved.sync(room);
    assert_eq!((saved.ann.answers(), saved.votes()), (vec![None], Some(11)));
    assert_eq!(room.server.store().get("a", Note::SPOT), Some(5));
}

#[test]
fn a_commit_is_sent_only_once_the_device_has_it_unless_the_device_fails() {
    let room = &mut Stored::new();
    let mut saved = Saved::new(room);
    saved.vote();
    room.exchange(&mut saved.ann);
    assert_eq!(room.server.store().get("a", Note::VOTES), None);
    saved.save(false);
    room.exchange(&mut saved.ann);
    assert_eq!(room.server.store().get("a", Note::VOTES), Some(1));
}

#[test]
fn new_commits_count_after_a_device_is_put_back_to_an_old_backup() {
    let room = &mut Stored::new();
    let mut saved = Saved::new(room);
    let backup = saved.file.clone();
    (0..3).for_each(|_| saved.vote());
    saved.sync(room);
    saved.file = backup;
    for _ in 0..2 {
        saved.restart(room);
        saved.vote();
        saved.save(true);
    }
    saved.sync(room);
    assert_eq!((saved.ann.answers(), saved.votes()), (vec![None; 2], Some(5)));
}

#[test]
fn a_torn_last_write_is_dropped_and_other_damage_is_refused() {
    let mut saved = Saved::new(&mut Stored::new());
    saved.vote();
    saved.save(true);
    let whole = saved.file.len();
    saved.vote();
    assert_eq!(saved.save(true), Some(WriteKind::Append));
    for len in whole..saved.file.len() {
        for zeros in [0, 4096] {
            let mut ann = opened(&[&saved.file[..len], &vec![0; zeros]].concat(), 2).unwrap();
            assert_eq!(ann.store().get("a", Note::VOTES), Some(1));
        }
    }
    for place in 0..whole {
        let mut damaged = saved.file.clone();
        damaged[place] ^= 0x10;
        assert!(opened(&damaged, 2).is_err(), "byte {place}");
    }
}

#[test]
fn through_random_kills_of_both_sides_each_saved_commit_counts_once() {
    for seed in 0..100 {
        let (room, mut rng) = (&mut Stored::new(), Rng::new(seed));
        let (mut saved, mut count) = (Saved::new(room), 0);
        for _ in 0..150 {
            saved.now += crate::millis(300);
            match rng.below(10) {
                0..3 => {
                    let mut store = saved.ann.store();
                    store.merge("a", Note::VOTES, &1);
                    count += i64::from(store.commit().is_ok());
                    while saved.save(true).is_some() {}
                }
                3 => saved.restart(room),
                4 => room.restart(&mut [&mut saved.ann]),
                5 => saved.ann.send_messages(&mut room.server),
                6 => _ = saved.save(true),
                _ => room.exchange(&mut saved.ann),
            }
            assert_eq!(saved.votes().unwrap_or(0), count, "seed {seed}");
        }
        saved.sync(room);
        assert_eq!(room.server.store().get("a", Note::VOTES).unwrap_or(0), count, "seed {seed}");
    }
}

#[test]
fn another_users_client_sends_nothing_of_a_saved_copy() {
    let mut room = Stored::new();
    let mut saved = Saved::new(&mut room);
    saved.vote();
    saved.save(true);
    saved.restart(&mut room);
    let bob = &mut saved.ann;
    bob.user = "bob".parse().unwrap();
    bob.send_messages(&mut room.server);
    let welcome = written(256, |out| room.server.write_messages(bob.writer.unwrap(), out));
    assert_eq!(bob.client.read_messages(&welcome, 4096), Err(crate::store::Resync::OtherUser));
    assert!(written(256, |out| bob.client.write_messages(out)).is_empty());
    assert_eq!(saved.votes(), Some(1));
}

#[test]
fn a_device_knows_its_room_before_it_sends_a_commit_and_another_room_takes_nothing_of_it() {
    let (mut den, mut attic) = (Stored::new(), Stored::new());
    den.server.learn_room(&"den".parse().unwrap());
    attic.server.learn_room(&"attic".parse().unwrap());
    let mut saved = Saved { ann: opened(&[], 1).unwrap(), file: Vec::new(), now: Instant::ZERO };
    saved.ann.commit(|store| store.create::<Note>("a"));
    while !den.server.store().contains::<Note>("a") {
        saved.save(true);
        den.exchange(&mut saved.ann);
    }
    saved.restart(&mut den);
    let hello = written(1000, |out| saved.ann.client.write_messages(out));
    let hello = Reader::new(&hello).with_length().unwrap();
    let flow = attic.server.handle_message(hello, &mut None, (&saved.ann.user, WriterRole::Player));
    assert_eq!(flow, Ok(ControlFlow::Break(crate::Disconnect::OtherRoom)));
    assert_eq!((attic.server.schema_version(), attic.server.cursor()), (0, 1));
}

#[test]
fn a_copy_that_names_no_room_opens_and_belongs_to_the_next_that_welcomes_it() {
    let room = &mut Stored::new();
    let mut saved = Saved::new(room);
    let is_refused_by_attic = |file: &[u8]| {
        let (mut ann, mut attic) = (opened(file, 5).unwrap(), server());
        attic.learn_room(&"attic".parse().unwrap());
        let hello = written(1000, |out| ann.client.write_messages(out));
        let hello = Reader::new(&hello).with_length().unwrap();
        attic.handle_message(hello, &mut None, (&ann.user, WriterRole::Player)).unwrap().is_break()
    };
    assert!(!is_refused_by_attic(&saved.file));
    room.server.learn_room(&"den".parse().unwrap());
    saved.restart(room);
    saved.vote();
    saved.sync(room);
    assert_eq!((saved.votes(), is_refused_by_attic(&saved.file)), (Some(1), true));
}

#[test]
fn a_device_that_is_behind_the_file_which_its_client_saved_repeats_nothing_of_that() {
    let room = &mut Stored::new();
    let mut saved = Saved::new(room);
    saved.ann.commit(|store| store.set("a", Note::SPOT, &1));
    saved.save(true);
    saved.vote();
    assert_eq!(saved.save(true), Some(WriteKind::Append));
    room.sync(&mut saved.ann);
    saved.vote();
    assert_eq!(saved.save(true), Some(WriteKind::Append));
    let file = super::import::saved_by(&mut saved.ann);
    saved.restart(room);
    room.import(&file, &mut [&mut saved.ann]);
    room.exchange(&mut saved.ann);
    saved.ann.store().take_rooms_copy();
    saved.sync(room);
    assert_eq!(saved.ann.answers(), [Some(StoreError::Unanswered), None]);
    assert_eq!(saved.votes(), Some(2));
}

#[test]
fn a_commit_that_storage_refused_does_not_come_back_from_the_device() {
    let mut room = Stored::new();
    let mut saved = Saved::new(&mut room);
    saved.now += secs(2);
    saved.ann.commit(|store| store.set("a", Note::SPOT, &1));
    saved.save(true);
    saved.vote();
    saved.save(true);
    saved.ann.exchange(&mut room.server);
    room.fail(6, super::storage::FULL);
    saved.ann.exchange(&mut room.server);
    saved.save(true);
    saved.restart(&mut room);
    room.restart(&mut [&mut saved.ann]);
    saved.sync(&mut room);
    assert_eq!(saved.votes(), None);
}
