//! Without a heap, a state that is too long for its place in a history has no other.

use crate::violation::Full;

pub(super) struct Spill;

impl Spill {
    pub(super) fn new(_depth: usize, _allowance: usize) -> Self {
        Self
    }

    pub(super) fn get(&self, _row: u32, _place: usize) -> &[u8] {
        &[]
    }

    pub(super) fn put(&mut self, _row: u32, _place: usize, _bytes: &[u8]) -> Result<(), Full> {
        Err(Full)
    }

    pub(super) fn free(&mut self, _row: u32) {}

    pub(super) fn next_row(&self, _first: u32) -> Option<u32> {
        None
    }
}
