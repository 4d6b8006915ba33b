//! What waits to be written. No room waits for the disk, so a full queue costs a file, and says so.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use fdsync_core::{Instant, Name, RoomId, Span};

use crate::event::ServerEvent;
use crate::stopwatch::Stopwatch;

/// The chunk that passes it is still taken, so that no snapshot is too large.
const MAX_QUEUED_BYTES: usize = 64 << 20;
const MAX_TASKS: usize = 64;

/// Work for the disk. Hand each job back before taking the next.
pub enum DiskJob {
    /// Append it to its recording's file, which the first chunk creates and the last one closes. A
    /// first chunk that is a [`ReplayContinuation`](fdsync_core::ReplayContinuation) is spliced on.
    /// Then call [`finish_chunk`](crate::ServerCore::finish_chunk).
    Chunk(ReplayChunk),
    /// Call it, and then [`finish_disk_task`](crate::ServerCore::finish_disk_task).
    Task(Box<dyn FnOnce() + Send>),
}

/// Tells one recorded match from every other of its server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordingId(u64);

/// The next bytes of a replay.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReplayChunk {
    /// Of which match.
    pub recording: RecordingId,
    /// In which room.
    pub room: Name,
    /// There may be none in the last chunk.
    pub bytes: Vec<u8>,
    /// Whether no chunk follows.
    pub is_last: bool,
}

impl ReplayChunk {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

/// A file was refused, since too many wait for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the disk is too slow: {MAX_TASKS} files wait for it")]
pub struct DiskQueueFull;

/// A recording whose last chunk has not been written.
struct OpenFile {
    room: Name,
    is_created: bool,
    /// It has been told as failed, and only what was queued before is still written.
    is_cut_short: bool,
}

#[derive(Default)]
pub(crate) struct DiskQueue {
    jobs: VecDeque<DiskJob>,
    queued_bytes: usize,
    /// Those that wait, and the one that runs.
    tasks: usize,
    /// The recording that each room is in the middle of, even if that has failed.
    current: BTreeMap<RoomId, RecordingId>,
    files: BTreeMap<RecordingId, OpenFile>,
    last_id: u64,
    /// Since when nothing has been written, once the server waits for nothing else.
    waiting: Option<Stopwatch>,
}

impl DiskQueue {
    pub(crate) fn has_job(&self) -> bool {
        !self.jobs.is_empty()
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.files.is_empty() && self.tasks == 0
    }

    pub(crate) fn push_task(
        &mut self,
        task: Box<dyn FnOnce() + Send>,
    ) -> Result<(), DiskQueueFull> {
        if self.tasks == MAX_TASKS {
            return Err(DiskQueueFull);
        }
        self.tasks += 1;
        self.jobs.push_back(DiskJob::Task(task));
        Ok(())
    }

    /// Gives an event if the recording fails for lack of space.
    pub(crate) fn push_chunk(
        &mut self,
        (id, room): (RoomId, &Name),
        bytes: Vec<u8>,
        is_last: bool,
    ) -> Option<ServerEvent> {
        let is_first = !self.current.contains_key(&id);
        self.last_id += u64::from(is_first);
        let recording = *self.current.entry(id).or_insert(RecordingId(self.last_id));
        if is_last {
            self.current.remove(&id);
        }
        if self.queued_bytes >= MAX_QUEUED_BYTES {
            let cause = format!("the disk is too slow: {} MiB wait for it", MAX_QUEUED_BYTES >> 20);
            return if is_first { Some(failed(room, cause)) } else { self.cut(recording, cause) };
        }
        if is_first {
            let file = OpenFile { room: room.clone(), is_created: false, is_cut_short: false };
            self.files.insert(recording, file);
        }
        if self.files.get(&recording).is_some_and(|file| !file.is_cut_short) {
            self.queue(ReplayChunk { recording, room: room.clone(), bytes, is_last });
        }
        None
    }

    /// For a room that will give no last chunk. Gives an event if it was being recorded.
    pub(crate) fn end_room(&mut self, id: RoomId) -> Option<ServerEvent> {
        let recording = self.current.remove(&id)?;
        self.cut(recording, "its room has failed".into())
    }

    pub(crate) fn pop(&mut self) -> Option<DiskJob> {
        let job = self.jobs.pop_front()?;
        if let DiskJob::Chunk(chunk) = &job {
            self.queued_bytes -= chunk.size();
        }
        Some(job)
    }

    pub(crate) fn finish_task(&mut self) {
        // It may return after it was given up.
        (self.tasks, self.waiting) = (self.tasks.saturating_sub(1), None);
    }

    pub(crate) fn finish_chunk(
        &mut self,
        chunk: &ReplayChunk,
        written: Result<PathBuf, String>,
    ) -> Vec<ServerEvent> {
        self.waiting = None;
        let (mut events, room) = (Vec::new(), || chunk.room.clone());
        let Some(mut file) = self.files.remove(&chunk.recording) else { return events };
        match written {
            Ok(path) => {
                if !std::mem::replace(&mut file.is_created, true) {
                    events.push(ServerEvent::RecordingStarted { room: room(), path: path.clone() });
                }
                if !chunk.is_last {
                    self.files.insert(chunk.recording, file);
                } else if !file.is_cut_short {
                    events.push(ServerEvent::RecordingFinished { room: room(), path });
                }
            }
            Err(cause) => {
                self.discard(chunk.recording);
                events.extend((!file.is_cut_short).then(|| failed(&chunk.room, cause)));
            }
        }
        events
    }

    /// For a server that waits for nothing else. Gives everything up once nothing has been written
    /// for `patience`, and tells what that loses.
    pub(crate) fn wait(&mut self, now: Instant, patience: Span) -> Vec<ServerEvent> {
        if self.is_idle() || self.waiting.get_or_insert(Stopwatch::start(now)).read(now) < patience
        {
            return Vec::new();
        }
        let Self { files, tasks, .. } = std::mem::take(self);
        let unfinished = files.values().filter(|file| !file.is_cut_short);
        let failures = unfinished.map(|file| failed(&file.room, "the disk is stuck".into()));
        failures.chain([ServerEvent::DiskStuck { lost_files: tasks }]).collect()
    }

    /// An empty last chunk closes the file, whether there is space or not.
    fn cut(&mut self, recording: RecordingId, cause: String) -> Option<ServerEvent> {
        let file = self.files.get_mut(&recording).filter(|file| !file.is_cut_short)?;
        file.is_cut_short = true;
        let (event, room) = (failed(&file.room, cause), file.room.clone());
        self.queue(ReplayChunk { recording, room, bytes: Vec::new(), is_last: true });
        Some(event)
    }

    fn queue(&mut self, chunk: ReplayChunk) {
        self.queued_bytes += chunk.size();
        self.jobs.push_back(DiskJob::Chunk(chunk));
    }

    fn discard(&mut self, recording: RecordingId) {
        self.jobs.retain(|job| match job {
            DiskJob::Chunk(chunk) if chunk.recording == recording => {
                self.queued_bytes -= chunk.size();
                false
            }
            _ => true,
        });
    }
}

fn failed(room: &Name, cause: String) -> ServerEvent {
    ServerEvent::RecordingFailed { room: room.clone(), cause }
}

#[cfg(test)]
mod tests {
    use fdsync_core::millis;

    use super::*;

    fn den() -> Name {
        "den".parse().unwrap()
    }

    fn push(queue: &mut DiskQueue, room: u32, len: usize, is_last: bool) -> Option<ServerEvent> {
        queue.push_chunk((RoomId(room), &den()), vec![0; len], is_last)
    }

    /// The length of each chunk with whether it is the last, and what is told.
    fn write_all(queue: &mut DiskQueue) -> (Vec<(usize, bool)>, Vec<ServerEvent>) {
        let (mut chunks, mut events) = (Vec::new(), Vec::new());
        while let Some(DiskJob::Chunk(chunk)) = queue.pop() {
            chunks.push((chunk.bytes.len(), chunk.is_last));
            events.extend(queue.finish_chunk(&chunk, Ok("file".into())));
        }
        (chunks, events)
    }

    fn started() -> ServerEvent {
        ServerEvent::RecordingStarted { room: den(), path: "file".into() }
    }

    #[test]
    fn a_full_queue_cuts_a_recording_short_once_and_the_next_match_is_recorded() {
        let mut queue = DiskQueue::default();
        let too_slow = Some(failed(&den(), "the disk is too slow: 64 MiB wait for it".into()));
        assert_eq!(push(&mut queue, 0, MAX_QUEUED_BYTES, false), None);
        for room in [0, 1] {
            assert_eq!(
                [1, 2].map(|len| push(&mut queue, room, len, false)),
                [too_slow.clone(), None]
            );
        }
        let written = vec![(MAX_QUEUED_BYTES, false), (0, true)];
        assert_eq!(write_all(&mut queue), (written, vec![started()]));

        // The rest of those matches would leave a gap in a file.
        assert_eq!([0, 1].map(|room| push(&mut queue, room, 3, true)), [None, None]);
        assert_eq!(push(&mut queue, 0, 4, true), None);
        let finished = ServerEvent::RecordingFinished { room: den(), path: "file".into() };
        assert_eq!(write_all(&mut queue), (vec![(4, true)], vec![started(), finished]));
        assert!(queue.is_idle() && queue.queued_bytes == 0);
    }

    #[test]
    fn a_failed_write_drops_the_rest_of_that_recording_alone() {
        let mut queue = DiskQueue::default();
        for (room, len) in [(0, 1), (1, 2), (0, 3)] {
            push(&mut queue, room, len, false);
        }
        let Some(DiskJob::Chunk(first)) = queue.pop() else { panic!("no chunk") };
        assert_eq!(queue.finish_chunk(&first, Err("full".into())), [failed(&den(), "full".into())]);
        push(&mut queue, 0, 4, true);
        assert_eq!(write_all(&mut queue), (vec![(2, false)], vec![started()]));
        assert_eq!(queue.queued_bytes, 0);
    }

    #[test]
    fn a_slow_disk_is_waited_for_and_a_stuck_one_is_given_up_with_a_count() {
        let mut queue = DiskQueue::default();
        push(&mut queue, 0, 1, true);
        let accepted = (0..100).take_while(|_| queue.push_task(Box::new(|| {})).is_ok()).count();
        assert_eq!(accepted, MAX_TASKS);
        let wait = |queue: &mut DiskQueue, ms| queue.wait(Instant::ZERO + millis(ms), millis(300));
        for ms in [0, 200, 400] {
            assert_eq!(wait(&mut queue, ms), []);
            queue.finish_task();
        }
        assert_eq!(wait(&mut queue, 600), []);
        let lost = ServerEvent::DiskStuck { lost_files: MAX_TASKS - 3 };
        assert_eq!(wait(&mut queue, 900), [failed(&den(), "the disk is stuck".into()), lost]);
        assert!(queue.is_idle());
    }
}
