//! What the sessions of a room say to each other.

use core::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::election::{Ballot, LogPosition};
use super::voters::VoterId;

/// Times are microseconds on the clock of whoever first sent them.
// The order is the wire format: add at the end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum PeerMessage {
    Hello(PeerHello),
    Redirect(Redirect),
    /// The rest of the datagram is a part of the stream.
    Append(AppendHeader),
    Ack(AppendAck),
    RequestVote {
        to: VoterId,
        ballot: Ballot,
        last: LogPosition,
    },
    Vote {
        to: VoterId,
        ballot: Ballot,
        last: LogPosition,
    },
    /// The answer to an append or a ballot, with the term that its sender is in.
    Refusal {
        to: VoterId,
        term: u32,
    },
    Goodbye {
        term: u32,
    },
}

/// From one who is sent no appends, to whoever may lead.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct PeerHello {
    /// That of the room whose log it has.
    pub(super) founder: Option<VoterId>,
    pub(super) term: u32,
    pub(super) sent_at: u64,
    /// Nothing from one who cannot host, and so does not vote.
    pub(super) port: Option<u16>,
    pub(super) advertised: Option<SocketAddr>,
}

/// A leader's answer to a hello from one whom it does not replicate to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Redirect {
    pub(super) to: VoterId,
    pub(super) term: u32,
    pub(super) echo: u64,
    /// It is to forget its log and its term, and come back as another voter.
    pub(super) must_rejoin: bool,
    /// Where to ask when this leader has gone.
    pub(super) successors: [Option<SocketAddr>; 4],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct AppendHeader {
    pub(super) to: VoterId,
    pub(super) term: u32,
    pub(super) sent_at: u64,
    /// Higher for each stream that the leader begins.
    pub(super) stream: u32,
    pub(super) offset: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct AppendAck {
    pub(super) term: u32,
    pub(super) echo: u64,
    pub(super) stream: u32,
    pub(super) received: u64,
    pub(super) last: LogPosition,
}
