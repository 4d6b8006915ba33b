//! What can go wrong outside a match. Trouble within one is an event.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use fdsync_core::lobby::{CodeError, PublicKeyError};
use fdsync_core::{
    Disconnect, LoadError, LobbyError, MigrationError, ReplayError, SetupError, TokenError,
};
use fdsync_server::StorageError;

/// Why a session, a server, a key, a token or a replay failed. The message holds the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its limits.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// An address is not `HOST:PORT`, or its host was not found.
    #[error("cannot resolve the address: {0}")]
    Address(io::Error),
    /// A socket could not be opened there.
    #[error("cannot listen on {0}: {1}")]
    Bind(SocketAddr, io::Error),
    /// A session has timed out, and this was its transport's last error: a refused connection or
    /// a bad certificate, say.
    #[error("{timeout}: {0}", timeout = Disconnect::TimedOut)]
    Unreachable(io::Error),
    /// A key file could not be read, or holds no key.
    #[error("cannot read the key file {0:?}: {1}")]
    ReadKey(PathBuf, io::Error),
    /// A key file could not be written, or exists already.
    #[error("cannot write the key file {0:?}: {1}")]
    SaveKey(PathBuf, io::Error),
    /// The text or the bytes are not a token.
    #[error(transparent)]
    Token(#[from] TokenError),
    /// A recording, or its folder, could not be created or written.
    #[error("cannot record to {0:?}: {1}")]
    Record(PathBuf, io::Error),
    /// A replay's file could not be opened or read.
    #[error("cannot read the replay {0:?}: {1}")]
    ReadReplay(PathBuf, io::Error),
    /// The file is no replay, or one that does not play.
    #[error("{0:?}: {1}")]
    Replay(PathBuf, ReplayError),
    /// Only a session that hosts its room, or plays offline, can do that.
    #[error("this session hosts no room")]
    NotHosting,
    /// A session was to host a room of state sync, and has nothing to simulate it with.
    #[error("a room of state sync needs an authority: call `with_authority` before hosting it")]
    NoAuthority,
    /// A session's own client cannot play in the room that it was to host or play offline.
    #[error("cannot play in the session's own room: {0}")]
    OwnRoom(Disconnect),
    /// The world of a hosted room panicked, with this message.
    #[error("the room was closed because its world failed: {0}")]
    World(String),
    /// A store's file could not be written. An older one is never left half replaced.
    #[error("cannot save the store to {0:?}: {1}")]
    SaveStore(PathBuf, io::Error),
    /// A store's file could not be read.
    #[error("cannot read the store {0:?}: {1}")]
    ReadStore(PathBuf, io::Error),
    /// The file is no saved store, or one that does not suit the room.
    #[error("{0:?}: {1}")]
    LoadStore(PathBuf, LoadError),
    /// Storage could not be opened, read or written.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// What storage has of a room that is to be hosted cannot be read, and is left as it is.
    #[error("cannot open the stored room: {0}")]
    StoredRoom(LoadError),
    /// A server's storage cannot be changed once a room has used it.
    #[error("the server has used its storage already: set it before serving")]
    StorageInUse,
    /// A WebSocket's URL is not `ws://` or `wss://` and a host, for this cause. Stars stand for its
    /// user and password.
    #[error("{0:?} is not a URL such as ws://HOST:PORT or wss://HOST/PATH: {1}")]
    Url(String, &'static str),
    /// A certificate or its private key could not be read, or cannot be used.
    #[error("cannot use {0:?} for TLS: {1}")]
    Tls(PathBuf, io::Error),
    /// The system has no root certificates to check a `wss://` server against.
    #[error("cannot use the system's root certificates: {0}")]
    Roots(io::Error),
    /// A lobby service's address lacks its key, or that is damaged.
    #[error(transparent)]
    ServerKey(#[from] PublicKeyError),
    /// The text cannot be a room's code.
    #[error(transparent)]
    Code(#[from] CodeError),
    /// A guest's name cannot be shown.
    #[error(transparent)]
    Lobby(#[from] LobbyError),
    /// A lobby service has given no list of rooms.
    #[error("cannot list the rooms: {0}")]
    List(Disconnect),
    /// The system names no folder for the user's data.
    #[error("there is no home folder to keep a guest's identity in: give one with `with_identity`")]
    NoDataFolder,
    /// The operating system gave no thread or no random bytes.
    #[error("the system refused a thread or random bytes: {0}")]
    System(io::Error),
}

impl From<MigrationError> for Error {
    fn from(error: MigrationError) -> Self {
        match error {
            MigrationError::Setup(cause) => Self::Setup(cause),
            MigrationError::Load(cause) => Self::StoredRoom(cause),
        }
    }
}
