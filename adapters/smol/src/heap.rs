//! The core's tables on the heap.

use std::ops::{Deref, DerefMut};

use fdsync_core::{Memory, OutOfMemory};
use memmap2::MmapMut;

/// Buffers from this size on get pages of their own. An allocator would keep them after their room
/// has closed, and touch all of the next room's to clear it, though most is never used.
const OWN_PAGES: usize = 32 << 10;

/// Gives the core its tables from the heap. They are freed with their client or room.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Heap;

/// A table from the [`Heap`].
pub struct Table<T>(Storage<T>);

enum Storage<T> {
    Boxed(Box<[T]>),
    /// Only ever of bytes. The functions show the compiler that, with no unsafe cast.
    Mapped {
        pages: MmapMut,
        read: fn(&[u8]) -> &[T],
        write: fn(&mut [u8]) -> &mut [T],
    },
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Boxed(values) => values,
            Storage::Mapped { pages, read, .. } => read(pages),
        }
    }
}

impl<T> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Storage::Boxed(values) => values,
            Storage::Mapped { pages, write, .. } => write(pages),
        }
    }
}

impl Memory for Heap {
    type Table<T: 'static> = Table<T>;

    fn table<T: 'static>(
        &mut self,
        len: usize,
        fill: impl FnMut() -> T,
    ) -> Result<Table<T>, OutOfMemory> {
        Ok(Table(Storage::Boxed(std::iter::repeat_with(fill).take(len).collect())))
    }

    fn bytes(&mut self, len: usize) -> Result<Table<u8>, OutOfMemory> {
        if len < OWN_PAGES {
            return self.table(len, || 0);
        }
        let pages = MmapMut::map_anon(len).map_err(|_| OutOfMemory)?;
        Ok(Table(Storage::Mapped { pages, read: |bytes| bytes, write: |bytes| bytes }))
    }
}
