//! A line for each confirmed frame, as `fdsync play --hash-log` writes it.

use fdsync_embassy::FrameId;
use semihosting::fs::File;
use semihosting::io::Write;

use crate::parameters;

pub(crate) struct HashLog {
    file: Option<File>,
    /// Frames still to be logged before the device stops.
    remaining: Option<u32>,
}

impl HashLog {
    /// Writes to `hash-log`: the first frame that this device has, and `frames` more.
    pub(crate) fn from_parameters() -> Self {
        let frames = parameters::optional::<u32>("frames");
        let remaining = frames.map(|frames| frames.saturating_add(1));
        Self { file: parameters::created_file("hash-log"), remaining }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.remaining == Some(0)
    }

    pub(crate) fn add(&mut self, frame: FrameId, hash: u64) {
        if self.is_complete() {
            return;
        }
        self.remaining = self.remaining.map(|count| count - 1);
        let Some(file) = &mut self.file else { return };
        // One write for the line, so that a device that is killed leaves no half of one.
        let line = heapless::format!(32; "{frame} {hash:016x}\n");
        if !line.is_ok_and(|line| file.write_all(line.as_bytes()).is_ok()) {
            defmt::panic!("cannot write the hash log");
        }
    }
}
