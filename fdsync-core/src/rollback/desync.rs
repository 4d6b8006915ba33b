//! What a client does about a desync: checks its own past, and keeps what explains the difference.

use super::pipeline::InputPipeline;
use super::snapshots::Snapshots;
use crate::buffer::Buffer;
use crate::game::{Playback, Rollback, snapshot, with_saved};
use crate::ids::{FrameId, Seat};
use crate::inputs::entries::Entries;
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::trace::trace;
use crate::wire::notice::Ruling;
use crate::wire::{Reader, Writer};

/// How many frames before the first differing one a report has the inputs of.
const INPUTS_BEFORE: u32 = 15;

#[derive(Clone, Copy)]
enum RecheckStatus {
    Idle,
    Running {
        through: FrameId,
    },
    /// With the hash that it came to, unless the frames were no longer at hand.
    Done {
        through: FrameId,
        hash: Option<u64>,
    },
}

/// A second simulation of the frames from the agreed snapshot to a disputed checkpoint.
pub(crate) struct Recheck<S: Rollback, M: Memory> {
    status: RecheckStatus,
    playback: Playback<S, M>,
    state: M::Table<Option<S::State>>,
}

impl<S: Rollback, M: Memory> Recheck<S, M> {
    pub(super) fn new(memory: &mut M, limits: &RoomSettings) -> Result<Self, OutOfMemory> {
        let (playback, state) = (Playback::new(memory, limits)?, memory.table(1, || None)?);
        Ok(Self { status: RecheckStatus::Idle, playback, state })
    }

    /// Once it is done: the checkpoint's frame, and the hash that it came to if it got there.
    pub(crate) fn result(&self) -> Option<(FrameId, Option<u64>)> {
        let RecheckStatus::Done { through, hash } = self.status else { return None };
        Some((through, hash))
    }

    pub(super) fn cancel(&mut self) {
        self.status = RecheckStatus::Idle;
    }

    pub(super) fn begin(
        &mut self,
        frame: FrameId,
        settings: &RoomSettings,
        (snapshots, assets): (&Snapshots<M>, &S::Assets),
    ) {
        if let RecheckStatus::Running { through } | RecheckStatus::Done { through, .. } =
            self.status
            && through == frame
        {
            return;
        }
        let agreed = snapshots.agreed().filter(|(at, _)| at.frame < frame);
        trace!("rechecking", from = agreed.map(|(at, _)| at.frame), through = frame);
        let Some(state) = self.state.first_mut() else { return };
        *state = agreed.and_then(|snapshot| self.playback.load(settings, snapshot, assets));
        self.status = match state {
            Some(_) => RecheckStatus::Running { through: frame },
            None => RecheckStatus::Done { through: frame, hash: None },
        };
    }

    /// Goes on for at most `max_steps` frames. Returns whether that finished it.
    pub(super) fn pursue(
        &mut self,
        max_steps: u16,
        entries: &Entries<M>,
        (world, assets): (&mut Option<S>, &S::Assets),
        snapshots: &mut Snapshots<M>,
    ) -> bool {
        let RecheckStatus::Running { through } = self.status else { return false };
        for _ in 0..max_steps {
            let frame = self.playback.next_frame();
            let hash = self.hash_next(entries, world, assets, snapshots.scratch());
            if hash.is_none() || frame == through {
                trace!("rechecked", frame = frame, hash = hash);
                self.status = RecheckStatus::Done { through, hash };
                return true;
            }
        }
        false
    }

    /// Nothing if the frame's entries are gone, or the game fails.
    fn hash_next(
        &mut self,
        entries: &Entries<M>,
        world: &mut Option<S>,
        assets: &S::Assets,
        scratch: &mut Buffer<M>,
    ) -> Option<u64> {
        let (playback, state) = (&mut self.playback, self.state.first_mut()?);
        playback.decode(entries.frame(playback.next_frame())).ok()?;
        with_saved(world, state, assets, |it| playback.advance(it, assets, &mut |_, _| {})).ok()?;
        Some(playback.confirm(state.as_ref()?, assets, scratch).ok()?.hash)
    }
}

/// A desync whose report has not been polled.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    first_frame: FrameId,
    pub(super) seat: Option<Seat>,
    ruling: Ruling,
    /// The frame of the snapshot that was kept, its length, and that of the inputs after it.
    kept: Option<(FrameId, usize, usize)>,
}

impl Evidence {
    /// Sets aside what explains a desync, before healing or later frames replace it.
    pub(super) fn keep<S: Rollback, M: Memory>(
        (first_frame, seat, ruling): (FrameId, Option<Seat>, Ruling),
        pipeline: &InputPipeline<S, M>,
        snapshots: &mut Snapshots<M>,
        is_large: bool,
    ) -> Self {
        let inputs = &pipeline.inputs;
        // A large state may have gone wrong in any frame since it was last hashed.
        let unhashed = if is_large { pipeline.settings.checkpoint_interval.into() } else { 0 };
        let from = first_frame - INPUTS_BEFORE - unhashed;
        let from = from.max(inputs.first_intact(pipeline.newest_frame()));
        let kept = snapshots.keep_as_evidence(first_frame).map(|(last, len, rest)| {
            let mut out = Writer::new(rest);
            // The report has as many of the inputs as fit.
            for row in (from.0..=last.0).map(|frame| inputs.row(FrameId(frame))) {
                if row.inputs().any(|(seat, input)| out.value(&(row.id, seat, input)).is_err()) {
                    break;
                }
            }
            (last, len, out.len())
        });
        Self { first_frame, seat, ruling, kept }
    }

    /// The report, once it is whole or `is_final` says that no healing will add to it.
    pub(super) fn report<S: Rollback, M: Memory>(
        self,
        is_final: bool,
        seats: u8,
        snapshots: &Snapshots<M>,
    ) -> Option<DesyncReport<'_, S>> {
        let agreed = snapshots.agreed().filter(|(at, _)| at.frame >= self.first_frame);
        let (frame, len, inputs_len) = self.kept.unwrap_or_default();
        let (own, rest) = snapshots.evidence().split_at_checked(len)?;
        (is_final || self.seat.is_some() || agreed.is_some()).then_some(DesyncReport {
            evidence: self,
            seats,
            own: self.kept.map(|_| (frame, own)),
            agreed: agreed.filter(|_| self.seat.is_none()).map(|(at, bytes)| (at.frame, bytes)),
            inputs: Reader::new(rest.get(..inputs_len)?),
            game: core::marker::PhantomData,
        })
    }
}

/// What one client knows of a desync. `fdsync-lab` turns it into a file that names the fields.
pub struct DesyncReport<'a, S: Rollback> {
    evidence: Evidence,
    seats: u8,
    own: Option<(FrameId, &'a [u8])>,
    agreed: Option<(FrameId, &'a [u8])>,
    inputs: Reader<'a>,
    game: core::marker::PhantomData<S>,
}

impl<'a, S: Rollback> DesyncReport<'a, S> {
    /// The first frame whose hash differs. For a state above 256 KiB that is the checkpoint after
    /// the fault.
    pub fn first_frame(&self) -> FrameId {
        self.evidence.first_frame
    }

    /// The seat of the client that was wrong; none if it was this one.
    pub fn seat(&self) -> Option<Seat> {
        self.evidence.seat
    }

    /// How the room chose between the two sides.
    pub fn ruling(&self) -> Ruling {
        self.evidence.ruling
    }

    /// This client's state at the first checkpoint from the differing frame on, or soon after.
    pub fn own_state(&self) -> Option<(FrameId, S::State)> {
        self.decode(self.own?)
    }

    /// If this client was wrong, the state that it was healed with. Unless the round trip is longer
    /// than the time between checkpoints, it is of the same frame as its own.
    pub fn agreed_state(&self) -> Option<(FrameId, S::State)> {
        self.decode(self.agreed?)
    }

    /// The inputs from shortly before the differing frame up to [`own_state`](Self::own_state).
    pub fn inputs(&self) -> impl Iterator<Item = (FrameId, Seat, S::Input)> + use<'a, S> {
        let mut reader = self.inputs;
        core::iter::from_fn(move || reader.value())
    }

    fn decode(&self, (frame, snapshot): (FrameId, &[u8])) -> Option<(FrameId, S::State)> {
        Some((frame, snapshot::state_in::<S>(snapshot, self.seats)?))
    }
}
