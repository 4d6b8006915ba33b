//! Decides which hash is right at each checkpoint: the referee's, or else that of most players.

use core::ops::ControlFlow;

use super::electorate::{agreed_digest, count, digests, voters};
use crate::ids::FrameId;
use crate::journal::RoomPhase;
use crate::memory::Memory;
use crate::room::match_view::MatchView;
use crate::room::member::{ChecksumHistory, Members, REMEMBERED};
use crate::time::{Instant, Span, secs};
use crate::trace::trace;
use crate::wire::digest::Digest;
use crate::wire::notice::{Checkpoint, Ruling};
use crate::wire::topic::RoomTopic;

/// A vote waits for a slow player until another is this many checkpoints further on.
const VOTE_PATIENCE: u32 = 4;
const RECHECK_PATIENCE: Span = secs(2);

#[derive(Clone, Copy)]
struct VoteResult {
    agreed: Checkpoint,
    ruling: Ruling,
    /// What a snapshot of that frame must hash to, unless the players are split on it.
    digest: Option<Digest>,
}

/// The votes of one match.
pub(crate) struct ChecksumVote {
    /// The frames from one checkpoint to the next.
    interval: u32,
    results: heapless::HistoryBuf<VoteResult, REMEMBERED>,
    /// The next checkpoint to decide.
    next: FrameId,
    /// It was a tie, and the players have until then to simulate it again.
    recheck_ends: Option<Instant>,
}

impl ChecksumVote {
    pub(crate) fn new(interval: u8) -> Self {
        let results = heapless::HistoryBuf::new();
        Self { interval: interval.into(), results, next: FrameId(0), recheck_ends: None }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.recheck_ends
    }

    /// A referee has begun at `first`, so what the players have decided from there on is open again.
    pub(crate) fn reopen<A, M: Memory>(&mut self, first: FrameId, members: &mut Members<A, M>) {
        let decided = core::mem::take(&mut self.results);
        self.results.extend(decided.oldest_ordered().filter(|it| it.agreed.frame < first));
        self.next = self.next.min(FrameId(first.0.next_multiple_of(self.interval)));
        for history in members.admitted_mut().filter_map(|(_, it)| it.history_mut()) {
            history.unproven = history.unproven.min(first.max(history.first));
        }
    }

    /// The last few checkpoints that were decided, oldest first.
    pub(crate) fn agreed(&self) -> impl Iterator<Item = Checkpoint> {
        self.results.oldest_ordered().map(|result| result.agreed)
    }

    /// Whether a snapshot has the digest that was agreed, and those who reported later agree too.
    pub(crate) fn vouches_for<A, M: Memory>(
        &self,
        members: &Members<A, M>,
        (at, digest): (Checkpoint, Digest),
    ) -> bool {
        self.results.iter().any(|result| (result.agreed, result.digest) == (at, Some(digest)))
            && (digests(members, at).next().is_none() || agreed_digest(members, at) == Some(digest))
    }

    /// Decides the checkpoints that can be, and holds every member's reports against the results.
    pub(crate) fn run<A, M: Memory>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        view: MatchView,
    ) {
        if self.decide_checkpoints(now, members, view).is_continue() {
            // No tie is open, if only because those who were in it have gone.
            self.recheck_ends = None;
        }
        for (_, member) in members.admitted_mut() {
            let Some(history) = member.history_mut() else { continue };
            let before = history.agreed;
            self.results.oldest_ordered().for_each(|it| history.compare_with(it.agreed, it.ruling));
            if history.agreed != before {
                member.announce(RoomTopic::Agreed);
            }
        }
    }

    /// Breaks while a tie is being rechecked.
    fn decide_checkpoints<A, M: Memory>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        view: MatchView,
    ) -> ControlFlow<()> {
        while let Some(newest) = newest_report(members, view).filter(|&it| it >= self.next) {
            let frame = self.next.max(newest - (REMEMBERED as u32 - 1) * self.interval);
            let is_patient = view.is_playing() && newest < frame + VOTE_PATIENCE * self.interval;
            if is_patient && is_awaited(members, view, frame) {
                return ControlFlow::Continue(());
            }
            let entitled = voters(members, view.oldest).filter(|(_, history)| {
                history.first <= frame && !history.owes(frame) && !history.ended_before(frame)
            });
            let entitled = entitled.count();
            self.decide(now, members, view, frame, entitled)?;
            self.next = frame + self.interval;
        }
        if let RoomPhase::Ended(last) = view.phase
            && self.next <= last + self.interval
        {
            let entitled = ballots(members, view, last, |_| true).count();
            self.decide(now, members, view, last, entitled)?;
            self.next = FrameId(u32::MAX);
        }
        ControlFlow::Continue(())
    }

    /// Breaks while a tie is being rechecked.
    fn decide<A, M: Memory>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        view: MatchView,
        frame: FrameId,
        entitled: usize,
    ) -> ControlFlow<()> {
        let referee = members.referee();
        let mut result = match referee.and_then(|referee| referee.report_at(frame)) {
            Some(report) => Some((report, Ruling::Referee)),
            // A referee that steps over two checkpoints at once reports the later, which covers both.
            None if referee.is_some_and(|referee| referee.latest() > Some(frame)) => None,
            // One that is behind will break a tie better than the seats' order, at a later checkpoint.
            None => {
                count(ballots(members, view, frame, |_| true), entitled).filter(|(_, ruling)| {
                    *ruling != Ruling::LowestSeat || !referee.is_some_and(|it| it.owes(frame))
                })
            }
        };
        if let Some((_, Ruling::LowestSeat)) = result {
            self.await_rechecks(now, members, frame)?;
            let steady = ballots(members, view, frame, |it| it.contradicts_itself != Some(true));
            result = match count(steady, 0) {
                Some((winner, Ruling::Majority)) => Some((winner, Ruling::SelfContradiction)),
                still_tied => still_tied.or(result),
            };
            trace!("tie decided", frame = frame, result = result);
        }
        self.recheck_ends = None;
        if let Some((agreed, ruling)) = result {
            self.results.write(VoteResult {
                agreed,
                ruling,
                digest: agreed_digest(members, agreed),
            });
        }
        ControlFlow::Continue(())
    }

    fn await_rechecks<A, M: Memory>(
        &mut self,
        now: Instant,
        members: &mut Members<A, M>,
        frame: FrameId,
    ) -> ControlFlow<()> {
        let ends = *self.recheck_ends.get_or_insert(now + RECHECK_PATIENCE);
        let mut is_answered = true;
        for (_, player) in members.admitted_mut().filter(|(_, it)| it.role.is_player()) {
            let history = player.history_mut().filter(|it| it.report_at(frame).is_some());
            let Some(history) = history else { continue };
            let is_new = history.recheck_wanted.replace(frame) != Some(frame);
            history.contradicts_itself.take_if(|_| is_new);
            is_answered &= history.contradicts_itself.is_some();
            if is_new {
                player.announce(RoomTopic::RecheckWanted);
            }
        }
        if is_answered || now >= ends { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

fn newest_report<A, M: Memory>(members: &Members<A, M>, view: MatchView) -> Option<FrameId> {
    let voters = voters(members, view.oldest).map(|(_, history)| history);
    voters.chain(members.referee()).filter_map(ChecksumHistory::latest).max()
}

/// Whether someone whose hash counts has yet to report a checkpoint.
fn is_awaited<A, M: Memory>(members: &Members<A, M>, view: MatchView, frame: FrameId) -> bool {
    match members.referee() {
        Some(referee) if referee.owes(frame) => true,
        Some(referee) if referee.report_at(frame).is_some() => false,
        _ => voters(members, view.oldest).any(|(_, history)| history.owes(frame)),
    }
}

fn ballots<A, M: Memory>(
    members: &Members<A, M>,
    view: MatchView,
    frame: FrameId,
    counts: fn(&ChecksumHistory) -> bool,
) -> impl Iterator<Item = (u8, Checkpoint)> + Clone {
    let voters = voters(members, view.oldest).filter(move |(_, history)| counts(history));
    voters.filter_map(move |(seat, history)| Some((seat, history.report_at(frame)?)))
}
