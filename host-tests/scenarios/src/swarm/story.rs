//! What a seed has picked so far, which is printed if the seed fails.

use std::fmt::Display;

use fdsync_core::Instant;

#[derive(Default)]
pub(super) struct Story(Vec<String>);

impl Story {
    pub(super) fn tell(&mut self, now: Instant, line: impl Display) {
        let line = format!("{:>7} ms: {line}", now.as_micros() / 1_000);
        tracing::trace!("{line}");
        self.0.push(line);
    }
}

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.join("\n"));
        }
    }
}
