//! Entry points, and an allocator for the lab's tables, where there is no operating system.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::{Cell, UnsafeCell};
use core::mem::MaybeUninit;

const HEAP_BYTES: usize = 14 << 20;

fn run() -> ! {
    crate::main();
    semihosting::process::exit(0)
}

#[cfg(target_arch = "arm")]
mod cortex_m {
    #[cortex_m_rt::entry]
    fn reset() -> ! {
        super::run()
    }

    /// The default handler would spin until the script's time limit.
    #[cortex_m_rt::exception]
    unsafe fn HardFault(registers: &cortex_m_rt::ExceptionFrame) -> ! {
        panic!("hard fault: {registers:?}")
    }
}

/// QEMU's user mode loads the image and gives it a stack.
#[cfg(target_arch = "riscv32")]
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    run()
}

/// Never frees: a few matches take their tables once each.
struct Bump {
    bytes: UnsafeCell<MaybeUninit<[u8; HEAP_BYTES]>>,
    used: Cell<usize>,
}

#[global_allocator]
static HEAP: Bump = Bump { bytes: UnsafeCell::new(MaybeUninit::zeroed()), used: Cell::new(0) };

// SAFETY: the probe has one thread and enables no interrupt.
unsafe impl Sync for Bump {}

// SAFETY: each block is aligned, lies within `bytes` and starts after all earlier ones.
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let base = self.bytes.get().cast::<u8>();
        let start = (base.addr() + self.used.get()).next_multiple_of(layout.align()) - base.addr();
        if start.saturating_add(layout.size()) > HEAP_BYTES {
            return core::ptr::null_mut();
        }
        self.used.set(start + layout.size());
        base.wrapping_add(start)
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}
