//! How a correction is shown: the old prediction lives on for a moment, and fades into the new.

use crate::ids::FrameId;
use crate::math::Fixed;
use crate::wire::entity::{EntityId, MAX_GROUP};

#[derive(Clone, Default)]
pub(super) struct Fades {
    /// How many frames one takes.
    frames: u32,
    /// The frame that is predicted last but one.
    now: FrameId,
    /// The frame at which the old prediction of each entity has gone.
    ends: heapless::Vec<(EntityId, FrameId), MAX_GROUP, u8>,
}

impl Fades {
    pub(super) fn none(frames: u32, now: FrameId) -> Self {
        Self { frames, now, ends: heapless::Vec::new() }
    }

    pub(super) fn advance(&mut self, now: FrameId) {
        self.now = now;
        self.ends.retain(|&(_, end)| now < end);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub(super) fn end_of(&self, id: EntityId) -> Option<FrameId> {
        self.ends.iter().find(|fade| fade.0 == id).map(|&(_, end)| end)
    }

    /// The end of one that begins now.
    pub(super) fn next_end(&self) -> FrameId {
        self.now + self.frames
    }

    /// With no space, or no time left, there is no fade.
    pub(super) fn insert(&mut self, id: EntityId, end: FrameId) {
        if self.now < end {
            let _ = self.ends.push((id, end));
        }
    }

    /// How far an entity's fade has got, from 0 to 1, `blend` of a frame from now.
    pub(super) fn progress(&self, id: EntityId, blend: Fixed) -> Option<Fixed> {
        let left = Fixed::from_int(self.end_of(id)?.since(self.now) as i32) - blend;
        Some(Fixed::ONE - left / Fixed::from_int(self.frames.max(1) as i32))
    }
}
