//! Keeps the store of a room that the session hosts in storage.

use fdsync_core::{Disconnect, Heap, Migration, Room, StorageFault, WriteFailure, WriteKind};
use fdsync_server::{RoomChange, RoomHold, RoomWrite, Storage, StorageError, WriteRefusal};

use super::disk::DiskThread;
use crate::Error;
use crate::system::now;

type WriteResult = Result<Vec<Result<(), WriteRefusal>>, StorageError>;

/// A room, or a migration that may hold one.
pub(super) trait StoreWriter {
    fn next_write(&mut self, bytes: &mut Vec<u8>) -> Option<WriteKind>;
    fn answer_write(&mut self, result: Result<(), WriteFailure>);
    fn close_as_replaced(&mut self);
}

impl<A: Clone + PartialEq> StoreWriter for Room<A, Heap> {
    fn next_write(&mut self, bytes: &mut Vec<u8>) -> Option<WriteKind> {
        self.poll_write(now(), |part| bytes.extend(part))
    }

    fn answer_write(&mut self, result: Result<(), WriteFailure>) {
        self.handle_written(now(), result);
    }

    fn close_as_replaced(&mut self) {
        self.close_with(now(), Disconnect::StoreReplaced);
    }
}

impl StoreWriter for Migration {
    fn next_write(&mut self, bytes: &mut Vec<u8>) -> Option<WriteKind> {
        self.poll_write(|part| bytes.extend(part))
    }

    fn answer_write(&mut self, result: Result<(), WriteFailure>) {
        self.handle_written(now(), result);
    }

    fn close_as_replaced(&mut self) {
        self.room().into_iter().for_each(StoreWriter::close_as_replaced);
    }
}

pub(super) struct HostStorage {
    /// Nothing once another program has imported or deleted the room.
    hold: Option<RoomHold>,
    pub(super) disk: DiskThread<RoomWrite, WriteResult>,
    is_failing: bool,
    /// The first failure since a success, until it is polled.
    pub(super) error: Option<Error>,
}

impl HostStorage {
    pub(super) fn new(mut storage: Box<dyn Storage>, hold: RoomHold) -> Result<Self, Error> {
        let disk = DiskThread::spawn(move |write| storage.write(&[write]))?;
        Ok(Self { hold: Some(hold), disk, is_failing: false, error: None })
    }

    /// Tells the room of the last write, and starts its next.
    pub(super) fn drive(&mut self, room: &mut impl StoreWriter) {
        if let Some(result) = self.disk.take_result() {
            let result = match result.map(|verdicts| verdicts.into_iter().try_for_each(|it| it)) {
                Ok(Err(WriteRefusal::Superseded)) => {
                    self.hold = None;
                    return room.close_as_replaced();
                }
                Ok(verdict) => {
                    verdict.map_err(|limit| StorageError::new(StorageFault::OverLimit, limit))
                }
                Err(error) => Err(error),
            };
            room.answer_write(self.note(result));
        }
        self.start_write(room);
    }

    pub(super) fn start_write(&mut self, room: &mut impl StoreWriter) {
        let mut bytes = Vec::new();
        if let Some(hold) = &self.hold
            && let Some(kind) = room.next_write(&mut bytes)
        {
            self.disk.start(RoomWrite { hold: hold.clone(), change: RoomChange::new(kind, bytes) });
        }
    }

    pub(super) fn is_done<A: Clone + PartialEq>(&self, room: &mut Room<A, Heap>) -> bool {
        self.hold.is_none() || !room.settings().has_lasting_store() || room.is_stored()
    }

    fn note(&mut self, result: Result<(), StorageError>) -> Result<(), WriteFailure> {
        let is_news = !std::mem::replace(&mut self.is_failing, result.is_err());
        let Err(error) = result else {
            self.hold.iter_mut().for_each(RoomHold::confirm);
            return Ok(());
        };
        let failure = error.failure();
        if is_news {
            self.error = Some(error.into());
        }
        Err(failure)
    }
}
