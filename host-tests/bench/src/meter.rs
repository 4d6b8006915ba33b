//! Charges a library for its own work, and not for the game's or the simulated network's.
//!
//! A driver wraps its calls to a library in [`charge`], and what those call back in [`excuse`].
//! The same borders then hold for time, allocations and callgrind's instructions.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;

use crate::heap;

/// The functions on entering and leaving which callgrind starts or stops counting.
pub const TOGGLES: [&str; 2] = ["fdsync_bench::meter::counted*", "fdsync_bench::meter::uncounted*"];

/// Whose work a call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Client,
    Room,
}

/// What the watched role has cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bill {
    pub cpu_time: Duration,
    pub allocations: u64,
    stretches: u32,
}

thread_local! {
    static WATCHED: Cell<Option<Role>> = const { Cell::new(None) };
    /// The clock and the count of allocations when the present charged stretch began.
    static OPENED: Cell<Option<(ThreadTime, u64)>> = const { Cell::new(None) };
    static BILL: Cell<Bill> = Cell::default();
}

/// Runs `work`, and adds up what it charges to `role`.
pub fn watch<R>(role: Role, work: impl FnOnce() -> R) -> (R, Bill) {
    let reading = cost_of_reading_the_clock();
    WATCHED.set(Some(role));
    let result = work();
    WATCHED.set(None);
    let bill = BILL.take();
    (result, Bill { cpu_time: bill.cpu_time.saturating_sub(reading * bill.stretches), ..bill })
}

/// Runs a library's code. Calls must not nest.
pub fn charge<R>(role: Role, work: impl FnOnce() -> R) -> R {
    if WATCHED.get() != Some(role) {
        return work();
    }
    open();
    let result = counted(work);
    close();
    result
}

/// Runs code that is not the library's, wherever it is called from.
pub fn excuse<R>(work: impl FnOnce() -> R) -> R {
    if OPENED.get().is_some() { uncounted(work) } else { work() }
}

/// Runs `work` with callgrind counting, and with no other meter.
#[inline(never)]
pub fn counted<R>(work: impl FnOnce() -> R) -> R {
    let result = work();
    // A tail call would leave this function early.
    black_box(());
    result
}

#[inline(never)]
fn uncounted<R>(work: impl FnOnce() -> R) -> R {
    close();
    let result = work();
    open();
    black_box(());
    result
}

fn open() {
    OPENED.set(Some((ThreadTime::now(), heap::allocations())));
}

fn close() {
    let (since, allocations) = OPENED.take().expect("charges do not nest");
    let (cpu_time, bill) = (since.elapsed(), BILL.get());
    BILL.set(Bill {
        cpu_time: bill.cpu_time + cpu_time,
        allocations: bill.allocations + heap::allocations() - allocations,
        stretches: bill.stretches + 1,
    });
}

/// It takes a system call, which is not small beside a stretch of a microsecond.
fn cost_of_reading_the_clock() -> Duration {
    let mut readings: [Duration; 1001] = std::array::from_fn(|_| ThreadTime::now().elapsed());
    *readings.select_nth_unstable(500).1
}

/// The processor time that `work` takes on this thread.
pub fn time<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let since = ThreadTime::now();
    (work(), since.elapsed())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allocate(times: usize) {
        (0..times).for_each(|_| drop(black_box(Box::new(0))));
    }

    #[test]
    fn only_the_watched_role_pays_and_only_for_its_own_work() {
        let ((), bill) = watch(Role::Client, || {
            allocate(1);
            charge(Role::Room, || allocate(2));
            charge(Role::Client, || {
                allocate(4);
                excuse(|| allocate(8));
                allocate(16);
            });
        });
        assert_eq!(bill.allocations, 4 + 16);
    }
}
