//! The [`Memory`] of a machine that has an allocator.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use core::ops::{Deref, DerefMut};

use crate::memory::{Memory, OutOfMemory};

/// Buffers from this size on get pages of their own. An allocator would keep them after their room
/// has closed, and touch all of the next room's to clear it, though most is never used.
#[cfg(feature = "mmap")]
const OWN_PAGES: usize = 32 << 10;

/// Gives the core its tables from the heap. They are freed with their client or room.
///
/// A table that the allocator refuses is [`OutOfMemory`], and does not abort the program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap;

/// A table from the [`Heap`].
pub struct HeapTable<T>(Backing<T>);

enum Backing<T> {
    Boxed(Box<[T]>),
    /// Only ever of bytes. The functions show the compiler that, with no unsafe cast.
    #[cfg(feature = "mmap")]
    Mapped {
        pages: memmap2::MmapMut,
        read: fn(&[u8]) -> &[T],
        write: fn(&mut [u8]) -> &mut [T],
    },
}

impl Memory for Heap {
    type Table<T: 'static> = HeapTable<T>;

    fn table<T: 'static>(
        &mut self,
        len: usize,
        fill: impl FnMut() -> T,
    ) -> Result<HeapTable<T>, OutOfMemory> {
        let mut values = Vec::new();
        values.try_reserve_exact(len).map_err(|_| OutOfMemory)?;
        values.resize_with(len, fill);
        Ok(HeapTable(Backing::Boxed(values.into())))
    }

    fn bytes(&mut self, len: usize) -> Result<HeapTable<u8>, OutOfMemory> {
        #[cfg(feature = "mmap")]
        if len >= OWN_PAGES {
            let pages = memmap2::MmapMut::map_anon(len).map_err(|_| OutOfMemory)?;
            return Ok(HeapTable(Backing::Mapped { pages, read: |it| it, write: |it| it }));
        }
        let zeros = bytemuck::try_zeroed_slice_box(len).map_err(|()| OutOfMemory)?;
        Ok(HeapTable(Backing::Boxed(zeros)))
    }

    fn growing() -> Option<Self> {
        Some(Self)
    }
}

impl<T> Deref for HeapTable<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Backing::Boxed(values) => values,
            #[cfg(feature = "mmap")]
            Backing::Mapped { pages, read, .. } => read(pages),
        }
    }
}

impl<T> DerefMut for HeapTable<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Backing::Boxed(values) => values,
            #[cfg(feature = "mmap")]
            Backing::Mapped { pages, write, .. } => write(pages),
        }
    }
}

impl<T> fmt::Debug for HeapTable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HeapTable").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_of_any_size_begin_as_zeros_and_keep_what_is_written() {
        for len in [0, 1, (32 << 10) - 1, 32 << 10, 1 << 20] {
            let mut bytes = Heap.bytes(len).unwrap();
            assert_eq!(*bytes, vec![0; len]);
            bytes.fill(7);
            assert_eq!(*bytes, vec![7; len]);
        }
    }

    #[test]
    fn a_table_that_no_machine_could_hold_is_refused() {
        assert_eq!(Heap.bytes(usize::MAX).err(), Some(OutOfMemory));
        assert_eq!(Heap.table(usize::MAX / 2, || 0u64).err(), Some(OutOfMemory));
    }
}
