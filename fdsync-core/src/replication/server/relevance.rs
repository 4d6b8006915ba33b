//! What one member sees of the last update, and how much each entity matters to it.

use super::entities::{ServerEntities, Sight};
use crate::ids::FrameId;
use crate::math::Wide;
use crate::math::{Fixed, WideVec3};
use crate::memory::Memory;
use crate::wire::entity::{EntityError, EntityId};

/// What the nearest entities gain in priority with each update that they wait. The furthest gain 1.
pub(super) const MOST_WEIGHT: u32 = 8;

/// Less only than the own entity's.
pub(super) const PREDICTED_WEIGHT: u32 = u32::MAX / 2;

/// What a world says of an entity within a member's radius.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    Hidden,
    Seen { importance: u8 },
    Predicted,
}

pub(super) struct Relevance<'a, M: Memory, F> {
    pub(super) entities: &'a ServerEntities<M>,
    pub(super) update: FrameId,
    pub(super) sight: Sight,
    pub(super) centre: Option<WideVec3>,
    interest: F,
}

impl<'a, M: Memory, F: Fn(EntityId) -> Interest> Relevance<'a, M, F> {
    /// Nothing before the first update.
    pub(super) fn new(entities: &'a ServerEntities<M>, sight: Sight, interest: F) -> Option<Self> {
        let update = entities.last_update()?;
        // A player whose own entity is refused still sees what is around it.
        let own = |id: EntityId| match entities.meta(id.0) {
            Some(meta) => meta.position,
            None => entities.refusal(id)?.position,
        };
        Some(Self {
            entities,
            update,
            sight,
            centre: sight.centre.or_else(|| own(sight.own?)),
            interest,
        })
    }

    pub(super) fn is_own(&self, id: u32) -> bool {
        self.sight.own == Some(EntityId(id))
    }

    /// How much an entity matters, if it is seen within `radius`.
    pub(super) fn weight(&self, id: u32, radius: Fixed) -> Option<u32> {
        self.weight_at(id, self.entities.meta(id)?.position, radius)
    }

    fn weight_at(&self, id: u32, position: Option<WideVec3>, radius: Fixed) -> Option<u32> {
        if self.is_own(id) {
            return Some(u32::MAX);
        }
        let weight = position.map_or(Some(MOST_WEIGHT / 2), |it| self.nearness(it, radius))?;
        match (self.interest)(EntityId(id)) {
            Interest::Hidden => None,
            Interest::Seen { importance } => Some(weight * u32::from(importance.max(1))),
            Interest::Predicted => Some(PREDICTED_WEIGHT),
        }
    }

    /// The weight of what is at a place, if that is within `radius`.
    pub(super) fn nearness(&self, place: WideVec3, radius: Fixed) -> Option<u32> {
        let (distance, reach) = (self.distance_squared(place)?, radius.to_wide());
        if distance > reach * reach && radius != Fixed::MAX {
            return None;
        }
        let share = distance.to_bits() / (reach * reach).to_bits().div_euclid(64).max(1);
        Some(MOST_WEIGHT - share.unsigned_abs().isqrt().min(u64::from(MOST_WEIGHT) - 1) as u32)
    }

    fn distance_squared(&self, place: WideVec3) -> Option<Wide> {
        Some(place.offset_from(self.centre?).length_squared())
    }

    /// Who has the first claim to a track: the own entity, the predicted ones, those that are seen from
    /// everywhere, and then the others by the square of their distance over their importance.
    pub(super) fn remoteness(&self, id: u32) -> u64 {
        let Some(meta) = self.entities.meta(id).filter(|_| !self.is_own(id)) else { return 0 };
        let Interest::Seen { importance } = (self.interest)(EntityId(id)) else { return 1 };
        let distance = meta.position.and_then(|place| self.distance_squared(place));
        let scale = u64::from(importance.max(1)).pow(2);
        distance.map_or(2, |distance| distance.to_bits().unsigned_abs() / scale + 3)
    }

    /// An entity that it would see if the room could send it. Its own comes first.
    pub(super) fn refusal(&self) -> Option<(EntityId, EntityError)> {
        let own = self.sight.own.and_then(|own| self.entities.refusal(own));
        let mut all = own.into_iter().chain(self.entities.refusals());
        let seen = all.find(|it| self.weight_at(it.id.0, it.position, self.sight.radius).is_some());
        seen.map(|it| (it.id, it.cause))
    }
}
