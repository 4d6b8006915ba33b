//! embassy's time from two CMSDK timers: one runs free, and one is the alarm. SysTick would lose
//! ticks whenever the desktop is busy.

use core::cell::{Cell, RefCell};
use core::task::Waker;

use critical_section::Mutex;
use embassy_time_driver::Driver;
use embassy_time_queue_utils::Queue;

use super::registers::{Register, enable_interrupt};

/// How fast [`ticks`] counts.
pub const TICKS_PER_MICRO: u32 = 25;
pub(super) const ALARM_INTERRUPT: u16 = 9;
/// The counter wraps after 171 s, and must be read more often than that.
const LONGEST_SLEEP_MICROS: u64 = 1_000_000;

const COUNTER: Timer = Timer::at(0x4000_0000);
const ALARM: Timer = Timer::at(0x4000_1000);
const ENABLE: u32 = 1;
const ENABLE_INTERRUPT: u32 = 1 << 3;

/// It counts down.
struct Timer {
    control: Register,
    value: Register,
    reload: Register,
    clear_interrupt: Register,
}

impl Timer {
    const fn at(base: usize) -> Self {
        Self {
            control: Register(base),
            value: Register(base + 4),
            reload: Register(base + 8),
            clear_interrupt: Register(base + 12),
        }
    }
}

struct Clock {
    /// The time at the last reading.
    micros: Mutex<Cell<u64>>,
    sleepers: Mutex<RefCell<Queue>>,
}

embassy_time_driver::time_driver_impl!(static CLOCK: Clock = Clock {
    micros: Mutex::new(Cell::new(0)),
    sleepers: Mutex::new(RefCell::new(Queue::new())),
});

/// The counter, which wraps.
pub fn ticks() -> u32 {
    !COUNTER.value.read()
}

pub(super) fn start() {
    COUNTER.reload.write(u32::MAX);
    COUNTER.control.write(ENABLE);
    ALARM.reload.write(u32::MAX);
    on_interrupt();
    enable_interrupt(ALARM_INTERRUPT);
}

pub(super) extern "C" fn on_interrupt() {
    critical_section::with(|section| set_alarm(&mut CLOCK.sleepers.borrow_ref_mut(section)));
}

/// Wakes the sleepers whose time has come, and sets the alarm for the next.
fn set_alarm(sleepers: &mut Queue) {
    let now = CLOCK.now();
    let micros = (sleepers.next_expiration(now) - now).min(LONGEST_SLEEP_MICROS);
    ALARM.control.write(0);
    ALARM.clear_interrupt.write(1);
    ALARM.value.write(micros as u32 * TICKS_PER_MICRO);
    ALARM.control.write(ENABLE | ENABLE_INTERRUPT);
}

impl Driver for Clock {
    fn now(&self) -> u64 {
        critical_section::with(|section| {
            let micros = self.micros.borrow(section);
            // Only the ticks since then are divided, since the processor divides 32 bits at most.
            let counted = (micros.get() as u32).wrapping_mul(TICKS_PER_MICRO);
            micros.update(|last| last + u64::from(ticks().wrapping_sub(counted) / TICKS_PER_MICRO));
            micros.get()
        })
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        critical_section::with(|section| {
            let sleepers = &mut *self.sleepers.borrow_ref_mut(section);
            if sleepers.schedule_wake(at, waker) {
                set_alarm(sleepers);
            }
        });
    }
}
