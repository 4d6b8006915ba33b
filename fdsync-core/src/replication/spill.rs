//! Space for the states that are too long for their places in a [history](super::history), which is
//! taken from a heap for the few entities that need it.

use crate::memory::{Memory, OutOfMemory, row, row_mut};
use crate::violation::Full;

/// A [`Spill`] to read, whatever its memory.
pub(super) trait Spilled {
    fn get(&self, row_index: u32, place: usize) -> &[u8];
}

pub(super) struct Spill<M: Memory> {
    /// Nothing until a state needs it. Each row has `depth` places of equal length.
    rows: Option<M::Table<Option<M::Table<u8>>>>,
    row_count: usize,
    depth: usize,
    /// How many more bytes it may take.
    allowance: usize,
}

impl<M: Memory> Spill<M> {
    pub(super) fn new(row_count: usize, depth: usize, allowance: usize) -> Self {
        Self { rows: None, row_count, depth, allowance }
    }

    pub(super) fn put(&mut self, row_index: u32, place: usize, bytes: &[u8]) -> Result<(), Full> {
        let (mut memory, depth) = (M::growing().ok_or(Full)?, self.depth);
        let rows = match &mut self.rows {
            Some(rows) => rows,
            none => none.insert(memory.table(self.row_count, || None).map_err(|OutOfMemory| Full)?),
        };
        let places = rows.get_mut(row_index as usize).ok_or(Full)?;
        let old = places.as_deref().unwrap_or_default();
        if bytes.len() * depth > old.len() {
            let stride = bytes.len().next_power_of_two();
            let allowance = (self.allowance + old.len()).checked_sub(stride * depth).ok_or(Full)?;
            let mut wider = memory.bytes(stride * depth).map_err(|OutOfMemory| Full)?;
            for (to, from) in wider.chunks_mut(stride).zip(old.chunks((old.len() / depth).max(1))) {
                to.get_mut(..from.len()).ok_or(Full)?.copy_from_slice(from);
            }
            (*places, self.allowance) = (Some(wider), allowance);
        }
        let places = places.as_deref_mut().unwrap_or_default();
        let place = row_mut(places, places.len() / depth, place);
        place.get_mut(..bytes.len()).ok_or(Full)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Gives back the space of a row.
    pub(super) fn free(&mut self, row_index: u32) {
        let places = self.rows.as_mut().and_then(|rows| rows.get_mut(row_index as usize)?.take());
        self.allowance += places.map_or(0, |places| places.len());
    }

    /// The first row from `first` on that has space.
    pub(super) fn next_row(&self, first: u32) -> Option<u32> {
        let later = self.rows.as_ref()?.get(first as usize..)?;
        later.iter().position(Option::is_some).map(|after| first + after as u32)
    }
}

impl<M: Memory> Spilled for Spill<M> {
    fn get(&self, row_index: u32, place: usize) -> &[u8] {
        let places = self.rows.as_ref().and_then(|rows| rows.get(row_index as usize)?.as_deref());
        places.map_or(&[], |places| row(places, places.len() / self.depth, place))
    }
}
