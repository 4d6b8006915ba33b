//! Interest management: which entities each member sees, what it has of them, and which to send it
//! first.

use core::cmp::Reverse;
use core::ops::Range;

use super::effects::PendingEffects;
use super::entities::{ServerEntities, Sight};
use super::records::Records;
use super::relevance::{Interest, Relevance};
use super::tracks::{self, ServerTrack, TrackState};
use crate::ids::FrameId;
use crate::math::Fixed;
use crate::memory::{Memory, OutOfMemory, row, row_mut};
use crate::violation::Full;
use crate::wire::Writer;
use crate::wire::entity::{self, EntityError, EntityId, MAX_GROUP};

/// Tells an effect's number from a track, among what is sent and acknowledged.
const EFFECT: u32 = 1 << 31;

/// One member's, besides its tracks and its queue of those to send.
#[derive(Clone, Default)]
struct InterestSet {
    own: Option<EntityId>,
    /// To be sent with the last update.
    refusal: Option<(EntityId, EntityError)>,
    /// No track from here on is in use.
    end: usize,
    /// The update that its queue is of, and the queue's length.
    reviewed: Option<FrameId>,
    queued: usize,
    /// The part of its queue that is left to send of the last update; nothing once that is sent.
    unsent: Option<Range<usize>>,
    effects: PendingEffects,
}

impl InterestSet {
    fn has_unsent(&self) -> bool {
        self.unsent.is_some() || self.effects.has_unsent()
    }

    fn records<'a, M: Memory>(
        &self,
        entities: &'a ServerEntities<M>,
        tracks: &'a [ServerTrack],
    ) -> Option<Records<'a, M>> {
        let (update, tracks) = (entities.last_update()?, tracks.get(..self.end)?);
        Some(Records { entities, update, tracks, own: self.own })
    }
}

/// Finds the entities that a member sees and has no track for.
struct NewcomerSearch<M: Memory> {
    /// For each entity, the last search that has passed it.
    passed_in: M::Table<u64>,
    searches: u64,
    found: M::Table<u32>,
}

impl<M: Memory> NewcomerSearch<M> {
    fn begin(&mut self) {
        self.searches += 1;
    }

    /// Leaves an entity out of the rest of this search. Returns whether it was still in it.
    fn pass(&mut self, id: u32) -> bool {
        let last = self.passed_in.get_mut(id as usize);
        last.is_some_and(|last| core::mem::replace(last, self.searches) != self.searches)
    }

    fn find(&mut self, relevance: &Relevance<M, impl Fn(EntityId) -> Interest>) -> &mut [u32] {
        let (sight, mut count) = (relevance.sight, 0);
        let mut consider = |id: u32| {
            if self.pass(id)
                && relevance.weight(id, sight.radius).is_some()
                && let Some(place) = self.found.get_mut(count)
            {
                (*place, count) = (id, count + 1);
            }
        };
        if let Some(EntityId(own)) = sight.own {
            consider(own);
        }
        let radius = if relevance.centre.is_some() { sight.radius } else { Fixed::ZERO };
        relevance.entities.grid().visit(relevance.centre.unwrap_or_default(), radius, consider);
        self.found.get_mut(..count).unwrap_or_default()
    }
}

pub(crate) struct InterestSets<M: Memory> {
    sets: M::Table<InterestSet>,
    /// A row for each member.
    tracks: M::Table<ServerTrack>,
    queues: M::Table<u16>,
    width: usize,
    newcomers: NewcomerSearch<M>,
}

impl<M: Memory> InterestSets<M> {
    pub(crate) fn new(
        memory: &mut M,
        members: usize,
        max_visible: usize,
        entities: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            sets: memory.table(members, InterestSet::default)?,
            tracks: memory.table(members * max_visible, ServerTrack::default)?,
            queues: memory.table(members * max_visible, || 0)?,
            width: max_visible,
            newcomers: NewcomerSearch {
                passed_in: memory.table(entities, || 0)?,
                searches: 0,
                found: memory.table(entities, || 0)?,
            },
        })
    }

    /// A member's set, tracks and queue. There are none in a room without state sync.
    fn of(&self, member: usize) -> Option<(&InterestSet, &[ServerTrack], &[u16])> {
        let width = self.width;
        let set = self.sets.get(member)?;
        Some((set, row(&self.tracks, width, member), row(&self.queues, width, member)))
    }

    fn of_mut(
        &mut self,
        member: usize,
    ) -> Option<(&mut InterestSet, &mut [ServerTrack], &mut [u16])> {
        let width = self.width;
        let set = self.sets.get_mut(member)?;
        Some((
            set,
            row_mut(&mut self.tracks, width, member),
            row_mut(&mut self.queues, width, member),
        ))
    }

    pub(crate) fn reset(&mut self, member: usize, entities: &ServerEntities<M>) {
        if let Some((set, tracks, _)) = self.of_mut(member) {
            *set = InterestSet {
                effects: PendingEffects::after(&entities.effects),
                ..InterestSet::default()
            };
            tracks.fill(ServerTrack::default());
        }
    }

    /// Works out what a member is to be sent of the last update, if there has been one. A packet
    /// has space for an entity of `packet_limit` bytes.
    pub(crate) fn review(
        &mut self,
        member: usize,
        entities: &ServerEntities<M>,
        (sight, packet_limit): (Sight, usize),
        interest: impl Fn(EntityId) -> Interest,
    ) {
        let Some(relevance) = Relevance::new(entities, sight, interest) else { return };
        let Some(set) = self.sets.get_mut(member) else { return };
        let tracks = row_mut(&mut self.tracks, self.width, member);
        let queue = row_mut(&mut self.queues, self.width, member);

        self.newcomers.begin();
        for track in tracks.iter_mut().take(set.end).filter(|it| it.state != TrackState::Free) {
            self.newcomers.pass(track.id);
            track.advance(&relevance, set.own);
        }
        let newcomers = self.newcomers.find(&relevance);
        let waiting = tracks::assign_free(&relevance, newcomers, tracks, &mut set.end);
        let waiting = tracks::evict_for_group(&relevance, waiting, tracks);
        tracks::displace_furthest(&relevance, waiting, tracks, queue);

        let tracks = tracks.get_mut(..set.end).unwrap_or_default();
        let group = tracks.iter_mut().filter(|track| track.is_predicted);
        group.skip(MAX_GROUP - 1).for_each(|track| track.is_predicted = false);
        set.queued = fill_queue(entities, sight.own, tracks, queue);
        for &index in queue.iter().take(set.queued) {
            let records = Records { entities, update: relevance.update, tracks, own: sight.own };
            let is_oversized = records.is_oversized(index, packet_limit);
            tracks
                .get_mut(usize::from(index))
                .into_iter()
                .for_each(|it| it.is_oversized = is_oversized);
        }
        set.effects.review(&entities.effects, &relevance, tracks);
        (set.own, set.unsent) = (sight.own, Some(0..set.queued));
        (set.reviewed, set.refusal) = (Some(relevance.update), relevance.refusal());
    }

    pub(crate) fn reviewed(&self, member: usize) -> Option<FrameId> {
        self.sets.get(member)?.reviewed
    }

    /// Whether a member has acknowledged all that it was to be sent of the last update.
    pub(crate) fn has_delivered(&self, member: usize, entities: &ServerEntities<M>) -> bool {
        self.of(member).is_none_or(|(set, tracks, queue)| {
            let mut queued =
                queue.iter().take(set.queued).filter_map(|&it| tracks.get(usize::from(it)));
            set.reviewed == entities.last_update()
                && set.effects.is_delivered()
                && queued.all(|it| it.has_delivered(set.reviewed))
        })
    }

    /// Once a member's queue has been sent, starts over with what it has not acknowledged.
    pub(crate) fn requeue(&mut self, member: usize) {
        let Some((set, tracks, queue)) = self.of_mut(member).filter(|it| !it.0.has_unsent()) else {
            return;
        };
        set.effects.requeue();
        let mut len = 0;
        for at in 0..set.queued {
            let track = queue.get(at).and_then(|&index| tracks.get(usize::from(index)));
            if track.is_some_and(|track| !track.has_delivered(set.reviewed)) {
                queue.swap(len, at);
                len += 1;
            }
        }
        (set.queued, set.unsent) = (len, (len > 0).then_some(0..len));
    }

    /// The most bytes that the next entity in a member's queue takes.
    pub(crate) fn next_len(&self, member: usize, entities: &ServerEntities<M>) -> Option<usize> {
        let (set, tracks, queue) = self.of(member)?;
        set.records(entities, tracks)?.longest(*queue.get(set.unsent.clone()?.next()?)?)
    }

    /// Whether no entity has gone of the last update.
    pub(crate) fn is_untouched(&self, member: usize) -> bool {
        self.sets
            .get(member)
            .and_then(|set| set.unsent.as_ref())
            .is_some_and(|left| left.start == 0)
    }

    pub(crate) fn has_unsent(&self, member: usize) -> bool {
        self.sets.get(member).is_some_and(InterestSet::has_unsent)
    }

    /// Writes at most `most` of the effects and entities that are next for a member, and tells `sent`
    /// what to [acknowledge](Self::acknowledge) each by. Those before one that does not fit stay written.
    pub(crate) fn write(
        &mut self,
        member: usize,
        entities: &ServerEntities<M>,
        out: &mut Writer,
        most: usize,
        mut sent: impl FnMut(u32),
    ) -> Result<(), Full> {
        let Some((set, tracks, queue)) = self.of_mut(member) else { return Ok(()) };
        let Some(update) = entities.last_update() else { return Ok(()) };
        let mut count = 0;
        set.effects.write((&entities.effects, update), out, most, |number| {
            count += 1;
            sent(EFFECT | number);
        });
        let Some(left) = set.unsent.clone() else { return Ok(()) };
        set.refusal.take_if(|&mut refusal| entity::write_refused(out, refusal).is_ok());
        for (at, &index) in
            left.clone().zip(queue.get(left.clone()).unwrap_or_default()).take(most - count)
        {
            if tracks.get(usize::from(index)).is_some_and(|track| !track.is_oversized) {
                let records = set.records(entities, tracks).ok_or(Full)?;
                let fits = records.write(index, out).is_ok();
                // The path may have narrowed since the review.
                if !fits && (out.len() > 0 || !records.is_oversized(index, 0)) {
                    return Err(Full);
                }
                let track = tracks.get_mut(usize::from(index)).ok_or(Full)?;
                track.is_oversized = !fits;
                if fits {
                    track.priority = 0;
                    sent(index.into());
                }
            }
            set.unsent = Some(at + 1..left.end);
        }
        set.unsent.take_if(|left| left.start >= left.end);
        Ok(())
    }

    /// Writes the entities that are too long for a packet, the most urgent first. Returns whether all fit.
    pub(crate) fn write_oversized(
        &mut self,
        member: usize,
        entities: &ServerEntities<M>,
        out: &mut Writer,
    ) -> bool {
        let Some((set, tracks, queue)) = self.of_mut(member) else { return true };
        let update = set.reviewed.filter(|&it| Some(it) == entities.last_update());
        queue.iter().take(set.queued).filter(|_| update.is_some()).all(|&index| {
            let track = tracks.get(usize::from(index));
            if track.is_none_or(|track| !track.is_oversized || track.has_delivered(update)) {
                return true;
            }
            let fits = set.records(entities, tracks).is_some_and(|it| it.write(index, out).is_ok());
            tracks.get_mut(usize::from(index)).filter(|_| fits).map(|it| it.priority = 0).is_some()
        })
    }

    /// Notes that a member has an effect, or what it was sent of a track at an update.
    pub(crate) fn acknowledge(&mut self, member: usize, sent: u32, update: FrameId) {
        let Some((set, tracks, _)) = self.of_mut(member) else { return };
        match tracks.get_mut(sent as usize) {
            Some(track) => track.acknowledge(update),
            None => set.effects.acknowledge(sent),
        }
    }
}

/// Queues the tracks that have news, the highest priority first, and returns how many they are.
fn fill_queue<M: Memory>(
    entities: &ServerEntities<M>,
    own: Option<EntityId>,
    tracks: &mut [ServerTrack],
    queue: &mut [u16],
) -> usize {
    let mut len = 0;
    for (index, track) in (0..=u16::MAX).zip(tracks.iter_mut()) {
        let has_news = match track.state {
            TrackState::Free | TrackState::Left => false,
            TrackState::Leaving => true,
            TrackState::InSight => {
                let rests_since = entities.meta(track.id).and_then(|meta| meta.rests_since);
                let has_it = rests_since.is_some() && track.acknowledged >= rests_since;
                // A client predicts from an update of which it has its whole group.
                !has_it || track.is_predicted || own == Some(EntityId(track.id))
            }
        };
        match queue.get_mut(len).filter(|_| has_news) {
            Some(place) => (*place, len) = (index, len + 1),
            None => track.priority = 0,
        }
    }
    let priority = |&index: &u16| {
        tracks.get(usize::from(index)).map(|it| (own == Some(EntityId(it.id)), it.priority))
    };
    let queue = queue.get_mut(..len).unwrap_or_default();
    queue.sort_unstable_by_key(|index| (Reverse(priority(index)), *index));
    len
}
