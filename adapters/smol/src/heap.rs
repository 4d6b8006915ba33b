//! The core's tables on the heap.

use fdsync_core::{Memory, OutOfMemory};

/// Gives the core its tables as boxes, which are freed with their client or room.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Heap;

impl Memory for Heap {
    type Table<T: 'static> = Box<[T]>;

    fn table<T: 'static>(
        &mut self,
        len: usize,
        fill: impl FnMut() -> T,
    ) -> Result<Box<[T]>, OutOfMemory> {
        Ok(std::iter::repeat_with(fill).take(len).collect())
    }

    fn bytes(&mut self, len: usize) -> Result<Box<[u8]>, OutOfMemory> {
        Ok(vec![0; len].into())
    }
}
