//! Plays the recording of a world, one update at a time.

use core::marker::PhantomData;

use super::format::ReplayError;
use super::reader::{ReplayInfo, ReplayReader, ReplayRecord, ReplaySource};
use super::store::ReplayedStore;
use crate::ids::FrameId;
use crate::math::Fixed;
use crate::memory::Memory;
use crate::replication::{ClientEntities, EntityId, EntityState};
use crate::replication::{StateSync, UpdateError, World, attach, between};
use crate::store::Store;
use crate::wire::value::decode_stored;

/// A recording of state sync. It holds the entities themselves, so nothing is simulated.
pub struct WorldReplay<W, R, M: Memory> {
    reader: ReplayReader<R, M>,
    info: ReplayInfo,
    mirror: ClientEntities<M>,
    store: ReplayedStore<M>,
    /// Where the next record begins.
    offset: u64,
    frame: Option<FrameId>,
    world: PhantomData<fn() -> W>,
}

impl<W: World, R: ReplaySource, M: Memory> WorldReplay<W, R, M> {
    /// Checks the whole file, and stops before its first update.
    pub fn new(
        memory: &mut M,
        mut reader: ReplayReader<R, M>,
        assets: &W::Assets,
    ) -> Result<Self, ReplayError> {
        let info = reader.info()?;
        let largest = reader.largest_update.filter(|_| reader.is_of::<StateSync<W>>(assets));
        let largest = largest.ok_or(ReplayError::OtherGame)?;
        let (rows, max_entity) = (largest.rows as usize, usize::from(largest.max_entity));
        if rows.saturating_mul(max_entity.max(16)) > reader.max_snapshot {
            return Err(ReplayError::StateTooLarge);
        }
        let mut mirror = ClientEntities::new(
            memory,
            rows,
            (max_entity, reader.max_snapshot.saturating_mul(32)),
        )?;
        mirror.clear(largest.interval);
        let (store, offset) = (ReplayedStore::new(memory, &reader)?, reader.start);
        Ok(Self { reader, info, mirror, store, offset, frame: None, world: PhantomData })
    }

    /// What the replay holds.
    pub fn info(&self) -> &ReplayInfo {
        &self.info
    }

    /// The file, for its settings and its players' names.
    pub fn reader(&mut self) -> &mut ReplayReader<R, M> {
        &mut self.reader
    }

    /// The frame of the update that was last played.
    pub fn frame(&self) -> Option<FrameId> {
        self.frame
    }

    /// The frames from one update to the next.
    pub fn frames_per_update(&self) -> u32 {
        self.mirror.history().interval()
    }

    /// The entities, `blend` of the way from the update before to the one that was last played.
    pub fn entities(&self, blend: Fixed) -> impl Iterator<Item = (EntityId, W::Entity)> {
        let tracks = (0..).zip(self.mirror.tracks());
        tracks.filter_map(move |(index, track)| track.id.zip(self.entity(index, blend, 0)))
    }

    fn entity(&self, index: u32, blend: Fixed, depth: u8) -> Option<W::Entity> {
        let (rows, frame) = (self.mirror.history(), self.frame.unwrap_or_default());
        let decode = |sample: EntityState| decode_stored::<W::Entity>(sample.bytes);
        self.mirror.tracks().get(index as usize).filter(|track| track.gone_at.is_none())?;
        let now = decode(rows.as_of(index, frame)?)?;
        let entity =
            match rows.as_of(index, frame - 1).filter(|_| blend != Fixed::ONE).and_then(decode) {
                Some(before) => between(before, now, blend),
                None => now,
            };
        Some(attach(entity, depth, |id, depth| {
            self.entity(self.mirror.track_of(id)?.0, blend, depth)
        }))
    }

    /// The store as it stood at that update, with its events, to read only.
    pub fn store(&mut self) -> Store<'_, M> {
        Store(&mut self.store.replica)
    }

    /// Plays the next update. Returns false once there is none.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        while let Some((record, next)) = self.store.read(&mut self.reader, self.offset)? {
            let offset = core::mem::replace(&mut self.offset, next);
            let ReplayRecord::Update(head, bytes) = record else { continue };
            self.mirror.forget_gone(head.frame);
            self.mirror.handle_update(head.frame, bytes, |_| {}).map_err(|error| match error {
                UpdateError::TooLarge => ReplayError::StateTooLarge,
                UpdateError::OutOfStep(_) => ReplayError::Damaged { offset },
            })?;
            if head.is_whole {
                self.mirror.drop_unlisted(head.frame);
            }
            self.frame = Some(head.frame);
            self.store.replica.reveal();
            return Ok(true);
        }
        Ok(false)
    }

    /// Goes to the last update that is no later than `frame`, or else to the first.
    pub fn seek(&mut self, frame: FrameId) -> Result<(), ReplayError> {
        let (mut offset, mut from, mut updates) = (self.reader.start, self.reader.start, 1);
        while let Some((record, next)) = self.reader.read(offset)? {
            match record {
                ReplayRecord::Update(head, _) if head.frame > frame => break,
                ReplayRecord::Update(head, _) if head.is_whole => (from, updates) = (offset, 1),
                ReplayRecord::Update(..) => updates += 1,
                _ => {}
            }
            offset = next;
        }
        self.mirror.clear(self.frames_per_update());
        self.offset = from;
        (0..updates).try_for_each(|_| self.step().map(drop))
    }
}
