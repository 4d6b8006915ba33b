//! A player's group: its states at an update, with the frames since then run on them.

use super::bases::Base;
use super::fades::Fades;
use super::group::{PredictedGroup, Slot, find, provisional_id};
use super::state::ViewState;
use crate::ids::FrameId;
use crate::math::Fixed;
use crate::memory::{Memory, OutOfMemory};
use crate::replication::entity::{Entity, attach, between};
use crate::wire::entity::{EntityId, MAX_GROUP};
use crate::wire::value::decode;

/// The frames after one up to another, to be run on a group.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) after: FrameId,
    pub(crate) through: FrameId,
    /// It carries an old prediction on, whose effects do not count.
    pub(crate) is_muted: bool,
}

/// The group at two frames in a row, to draw between.
#[derive(Clone, Copy)]
pub(super) struct Stride<'a, E> {
    before: &'a [Slot<E>],
    pub(super) after: &'a [Slot<E>],
}

impl<E: Entity> Stride<'_, E> {
    pub(super) const NONE: Self = Self { before: &[], after: &[] };

    pub(super) fn entity(&self, id: EntityId, blend: Fixed) -> Option<E> {
        let after = find(self.after, id)?.clone();
        Some(match find(self.before, id).filter(|before| before.jumps() == after.jumps()) {
            Some(before) => before.blend(&after, blend),
            None => after,
        })
    }
}

struct Scenes<E: 'static, M: Memory> {
    before: M::Table<Slot<E>>,
    after: M::Table<Slot<E>>,
}

impl<E: Entity + 'static, M: Memory> Scenes<E, M> {
    fn new(memory: &mut M, len: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { before: memory.table(len, || None)?, after: memory.table(len, || None)? })
    }

    fn stride(&self) -> Stride<'_, E> {
        Stride { before: &self.before, after: &self.after }
    }
}

pub(crate) struct Prediction<E: 'static, M: Memory> {
    predicted: Scenes<E, M>,
    /// The same, but for the entities with a fade, which go on from where they were shown.
    fading: Scenes<E, M>,
    /// The frame before the last, if there is a group.
    at: Option<FrameId>,
}

impl<E: Entity + 'static, M: Memory> Prediction<E, M> {
    pub(crate) fn new(memory: &mut M, max_visible: usize) -> Result<Self, OutOfMemory> {
        let len = max_visible.min(MAX_GROUP);
        Ok(Self {
            predicted: Scenes::new(memory, len)?,
            fading: Scenes::new(memory, len)?,
            at: None,
        })
    }

    pub(crate) fn clear(&mut self) {
        self.at = None;
    }

    /// The predicted group, and the fading one.
    pub(super) fn strides(&self) -> [Stride<'_, E>; 2] {
        match self.at {
            Some(_) => [self.predicted.stride(), self.fading.stride()],
            None => [Stride::NONE, Stride::NONE],
        }
    }

    /// Predicts up to `frame` from the best update, and has what that changes fade in.
    pub(crate) fn update(
        &mut self,
        view: &mut ViewState<M>,
        frame: FrameId,
        mut step: impl FnMut(&mut PredictedGroup<E>, Run),
    ) {
        view.polled = 0;
        let base = view.entities.base().cloned();
        let nobody = Base { update: view.newest().unwrap_or_default(), ..Base::default() };
        view.entities.mark_group(base.as_ref().unwrap_or(&nobody));
        let Some(base) = base else { return self.clear() };
        let (now, surroundings) = ((frame - 1).max(base.update), view.surroundings());
        let mut run = |slots: &mut [Slot<E>], after, through, is_muted| {
            step(&mut PredictedGroup { slots, surroundings }, Run { after, through, is_muted });
        };
        let (predicted, fading) = (&mut self.predicted, &mut self.fading);

        // What was expected of this frame moves to `after`, to be compared with the new prediction.
        let mut old_fades = view.fades.clone();
        old_fades.advance(now);
        let carried = self.at.replace(now).filter(|&at| at <= now);
        for (scenes, is_used) in [(&mut *predicted, true), (&mut *fading, !old_fades.is_empty())] {
            core::mem::swap(&mut scenes.before, &mut scenes.after);
            match carried.filter(|_| is_used) {
                Some(at) => run(&mut scenes.after, at, now, true),
                None => scenes.after.fill(None),
            }
        }
        load(&mut predicted.before, &base, view);
        run(&mut predicted.before, base.update, now, false);

        let old =
            OldPrediction { expected: &predicted.after, fading: &fading.after, fades: &old_fades };
        let corrections = old.fade_into(&predicted.before, &mut fading.before, (view, now));
        predicted.after.clone_from_slice(&predicted.before);
        run(&mut predicted.after, now, frame, false);
        if !corrections.fades.is_empty() {
            fading.after.clone_from_slice(&fading.before);
            run(&mut fading.after, now, frame, true);
        }
        view.stats.corrections += corrections.count;
        view.stats.snaps += corrections.snapped.len() as u64;
        view.fades = corrections.fades;
        for id in corrections.snapped {
            if !view.snapped.contains(&id) {
                let _ = view.snapped.push(id);
            }
        }
    }
}

/// A member of which the update has not arrived is taken as it was last sent.
fn load<E: Entity, M: Memory>(slots: &mut [Slot<E>], base: &Base, view: &ViewState<M>) {
    let mut members = base.tracks.iter().filter_map(|&index| {
        let id = view.tracks().get(usize::from(index))?.id?;
        Some((id, decode(view.history().as_of(index.into(), base.update)?.bytes)?))
    });
    slots.fill_with(|| members.next());
}

/// What was predicted of a frame before the latest news.
struct OldPrediction<'a, E> {
    expected: &'a [Slot<E>],
    fading: &'a [Slot<E>],
    fades: &'a Fades,
}

struct Corrections {
    fades: Fades,
    count: u64,
    snapped: heapless::Vec<EntityId, MAX_GROUP, u8>,
}

impl<E: Entity> OldPrediction<'_, E> {
    /// A predicted spawn is the same as the server's entity with its key.
    fn find(&self, id: EntityId, entity: &E) -> Option<(EntityId, &E)> {
        let ids = [Some(id), provisional_id(entity)].into_iter().flatten();
        { ids }.find_map(|id| Some((id, find(self.expected, id)?)))
    }

    fn fade(&self, id: EntityId) -> Option<(E, FrameId)> {
        find(self.fading, id).cloned().zip(self.fades.end_of(id))
    }

    fn shown(&self, id: EntityId, expected: &E) -> E {
        match find(self.fading, id).zip(self.fades.progress(id, Fixed::ZERO)) {
            Some((fading, progress)) => between(fading.clone(), expected.clone(), progress),
            None => expected.clone(),
        }
    }

    /// Fills `fading` with what each entity fades from on its way to `predicted`.
    fn fade_into<M: Memory>(
        &self,
        predicted: &[Slot<E>],
        fading: &mut [Slot<E>],
        (view, now): (&ViewState<M>, FrameId),
    ) -> Corrections {
        let fades = Fades::none(view.smoothing_frames(), now);
        let (end, had_group) = (fades.next_end(), self.expected.iter().any(Option::is_some));
        let mut result = Corrections { fades, count: 0, snapped: heapless::Vec::new() };
        // On the same parent, two states are apart only by what the child has done itself.
        let place = |entity: &E| {
            let parent =
                |id, _| find(predicted, id).cloned().or_else(|| view.surroundings().get(id));
            attach(entity.clone(), 0, parent).place()
        };
        fading.clone_from_slice(predicted);
        for (id, entity) in fading.iter_mut().flatten() {
            let fade = match self.find(*id, entity) {
                // It was drawn in the past until now, if at all.
                None => view.drawn_in_past(*id).filter(|_| had_group).map(|drawn| (drawn, end)),
                Some((old_id, expected)) if place(expected) == place(entity) => self.fade(old_id),
                Some((_, expected)) if expected.jumps() != entity.jumps() => None,
                Some((old_id, expected)) => {
                    let shown = self.shown(old_id, expected);
                    let error = place(&shown).offset_from(place(entity)).length();
                    let is_far =
                        error > view.config.snap_distance && shown.parent() == entity.parent();
                    result.count += 1;
                    if is_far {
                        let _ = result.snapped.push(*id);
                    }
                    (!is_far).then_some((shown, end))
                }
            };
            if let Some((from, end)) = fade.filter(|(from, _)| from.jumps() == entity.jumps()) {
                *entity = from;
                result.fades.insert(*id, end);
            }
        }

        // One that has left the group fades back into the past.
        let has_left = |id: EntityId| {
            let track = view.entities.track_of(id).map(|(_, track)| track);
            track.is_some_and(|it| it.gone_at.is_none() && !it.predicted.is_yes())
        };
        let lately = self.expected.iter().flatten().map(|(id, it)| (*id, Some((it, end))));
        let earlier =
            self.fading.iter().flatten().filter(|(id, _)| find(self.expected, *id).is_none());
        let earlier = earlier.map(|(id, it)| (*id, Some(it).zip(self.fades.end_of(*id))));
        let left =
            lately.chain(earlier).filter(|&(id, _)| find(predicted, id).is_none() && has_left(id));
        let left = left.filter_map(|(id, fade)| Some((id, fade?)));
        for (slot, (id, (from, end))) in fading.iter_mut().filter(|slot| slot.is_none()).zip(left) {
            *slot = Some((id, from.clone()));
            result.fades.insert(id, end);
        }
        result
    }
}
