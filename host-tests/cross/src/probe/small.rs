//! Lab matches that fit the emulated board, so that every target plays the same ones.

use alloc::boxed::Box;

use fdsync_core::{Memory, OutOfMemory, RoomSettings, Simulation};
use fdsync_lab::{Capacity, Match, MatchBuilder};

pub(crate) const MAX_SNAPSHOT: u32 = 4096;

/// The lab's own `Heap` comes only with `std`.
pub(crate) struct Boxes;

impl Memory for Boxes {
    type Table<T: 'static> = Box<[T]>;

    fn table<T: 'static>(
        &mut self,
        len: usize,
        fill: impl FnMut() -> T,
    ) -> Result<Box<[T]>, OutOfMemory> {
        Ok(core::iter::repeat_with(fill).take(len).collect())
    }
}

pub(crate) fn small_match<S: Simulation<Assets = ()>>(
    settings: RoomSettings,
) -> MatchBuilder<S, Boxes> {
    let settings = settings.with_spectators(1);
    Match::players_in(Boxes, settings.seats(), ())
        .with_settings(|_| settings)
        .with_client_config(|config| {
            config.with_room_limits(settings).with_max_snapshot(MAX_SNAPSHOT)
        })
        .with_capacity(Capacity::SMALL.with_datagrams(128).with_spare_clients(1))
        .without_logs()
}
