//! The whole world as its authority has published it.

use core::ops::Range;

use super::effects::EffectLog;
use super::grid::Grid;
use crate::buffer::{Buffer, BufferSize};
use crate::ids::FrameId;
use crate::math::{Fixed, Vec3, WideVec3};
use crate::memory::{Memory, OutOfMemory};
use crate::replication::history::{EntityHistory, EntityState, HistoryRef};
use crate::wire::Writer;
use crate::wire::entity::{EntityError, EntityId, Flags, MAX_LARGE_ENTITY};
use crate::wire::value::ValueError;

/// From where, and how far, a member sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sight {
    pub(crate) own: Option<EntityId>,
    /// Without one, that of its own entity.
    pub(super) centre: Option<WideVec3>,
    pub(crate) radius: Fixed,
}

impl Sight {
    /// The whole world, up to the room's `max_visible`.
    pub const EVERYTHING: Self =
        Self { own: None, centre: Some(WideVec3::ZERO), radius: Fixed::MAX };

    /// The player controls this entity, predicts it, and sees so far around it.
    pub const fn of(own: EntityId, radius: Fixed) -> Self {
        Self { own: Some(own), centre: None, radius }
    }

    /// It controls nothing, and sees so far around a point.
    pub fn from_point(centre: impl Into<Vec3>, radius: Fixed) -> Self {
        Self::from_place(centre.into().into(), radius)
    }

    /// As [`from_point`](Self::from_point), in a [large world](crate::Entity::place).
    pub const fn from_place(centre: WideVec3, radius: Fixed) -> Self {
        Self { own: None, centre: Some(centre), radius }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct EntityMeta {
    /// Nothing if it is seen from everywhere.
    pub(super) position: Option<WideVec3>,
    /// The first update of those up to now at which it was as at the one before.
    pub(super) rests_since: Option<FrameId>,
    /// Why it was left out when it was last published.
    refusal: Option<EntityError>,
}

/// An entity that was published and left out.
#[derive(Clone, Copy)]
pub(super) struct RefusedEntity {
    pub(super) id: EntityId,
    pub(super) position: Option<WideVec3>,
    pub(super) cause: EntityError,
}

pub(crate) struct ServerEntities<M: Memory> {
    history: EntityHistory<M>,
    /// Where an entity is encoded.
    scratch: Buffer<M>,
    /// The longest that the history has set space aside for.
    pub(super) max_len: usize,
    metas: M::Table<EntityMeta>,
    grid: Grid<M>,
    pub(super) effects: EffectLog<M>,
    /// The frame of the last update.
    update: Option<FrameId>,
    /// No update follows that one, so it is repeated until it has arrived.
    is_final: bool,
    /// Spans the ids of this frame whose entries in `metas` have a refusal.
    refused: Range<u32>,
    /// The first of this frame whose id is too high.
    beyond: Option<RefusedEntity>,
}

impl<M: Memory> ServerEntities<M> {
    pub(crate) fn new(
        memory: &mut M,
        entities: usize,
        depth: usize,
        (max_len, allowance): (usize, usize),
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            history: EntityHistory::new(memory, entities, depth, (max_len, allowance))?,
            scratch: Buffer::new(memory, BufferSize { first: max_len, most: MAX_LARGE_ENTITY })?,
            max_len,
            metas: memory.table(entities, EntityMeta::default)?,
            grid: Grid::new(memory, entities)?,
            effects: EffectLog::new(memory)?,
            update: None,
            is_final: false,
            refused: 0..0,
            beyond: None,
        })
    }

    pub(crate) fn clear(&mut self, interval: u32) {
        self.history.clear(interval);
        (self.update, self.is_final) = (None, false);
    }

    pub(crate) fn history(&self) -> HistoryRef<'_> {
        self.history.by_ref()
    }

    /// What a world reads, and what it adds to, while it steps.
    pub(crate) fn history_and_effects(&mut self) -> (HistoryRef<'_>, &mut EffectLog<M>) {
        (self.history.by_ref(), &mut self.effects)
    }

    pub(crate) fn last_update(&self) -> Option<FrameId> {
        self.update
    }

    pub(crate) fn is_final(&self) -> bool {
        self.is_final
    }

    /// Says that no update follows the last one, or the one that is published next.
    pub(crate) fn mark_final(&mut self) {
        self.is_final = true;
    }

    /// Forgets the refusals of the frame before.
    pub(crate) fn begin_frame(&mut self) {
        let Range { start, end } = core::mem::take(&mut self.refused);
        let metas = self.metas.get_mut(start as usize..end as usize).unwrap_or_default();
        metas.iter_mut().for_each(|meta| meta.refusal = None);
        self.beyond = None;
    }

    pub(crate) fn put(
        &mut self,
        frame: FrameId,
        (id, position): (EntityId, Option<WideVec3>),
        write: &mut dyn FnMut(&mut Writer) -> Result<(), ValueError>,
    ) -> Result<(), EntityError> {
        let Some(meta) = self.metas.get_mut(id.0 as usize) else {
            self.beyond.get_or_insert(RefusedEntity {
                id,
                position,
                cause: EntityError::IdTooHigh,
            });
            return Err(EntityError::IdTooHigh);
        };
        let len = self.scratch.fill(ValueError::TooLarge, |buffer| {
            let mut out = Writer::new(buffer);
            write(&mut out).map(|()| out.len())
        });
        let stored = len.and_then(|len| {
            let bytes = self.scratch.get(..len).unwrap_or_default();
            let state = EntityState { frame, flags: Flags::default(), bytes };
            self.history.put(id.0, state).map_err(|_| ValueError::TooLarge)
        });
        (meta.position, meta.refusal) = (position, stored.err().map(EntityError::of_value));
        let Some(cause) = meta.refusal else { return Ok(()) };
        let Range { start, end } = self.refused;
        self.refused = if start < end { start.min(id.0) } else { id.0 }..end.max(id.0 + 1);
        Err(cause)
    }

    /// Why an entity that a world means to have is not in this frame, if it is known.
    pub(super) fn refusal(&self, id: EntityId) -> Option<RefusedEntity> {
        let Some(meta) = self.metas.get(id.0 as usize) else {
            let unplaced = RefusedEntity { id, position: None, cause: EntityError::IdTooHigh };
            return self.beyond.map(|first| if first.id == id { first } else { unplaced });
        };
        Some(RefusedEntity { id, position: meta.position, cause: meta.refusal? })
    }

    pub(super) fn refusals(&self) -> impl Iterator<Item = RefusedEntity> {
        self.refused.clone().filter_map(|id| self.refusal(EntityId(id))).chain(self.beyond)
    }

    /// Makes what was put at `frame` an update, for members who see at least `least_radius` far.
    pub(crate) fn close_update(&mut self, frame: FrameId, least_radius: Fixed) {
        self.history.free_spill_before(frame - self.history().span());
        let (history, previous) = (self.history.by_ref(), self.update.replace(frame));
        self.grid.clear(history.end(), least_radius);
        for (id, meta) in (0..history.end()).zip(self.metas.iter_mut()) {
            let Some(now) = history.get(id, frame) else { continue };
            let before = previous.and_then(|previous| history.get(id, previous));
            let is_resting = before.is_some_and(|before| before.bytes == now.bytes);
            meta.rests_since = meta.rests_since.or(Some(frame)).filter(|_| is_resting);
            self.grid.insert(id, meta.position);
        }
    }

    pub(super) fn grid(&self) -> &Grid<M> {
        &self.grid
    }

    /// An entity's state in the last update.
    pub(super) fn latest(&self, id: u32) -> Option<EntityState<'_>> {
        self.history().get(id, self.update?)
    }

    /// Nothing unless the entity is in the last update.
    pub(super) fn meta(&self, id: u32) -> Option<EntityMeta> {
        self.latest(id).and(self.metas.get(id as usize).copied())
    }
}
