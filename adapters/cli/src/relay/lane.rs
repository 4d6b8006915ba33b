//! One direction of one client's link: holds each datagram until its time.

use std::collections::BTreeMap;

use fdsync_lab::Impairment;
use fdsync_smol::{Instant, now};
use smol::Timer;
use smol::future::{or, yield_now};

/// More are lost, as in a router's queue.
const MAX_IN_FLIGHT: usize = 4096;

enum Wake {
    Due,
    Received(Option<Vec<u8>>),
}

/// Runs until `receive` gives nothing. Its future must be safe to drop.
pub(super) async fn carry(
    mut impairment: Impairment,
    mut receive: impl AsyncFnMut() -> Option<Vec<u8>>,
    send: impl Fn(&[u8]),
) {
    // The serial number keeps datagrams that are due together in order.
    let mut in_flight = BTreeMap::<(Instant, u64), Vec<u8>>::new();
    let mut serials = 0..;
    loop {
        while let Some(first) = in_flight.first_entry().filter(|first| first.key().0 <= now()) {
            send(&first.remove());
        }
        let next = in_flight.first_key_value().map(|(&(due, _), _)| due - now());
        let due = async {
            next.map_or_else(Timer::never, |wait| Timer::after(wait.into())).await;
            Wake::Due
        };
        match or(async { Wake::Received(receive().await) }, due).await {
            Wake::Received(Some(datagram)) if in_flight.len() < MAX_IN_FLIGHT => {
                let arrivals = impairment.send(now(), datagram.len()).zip(&mut serials);
                in_flight.extend(arrivals.map(|place| (place, datagram.clone())));
            }
            Wake::Received(Some(_)) | Wake::Due => {}
            Wake::Received(None) => return,
        }
        // A flood on one lane must not hold up the others.
        yield_now().await;
    }
}
