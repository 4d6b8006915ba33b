//! The entities that a client predicts, as the game's code sees them.

use core::fmt;

use super::entities::ClientTrack;
use crate::ids::FrameId;
use crate::replication::entity::Entity;
use crate::replication::history::HistoryRef;
use crate::wire::entity::EntityId;
use crate::wire::value::decode;

const PROVISIONAL: u32 = 1 << 31;

impl EntityId {
    /// Whether it stands for a [predicted spawn](PredictedGroup::spawn) that the server has yet to confirm.
    pub const fn is_provisional(self) -> bool {
        self.0 & PROVISIONAL != 0
    }
}

/// The id that an entity has, or had, as a predicted spawn.
pub(super) fn provisional_id(entity: &impl Entity) -> Option<EntityId> {
    entity.spawn_key().map(|key| EntityId(PROVISIONAL | key))
}

/// A place in a group. The first is the own entity's.
pub(super) type Slot<E> = Option<(EntityId, E)>;

pub(super) fn find<E>(slots: &[Slot<E>], id: EntityId) -> Option<&E> {
    slots.iter().flatten().find(|member| member.0 == id).map(|(_, entity)| entity)
}

/// The newest state of each entity in sight that is not predicted.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub(super) history: HistoryRef<'a>,
    pub(super) tracks: &'a [ClientTrack],
}

impl<'a> Surroundings<'a> {
    fn ids(self) -> impl Iterator<Item = (u32, EntityId)> + Clone {
        let is_other = |track: &ClientTrack| track.gone_at.is_none() && !track.predicted.is_yes();
        let others = (0..).zip(self.tracks).filter(move |(_, track)| is_other(track));
        others.filter_map(|(index, track)| Some((index, track.id?)))
    }

    fn entity<E: Entity>(self, index: u32) -> Option<E> {
        decode(self.history.as_of(index, FrameId::LAST)?.bytes)
    }

    pub(super) fn get<E: Entity>(self, id: EntityId) -> Option<E> {
        self.entity(self.ids().find(|other| other.1 == id)?.0)
    }
}

/// The entities that [`World::predict`](crate::World::predict) moves, and the others around them.
pub struct PredictedGroup<'a, E> {
    pub(super) slots: &'a mut [Slot<E>],
    pub(super) surroundings: Surroundings<'a>,
}

impl<E> fmt::Debug for PredictedGroup<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.slots.iter().flatten().map(|(id, _)| id)).finish()
    }
}

impl<'a, E: Entity> PredictedGroup<'a, E> {
    /// The player's own entity, which every group has.
    pub fn own(&self) -> Option<(EntityId, &E)> {
        self.slots.first()?.as_ref().map(|(id, entity)| (*id, entity))
    }

    /// The same, to change.
    pub fn own_mut(&mut self) -> Option<&mut E> {
        self.slots.first_mut()?.as_mut().map(|(_, entity)| entity)
    }

    /// An entity of the group.
    pub fn get(&self, id: EntityId) -> Option<&E> {
        find(self.slots, id)
    }

    /// The same, to change.
    pub fn get_mut(&mut self, id: EntityId) -> Option<&mut E> {
        self.iter_mut().find(|member| member.0 == id).map(|(_, entity)| entity)
    }

    /// All of the group, the own entity first.
    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &E)> {
        self.slots.iter().flatten().map(|(id, entity)| (*id, entity))
    }

    /// The same, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (EntityId, &mut E)> {
        self.slots.iter_mut().flatten().map(|(id, entity)| (*id, entity))
    }

    /// The entities in sight that are not of the group, as the server last sent them, to collide with.
    /// It does not borrow the group.
    pub fn others(&self) -> impl Iterator<Item = (EntityId, E)> + Clone + use<'a, E> {
        let around = self.surroundings;
        around.ids().filter_map(move |(index, id)| Some((id, around.entity(index)?)))
    }

    /// One of [`others`](Self::others).
    pub fn other(&self, id: EntityId) -> Option<E> {
        self.surroundings.get(id)
    }

    /// Adds an entity that the server should spawn too, and returns its id for now. It is matched to the
    /// one with the same [`spawn_key`](Entity::spawn_key), which [`predicts`](crate::World::predicts) must
    /// name, or else withdrawn. Nothing is added if it has no key, or the group is full.
    pub fn spawn(&mut self, entity: E) -> Option<EntityId> {
        let id = provisional_id(&entity)?;
        // The server may have spawned it a little sooner.
        if let Some((known, _)) =
            self.iter().find(|(_, member)| provisional_id(*member) == Some(id))
        {
            return Some(known);
        }
        *self.slots.iter_mut().find(|slot| slot.is_none())? = Some((id, entity));
        Some(id)
    }

    /// Runs `keep` on each entity but the own one, and despawns those for which it returns false.
    pub fn retain(&mut self, mut keep: impl FnMut(EntityId, &mut E) -> bool) {
        for slot in self.slots.iter_mut().skip(1) {
            slot.take_if(|(id, entity)| !keep(*id, entity));
        }
    }
}
