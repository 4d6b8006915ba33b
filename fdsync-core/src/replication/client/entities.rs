//! What a client has been sent of the entities that it sees.

use super::bases::{Base, Bases};
use super::events::{Announcement, ViewEvent};
use crate::buffer::{Buffer, BufferSize};
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};
use crate::replication::history::{EntityHistory, EntityState, HistoryRef};
use crate::store::Resync;
use crate::violation::{Full, Violation};
use crate::wire::entity::{
    self, EntityDelta, EntityError, EntityId, Flags, MAX_LARGE_ENTITY, SentEffect,
};
use crate::wire::{Reader, Writer, splice};

/// Updates that are kept: more than a baseline's age, by as much as packets may be reordered.
const DEPTH: usize = 16;

/// Why a part of an update was not taken.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum UpdateError {
    OutOfStep(Resync),
    /// There is no memory for an entity.
    TooLarge,
}

impl From<Violation> for UpdateError {
    fn from(violation: Violation) -> Self {
        Self::OutOfStep(violation.into())
    }
}

impl From<Full> for UpdateError {
    fn from(Full: Full) -> Self {
        Self::TooLarge
    }
}

/// Whether a track is in the group, so that its past is not drawn.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Predicted {
    #[default]
    No,
    /// As of this update.
    Yes(FrameId),
    /// Until news comes of this update or a later one, it may have left the group by ceasing to be.
    Until(FrameId),
}

impl Predicted {
    pub(super) fn is_yes(self) -> bool {
        matches!(self, Self::Yes(_))
    }
}

/// What one of the room's small numbers for an entity stands for.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClientTrack {
    pub(crate) id: Option<EntityId>,
    /// The newest update that has listed it.
    pub(super) newest: FrameId,
    /// The update from which on it is out of sight.
    pub(crate) gone_at: Option<FrameId>,
    pub(super) predicted: Predicted,
    announced: Announcement,
}

pub(crate) struct ClientEntities<M: Memory> {
    history: EntityHistory<M>,
    /// Where a state is put together.
    scratch: Buffer<M>,
    tracks: M::Table<ClientTrack>,
    /// No track from here on has been used.
    end: usize,
    /// The newest update with the player's own entity, and its track.
    own: Option<(FrameId, u32)>,
    bases: Bases,
    /// The entity that the room last said it leaves out, and the update that said so.
    refusal: Option<((EntityId, EntityError), FrameId)>,
    has_new_refusal: bool,
}

impl<M: Memory> ClientEntities<M> {
    /// States above `max_len` may take `allowance` bytes in all.
    pub(crate) fn new(
        memory: &mut M,
        tracks: usize,
        (max_len, allowance): (usize, usize),
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            history: EntityHistory::new(memory, tracks, DEPTH, (max_len, allowance))?,
            scratch: Buffer::new(memory, BufferSize { first: max_len, most: MAX_LARGE_ENTITY })?,
            tracks: memory.table(tracks, ClientTrack::default)?,
            end: 0,
            own: None,
            bases: Bases::default(),
            refusal: None,
            has_new_refusal: false,
        })
    }

    /// The game is still to be told that what it knows of has left.
    pub(crate) fn clear(&mut self, interval: u32) {
        self.history.clear(interval);
        for track in self.tracks.iter_mut() {
            *track = ClientTrack { announced: track.announced.thawed(), ..ClientTrack::default() };
        }
        (self.own, self.bases, self.refusal) = (None, Bases::default(), None);
    }

    /// An entity that the room has begun to leave out.
    pub(super) fn poll_refusal(&mut self) -> Option<(EntityId, EntityError)> {
        self.refusal.filter(|_| core::mem::take(&mut self.has_new_refusal)).map(|it| it.0)
    }

    pub(crate) fn history(&self) -> HistoryRef<'_> {
        self.history.by_ref()
    }

    /// Those up to the last that has been used.
    pub(crate) fn tracks(&self) -> &[ClientTrack] {
        self.tracks.get(..self.end).unwrap_or_default()
    }

    /// An entity that has come back into sight may still be leaving on another track.
    pub(crate) fn track_of(&self, id: EntityId) -> Option<(u32, &ClientTrack)> {
        let tracks = (0..).zip(self.tracks()).filter(|(_, track)| track.id == Some(id));
        tracks.max_by_key(|(_, track)| (track.gone_at.is_none(), track.newest))
    }

    /// The update to predict from, if the player has an entity.
    pub(super) fn base(&self) -> Option<&Base> {
        self.bases.best(self.own?, self.history())
    }

    /// Notes which tracks are predicted as of an update.
    pub(super) fn mark_group(&mut self, Base { update, tracks: group }: &Base) {
        let interval = self.history().interval();
        self.bases.floor =
            self.bases.floor.max(if group.is_empty() { FrameId(0) } else { *update });
        for track in self.tracks.iter_mut().take(self.end) {
            if let Predicted::Yes(listed) = track.predicted {
                track.predicted = Predicted::Until(listed + interval);
            }
            // If it is at rest no news comes, but the news of its end would have been repeated.
            if let Predicted::Until(since) = track.predicted
                && track.gone_at.is_none()
                && (track.newest >= since || *update > since + 3 * interval)
            {
                track.predicted = Predicted::No;
            }
        }
        for &index in group {
            self.tracks
                .get_mut(usize::from(index))
                .into_iter()
                .for_each(|it| it.predicted = Predicted::Yes(*update));
        }
    }

    pub(super) fn is_own(&self, index: u32) -> bool {
        self.own.is_some_and(|(_, own)| own == index)
    }

    /// The player's own entity: its track, its id and its newest state.
    pub(super) fn own(&self) -> Option<(u32, EntityId, EntityState<'_>)> {
        let (update, index) = self.own?;
        Some((index, self.tracks.get(index as usize)?.id?, self.history().get(index, update)?))
    }

    /// The next thing to tell the game of a track, of which this is drawn.
    pub(super) fn announce(&mut self, index: u32, drawn: Announcement) -> Option<ViewEvent> {
        self.tracks.get_mut(index as usize)?.announced.update(drawn)
    }

    /// Gives back the space of long entities that went out of sight well before an update.
    pub(crate) fn forget_gone(&mut self, update: FrameId) {
        let span = self.history().span();
        for (index, track) in (0..).zip(self.tracks.iter().take(self.end)) {
            if track.gone_at.is_some()
                && track.newest + span < update
                && self.history.has_spill(index)
            {
                self.history.clear_row(index);
            }
        }
    }

    /// Takes the entities that a whole update has not listed to be gone.
    pub(crate) fn drop_unlisted(&mut self, update: FrameId) {
        for track in self.tracks.iter_mut().filter(|track| track.newest < update) {
            track.gone_at = Some(update);
        }
    }

    /// Takes a part of an update.
    pub(crate) fn handle_update(
        &mut self,
        update: FrameId,
        bytes: &[u8],
        mut handle_effect: impl FnMut(SentEffect),
    ) -> Result<(), UpdateError> {
        let (mut reader, mut group): (_, &[u8]) = (Reader::new(bytes), &[]);
        while !reader.rest().is_empty() {
            match entity::read(&mut reader).ok_or(Violation::Malformed)? {
                (_, _, EntityDelta::Refused(id, cause)) => self.handle_refusal(update, (id, cause)),
                (_, _, EntityDelta::Effect(effect)) => handle_effect(effect),
                (_, _, EntityDelta::Group(tracks)) => group = tracks,
                (index, flags, delta) => {
                    self.handle_delta(update, index, flags, delta)?;
                    if flags.is_own {
                        self.bases.insert((update, self.history().interval()), index, group)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The room says it with every update for as long as it lasts.
    fn handle_refusal(&mut self, update: FrameId, refusal: (EntityId, EntityError)) {
        let lately = DEPTH as u32 * self.history().interval();
        let last = self.refusal.replace((refusal, update));
        self.has_new_refusal |= last.is_none_or(|(it, at)| it != refusal || update > at + lately);
    }

    fn handle_delta(
        &mut self,
        update: FrameId,
        index: u32,
        flags: Flags,
        delta: EntityDelta,
    ) -> Result<(), UpdateError> {
        let track = self.tracks.get_mut(index as usize).ok_or(Violation::OverLimit)?;
        self.end = self.end.max(index as usize + 1);
        // Packets overtake one another, and only the newest says what a track is.
        let is_newest = update >= track.newest;
        track.newest = track.newest.max(update);
        keep_resting_state((&mut self.history, &mut self.scratch), index, update)?;
        match delta {
            EntityDelta::Gone if is_newest => track.gone_at = track.gone_at.or(Some(update)),
            EntityDelta::Gone
            | EntityDelta::Refused(..)
            | EntityDelta::Group(_)
            | EntityDelta::Effect(_) => {}
            EntityDelta::Whole { id, bytes } => {
                let id = Some(EntityId(id));
                if is_newest && (track.id != id || track.gone_at.is_some()) {
                    (track.id, track.gone_at, track.announced) =
                        (id, None, track.announced.thawed());
                    track.predicted = Predicted::No;
                    self.history.clear_row(index);
                }
                if track.id == id {
                    self.history.put(index, EntityState { frame: update, flags, bytes })?;
                }
            }
            EntityDelta::Changed { age, .. } | EntityDelta::Spliced { age, .. } => {
                let history = self.history.by_ref();
                let missing = UpdateError::OutOfStep(Resync::MissingBaseline);
                let Some(old) = history.get(index, update - u32::from(age) * history.interval())
                else {
                    // The room may take a late one for a baseline, but only while it has no newer.
                    return if is_newest { Err(missing) } else { Ok(()) };
                };
                // What is there may be a resting state's copy, in the place of one that was dropped.
                let len =
                    self.scratch.fill(Full, |new| apply(old.bytes, delta, new))?.ok_or(missing)?;
                let bytes = self.scratch.reserve(len)?;
                self.history.put(index, EntityState { frame: update, flags, bytes })?;
            }
        }
        if flags.is_own {
            self.own = self.own.max(Some((update, index)));
        } else if is_newest {
            self.own.take_if(|&mut (_, own)| own == index);
        }
        Ok(())
    }
}

/// Returns the entity's length, unless the change is not of this baseline.
fn apply(old: &[u8], delta: EntityDelta, new: &mut [u8]) -> Result<Option<usize>, Full> {
    match delta {
        EntityDelta::Changed { mask, values, .. } => {
            let new = new.get_mut(..old.len()).ok_or(Full)?;
            new.copy_from_slice(old);
            Ok(entity::patch(new, mask, values).ok().map(|()| old.len()))
        }
        EntityDelta::Spliced { splices, .. } => {
            let mut out = Writer::new(new);
            Ok(splice::apply(old, splices, &mut out)?.then_some(out.len()))
        }
        _ => Ok(None),
    }
}

/// The state that an entity has rested in is still being drawn when it moves on, and the next few
/// updates may take its place in the ring. So it gets another.
fn keep_resting_state<M: Memory>(
    (history, scratch): (&mut EntityHistory<M>, &mut Buffer<M>),
    index: u32,
    update: FrameId,
) -> Result<(), Full> {
    let half = history.by_ref().span() / 2;
    let last = history.by_ref().all(index).max_by_key(|state| state.frame);
    let Some(last) = last.filter(|last| update.since(last.frame) > half * 3 / 2) else {
        return Ok(());
    };
    let (flags, bytes) = (last.flags, scratch.reserve(last.bytes.len())?);
    bytes.copy_from_slice(last.bytes);
    history.put(index, EntityState { frame: update - half, flags, bytes })
}
