//! Inputs that travel on direct paths, ahead of the room's copies.

use super::{InputCell, InputTable, Source};
use crate::ids::{FrameId, Seat, Seats};
use crate::inputs::Input;
use crate::inputs::encoding::digest;
use crate::memory::Memory;

impl<I: Input, M: Memory> InputTable<I, M> {
    /// A local player's input for a frame that the room has yet to confirm, unless the others
    /// would predict it.
    pub(crate) fn surprise(&self, seat: Seat, frame: FrameId) -> Option<&I> {
        let column = self.columns.get(seat.index())?;
        let cell =
            self.cell(seat, frame).filter(|_| (column.decoded..column.drafted).contains(&frame))?;
        let predicted = self.cell(seat, frame - 1)?.input.predict();
        (digest(&predicted) != digest(&cell.input)).then_some(&cell.input)
    }

    /// Takes another client's input in place of a prediction. Its first word on a frame stands.
    pub(crate) fn receive_early(&mut self, seat: Seat, frame: FrameId, bytes: &[u8]) {
        let is_open = (self.next_draft(seat)..self.horizon()).contains(&frame);
        let cell = self.cell(seat, frame).filter(|it| is_open && it.source != Source::Early);
        if let Some(cursor) = cell.map(|it| it.cursor).filter(|_| bytes.len() <= self.budget)
            && let Some(input) = self.strictness.decode(bytes)
        {
            self.set_cell(seat, frame, InputCell { input, cursor, source: Source::Early });
            self.early_end = self.early_end.max(frame + 1);
        }
    }

    /// For seats whose client starts afresh, and may draft the same frames otherwise.
    pub(crate) fn forget_early(&mut self, seats: Seats) {
        for seat in seats.iter() {
            for frame in (self.next_draft(seat).0..self.early_end.0).map(FrameId) {
                if let Some(cell) =
                    self.cell_mut(seat, frame).filter(|it| it.source == Source::Early)
                {
                    cell.source = Source::StandIn;
                }
            }
        }
    }

    pub(crate) fn take_contradicted(&mut self) -> Seats {
        core::mem::take(&mut self.contradicted)
    }
}
