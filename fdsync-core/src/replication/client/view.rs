//! What a client of state sync draws.

use super::clock::ViewClock;
use super::entities::{ClientEntities, ClientTrack};
use super::events::{ViewEvent, ViewStats};
use super::interpolation::Interpolated;
use super::prediction::{Prediction, Smoothing};
use crate::ids::FrameId;
use crate::inputs::timeline::Position;
use crate::math::Fixed;
use crate::memory::{Memory, OutOfMemory};
use crate::replication::entity::Entity;
use crate::replication::history::HistoryRef;
use crate::replication::view_time::ViewTime;
use crate::settings::{RoomSettings, Updates};
use crate::store::Resync;
use crate::time::Span;
use crate::trace::trace;
use crate::wire::entity::{EntityError, EntityId};
use crate::wire::value::decode;

/// A client's choices for its view.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewConfig {
    pub(crate) percentile: u8,
    pub(crate) max_extrapolation: Span,
    pub(crate) smoothing: Span,
    pub(crate) snap_distance: Fixed,
}

/// All that a client keeps for its view.
pub(crate) struct ViewState<M: Memory> {
    entities: ClientEntities<M>,
    clock: ViewClock,
    prediction: Prediction<M>,
    config: ViewConfig,
    rate: u8,
    stats: ViewStats,
    /// The tracks before this one have nothing to tell.
    polled: usize,
    /// It shows the last update as it is.
    is_at_rest: bool,
}

impl<M: Memory> ViewState<M> {
    pub(crate) fn new(
        memory: &mut M,
        largest: Updates,
        config: ViewConfig,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            entities: ClientEntities::new(memory, largest.max_visible, largest.max_entity)?,
            clock: ViewClock::default(),
            prediction: Prediction::new(memory, largest.max_entity)?,
            config,
            rate: 1,
            stats: ViewStats::default(),
            polled: 0,
            is_at_rest: false,
        })
    }

    pub(crate) fn clear(&mut self, settings: &RoomSettings) {
        self.entities.clear(settings.frames_per_update());
        self.prediction.clear();
        (self.clock, self.rate, self.polled) = (ViewClock::default(), settings.rate, 0);
    }

    pub(crate) fn newest(&self) -> Option<FrameId> {
        self.clock.newest()
    }

    pub(crate) fn has_reached_first_update(&self) -> bool {
        self.clock.has_reached_first_update()
    }

    pub(crate) fn history(&self) -> HistoryRef<'_> {
        self.entities.history()
    }

    pub(crate) fn tracks(&self) -> &[ClientTrack] {
        self.entities.tracks()
    }

    /// An entity that the room has begun to leave out.
    pub(crate) fn poll_refusal(&mut self) -> Option<(EntityId, EntityError)> {
        self.entities.poll_refusal()
    }

    /// Takes a part of an update.
    pub(crate) fn handle_update(
        &mut self,
        update: FrameId,
        bytes: &[u8],
        clock: Option<Position>,
    ) -> Result<(), Resync> {
        self.clock.handle_update(
            update,
            self.entities.history().interval(),
            clock,
            self.config.percentile,
        );
        self.polled = 0;
        self.entities.handle_update(update, bytes).inspect_err(|cause| {
            trace!("an update cannot be applied", update = update, cause = cause);
        })
    }

    pub(crate) fn advance(&mut self, clock: Position) {
        self.clock.advance(clock);
        (self.stats.lag, self.polled) = (self.clock.lag().duration(self.rate), 0);
    }

    /// `moment` is the frame to predict and its blend. `run` applies the player's inputs after one
    /// frame up to another.
    pub(crate) fn view<E: Entity>(
        &mut self,
        moment: (FrameId, Fixed),
        run: impl Fn(E, FrameId, FrameId) -> E,
    ) -> View<'_, E, M> {
        let frames = Position::covered_in(self.config.smoothing, self.rate).frame().0;
        let smoothing = Smoothing { frames, snap_distance: self.config.snap_distance };
        let own = self.entities.own().and_then(|(index, id, confirmed)| {
            let smoothing = (smoothing, &mut self.stats);
            Some((id, self.prediction.update((index, confirmed), moment, smoothing, run)?))
        });
        if own.is_none() {
            self.prediction.clear();
        }
        self.is_at_rest = false;
        View { state: self, own }
    }

    /// With no update to come, there is nothing to predict or to move towards.
    pub(crate) fn last_view<E: Entity>(&mut self) -> View<'_, E, M> {
        self.prediction.clear();
        self.polled = if core::mem::replace(&mut self.is_at_rest, true) { self.polled } else { 0 };
        let own = self.entities.own().and_then(|(_, id, state)| Some((id, decode(state.bytes)?)));
        View { state: self, own }
    }

    fn time(&self) -> Option<ViewTime> {
        if self.is_at_rest { self.clock.newest().map(ViewTime::at) } else { self.clock.time() }
    }

    fn interpolate(&self, track: (u32, &ClientTrack)) -> Option<Interpolated<'_>> {
        if self.is_at_rest {
            return Interpolated::last(self.history(), track, self.time()?);
        }
        let limit = Position::covered_in(self.config.max_extrapolation, self.rate);
        Interpolated::at(self.history(), track, self.clock.time()?, limit)
    }

    fn poll_track_event(&mut self) -> Option<ViewEvent> {
        while let Some(track) = self.tracks().get(self.polled) {
            let index = self.polled as u32;
            let is_frozen = match self.entities.is_own(index) {
                true => Some(false),
                false => self.interpolate((index, track)).map(|it| it.is_frozen),
            };
            if let Some(event) = self.entities.announce(index, is_frozen) {
                return Some(event);
            }
            self.polled += 1;
        }
        None
    }
}

/// The world as this client draws it now, from [`Client::view`](crate::Client::view).
pub struct View<'a, E, M: Memory> {
    state: &'a mut ViewState<M>,
    own: Option<(EntityId, E)>,
}

impl<E: Entity, M: Memory> View<'_, E, M> {
    /// The player's own entity, predicted.
    pub fn own(&self) -> Option<(EntityId, &E)> {
        self.own.as_ref().map(|(id, entity)| (*id, entity))
    }

    /// The other entities in sight, as they were at [`time`](Self::time).
    pub fn others(&self) -> impl Iterator<Item = (EntityId, E)> {
        let state = &*self.state;
        let others = (0..).zip(state.tracks()).filter(|&(index, _)| !state.entities.is_own(index));
        others.filter_map(|track| track.1.id.zip(state.interpolate(track)?.blend.entity()))
    }

    /// The moment that the others are drawn at. Send it with a shot, for
    /// [`Past::seen_by`](crate::Past::seen_by).
    pub fn time(&self) -> ViewTime {
        self.state.time().unwrap_or_default()
    }

    /// The newest confirmed state of each entity in sight, the own one too, with its moment. Neither
    /// predicted nor interpolated.
    pub fn newest(&self) -> impl Iterator<Item = (EntityId, E, ViewTime)> {
        let history = self.state.history();
        let tracks = (0..).zip(self.state.tracks()).filter(|(_, track)| track.gone_at.is_none());
        tracks.filter_map(move |(index, track)| {
            let state = history.get(index, track.newest)?;
            Some((track.id?, decode(state.bytes)?, ViewTime::at(state.frame)))
        })
    }

    /// The next thing that has happened. Events are worked out when they are polled, so none is
    /// lost, and an entity that came and went between two polls has none.
    pub fn poll_event(&mut self) -> Option<ViewEvent> {
        if self.state.prediction.take_snap() {
            return self.own.as_ref().map(|&(id, _)| ViewEvent::Snapped(id));
        }
        self.state.poll_track_event()
    }

    /// The figures as they stand.
    pub fn stats(&self) -> ViewStats {
        self.state.stats
    }
}
