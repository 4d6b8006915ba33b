//! One connection between a client and a room. It knows nothing of frames or fields.
//!
//! A [`dial`] and a [`gate`] turn a [`token`] into keys. From then on a [`Link`] seals packets,
//! measures the path and shares out its bandwidth. Four ways to deliver ride on it: [`notices`]
//! for small state, [`repeat`] for streams that cannot wait for a resend, [`bulk`] for one large
//! block, and the [`lanes`] for what can wait until those are served.

mod acks;
mod background;
mod budget;
pub(crate) mod bulk;
pub(crate) mod cadence;
mod connection;
pub(crate) mod cookie;
pub(crate) mod crypto;
mod departures;
pub(crate) mod dial;
pub(crate) mod discovery;
pub(crate) mod flights;
pub(crate) mod gate;
pub(crate) mod grant;
pub(crate) mod heartbeat;
pub(crate) mod lanes;
mod loss;
pub(crate) mod notices;
mod path_size;
mod pipe;
pub(crate) mod repeat;
mod rtt;
pub(crate) mod token;
pub(crate) mod verifier;

pub use budget::Priority;
pub(crate) use budget::Rates;
pub(crate) use connection::{FieldItem, Item, Link, Packet, Received};
pub(crate) use crypto::Entropy;
pub(crate) use path_size::PathSize;

use crate::time::{Span, secs};

/// How many times a side says that it is closing. Nothing acknowledges that.
pub(crate) const GOODBYES: u8 = 3;
/// How long a side that is closing goes on delivering what it had accepted.
pub(crate) const LINGER: Span = secs(2);
