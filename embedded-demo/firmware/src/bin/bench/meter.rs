//! Adds up the time that a future runs for. With `-icount shift=0` an instruction takes 1 ns.

use core::future::poll_fn;
use core::pin::pin;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use fdsync_firmware::board::clock::{TICKS_PER_MICRO, ticks};

const INSTRUCTIONS_PER_TICK: u64 = 1000 / TICKS_PER_MICRO as u64;

/// The guest's game loop: the core, the adapter, and their calls of the clock and the socket.
pub(crate) static LIBRARY: Meter = Meter::new();
/// The guest's embassy-net.
pub(crate) static NETWORK: Meter = Meter::new();

pub(crate) struct Meter {
    ticks: AtomicU32,
    is_counting: AtomicBool,
}

impl Meter {
    const fn new() -> Self {
        Self { ticks: AtomicU32::new(0), is_counting: AtomicBool::new(false) }
    }

    pub(crate) async fn count<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        poll_fn(|context| {
            self.is_counting.store(true, Relaxed);
            let (poll, spent) = timed(|| future.as_mut().poll(context));
            self.is_counting.store(false, Relaxed);
            self.ticks.fetch_add(spent, Relaxed);
            poll
        })
        .await
    }

    /// Leaves `work` out of the count.
    pub(crate) fn except<T>(&self, work: impl FnOnce() -> T) -> T {
        let (result, spent) = timed(work);
        if self.is_counting.load(Relaxed) {
            self.ticks.fetch_sub(spent, Relaxed);
        }
        result
    }

    pub(crate) fn take_instructions(&self) -> u64 {
        u64::from(self.ticks.swap(0, Relaxed)) * INSTRUCTIONS_PER_TICK
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, u32) {
    let start = ticks();
    // Keeps the compiler from moving the work out from between the readings.
    let result = core::hint::black_box(core::hint::black_box(work)());
    (result, ticks().wrapping_sub(start))
}
