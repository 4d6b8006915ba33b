//! Chooses the update that a client predicts from.

use crate::ids::FrameId;
use crate::replication::history::HistoryRef;
use crate::violation::Violation;
use crate::wire::Reader;
use crate::wire::entity::MAX_GROUP;

/// For so many updates, a whole group counts for more than a newer one of which a part is missing.
const KEPT: usize = 4;

/// The tracks of the group at an update, the own entity's first.
#[derive(Clone, Default)]
pub(super) struct Base {
    pub(super) update: FrameId,
    pub(super) tracks: heapless::Vec<u16, MAX_GROUP, u8>,
}

#[derive(Default)]
pub(super) struct Bases {
    recent: [Base; KEPT],
    /// The last that was predicted from. An older one would bring back what has been decided.
    pub(super) floor: FrameId,
}

impl Bases {
    /// `others` are tracks as the wire has them.
    pub(super) fn insert(
        &mut self,
        (update, interval): (FrameId, u32),
        own: u32,
        others: &[u8],
    ) -> Result<(), Violation> {
        let (mut tracks, mut others) =
            (heapless::Vec::from_array([own as u16]), Reader::new(others));
        while !others.rest().is_empty() {
            tracks
                .push(others.value().ok_or(Violation::Malformed)?)
                .map_err(|_| Violation::OverLimit)?;
        }
        let place = self.recent.get_mut((update.0 / interval) as usize % KEPT);
        place.filter(|old| old.update <= update).into_iter().zip([tracks]).for_each(
            |(place, tracks)| {
                *place = Base { update, tracks };
            },
        );
        Ok(())
    }

    /// The own entity has this track, and was last sent at `newest`.
    pub(super) fn best(&self, (newest, own): (FrameId, u32), history: HistoryRef) -> Option<&Base> {
        let is_recent = |base: &Base| {
            base.update >= self.floor
                && newest.since(base.update) < KEPT as u32 * history.interval()
        };
        let has = |base: &Base, &track: &u16| history.get(track.into(), base.update).is_some();
        let bases = self.recent.iter().filter(|base| {
            is_recent(base)
                && base.tracks.first().is_some_and(|it| u32::from(*it) == own && has(base, it))
        });
        bases.max_by_key(|base| (base.tracks.iter().all(|track| has(base, track)), base.update))
    }
}
