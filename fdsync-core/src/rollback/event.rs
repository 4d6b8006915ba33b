//! What a client tells its game loop.

use core::fmt;

use crate::disconnect::Disconnect;
use crate::game::GameSpec;
use crate::ids::{FrameId, Seat, Seats};
use crate::inputs::CommandId;
use crate::inputs::encoding::digest;
use crate::queue::Queue;
use crate::wire::entity::{EntityError, EntityId};
use crate::wire::notice::Ruling;
use crate::wire::value::ValueError;

/// Something that happened since the game last looked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event<S: GameSpec> {
    /// The room has let this client in, for the first time or again.
    Connected {
        /// The local players' seats; none for a spectator.
        seats: Seats,
    },
    /// The room has fallen silent, and the client is trying to get back in.
    Reconnecting,
    /// The client is out of the room for good. Its last state can still be read.
    Disconnected(Disconnect),
    /// A seat was taken or given up, or its player's choice, readiness or connection changed.
    SeatChanged(Seat),
    /// This client has a state of a new match.
    MatchStarted,
    /// The match is over. Ready up for another.
    MatchEnded {
        /// Its last frame.
        frame: FrameId,
        /// What `step` ended it with; nothing if it was cut short.
        outcome: Option<S::Outcome>,
    },
    /// A player entered the running match, or returned to it.
    Joined {
        /// Who.
        seat: Seat,
        /// The first frame with them.
        frame: FrameId,
    },
    /// A player left the match.
    Left {
        /// Who.
        seat: Seat,
        /// The first frame without them.
        frame: FrameId,
    },
    /// The match stands still after this frame.
    Paused(FrameId),
    /// The match goes on with this frame.
    Resumed(FrameId),
    /// Play this now. It will be confirmed or cancelled later.
    EffectPredicted {
        /// The key that it was emitted with.
        key: u64,
        /// What to play.
        effect: S::Effect,
    },
    /// A predicted effect really happened.
    EffectConfirmed {
        /// The key that it was emitted with.
        key: u64,
        /// The effect as the confirmed frame emitted it.
        effect: S::Effect,
        /// That frame.
        frame: FrameId,
    },
    /// A predicted effect did not happen after all.
    EffectCancelled {
        /// The key that it was emitted with.
        key: u64,
        /// What to stop.
        effect: S::Effect,
    },
    /// A local player's command is in a confirmed frame.
    CommandLanded {
        /// Whose.
        seat: Seat,
        /// What `command` returned for it.
        id: CommandId,
        /// Where. If a snapshot skipped that frame, this is the snapshot's.
        frame: FrameId,
    },
    /// A local player's input encodes to more than the room's `input_budget`, and was not sent.
    InputTooLarge(Seat),
    /// A client's state differs from the others'. It is about to be restored from a snapshot.
    Desync {
        /// The first frame whose hash differs.
        frame: FrameId,
        /// The seat of the client that is wrong; none if it is this one.
        seat: Option<Seat>,
        /// How the room chose between the two sides.
        ruling: Ruling,
    },
    /// The state was replaced by a snapshot of this frame. Events of the frames that were skipped
    /// are not told.
    Restored(FrameId),
    /// In state sync, an entity that this client would see, perhaps its own, is missing because
    /// the room cannot send it. It is back once the world publishes one that it can.
    EntityRefused {
        /// Which.
        id: EntityId,
        /// Why.
        cause: EntityError,
    },
    /// So many events or effects found their table full. Poll more often or raise `max_events`.
    Missed(u32),
    /// A local player's command will not be sent any more: the match is over, or the client is out.
    CommandLost {
        /// Whose.
        seat: Seat,
        /// What `command` returned for it.
        id: CommandId,
        /// It was sent, and the room's answer never came.
        may_have_landed: bool,
    },
    /// A local player's tap, delta or move could not be got into a frame in time.
    InputLost {
        /// Whose.
        seat: Seat,
        /// One sample, or several that were merged.
        input: LostInput<S>,
        /// It was sent, and the room's answer never came.
        may_have_counted: bool,
    },
    /// A local player's input would not reach `step` as it is, and was not sent.
    InputNotSerializable {
        /// Whose.
        seat: Seat,
        /// What is wrong with it.
        cause: ValueError,
    },
    /// The client could not get in, or was put out, for a reason that may pass. It goes on trying
    /// since commits wait, it keeps its store on its device, or its room has no seats. For
    /// `TokenExpired` and `WrongKey`, give it [a new token](crate::Client::set_token). Any client
    /// goes on after `Suspended`.
    Retrying(Disconnect),
    /// The match cannot go on, since nobody has its state any more, or its room is gone. A client
    /// that had a frame of it gets [`MatchEnded`](Self::MatchEnded) next.
    MatchLost,
    /// The confirmed frames after this one are undone, with the commands that had landed in them.
    /// The room was taken over without them: this client came back too late, or a world went back
    /// to its last checkpoint.
    Undone(FrameId),
    /// The host is silent, and too few players are left to elect another. The client goes on trying.
    HostLost,
    /// Follows [`Paused`](Self::Paused) if a player has asked for that: the first seat of their client.
    PausedBy(Seat),
    /// The room's [owner](crate::Client::owner) has changed, or its lock.
    LobbyChanged,
    /// The room had no seat for a local player who was to be added.
    PlayerNotAdded,
}

/// The input of an [`Event::InputLost`]. It prints without its contents, so that an input need not
/// implement `Debug`.
#[derive(Clone)]
pub struct LostInput<S: GameSpec>(pub S::Input);

impl<S: GameSpec> PartialEq for LostInput<S> {
    fn eq(&self, other: &Self) -> bool {
        digest(&self.0) == digest(&other.0)
    }
}

impl<S: GameSpec> fmt::Debug for LostInput<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LostInput").finish_non_exhaustive()
    }
}

pub(crate) type Events<S, M> = Queue<Event<S>, M>;
