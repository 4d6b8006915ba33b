//! `Debug` for the types that hold a game, a key or a lock, and so show only their name.

use std::fmt::{self, Debug, Formatter};

use fdsync_core::Syncable;

use crate::transport::ListenSocket;
use crate::{
    Addresses, ClientGuard, FileQueue, RoomFinder, RoomList, ServedWorld, Server, Session,
    SessionBuilder, StoreEditor,
};
#[cfg(feature = "websocket")]
use crate::{Certificate, WebSocketListener};

macro_rules! opaque {
    ($($name:ident $(<$($lifetime:lifetime,)? $parameter:ident $(: $bound:path)?>)?),*) => {$(
        impl$(<$parameter $(: $bound)?>)? Debug for $name$(<$($lifetime,)? $parameter>)? {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(Session<S: Syncable>, SessionBuilder<S: Syncable>, ClientGuard<'_, S: Syncable>);
opaque!(Addresses, Server, FileQueue, ServedWorld, RoomFinder, RoomList, ListenSocket, StoreEditor);
#[cfg(feature = "websocket")]
opaque!(Certificate, WebSocketListener);
