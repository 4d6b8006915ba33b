//! The database of a host or a server, if the library is built with it.

use crate::result::Fallible;

#[cfg(feature = "sqlite")]
pub(crate) fn open_storage(folder: &str) -> Fallible<fdsync_smol::SqliteStorage> {
    Ok(fdsync_smol::SqliteStorage::open(folder).map_err(fdsync_smol::Error::from)?)
}

#[cfg(not(feature = "sqlite"))]
pub(crate) fn open_storage(_: &str) -> Fallible<fdsync_smol::MemoryStorage> {
    let cause = "`storage` needs a library that is built with the feature `sqlite`";
    Err(crate::result::FdsyncResult::FdsyncErrorArgument.because(cause))
}
