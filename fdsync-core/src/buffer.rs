//! Bytes that grow with what they must hold, where the memory allows that.

use core::ops::{Deref, DerefMut};

use crate::memory::{Memory, OutOfMemory};
use crate::violation::Full;

/// How long a buffer is at set-up, and how long it may become.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferSize {
    pub(crate) first: usize,
    pub(crate) most: usize,
}

impl BufferSize {
    pub(crate) const fn exactly(len: usize) -> Self {
        Self { first: len, most: len }
    }

    pub(crate) fn map(self, change: impl Fn(usize) -> usize) -> Self {
        Self { first: change(self.first), most: change(self.most) }
    }
}

pub(crate) struct Buffer<M: Memory> {
    bytes: M::Table<u8>,
    most: usize,
}

impl<M: Memory> Buffer<M> {
    pub(crate) fn new(memory: &mut M, size: BufferSize) -> Result<Self, OutOfMemory> {
        Ok(Self { bytes: memory.bytes(size.first)?, most: size.most })
    }

    /// Its first `len` bytes. If it must grow for that, it keeps what it holds.
    #[inline]
    pub(crate) fn reserve(&mut self, len: usize) -> Result<&mut [u8], Full> {
        if let Some(mut memory) = M::growing()
            && (self.bytes.len() + 1..=self.most).contains(&len)
        {
            let longer = len.max(self.bytes.len() * 2).min(self.most);
            let mut longer = memory.bytes(longer).map_err(|OutOfMemory| Full)?;
            longer.get_mut(..self.bytes.len()).ok_or(Full)?.copy_from_slice(&self.bytes);
            self.bytes = longer;
        }
        self.bytes.get_mut(..len).ok_or(Full)
    }

    /// Runs `write`, and again on more bytes for as long as it fails with `full` and there are more.
    #[inline]
    pub(crate) fn fill<T, E: PartialEq>(
        &mut self,
        full: E,
        mut write: impl FnMut(&mut [u8]) -> Result<T, E>,
    ) -> Result<T, E> {
        loop {
            let written = write(&mut self.bytes);
            let may_grow = M::growing().is_some() && written.as_ref().is_err_and(|it| *it == full);
            if !may_grow || self.reserve(self.bytes.len() + 1).is_err() {
                return written;
            }
        }
    }

    /// Gives back what it has grown by beyond `len`, and forgets what it holds if that is any.
    pub(crate) fn shrink_to(&mut self, len: usize) {
        let memory = M::growing().filter(|_| self.bytes.len() > len);
        if let Some(Ok(shorter)) = memory.map(|mut memory| memory.bytes(len)) {
            self.bytes = shorter;
        }
    }
}

impl<M: Memory> Deref for Buffer<M> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl<M: Memory> DerefMut for Buffer<M> {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Heap;

    fn buffer() -> Buffer<Heap> {
        Buffer::new(&mut Heap, BufferSize { first: 2, most: 100 }).unwrap()
    }

    #[test]
    fn it_grows_up_to_its_limit_and_keeps_what_it_holds() {
        let mut buffer = buffer();
        buffer.copy_from_slice(&[7, 8]);
        assert_eq!(buffer.reserve(3).unwrap(), [7, 8, 0]);
        assert!(buffer.reserve(100).is_ok() && buffer.reserve(101).is_err());
    }

    #[test]
    fn only_a_write_that_lacks_space_is_tried_on_more() {
        let needs =
            |len| move |it: &mut [u8]| if it.len() < len { Err("full") } else { Ok(it.len()) };
        assert_eq!(buffer().fill("full", needs(9)), Ok(16));
        assert_eq!(buffer().fill("full", needs(101)), Err("full"));
        assert_eq!(buffer().fill("other", needs(9)), Err("full"));
    }
}
