//! Writes one match as it goes.

use core::iter::{empty, once};

use super::RecordedEntities;
use super::format::{
    MatchMark, RecordKind, ReplayHeader, SIGNATURE, VERSION, write_parts, write_record,
};
use crate::ids::{FrameId, MAX_SHOWN_NAME, MAX_WORLD_SEATS, Name, Seat};
use crate::inputs::entries::Entries;
use crate::memory::Memory;
use crate::settings::RoomSettings;
use crate::store::{Replica, StoreUpdate, dump_object};
use crate::wire::notice::Checkpoint;

/// A snapshot is written when the last is this old. With the wait for the next checkpoint, a seek
/// then simulates less than ten seconds of a small state.
const SNAPSHOT_SECS: u32 = 5;
/// Large ones are further apart, so that they take no more bytes a second than this.
const SNAPSHOT_RATE: usize = 32 << 10;
const MOST_UPDATES_BEHIND: u32 = 8;

/// How a recording stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recording {
    /// No match has begun, and nothing has been written.
    Waiting,
    /// The match is being written.
    Running,
    /// The replay is whole. The next match needs a new [`Recorder`].
    Finished,
    /// The match went on from a saved state that no player gave the room, so nothing is written of
    /// it. This is told once, and the recorder waits for the next match.
    Missed,
}

/// What has been written of one replay. Hand it to [`Client::record`](crate::Client::record) or
/// [`Room::record`](crate::Room::record).
#[derive(Clone, Debug, Default)]
pub struct Recorder {
    match_id: Option<u32>,
    is_continuing: bool,
    is_finished: bool,
    next: FrameId,
    last_hash: Option<FrameId>,
    last_snapshot: FrameId,
    /// A hash of the name that was last written for each seat.
    names: [[u32; 32]; MAX_WORLD_SEATS as usize / 32],
    /// How far the store's journal has been written.
    store_position: Option<u64>,
}

/// A match as a client or a room has it.
pub(crate) struct RecordedMatch<'a, M: Memory, P, H> {
    pub(crate) match_id: u32,
    pub(crate) fingerprint: u64,
    /// Empty if it is not known.
    pub(crate) game_name: &'a str,
    pub(crate) settings: &'a RoomSettings,
    pub(crate) entries: &'a Entries<M>,
    /// The last frame that may be written.
    pub(crate) settled: FrameId,
    pub(crate) is_over: bool,
    /// Frame 0 is a saved state, which only a snapshot can give.
    pub(crate) is_resumed: bool,
    /// In a room with a journal: the first frame of its term, and the first that it has.
    pub(crate) term: Option<(FrameId, FrameId)>,
    pub(crate) players: P,
    /// Agreed hashes, oldest first.
    pub(crate) hashes: H,
    pub(crate) snapshot: Option<(Checkpoint, &'a [u8])>,
    pub(crate) store: &'a Replica<M>,
    /// In state sync, what is written in place of the frames.
    pub(crate) entities: Option<RecordedEntities<'a>>,
}

impl Recorder {
    /// A recorder that has written nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// One for a room that another process may take over, or has. What it first gives of a match
    /// may be a [`ReplayContinuation`](crate::ReplayContinuation).
    pub fn continuing() -> Self {
        Self { is_continuing: true, ..Self::default() }
    }

    /// Marks the replay as whole, when recording stops before the match does.
    pub fn finish(&mut self, mut sink: impl FnMut(&[u8])) {
        self.end_at(self.next - 1, &mut sink);
    }

    pub(crate) fn status(&self) -> Recording {
        match self.match_id {
            None => Recording::Waiting,
            Some(_) if self.is_finished => Recording::Finished,
            Some(_) => Recording::Running,
        }
    }

    pub(crate) fn is_of(&self, match_id: u32) -> bool {
        self.match_id == Some(match_id)
    }

    pub(crate) fn end_at(&mut self, last: FrameId, sink: &mut dyn FnMut(&[u8])) {
        if self.status() == Recording::Running {
            write_record(sink, RecordKind::End, &last.min(self.next - 1), empty());
            self.is_finished = true;
        }
    }

    pub(crate) fn capture<'a, M: Memory>(
        &mut self,
        source: RecordedMatch<
            'a,
            M,
            impl Iterator<Item = (Seat, &'a Name)>,
            impl Iterator<Item = Checkpoint>,
        >,
        sink: &mut dyn FnMut(&[u8]),
    ) -> Recording {
        let RecordedMatch { entries, settled, snapshot, .. } = source;
        // Frames that a snapshot skipped are gone, so the replay skips them by the same snapshot.
        let has_next =
            entries.has_whole(self.next) && !(source.is_resumed && self.next == FrameId(0));
        let jump = snapshot.filter(|(at, _)| at.frame >= self.next && !has_next);
        let has_start = match source.entities {
            Some(entities) => entities.through.is_some(),
            None => jump.is_some() || has_next,
        };
        if self.match_id.is_none() && !source.is_over && has_start {
            self.match_id = Some(source.match_id);
            sink(&SIGNATURE);
            sink(&[VERSION]);
            write_record(
                sink,
                RecordKind::Header,
                &ReplayHeader::new(source.fingerprint, source.settings),
                empty(),
            );
            let term = source.term.filter(|_| self.is_continuing);
            if let Some((taken_over_at, _)) = term {
                let mark = MatchMark { id: source.match_id, taken_over_at };
                write_record(sink, RecordKind::Match, &mark, empty());
            }
            let name = Some(source.game_name.as_bytes()).filter(|it| it.len() <= MAX_SHOWN_NAME);
            let interval = source.settings.checkpoint_interval;
            write_record(sink, RecordKind::Game, &interval, once(name.unwrap_or_default()));
            if let Some((taken_over_at, oldest)) = term {
                // The file that it goes on with may lack the frames up to the snapshot.
                let lead_up = jump.filter(|_| taken_over_at > FrameId(0));
                let end = lead_up.map_or(0, |(at, _)| at.frame.0 + 1);
                for frame in (oldest.0.max(1)..end).map(FrameId) {
                    write_record(sink, RecordKind::Frame, &frame, entries.frame(frame));
                }
            }
        }
        if !self.is_of(source.match_id) {
            self.end_at(self.next - 1, sink);
        }
        if self.status() != Recording::Running {
            return self.status();
        }

        for (seat, name) in source.players {
            let hash = xxhash_rust::xxh32::xxh32(name.as_str().as_bytes(), 0) | 1;
            if self
                .names
                .as_flattened_mut()
                .get_mut(seat.index())
                .is_some_and(|known| core::mem::replace(known, hash) != hash)
            {
                write_record(sink, RecordKind::Player, &(seat, name), empty());
            }
        }
        self.write_store(source.store, source.settings, sink);
        if let Some(entities) = source.entities {
            self.write_updates(entities, source.settings, sink);
            source.is_over.then(|| self.end_at(settled, sink));
            return self.status();
        }
        if let Some((at, bytes)) = jump {
            self.write_snapshot(at, bytes, sink);
            self.next = at.frame + 1;
        }
        while self.next <= settled && entries.has_whole(self.next) {
            write_record(sink, RecordKind::Frame, &self.next, entries.frame(self.next));
            self.next = self.next + 1;
        }
        for at in source.hashes {
            if Some(at.frame) > self.last_hash && at.frame < self.next {
                write_record(sink, RecordKind::Hash, &at, empty());
                self.last_hash = Some(at.frame);
            }
        }
        let by_size = snapshot.map_or(0, |(_, bytes)| bytes.len() / SNAPSHOT_RATE) as u32;
        let due = self.last_snapshot + SNAPSHOT_SECS.max(by_size) * u32::from(source.settings.rate);
        if let Some((at, bytes)) = snapshot.filter(|(at, _)| (due..self.next).contains(&at.frame)) {
            self.write_snapshot(at, bytes, sink);
        }
        if source.is_over {
            self.end_at(settled, sink);
        }
        self.status()
    }

    fn write_updates(
        &mut self,
        entities: RecordedEntities,
        settings: &RoomSettings,
        sink: &mut dyn FnMut(&[u8]),
    ) {
        let (Some(through), interval) = (entities.through, entities.rows.interval()) else {
            return;
        };
        let next = FrameId(self.next.0.next_multiple_of(interval));
        // A change is written against the two updates before it, which must still be at hand.
        let mut is_cut_off =
            self.next == FrameId(0) || next + MOST_UPDATES_BEHIND * interval < through;
        let first = if is_cut_off { through } else { next };
        for frame in (first.0..=through.0).step_by(interval as usize).map(FrameId) {
            let is_whole = core::mem::take(&mut is_cut_off)
                || frame >= self.last_snapshot + SNAPSHOT_SECS * u32::from(settings.rate);
            entities.write(frame, is_whole, sink);
            self.next = frame + 1;
            self.last_snapshot = if is_whole { frame } else { self.last_snapshot };
        }
    }

    fn write_store<M: Memory>(
        &mut self,
        store: &Replica<M>,
        settings: &RoomSettings,
        sink: &mut dyn FnMut(&[u8]),
    ) {
        while let Some(told) = store.next_update(&mut self.store_position) {
            match told {
                StoreUpdate::Changes([]) => {}
                StoreUpdate::Changes(changes) => {
                    write_parts(sink, RecordKind::StoreChanges, &|each| each(changes));
                }
                StoreUpdate::Replaced => {
                    let sizes = (settings.store_bytes(), settings.max_value());
                    write_record(sink, RecordKind::StoreCleared, &sizes, empty());
                    for object in store.objects() {
                        write_parts(sink, RecordKind::StoreChanges, &|each| {
                            dump_object(object, each)
                        });
                    }
                }
            }
        }
    }

    fn write_snapshot(&mut self, at: Checkpoint, bytes: &[u8], sink: &mut dyn FnMut(&[u8])) {
        write_record(sink, RecordKind::Snapshot, &at, once(bytes));
        (self.last_snapshot, self.last_hash) = (at.frame, self.last_hash.max(Some(at.frame)));
    }
}
