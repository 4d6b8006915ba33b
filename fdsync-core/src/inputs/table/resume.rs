//! The table of a client of state sync, which is told of no seat's inputs but its own.

use super::{InputCell, InputTable};
use crate::ids::{FrameId, Seats};
use crate::inputs::Input;
use crate::inputs::commands::CommandCursor;
use crate::inputs::entries::{CONTROL, Roster, stream_of};
use crate::memory::Memory;
use crate::wire::entry;
use crate::wire::notice::ResumePoint;

impl<I: Input, M: Memory> InputTable<I, M> {
    /// Takes the other seats to be missing, as far as the room has spoken.
    pub(crate) fn do_without_others(&mut self, own: Seats) {
        for stream in Seats::first(self.seats).without(own).iter().map(stream_of) {
            for frame in self.entries.head(stream).0..self.entries.head(CONTROL).0 {
                self.receive(stream, FrameId(frame), entry::MISSING);
            }
        }
    }

    pub(crate) fn resume_point(&self, frame: FrameId, seats: Seats) -> ResumePoint {
        let mut cursors = seats.iter().filter_map(|seat| Some(self.cell(seat, frame)?.cursor));
        let commands = core::array::from_fn(|_| {
            cursors.next().map_or((0, 0), |it| (it.next_chunk, it.landed))
        });
        let Roster { present, paused, .. } = self.roster(frame);
        ResumePoint { frame, present, paused, commands }
    }

    /// After a reset to the frame that follows it.
    pub(crate) fn resume_from(&mut self, resume_point: ResumePoint, own: Seats) {
        let ResumePoint { frame, present, paused, commands } = resume_point;
        self.settle_roster(frame, Roster::new(present.among(Seats::first(self.seats)), paused));
        let mut commands = commands.into_iter();
        for seat in Seats::first(self.seats).iter() {
            let (next_chunk, landed) =
                own.contains(seat).then(|| commands.next()).flatten().unwrap_or_default();
            let cell = InputCell {
                cursor: CommandCursor { next_chunk, landed, ..CommandCursor::default() },
                ..InputCell::default()
            };
            self.cell_mut(seat, frame).into_iter().for_each(|place| place.clone_from(&cell));
        }
    }
}
