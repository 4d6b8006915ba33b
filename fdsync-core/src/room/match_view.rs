//! Where the match stands, for the parts that must know that but not the sequencer.

use super::member::MemberRole;
use crate::ids::FrameId;
use crate::journal::RoomPhase;

/// Settling a frame outdates it, so it is made anew for each use.
#[derive(Clone, Copy)]
pub(super) struct MatchView {
    pub(super) phase: RoomPhase,
    /// The first frame that is still at hand, and the first that is not settled.
    pub(super) oldest: FrameId,
    pub(super) open: FrameId,
    pub(super) is_paused: bool,
    /// It has been paused ever since it was taken over, so this room has seen only its last checkpoint.
    pub(super) is_inherited_paused: bool,
    /// In frames.
    pub(super) spectator_delay: u32,
}

impl MatchView {
    pub(super) fn is_playing(self) -> bool {
        self.phase == RoomPhase::Playing
    }

    /// The first frame that delayed spectators may not be told of yet.
    pub(super) fn embargo(self) -> Option<FrameId> {
        self.is_playing().then(|| self.open - self.spectator_delay)
    }

    pub(super) fn embargo_for(self, role: MemberRole) -> Option<FrameId> {
        self.embargo().filter(|_| role.is_delayed())
    }
}
