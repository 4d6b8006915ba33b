//! Writes what a member lacks of an entity.

use super::entities::ServerEntities;
use super::tracks::{ServerTrack, TrackState};
use crate::ids::FrameId;
use crate::memory::Memory;
use crate::violation::Full;
use crate::wire::Writer;
use crate::wire::entity::{self, EntityId, Flags, MAX_AGE};

/// One member's tracks at an update.
pub(super) struct Records<'a, M: Memory> {
    pub(super) entities: &'a ServerEntities<M>,
    pub(super) update: FrameId,
    pub(super) tracks: &'a [ServerTrack],
    pub(super) own: Option<EntityId>,
}

impl<M: Memory> Records<'_, M> {
    /// Writes all of a track's entity or nothing: as a delta against what the member has acknowledged,
    /// or whole, or gone. The own one brings the list of its group.
    pub(super) fn write(&self, index: u16, out: &mut Writer) -> Result<(), Full> {
        let Some((track, bytes)) = self.state(index) else {
            return entity::write_gone(out, index.into());
        };
        let is_resting = self.entities.meta(track.id).is_some_and(|it| it.rests_since.is_some());
        let (flags, start) = (Flags { is_resting, is_own: self.is_own(track) }, out.len());
        let written = match self.group_of(track).next() {
            Some(_) => entity::write_group(out, self.group_of(track)),
            None => Ok(()),
        };
        let mut write =
            |baseline| entity::write(out, (index.into(), flags), (track.id, bytes), baseline);
        // A change to most of its bytes takes more than the whole.
        let written =
            written.and_then(|()| write(self.baseline(track)).or_else(|Full| write(None)));
        written.inspect_err(|Full| out.truncate(start))
    }

    /// Whether that could take more than `limit` bytes. The room's datagrams hold any entity that it has
    /// set space aside for.
    pub(super) fn is_oversized(&self, index: u16, limit: usize) -> bool {
        let Some((track, bytes)) = self.state(index) else { return false };
        let mut len = self.group_of(track).map(|_| 2).sum::<usize>();
        if len == 0 && bytes.len() <= self.entities.max_len {
            return false;
        }
        let baseline = self.baseline(track).filter(|_| bytes.len() > entity::MAX_ENTITY);
        let count = &mut |part: &[u8]| len += part.len();
        entity::long_parts((index.into(), Flags::default()), (track.id, bytes), baseline, count);
        len > limit
    }

    /// The most bytes that it takes.
    pub(super) fn longest(&self, index: u16) -> Option<usize> {
        let (track, bytes) = self.state(index)?;
        Some(bytes.len() + entity::AROUND_WHOLE + 2 * self.group_of(track).count())
    }

    fn state(&self, index: u16) -> Option<(&ServerTrack, &[u8])> {
        let track =
            self.tracks.get(usize::from(index)).filter(|it| it.state == TrackState::InSight)?;
        Some((track, self.entities.history().get(track.id, self.update)?.bytes))
    }

    fn is_own(&self, track: &ServerTrack) -> bool {
        self.own == Some(EntityId(track.id))
    }

    fn group_of(&self, track: &ServerTrack) -> impl Iterator<Item = u16> {
        let tracks = if self.is_own(track) { self.tracks } else { &[] };
        (0..=u16::MAX).zip(tracks).filter(|(_, it)| it.is_predicted).map(|(index, _)| index)
    }

    fn baseline(&self, track: &ServerTrack) -> Option<(u8, &[u8])> {
        let (history, frame) = (self.entities.history(), track.acknowledged?);
        let age = u8::try_from(self.update.since(frame) / history.interval()).ok();
        Some((age.filter(|age| (1..=MAX_AGE).contains(age))?, history.get(track.id, frame)?.bytes))
    }
}
