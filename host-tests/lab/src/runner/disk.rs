//! A server's storage on virtual time.

use fdsync_core::{Instant, Name, Span};
use fdsync_server::{
    MemoryStorage, RoomWrite, Storage, StorageError, StorageJob, StoredKind, StoredRoom,
    StoredRoomInfo, WriteRefusal,
};

/// The storage of a match's server, from [`Match::disk`](crate::Match::disk). It outlasts a crash.
#[derive(Debug, Default)]
pub struct Disk {
    /// What it has. A test can copy it as a backup, and import into it.
    pub storage: MemoryStorage,
    sync_time: Span,
    failure: Option<StorageError>,
    /// The job that it is busy with, and until when.
    running: Option<(Instant, StorageJob)>,
}

impl Disk {
    /// Has each transaction that begins from now on take so long: no time by default.
    pub fn set_sync_time(&mut self, span: Span) {
        self.sync_time = span;
    }

    /// Has every write fail with this error, until it is given none. One that is in doubt is stored
    /// all the same.
    pub fn fail_writes(&mut self, error: Option<StorageError>) {
        self.failure = error;
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.running.as_ref().map(|&(until, _)| until)
    }

    pub(super) fn start(&mut self, now: Instant, job: StorageJob) {
        self.running =
            Some((now + if job.has_writes() { self.sync_time } else { Span::ZERO }, job));
    }

    /// The job that has ended by `now`, if any.
    pub(super) fn finish(&mut self, now: Instant) -> Option<StorageJob> {
        let (_, mut job) = self.running.take_if(|(until, _)| *until <= now)?;
        job.run(self);
        Some(job)
    }

    /// Cuts the running transaction short, before or after it `is_synced`.
    pub(super) fn crash(&mut self, is_synced: bool) {
        if let Some((_, mut job)) = self.running.take().filter(|_| is_synced) {
            job.run(self);
        }
    }
}

impl Storage for Disk {
    fn load(&mut self, kind: StoredKind, room: &Name) -> Result<Option<StoredRoom>, StorageError> {
        self.storage.load(kind, room)
    }

    fn incarnation(&mut self, kind: StoredKind, room: &Name) -> Result<Option<u64>, StorageError> {
        self.storage.incarnation(kind, room)
    }

    fn write(
        &mut self,
        writes: &[RoomWrite],
    ) -> Result<Vec<Result<(), WriteRefusal>>, StorageError> {
        match self.failure.clone() {
            Some(error) if error.is_in_doubt => self.storage.write(writes).and(Err(error)),
            Some(error) => Err(error),
            None => self.storage.write(writes),
        }
    }

    fn list(&mut self) -> Result<Vec<StoredRoomInfo>, StorageError> {
        self.storage.list()
    }
}
