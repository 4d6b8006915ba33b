//! A saved store. What loads must save and load again the same, and what does not changes nothing.

use fdsync_core::{Room, RoomId};
use fdsync_lab::Heap;
use xxhash_rust::xxh32::xxh32;

use crate::games::{self, ROOM, SCHEMA, SETTINGS, scribble};

fn room() -> Room<u8, Heap> {
    let mut room = Room::new(&mut Heap, RoomId(0), SETTINGS, ROOM, [1; 32]).unwrap();
    room.set_schema(SCHEMA).unwrap();
    room
}

fn saved(room: &mut Room<u8, Heap>) -> Vec<u8> {
    let mut file = Vec::new();
    room.save_store(|bytes| file.extend(bytes));
    file
}

/// The input is tried as a file, and as one that lacks only its checksum.
pub fn take(input: &[u8]) -> bool {
    let mut room = room();
    scribble(&mut room.store(), 1);
    let before = saved(&mut room);
    let checked = [input, &xxh32(input, 0).to_le_bytes()].concat();
    if room.load_store(input).or_else(|_| room.load_store(&checked)).is_err() {
        assert_eq!(saved(&mut room), before);
        return false;
    }
    games::read(&mut room.store());
    let again = saved(&mut room);
    room.load_store(&again).unwrap();
    assert_eq!(saved(&mut room), again);
    (0..6).for_each(|turn| scribble(&mut room.store(), turn));
    let changed = saved(&mut room);
    room.load_store(&changed).unwrap();
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut room = room();
    let seed = |turn| {
        scribble(&mut room.store(), turn);
        let file = saved(&mut room);
        file[..file.len() - size_of::<u32>()].to_vec()
    };
    (0..6).map(seed).collect()
}
