//! Gets a snapshot from one member for others. Its pieces go out as they come in.

use core::cmp::Reverse;

use super::upload::{SnapshotLabel, SnapshotUpload};
use crate::buffer::{Buffer, BufferSize};
use crate::ids::FrameId;
use crate::journal::{KeptLabel, RoomPhase};
use crate::link::bulk::Block;
use crate::memory::{Memory, OutOfMemory};
use crate::room::match_view::MatchView;
use crate::room::member::{DesyncStatus, Member, MemberId, MemberRole, MemberSet, Members};
use crate::time::{Instant, Span, millis};
use crate::trace::trace;
use crate::violation::Broken;
use crate::wire::INFLATES;
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, SnapshotWish, SyncSource};
use crate::wire::section::Piece;
use crate::wire::topic::RoomTopic;

/// How long the room waits once every donor has failed, before it asks them again.
const DONOR_REST: Span = millis(200);

enum TransferState {
    Idle,
    /// Every donor has failed.
    Resting {
        until: Instant,
    },
    Uploading(SnapshotUpload),
    /// The bytes are those of the snapshot that the room has kept, and so long.
    Kept(SnapshotLabel, usize),
}

/// Why no snapshot is on its way.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unobtainable {
    NoDonor,
    /// That of every donor is larger than the room passes on.
    TooLarge,
}

pub(crate) struct SnapshotTransfer<M: Memory> {
    state: TransferState,
    bytes: Buffer<M>,
    /// What that shrinks to when it is not in use.
    usual_len: usize,
    /// It goes up each time that a donor is asked.
    number: u8,
    /// The one that was asked last. Its snapshot may outlast it, so the id may be stale.
    donor: Option<MemberId>,
    /// Under which number the room last offered a snapshot that it has kept, and which.
    kept_as: Option<(u8, Checkpoint)>,
    /// Those who have been asked in vain, and those of them whose snapshot was too large.
    failed: MemberSet,
    oversized: MemberSet,
    /// All have been asked in vain since a snapshot was last wanted.
    has_rested: bool,
    /// A snapshot that is kept until delayed spectators may see it, and its length.
    delayed: Option<(SnapshotLabel, usize)>,
    delayed_bytes: Buffer<M>,
}

impl<M: Memory> SnapshotTransfer<M> {
    pub(super) fn new(memory: &mut M, size: BufferSize, delays: bool) -> Result<Self, OutOfMemory> {
        // A snapshot in transit has a byte before it.
        let size = size.map(|len| len + 1);
        Ok(Self {
            state: TransferState::Idle,
            bytes: Buffer::new(memory, size)?,
            usual_len: size.first,
            number: 0,
            donor: None,
            kept_as: None,
            failed: MemberSet::default(),
            oversized: MemberSet::default(),
            has_rested: false,
            delayed: None,
            delayed_bytes: Buffer::new(memory, if delays { size } else { BufferSize::exactly(0) })?,
        })
    }

    pub(crate) fn begin_match<A>(&mut self, members: &mut Members<A, M>) {
        self.reset(members);
        self.delayed = None;
    }

    pub(crate) fn number(&self) -> u8 {
        self.number
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        match &self.state {
            TransferState::Idle | TransferState::Kept(..) => None,
            TransferState::Resting { until } => Some(*until),
            TransferState::Uploading(upload) => upload.deadline(),
        }
    }

    fn upload(&self) -> Option<&SnapshotUpload> {
        if let TransferState::Uploading(upload) = &self.state { Some(upload) } else { None }
    }

    pub(crate) fn upload_from(&self, id: MemberId) -> Option<&SnapshotUpload> {
        self.upload().filter(|_| self.donor == Some(id))
    }

    pub(crate) fn upload_from_mut(&mut self, id: MemberId) -> Option<&mut SnapshotUpload> {
        match &mut self.state {
            TransferState::Uploading(upload) if self.donor == Some(id) => Some(upload),
            _ => None,
        }
    }

    /// The snapshot, if all of it has arrived.
    pub(crate) fn whole(&self) -> Option<(SnapshotLabel, &[u8])> {
        let (label, len) = match &self.state {
            TransferState::Kept(label, len) => (*label, *len),
            _ => self.upload()?.whole()?,
        };
        Some((label, self.bytes.get(..len)?))
    }

    pub(super) fn label(&self) -> Option<SnapshotLabel> {
        if let TransferState::Kept(label, _) = self.state {
            Some(label)
        } else {
            self.upload()?.label
        }
    }

    pub(super) fn is_resting(&self) -> bool {
        matches!(self.state, TransferState::Resting { .. })
    }

    /// Offers the snapshot that the room has kept. Returns false if a member has found that bad.
    pub(super) fn offer_kept<A>(
        &mut self,
        members: &Members<A, M>,
        KeptLabel { at, digest }: KeptLabel,
        bytes: &[u8],
    ) -> bool {
        let is_bad = self.kept_as.is_some_and(|(number, it)| {
            it == at && members.any(|member| member.recovery.bad_transfer == Some(number))
        });
        let Some(place) = self.bytes.reserve(bytes.len()).ok().filter(|_| !is_bad) else {
            return false;
        };
        place.copy_from_slice(bytes);
        (self.number, self.donor) = (self.number.wrapping_add(1), None);
        trace!("the kept snapshot is offered", frame = at.frame, transfer = self.number);
        let label = SnapshotLabel { transfer: self.number, at, digest };
        (self.state, self.kept_as) =
            (TransferState::Kept(label, bytes.len()), Some((self.number, at)));
        true
    }

    pub(crate) fn block_for(&self, role: MemberRole) -> Option<Block<'_>> {
        if role.is_delayed() {
            let bytes = self.delayed_bytes.get(..self.delayed?.1)?;
            return Some(Block::whole(bytes));
        }
        if let TransferState::Kept(_, len) = self.state {
            return Some(Block::whole(self.bytes.get(..len)?));
        }
        self.upload().map(|upload| upload.receiver.block(&self.bytes))
    }

    /// The snapshot that a member could go on from with the frames since `oldest`.
    pub(super) fn offer_for<A>(
        &self,
        member: &Member<A>,
        oldest: FrameId,
    ) -> Option<SnapshotLabel> {
        let label = if member.role.is_delayed() { self.delayed?.0 } else { self.label()? };
        (label.at.frame >= oldest && member.recovery.bad_transfer != Some(label.transfer))
            .then_some(label)
    }

    /// Keeps the snapshot for delayed spectators, if all of it has arrived.
    pub(super) fn keep_for_spectators(&mut self) {
        if let Some((label, len)) = self.whole().map(|(label, bytes)| (label, bytes.len()))
            && let Some((to, from)) =
                self.delayed_bytes.reserve(len).ok().zip(self.bytes.get(..len))
        {
            to.copy_from_slice(from);
            self.delayed = Some((label, len));
        }
    }

    /// Ends a rest that is over, and gives up on a donor who has gone or stalls.
    pub(crate) fn handle_timeout<A>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        phase: RoomPhase,
    ) {
        let Some(deadline) = self.deadline() else { return };
        let has_gone = !members.admitted().any(|(id, _)| self.donor == Some(id));
        match self.state {
            TransferState::Resting { .. } if now >= deadline => self.state = TransferState::Idle,
            TransferState::Uploading(_) if now >= deadline || has_gone => {
                self.give_up(members, phase)
            }
            _ => {}
        }
    }

    /// Asks a donor, unless a snapshot that will do is here or on its way.
    pub(super) fn fetch<A>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        view: MatchView,
        is_for_healing: bool,
    ) -> Result<(), Unobtainable> {
        // One member's complaint does not take the snapshot from those who are still getting it.
        let is_stale = self.label().is_some_and(|label| {
            label.at.frame < view.oldest
                || (!members.any(is_receiving)
                    && members.any(|it| it.recovery.bad_transfer == Some(label.transfer)))
        });
        if is_stale {
            self.give_up(members, view.phase);
        } else if !matches!(self.state, TransferState::Idle) {
            return Ok(());
        } else if !has_donor(members) {
            return Err(Unobtainable::NoDonor);
        }
        self.ask_donor(now, members, view, is_for_healing)
    }

    pub(super) fn drop_if_unused<A>(&mut self, members: &mut Members<A, M>) {
        if !members.any(is_receiving) {
            self.reset(members);
        }
    }

    /// Asks the referee, or else the member whose hashes were agreed on most recently, and of those
    /// the nearest. One who is to be healed gets the checkpoint that it differed at, to compare.
    fn ask_donor<A>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        view: MatchView,
        is_for_healing: bool,
    ) -> Result<(), Unobtainable> {
        let failed = self.failed;
        // No frame runs in a pause or without a player, so no later checkpoint will be agreed on.
        // The report of the one that a donor holds may have been lost, and if it is alone nobody could
        // contradict it anyway.
        let is_alone = members.admitted().filter(|(_, member)| may_donate(member)).count() == 1;
        let stands_still = view.is_inherited_paused
            || (view.is_paused && is_alone)
            || !members.players().any(|it| it.history().is_some());
        let is_last_resort = self.has_rested && stands_still;
        let may_deflate = !members.any(|member| member.join.capabilities & INFLATES == 0);
        let untried = members.admitted_mut().filter(|(id, _)| !failed.contains(id.slot()));
        let best = untried.filter(|(_, member)| may_donate(member)).min_by_key(|(_, member)| {
            let agreed = member.history().and_then(|history| history.agreed);
            (!member.role.is_referee(), Reverse(agreed), member.link.rtt.smoothed())
        });
        let Some((id, donor)) = best else {
            // Every donor must say so, or one of them could have the others removed.
            let is_too_large = !failed.is_empty() && failed == self.oversized;
            (self.failed, self.oversized) = Default::default();
            (self.state, self.has_rested) =
                (TransferState::Resting { until: now + DONOR_REST }, true);
            return if is_too_large { Err(Unobtainable::TooLarge) } else { Ok(()) };
        };
        (self.number, self.donor) = (self.number.wrapping_add(1), Some(id));
        self.oversized = self.oversized.among(failed);
        trace!("snapshot requested", donor = donor.user, transfer = self.number);
        let newest = (donor.role.is_referee() || is_last_resort) && !is_for_healing;
        let wish = SnapshotWish { newest, may_deflate };
        let upload = SnapshotUpload::new(now, self.number, donor.link.rtt.timeout(), wish);
        self.state = TransferState::Uploading(upload);
        donor.ask(RoomTopic::SnapshotWanted);
        Ok(())
    }

    /// Those who were being sent the snapshot wait for another.
    fn give_up<A>(&mut self, members: &mut Members<A, M>, phase: RoomPhase) {
        trace!("snapshot given up", transfer = self.number);
        self.blame_donor();
        self.end_upload(members);
        let receivers = members.admitted_mut().filter(|(_, member)| is_receiving(member));
        receivers.for_each(|(_, member)| member.lose_state(phase));
    }

    fn blame_donor(&mut self) {
        self.donor.into_iter().for_each(|donor| self.failed.insert(donor.slot()));
    }

    fn reset<A>(&mut self, members: &mut Members<A, M>) {
        (self.failed, self.has_rested) = Default::default();
        self.end_upload(members);
        self.bytes.shrink_to(self.usual_len);
    }

    fn end_upload<A>(&mut self, members: &mut Members<A, M>) {
        if self.upload().is_some()
            && let Some((_, donor)) = members.iter_mut().find(|&(id, _)| self.donor == Some(id))
        {
            donor.announce(RoomTopic::SnapshotWanted);
        }
        self.state = TransferState::Idle;
    }

    /// Takes what a donor says that it is sending, if it has anything. `is_agreed` is whether the
    /// others vouch for that, which a newest frame does without.
    pub(crate) fn handle_offer<A>(
        &mut self,
        members: &mut Members<A, M>,
        (id, transfer): (MemberId, u8),
        (offer, is_agreed): (Option<(Checkpoint, Digest)>, bool),
        view: MatchView,
    ) {
        let is_current = transfer == self.number;
        let upload = self.upload_from_mut(id).filter(|it| is_current && it.label.is_none());
        let Some(upload) = upload else { return };
        match offer {
            Some((at, digest)) if at.frame < view.open && (upload.wish.newest || is_agreed) => {
                upload.label = Some(SnapshotLabel { transfer, at, digest });
            }
            _ => self.give_up(members, view.phase),
        }
    }

    pub(crate) fn handle_piece<A>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        (id, piece): (MemberId, Piece),
        phase: RoomPhase,
    ) -> Result<(), Broken> {
        let TransferState::Uploading(upload) = &mut self.state else { return Ok(()) };
        if self.donor != Some(id) {
            return Ok(());
        }
        let has_rival = members.admitted().any(|(other, it)| {
            other != id && !self.failed.contains(other.slot()) && may_donate(it)
        });
        let round_trip = members.get(id)?.link.rtt.timeout();
        let buffer = self.bytes.reserve(piece.total_len as usize).unwrap_or_default();
        if upload.handle_piece(now, (piece, buffer), round_trip, has_rival).is_err() {
            self.oversized.insert(id.slot());
            self.give_up(members, phase);
        }
        Ok(())
    }

    /// A member says that the bytes which it was sent are not the snapshot that it was told of.
    pub(crate) fn handle_complaint<A>(
        &mut self,
        member: &mut Member<A>,
        transfer: u8,
        phase: RoomPhase,
    ) {
        let source = member.sync.stream().map(|stream| stream.start.source);
        if matches!(source, Some(SyncSource::Snapshot { transfer: sent, .. }) if sent == transfer) {
            trace!("snapshot found bad", user = member.user, transfer = transfer);
            member.lose_state(phase);
            member.recovery.bad_transfer = Some(transfer);
            if transfer == self.number {
                self.blame_donor();
            }
        }
    }
}

pub(super) fn has_donor<A, M: Memory>(members: &Members<A, M>) -> bool {
    members.any(may_donate)
}

/// Whether it should have an agreed snapshot, from this stream or from before it.
fn may_donate<A>(member: &Member<A>) -> bool {
    let stream =
        member.sync.stream().filter(|it| it.snapshot.is_none() && !member.role.is_delayed());
    stream.is_some_and(|stream| {
        let had_state = !matches!(stream.start.source, SyncSource::Start | SyncSource::Saved);
        stream.history.can_vouch() || (stream.history.status == DesyncStatus::InSync && had_state)
    })
}

/// Whether it is being sent the upload's own bytes.
fn is_receiving<A>(member: &Member<A>) -> bool {
    member.sync.is_downloading() && !member.role.is_delayed()
}
