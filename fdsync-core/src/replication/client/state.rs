//! All that a client keeps for its view, whatever the type of its entities.

use super::clock::ViewClock;
use super::effects::EffectInbox;
use super::entities::{ClientEntities, ClientTrack, Predicted, UpdateError};
use super::events::ViewStats;
use super::fades::Fades;
use super::group::Surroundings;
use super::interpolation::Interpolated;
use crate::ids::FrameId;
use crate::inputs::timeline::Position;
use crate::math::Fixed;
use crate::memory::{Memory, OutOfMemory};
use crate::replication::entity::Entity;
use crate::replication::history::HistoryRef;
use crate::replication::view_time::ViewTime;
use crate::settings::{RoomSettings, Updates};
use crate::time::Span;
use crate::wire::entity::{EntityError, EntityId, MAX_GROUP};

/// What a client on a heap may take for the entities above its room's `max_entity`.
const ALLOWANCE: usize = 128 << 20;

/// A client's choices for its view.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewConfig {
    pub(crate) percentile: u8,
    pub(crate) max_extrapolation: Span,
    pub(crate) smoothing: Span,
    pub(crate) snap_distance: Fixed,
}

pub(crate) struct ViewState<M: Memory> {
    pub(super) entities: ClientEntities<M>,
    pub(crate) effects: EffectInbox<M>,
    clock: ViewClock,
    pub(super) fades: Fades,
    pub(super) config: ViewConfig,
    rate: u8,
    pub(super) stats: ViewStats,
    /// The predicted entities that have jumped, and the game has not been told.
    pub(super) snapped: heapless::Vec<EntityId, MAX_GROUP, u8>,
    /// The predicted spawns that the game has been told of.
    pub(super) spawned: heapless::Vec<EntityId, MAX_GROUP, u8>,
    /// The tracks before this one have nothing to tell.
    pub(super) polled: usize,
    /// It shows the last update as it is.
    pub(super) is_at_rest: bool,
    /// Something has arrived since this was last taken.
    has_news: bool,
}

impl<M: Memory> ViewState<M> {
    pub(crate) fn new(
        memory: &mut M,
        largest: Updates,
        config: ViewConfig,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            entities: ClientEntities::new(
                memory,
                largest.max_visible,
                (largest.max_entity, ALLOWANCE),
            )?,
            effects: EffectInbox::new(memory)?,
            clock: ViewClock::default(),
            fades: Fades::default(),
            config,
            rate: 1,
            stats: ViewStats::default(),
            snapped: heapless::Vec::new(),
            spawned: heapless::Vec::new(),
            polled: 0,
            has_news: false,
            is_at_rest: false,
        })
    }

    pub(crate) fn clear(&mut self, settings: &RoomSettings) {
        self.entities.clear(settings.frames_per_update());
        self.effects.restart();
        self.snapped.clear();
        self.has_news = true;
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
    ) -> Result<(), UpdateError> {
        if self.clock.newest() < Some(update) {
            self.entities.forget_gone(update);
        }
        self.clock.handle_update(
            update,
            self.entities.history().interval(),
            clock,
            self.config.percentile,
        );
        (self.polled, self.has_news) = (0, true);
        self.entities.handle_update(update, bytes, |effect| self.effects.handle(update, effect))
    }

    pub(crate) fn take_news(&mut self) -> bool {
        core::mem::take(&mut self.has_news)
    }

    /// The update that the group is predicted from.
    pub(crate) fn base_update(&self) -> Option<FrameId> {
        self.entities.base().map(|base| base.update)
    }

    pub(crate) fn advance(&mut self, clock: Position) {
        self.clock.advance(clock);
        (self.stats.lag, self.polled) = (self.clock.lag().duration(self.rate), 0);
    }

    pub(super) fn smoothing_frames(&self) -> u32 {
        Position::covered_in(self.config.smoothing, self.rate).frame().0
    }

    pub(super) fn surroundings(&self) -> Surroundings<'_> {
        Surroundings { history: self.history(), tracks: self.tracks() }
    }

    /// An entity as it would be drawn if it were not predicted.
    pub(super) fn drawn_in_past<E: Entity>(&self, id: EntityId) -> Option<E> {
        self.interpolate(self.entities.track_of(id)?)?.blend.entity()
    }

    /// Nothing unless the track is drawn in the past.
    pub(super) fn other(&self, track: (u32, &ClientTrack)) -> Option<Interpolated<'_>> {
        let is_predicted = track.1.predicted != Predicted::No && !self.is_at_rest;
        (!is_predicted && !self.entities.is_own(track.0)).then(|| self.interpolate(track))?
    }

    pub(crate) fn time(&self) -> Option<ViewTime> {
        if self.is_at_rest { self.clock.newest().map(ViewTime::at) } else { self.clock.time() }
    }

    fn interpolate(&self, track: (u32, &ClientTrack)) -> Option<Interpolated<'_>> {
        if self.is_at_rest {
            return Interpolated::last(self.history(), track, self.time()?);
        }
        let limit = Position::covered_in(self.config.max_extrapolation, self.rate);
        Interpolated::at(self.history(), track, self.clock.time()?, limit)
    }
}
