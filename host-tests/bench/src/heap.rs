//! Counts what each thread takes from the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    /// Signed, since a thread may free what another allocated.
    static LIVE: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// It does as little as it can, since its instructions are charged to whoever allocates.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(growth: isize) {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    LIVE.set(LIVE.get() + growth);
    PEAK.set(PEAK.get().max(LIVE.get()));
}

// SAFETY: every request goes to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.set(LIVE.get() - layout.size() as isize);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How often this thread has allocated or resized.
pub fn allocations() -> u64 {
    ALLOCATIONS.get()
}

/// The bytes that dropping `value` frees.
pub fn held_by<T>(value: T) -> usize {
    let before = LIVE.get();
    drop(value);
    (before - LIVE.get()) as usize
}

/// The most bytes that `work` holds at once.
pub fn peak_during<R>(work: impl FnOnce() -> R) -> (R, usize) {
    let before = LIVE.get();
    PEAK.set(before);
    (work(), (PEAK.get() - before) as usize)
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn the_peak_outlasts_what_is_freed() {
        let (kept, peak) = peak_during(|| {
            drop(black_box(vec![1_u8; 5000]));
            black_box(vec![0_u8; 300])
        });
        assert_eq!((peak, held_by(kept)), (5000, 300));
    }
}
