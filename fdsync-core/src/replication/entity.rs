//! What a game's entities must be able to do, on both sides.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::math::{Fixed, Vec3, WideVec3};
use crate::wire::entity::EntityId;

/// Of a chain of attachments, so many parents are followed.
const MAX_PARENTS: u8 = 4;

/// One thing in a [`World`](crate::World), as it is sent. All of it is always of one frame.
///
/// Only the bytes that have changed travel, so use [`Quantized`](crate::math::Quantized) for
/// numbers that move.
pub trait Entity: Clone + Serialize + DeserializeOwned {
    /// Where it is. Sight is a sphere, and is looked up by `x` and `y`.
    fn position(&self) -> Vec3;

    /// The entity between this state, at 0, and the `next`, at 1. Above 1 it is extrapolated.
    /// [`Angle::lerp`](crate::math::Angle::lerp) turns the short way.
    fn blend(&self, next: &Self, t: Fixed) -> Self;

    /// Where it is, in a world that is larger than [`position`](Self::position) reaches. Sight and
    /// corrections go by this alone.
    fn place(&self) -> WideVec3 {
        self.position().into()
    }

    /// A number that the world changes when the entity jumps, as in a respawn. Two states that differ
    /// in it are never blended, and the view tells of [`Snapped`](crate::ViewEvent::Snapped).
    fn jumps(&self) -> u8 {
        0
    }

    /// The entity that it is attached to. It is drawn, and rewound, as it [follows](Self::follow) that.
    fn parent(&self) -> Option<EntityId> {
        None
    }

    /// Puts it where it is on a parent in this state.
    fn follow(&mut self, _parent: &Self) {}

    /// What matches a [predicted spawn](crate::PredictedGroup::spawn) to the server's entity: a number below
    /// 2^31 that both work out alike, and that no other entity has while this one lives. The seat and
    /// a count of its shots make one.
    fn spawn_key(&self) -> Option<u32> {
        None
    }
}

/// Blends two states, unless there is a jump between them.
pub(crate) fn between<E: Entity>(first: E, second: E, t: Fixed) -> E {
    match first.jumps() == second.jumps() {
        true => first.blend(&second, t),
        false if t < Fixed::ONE => first,
        false => second,
    }
}

/// Has an entity follow its parent, if `find` has that. `depth` counts the children that wait for it,
/// and `find` is given the parent's.
pub(crate) fn attach<E: Entity>(
    mut entity: E,
    depth: u8,
    find: impl FnOnce(EntityId, u8) -> Option<E>,
) -> E {
    let parent = entity.parent().filter(|_| depth < MAX_PARENTS);
    if let Some(parent) = parent.and_then(|id| find(id, depth + 1)) {
        entity.follow(&parent);
    }
    entity
}
