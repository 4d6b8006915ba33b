//! The protocol of the lobby service, which lets guests in with no backend. A game needs none of
//! this: its adapter has a call for each way in.
//!
//! | Side | Uses |
//! |---|---|
//! | A player | A [`Guest`] between its client and its socket, and a [`RoomSearch`] to list rooms |
//! | A server | A [`LobbyGate`], which opens requests and seals answers, and its [`LobbyKeys`] |
//!
//! A request and its answer are the two messages of Noise's IK handshake. A room in a player's
//! process is reached through a tunnel, and its host answers requests with a gate of its own.

mod code;
mod datagram;
mod dial;
mod door;
mod gate;
mod guest;
mod keys;
mod message;
mod noise;
mod relay;
mod search;
mod tunnel;

pub use code::{CodeError, RoomCode};
pub use datagram::{read_relayed, write_relayed};
pub use gate::{ExchangeId, GuestRequest, LobbyGate, LobbyKnock, SealedRequest};
pub use guest::{Guest, MAX_TUNNELLED};
pub use keys::{LobbyKeys, PublicKey, PublicKeyError, split_address};
pub use message::{GameId, ListedRoom, LobbyAnswer, Properties, RoomOptions, RoomRequest};
pub use relay::{HostStatus, RelayPass, RelayPeer, RelayStatus, SealedStatus};
pub use search::RoomSearch;
pub use tunnel::Hop;
