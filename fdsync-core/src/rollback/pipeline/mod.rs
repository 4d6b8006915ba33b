//! What every real-time client has: the inputs of a match, and how far it has predicted and
//! confirmed them. It knows nothing of a game's state.

mod delivery;
mod stepping;

pub(crate) use stepping::Goal;

use super::local::LocalPlayers;
use crate::buffer::BufferSize;
use crate::game::{ConfirmedFrame, Frame, FrameHashes, GameSpec};
use crate::ids::{FrameId, Seats};
use crate::inputs::entries::{Stored, seat_of};
use crate::inputs::table::InputTable;
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::wire::entry;

/// The sizes of a client's tables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TableSizes {
    /// Of these only the seats, the input budget and the longest command count.
    pub(crate) room: RoomSettings,
    pub(crate) local_players: u8,
    pub(crate) frames: u32,
    pub(crate) ring: usize,
    pub(crate) snapshot: BufferSize,
    pub(crate) effects: usize,
}

/// What a confirmed entry meant to the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryArrival {
    Ignored,
    InOrder,
    /// An earlier entry of its stream is still lacking.
    AfterGap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// In no match.
    Idle,
    AwaitingStart,
    AwaitingSnapshot,
    Running,
    Finished,
}

pub(crate) struct InputPipeline<S: GameSpec, M: Memory> {
    pub(super) settings: RoomSettings,
    progress: Progress,
    /// The game has been told that this match started, and has a frame of it.
    has_started: bool,
    pub(crate) inputs: InputTable<S::Input, M>,
    pub(crate) local: LocalPlayers<S, M>,
    pub(crate) hashes: FrameHashes<M>,
    newest: FrameId,
    confirmed: FrameId,
    /// No frame comes after this one, whatever the game says.
    last_frame: FrameId,
    /// The next confirmed frame for the game to poll.
    unpolled: FrameId,
    /// The game has been told of the frames before this one. Healing simulates some of them again.
    unreported: FrameId,
    /// How many rollbacks there were, and how many frames they simulated again.
    pub(crate) rollbacks: (u64, u64),
}

impl<S: GameSpec, M: Memory> InputPipeline<S, M> {
    pub(super) fn new(memory: &mut M, capacity: &TableSizes) -> Result<Self, OutOfMemory> {
        let (room, frames) = (&capacity.room, capacity.frames as usize);
        Ok(Self {
            settings: *room,
            progress: Progress::Idle,
            has_started: false,
            inputs: InputTable::new(memory, room, capacity.frames)?,
            local: LocalPlayers::new(memory, room, capacity.local_players.into(), frames)?,
            hashes: FrameHashes::new(memory, 4 * frames)?,
            newest: FrameId(0),
            confirmed: FrameId(0),
            last_frame: FrameId::LAST,
            unpolled: FrameId(0),
            unreported: FrameId(0),
            rollbacks: (0, 0),
        })
    }

    pub(crate) fn is_running(&self) -> bool {
        self.progress == Progress::Running
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.progress == Progress::Finished
    }

    pub(crate) fn is_in_match(&self) -> bool {
        !matches!(self.progress, Progress::Idle | Progress::Finished)
    }

    pub(crate) fn has_started(&self) -> bool {
        self.has_started
    }

    pub(crate) fn newest_frame(&self) -> FrameId {
        self.newest
    }

    pub(crate) fn confirmed_frame(&self) -> FrameId {
        self.confirmed
    }

    /// The frame that a new stream goes on from: the confirmed one, or the last that a leaving
    /// client has skipped, whose inputs have taken that one's place.
    pub(crate) fn resumes_after(&self) -> FrameId {
        self.confirmed.max(self.inputs.oldest())
    }

    /// The last frame that the game has been told of as confirmed.
    pub(crate) fn last_reported(&self) -> Option<FrameId> {
        self.has_started.then(|| self.confirmed.max(self.unreported - 1))
    }

    /// Whether the room allows no frame after the newest.
    pub(crate) fn is_at_last_frame(&self) -> bool {
        self.newest >= self.last_frame
    }

    /// The frame after which the room will give no other for now: a pause, or the end.
    pub(crate) fn halts_at(&self) -> Option<FrameId> {
        self.inputs
            .paused_at()
            .or((self.inputs.complete() > self.last_frame).then_some(self.last_frame))
    }

    /// Lends `step` the frames after one up to another, as far as they are at hand, with none but these
    /// seats in them.
    pub(crate) fn lend_frames(
        &self,
        seats: Seats,
        (after, through): (FrameId, FrameId),
        mut emit: impl FnMut(FrameId, u64, S::Effect),
        mut step: impl FnMut(&mut Frame<S>),
    ) {
        let first = (after + 1).max(self.inputs.first_intact(self.newest));
        for frame in (first.0..=through.min(self.newest).0).map(FrameId) {
            let mut row = self.inputs.row(frame);
            (row.present, row.present_before) =
                (row.present.among(seats), row.present_before.among(seats));
            step(&mut Frame::new(row, self.settings.rate, &mut |key, effect| {
                emit(frame, key, effect)
            }));
        }
    }

    /// Stores an entry that the room has confirmed.
    #[inline]
    pub(crate) fn receive(&mut self, stream: u8, frame: FrameId, bytes: &[u8]) -> EntryArrival {
        if self.inputs.receive(stream, frame, bytes) == Stored::Ignored {
            return EntryArrival::Ignored;
        }
        if let Some(seat) = seat_of(stream).filter(|_| bytes == entry::MISSING) {
            self.local.handle_missing(seat, frame);
        }
        if self.inputs.entries.head(stream) <= frame {
            EntryArrival::AfterGap
        } else {
            EntryArrival::InOrder
        }
    }

    /// The room has ended the match at this frame.
    pub(crate) fn end_at(&mut self, frame: FrameId) {
        self.last_frame = self.last_frame.min(frame);
    }

    pub(crate) fn poll_confirmed(&mut self) -> Option<ConfirmedFrame<'_, S>> {
        let (frame, hash) = (self.unpolled, self.hashes.get(self.unpolled)?);
        self.unpolled = frame + 1;
        Some(ConfirmedFrame { row: self.inputs.row(frame), hash })
    }
}
