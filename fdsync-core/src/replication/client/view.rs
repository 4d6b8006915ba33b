//! What a client of state sync draws.

use super::entities::ClientTrack;
use super::events::{Announcement, Drawn, ViewEvent, ViewStats};
use super::group::{find, provisional_id};
use super::prediction::{Prediction, Stride};
use super::state::ViewState;
use crate::math::Fixed;
use crate::memory::Memory;
use crate::replication::entity::{Entity, attach};
use crate::replication::view_time::ViewTime;
use crate::wire::entity::EntityId;
use crate::wire::value::decode;

/// The world as this client draws it now, from [`Client::view`](crate::Client::view).
pub struct View<'a, E, M: Memory> {
    state: &'a mut ViewState<M>,
    predicted: Stride<'a, E>,
    fading: Stride<'a, E>,
    /// How far it is from the frame before the predicted one to that.
    blend: Fixed,
    own: Option<(EntityId, E)>,
}

impl<'a, E: Entity, M: Memory> View<'a, E, M> {
    pub(crate) fn predicted(
        state: &'a mut ViewState<M>,
        group: &'a Prediction<E, M>,
        blend: Fixed,
    ) -> Self
    where
        E: 'static,
    {
        let [predicted, fading] = group.strides();
        state.is_at_rest = false;
        let mut view = Self { state, predicted, fading, blend, own: None };
        let own = view.predicted.after.first().and_then(Option::as_ref);
        view.own = own.and_then(|&(id, _)| Some((id, view.member(id, 0)?)));
        view
    }

    /// With no update to come, there is nothing to predict or to move towards.
    pub(crate) fn at_rest(state: &'a mut ViewState<M>) -> Self {
        if !core::mem::replace(&mut state.is_at_rest, true) {
            state.polled = 0;
            state.snapped.clear();
        }
        let own = state.entities.own().and_then(|(_, id, state)| Some((id, decode(state.bytes)?)));
        let mut view = Self {
            state,
            predicted: Stride::NONE,
            fading: Stride::NONE,
            blend: Fixed::ONE,
            own: None,
        };
        view.own = own.map(|(id, entity)| (id, view.attached(entity, 0)));
        view
    }

    /// The player's own entity, predicted.
    pub fn own(&self) -> Option<(EntityId, &E)> {
        self.own.as_ref().map(|(id, entity)| (*id, entity))
    }

    /// The other entities in sight: those of the player's group as predicted, and the rest as they were at
    /// [`time`](Self::time).
    pub fn others(&self) -> impl Iterator<Item = (EntityId, E)> {
        let members = self.predicted.after.iter().skip(1).flatten();
        let members = members.filter_map(|&(id, _)| Some((id, self.member(id, 0)?)));
        let tracks = (0..).zip(self.state.tracks());
        members.chain(tracks.filter_map(|track| track.1.id.zip(self.other(track, 0))))
    }

    /// One entity as it is drawn, the own one too.
    pub fn get(&self, id: EntityId) -> Option<E> {
        self.find(id, 0)
    }

    /// Whether an entity is drawn as predicted.
    pub fn is_predicted(&self, id: EntityId) -> bool {
        find(self.predicted.after, id).is_some()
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
        self.poll_spawn_event().or_else(|| self.poll_track_event()).or_else(|| {
            let id = core::iter::from_fn(|| self.state.snapped.pop());
            { id }.find(|&id| find(self.predicted.after, id).is_some()).map(ViewEvent::Snapped)
        })
    }

    /// The figures as they stand.
    pub fn stats(&self) -> ViewStats {
        self.state.stats
    }

    fn find(&self, id: EntityId, depth: u8) -> Option<E> {
        if let Some((_, own)) = self.own.as_ref().filter(|own| own.0 == id) {
            return Some(own.clone());
        }
        let tracks = (0..).zip(self.state.tracks()).filter(|(_, track)| track.id == Some(id));
        self.member(id, depth).or_else(|| { tracks }.find_map(|track| self.other(track, depth)))
    }

    fn member(&self, id: EntityId, depth: u8) -> Option<E> {
        Some(self.faded(id, self.predicted.entity(id, self.blend)?, depth))
    }

    fn other(&self, track: (u32, &ClientTrack), depth: u8) -> Option<E> {
        let entity: E = self.state.other(track)?.blend.entity()?;
        // The server's entity may arrive before the update that puts it in the group.
        let is_double = provisional_id(&entity).is_some_and(|id| self.is_predicted(id));
        Some(self.faded(track.1.id.filter(|_| !is_double)?, entity, depth))
    }

    fn faded(&self, id: EntityId, entity: E, depth: u8) -> E {
        let entity = self.attached(entity, depth);
        let progress = self.state.fades.progress(id, self.blend);
        match progress.and_then(|it| self.fading.entity(id, self.blend).zip(Some(it))) {
            Some((old, progress)) if old.jumps() == entity.jumps() => {
                self.attached(old, depth).blend(&entity, progress)
            }
            _ => entity,
        }
    }

    fn attached(&self, entity: E, depth: u8) -> E {
        attach(entity, depth, |parent, depth| self.find(parent, depth))
    }

    fn poll_spawn_event(&mut self) -> Option<ViewEvent> {
        let (group, spawned) = (self.predicted.after, &mut self.state.spawned);
        let Some(at) = spawned.iter().position(|&id| find(group, id).is_none()) else {
            let mut ids = group.iter().flatten().map(|&(id, _)| id);
            let id = ids.find(|id| id.is_provisional() && !spawned.contains(id))?;
            return spawned.push(id).ok().map(|()| ViewEvent::Entered(id));
        };
        let provisional = *spawned.get(at)?;
        let real = group.iter().flatten().find(|(_, it)| provisional_id(it) == Some(provisional));
        let track = real.and_then(|&(id, _)| self.state.entities.track_of(id));
        let event = match track.map(|track| (track.0, self.drawn(track))) {
            Some((index, drawn)) => match self.state.entities.announce(index, drawn) {
                Some(ViewEvent::Entered(id)) => ViewEvent::Matched { provisional, id },
                // The entity that had the track before goes first.
                Some(left @ ViewEvent::Left(_)) => return Some(left),
                _ => ViewEvent::Left(provisional),
            },
            None => ViewEvent::Left(provisional),
        };
        self.state.spawned.retain(|&id| id != provisional);
        Some(event)
    }

    fn poll_track_event(&mut self) -> Option<ViewEvent> {
        while let Some(track) = self.state.tracks().get(self.state.polled) {
            let index = self.state.polled as u32;
            if let Some(event) = self.state.entities.announce(index, self.drawn((index, track))) {
                return Some(event);
            }
            self.state.polled += 1;
        }
        None
    }

    fn drawn(&self, (index, track): (u32, &ClientTrack)) -> Announcement {
        let own = self.own.as_ref().filter(|_| self.state.entities.is_own(index)).map(|own| &own.1);
        let member = track.id.filter(|_| track.predicted.is_yes());
        let drawn = match own.or_else(|| find(self.predicted.after, member?)) {
            Some(entity) => Some((false, entity.jumps())),
            None => self
                .state
                .other((index, track))
                .and_then(|it| Some((it.is_frozen, it.blend.jumps::<E>()?))),
        };
        Announcement(track.id.zip(drawn).map(|(id, (is_frozen, jumps))| Drawn {
            id,
            is_frozen,
            jumps,
        }))
    }
}
