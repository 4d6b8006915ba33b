//! Lab matches that fit the emulated board, so that every target plays the same ones.

use fdsync_core::{Heap, RoomSettings, Simulation};
use fdsync_lab::{Capacity, Match, MatchBuilder};

pub(crate) const MAX_SNAPSHOT: u32 = 4096;

pub(crate) fn small_match<S: Simulation<Assets = ()>>(
    settings: RoomSettings,
) -> MatchBuilder<S, Heap> {
    let settings = settings.with_spectators(1);
    Match::players_in(Heap, settings.seats(), ())
        .with_settings(|_| settings)
        .with_room_config(|config| config.with_max_snapshot(MAX_SNAPSHOT))
        .with_client_config(|config| {
            config.with_room_limits(settings).with_max_snapshot(MAX_SNAPSHOT)
        })
        .with_capacity(Capacity::SMALL.with_datagrams(128).with_spare_clients(1))
        .without_logs()
}
