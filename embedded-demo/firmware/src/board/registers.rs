//! Memory-mapped registers and interrupt lines.

use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;

/// A device's register. Only this board's drivers make one, from an address in its memory map.
#[derive(Clone, Copy)]
pub(super) struct Register(pub(super) usize);

impl Register {
    pub(super) fn read(self) -> u32 {
        // SAFETY: the address is a device's, and no device here can touch memory.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    pub(super) fn write(self, value: u32) {
        // SAFETY: as for `read`.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}

#[derive(Clone, Copy)]
struct Interrupt(u16);

// SAFETY: each number stands for one line, and never changes.
unsafe impl InterruptNumber for Interrupt {
    fn number(self) -> u16 {
        self.0
    }
}

pub(super) fn enable_interrupt(number: u16) {
    // SAFETY: critical sections here mask all interrupts at once, so unmasking one breaks none.
    unsafe { NVIC::unmask(Interrupt(number)) }
}
