//! Gets each member a state to go on from: frame 0, or another member's snapshot.
//!
//! [`MemberRecovery`] decides who needs one and from where. The [`transfer`] finds a donor, and passes on
//! the pieces of its [`upload`] as they come in. While the match hangs on one member, the room keeps
//! a snapshot of theirs. Each snapshot pins the history that follows it.

#[cfg(test)]
mod tests;
mod transfer;
mod upload;

pub(crate) use transfer::{SnapshotTransfer, Unobtainable};
pub(crate) use upload::SnapshotUpload;

use core::ops::RangeInclusive;

use self::transfer::has_donor;
use super::config::RoomConfig;
use super::match_view::MatchView;
use super::member::{ChecksumHistory, DesyncStatus, InputStream, Member, MemberId, Members};
use crate::ids::FrameId;
use crate::journal::{KeptLabel, KeptState, Presence, RoomState, SeatState};
use crate::memory::{Memory, OutOfMemory};
use crate::settings::RoomSettings;
use crate::time::{Instant, Span, secs};
use crate::trace::trace;
use crate::violation::Broken;
use crate::wire::notice::SyncSource;

/// A match younger than this is quicker to simulate from its start than to get a snapshot of.
const YOUNG_MATCH_SECS: u32 = 2;
/// A member is given up after so many snapshots that came too late, over at least so long.
const MAX_LATE_SNAPSHOTS: u8 = 3;
const LATE_PATIENCE: Span = secs(60);
/// A newer snapshot of up to so many bytes comes sooner than a slow machine works off a long history.
const QUICK_SNAPSHOT: usize = 16 << 10;
/// A large snapshot is kept anew so seldom that its donor sends no more bytes a second than this.
const KEEPING_RATE: usize = 128 << 10;

pub(crate) struct MemberRecovery<M: Memory> {
    pub(crate) transfer: SnapshotTransfer<M>,
    /// The frame up to which a match is young.
    young_until: FrameId,
    /// A member that is no more frames behind than this has caught up.
    near: u32,
    /// The same, of the history that a delayed spectator has to spare.
    pinned_beyond: u32,
    /// How many frames the history has as a rule, and at the most.
    pub(crate) history_lengths: RangeInclusive<u32>,
    rate: u8,
    checkpoint_interval: u32,
    /// From which frame on it wants a newer snapshot to keep, and whether it is getting one.
    next_keep: FrameId,
    is_keeping: bool,
}

impl<M: Memory> MemberRecovery<M> {
    pub(super) fn new(
        memory: &mut M,
        settings: &RoomSettings,
        config: &RoomConfig,
    ) -> Result<Self, OutOfMemory> {
        let delays_spectators = config.spectator_delay(settings) > 0;
        Ok(Self {
            transfer: SnapshotTransfer::new(memory, config.snapshot(), delays_spectators)?,
            young_until: FrameId(YOUNG_MATCH_SECS * u32::from(settings.rate)),
            near: config.history(settings) / 2,
            pinned_beyond: config
                .history(settings)
                .saturating_sub(config.spectator_delay(settings))
                / 2,
            history_lengths: config.history(settings)..=config.longest_history(settings),
            rate: settings.rate,
            checkpoint_interval: settings.checkpoint_interval.into(),
            next_keep: FrameId(0),
            is_keeping: false,
        })
    }

    pub(super) fn begin_match<A>(&mut self, members: &mut Members<A, M>) {
        self.transfer.begin_match(members);
        (self.next_keep, self.is_keeping) = (FrameId(0), false);
    }

    /// Keeps a snapshot that the history reaches, if one member's going would leave none, or if the
    /// match `is_stored`. Frame 0 will do for a while, unless it `is_resumed`.
    pub(super) fn keep_snapshot<A>(
        &mut self,
        members: &Members<A, M>,
        view: MatchView,
        kept: &mut KeptState<M>,
        (is_stored, is_resumed): (bool, bool),
    ) {
        if !self.is_keeping {
            let is_young = view.open.0 < self.near && view.oldest == FrameId(0) && !is_resumed;
            self.is_keeping = view.open >= self.next_keep
                && !is_young
                && view.is_playing()
                && is_worth_keeping(members, view, is_stored);
        } else if let Some((label, bytes)) = self.transfer.whole() {
            let is_kept = kept.set(KeptLabel { at: label.at, digest: label.digest }, bytes).is_ok();
            trace!("snapshot kept", frame = label.at.frame, is_kept = is_kept);
            let soonest = view.open + self.checkpoint_interval;
            // A stored game is opened with a history of the usual length.
            let may_wait = M::growing().is_some() && !is_stored;
            let by_size = if may_wait { bytes.len() / KEEPING_RATE } else { 0 } as u32;
            let by_size = (by_size * u32::from(self.rate)).min(self.history_lengths.end() / 3);
            let due = label.at.frame + self.near.max(by_size);
            (self.is_keeping, self.next_keep) = (false, soonest.max(due));
        } else if self.transfer.is_resting() || !has_donor(members) || !view.is_playing() {
            (self.is_keeping, self.next_keep) = (false, view.open + self.checkpoint_interval);
        }
    }

    /// The oldest frame at hand that a snapshot needs, or a member who has yet to catch up from one.
    pub(super) fn pinned<A>(
        &self,
        members: &Members<A, M>,
        view: MatchView,
        kept: &KeptState<M>,
    ) -> Option<FrameId> {
        let streams = members.admitted().filter_map(|(_, member)| member.sync.unfinished());
        let needed = streams.filter(|stream| stream.is_pinned).map(|stream| stream.needed);
        let kept = kept.get().filter(|_| self.is_keeping || view.open <= self.next_keep);
        let snapshots = [kept.map(|(it, _)| it.at), self.transfer.label().map(|it| it.at)];
        let frames = needed.chain(snapshots.into_iter().flatten().map(|at| at.frame));
        frames.filter(|&frame| frame >= view.oldest).min()
    }

    /// Whether its snapshot is still on its way, though the longest history no longer reaches that.
    pub(super) fn has_outlasted_history<A>(&self, member: &Member<A>, view: MatchView) -> bool {
        let longest = *self.history_lengths.end();
        let is_late =
            |it: &InputStream| it.needed < view.oldest && view.open.since(it.needed) > longest;
        longest > *self.history_lengths.start()
            && M::growing().is_some()
            && member.sync.is_downloading()
            && member.sync.stream().is_some_and(is_late)
    }

    /// Ends a stream that has gone wrong or fallen behind, or notes that its snapshot has arrived.
    pub(super) fn review_stream<A>(
        &self,
        members: &mut Members<A, M>,
        id: MemberId,
        view: MatchView,
    ) -> Result<(), Broken> {
        let status = members.get(id)?.history().map(|history| history.status);
        let has_diverged = status == Some(DesyncStatus::Diverged) && view.is_playing();
        let can_heal = has_diverged && has_donor(members);
        let member = members.get_mut(id)?;
        let live = view.embargo_for(member.role).unwrap_or(view.open);
        let Some(stream) = member.sync.stream_mut() else { return Ok(()) };
        stream.is_pinned &= stream.snapshot.is_some() || stream.needed + self.pinned_beyond < live;
        if can_heal {
            member.recovery.is_healing = true;
            member.lose_state(view.phase);
        } else if has_diverged {
            // With the other side gone, its state is the only one there is.
            trace!("diverged state stands", user = member.user);
            (stream.history, member.recovery.is_healing) = (ChecksumHistory::new(view.open), false);
        } else if stream.has_fallen_behind(view.oldest) {
            trace!("member fell behind the history", user = member.user, needed = stream.needed);
            let was_late = matches!(stream.start.source, SyncSource::Snapshot { .. });
            let (count, _) = &mut member.recovery.late_snapshots;
            *count = count.saturating_add(was_late.into());
            member.lose_state(view.phase);
        } else if let Some(sender) = stream.snapshot.as_ref().filter(|_| !stream.is_finished())
            && let Some(block) = self.transfer.block_for(member.role)
            && sender.is_done(block)
        {
            stream.is_pinned &= block.bytes.len() > QUICK_SNAPSHOT;
            (stream.snapshot, member.recovery.is_healing) = (None, false);
        }
        Ok(())
    }

    /// Whether snapshot after snapshot has been older than the history by the time it had arrived.
    pub(super) fn is_too_slow<A>(
        &self,
        now: Instant,
        member: &mut Member<A>,
        view: MatchView,
    ) -> bool {
        let (count, since) = member.recovery.late_snapshots;
        let is_near = || {
            let live = view.embargo_for(member.role).unwrap_or(view.open);
            member
                .history()
                .and_then(ChecksumHistory::latest)
                .is_some_and(|it| it + self.near >= live)
        };
        if count == 0 || is_near() {
            member.recovery.late_snapshots = (0, now);
        }
        count >= MAX_LATE_SNAPSHOTS && now - since >= LATE_PATIENCE
    }

    /// Where a member that awaits a state can get one now, and the first frame that it needs then.
    pub(super) fn choose_source<A>(
        &mut self,
        members: &Members<A, M>,
        member: &Member<A>,
        view: MatchView,
        is_resumed: bool,
    ) -> Option<(SyncSource, FrameId)> {
        let is_start_better = (view.open < self.young_until && !member.recovery.is_healing)
            || member.role.is_delayed()
            || !members.any(|other| other.history().is_some_and(ChecksumHistory::can_vouch));
        if view.oldest == FrameId(0) && is_start_better && !is_resumed {
            return Some((SyncSource::Start, FrameId(0)));
        }
        let Some(offer) = self.transfer.offer_for(member, view.oldest) else {
            let is_in_use = members.any(|it| it.role.is_delayed() && it.sync.is_downloading());
            if member.role.is_delayed() && !is_in_use {
                self.transfer.keep_for_spectators();
            }
            return None;
        };
        let may_see = view.embargo_for(member.role).is_none_or(|embargo| offer.at.frame < embargo);
        may_see.then(|| (offer.source(), offer.at.frame + 1))
    }

    /// Keeps a donor at work for as long as a member or a recorder needs a snapshot, or a
    /// newcomer is about to.
    pub(super) fn fetch_snapshot<A>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        view: MatchView,
        kept: &KeptState<M>,
        (is_for_recorder, has_newcomer): (bool, bool),
    ) -> Result<(), Unobtainable> {
        // A suspect's snapshot is fetched while the search runs, which saves a round trip.
        let is_for_healing = members.any(|member| {
            (view.is_playing() && member.history().is_some_and(ChecksumHistory::is_suspect))
                || (member.sync.is_awaiting_state() && member.recovery.is_healing)
        });
        let is_unserved = |member: &Member<A>| {
            member.sync.is_awaiting_state()
                && self.transfer.offer_for(member, view.oldest).is_none()
        };
        let is_needed = is_for_healing || is_for_recorder || members.any(is_unserved);
        // A newer one to keep would take the place of the one that a member is getting.
        let is_wanted =
            (self.is_keeping || has_newcomer) && !members.any(|it| it.sync.is_downloading());
        if is_needed || is_wanted {
            let fetched = self.transfer.fetch(now, members, view, is_for_healing);
            let has_none = fetched == Err(Unobtainable::NoDonor) || self.transfer.is_resting();
            let kept = kept.get().filter(|(it, _)| has_none && it.at.frame >= view.oldest);
            match kept.filter(|_| is_needed && !is_for_healing) {
                Some((label, bytes)) if self.transfer.offer_kept(members, label, bytes) => Ok(()),
                _ if is_needed => fetched,
                _ => Ok(()),
            }
        } else {
            self.transfer.drop_if_unused(members);
            Ok(())
        }
    }
}

/// A referee and a host's own player last as long as the room does.
fn is_worth_keeping<A, M: Memory>(
    members: &Members<A, M>,
    view: MatchView,
    is_stored: bool,
) -> bool {
    let is_current = |it: &&Member<A>| {
        it.history().is_some_and(|it| it.can_vouch() && it.agreed >= Some(view.oldest))
    };
    let donors = members.admitted().map(|(_, it)| it).filter(is_current);
    let weight = |it: &Member<A>| match it.role {
        role if role.is_delayed() => 0,
        role if role.is_referee() || it.is_held_back => 2,
        // One that has stopped updating will soon have nothing that the history reaches.
        _ => u32::from(it.sync.stream().is_some_and(|stream| stream.horizon > view.open)),
    };
    let count: u32 = donors.map(weight).sum();
    count == 1 || (is_stored && count > 0)
}

/// Whether nobody who is here, or may come back, has the match's state.
pub(super) fn is_state_lost<A, M: Memory>(state: &RoomState<M>, members: &Members<A, M>) -> bool {
    let may_return = |seat: &SeatState| seat.is_in_match && seat.presence == Presence::Held;
    state.seats_where(may_return).is_empty()
        && !members.any(|member| member.sync.stream().is_some() && !member.role.is_delayed())
}
