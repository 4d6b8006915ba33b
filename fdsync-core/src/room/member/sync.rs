//! How far a member is into the match.

use super::history::ChecksumHistory;
use crate::ids::FrameId;
use crate::link::bulk;
use crate::link::cadence::Cadence;
use crate::link::repeat::Repeater;
use crate::time::Instant;
use crate::wire::notice::{LogReport, StreamStart, SyncSource, TagBytes};
use crate::wire::section::Epoch;
use crate::wire::section::Headroom;

/// How many frames a client is sent before it has said how many it has room for.
const FIRST_SPACE: u32 = 63;

#[expect(clippy::large_enum_variant, reason = "there is no heap to box a stream on")]
pub(crate) enum SyncState {
    /// It is not in the match.
    InLobby,
    /// It gets a stream as soon as there is a state for it to go on from.
    AwaitingState,
    Streaming(InputStream),
    /// The room is being taken over, and has no stream for anyone yet.
    Returning(MemberLog),
}

/// What a member holds of a match that is being taken over.
pub(crate) enum MemberLog {
    Unknown,
    Nothing,
    Reported(LogReport, TagBytes),
}

impl SyncState {
    pub(crate) fn stream(&self) -> Option<&InputStream> {
        if let Self::Streaming(stream) = self { Some(stream) } else { None }
    }

    pub(crate) fn stream_mut(&mut self) -> Option<&mut InputStream> {
        if let Self::Streaming(stream) = self { Some(stream) } else { None }
    }

    /// Nothing if `epoch` is that of an earlier stream, as in a packet that comes late.
    pub(crate) fn stream_in(&mut self, epoch: Epoch) -> Option<&mut InputStream> {
        self.stream_mut().filter(|stream| stream.start.epoch == epoch)
    }

    /// Its stream, until it has reached the end of the match.
    pub(crate) fn unfinished(&self) -> Option<&InputStream> {
        self.stream().filter(|stream| !stream.is_finished())
    }

    pub(crate) fn is_awaiting_state(&self) -> bool {
        matches!(self, Self::AwaitingState)
    }

    /// It is in the match, and has no stream.
    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self, Self::AwaitingState | Self::Returning(_))
    }

    pub(crate) fn is_downloading(&self) -> bool {
        self.stream().is_some_and(|stream| stream.snapshot.is_some())
    }
}

/// The confirmed inputs that go to one member, from one state on.
pub(crate) struct InputStream {
    pub(crate) start: StreamStart,
    /// The first frame that the client lacks, and the first that it has no room for.
    pub(crate) needed: FrameId,
    pub(crate) horizon: FrameId,
    pub(crate) is_answered: bool,
    pub(crate) headroom: Headroom,
    pub(crate) cadence: Cadence,
    pub(crate) repeater: Repeater,
    /// Sends the snapshot that it starts from, beside the frames, until that has arrived.
    pub(crate) snapshot: Option<bulk::Sender>,
    /// The history keeps what it needs, from its snapshot on until it has caught up.
    pub(crate) is_pinned: bool,
    pub(crate) history: ChecksumHistory,
}

impl InputStream {
    pub(super) fn new(start: StreamStart, needed: FrameId) -> Self {
        let snapshot = match start.source {
            SyncSource::Snapshot { transfer, .. } => Some(bulk::Sender::new(transfer)),
            _ => None,
        };
        Self {
            start,
            needed,
            horizon: needed + FIRST_SPACE,
            is_answered: false,
            headroom: Headroom::None,
            cadence: Cadence::default(),
            repeater: Repeater::default(),
            is_pinned: snapshot.is_some(),
            snapshot,
            history: ChecksumHistory::new(needed),
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.history.finish.is_some()
    }

    /// Whether it needs frames that the room no longer has. A client with no room for frames is not
    /// running its game, so a new state can wait.
    pub(crate) fn has_fallen_behind(&self, oldest: FrameId) -> bool {
        !self.is_finished() && self.needed < oldest && self.horizon > self.needed
    }
}

/// What is remembered from one of a member's streams to the next, to choose that one's source.
pub(crate) struct RecoveryStatus {
    /// It has gone wrong, and no snapshot has reached it since.
    pub(crate) is_healing: bool,
    /// The snapshot that it found bad, while it waits for another.
    pub(crate) bad_transfer: Option<u8>,
    /// How many snapshots in a row have reached it too late to catch up, and since when.
    pub(crate) late_snapshots: (u8, Instant),
}

impl RecoveryStatus {
    pub(super) fn new(now: Instant) -> Self {
        Self { is_healing: false, bad_transfer: None, late_snapshots: (0, now) }
    }
}
