//! A queue of events whose size is chosen at run time. When it is full, the oldest gives way.

use crate::memory::{Memory, OutOfMemory};

pub(crate) struct Queue<T: 'static, M: Memory> {
    ring: M::Table<Option<T>>,
    first: usize,
    len: usize,
    missed: u32,
}

impl<T, M: Memory> Queue<T, M> {
    pub(crate) fn new(memory: &mut M, capacity: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { ring: memory.table(capacity, || None)?, first: 0, len: 0, missed: 0 })
    }

    pub(crate) fn push(&mut self, event: T) {
        if self.len == self.ring.len() {
            self.take_first();
            self.note_missed();
        }
        if let Some(place) = self.slot(self.len) {
            *place = Some(event);
            self.len += 1;
        }
    }

    pub(crate) fn note_missed(&mut self) {
        self.missed = self.missed.saturating_add(1);
    }

    /// The oldest event. If some were missed, `missed` first makes one of their count.
    pub(crate) fn pop(&mut self, missed: fn(u32) -> T) -> Option<T> {
        if self.missed > 0 {
            Some(missed(core::mem::take(&mut self.missed)))
        } else {
            self.take_first()
        }
    }

    fn take_first(&mut self) -> Option<T> {
        let event = self.slot(0)?.take()?;
        (self.first, self.len) = ((self.first + 1) % self.ring.len(), self.len - 1);
        Some(event)
    }

    fn slot(&mut self, offset: usize) -> Option<&mut Option<T>> {
        let index = (self.first + offset).checked_rem(self.ring.len())?;
        self.ring.get_mut(index)
    }
}
