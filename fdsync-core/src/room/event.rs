//! What a room tells its owner.

use crate::disconnect::Disconnect;
use crate::ids::{FrameId, Name, Seats};
use crate::replication::EntityId;

/// Something that happened in a room, for its owner to log or act on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoomEvent {
    /// A user was let in, for the first time or again.
    Admitted {
        /// Who.
        user: Name,
        /// Their seats; none for a spectator.
        seats: Seats,
    },
    /// A user's connection ended.
    Dismissed {
        /// Who.
        user: Name,
        /// Why.
        reason: Disconnect,
    },
    /// A match began with these seats.
    MatchStarted(Seats),
    /// The match ended with this frame.
    MatchEnded(FrameId),
    /// A user's state differs from the others'.
    Desync {
        /// Who.
        user: Name,
        /// The first frame whose hash differs.
        frame: FrameId,
    },
    /// A world has published an entity that [cannot be sent](crate::EntityError). It is left out,
    /// and those who would see it are told why. Only the first of a match is told here.
    EntityRefused(EntityId),
    /// A world has emitted an effect, or ended with an outcome, that cannot be sent. It is left out, and
    /// only the first of a match is told.
    EffectRefused(crate::wire::value::ValueError),
    /// A match that another process had begun goes on after this frame.
    MatchTakenOver(FrameId),
    /// Nobody has the match's state any more. It ends next.
    MatchLost,
    /// The world's saved state is larger than the room's `max_snapshot`, or cannot be encoded. A
    /// crash would take it back to the last that was kept. Only the first in a row is told.
    WorldNotSaved,
    /// So many events were not polled in time.
    Missed(u32),
}
