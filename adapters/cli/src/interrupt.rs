//! Ctrl-C and `kill`, caught so that a command can say goodbye.

use async_signal::{Signal, Signals};
use smol::future::{block_on, poll_once};
use smol::stream::StreamExt;

use crate::Fallible;

#[cfg(unix)]
const SIGNALS: &[Signal] = &[Signal::Int, Signal::Term];
#[cfg(windows)]
const SIGNALS: &[Signal] = &[Signal::Int];

pub(crate) struct Interrupt(Signals);

impl Interrupt {
    pub(crate) fn catch() -> Fallible<Self> {
        Ok(Self(Signals::new(SIGNALS).map_err(|error| format!("cannot catch signals: {error}"))?))
    }

    pub(crate) async fn wait(&mut self) {
        self.0.next().await;
    }

    pub(crate) fn has_come(&mut self) -> bool {
        block_on(poll_once(self.wait())).is_some()
    }
}
