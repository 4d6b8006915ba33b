//! The folder that `--desync-dir` names.

use std::path::PathBuf;

use fdsync_games::arena::Arena;
use fdsync_lab::desync::Report;
use fdsync_smol::Client;

use crate::Fallible;
use crate::output::log;

pub(crate) struct DesyncDir(PathBuf);

impl DesyncDir {
    /// Made now, so that a wrong path does not cost the report of a rare desync.
    pub(crate) fn create(folder: PathBuf) -> Fallible<Self> {
        match std::fs::create_dir_all(&folder) {
            Ok(()) => Ok(Self(folder)),
            Err(cause) => Err(format!("cannot make the folder {folder:?}: {cause}").into()),
        }
    }

    /// Saves the client's report if it has one. A failure is no reason to stop playing.
    pub(crate) fn collect(&self, client: &mut Client<Arena>, user: &str) {
        let Some(report) = Report::poll(client, user).transpose() else { return };
        match report.map_err(std::io::Error::other).and_then(|report| report.save_in(&self.0)) {
            Ok(path) => log(format_args!("wrote the desync report {path:?}")),
            Err(cause) => {
                log(format_args!("warning: cannot write a desync report in {:?}: {cause}", self.0));
            }
        }
    }
}
