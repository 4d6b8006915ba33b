//! A snapshot with the right hash, and the entries of the frames after it.

use std::sync::LazyLock;

use fdsync_core::{FrameId, Replay, ReplayReader};
use fdsync_lab::Heap;
use xxhash_rust::xxh3::xxh3_64;

use crate::games::{MAX_SNAPSHOT, Tally};
use crate::parts;
use crate::recordings::{FRAME, OPENING, SNAPSHOT, append_record, from_snapshot, records};

const FIRST_FRAME: u32 = 10;

static HEADER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let (mut header, file) = (OPENING.to_vec(), from_snapshot(40));
    records(&file).take(1).for_each(|(kind, payload)| append_record(&mut header, kind, payload));
    header
});

/// The first part is the snapshot, and each later one a frame. A replay is the shortest way to the
/// code that a client loads a snapshot with.
pub fn take(input: &[u8]) -> bool {
    let (mut file, mut parts) = (HEADER.clone(), parts::split(input));
    let snapshot = parts.next().unwrap_or_default();
    let record = (FIRST_FRAME, xxh3_64(snapshot).to_le_bytes(), snapshot);
    append_record(&mut file, SNAPSHOT, &postcard::to_allocvec(&record).unwrap());
    for (frame, entries) in (FIRST_FRAME + 1..).zip(parts) {
        let id = postcard::to_allocvec(&frame).unwrap();
        append_record(&mut file, FRAME, &[&id, entries].concat());
    }

    let reader = ReplayReader::open(&mut Heap, &file[..], MAX_SNAPSHOT).unwrap();
    let Ok(mut replay) = Replay::<Tally, _, _>::new(&mut Heap, reader, ()) else { return false };
    while replay.step(|_, _| {}) == Ok(true) {}
    replay.frame().is_some_and(|frame| frame.id() > FrameId(FIRST_FRAME))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let part = |(kind, payload): (u8, &[u8])| match kind {
        SNAPSHOT => Some(postcard::from_bytes::<(u32, [u8; 8], Vec<u8>)>(payload).unwrap().2),
        FRAME => Some(postcard::take_from_bytes::<u32>(payload).unwrap().1.to_vec()),
        _ => None,
    };
    let seed = |frames| Vec::from_iter(records(&from_snapshot(frames)).filter_map(part).take(8));
    [40, 50, 60, 70].map(|frames| parts::join(&seed(frames))).into()
}
