//! Follows each effect from its prediction to its confirmation, so that it is told only once.

use super::event::{Event, Events};
use crate::game::GameSpec;
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};

/// How many frames a rollback may shift an effect by.
const TOLERANCE: u32 = 4;

struct PendingEffect<E> {
    key: u64,
    frame: FrameId,
    effect: E,
    /// A rollback undid it, and no frame has emitted it since.
    is_undone: bool,
}

pub(crate) struct EffectTracker<S: GameSpec, M: Memory> {
    /// The first `len` are in use, oldest first.
    pending: M::Table<Option<PendingEffect<S::Effect>>>,
    len: usize,
}

impl<S: GameSpec, M: Memory> EffectTracker<S, M> {
    pub(crate) fn new(memory: &mut M, capacity: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { pending: memory.table(capacity, || None)?, len: 0 })
    }

    fn in_use(&mut self) -> impl Iterator<Item = &mut PendingEffect<S::Effect>> {
        self.pending.iter_mut().take(self.len).flatten()
    }

    pub(crate) fn emit(
        &mut self,
        frame: FrameId,
        key: u64,
        effect: S::Effect,
        events: &mut Events<S, M>,
    ) {
        let distance = |pending: &PendingEffect<_>| pending.frame.0.abs_diff(frame.0);
        let same = self.in_use().filter(|pending| {
            pending.is_undone && pending.key == key && distance(pending) <= TOLERANCE
        });
        let pending = PendingEffect { key, frame, effect, is_undone: false };
        if let Some(same) = same.min_by_key(|pending| pending.frame) {
            *same = pending;
        } else if let Some(free) = self.pending.get_mut(self.len) {
            events.push(Event::EffectPredicted { key, effect: pending.effect.clone() });
            *free = Some(pending);
            self.len += 1;
        } else {
            events.note_missed();
        }
    }

    pub(crate) fn undo_after(&mut self, frame: FrameId) {
        self.in_use().for_each(|pending| pending.is_undone |= pending.frame > frame);
    }

    /// Tells the fate of the effects that `confirmed` decides. An undone one is cancelled only once
    /// no frame could bring it back, or it might play twice.
    pub(crate) fn confirm(&mut self, confirmed: FrameId, events: &mut Events<S, M>) {
        let mut kept = 0;
        for index in 0..self.len {
            match self.pending.get_mut(index).and_then(Option::take) {
                Some(PendingEffect { key, frame, effect, is_undone: false })
                    if frame <= confirmed =>
                {
                    events.push(Event::EffectConfirmed { key, effect, frame });
                }
                Some(PendingEffect { key, frame, effect, is_undone: true })
                    if frame + TOLERANCE <= confirmed =>
                {
                    events.push(Event::EffectCancelled { key, effect });
                }
                undecided => {
                    self.pending
                        .get_mut(kept)
                        .into_iter()
                        .zip([undecided])
                        .for_each(|(place, it)| *place = it);
                    kept += 1;
                }
            }
        }
        self.len = kept;
    }

    /// Forgets the predicted effect that a world has emitted as this one. Returns whether there is any.
    pub(crate) fn take(&mut self, frame: FrameId, key: u64) -> bool {
        let is_same =
            |it: &PendingEffect<_>| it.key == key && it.frame.0.abs_diff(frame.0) <= TOLERANCE;
        let in_use = self.pending.get_mut(..self.len).unwrap_or_default();
        let Some(at) = in_use.iter().position(|it| it.as_ref().is_some_and(is_same)) else {
            return false;
        };
        in_use.get_mut(at..).unwrap_or_default().rotate_left(1);
        self.len -= 1;
        true
    }

    /// Cancels those that a world has not emitted, though all of its effects through `frame` have come.
    pub(crate) fn cancel_through(&mut self, frame: FrameId, events: &mut Events<S, M>) {
        self.in_use().for_each(|pending| pending.is_undone |= pending.frame <= frame);
        self.confirm(frame, events);
    }

    pub(crate) fn cancel_all(&mut self, events: &mut Events<S, M>) {
        self.in_use().for_each(|pending| pending.is_undone = true);
        self.confirm(FrameId(u32::MAX), events);
    }
}
