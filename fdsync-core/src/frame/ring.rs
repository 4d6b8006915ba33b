//! The copies of the game's state: the confirmed one, the two for drawing, and the rollback ring.

use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};

const NEWEST: usize = 0;
const PREVIOUS: usize = 1;
const CONFIRMED: usize = 2;
const SAVED: usize = 3;

pub(crate) struct States<S: 'static, M: Memory> {
    /// They stay in this table, so that no state passes through a small stack.
    states: M::Table<Option<S>>,
    /// Which frame each saved state is of.
    saved: M::Table<FrameId>,
    newest: FrameId,
    confirmed: FrameId,
}

impl<S: Clone, M: Memory> States<S, M> {
    /// `ring` counts the confirmed state.
    pub(super) fn new(memory: &mut M, ring: usize) -> Result<Self, OutOfMemory> {
        Ok(Self {
            states: memory.table(SAVED + ring - 1, || None)?,
            saved: memory.table(ring - 1, FrameId::default)?,
            newest: FrameId(0),
            confirmed: FrameId(0),
        })
    }

    /// Makes `state` the confirmed and the newest one.
    pub(super) fn reset(&mut self, frame: FrameId, state: S) {
        self.states.iter_mut().zip([state]).for_each(|(newest, state)| *newest = Some(state));
        self.copy(NEWEST, PREVIOUS);
        self.copy(NEWEST, CONFIRMED);
        self.saved.fill(FrameId(0));
        (self.newest, self.confirmed) = (frame, frame);
    }

    pub(super) fn clear(&mut self) {
        self.states.iter_mut().for_each(|state| *state = None);
        (self.newest, self.confirmed) = (FrameId(0), FrameId(0));
    }

    pub(crate) fn newest_frame(&self) -> FrameId {
        self.newest
    }

    pub(crate) fn confirmed_frame(&self) -> FrameId {
        self.confirmed
    }

    pub(crate) fn newest(&self) -> Option<&S> {
        self.states.get(NEWEST)?.as_ref()
    }

    pub(crate) fn previous(&self) -> Option<&S> {
        self.states.get(PREVIOUS)?.as_ref()
    }

    pub(crate) fn confirmed(&self) -> Option<&S> {
        self.states.get(CONFIRMED)?.as_ref()
    }

    fn confirmed_mut(&mut self) -> Option<&mut S> {
        self.states.get_mut(CONFIRMED)?.as_mut()
    }

    /// Moves the newest state on by one frame.
    pub(super) fn step(&mut self, keep_previous: bool, step: impl FnOnce(&mut S)) {
        if keep_previous {
            self.copy(NEWEST, PREVIOUS);
        }
        self.states.get_mut(NEWEST).and_then(Option::as_mut).map(step);
        self.newest = self.newest + 1;
    }

    /// Keeps the newest state to roll back to, if there is a ring.
    pub(super) fn save(&mut self) {
        if let Some(slot) = self.slot(self.newest) {
            self.saved.get_mut(slot).into_iter().for_each(|frame| *frame = self.newest);
            self.copy(NEWEST, SAVED + slot);
        }
    }

    /// Confirms the next frame, which was simulated with the right inputs. `step` runs only if that
    /// state is no longer at hand.
    pub(super) fn confirm(&mut self, step: impl FnOnce(&mut S)) {
        self.confirmed = self.confirmed + 1;
        if self.confirmed == self.newest {
            self.copy(NEWEST, CONFIRMED);
        } else if let Some(index) = self.find(self.confirmed) {
            self.copy(index, CONFIRMED);
        } else {
            self.confirmed_mut().map(step);
        }
    }

    /// Goes back to `frame`, or to the latest state before it that is at hand.
    pub(super) fn roll_back(&mut self, frame: FrameId) {
        let candidates = (self.confirmed.0 + 1..=frame.0).rev().map(FrameId);
        let saved = candidates.filter_map(|frame| Some((frame, self.find(frame)?))).next();
        let (frame, index) = saved.unwrap_or((self.confirmed, CONFIRMED));
        self.copy(index, NEWEST);
        self.newest = frame;
    }

    fn slot(&self, frame: FrameId) -> Option<usize> {
        (frame.0 as usize).checked_rem(self.saved.len())
    }

    fn find(&self, frame: FrameId) -> Option<usize> {
        self.slot(frame)
            .filter(|&slot| self.saved.get(slot) == Some(&frame))
            .map(|slot| SAVED + slot)
    }

    fn copy(&mut self, from: usize, to: usize) {
        if let Ok([from, to]) = self.states.get_disjoint_mut([from, to]) {
            to.clone_from(from);
        }
    }
}
