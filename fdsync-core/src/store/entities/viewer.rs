//! Which entities each member sees, what it has of them, and which to send it first.

use core::cmp::Reverse;

use super::{EntityId, Sight, Stage};
use crate::ids::FrameId;
use crate::math::{Fixed, Vec3};
use crate::memory::{Memory, OutOfMemory, row_mut};
use crate::wire::Writer;
use crate::wire::sighting::{self, Flags, MAX_AGE};

/// An entity stays in sight this much further than it comes into it, so that it does not flicker.
const HYSTERESIS: Fixed = Fixed::from_ratio(9, 8);
/// A track is not used again for so many updates: the client draws the past.
const COOL_OFF: u32 = 8;
/// The first tracks are kept for a member's own entity, and the one that it had before.
const KEPT_FOR_OWN: usize = 2;
/// What the nearest entities gain in urgency with each update that they wait. The furthest gain 1.
const MOST_WEIGHT: u32 = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Free,
    InSight,
    Leaving,
    Left,
}

#[derive(Clone, Copy, Default)]
struct Track {
    state: State,
    id: u32,
    /// The update at which it came to this state.
    since: FrameId,
    /// The newest update since then that the member has of it.
    acknowledged: Option<FrameId>,
    urgency: u32,
}

#[derive(Clone, Default)]
struct Viewer {
    own: Option<EntityId>,
    /// No track from here on is in use.
    end: usize,
    /// The part of its queue that is left to send of the last update; nothing once that is sent.
    unsent: Option<core::ops::Range<usize>>,
}

pub(crate) struct Viewers<M: Memory> {
    viewers: M::Table<Viewer>,
    /// A row for each member.
    tracks: M::Table<Track>,
    queues: M::Table<u16>,
    width: usize,
    /// For each entity, the last review in which it had a track.
    tracked_in: M::Table<u64>,
    reviews: u64,
}

/// One member's look at the last update.
struct Look<'a, M: Memory, F> {
    stage: &'a Stage<M>,
    sight: Sight,
    centre: Option<Vec3>,
    may_see: F,
}

impl<M: Memory, F: Fn(EntityId) -> bool> Look<'_, M, F> {
    /// How much an entity matters, if it is seen within `radius`.
    fn weight(&self, id: u32, radius: Fixed) -> Option<u32> {
        let position = self.stage.head(id)?.position;
        if self.sight.own == Some(EntityId(id)) {
            return Some(u32::MAX);
        }
        let weight = match position {
            None => MOST_WEIGHT / 2,
            Some(position) => {
                let (distance, reach) = (position.distance_squared(self.centre?), radius.to_wide());
                (distance <= reach * reach || radius == Fixed::MAX).then_some(())?;
                let share = distance.to_bits() / (reach * reach).to_bits().div_euclid(64).max(1);
                MOST_WEIGHT - share.unsigned_abs().isqrt().min(u64::from(MOST_WEIGHT) - 1) as u32
            }
        };
        (self.may_see)(EntityId(id)).then_some(weight)
    }
}

impl<M: Memory> Viewers<M> {
    pub(crate) fn new(
        memory: &mut M,
        members: usize,
        max_visible: usize,
        entities: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            viewers: memory.table(members, Viewer::default)?,
            tracks: memory.table(members * max_visible, Track::default)?,
            queues: memory.table(members * max_visible, || 0)?,
            width: max_visible,
            tracked_in: memory.table(entities, || 0)?,
            reviews: 0,
        })
    }

    pub(crate) fn reset(&mut self, member: u8) {
        self.viewers.get_mut(usize::from(member)).map(core::mem::take);
        row_mut(&mut self.tracks, self.width, member.into()).fill(Track::default());
    }

    /// Works out what a member is to be sent of the stage's last update.
    pub(crate) fn review(
        &mut self,
        member: u8,
        stage: &Stage<M>,
        sight: Sight,
        may_see: impl Fn(EntityId) -> bool,
    ) -> Option<()> {
        let (update, viewer) = (stage.update?, self.viewers.get_mut(usize::from(member))?);
        let tracks = row_mut(&mut self.tracks, self.width, member.into());
        let centre = sight.centre.or_else(|| stage.head(sight.own?.0)?.position);
        let look = Look { stage, sight, centre, may_see };
        let turn =
            |track: &Track, state| Track { state, since: update, acknowledged: None, ..*track };
        self.reviews += 1;

        for track in tracks.iter_mut().take(viewer.end).filter(|track| track.state != State::Free) {
            *self.tracked_in.get_mut(track.id as usize)? = self.reviews;
            let is_in_sight = track.state == State::InSight;
            let weight = look
                .weight(track.id, sight.radius * if is_in_sight { HYSTERESIS } else { Fixed::ONE });
            let has_changed_hands = [viewer.own, sight.own].contains(&Some(EntityId(track.id)))
                && viewer.own != sight.own;
            *track = match (track.state, weight) {
                (State::InSight, Some(_)) if !has_changed_hands => *track,
                (_, Some(_)) => turn(track, State::InSight),
                (State::InSight, None) => turn(track, State::Leaving),
                (State::Left, None)
                    if update.since(track.since) > COOL_OFF * stage.rows().interval() =>
                {
                    Track::default()
                }
                _ => *track,
            };
            track.urgency = track.urgency.saturating_add(weight.unwrap_or(MOST_WEIGHT));
        }

        let mut first_free = KEPT_FOR_OWN;
        let mut enter = |id: u32| {
            let tracked_in =
                self.tracked_in.get_mut(id as usize).filter(|it| **it != self.reviews)?;
            *tracked_in = self.reviews;
            let weight = look.weight(id, sight.radius)?;
            let first = if sight.own == Some(EntityId(id)) { 0 } else { first_free };
            let free = tracks.iter().skip(first).position(|track| track.state == State::Free);
            let index = free.map_or(tracks.len(), |offset| first + offset);
            first_free = first_free.max(index);
            let urgency = weight.saturating_mul(2);
            *tracks.get_mut(index)? =
                turn(&Track { id, urgency, ..Track::default() }, State::InSight);
            viewer.end = viewer.end.max(index + 1);
            Some(())
        };
        sight.own.and_then(|own| enter(own.0));
        let radius = if centre.is_some() { sight.radius } else { Fixed::ZERO };
        stage.grid.visit(centre.unwrap_or_default(), radius, |id| enter(id).unwrap_or(()));

        let (queue, mut len) = (row_mut(&mut self.queues, self.width, member.into()), 0);
        for (index, track) in (0..=u16::MAX).zip(tracks.iter_mut().take(viewer.end)) {
            let rests_since = stage.head(track.id).and_then(|head| head.rests_since);
            let has_it = rests_since.is_some() && track.acknowledged >= rests_since;
            // Its own entity is what tells a client how far the room has got with its inputs.
            let is_news = !has_it || sight.own == Some(EntityId(track.id));
            if track.state == State::Leaving || (track.state == State::InSight && is_news) {
                *queue.get_mut(len)? = index;
                len += 1;
            } else {
                track.urgency = 0;
            }
        }
        let urgency = |&index: &u16| tracks.get(usize::from(index)).map(|track| track.urgency);
        queue.get_mut(..len)?.sort_unstable_by_key(|index| (Reverse(urgency(index)), *index));
        (viewer.own, viewer.unsent) = (sight.own, Some(0..len));
        Some(())
    }

    pub(crate) fn has_unsent(&self, member: u8) -> bool {
        self.viewers.get(usize::from(member)).is_some_and(|viewer| viewer.unsent.is_some())
    }

    /// Writes at most `most` of the entities that are next in a member's queue, and tells `sent`
    /// the track of each.
    pub(crate) fn write(
        &mut self,
        member: u8,
        stage: &Stage<M>,
        out: &mut Writer,
        most: usize,
        mut sent: impl FnMut(u32),
    ) -> Option<()> {
        let (update, rows) = (stage.update?, stage.rows());
        let Viewer { own, unsent, .. } = self.viewers.get_mut(usize::from(member))?;
        let (tracks, left) =
            (row_mut(&mut self.tracks, self.width, member.into()), unsent.as_mut()?);
        for &index in row_mut(&mut self.queues, self.width, member.into())
            .get(left.clone())?
            .iter()
            .take(most)
        {
            let track = tracks.get_mut(usize::from(index))?;
            match rows.get(track.id, update).filter(|_| track.state == State::InSight) {
                None => sighting::write_gone(out, index.into())?,
                Some(sample) => {
                    let baseline = track.acknowledged.and_then(|frame| {
                        let age = u8::try_from(update.since(frame) / rows.interval()).ok();
                        age.filter(|age| (1..=MAX_AGE).contains(age)).zip(rows.get(track.id, frame))
                    });
                    let is_resting = stage.head(track.id)?.rests_since.is_some();
                    let flags = Flags { is_resting, is_own: *own == Some(EntityId(track.id)) };
                    let baseline = baseline.map(|(age, old)| (age, old.bytes));
                    sighting::write(
                        out,
                        (index.into(), flags),
                        (track.id, sample.bytes),
                        baseline,
                    )?;
                }
            }
            (track.urgency, left.start) = (0, left.start + 1);
            sent(index.into());
        }
        unsent.take_if(|left| left.start >= left.end);
        Some(())
    }

    /// Notes that a member has what it was sent of a track at an update.
    pub(crate) fn acknowledge(&mut self, member: u8, track: u32, update: FrameId) {
        let track = row_mut(&mut self.tracks, self.width, member.into()).get_mut(track as usize);
        if let Some(track) = track.filter(|track| update >= track.since) {
            track.acknowledged = track.acknowledged.max(Some(update));
            if track.state == State::Leaving {
                track.state = State::Left;
            }
        }
    }
}
