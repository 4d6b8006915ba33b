//! The encoded states of each entity at its last few updates.

use super::spill::Spill;
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory, row, row_mut};
use crate::violation::Full;
use crate::wire::Reader;
use crate::wire::entity::{Flags, MAX_LARGE_ENTITY};

/// Before a state: its frame plus one, its flags and its length.
const HEADER: usize = 7;

#[derive(Clone, Copy)]
pub(crate) struct EntityState<'a> {
    pub(crate) frame: FrameId,
    pub(crate) flags: Flags,
    pub(crate) bytes: &'a [u8],
}

#[derive(Clone, Copy)]
struct HistoryLayout {
    depth: usize,
    stride: usize,
    /// The frames from one update to the next.
    interval: u32,
    /// No row from here on has been written.
    end: u32,
}

impl HistoryLayout {
    /// A frame between two updates has the place of the next one, until that takes it over.
    fn place(&self, frame: FrameId) -> usize {
        frame.0.div_ceil(self.interval) as usize % self.depth
    }

    fn index(&self, row: u32, place: usize) -> usize {
        row as usize * self.depth + place
    }
}

pub(super) struct EntityHistory<M: Memory> {
    bytes: M::Table<u8>,
    spill: Spill,
    layout: HistoryLayout,
}

/// A history to read, whatever its memory.
#[derive(Clone, Copy)]
pub(crate) struct HistoryRef<'a> {
    bytes: &'a [u8],
    spill: &'a Spill,
    layout: HistoryLayout,
}

impl<M: Memory> EntityHistory<M> {
    /// States above `max_len` may take `allowance` bytes in all, if the memory can grow.
    pub(super) fn new(
        memory: &mut M,
        rows: usize,
        depth: usize,
        (max_len, allowance): (usize, usize),
    ) -> Result<Self, OutOfMemory> {
        let layout = HistoryLayout { depth, stride: HEADER + max_len, interval: 1, end: 0 };
        let len = rows.checked_mul(depth * layout.stride).ok_or(OutOfMemory)?;
        Ok(Self {
            bytes: memory.bytes(len)?,
            spill: Spill::new(depth, M::growing().map_or(0, |_| allowance)),
            layout,
        })
    }

    pub(super) fn clear(&mut self, interval: u32) {
        (0..self.layout.end).for_each(|row| self.clear_row(row));
        (self.layout.end, self.layout.interval) = (0, interval.max(1));
    }

    pub(super) fn clear_row(&mut self, row: u32) {
        row_mut(&mut self.bytes, self.layout.depth * self.layout.stride, row as usize).fill(0);
        self.spill.free(row);
    }

    pub(super) fn has_spill(&self, row: u32) -> bool {
        !self.spill.get(row, 0).is_empty()
    }

    /// Gives back the space of the entities that have not been long since `frame`.
    pub(super) fn free_spill_before(&mut self, frame: FrameId) {
        let mut first = 0;
        while let Some(row) = self.spill.next_row(first) {
            let is_long = |state: &EntityState| HEADER + state.bytes.len() > self.layout.stride;
            if self.by_ref().all(row).filter(is_long).all(|state| state.frame < frame) {
                self.spill.free(row);
                let stride = self.layout.stride;
                for slot in row_mut(&mut self.bytes, self.layout.depth * stride, row as usize)
                    .chunks_mut(stride)
                {
                    if let [_, _, _, _, _, e, f, body @ ..] = slot
                        && usize::from(u16::from_le_bytes([*e, *f])) > body.len()
                    {
                        slot.fill(0);
                    }
                }
            }
            first = row + 1;
        }
    }

    pub(super) fn by_ref(&self) -> HistoryRef<'_> {
        HistoryRef { bytes: &self.bytes, spill: &self.spill, layout: self.layout }
    }

    /// Stores a row's state at a frame, unless a later frame has the place.
    pub(super) fn put(&mut self, row: u32, state: EntityState) -> Result<(), Full> {
        let (layout, EntityState { frame, flags, bytes }) = (self.layout, state);
        let place = layout.place(frame);
        let slot = row_mut(&mut self.bytes, layout.stride, layout.index(row, place));
        let (header, body) = slot.split_first_chunk_mut::<HEADER>().ok_or(Full)?;
        let [a, b, c, d, ..] = *header;
        if u32::from_le_bytes([a, b, c, d]) > (frame + 1).0 {
            return Ok(());
        }
        match body.get_mut(..bytes.len()) {
            Some(body) => body.copy_from_slice(bytes),
            None if bytes.len() > MAX_LARGE_ENTITY => return Err(Full),
            None => self.spill.put(row, place, bytes)?,
        }
        let ([a, b, c, d], [e, f]) =
            ((frame + 1).0.to_le_bytes(), (bytes.len() as u16).to_le_bytes());
        *header = [a, b, c, d, flags.to_byte(), e, f];
        self.layout.end = self.layout.end.max(row + 1);
        Ok(())
    }
}

impl<'a> HistoryRef<'a> {
    pub(crate) fn end(&self) -> u32 {
        self.layout.end
    }

    pub(crate) fn interval(&self) -> u32 {
        self.layout.interval
    }

    /// How many frames it reaches back.
    pub(crate) fn span(&self) -> u32 {
        self.layout.depth as u32 * self.layout.interval
    }

    pub(crate) fn get(&self, row_index: u32, frame: FrameId) -> Option<EntityState<'a>> {
        if row_index >= self.layout.end {
            return None;
        }
        self.at(row_index, self.layout.place(frame)).filter(|state| state.frame == frame)
    }

    #[inline]
    fn at(&self, row_index: u32, place: usize) -> Option<EntityState<'a>> {
        let slot = row(self.bytes, self.layout.stride, self.layout.index(row_index, place));
        let mut reader = Reader::new(slot);
        let frame = FrameId(u32::from_le_bytes(reader.array()?).checked_sub(1)?);
        let (flags, len) = (reader.byte()?, usize::from(u16::from_le_bytes(reader.array()?)));
        let bytes = reader.bytes(len).or_else(|| self.spill.get(row_index, place).get(..len))?;
        Some(EntityState { frame, flags: Flags::of_byte(flags), bytes })
    }

    /// A row's states, in no order.
    pub(super) fn all(
        &self,
        row_index: u32,
    ) -> impl Iterator<Item = EntityState<'a>> + Clone + use<'a> {
        let history = *self;
        (0..self.layout.depth).filter_map(move |place| history.at(row_index, place))
    }

    /// A row's newest state that is no later than `frame`.
    pub(crate) fn as_of(&self, row_index: u32, frame: FrameId) -> Option<EntityState<'a>> {
        self.all(row_index).filter(|state| state.frame <= frame).max_by_key(|state| state.frame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Heap;

    /// Two rows of four updates, with an update every third frame. Row 1 has `frames` put in it.
    fn history(frames: &[u8]) -> EntityHistory<Heap> {
        let mut history = EntityHistory::new(&mut Heap, 2, 4, (1, 64)).unwrap();
        history.clear(3);
        for &frame in frames {
            history.put(1, state(frame.into(), &[frame])).unwrap();
        }
        history
    }

    fn state(frame: u32, bytes: &[u8]) -> EntityState<'_> {
        EntityState { frame: FrameId(frame), flags: Flags::default(), bytes }
    }

    fn kept(history: &EntityHistory<Heap>) -> Vec<u8> {
        let states = (0..99).filter_map(|frame| history.by_ref().get(1, FrameId(frame)));
        states.map(|state| state.bytes[0]).collect()
    }

    #[test]
    fn a_late_state_does_not_take_the_place_of_a_newer_one() {
        assert_eq!(kept(&history(&[3, 6, 9, 15, 3, 12, 0])), [6, 9, 12, 15]);
    }

    #[test]
    fn a_frame_between_updates_lasts_until_the_next_frame_and_displaces_no_recent_update() {
        assert_eq!(kept(&history(&[3, 6, 7, 8])), [3, 6, 8]);
        assert_eq!(kept(&history(&[3, 6, 7, 8, 9])), [3, 6, 9]);
    }

    #[test]
    fn a_row_as_of_a_frame_is_its_newest_state_up_to_then() {
        let history = history(&[9, 3]);
        let as_of = |row, frame| history.by_ref().as_of(row, FrameId(frame)).map(|it| it.bytes[0]);
        assert_eq!([2, 3, 8, 50].map(|frame| as_of(1, frame)), [None, Some(3), Some(3), Some(9)]);
        assert_eq!(as_of(0, 50), None);
    }

    #[test]
    fn long_states_share_an_allowance_that_comes_back_when_they_are_old() {
        let mut history = history(&[3]);
        history.put(1, state(6, &[6; 4])).unwrap();
        history.put(1, state(9, &[9; 16])).unwrap();
        assert_eq!(history.by_ref().get(1, FrameId(6)).unwrap().bytes, [6; 4]);
        assert!(history.put(1, state(15, &[15; 17])).is_err());
        assert_eq!(kept(&history), [3, 6, 9]);
        for (before, is_free) in [(9, false), (10, true)] {
            history.free_spill_before(FrameId(before));
            assert_eq!(history.put(0, state(12, &[1; 2])).is_ok(), is_free);
        }
    }
}
