//! A recording of frames or of a world, to play and to seek in.

use fdsync_core::math::Fixed;
use fdsync_core::{
    FrameId, Replay, ReplayContinuation, ReplayError, ReplayReader, StateSync, ViewTime,
    WorldReplay,
};
use fdsync_lab::Heap;

use crate::games::{self, Dots, MAX_SNAPSHOT, SETTINGS, Tally, WORLD_SETTINGS, two_players};
use crate::parts;
use crate::recordings::{OPENING, append_record, from_snapshot, record, records};

/// A replay may ask for any store that a room can have, which is more than this target may hold.
const MAX_STORE: usize = 64 << 10;

type Reader<'a> = ReplayReader<&'a [u8], Heap>;

/// The input is a file if it begins as one. Otherwise each part is a record's kind and payload, and
/// gets the right checksums.
pub fn take(input: &[u8]) -> bool {
    if input.starts_with(&OPENING[..4]) {
        return play(input).is_ok();
    }
    let mut file = OPENING.to_vec();
    parts::tagged(input).for_each(|(kind, payload)| append_record(&mut file, kind, payload));
    if let Some(continuation) = ReplayContinuation::of(&file) {
        assert!(continuation.splice(&file, |_| {}) <= file.len());
    }
    play(&file).is_ok()
}

fn play(file: &[u8]) -> Result<(), ReplayError> {
    let mut reader = ReplayReader::open(&mut Heap, file, MAX_SNAPSHOT)?;
    let info = reader.info()?;
    reader.settings().check().expect("a replay's settings are a room's");
    if reader.settings().store_bytes() > MAX_STORE {
        return Err(ReplayError::StateTooLarge);
    }
    let stops = [info.first_frame + 9, FrameId(0), info.last_frame, FrameId(u32::MAX)];
    if info.is_state_sync { play_world(reader, stops) } else { play_frames(reader, stops) }
}

fn play_frames(reader: Reader, stops: [FrameId; 4]) -> Result<(), ReplayError> {
    let mut replay = Replay::<Tally, _, _>::new(&mut Heap, reader, ())?;
    let mut outcome = Ok(true);
    while outcome == Ok(true) {
        outcome = replay.step(|_, _| {});
        games::read(&mut replay.store());
    }
    let seeks = stops.map(|frame| replay.seek(frame).map(drop));
    seeks.into_iter().chain([outcome.map(drop)]).collect()
}

fn play_world(reader: Reader, stops: [FrameId; 4]) -> Result<(), ReplayError> {
    let mut replay = WorldReplay::<Dots, _, _>::new(&mut Heap, reader, &())?;
    let mut outcome = Ok(true);
    while outcome == Ok(true) {
        outcome = replay.step();
        std::hint::black_box(replay.entities(Fixed::ZERO).count());
        games::read(&mut replay.store());
    }
    let seeks = stops.map(|frame| replay.seek(frame));
    seeks.into_iter().chain([outcome.map(drop)]).collect()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let world = two_players::<StateSync<Dots>>(WORLD_SETTINGS).with_authority().start();
    let files = record(two_players::<Tally>(SETTINGS).start(), 0, &vec![1; 40])
        .into_iter()
        .chain(record(world, 0, &ViewTime::default()))
        .chain([from_snapshot(40)]);
    let forms = |file: Vec<u8>| {
        let parts = Vec::from_iter(records(&file).map(|(kind, payload)| parts::tag(kind, payload)));
        [parts::join(&parts), file]
    };
    files.flat_map(forms).collect()
}
