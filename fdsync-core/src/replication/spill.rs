//! Space for the states that are too long for their places in a [history](super::history), which is
//! taken from the heap for the few entities that need it.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::memory::{row, row_mut};
use crate::violation::Full;

pub(super) struct Spill {
    /// Up to the last that has had a long state. Each has `depth` places of equal length, or none.
    rows: Vec<Box<[u8]>>,
    depth: usize,
    /// How many more bytes it may take.
    allowance: usize,
}

impl Spill {
    pub(super) fn new(depth: usize, allowance: usize) -> Self {
        Self { rows: Vec::new(), depth, allowance }
    }

    pub(super) fn get(&self, row_index: u32, place: usize) -> &[u8] {
        let places = self.rows.get(row_index as usize);
        places.map_or(&[], |places| row(places, places.len() / self.depth, place))
    }

    pub(super) fn put(&mut self, row_index: u32, place: usize, bytes: &[u8]) -> Result<(), Full> {
        let (index, depth) = (row_index as usize, self.depth);
        let held = self.rows.get(index).map_or(0, |places| places.len());
        if bytes.len() * depth > held {
            let stride = bytes.len().next_power_of_two();
            let allowance = (self.allowance + held).checked_sub(stride * depth).ok_or(Full)?;
            let mut wider: Box<[u8]> =
                bytemuck::try_zeroed_slice_box(stride * depth).map_err(|()| Full)?;
            for (place, to) in wider.chunks_mut(stride).enumerate() {
                let from = self.get(row_index, place);
                to.get_mut(..from.len()).ok_or(Full)?.copy_from_slice(from);
            }
            self.rows.resize_with(self.rows.len().max(index + 1), Box::default);
            (*self.rows.get_mut(index).ok_or(Full)?, self.allowance) = (wider, allowance);
        }
        let places = self.rows.get_mut(index).ok_or(Full)?;
        let stride = places.len() / depth;
        row_mut(places, stride, place).get_mut(..bytes.len()).ok_or(Full)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Gives back the space of a row.
    pub(super) fn free(&mut self, row_index: u32) {
        self.allowance +=
            self.rows.get_mut(row_index as usize).map_or(0, |it| core::mem::take(it).len());
    }

    /// The first row from `first` on that has space.
    pub(super) fn next_row(&self, first: u32) -> Option<u32> {
        let later = self.rows.get(first as usize..)?;
        later.iter().position(|places| !places.is_empty()).map(|after| first + after as u32)
    }
}
