//! The keys of a server, each as its file was last read.

use std::path::PathBuf;

use fdsync_smol::{Key, Server, load_key};
use tracing::{error, info};

use crate::Fallible;

pub(super) struct KeyFiles(Vec<(PathBuf, Key)>);

impl KeyFiles {
    /// At the start every file must be readable.
    pub(super) fn load(files: &[PathBuf]) -> Fallible<Self> {
        let load = |file: &PathBuf| Ok((file.clone(), load_key(file)?));
        files.iter().map(load).collect::<Fallible<_>>().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn all(&self) -> Vec<Key> {
        self.0.iter().map(|(_, key)| key.clone()).collect()
    }

    /// A file that cannot be read keeps the key that it had. If that leaves none, all old ones hold.
    pub(super) fn reload(&mut self, files: &[PathBuf], server: &mut Server) -> Fallible {
        let load = |file: &PathBuf| match load_key(file) {
            Ok(key) => Some((file.clone(), key)),
            Err(cause) => {
                error!(cause = cause.to_string(), "a key was not reloaded");
                self.0.iter().find(|(known, _)| known == file).cloned()
            }
        };
        // An open server that was named none goes on with those that it has.
        let own = Vec::from_iter(self.0.iter().map(|(file, _)| file.clone()));
        let keys =
            Self(if files.is_empty() { &own } else { files }.iter().filter_map(load).collect());
        if own.is_empty() && files.is_empty() {
            return Ok(());
        }
        server.set_keys(&keys.all())?;
        info!(keys = keys.0.len(), "keys reloaded");
        *self = keys;
        Ok(())
    }
}
