//! Matches of state sync, whose room has an authority beside it.

use fdsync_core::{Authority, Instant, Memory, Room, StateSync, World};

use super::{Match, MatchBuilder, set_up};
use crate::Address;

/// Runs beside the room whenever that has been handed something.
pub(super) trait Official<M: Memory>: core::any::Any {
    fn drive(&mut self, now: Instant, room: &mut Room<Address, M>);
}

impl<W: World, M: Memory + 'static> Official<M> for Authority<W, M> {
    fn drive(&mut self, now: Instant, room: &mut Room<Address, M>) {
        Authority::drive(self, now, room);
    }
}

impl<W: World<Assets: Clone>, M: Memory + 'static> MatchBuilder<StateSync<W>, M> {
    /// Gives the room an authority with the clients' assets. The room's pacing must be state sync.
    pub fn with_authority(mut self) -> Self {
        self.appoint = Some(|memory, settings, assets| {
            Box::new(set_up("the authority", Authority::<W, M>::new(memory, settings, assets)))
        });
        self
    }
}

impl<W: World, M: Memory + 'static> Match<StateSync<W>, M> {
    /// The authority's world, to read or to change.
    #[track_caller]
    pub fn world(&mut self) -> &mut W {
        let official = self.official.as_deref_mut().map(|it| it as &mut dyn core::any::Any);
        let authority = official.and_then(|it| it.downcast_mut::<Authority<W, M>>());
        authority.and_then(Authority::world_mut).expect("no authority has started a match")
    }
}
