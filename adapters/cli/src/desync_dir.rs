//! The folder that `--desync-dir` names.

use std::path::PathBuf;

use fdsync_lab::desync::Report;
use fdsync_smol::{Client, Simulation};

use crate::Fallible;
use crate::output::log;

#[derive(Clone)]
pub(crate) struct DesyncDir(PathBuf);

impl DesyncDir {
    /// Made now, so that a wrong path does not cost the report of a rare desync.
    pub(crate) fn create(folder: PathBuf) -> Fallible<Self> {
        match std::fs::create_dir_all(&folder) {
            Ok(()) => Ok(Self(folder)),
            Err(cause) => Err(format!("cannot make the folder {folder:?}: {cause}").into()),
        }
    }

    /// Saves the client's report if it has one, and says where or why not.
    pub(crate) fn save<S: Simulation>(
        &self,
        client: &mut Client<S>,
        user: &str,
    ) -> Option<Result<PathBuf, String>> {
        let report = Report::poll(client, user).transpose()?;
        let saved =
            report.map_err(std::io::Error::other).and_then(|report| report.save_in(&self.0));
        Some(
            saved.map_err(|cause| format!("cannot write a desync report in {:?}: {cause}", self.0)),
        )
    }

    /// As [`save`](Self::save), for a player. A failure is no reason to stop playing.
    pub(crate) fn collect<S: Simulation>(&self, client: &mut Client<S>, user: &str) {
        match self.save(client, user) {
            Some(Ok(path)) => log(format_args!("wrote the desync report {path:?}")),
            Some(Err(cause)) => log(format_args!("warning: {cause}")),
            None => {}
        }
    }
}
