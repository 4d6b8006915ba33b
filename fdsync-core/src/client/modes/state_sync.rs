//! State sync: the client keeps time, sends inputs and draws the entities that it is sent. It has
//! no state of the game, and so nothing to roll back, hash or heal.

use super::{ClientMode, NewStream};
use crate::client::config::ClientConfig;
use crate::client::error::ClientError;
use crate::client::predictor::Predictor;
use crate::client::view::ViewClient;
use crate::disconnect::Disconnect;
use crate::ids::{FrameId, Seats};
use crate::memory::{Memory, OutOfMemory};
use crate::replication::{StateSync, ViewState, World};
use crate::rollback::{DelayPolicy, Events, Goal, InputEngine, InputPipeline, Pacer};
use crate::time::Instant;
use crate::violation::Violation;
use crate::wire::notice::SyncSource;

/// What the pacer is told. Inputs that are sent earlier make shots older.
const PACER_WINDOW: u32 = 12;

pub(in crate::client) struct StateSyncMode<W: World, M: Memory> {
    pub(crate) engine: InputEngine<StateSync<W>, M>,
    pub(crate) view: ViewClient<M>,
    pub(in crate::client) predictor: Predictor<W, M>,
    pub(crate) assets: W::Assets,
}

impl<W: World, M: Memory> StateSyncMode<W, M> {
    pub(crate) fn new(
        memory: &mut M,
        config: &ClientConfig,
        assets: W::Assets,
    ) -> Result<Self, OutOfMemory> {
        let engine = InputEngine::new(memory, config.capacity())?;
        let state = ViewState::new(memory, config.updates(), config.view)?;
        let view = ViewClient::new(memory, state, StateSync::<W>::shapes())?;
        let predictor =
            Predictor::new(memory, config.updates().max_visible, config.max_events.into())?;
        Ok(Self { engine, view, predictor, assets })
    }
}

impl<W: World, M: Memory> ClientMode<StateSync<W>, M> for StateSyncMode<W, M> {
    fn pipeline(&self) -> &InputPipeline<StateSync<W>, M> {
        &self.engine.pipeline
    }

    fn pipeline_mut(&mut self) -> &mut InputPipeline<StateSync<W>, M> {
        &mut self.engine.pipeline
    }

    fn window(&self, config: &ClientConfig, _: Seats) -> u32 {
        config.window.into()
    }

    fn pacer(&self, stream: NewStream, _: u32, policy: DelayPolicy) -> Pacer {
        Pacer::new(stream.settings.rate, PACER_WINDOW, policy, false)
    }

    fn begin_stream(
        &mut self,
        NewStream { settings, seats, start, is_same_match }: NewStream,
        events: &mut Events<StateSync<W>, M>,
    ) -> Result<(), ClientError> {
        self.predictor.finish(&mut self.view.state, events);
        self.view.clear(settings);
        self.predictor.begin_stream(seats);
        self.engine.take_seats(*settings, seats, start.own_from, is_same_match, events);
        match start.source {
            SyncSource::Start => self.engine.begin(),
            SyncSource::Confirmed => {
                self.engine.begin_from_confirmed().map_err(ClientError::Fatal)?
            }
            SyncSource::ResumePoint(point) => {
                self.engine.begin_from_resume_point(point, seats, events)
            }
            SyncSource::Saved | SyncSource::Snapshot { .. } => {
                return Err(Violation::Inconsistent.into());
            }
        }
        Ok(())
    }

    fn abandon(&mut self, events: &mut Events<StateSync<W>, M>) {
        self.predictor.finish(&mut self.view.state, events);
        self.engine.abandon(events);
    }

    fn absorb(&mut self, events: &mut Events<StateSync<W>, M>) -> Result<(), Disconnect> {
        self.engine.absorb(self.view.state.base_update(), events)
    }

    fn simulate(
        &mut self,
        goal: Goal,
        events: &mut Events<StateSync<W>, M>,
    ) -> Result<bool, Disconnect> {
        self.engine.simulate(goal, events)?;
        self.update_view(events);
        Ok(false)
    }

    fn update_view(&mut self, events: &mut Events<StateSync<W>, M>) {
        let (view, pipeline) = (&mut self.view.state, &self.engine.pipeline);
        if pipeline.is_finished() {
            self.predictor.finish(view, events);
        } else {
            self.predictor.update(view, (pipeline, &self.assets), events);
        }
    }

    fn view(&self) -> Option<&ViewClient<M>> {
        Some(&self.view)
    }

    fn view_mut(&mut self) -> Option<&mut ViewClient<M>> {
        Some(&mut self.view)
    }

    fn note_inputs(&mut self, own: Seats) {
        self.engine.pipeline.inputs.do_without_others(own);
    }

    fn note_tick(&mut self, now: Instant, pacer: &Pacer, played: FrameId) {
        if let Some(clock) = pacer.position(now) {
            self.view.state.advance(clock);
            self.engine.played = played;
        }
    }

    fn note_room_closed(&mut self) {
        self.engine.played = FrameId::LAST;
    }
}
