//! Tables cut from one `static`, front to back, and never given back.

use core::fmt;
use core::mem::MaybeUninit;

use fdsync_core::{Memory, OutOfMemory};
use static_cell::ConstStaticCell;

use crate::log::log;

/// `BYTES` of RAM for sessions, hosts and links. Declare it as a `static`, start generously, and
/// trim it to what [`StaticMemory::used`] reports.
pub struct Storage<const BYTES: usize>(ConstStaticCell<[MaybeUninit<u8>; BYTES]>);

impl<const BYTES: usize> Storage<BYTES> {
    /// Storage that takes no flash.
    #[expect(clippy::new_without_default, reason = "it is of use only as a static")]
    pub const fn new() -> Self {
        Self(ConstStaticCell::new([MaybeUninit::uninit(); BYTES]))
    }

    /// The memory, the first time that this is called.
    pub fn take(&'static self) -> Option<StaticMemory> {
        Some(StaticMemory::new(self.0.try_take()?))
    }
}

/// The [`Memory`] of a [`Storage`]. What it has handed out stays taken, and is never dropped.
pub struct StaticMemory {
    free: &'static mut [MaybeUninit<u8>],
    capacity: usize,
}

impl StaticMemory {
    /// Hands out bytes from elsewhere, such as an external RAM.
    pub fn new(bytes: &'static mut [MaybeUninit<u8>]) -> Self {
        Self { capacity: bytes.len(), free: bytes }
    }

    /// How many bytes have been handed out, padding included.
    pub fn used(&self) -> usize {
        self.capacity - self.free.len()
    }

    /// Keeps a value here, so that the task which uses it holds only a reference.
    pub(crate) fn keep<T>(&mut self, value: T) -> Result<&'static mut T, OutOfMemory> {
        Ok(self.reserve(1)?[0].write(value))
    }

    #[expect(unsafe_code)]
    fn reserve<T>(&mut self, len: usize) -> Result<&'static mut [MaybeUninit<T>], OutOfMemory> {
        let bytes = self.cut(size_of::<T>().saturating_mul(len), align_of::<T>())?;
        // SAFETY: `cut` gives the only reference, for ever, to bytes that are aligned for `T` and
        // as long as `len` of them. Any bytes are a valid `MaybeUninit<T>`.
        Ok(unsafe { core::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), len) })
    }

    fn cut(
        &mut self,
        size: usize,
        align: usize,
    ) -> Result<&'static mut [MaybeUninit<u8>], OutOfMemory> {
        let padding = self.free.as_ptr().addr().wrapping_neg() % align;
        let Some(padded) = self.free.split_off_mut(..size.saturating_add(padding)) else {
            log!(
                error,
                "no room for {} bytes: {} of {} are used",
                size,
                self.used(),
                self.capacity
            );
            return Err(OutOfMemory);
        };
        Ok(&mut padded[padding..])
    }
}

impl Memory for StaticMemory {
    type Table<T: 'static> = &'static mut [T];

    #[expect(unsafe_code)]
    fn table<T: 'static>(
        &mut self,
        len: usize,
        mut fill: impl FnMut() -> T,
    ) -> Result<&'static mut [T], OutOfMemory> {
        let table = self.reserve(len)?;
        for slot in table.iter_mut() {
            slot.write(fill());
        }
        // SAFETY: every slot has just been written.
        Ok(unsafe { table.assume_init_mut() })
    }
}

impl<const BYTES: usize> fmt::Debug for Storage<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage").field("bytes", &BYTES).finish_non_exhaustive()
    }
}

impl fmt::Debug for StaticMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StaticMemory")
            .field("used", &self.used())
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
