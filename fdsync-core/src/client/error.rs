//! What a part of the client says when it cannot go on as it is. The facade acts on it.

use crate::disconnect::Disconnect;
use crate::store::Resync;
use crate::violation::Violation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClientError {
    /// One item of a packet is bad, and is dropped.
    BadItem(Violation),
    /// The store or the view can no longer follow the room's. Only a new link mends that.
    OutOfStep(Resync),
    /// One side has timed the other out, so the client dials again.
    LinkLost,
    /// Another process has answered at the room's address.
    ServerRestarted,
    /// The room's holder has a lower term than one that the client has seen.
    StaleHolder,
    /// The client cannot stay, and says goodbye if it has a link.
    Fatal(Disconnect),
    /// The room has refused the client or closed the link.
    Dismissed(Disconnect),
}

impl From<Violation> for ClientError {
    fn from(violation: Violation) -> Self {
        Self::BadItem(violation)
    }
}
