//! Frame sync: the client steps the game, rolls it back, and is healed by snapshots.

use super::{ClientMode, NewStream};
use crate::client::config::ClientConfig;
use crate::client::connection::Connection;
use crate::client::download::Download;
use crate::client::error::ClientError;
use crate::client::recovery::Recovery;
use crate::disconnect::Disconnect;
use crate::game::Rollback;
use crate::ids::{FrameId, Seat, Seats};
use crate::memory::{Memory, OutOfMemory};
use crate::rollback::{DelayPolicy, Engine, Events, Goal, InputPipeline, Pacer, Snapshots};
use crate::violation::Violation;
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, DesyncInfo, SnapshotWish, SyncSource};
use crate::wire::topic::ClientTopic;

pub(in crate::client) struct FrameSyncMode<S: Rollback, M: Memory> {
    pub(crate) engine: Engine<S, M>,
    recovery: Recovery,
}

impl<S: Rollback, M: Memory> FrameSyncMode<S, M> {
    #[inline]
    pub(crate) fn new(
        memory: &mut M,
        config: &ClientConfig,
        assets: S::Assets,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            engine: Engine::new(memory, config.capacity(), assets)?,
            recovery: Recovery::default(),
        })
    }
}

impl<S: Rollback, M: Memory> ClientMode<S, M> for FrameSyncMode<S, M> {
    fn pipeline(&self) -> &InputPipeline<S, M> {
        &self.engine.pipeline
    }

    fn pipeline_mut(&mut self) -> &mut InputPipeline<S, M> {
        &mut self.engine.pipeline
    }

    /// A spectator sees only what is confirmed.
    fn window(&self, config: &ClientConfig, seats: Seats) -> u32 {
        if seats.is_empty() { 0 } else { config.window.into() }
    }

    fn pacer(&self, stream: NewStream, window: u32, policy: DelayPolicy) -> Pacer {
        let is_start =
            stream.start.source == SyncSource::Start && stream.start.own_from == FrameId(1);
        Pacer::new(stream.settings.rate, window, policy, is_start)
    }

    fn begin_stream(
        &mut self,
        stream: NewStream,
        events: &mut Events<S, M>,
    ) -> Result<(), ClientError> {
        let (NewStream { settings, seats, start, is_same_match }, engine) =
            (stream, &mut self.engine);
        self.recovery.begin_stream();
        engine.take_seats(*settings, seats, start.own_from, is_same_match, events);
        if !is_same_match {
            engine.starts_from_saved = start.source == SyncSource::Saved;
            if !engine.starts_from_saved {
                engine.set_saved(None);
            }
        }
        match start.source {
            SyncSource::Start | SyncSource::Saved => engine.begin(None),
            SyncSource::Confirmed => engine.begin_from_confirmed().map_err(ClientError::Fatal)?,
            SyncSource::Snapshot { transfer, at, digest } => {
                engine.begin(Some(at.frame.min(FrameId::LAST)));
                self.recovery.download = Some(Download::new(transfer, (at, digest)));
            }
            SyncSource::ResumePoint(_) => return Err(Violation::Inconsistent.into()),
        }
        Ok(())
    }

    fn abandon(&mut self, events: &mut Events<S, M>) {
        self.engine.abandon(events);
    }

    fn absorb(&mut self, events: &mut Events<S, M>) -> Result<(), Disconnect> {
        self.engine.absorb(events)
    }

    fn simulate(&mut self, goal: Goal, events: &mut Events<S, M>) -> Result<bool, Disconnect> {
        let before = self.engine.pipeline.rollbacks;
        self.engine.simulate(goal, events)?;
        Ok(self.engine.pipeline.rollbacks != before)
    }

    fn expects_no_more_frames(&self) -> bool {
        self.engine.expects_no_more_frames()
    }

    fn recovery(&self) -> Option<(&Recovery, &Snapshots<M>)> {
        Some((&self.recovery, &self.engine.snapshots))
    }

    fn recovery_mut(&mut self) -> Option<(&mut Recovery, &mut Snapshots<M>)> {
        Some((&mut self.recovery, &mut self.engine.snapshots))
    }

    fn has_saved_state(&self) -> bool {
        self.engine.has_saved()
    }

    fn starts_from_saved_state(&self) -> bool {
        self.engine.starts_from_saved
    }

    fn restore(
        &mut self,
        connection: &mut Connection,
        events: &mut Events<S, M>,
    ) -> Result<bool, Disconnect> {
        let arrived = self.recovery.download.as_mut().and_then(Download::take_complete);
        let Some((expected, len)) = arrived else { return Ok(false) };
        let is_genuine = self.engine.restore(expected, len, events)?;
        if !is_genuine {
            connection.announce(ClientTopic::BadSnapshot);
        }
        Ok(is_genuine)
    }

    fn checkpoint(&self) -> Option<(Checkpoint, Digest)> {
        self.engine.checkpoint
    }

    fn recheck(&self) -> Option<(FrameId, Option<u64>)> {
        self.engine.recheck.result()
    }

    fn pack_snapshot(&mut self, wish: SnapshotWish, config: &ClientConfig) {
        self.engine.pack_snapshot(wish, config.compression);
    }

    fn begin_recheck(&mut self, through: FrameId) {
        self.engine.begin_recheck(through);
    }

    fn pursue_recheck(&mut self, max_steps: u16) -> bool {
        self.engine.pursue_recheck(max_steps)
    }

    fn keep_evidence(&mut self, desync: DesyncInfo, seat: Option<Seat>) {
        self.engine.keep_evidence(desync.frame, seat, desync.ruling);
    }
}
