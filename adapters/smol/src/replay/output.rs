//! A file that a match is being written to.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::Error;

pub(crate) struct Output {
    pub(crate) path: PathBuf,
    /// Without one, it is opened for each write.
    file: Option<File>,
    /// A device or a pipe.
    is_special: bool,
    /// How many bytes it has been given, whether they could be written or not.
    pub(crate) len: u64,
    has_content: bool,
}

impl Output {
    /// Creates `wanted`, or if that is taken the first free one of its name and a number.
    pub(crate) fn create_numbered(wanted: &Path) -> Result<Self, Error> {
        let (mut path, mut number) = (wanted.to_owned(), 1u64);
        loop {
            // A device or a pipe has nothing to overwrite, and a folder fails with the right cause.
            let is_special = number == 1 && fs::metadata(&path).is_ok_and(|it| !it.is_file());
            match File::options().write(true).create_new(!is_special).open(&path) {
                Ok(file) => {
                    return Ok(Self {
                        path,
                        file: Some(file),
                        is_special,
                        len: 0,
                        has_content: false,
                    });
                }
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => number += 1,
                Err(cause) => return Err(Error::Record(path, cause)),
            }
            let mut name = wanted.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{number}"));
            path = wanted.with_file_name(name);
            path.add_extension(wanted.extension().unwrap_or_default());
        }
    }

    /// Goes on after the first `len` bytes of a file, and drops the rest.
    pub(crate) fn reopen(path: PathBuf, len: u64) -> io::Result<Self> {
        File::options().write(true).open(&path)?.set_len(len)?;
        Ok(Self { path, file: None, is_special: false, len, has_content: true })
    }

    /// From now on it holds no file descriptor between writes, so that no number of recordings
    /// uses them up, and a write fails once the file has been removed.
    pub(crate) fn release(&mut self) {
        self.file = None;
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.len += bytes.len() as u64;
        // A write past the limit would kill the process with `SIGXFSZ`.
        #[cfg(unix)]
        if !self.is_special && self.len > rlimit::Resource::FSIZE.get_soft()? {
            let cause = "the file would pass the limit of `ulimit -f`";
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes)?,
            None => File::options().append(true).open(&self.path)?.write_all(bytes)?,
        }
        self.has_content = true;
        Ok(())
    }

    /// Closes it, and removes it if no write has succeeded. Returns whether it is kept.
    pub(crate) fn close(&mut self) -> bool {
        self.release();
        self.has_content || self.is_special || fs::remove_file(&self.path).is_err()
    }
}
