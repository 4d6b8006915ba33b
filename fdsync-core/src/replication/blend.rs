//! An entity at a moment between two of its states. A client and its authority share this, so that
//! what is rewound is what was drawn.

use super::entity::{Entity, between};
use super::history::EntityState;
use super::view_time::ViewTime;
use crate::wire::value::decode;

/// Two states to blend between, or one to show as it is.
#[derive(Clone, Copy)]
pub(super) struct StateBlend<'a> {
    pub(super) first: EntityState<'a>,
    pub(super) second: Option<EntityState<'a>>,
    pub(super) time: ViewTime,
}

impl StateBlend<'_> {
    pub(super) fn entity<E: Entity>(self) -> Option<E> {
        let first: E = decode(self.first.bytes)?;
        let Some(second) = self.second else { return Some(first) };
        let t = self.time.between(self.first.frame, second.frame);
        Some(between(first, decode(second.bytes)?, t))
    }

    /// That of [`entity`](Self::entity), for the price of one state.
    pub(super) fn jumps<E: Entity>(self) -> Option<u8> {
        let reached = self.second.filter(|second| self.time.frame() >= second.frame);
        decode::<E>(reached.unwrap_or(self.first).bytes).map(|entity| entity.jumps())
    }
}
