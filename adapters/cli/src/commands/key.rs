//! `fdsync key`

use std::path::PathBuf;

use fdsync_smol::{generate_key, save_key};
use serde_json::json;

use crate::Fallible;
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Key {
    /// Where to write it. It must not exist yet
    file: PathBuf,
}

impl Key {
    pub(super) fn run(self, output: Output) -> Fallible {
        save_key(&generate_key()?, &self.file)?;
        let object = json!({ "key_file": self.file.to_string_lossy() });
        output.print(format_args!("wrote a new key to {:?}", self.file), object)
    }
}
