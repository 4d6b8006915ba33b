//! What storage has of a room, or a device of a client. What opens must take writes, and open again.

use fdsync_core::{
    Client, Grant, Instant, Key, Pacing, Room, RoomId, RoomSettings, WriteKind, secs,
};
use fdsync_lab::{Heap, ServerConfig, Storage, StoredKind};
use xxhash_rust::xxh32::xxh32;

use crate::games::{self, CLIENT, ROOM, SCHEMA, SETTINGS, Tally, scribble};
use crate::parts;

/// The signature and the version.
const HEAD: usize = 9;

/// The input is a head and the records of each frame, as parts. Lengths and checksums are put right.
pub fn take(input: &[u8]) -> bool {
    let mut parts = parts::split(input);
    let mut file = parts.next().unwrap_or_default().to_vec();
    for records in parts {
        let len = records.len() as u32;
        file.extend([len, !len].map(u32::to_le_bytes).as_flattened());
        file.extend([records, &xxh32(records, 0).to_le_bytes()].concat());
    }
    [use_room, use_journal, use_client].into_iter().any(|open| {
        let next = open(&file);
        assert!(next.as_ref().is_none_or(|next| open(next).is_some()));
        next.is_some()
    })
}

pub fn seeds() -> Vec<Vec<u8>> {
    let files = |open: fn(&[u8]) -> Option<Vec<u8>>| {
        std::iter::successors(open(&[]), move |file| open(file)).take(3)
    };
    let journals = [SETTINGS, SETTINGS.with_pacing(Pacing::Turns)].map(journal_of_match);
    files(use_room).chain(journals).chain(files(use_client)).map(|file| as_input(&file)).collect()
}

fn journal_of_match(settings: RoomSettings) -> Vec<u8> {
    let builder = games::two_players::<Tally>(settings);
    let mut game = builder.with_server(ServerConfig::new(), |_| {}).start();
    game.client(0).input(1);
    game.run_for(secs(1));
    let now = game.now();
    game.server().suspend(now, secs(1));
    game.run_for(secs(1));
    game.disk().load(StoredKind::Journal, &"lab".parse().unwrap()).unwrap().unwrap().bytes
}

fn use_journal(stored: &[u8]) -> Option<Vec<u8>> {
    let settings = RoomSettings::of_journal(stored).ok()?.unwrap_or(SETTINGS);
    // A server holds other settings to its budget for a room.
    if settings != SETTINGS && settings != SETTINGS.with_pacing(Pacing::Turns) {
        return None;
    }
    let mut room = Room::<u8, _>::new(&mut Heap, RoomId(0), settings, ROOM, [1; 32]).unwrap();
    room.open_journal(Instant::ZERO, stored, None).ok()?;
    let mut stored = stored.to_vec();
    for now in [0, 3, 200].map(|it| Instant::ZERO + secs(it)) {
        room.handle_timeout(now);
        let mut bytes = Vec::new();
        keep(room.poll_journal(now, |part| bytes.extend(part)), &bytes, &mut stored);
        room.handle_journal_written(now, Ok(()));
    }
    Some(stored)
}

/// Returns what is stored afterwards, if it opens.
fn use_room(stored: &[u8]) -> Option<Vec<u8>> {
    let mut room = Room::<u8, _>::new(&mut Heap, RoomId(0), SETTINGS, ROOM, [1; 32]).unwrap();
    room.set_schema(SCHEMA).unwrap();
    room.open_storage(&mut Heap, stored).ok()?;
    let mut stored = stored.to_vec();
    for turn in 0..4 {
        scribble(&mut room.store(), turn);
        let mut bytes = Vec::new();
        keep(room.poll_write(Instant::ZERO, |part| bytes.extend(part)), &bytes, &mut stored);
        room.handle_written(Instant::ZERO, Ok(()));
        games::read(&mut room.store());
    }
    Some(stored)
}

fn use_client(saved: &[u8]) -> Option<Vec<u8>> {
    let grant = Grant::new("den".parse().unwrap(), "ann".parse().unwrap(), SETTINGS);
    let token = Key::from_bytes([2; 32]).mint(&grant, [3; 32]).unwrap();
    let now = Instant::ZERO;
    let mut client = Client::<Tally, _>::new(now, &mut Heap, CLIENT, (), token, [4; 32]).unwrap();
    client.open_saved_copy(saved).ok()?;
    let mut saved = saved.to_vec();
    for turn in 0..4 {
        scribble(&mut client.store(), turn);
        let mut bytes = Vec::new();
        keep(client.poll_save(now, |part| bytes.extend(part)), &bytes, &mut saved);
        client.handle_saved(now, true);
        games::read(&mut client.store());
    }
    Some(saved)
}

fn keep(kind: Option<WriteKind>, bytes: &[u8], file: &mut Vec<u8>) {
    if kind == Some(WriteKind::Replace) {
        file.clear();
    }
    file.extend(bytes);
}

fn as_input(file: &[u8]) -> Vec<u8> {
    let (head, mut rest) = file.split_at(HEAD);
    let mut parts = vec![head.to_vec()];
    while let Some(len) = rest.first_chunk().map(|&len| u32::from_le_bytes(len) as usize) {
        parts.push(rest[8..8 + len].to_vec());
        rest = &rest[len + 12..];
    }
    parts::join(&parts)
}
