//! An executor that sleeps with WFI. The stock one uses WFE, on which QEMU spins.

use core::sync::atomic::{AtomicBool, Ordering::SeqCst};

use embassy_executor::Spawner;
use embassy_executor::raw::Executor;
use static_cell::StaticCell;

static HAS_WORK: AtomicBool = AtomicBool::new(false);

#[unsafe(export_name = "__pender")]
fn wake(_context: *mut ()) {
    HAS_WORK.store(true, SeqCst);
}

/// Starts the clock, and runs the tasks that `spawn` starts.
pub fn run(spawn: impl FnOnce(Spawner)) -> ! {
    static EXECUTOR: StaticCell<Executor> = StaticCell::new();
    let executor = &*EXECUTOR.init(Executor::new(core::ptr::null_mut()));
    super::clock::start();
    spawn(executor.spawner());
    loop {
        // SAFETY: only this loop polls, so no call is nested in another.
        unsafe { executor.poll() };
        // An interrupt ends WFI even while masked, so none can slip in after the check.
        critical_section::with(|_| {
            if !HAS_WORK.swap(false, SeqCst) {
                cortex_m::asm::wfi();
            }
        });
    }
}
