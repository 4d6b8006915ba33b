//! A world's effects, and which of them each member has yet to acknowledge.

use super::relevance::{Interest, Relevance};
use super::tracks::{ServerTrack, TrackState};
use crate::ids::FrameId;
use crate::memory::{Memory, OutOfMemory};
use crate::replication::effect::{Audience, EffectBytes};
use crate::wire::Writer;
use crate::wire::entity::{self, EntityId, MAX_PENDING, SentEffect};

/// How many of a world's latest effects are kept.
const LOG_LEN: usize = 1024;

struct LoggedEffect {
    frame: FrameId,
    key: u64,
    audience: Audience,
    bytes: EffectBytes,
}

pub(crate) struct EffectLog<M: Memory> {
    ring: M::Table<Option<LoggedEffect>>,
    /// How many there have been.
    end: u64,
}

impl<M: Memory> EffectLog<M> {
    pub(crate) fn new(memory: &mut M) -> Result<Self, OutOfMemory> {
        Ok(Self { ring: memory.table(LOG_LEN, || None)?, end: 0 })
    }

    pub(crate) fn push(
        &mut self,
        frame: FrameId,
        key: u64,
        audience: Audience,
        bytes: EffectBytes,
    ) {
        if let Some(place) = self.ring.get_mut(self.end as usize % LOG_LEN) {
            (*place, self.end) = (Some(LoggedEffect { frame, key, audience, bytes }), self.end + 1);
        }
    }

    fn first(&self) -> u64 {
        self.end.saturating_sub(LOG_LEN as u64)
    }

    fn get(&self, position: u64) -> Option<&LoggedEffect> {
        self.ring
            .get(position as usize % LOG_LEN)?
            .as_ref()
            .filter(|_| (self.first()..self.end).contains(&position))
    }
}

/// One member's. They are numbered for it alone, so it can tell a repeat and a gap.
#[derive(Clone)]
pub(super) struct PendingEffects {
    /// How far the log has been looked through.
    reviewed: u64,
    /// By number, where each is in the log.
    positions: [u64; MAX_PENDING as usize],
    /// By number too.
    unacknowledged: u128,
    /// Those of them that have not gone with the last update.
    unsent: u128,
    end: u32,
}

impl Default for PendingEffects {
    fn default() -> Self {
        Self { reviewed: 0, positions: [0; _], unacknowledged: 0, unsent: 0, end: 0 }
    }
}

fn bit(number: u32) -> u128 {
    1 << (number % MAX_PENDING)
}

impl PendingEffects {
    /// For a member who is to be told of none that are in the log. An earlier stream may have had them.
    pub(super) fn after<M: Memory>(log: &EffectLog<M>) -> Self {
        Self { reviewed: log.end, ..Self::default() }
    }

    /// Adds the new effects that the member can see.
    pub(super) fn review<M: Memory>(
        &mut self,
        log: &EffectLog<M>,
        relevance: &Relevance<M, impl Fn(EntityId) -> Interest>,
        tracks: &[ServerTrack],
    ) {
        let radius = relevance.sight.radius;
        let sees = |id| {
            let mut tracks = tracks.iter().filter(|track| track.id == id);
            match relevance.entities.meta(id) {
                Some(_) if tracks.any(|track| track.state == TrackState::InSight) => true,
                // It may wait for a track.
                Some(_) => relevance.weight(id, radius).is_some(),
                None => tracks.any(|track| track.has_left_at(relevance.update)),
            }
        };
        if self.reviewed < log.first() {
            // The member may have been able to see some of those that are gone.
            self.push(self.reviewed);
            self.reviewed = log.first();
        }
        while let Some(effect) = log.get(self.reviewed).filter(|it| it.frame <= relevance.update) {
            let is_seen = match effect.audience {
                Audience::Everyone | Audience::Outcome => true,
                Audience::Near(place) => relevance.nearness(place, radius).is_some(),
                Audience::Seeing(EntityId(id)) => sees(id),
            };
            if is_seen {
                self.push(self.reviewed);
            }
            self.reviewed += 1;
        }
        self.requeue();
    }

    fn push(&mut self, position: u64) {
        self.positions
            .get_mut((self.end % MAX_PENDING) as usize)
            .into_iter()
            .for_each(|it| *it = position);
        self.unacknowledged |= bit(self.end);
        self.end = self.end.wrapping_add(1);
    }

    pub(super) fn requeue(&mut self) {
        self.unsent = self.unacknowledged;
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.unsent != 0
    }

    pub(super) fn is_delivered(&self) -> bool {
        self.unacknowledged == 0
    }

    /// Writes at most `most` of them, and leaves half of the space to the entities. Tells `sent` the
    /// number of each.
    pub(super) fn write<M: Memory>(
        &mut self,
        (log, update): (&EffectLog<M>, FrameId),
        out: &mut Writer,
        most: usize,
        mut sent: impl FnMut(u32),
    ) {
        let (half, unsent) = (out.space() / 2, self.unsent);
        let numbers = (1..=MAX_PENDING).rev().map(|back| self.end.wrapping_sub(back));
        for number in numbers.filter(|&number| unsent & bit(number) != 0).take(most) {
            let position = self.positions.get((number % MAX_PENDING) as usize);
            let logged = position.and_then(|&position| log.get(position));
            let kept = logged.map(|it| (update.since(it.frame), it.key, it.bytes.as_slice()));
            if out.space() < half || entity::write_effect(out, SentEffect { number, kept }).is_err()
            {
                return;
            }
            sent(number);
            self.unsent &= !bit(number);
        }
    }

    /// Only the low 31 bits of `number` count.
    pub(super) fn acknowledge(&mut self, number: u32) {
        if (1..=MAX_PENDING).contains(&(self.end.wrapping_sub(number) << 1 >> 1)) {
            self.unacknowledged &= !bit(number);
            self.unsent &= !bit(number);
        }
    }
}
