//! The game's world, which holds the newest frame, and the states that it has saved: the confirmed
//! one, the previous one for drawing, and the rollback ring.
//!
//! A state is saved only when a predicted frame is about to replace it, so lockstep saves none.

use core::sync::atomic::{AtomicBool, Ordering};

use crate::game::{GameError, Rollback, with_saved};
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};

const PREVIOUS: usize = 0;
/// From here on the confirmed state and the saved ones trade places, to save a copy each frame.
const TRADED: usize = 1;

/// A state of the ring: which frame it is of, and where it lies.
#[derive(Clone, Copy)]
struct RingEntry {
    frame: FrameId,
    place: usize,
}

pub(crate) struct States<S: Rollback, M: Memory> {
    /// They stay in these tables, so that none passes through a small stack.
    world: M::Table<Option<S>>,
    states: M::Table<Option<S::State>>,
    ring: M::Table<RingEntry>,
    confirmed_place: usize,
    /// The world has yet to load the confirmed state.
    is_load_due: bool,
    /// The world is the confirmed state, and the one in that place is out of date.
    is_world_confirmed: bool,
    /// The game has asked for the previous state. It is atomic so that a client stays `Sync`.
    is_previous_wanted: AtomicBool,
    has_previous: bool,
}

impl<S: Rollback, M: Memory> States<S, M> {
    /// `ring` counts the confirmed state.
    pub(super) fn new(memory: &mut M, ring: usize) -> Result<Self, OutOfMemory> {
        let mut place = TRADED;
        Ok(Self {
            world: memory.table(1, || None)?,
            states: memory.table(TRADED + ring, || None)?,
            ring: memory.table(ring - 1, || {
                place += 1;
                RingEntry { frame: FrameId(0), place }
            })?,
            confirmed_place: TRADED,
            is_load_due: false,
            is_world_confirmed: false,
            is_previous_wanted: AtomicBool::new(false),
            has_previous: false,
        })
    }

    pub(crate) fn newest(&self) -> Option<&S> {
        self.world.first()?.as_ref()
    }

    /// Until a frame has followed the game's first call, a large state stands in for its previous.
    pub(crate) fn previous(&self) -> Option<&S::State> {
        self.is_previous_wanted.store(true, Ordering::Relaxed);
        match self.has_previous {
            true => self.states.get(PREVIOUS)?.as_ref(),
            false => self.newest().and_then(S::as_state).or(self.confirmed()),
        }
    }

    pub(crate) fn confirmed(&self) -> Option<&S::State> {
        match self.is_world_confirmed {
            true => self.newest()?.as_state(),
            false => self.states.get(self.confirmed_place)?.as_ref(),
        }
    }

    /// The place of the world, which is empty outside a match and after the game has failed.
    pub(super) fn world(&mut self) -> Result<&mut Option<S>, GameError> {
        self.world.first_mut().ok_or(GameError)
    }

    /// Goes on from the world as it is, whose frame is confirmed.
    pub(super) fn start_from_world(&mut self, assets: &S::Assets) -> Result<(), GameError> {
        self.forget_after(FrameId(0));
        self.confirm_world(assets)
    }

    /// Goes on from a confirmed state.
    #[inline]
    pub(super) fn start_from_state(
        &mut self,
        state: S::State,
        assets: &S::Assets,
    ) -> Result<(), GameError> {
        *self.states.get_mut(self.confirmed_place).ok_or(GameError)? = Some(state);
        self.is_world_confirmed = false;
        self.forget_after(FrameId(0));
        self.load_from(self.confirmed_place, assets)
    }

    fn forget_after(&mut self, frame: FrameId) {
        let later = self.ring.iter_mut().filter(|entry| entry.frame > frame);
        later.for_each(|entry| entry.frame = FrameId(0));
    }

    pub(super) fn clear(&mut self) {
        (self.is_load_due, self.is_world_confirmed) = (false, false);
        self.world.iter_mut().for_each(|world| *world = None);
        self.states.iter_mut().for_each(|state| *state = None);
    }

    /// A large state is saved only for a game that draws the previous one.
    pub(super) fn save_as_previous(
        &mut self,
        is_large: bool,
        assets: &S::Assets,
    ) -> Result<(), GameError> {
        self.has_previous = !is_large || self.is_previous_wanted.load(Ordering::Relaxed);
        if self.has_previous { self.save_to(PREVIOUS, assets) } else { Ok(()) }
    }

    /// Keeps the world, which is at `frame`, to roll back to.
    pub(super) fn save(
        &mut self,
        frame: FrameId,
        confirmed: FrameId,
        assets: &S::Assets,
    ) -> Result<(), GameError> {
        if core::mem::take(&mut self.is_world_confirmed) {
            return self.save_to(self.confirmed_place, assets);
        }
        let entry = entry_for(&mut self.ring, frame);
        let Some(entry) = entry.filter(|entry| frame > confirmed && entry.frame != frame) else {
            return Ok(());
        };
        entry.frame = frame;
        let place = entry.place;
        self.save_to(place, assets)
    }

    pub(super) fn has(&self, frame: FrameId) -> bool {
        self.ring.iter().any(|entry| entry.frame == frame)
    }

    fn confirm_world(&mut self, assets: &S::Assets) -> Result<(), GameError> {
        self.is_world_confirmed = self.newest().and_then(S::as_state).is_some();
        if self.is_world_confirmed { Ok(()) } else { self.save_to(self.confirmed_place, assets) }
    }

    /// Confirms the next frame, which was simulated with the right inputs. `advance` runs only if
    /// that state is no longer at hand.
    pub(super) fn confirm(
        &mut self,
        frame: FrameId,
        newest: FrameId,
        assets: &S::Assets,
        advance: impl FnOnce(&mut S) -> Result<(), GameError>,
    ) -> Result<(), GameError> {
        if frame == newest {
            return self.confirm_world(assets);
        }
        if let Some(entry) = find(&mut self.ring, frame) {
            entry.frame = FrameId(0);
            core::mem::swap(&mut entry.place, &mut self.confirmed_place);
            return Ok(());
        }
        let places = self.world.first_mut().zip(self.states.get_mut(self.confirmed_place));
        let (world, confirmed) = places.ok_or(GameError)?;
        with_saved(world, confirmed, assets, advance)
    }

    /// Takes the world back to `frame`, or to the latest before it that is at hand, and returns which.
    pub(super) fn roll_back(
        &mut self,
        (frame, confirmed): (FrameId, FrameId),
        is_large: bool,
        assets: &S::Assets,
    ) -> Result<FrameId, GameError> {
        let mut candidates = (confirmed.0 + 1..=frame.0).rev().map(FrameId);
        let entry = candidates.find_map(|frame| find(&mut self.ring, frame).copied());
        let RingEntry { frame, place } =
            entry.unwrap_or(RingEntry { frame: confirmed, place: self.confirmed_place });
        // Moving it spares a copy. Should it be needed again, it is saved again.
        let is_moved = is_large && !self.is_world_confirmed && self.swap_world_with(place);
        if is_moved {
            self.is_world_confirmed = place == self.confirmed_place;
        } else {
            self.load_from(place, assets)?;
        }
        self.forget_after(frame - u32::from(is_moved));
        Ok(frame)
    }

    /// Returns false unless the game's states are worlds of their own.
    fn swap_world_with(&mut self, place: usize) -> bool {
        let world = self.world.first_mut().and_then(Option::as_mut);
        let world = world.filter(|world| world.as_state().is_some());
        let saved = self.states.get_mut(place).and_then(Option::as_mut).and_then(S::as_world);
        world.zip(saved).map(|(world, saved)| core::mem::swap(world, saved)).is_some()
    }

    /// Takes the world back to the confirmed state. A packet may call for that on any thread, so a
    /// world that is more than a value waits for [`load_if_due`](Self::load_if_due).
    pub(super) fn return_to_confirmed(&mut self, assets: &S::Assets) -> Result<(), GameError> {
        self.forget_after(FrameId(0));
        self.is_load_due = true;
        if self.newest().and_then(S::as_state).is_some() {
            self.load_if_due(assets)
        } else {
            Ok(())
        }
    }

    pub(super) fn load_if_due(&mut self, assets: &S::Assets) -> Result<(), GameError> {
        if self.is_load_due { self.load_from(self.confirmed_place, assets) } else { Ok(()) }
    }

    fn save_to(&mut self, place: usize, assets: &S::Assets) -> Result<(), GameError> {
        match (self.world.first(), self.states.get_mut(place)) {
            (Some(Some(world)), Some(state)) => world.save(state, assets),
            _ => Err(GameError),
        }
    }

    fn load_from(&mut self, place: usize, assets: &S::Assets) -> Result<(), GameError> {
        self.is_load_due = false;
        match (self.world.first_mut(), self.states.get(place)) {
            _ if self.is_world_confirmed => Ok(()),
            (Some(world), Some(Some(state))) => S::load(world, state, assets),
            _ => Err(GameError),
        }
    }
}

fn entry_for(ring: &mut [RingEntry], frame: FrameId) -> Option<&mut RingEntry> {
    ring.get_mut((frame.0 as usize).checked_rem(ring.len())?)
}

fn find(ring: &mut [RingEntry], frame: FrameId) -> Option<&mut RingEntry> {
    entry_for(ring, frame).filter(|entry| entry.frame == frame)
}
