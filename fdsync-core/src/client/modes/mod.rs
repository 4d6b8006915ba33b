//! What becomes of a match's inputs: [`frame_sync`] steps the game with them, and [`state_sync`]
//! predicts the player's own entities. Each mode owns its tables, and a program links only its own.

pub(super) mod frame_sync;
pub(super) mod state_sync;

use core::convert::Infallible;

use super::config::ClientConfig;
use super::connection::Connection;
use super::error::ClientError;
use super::recovery::Recovery;
use super::view::ViewClient;
use crate::disconnect::Disconnect;
use crate::game::GameSpec;
use crate::ids::{FrameId, Seat, Seats};
use crate::memory::Memory;
use crate::rollback::{DelayPolicy, Events, Goal, InputPipeline, Pacer, Snapshots};
use crate::settings::RoomSettings;
use crate::time::Instant;
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, DesyncInfo, SnapshotWish, StreamStart};

/// A stream of inputs that the room has begun.
#[derive(Clone, Copy)]
pub(super) struct NewStream<'a> {
    pub(super) settings: &'a RoomSettings,
    pub(super) seats: Seats,
    pub(super) start: StreamStart,
    pub(super) is_same_match: bool,
}

/// What the frame client asks of its mode. Most of the methods with a body concern one mode only.
pub(super) trait ClientMode<S: GameSpec, M: Memory> {
    fn pipeline(&self) -> &InputPipeline<S, M>;

    fn pipeline_mut(&mut self) -> &mut InputPipeline<S, M>;

    /// How many frames it runs past the confirmed inputs.
    fn window(&self, config: &ClientConfig, seats: Seats) -> u32;

    fn pacer(&self, stream: NewStream, window: u32, policy: DelayPolicy) -> Pacer;

    fn begin_stream(
        &mut self,
        stream: NewStream,
        events: &mut Events<S, M>,
    ) -> Result<(), ClientError>;

    /// Ends the match here, since the rest of it cannot be had.
    fn abandon(&mut self, events: &mut Events<S, M>);

    /// Takes in what has arrived. This opens each round of drafting and simulating.
    fn absorb(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect>;

    /// Returns whether the game was stepped through some frames again.
    fn simulate(&mut self, goal: Goal, events: &mut Events<S, M>) -> Result<bool, Disconnect>;

    /// The newest frame is the last of the match, unless a rollback says otherwise.
    fn expects_no_more_frames(&self) -> bool {
        self.pipeline().is_at_last_frame()
    }

    // Frame sync.

    fn recovery(&self) -> Option<(&Recovery, &Snapshots<M>)> {
        None
    }

    fn recovery_mut(&mut self) -> Option<(&mut Recovery, &mut Snapshots<M>)> {
        None
    }

    /// Whether it has a state for the next match to start from.
    fn has_saved_state(&self) -> bool {
        false
    }

    fn starts_from_saved_state(&self) -> bool {
        false
    }

    /// Starts from a snapshot, if all of one has arrived. Returns whether it did.
    fn restore(&mut self, _: &mut Connection, _: &mut Events<S, M>) -> Result<bool, Disconnect> {
        Ok(false)
    }

    /// The newest that the room is to be told of.
    fn checkpoint(&self) -> Option<(Checkpoint, Digest)> {
        None
    }

    /// Once a recheck is done: its last frame, and the hash that it came to, if any.
    fn recheck(&self) -> Option<(FrameId, Option<u64>)> {
        None
    }

    /// Sets the agreed snapshot, or the newest one, aside to be sent.
    fn pack_snapshot(&mut self, _wish: SnapshotWish, _: &ClientConfig) {}

    fn begin_recheck(&mut self, _through: FrameId) {}

    /// Returns whether that finished it.
    fn pursue_recheck(&mut self, _max_steps: u16) -> bool {
        false
    }

    fn keep_evidence(&mut self, _: DesyncInfo, _: Option<Seat>) {}

    // State sync.

    fn view(&self) -> Option<&ViewClient<M>> {
        None
    }

    fn view_mut(&mut self) -> Option<&mut ViewClient<M>> {
        None
    }

    /// Predicts the player's group, and tells of the effects that are due.
    fn update_view(&mut self, _: &mut Events<S, M>) {}

    /// The room's inputs have arrived, of which some may be withheld.
    fn note_inputs(&mut self, _own: Seats) {}

    /// The clock has ticked, and the room's world has got to `played`.
    fn note_tick(&mut self, _now: Instant, _: &Pacer, _played: FrameId) {}

    /// A closing room's world runs every frame that is settled.
    fn note_room_closed(&mut self) {}
}

/// The mode of a client that plays no matches. There is never one to call.
impl<S: GameSpec, M: Memory> ClientMode<S, M> for Infallible {
    fn pipeline(&self) -> &InputPipeline<S, M> {
        match *self {}
    }

    fn pipeline_mut(&mut self) -> &mut InputPipeline<S, M> {
        match *self {}
    }

    fn window(&self, _: &ClientConfig, _: Seats) -> u32 {
        match *self {}
    }

    fn pacer(&self, _: NewStream, _: u32, _: DelayPolicy) -> Pacer {
        match *self {}
    }

    fn begin_stream(&mut self, _: NewStream, _: &mut Events<S, M>) -> Result<(), ClientError> {
        match *self {}
    }

    fn abandon(&mut self, _: &mut Events<S, M>) {
        match *self {}
    }

    fn absorb(&mut self, _: &mut Events<S, M>) -> Result<(), Disconnect> {
        match *self {}
    }

    fn simulate(&mut self, _: Goal, _: &mut Events<S, M>) -> Result<bool, Disconnect> {
        match *self {}
    }
}
