//! An Ethernet cable in memory, with a round trip of 100 ms and 5% loss each way.

use core::task::{Context, Poll, Waker};

use embassy_executor::Spawner;
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_time::{Duration, Instant, Timer};
use fdsync_embassy::math::Rng;
use fdsync_firmware::network::Ethernet;

const DELAY: Duration = Duration::from_millis(50);
const LOST_ONE_IN: u64 = 20;

type Frame = heapless::Vec<u8, 256>;
type Queue<T> = embassy_sync::channel::Channel<CriticalSectionRawMutex, T, 16>;

/// One direction.
struct Wire {
    travelling: Queue<(Instant, Frame)>,
    arrived: Queue<Frame>,
}

static WIRES: [Wire; 2] = [const { Wire { travelling: Queue::new(), arrived: Queue::new() } }; 2];

/// One end. It sends on the wire of its number.
pub(crate) struct Plug(usize);

pub(crate) fn lay(spawner: Spawner) -> [Plug; 2] {
    [0, 1].map(|end| {
        spawner.spawn(carry(&WIRES[end], Rng::new(end as u64)).unwrap());
        Plug(end)
    })
}

#[embassy_executor::task(pool_size = 2)]
async fn carry(wire: &'static Wire, mut rng: Rng) {
    loop {
        let (sent_at, frame) = wire.travelling.receive().await;
        Timer::at(sent_at + DELAY).await;
        if !rng.next_u64().is_multiple_of(LOST_ONE_IN) {
            wire.arrived.send(frame).await;
        }
    }
}

impl Ethernet for Plug {
    fn address(&self) -> [u8; 6] {
        [0x02, 0, 0, 0, 0, self.0 as u8]
    }

    fn receive(&mut self, waker: &Waker, buffer: &mut [u8]) -> Option<usize> {
        let arrival = WIRES[1 - self.0].arrived.poll_receive(&mut Context::from_waker(waker));
        let Poll::Ready(frame) = arrival else { return None };
        buffer[..frame.len()].copy_from_slice(&frame);
        Some(frame.len())
    }

    fn send(&mut self, frame: &[u8]) {
        let sent = Frame::from_slice(frame)
            .is_ok_and(|frame| WIRES[self.0].travelling.try_send((Instant::now(), frame)).is_ok());
        defmt::assert!(sent, "the cable cannot hold this frame");
    }
}
