//! The ways in which a room keeps its members in sync, each with the tables that only it needs.
//!
//! Turns are frame sync with no clock, which is the sequencer's business alone.

use super::config::RoomConfig;
use super::desync::{ChecksumVote, DesyncSearch};
use super::entities::EntityService;
use super::member::{MemberId, MemberRole, Members};
use super::recording::SavedStateFetch;
use super::recovery::{MemberRecovery, SnapshotUpload};
use crate::link::bulk::Block;
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::time::{Instant, earliest};

#[allow(clippy::large_enum_variant, reason = "there is no heap to box either on")]
pub(super) enum SyncMode<M: Memory> {
    /// Every client simulates, so their states are compared, and one can give another its own.
    Frames(FrameSync<M>),
    /// An authority simulates, and clients are sent its entities.
    State(EntityService<M>),
}

pub(super) struct FrameSync<M: Memory> {
    pub(super) vote: ChecksumVote,
    pub(super) search: DesyncSearch,
    pub(super) recovery: MemberRecovery<M>,
    pub(super) fetch: SavedStateFetch,
    /// The match is paused until every player has the saved state that it begins from.
    pub(super) is_loading: bool,
}

impl<M: Memory> SyncMode<M> {
    pub(super) fn new(
        memory: &mut M,
        settings: &RoomSettings,
        config: &RoomConfig,
        members: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(match settings.updates() {
            Some(updates) => {
                Self::State(EntityService::new(memory, settings, updates, config, members)?)
            }
            None => Self::Frames(FrameSync {
                vote: ChecksumVote::new(settings.checkpoint_interval),
                search: DesyncSearch::default(),
                recovery: MemberRecovery::new(memory, settings, config)?,
                fetch: SavedStateFetch::default(),
                is_loading: false,
            }),
        })
    }

    pub(super) fn begin_match<A>(
        &mut self,
        settings: &RoomSettings,
        members: &mut Members<A, M>,
        is_resumed: bool,
    ) {
        match self {
            Self::Frames(sync) => {
                sync.vote = ChecksumVote::new(settings.checkpoint_interval);
                sync.search.cancel();
                sync.recovery.begin_match(members);
                sync.is_loading = is_resumed;
            }
            Self::State(entities) => {
                entities.world.clear(settings.frames_per_update());
                (entities.checkpoint, entities.saved_at, entities.outcome) = (None, None, None);
            }
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let sync = self.frames()?;
        earliest([sync.vote.deadline(), sync.search.deadline(), sync.recovery.transfer.deadline()])
    }

    /// Whether clients have the game's state, and so know when it ends.
    pub(super) fn clients_simulate(&self) -> bool {
        matches!(self, Self::Frames(_))
    }

    pub(super) fn frames(&self) -> Option<&FrameSync<M>> {
        if let Self::Frames(sync) = self { Some(sync) } else { None }
    }

    pub(super) fn frames_mut(&mut self) -> Option<&mut FrameSync<M>> {
        if let Self::Frames(sync) = self { Some(sync) } else { None }
    }

    pub(super) fn entities(&self) -> Option<&EntityService<M>> {
        if let Self::State(entities) = self { Some(entities) } else { None }
    }

    pub(super) fn entities_mut(&mut self) -> Option<&mut EntityService<M>> {
        if let Self::State(entities) = self { Some(entities) } else { None }
    }

    pub(super) fn upload_from(&self, donor: MemberId) -> Option<&SnapshotUpload> {
        self.frames()?.recovery.transfer.upload_from(donor)
    }

    pub(super) fn upload_from_mut(&mut self, donor: MemberId) -> Option<&mut SnapshotUpload> {
        self.frames_mut()?.recovery.transfer.upload_from_mut(donor)
    }

    /// What there is so far of the snapshot that such a member would be sent.
    pub(super) fn snapshot_for(&self, role: MemberRole) -> Option<Block<'_>> {
        self.frames()?.recovery.transfer.block_for(role)
    }
}
