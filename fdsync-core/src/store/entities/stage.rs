//! The whole world as its authority has published it.

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::{History, Rows};
use crate::ids::FrameId;
use crate::math::{Fixed, Vec3};
use crate::memory::{Memory, OutOfMemory};
use crate::wire::Writer;
use crate::wire::sighting::Flags;

/// An entity's number, which its world chooses from below the room's `max_entities`. To use one
/// again for another entity, leave it out of an update first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct EntityId(pub u32);

/// From where, and how far, a member sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sight {
    pub(super) own: Option<EntityId>,
    /// Without one, that of its own entity.
    pub(super) centre: Option<Vec3>,
    pub(crate) radius: Fixed,
}

impl Sight {
    /// The whole world, up to the room's `max_visible`.
    pub const EVERYTHING: Self = Self { own: None, centre: Some(Vec3::ZERO), radius: Fixed::MAX };

    /// The player controls this entity, predicts it, and sees so far around it.
    pub const fn of(own: EntityId, radius: Fixed) -> Self {
        Self { own: Some(own), centre: None, radius }
    }

    /// It controls nothing, and sees so far around a point.
    pub fn from_point(centre: impl Into<Vec3>, radius: Fixed) -> Self {
        Self { own: None, centre: Some(centre.into()), radius }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Head {
    /// Nothing if it is seen from everywhere.
    pub(super) position: Option<Vec3>,
    /// The first update of those up to now at which it was as at the one before.
    pub(super) rests_since: Option<FrameId>,
}

pub(crate) struct Stage<M: Memory> {
    history: History<M>,
    heads: M::Table<Head>,
    pub(super) grid: Grid<M>,
    /// The frame of the last update.
    pub(crate) update: Option<FrameId>,
}

impl<M: Memory> Stage<M> {
    pub(crate) fn new(
        memory: &mut M,
        entities: usize,
        depth: usize,
        max_len: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            history: History::new(memory, entities, depth, max_len)?,
            heads: memory.table(entities, Head::default)?,
            grid: Grid::new(memory, entities)?,
            update: None,
        })
    }

    pub(crate) fn clear(&mut self, interval: u32) {
        self.history.clear(interval);
        self.update = None;
    }

    pub(crate) fn rows(&self) -> Rows<'_> {
        self.history.rows()
    }

    /// Nothing if the id or the state is too large.
    pub(crate) fn put(
        &mut self,
        frame: FrameId,
        (id, position): (EntityId, Option<Vec3>),
        write: &mut dyn FnMut(&mut Writer) -> Option<()>,
    ) -> Option<()> {
        self.heads.get_mut(id.0 as usize)?.position = position;
        self.history.put(id.0, frame, Flags::default(), write)
    }

    /// Makes what was put at `frame` an update, for members who see at least `least_radius` far.
    pub(crate) fn close_update(&mut self, frame: FrameId, least_radius: Fixed) {
        let (rows, previous) = (self.history.rows(), self.update.replace(frame));
        self.grid.clear(rows.end(), least_radius);
        for (id, head) in (0..rows.end()).zip(self.heads.iter_mut()) {
            let Some(now) = rows.get(id, frame) else { continue };
            let before = previous.and_then(|previous| rows.get(id, previous));
            let is_resting = before.is_some_and(|before| before.bytes == now.bytes);
            head.rests_since = head.rests_since.or(Some(frame)).filter(|_| is_resting);
            self.grid.insert(id, head.position);
        }
    }

    /// An entity that is in the last update.
    pub(super) fn head(&self, id: u32) -> Option<Head> {
        self.rows().get(id, self.update?).and(self.heads.get(id as usize).copied())
    }
}
