//! The files of one session: `duel.fdsr`, `duel-2.fdsr` and so on.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Output, Shelf};
use crate::Error;

pub(crate) struct Series {
    path: PathBuf,
    /// Created at once, so that a wrong path does not cost a whole match.
    first: Option<Output>,
    pub(crate) error: Option<Error>,
}

impl Series {
    /// Returns the path of the first file too.
    pub(crate) fn begin(path: &Path) -> Result<(Self, PathBuf), Error> {
        let first = create_numbered(path)?;
        let first_path = first.path.clone();
        Ok((Self { path: path.into(), first: Some(first), error: None }, first_path))
    }
}

impl Shelf for Series {
    fn create(&mut self) -> Result<Output, Error> {
        self.first.take().map_or_else(|| create_numbered(&self.path), Ok)
    }

    fn fail(&mut self, error: Error) {
        self.error = Some(error);
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        // There was no match. If this fails, all that is left is an empty file.
        if let Some(path) = self.first.take().map(|unused| unused.path).filter(|it| it.is_file()) {
            let _ = fs::remove_file(path);
        }
    }
}

/// Creates `wanted`, or if that is taken the first free one of its name and a number.
pub(crate) fn create_numbered(wanted: &Path) -> Result<Output, Error> {
    let (mut path, mut number) = (wanted.to_owned(), 1u64);
    loop {
        // A device or a pipe has nothing to overwrite, and a folder fails with the right cause.
        let is_special = number == 1 && fs::metadata(&path).is_ok_and(|it| !it.is_file());
        match File::options().write(true).create_new(!is_special).open(&path) {
            Ok(file) => return Ok(Output { path, file, len: 0 }),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(Error::Record(path, cause)),
        }
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        path = wanted.with_file_name(name);
        path.add_extension(wanted.extension().unwrap_or_default());
    }
}
