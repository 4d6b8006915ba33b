//! Ctrl-C and `kill`, caught so that a command can say goodbye.

use async_signal::{Signal, Signals};
use smol::future::{block_on, poll_once};
use smol::stream::StreamExt;

use crate::Fallible;

#[cfg(unix)]
const SIGNALS: &[Signal] = &[Signal::Int, Signal::Term];
#[cfg(windows)]
const SIGNALS: &[Signal] = &[Signal::Int];

pub(crate) struct Interrupt {
    signals: Signals,
    has_come: bool,
}

impl Interrupt {
    pub(crate) fn catch() -> Fallible<Self> {
        let signals =
            Signals::new(SIGNALS).map_err(|error| format!("cannot catch signals: {error}"))?;
        Ok(Self { signals, has_come: false })
    }

    pub(crate) async fn wait(&mut self) {
        self.signals.next().await;
        self.has_come = true;
    }

    pub(crate) fn has_come(&mut self) -> bool {
        self.has_come || block_on(poll_once(self.wait())).is_some()
    }
}
