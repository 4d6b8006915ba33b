//! What the table holds of a match, for a room that takes it over.

use super::InputTable;
use crate::ids::{FrameId, Seats};
use crate::inputs::Input;
use crate::inputs::entries::{CONTROL, Roster, stream_of};
use crate::inputs::tags::tags_of;
use crate::memory::Memory;
use crate::wire::Writer;
use crate::wire::notice::{LogReport, TagBytes};
use crate::wire::term::TermHistory;

const CHEAP_BYTES: usize = 3_000;

impl<I: Input, M: Memory> InputTable<I, M> {
    /// It has the frames that are whole, decoded or not. `own` are this client's from `own_from` on.
    pub(crate) fn report(
        &mut self,
        terms: TermHistory,
        (own, own_from): (Seats, FrameId),
        salt: u32,
    ) -> (LogReport, TagBytes) {
        let end = self.entries.first_open();
        let held = (0..end.0).rev().take_while(|&frame| self.entries.has_whole(FrameId(frame)));
        let first = end - held.count() as u32;
        let (mut cheap_from, mut bytes) = (end, 0);
        while cheap_from > first && bytes < CHEAP_BYTES {
            cheap_from = cheap_from - 1;
            let lens =
                (0..self.entries.streams()).map(|it| self.entries.bytes(it, cheap_from).len());
            bytes += lens.sum::<usize>();
        }
        let rosters = (self.oldest.0 + 1..end.0)
            .filter_map(|frame| Some(Roster::read(self.entries.bytes(CONTROL, FrameId(frame)))?.0));
        let Roster { present, paused, .. } = rosters.last().unwrap_or(self.roster(self.oldest));

        let from = end.max(own_from);
        let drafted = (from, own.iter().map(|seat| self.next_draft(seat)).fold(from, Ord::max));
        let mut tags = TagBytes::new();
        let frames = (drafted.0.0..drafted.1.0).map(FrameId);
        for (frame, seat) in frames.flat_map(|frame| own.iter().map(move |seat| (frame, seat))) {
            let cell = self.cell_index(seat, frame).and_then(|index| self.cells.get(index));
            let mut input = Writer::new(&mut self.scratch);
            // An input that does not encode was never sent, so any tag will do.
            let _ = cell.map(|cell| input.value(&cell.input));
            let sent = self.entries.bytes(stream_of(seat), frame);
            if tags.extend_from_slice(&tags_of(salt, sent, input.written())).is_err() {
                break;
            }
        }
        (LogReport { first, end, cheap_from, present, paused, terms, drafted, salt }, tags)
    }
}
