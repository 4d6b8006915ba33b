//! The small numbers that stand for entities while a member sees them, and who gets one.

use core::cmp::Reverse;

use super::relevance::{Interest, MOST_WEIGHT, PREDICTED_WEIGHT, Relevance};
use crate::ids::FrameId;
use crate::math::Fixed;
use crate::memory::Memory;
use crate::wire::entity::{EntityId, MAX_GROUP};

/// An entity stays in sight this much further than it comes into it, so that it does not flicker.
const HYSTERESIS: Fixed = Fixed::from_ratio(9, 8);
/// A track is not used again for so many updates: the client draws the past.
const COOL_OFF: u32 = 8;
/// The first tracks are kept for a member's own entity, and the one that it had before.
const KEPT_FOR_OWN: usize = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum TrackState {
    #[default]
    Free,
    InSight,
    /// Until the member has acknowledged that it is gone.
    Leaving,
    Left,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ServerTrack {
    pub(super) state: TrackState,
    pub(super) id: u32,
    /// The update at which it came to this state.
    since: FrameId,
    /// The newest update since then that the member has of it: the baseline for deltas.
    pub(super) acknowledged: Option<FrameId>,
    /// It grows by the entity's weight with each update that is not sent.
    pub(super) priority: u32,
    /// It has given way to a nearer entity, so being within sight does not bring it back.
    is_displaced: bool,
    /// It is in the member's group, and is not their own.
    pub(super) is_predicted: bool,
    /// What the member lacks of it is too long for a packet.
    pub(super) is_oversized: bool,
}

impl ServerTrack {
    fn turned(&self, state: TrackState, since: FrameId) -> Self {
        Self { state, since, acknowledged: None, is_displaced: false, ..*self }
    }

    fn entering<M: Memory>(
        id: u32,
        relevance: &Relevance<M, impl Fn(EntityId) -> Interest>,
    ) -> Self {
        let weight = relevance.weight(id, relevance.sight.radius).unwrap_or(0);
        let (priority, is_predicted) = (weight.saturating_mul(2), weight == PREDICTED_WEIGHT);
        Self { id, priority, is_predicted, ..Self::default() }
            .turned(TrackState::InSight, relevance.update)
    }

    pub(super) fn has_left_at(&self, update: FrameId) -> bool {
        self.state == TrackState::Leaving && self.since == update
    }

    pub(super) fn has_delivered(&self, update: Option<FrameId>) -> bool {
        self.state == TrackState::Left || self.acknowledged >= update
    }

    pub(super) fn acknowledge(&mut self, update: FrameId) {
        if update >= self.since {
            self.acknowledged = self.acknowledged.max(Some(update));
            if self.state == TrackState::Leaving {
                self.state = TrackState::Left;
            }
        }
    }

    /// Brings a track that is in use up to a new update. The member had `own_before` at the last.
    pub(super) fn advance<M: Memory>(
        &mut self,
        relevance: &Relevance<M, impl Fn(EntityId) -> Interest>,
        own_before: Option<EntityId>,
    ) {
        let (update, sight) = (relevance.update, relevance.sight);
        // The largest radius means everything, which a margin must not make of another.
        let wider = (sight.radius * HYSTERESIS).min(Fixed::MAX - Fixed::EPSILON).max(sight.radius);
        let radius = if self.state == TrackState::InSight { wider } else { sight.radius };
        let weight = relevance
            .weight(self.id, radius)
            .filter(|&weight| !self.is_displaced || weight >= PREDICTED_WEIGHT);
        // A client draws what it has predicted as any other only once it has news of it.
        let is_predicted = weight == Some(PREDICTED_WEIGHT);
        let has_left_group =
            core::mem::replace(&mut self.is_predicted, is_predicted) && !is_predicted;
        let has_changed_hands = has_left_group
            || [own_before, sight.own].contains(&Some(EntityId(self.id)))
                && own_before != sight.own;
        let cool_off = COOL_OFF * relevance.entities.history().interval();
        *self = match (self.state, weight) {
            (TrackState::InSight, Some(_)) if !has_changed_hands => *self,
            (_, Some(_)) => self.turned(TrackState::InSight, update),
            (TrackState::InSight, None) => self.turned(TrackState::Leaving, update),
            (TrackState::Left, None) if update.since(self.since) > cool_off => Self::default(),
            _ => *self,
        };
        let gain = if has_changed_hands { PREDICTED_WEIGHT } else { weight.unwrap_or(MOST_WEIGHT) };
        self.priority = self.priority.saturating_add(gain);
    }
}

/// Gives the free tracks to the nearest newcomers, and returns the others, nearest first. No track
/// from `end` on is in use.
pub(super) fn assign_free<'a, M: Memory>(
    relevance: &Relevance<M, impl Fn(EntityId) -> Interest>,
    newcomers: &'a mut [u32],
    tracks: &mut [ServerTrack],
    end: &mut usize,
) -> &'a [u32] {
    let is_free = |track: &ServerTrack| track.state == TrackState::Free;
    let free = tracks.iter().skip(KEPT_FOR_OWN).filter(|track| is_free(track));
    if free.take(newcomers.len()).count() < newcomers.len() {
        newcomers.sort_unstable_by_key(|&id| (relevance.remoteness(id), id));
    }
    let (mut rest, mut first_free) = (&*newcomers, KEPT_FOR_OWN);
    while let [id, others @ ..] = rest {
        let first = if relevance.is_own(*id) { 0 } else { first_free };
        let mut places = tracks.iter_mut().enumerate().skip(first);
        let Some((index, track)) = places.find(|(_, track)| is_free(track)) else { break };
        *track = ServerTrack::entering(*id, relevance);
        (rest, first_free, *end) = (others, first_free.max(index), (*end).max(index + 1));
    }
    rest
}

/// Gives the predicted entities among those that wait the tracks of others at once, and returns the
/// rest. Their client shows them already, and would withdraw them if they had to wait.
pub(super) fn evict_for_group<'a, M: Memory>(
    relevance: &Relevance<M, impl Fn(EntityId) -> Interest>,
    mut waiting: &'a [u32],
    tracks: &mut [ServerTrack],
) -> &'a [u32] {
    while let [id, others @ ..] = waiting
        && let entering = ServerTrack::entering(*id, relevance)
        && entering.is_predicted
        && tracks.iter().filter(|track| track.is_predicted).count() < MAX_GROUP - 1
        && let Some(track) = (tracks.iter_mut().skip(KEPT_FOR_OWN))
            .filter(|track| !track.is_predicted && !relevance.is_own(track.id))
            .max_by_key(|track| {
                (track.state != TrackState::InSight, relevance.remoteness(track.id))
            })
    {
        (*track, waiting) = (entering, others);
    }
    waiting
}

/// Has the furthest entities leave for those that wait and are clearly nearer.
pub(super) fn displace_furthest<M: Memory>(
    relevance: &Relevance<M, impl Fn(EntityId) -> Interest>,
    waiting: &[u32],
    tracks: &mut [ServerTrack],
    scratch: &mut [u16],
) {
    if waiting.is_empty() {
        return;
    }
    let shared = (0..=u16::MAX).zip(tracks.iter()).skip(KEPT_FOR_OWN);
    let in_sight = shared.clone().filter(|(_, track)| track.state == TrackState::InSight);
    let count = scratch.iter_mut().zip(in_sight).map(|(to, (index, _))| *to = index).count();
    let (soon_free, furthest) =
        (shared.count() - count, scratch.get_mut(..count).unwrap_or_default());
    furthest.sort_unstable_by_key(|&index| {
        let track = tracks.get(usize::from(index));
        (Reverse(track.map(|track| relevance.remoteness(track.id))), index)
    });
    for (&id, &index) in waiting.iter().skip(soon_free).zip(&*furthest) {
        let near = relevance.remoteness(id);
        // About the square of the hysteresis.
        let is_further =
            |it: &&mut ServerTrack| near.saturating_add(near / 4) < relevance.remoteness(it.id);
        let Some(track) = tracks.get_mut(usize::from(index)).filter(is_further) else { break };
        *track = track.turned(TrackState::Leaving, relevance.update);
        track.is_displaced = true;
    }
}
