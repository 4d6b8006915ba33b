//! The fuzz [`targets`], as plain functions that a test can call too.

mod games;
mod parts;
mod recordings;
pub mod targets;

use std::alloc::System;

/// No input may make a target hold more than this. The fuzzer's own `-malloc_limit_mb` does nothing
/// without a sanitizer, which takes a nightly compiler.
#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, 8 << 20);

#[test]
fn the_heap_is_limited() {
    assert!(std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(9 << 20).is_err());
}
