//! Datagrams on their way between a stream's thread and its user. Both kinds lose their oldest.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::task::{Context, Waker};

use async_tungstenite::tungstenite::Bytes;
use fdsync_core::{Instant, Span, millis};
use smol::channel::{Receiver, Sender, bounded};

use crate::system::{lock, now};

/// A room or a client has said it all again by then, so sending it would only delay newer ones.
const STALE_AFTER: Span = millis(200);
/// Enough for the largest burst of a snapshot's pieces.
const MAX_DEPARTURES: usize = 256;
const MAX_ARRIVALS: usize = 8192;

/// What has come in, over any number of connections.
#[derive(Default)]
pub(super) struct Arrivals(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    datagrams: VecDeque<(SocketAddr, Bytes)>,
    reader: Option<Waker>,
}

impl Arrivals {
    pub(super) fn push(&self, from: SocketAddr, datagram: Bytes) {
        let mut waiting = lock(&self.0);
        if waiting.datagrams.len() == MAX_ARRIVALS {
            waiting.datagrams.pop_front();
        }
        waiting.datagrams.push_back((from, datagram));
        waiting.reader.take().into_iter().for_each(Waker::wake);
    }

    pub(super) fn pop(&self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        let (from, datagram) = lock(&self.0).datagrams.pop_front()?;
        buffer.get_mut(..datagram.len())?.copy_from_slice(&datagram);
        Some((from, datagram.len()))
    }

    pub(super) fn wake_when_ready(&self, task: &mut Context<'_>) {
        let mut waiting = lock(&self.0);
        if waiting.datagrams.is_empty() {
            waiting.reader = Some(task.waker().clone());
        } else {
            task.waker().wake_by_ref();
        }
    }
}

/// The end that takes what is to go out on one connection. Dropping it ends the connection.
pub(super) struct Outbox {
    queue: Sender<(Instant, Bytes)>,
    _alive: Sender<()>,
}

/// The end that gives it up.
pub(super) struct Departures {
    queue: Receiver<(Instant, Bytes)>,
    /// Carries nothing, and closes with the outbox even while the queue is not empty.
    alive: Receiver<()>,
}

pub(super) fn outbox() -> (Outbox, Departures) {
    let ((sender, receiver), (_alive, alive)) = (bounded(MAX_DEPARTURES), bounded(1));
    (Outbox { queue: sender, _alive }, Departures { queue: receiver, alive })
}

impl Outbox {
    pub(super) fn push(&self, datagram: &[u8]) {
        // It fails only once the connection has ended.
        let _ = self.queue.force_send((now(), Bytes::copy_from_slice(datagram)));
    }
}

impl Departures {
    /// The next datagram that is still fresh. Nothing once the outbox is gone and all are taken.
    pub(super) async fn next(&self) -> Option<Bytes> {
        loop {
            let (queued, datagram) = self.queue.recv().await.ok()?;
            if now() - queued < STALE_AFTER {
                return Some(datagram);
            }
        }
    }

    pub(super) async fn abandoned(&self) {
        let _ = self.alive.recv().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_that_was_blocked_sends_only_what_is_fresh() {
        let (outbox, departures) = outbox();
        outbox.push(b"stale");
        std::thread::sleep(STALE_AFTER.into());
        // Dated ahead, so that it is fresh however long this thread waits for a core.
        outbox.queue.try_send((now() + millis(60_000), Bytes::from("fresh"))).unwrap();
        assert_eq!(smol::block_on(departures.next()).unwrap(), "fresh");
    }

    #[test]
    fn a_full_outbox_loses_its_oldest_datagrams() {
        let (outbox, departures) = outbox();
        (0..=MAX_DEPARTURES).for_each(|number| outbox.push(&number.to_le_bytes()));
        assert_eq!(departures.queue.len(), MAX_DEPARTURES);
        assert_eq!(*departures.queue.try_recv().unwrap().1, 1usize.to_le_bytes());
    }
}
