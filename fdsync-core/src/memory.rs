//! Where the big tables live. The core asks for them while it is set up, and later only of a heap,
//! for a state or an entity that has outgrown them.

use core::ops::DerefMut;

/// A source of tables: the heap on a desktop, a `static` on a microcontroller.
///
/// The feature `alloc` gives `Heap`, and `fdsync-embassy` has one for a `static`, so a game does not
/// implement this.
pub trait Memory: 'static {
    /// A table that was handed out, such as `Box<[T]>` or `&'static mut [T]`.
    type Table<T: 'static>: DerefMut<Target = [T]>;

    /// Hands out `len` values, made one at a time by `fill`.
    fn table<T: 'static>(
        &mut self,
        len: usize,
        fill: impl FnMut() -> T,
    ) -> Result<Self::Table<T>, OutOfMemory>;

    /// Hands out `len` zeros. A heap can do that without touching the pages.
    fn bytes(&mut self, len: usize) -> Result<Self::Table<u8>, OutOfMemory> {
        self.table(len, || 0)
    }

    /// Where larger tables can be had after set-up. By default nowhere, so nothing grows.
    #[inline(always)]
    fn growing() -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

/// A [`Memory`] had no room for a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the memory handed over is too small for these limits")]
pub struct OutOfMemory;

/// Adds up the bytes that it is asked for, and hands out empty tables.
pub(crate) struct Tally(pub(crate) usize);

impl Memory for Tally {
    type Table<T: 'static> = &'static mut [T];

    fn table<T: 'static>(
        &mut self,
        len: usize,
        _: impl FnMut() -> T,
    ) -> Result<Self::Table<T>, OutOfMemory> {
        self.0 = self.0.saturating_add(len.saturating_mul(size_of::<T>()));
        Ok(&mut [])
    }
}

/// Row `index` of a table whose rows are `width` long; empty if there is no such row.
pub(crate) fn row<T>(table: &[T], width: usize, index: usize) -> &[T] {
    let start = index * width;
    table.get(start..start + width).unwrap_or_default()
}

/// As [`row`], to write.
pub(crate) fn row_mut<T>(table: &mut [T], width: usize, index: usize) -> &mut [T] {
    let start = index * width;
    table.get_mut(start..start + width).unwrap_or_default()
}
