//! `Debug` for the public types whose insides are tables, keys or a game's own types.

use core::fmt;

use crate::*;

macro_rules! debug_by_name {
    ($([$($parameters:tt)*] $name:ident $(<$($argument:tt),*>)?),* $(,)?) => {$(
        impl<$($parameters)*> fmt::Debug for $name $(<$($argument),*>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

debug_by_name!(
    [] Gate,
    [] Heartbeat,
    [] Key,
    [] Token,
    [] StateSaver<'_>,
    [W] StateSync<W>,
    [A] StoreOnly<A>,
    [] DynamicSchema,
    [S: GameSpec] ConfirmedFrame<'_, S>,
    [S: Rollback] DesyncReport<'_, S>,
    [S: GameSpec] Frame<'_, S>,
    [S: GameSpec] ScriptedSeat<'_, S>,
    [S: GameSpec] ScriptedFrame<'_, S>,
    [S: GameSpec] Setup<'_, S>,
    [S: Syncable, M: Memory] Client<S, M>,
    [A, M: Memory] Host<A, M>,
    [A, M: Memory] Room<A, M>,
    [W: World, M: Memory] Authority<W, M>,
    [M: Memory] Store<'_, M>,
    [M: Memory] List<'_, M>,
    [E] Past<'_, E>,
    [E] Publisher<'_, E>,
    [E] Rewound<'_, E>,
    [E, M: Memory] View<'_, E, M>,
    [S: Rollback, R, M: Memory] Replay<S, R, M>,
    [R, M: Memory] ReplayReader<R, M>,
    [W, R, M: Memory] WorldReplay<W, R, M>,
);

#[cfg(any(test, feature = "alloc"))]
debug_by_name!([] Migration,);

#[cfg(feature = "lobby")]
mod lobby_types {
    use super::fmt;
    use crate::lobby::*;

    debug_by_name!([] Guest, [] LobbyAnswer, [A] LobbyGate<A>, [] RelayPass, [] RelayPeer, [] RoomSearch);
}
