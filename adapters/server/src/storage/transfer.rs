//! Moves a room's store between storage and a saved store's file. It is safe beside a running
//! server, which closes a room once it finds that replaced.

use fdsync_core::{
    Heap, Instant, LoadError, Name, Room, RoomConfig, RoomId, RoomSettings, SetupError, StoreSize,
};

use super::backend::{
    RoomChange, RoomHold, RoomWrite, Storage, StorageError, StoredKind, WriteRefusal,
};

/// Why a room was not exported, imported or deleted. Unless storage is in doubt, it is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransferError {
    /// Storage does not have it.
    #[error("no room of that name is stored")]
    NoSuchRoom,
    /// Storage has only its journal.
    #[error("it has a match, but no store")]
    NoStore,
    /// Storage has one of that name already.
    #[error("a room of that name is stored already")]
    RoomExists,
    /// The file, or what is stored, cannot be read.
    #[error(transparent)]
    Unreadable(#[from] LoadError),
    /// No room can be so large.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// Storage has failed.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// Storage has refused the write.
    #[error(transparent)]
    Refused(#[from] WriteRefusal),
}

/// How a file is imported.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImportOptions {
    /// It may take the place of a stored room.
    pub replaces: bool,
    /// The fields' types are left for the first player to fix, so a build with other types gets in.
    pub forgets_types: bool,
}

/// The bytes of a saved store with what is stored of a room.
pub fn export_room(storage: &mut dyn Storage, name: &Name) -> Result<Vec<u8>, TransferError> {
    let Some(stored) = storage.load(StoredKind::Store, name)?.map(|it| it.bytes) else {
        let journal = storage.incarnation(StoredKind::Journal, name)?;
        return Err(journal.map_or(TransferError::NoSuchRoom, |_| TransferError::NoStore));
    };
    let (mut room, mut file) = (room_for(StoreSize::of_stored(&stored)?, [0; 32])?, Vec::new());
    room.open_storage(&mut Heap, &stored)?;
    room.save_store(|bytes| file.extend(bytes));
    Ok(file)
}

/// Stores a room with what a saved store holds. `entropy` must be fresh random bytes.
pub fn import_room(
    storage: &mut dyn Storage,
    name: &Name,
    file: &[u8],
    options: ImportOptions,
    entropy: [u8; 32],
) -> Result<(), TransferError> {
    let (mut room, mut bytes) = (room_for(StoreSize::of_saved(file)?, entropy)?, Vec::new());
    room.open_storage(&mut Heap, &[])?;
    if options.forgets_types { room.load_untyped_store(file) } else { room.load_store(file) }?;
    room.poll_write(Instant::ZERO, |part| bytes.extend(part));
    let found = storage.incarnation(StoredKind::Store, name)?;
    if found.is_some() && !options.replaces {
        return Err(TransferError::RoomExists);
    }
    let incarnation = u64::from_le_bytes(entropy.as_chunks().0[0]);
    let hold =
        RoomHold { found, ..RoomHold::new(StoredKind::Store, name.clone(), None, incarnation) };
    write(storage, &[RoomWrite { hold, change: RoomChange::Replace(bytes) }])
}

/// Deletes all that is stored of a room.
pub fn delete_room(storage: &mut dyn Storage, name: &Name) -> Result<(), TransferError> {
    let mut writes = Vec::new();
    for kind in [StoredKind::Store, StoredKind::Journal] {
        let Some(incarnation) = storage.incarnation(kind, name)? else { continue };
        let hold = RoomHold::new(kind, name.clone(), None, incarnation);
        writes.push(RoomWrite { hold, change: RoomChange::Delete });
    }
    if writes.is_empty() { Err(TransferError::NoSuchRoom) } else { write(storage, &writes) }
}

fn write(storage: &mut dyn Storage, writes: &[RoomWrite]) -> Result<(), TransferError> {
    Ok(storage.write(writes)?.into_iter().try_for_each(|verdict| verdict)?)
}

fn room_for(size: StoreSize, entropy: [u8; 32]) -> Result<Room<(), Heap>, SetupError> {
    let settings = size.fit(RoomSettings::new(1).with_spectators(0));
    Room::new(&mut Heap, RoomId(0), settings, RoomConfig::new(), entropy)
}
