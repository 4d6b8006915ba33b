//! Lengthens the history for as long as someone needs a frame that would leave it.

use core::ops::RangeInclusive;

use super::{DRAFTS_AHEAD, InputSequencer};
use crate::ids::FrameId;
use crate::memory::Memory;
use crate::trace::trace;

impl<M: Memory> InputSequencer<M> {
    /// Keeps the frames from `pinned` on at hand, if a history of one of these lengths can.
    pub(crate) fn pin(&mut self, pinned: Option<FrameId>, lengths: RangeInclusive<u32>) {
        let Some(mut memory) = M::growing() else { return };
        let (open, length, usual) = (self.first_open(), self.history(), *lengths.start());
        let wanted = match pinned {
            Some(frame) if open.since(frame) + usual / 4 > length => {
                (length * 2).min(*lengths.end())
            }
            None if open.since(self.kept) < usual / 2 => usual,
            _ => length,
        };
        if wanted != length {
            let first = self.oldest().max(open - wanted);
            let resized = self.intake.log_mut().resize(&mut memory, wanted + DRAFTS_AHEAD, first);
            trace!("the history is resized", frames = wanted, is_done = resized.is_ok());
            self.held_from = resized.map_or(self.held_from, |()| first);
        }
    }
}
