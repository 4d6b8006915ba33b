//! A room with storage: what members see before a write, after a failure and after a crash.

use super::*;
use crate::math::Rng;
use crate::store::{LoadError, StorageFault, WriteFailure, WriteKind};
use crate::{Instant, secs};

pub(super) const FULL: WriteFailure = WriteFailure::NotWritten(StorageFault::DiskFull);
const REFUSED: Option<StoreError> = Some(StoreError::Storage(StorageFault::DiskFull));

/// A server and its disk.
pub(super) struct Stored {
    pub(super) server: Server,
    disk: Vec<u8>,
    now: Instant,
    starts: u64,
}

fn restored(disk: &[u8], starts: u64) -> Result<Server, LoadError> {
    let mut server = StoreServer::new(&mut Heap, limits(), 4, [starts, starts + 2]).unwrap();
    server.open_storage(&mut Heap, disk).map(|()| server)
}

impl Stored {
    pub(super) fn new() -> Self {
        Self { server: restored(&[], 0).unwrap(), disk: Vec::new(), now: Instant::ZERO, starts: 0 }
    }

    pub(super) fn restart(&mut self, clients: &mut [&mut TestClient]) {
        self.starts += 1;
        self.server = restored(&self.disk, self.starts).unwrap();
        clients.iter_mut().for_each(|client| client.redial());
    }

    /// Starts anew with nothing but what an import has stored of this file.
    pub(super) fn import(&mut self, file: &[u8], clients: &mut [&mut TestClient]) {
        self.disk.clear();
        self.restart(&mut []);
        self.server.load(file, true).unwrap();
        self.flush();
        self.restart(clients);
    }

    /// A second on, takes the write that is due. It reaches the disk if `lands`, and the room is
    /// told `result`, if that is anything.
    fn write(
        &mut self,
        lands: bool,
        result: Option<Result<(), WriteFailure>>,
    ) -> Option<WriteKind> {
        self.now += secs(1);
        let mut bytes = Vec::<u8>::new();
        let kind = self.server.poll_write(self.now, &mut |part| bytes.extend(part))?;
        if lands {
            self.disk.truncate(if kind == WriteKind::Replace { 0 } else { usize::MAX });
            self.disk.extend(bytes);
        }
        result.into_iter().for_each(|result| self.server.handle_written(self.now, result).unwrap());
        Some(kind)
    }

    pub(super) fn flush(&mut self) -> Option<WriteKind> {
        self.write(true, Some(Ok(())))
    }

    pub(super) fn fail(&mut self, times: usize, failure: WriteFailure) {
        (0..times).for_each(|_| _ = self.write(false, Some(Err(failure))));
    }

    pub(super) fn sync(&mut self, client: &mut TestClient) {
        self.exchange(client);
        client.sync(&mut self.server);
    }

    pub(super) fn exchange(&mut self, client: &mut TestClient) {
        for _ in 0..99 {
            client.exchange(&mut self.server);
            if self.flush().is_none() {
                break;
            }
        }
    }

    pub(super) fn votes(&mut self) -> Option<i64> {
        self.server.store().get("a", Note::VOTES)
    }
}

pub(super) fn vote(client: &mut TestClient) {
    client.commit(|store| store.merge("a", Note::VOTES, &1));
}

pub(super) fn room() -> (Stored, TestClient, TestClient) {
    let (mut room, [mut ann, mut bob]) = (Stored::new(), ["ann", "bob"].map(TestClient::new));
    ann.commit(|store| store.create::<Note>("a"));
    for client in [&mut ann, &mut bob] {
        room.sync(client);
        client.events();
    }
    (room, ann, bob)
}

#[test]
fn nobody_sees_a_commit_before_it_is_stored() {
    let (mut room, mut ann, mut bob) = room();
    vote(&mut ann);
    [&mut ann, &mut bob].into_iter().for_each(|client| client.exchange(&mut room.server));
    assert_eq!((ann.events(), bob.events(), room.votes()), (vec![], vec![], None));
    assert_eq!(room.flush(), Some(WriteKind::Append));
    [&mut ann, &mut bob].into_iter().for_each(|client| client.exchange(&mut room.server));
    assert_eq!((ann.answers(), bob.store().get("a", Note::VOTES)), (vec![None], Some(1)));
}

#[test]
fn a_commit_in_flight_at_a_crash_counts_once_whether_or_not_it_was_stored() {
    for lands in [false, true] {
        let (mut room, mut ann, _) = room();
        vote(&mut ann);
        ann.exchange(&mut room.server);
        room.write(lands, None);
        room.restart(&mut [&mut ann]);
        room.sync(&mut ann);
        assert_eq!((ann.answers(), room.votes()), (vec![None], Some(1)));
    }
}

#[test]
fn a_commit_that_creates_its_object_does_not_depend_on_an_earlier_one_that_did() {
    let (mut room, mut ann, _) = room();
    let count = |store: &mut Store<Heap>| {
        store.create::<Note>("new");
        store.merge("new", Note::VOTES, &1);
    };
    ann.commit(count);
    ann.exchange(&mut room.server);
    room.fail(6, FULL);
    ann.store().create::<Note>("new");
    assert_eq!(ann.store().commit(), Ok(None));
    ann.commit(count);
    room.sync(&mut ann);
    assert_eq!(
        (ann.answers(), ann.store().get("new", Note::VOTES)),
        (vec![REFUSED, None], Some(1))
    );
}

#[test]
fn commits_wait_for_a_full_disk_and_are_then_refused_with_the_cause() {
    let (mut room, mut ann, mut bob) = room();
    vote(&mut ann);
    ann.exchange(&mut room.server);
    room.fail(5, FULL);
    ann.exchange(&mut room.server);
    assert_eq!(ann.answers(), []);
    room.fail(1, FULL);
    ann.exchange(&mut room.server);
    assert_eq!((ann.answers(), ann.store().get("a", Note::VOTES)), (vec![REFUSED], None));

    room.restart(&mut [&mut ann, &mut bob]);
    vote(&mut ann);
    [&mut ann, &mut bob].into_iter().for_each(|client| room.sync(client));
    assert_eq!((ann.answers(), bob.store().get("a", Note::VOTES)), (vec![None], Some(1)));
}

#[test]
fn a_commit_that_may_be_stored_is_never_refused() {
    let (mut room, mut ann, _) = room();
    vote(&mut ann);
    ann.exchange(&mut room.server);
    room.write(true, Some(Err(WriteFailure::InDoubt)));
    room.fail(20, FULL);
    room.sync(&mut ann);
    room.restart(&mut []);
    assert_eq!((ann.answers(), room.votes()), (vec![None], Some(1)));
}

#[test]
fn an_answer_to_a_users_earlier_run_is_not_taken_for_one_to_the_next() {
    let (mut room, mut ann, _) = room();
    ann.commit(|store| store.compare_and_set("a", Note::TEXT, Some("never"), "x"));
    ann.exchange(&mut room.server);
    ann.reconnect(&mut room.server);
    let mut again = TestClient::with("ann", SCHEMA, 77);
    again.exchange(&mut room.server);
    vote(&mut again);
    room.sync(&mut again);
    assert_eq!(again.answers(), [None]);
    again.reconnect(&mut room.server);
    room.sync(&mut ann);
    assert_eq!((ann.answers(), room.votes()), (vec![Some(StoreError::CompareFailed)], Some(1)));
}

#[test]
fn a_copy_from_after_a_backup_is_kept_until_the_game_agrees_however_far_the_room_goes_on() {
    let (mut room, mut ann, mut bob) = room();
    let backup = room.disk.clone();
    ann.commit(|store| store.set("a", Note::TEXT, "an hour's work"));
    room.sync(&mut ann);
    room.disk = backup;
    room.restart(&mut [&mut ann, &mut bob]);
    (0..3).for_each(|_| vote(&mut bob));
    room.sync(&mut bob);
    ann.events();
    vote(&mut ann);
    ann.exchange(&mut room.server);
    assert_eq!((ann.events(), room.flush()), (vec![Polled::Diverged], None));
    assert_eq!(ann.store().get("a", Note::TEXT).as_deref(), Some("an hour's work"));

    ann.store().take_rooms_copy();
    room.sync(&mut ann);
    assert_eq!((ann.answers(), room.votes()), (vec![None], Some(4)));
    assert_eq!(ann.store().hash(), room.server.store().hash());
}

#[test]
fn realtime_values_are_stored_soon_and_one_that_was_not_is_taken_from_every_copy() {
    for is_stored in [true, false] {
        let (mut room, mut ann, _) = room();
        ann.commit(|store| store.set("a", Note::SPOT, &7));
        ann.sync(&mut room.server);
        assert_eq!(room.write(is_stored, None), Some(WriteKind::Append));
        room.restart(&mut [&mut ann]);
        room.sync(&mut ann);
        assert_eq!(ann.store().get("a", Note::SPOT), is_stored.then_some(7));
        assert_eq!(ann.store().hash(), room.server.store().hash());
    }
}

#[test]
fn a_realtime_write_that_followed_values_which_a_crash_took_back_still_counts() {
    let (mut room, mut ann, _) = room();
    for value in 1..4 {
        ann.commit(|store| store.set("a", Note::SPOT, &value));
        ann.sync(&mut room.server);
    }
    ann.commit(|store| store.set("a", Note::SPOT, &9));
    room.restart(&mut [&mut ann]);
    room.sync(&mut ann);
    assert_eq!(room.server.store().get("a", Note::SPOT), Some(9));
}

#[test]
fn what_is_appended_is_replaced_by_a_snapshot_before_it_grows_without_bound() {
    let (mut room, mut ann, _) = room();
    for _ in 0..600 {
        ann.commit(|store| store.set("a", Note::TEXT, &"x".repeat(200)));
        ann.send_messages(&mut room.server);
        room.flush();
        ann.receive_messages(&mut room.server);
        assert!(room.disk.len() < 80 << 10);
    }
}

#[test]
fn any_damage_is_refused_and_never_read_as_another_store() {
    let (mut room, mut ann, _) = room();
    vote(&mut ann);
    room.sync(&mut ann);
    for place in 0..room.disk.len() {
        let mut damaged = room.disk.clone();
        damaged[place] ^= 0x10;
        assert!(restored(&damaged, 1).is_err(), "byte {place}");
    }
    assert_eq!(restored(&room.disk[..room.disk.len() - 1], 1).err(), Some(LoadError::Damaged));
}

#[test]
fn a_store_that_is_loaded_from_a_file_is_shown_only_once_it_is_stored() {
    let (mut room, mut ann, _) = room();
    let mut file = Vec::new();
    server_with(&["b"]).save(&mut |bytes| file.extend(bytes));
    room.server.load(&file, true).unwrap();
    room.fail(9, FULL);
    ann.exchange(&mut room.server);
    assert!(ann.store().contains::<Note>("a"));
    room.sync(&mut ann);
    room.restart(&mut [&mut ann]);
    room.sync(&mut ann);
    assert_eq!(Vec::from_iter(ann.store().objects::<Note>()), ["b"]);
}

#[test]
fn through_random_crashes_and_failures_just_the_commits_that_were_told_as_applied_count() {
    for seed in 0..150 {
        let ((mut room, ann, bob), mut rng) = (room(), Rng::new(seed));
        let (mut clients, mut made, mut answers) = ([ann, bob], 0, Vec::new());
        for _ in 0..200 {
            let (client, name) =
                (&mut clients[rng.below(2) as usize], format!("n{}", rng.below(4)));
            match rng.below(16) {
                0..4 => {
                    let mut store = client.store();
                    store.merge("a", Note::VOTES, &1);
                    if rng.below(3) == 0 {
                        store.delete::<Note>(&name);
                    } else {
                        store.create::<Note>(&name);
                        store.set(&name, Note::TRAIL, &vec![1; rng.below(99) as usize]);
                    }
                    made += usize::from(store.commit().is_ok());
                }
                4 => _ = client.receive_messages(&mut room.server),
                5..7 => client.exchange(&mut room.server),
                7 => client.reconnect(&mut room.server),
                8..10 => client.send_messages(&mut room.server),
                10 => room.fail(rng.below(9) as usize, FULL),
                11 => _ = room.write(rng.below(2) == 0, Some(Err(WriteFailure::InDoubt))),
                12 => {
                    room.write(rng.below(2) == 0, None);
                    room.restart(&mut clients.each_mut());
                }
                _ => _ = room.flush(),
            }
            clients.iter_mut().for_each(|client| answers.extend(client.answers()));
        }
        for index in [0, 1, 0, 1] {
            room.flush();
            room.sync(&mut clients[index]);
            answers.extend(clients[index].answers());
        }
        let applied = answers.iter().filter(|it| it.is_none()).count();
        assert!(
            answers.iter().flatten().all(|it| matches!(it, StoreError::Storage(_))),
            "seed {seed}"
        );
        assert_eq!(
            (answers.len(), room.votes().unwrap_or(0)),
            (made, applied as i64),
            "seed {seed}"
        );
        room.restart(&mut []);
        let hash = room.server.store().hash();
        assert_eq!(
            clients.each_mut().map(|client| client.store().hash()),
            [hash; 2],
            "seed {seed}"
        );
    }
}
