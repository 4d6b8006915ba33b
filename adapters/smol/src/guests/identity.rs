//! The key that a device keeps for each of its guests.

use directories::BaseDirs;
use fdsync_core::Key;

use crate::{Error, load_or_create_key};

/// The identity of the guest who goes by `name` on this device, from `fdsync/guests` in the user's
/// data folder. The first call makes it.
pub fn guest_identity(name: &str) -> Result<Key, Error> {
    let folder = BaseDirs::new().ok_or(Error::NoDataFolder)?.data_local_dir().join("fdsync/guests");
    // In hex, so that no name is a path, a device or the same as another in other case.
    let hex = String::from_iter(name.trim().bytes().map(|byte| format!("{byte:02x}")));
    load_or_create_key(folder.join(format!("{hex}.key")))
}
