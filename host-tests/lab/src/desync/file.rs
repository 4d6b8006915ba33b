//! A report as a JSON file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Report, State};

/// The size of the largest report that is saved or loaded: 256 MiB.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

const FORMAT: &str = "fdsync desync report";
const FORMAT_VERSION: u64 = 2;
/// A report with no packed state is written as this version, which every build reads.
const LISTED_VERSION: u64 = 1;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MAX_NAME_LETTERS: usize = 32;

/// Why a report could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is some other kind of file.
    #[error("not a desync report")]
    NotAReport,
    /// It was cut short or changed, as described.
    #[error("the desync report is damaged: {0}")]
    Damaged(String),
    /// It is of this later version of the format.
    #[error("the desync report has format version {0}, newer than this build's {FORMAT_VERSION}")]
    NewerVersion(u64),
    /// It is larger than [`MAX_FILE_BYTES`].
    #[error("larger than the {} MiB that a desync report may be", MAX_FILE_BYTES >> 20)]
    TooLarge,
}

#[derive(Serialize)]
struct Labelled<'a> {
    format: &'static str,
    format_version: u64,
    #[serde(flatten)]
    report: &'a Report,
}

/// What every version has, whatever else changes.
#[derive(Deserialize)]
struct Label {
    format: String,
    format_version: u64,
}

impl Report {
    /// The text of its file.
    pub fn to_json(&self) -> String {
        let is_packed = self.own_state.iter().chain(&self.agreed_state).any(State::is_packed);
        let format_version = if is_packed { FORMAT_VERSION } else { LISTED_VERSION };
        let labelled = Labelled { format: FORMAT, format_version, report: self };
        serde_json::to_string_pretty(&labelled).expect("a report is only text and integers") + "\n"
    }

    /// Reads the contents of a file.
    pub fn from_json(json: &[u8]) -> Result<Self, LoadError> {
        let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
        let damaged = |error: serde_json::Error| LoadError::Damaged(error.to_string());
        match serde_json::from_slice::<Label>(json) {
            Ok(label) if label.format == FORMAT => match label.format_version {
                0 => Err(LoadError::Damaged("there is no format version 0".into())),
                LISTED_VERSION..=FORMAT_VERSION => serde_json::from_slice(json).map_err(damaged),
                newer => Err(LoadError::NewerVersion(newer)),
            },
            Err(error) if looks_like_a_report(json) => Err(damaged(error)),
            _ => Err(LoadError::NotAReport),
        }
    }

    /// Reads a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let file = File::open(path)?;
        check_size(file.metadata()?.len())?;
        // A pipe has no length to ask for.
        let mut json = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut json)?;
        check_size(json.len() as u64)?;
        Self::from_json(&json)
    }

    /// Writes a new file such as `desync-90-ada.json` in `folder`, which is made if need be, and
    /// returns its path. If that name is taken, a number is added.
    pub fn save_in(&self, folder: impl AsRef<Path>) -> io::Result<PathBuf> {
        let json = self.to_json();
        check_size(json.len() as u64)
            .map_err(|error| io::Error::new(ErrorKind::FileTooLarge, error))?;
        fs::create_dir_all(&folder)?;
        let (path, mut file) = create_unique(folder.as_ref(), &self.file_stem())?;
        if let Err(error) = file.write_all(json.as_bytes()) {
            drop(file);
            // Half a report is of no use, and the first error is the one to tell.
            let _ = fs::remove_file(&path);
            return Err(error);
        }
        Ok(path)
    }

    fn file_stem(&self) -> String {
        let safe = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let user: String = self.user.chars().take(MAX_NAME_LETTERS).map(safe).collect();
        format!("desync-{}-{user}", self.first_frame)
    }
}

fn check_size(bytes: u64) -> Result<(), LoadError> {
    if bytes > MAX_FILE_BYTES { Err(LoadError::TooLarge) } else { Ok(()) }
}

fn looks_like_a_report(json: &[u8]) -> bool {
    json.trim_ascii_start().starts_with(b"{")
        && json.windows(FORMAT.len()).any(|text| text == FORMAT.as_bytes())
}

fn create_unique(folder: &Path, stem: &str) -> io::Result<(PathBuf, File)> {
    let (mut path, mut number) = (folder.join(format!("{stem}.json")), 1u64);
    loop {
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            created => return Ok((path, created?)),
        }
        path.set_file_name(format!("{stem}-{number}.json"));
    }
}
