//! Runs a world's own code ahead of its server, and tells the game of effects.

use crate::game::Frame;
use crate::ids::{FrameId, Seats};
use crate::memory::{Memory, OutOfMemory};
use crate::replication::{Audience, Prediction, StateSync, ViewState, World, WorldEffect};
use crate::rollback::{EffectTracker, Event, Events, InputPipeline};

/// A predicted effect is cancelled once the server has got so many updates past it, since one that is lost
/// comes with the next.
const PATIENCE: u32 = 3;

pub(super) struct Predictor<W: World, M: Memory> {
    pub(super) group: Prediction<W::Entity, M>,
    effects: EffectTracker<StateSync<W>, M>,
    seats: Seats,
    /// The newest frame, and how many rollbacks there had been, when it last predicted.
    predicted: Option<(FrameId, u64)>,
}

impl<W: World, M: Memory> Predictor<W, M> {
    pub(super) fn new(
        memory: &mut M,
        max_visible: usize,
        effects: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            group: Prediction::new(memory, max_visible)?,
            effects: EffectTracker::new(memory, effects)?,
            seats: Seats::NONE,
            predicted: None,
        })
    }

    pub(super) fn begin_stream(&mut self, seats: Seats) {
        (self.seats, self.predicted) = (seats, None);
    }

    /// Predicts again, if anything has changed.
    pub(super) fn update(
        &mut self,
        view: &mut ViewState<M>,
        (pipeline, assets): (&InputPipeline<StateSync<W>, M>, &W::Assets),
        events: &mut Events<StateSync<W>, M>,
    ) {
        let (now, base) = ((pipeline.newest_frame(), pipeline.rollbacks.0), view.base_update());
        if view.take_news() | (self.predicted.replace(now) != Some(now)) {
            self.effects.undo_after(base.unwrap_or(FrameId::LAST));
            self.group.update(view, now.0, |group, run| {
                let emit = |frame, key, effect: WorldEffect| {
                    if !run.is_muted && effect.bytes.is_ok() && effect.audience != Audience::Outcome
                    {
                        self.effects.emit(frame, key, effect, events);
                    }
                };
                let step = |frame: &mut Frame<'_, _>| W::predict(group, frame, assets);
                pipeline.lend_frames(self.seats, (run.after, run.through), emit, step);
            });
        }
        let settled = base.or(view.newest()).unwrap_or_default();
        self.tell(view, (settled, view.time().map(|time| time.frame())), events);
        self.effects.cancel_through(settled - PATIENCE * view.history().interval(), events);
    }

    /// With no frame to come, tells of all effects that have arrived.
    pub(super) fn finish(&mut self, view: &mut ViewState<M>, events: &mut Events<StateSync<W>, M>) {
        self.group.clear();
        self.tell(view, (FrameId::LAST, Some(FrameId::LAST)), events);
        self.effects.cancel_all(events);
    }

    /// One that was predicted is confirmed once no frame through `settled` can emit it again. Any other is
    /// played when it is drawn.
    fn tell(
        &mut self,
        view: &mut ViewState<M>,
        (settled, drawn): (FrameId, Option<FrameId>),
        events: &mut Events<StateSync<W>, M>,
    ) {
        if view.effects.take_missed() {
            events.note_missed();
        }
        view.effects.drain(|frame, key, effect| {
            let was_predicted = frame <= settled && self.effects.take(frame, key);
            if !was_predicted {
                if frame > settled || Some(frame) > drawn {
                    return false;
                }
                events.push(Event::EffectPredicted { key, effect: effect.clone() });
            }
            events.push(Event::EffectConfirmed { key, effect, frame });
            true
        });
    }
}
