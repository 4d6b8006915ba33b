//! A block of bytes for each slot, all in one table.
//!
//! A block that changes size moves to the end. When the end is reached, the blocks slide together
//! over the holes, so what is freed can always be used again.

use core::ops::Range;

use crate::memory::{Memory, OutOfMemory};

/// Before each block: its slot and its length.
pub(super) const HEADER: usize = 8;
const HOLE: u32 = u32::MAX;

pub(super) struct Arena<M: Memory> {
    bytes: M::Table<u8>,
    /// Where each slot's block begins, after its header; zero if it has none.
    starts: M::Table<u32>,
    end: usize,
    /// The bytes in blocks and their headers.
    used: usize,
}

impl<M: Memory> Arena<M> {
    pub(super) fn new(memory: &mut M, len: usize, slots: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { bytes: memory.bytes(len)?, starts: memory.table(slots, || 0)?, end: 0, used: 0 })
    }

    pub(super) fn clear(&mut self) {
        self.starts.fill(0);
        (self.end, self.used) = (0, 0);
    }

    pub(super) fn used(&self) -> usize {
        self.used
    }

    #[inline]
    pub(super) fn get(&self, slot: u32) -> Option<&[u8]> {
        self.bytes.get(self.block(slot)?)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, slot: u32) -> Option<&mut [u8]> {
        let block = self.block(slot)?;
        self.bytes.get_mut(block)
    }

    /// Gives a slot that has no block one of `len` bytes, to fill.
    pub(super) fn insert(&mut self, slot: u32, len: usize) -> Option<&mut [u8]> {
        self.starts.get(slot as usize).filter(|_| self.used + HEADER + len <= self.bytes.len())?;
        if self.end + HEADER + len > self.bytes.len() {
            self.compact();
        }
        self.used += HEADER + len;
        self.place_last(slot, self.end + HEADER, len)
    }

    pub(super) fn remove(&mut self, slot: u32) -> Option<()> {
        let block = self.block(slot)?;
        self.used -= HEADER + block.len();
        *self.starts.get_mut(slot as usize)? = 0;
        self.set_header(block.start, HOLE, block.len())
    }

    /// Makes `part` of a block `len` bytes long, and returns those to fill.
    #[inline]
    pub(super) fn splice(
        &mut self,
        slot: u32,
        part: Range<usize>,
        len: usize,
    ) -> Option<&mut [u8]> {
        if len != part.len() {
            self.resize(slot, part.clone(), len)?;
        }
        self.get_mut(slot)?.get_mut(part.start..part.start + len)
    }

    fn resize(&mut self, slot: u32, part: Range<usize>, len: usize) -> Option<()> {
        let old_len = self.block(slot).map(|block| block.len()).filter(|&old| part.end <= old)?;
        let new_len = old_len - part.len() + len;
        let used = Some(self.used - old_len + new_len).filter(|&used| used <= self.bytes.len())?;
        let start = self.move_to_end(slot, new_len.max(old_len))?;
        self.bytes.copy_within(start + part.end..start + old_len, start + part.start + len);
        self.used = used;
        self.place_last(slot, start, new_len).map(drop)
    }

    /// Returns where the block then begins, with `space` bytes from there to the table's end.
    fn move_to_end(&mut self, slot: u32, space: usize) -> Option<usize> {
        let block = self.block(slot)?;
        if block.end == self.end && block.start + space <= self.bytes.len() {
            return Some(block.start);
        }
        let start = self.end + HEADER;
        if start + space <= self.bytes.len() {
            self.bytes.copy_within(block.clone(), start);
            return self.set_header(block.start, HOLE, block.len()).map(|()| start);
        }
        self.bytes.get_mut(block.start - HEADER..self.end)?.rotate_left(HEADER + block.len());
        self.compact();
        Some(self.block(slot)?.start)
    }

    fn place_last(&mut self, slot: u32, start: usize, len: usize) -> Option<&mut [u8]> {
        self.set_header(start, slot, len)?;
        (*self.starts.get_mut(slot as usize)?, self.end) = (start as u32, start + len);
        self.bytes.get_mut(start..self.end)
    }

    fn compact(&mut self) {
        let (mut from, mut to) = (0, 0);
        while let Some((slot, len)) = self.header(from + HEADER).filter(|_| from < self.end) {
            if let Some(start) = self.starts.get_mut(slot as usize) {
                self.bytes.copy_within(from..from + HEADER + len, to);
                *start = (to + HEADER) as u32;
                to += HEADER + len;
            }
            from += HEADER + len;
        }
        self.end = to;
    }

    #[inline]
    fn block(&self, slot: u32) -> Option<Range<usize>> {
        let start = *self.starts.get(slot as usize)? as usize;
        Some(start..start + self.header(start)?.1)
    }

    #[inline]
    fn header(&self, start: usize) -> Option<(u32, usize)> {
        let header = u64::from_le_bytes(*self.bytes.get(..start)?.last_chunk()?);
        Some((header as u32, (header >> 32) as usize))
    }

    fn set_header(&mut self, start: usize, slot: u32, len: usize) -> Option<()> {
        let header = u64::from(slot) | (len as u64) << 32;
        *self.bytes.get_mut(..start)?.last_chunk_mut()? = header.to_le_bytes();
        Some(())
    }
}
