//! Compares the members' hashes, and finds the first frame at which one went wrong.
//!
//! Members report the running hash at every checkpoint, and the players' reports are put to a vote.
//! A member who reported another hash, and a witness who did not, are then asked for the hash of
//! each frame since they last agreed.

use super::lifecycle::Phase;
use super::member::{Member, Topic};
use super::{Room, RoomEvent};
use crate::ids::FrameId;
use crate::memory::Memory;
use crate::time::{Instant, Span, secs};
use crate::wire::notice::{Checkpoint, Finding, Ruling, TraceBytes};

/// How many checkpoints are remembered.
const REMEMBERED: usize = 8;
/// A vote waits for a slow player until another is this many checkpoints further on.
const VOTE_PATIENCE: u32 = 4;
const INQUIRY_PATIENCE: Span = secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Good,
    /// It reported another hash than the one that was agreed.
    Suspect(Ruling),
    Diverged(Finding),
}

/// What a member has said of its hashes since it was last fed afresh.
pub(super) struct Record {
    reports: heapless::HistoryBuf<Checkpoint, REMEMBERED>,
    pub(super) finish: Option<Checkpoint>,
    /// The last checkpoint at which it had the agreed hash.
    pub(super) agreed: Option<FrameId>,
    /// The first frame that it has simulated itself, and the first that is not known to be right.
    first: FrameId,
    unproven: FrameId,
    standing: Standing,
    pub(super) trace_wanted: Option<FrameId>,
    trace: Option<TraceBytes>,
}

impl Record {
    pub(super) fn from(first: FrameId) -> Self {
        Self {
            reports: heapless::HistoryBuf::new(),
            finish: None,
            agreed: None,
            first,
            unproven: first,
            standing: Standing::Good,
            trace_wanted: None,
            trace: None,
        }
    }

    /// Whether it has a snapshot that others can trust.
    pub(super) fn can_vouch(&self) -> bool {
        self.standing == Standing::Good && self.agreed.is_some()
    }

    pub(super) fn finding(&self) -> Option<Finding> {
        if let Standing::Diverged(finding) = self.standing { Some(finding) } else { None }
    }

    pub(super) fn hear_checkpoint(&mut self, report: Checkpoint) {
        if self.latest().is_none_or(|latest| report.frame > latest) {
            self.reports.write(report);
        }
    }

    pub(super) fn hear_trace(&mut self, from: FrameId, hashes: &[u8]) {
        if self.trace_wanted == Some(from) {
            self.trace = hashes.try_into().ok();
        }
    }

    fn latest(&self) -> Option<FrameId> {
        self.reports.recent().map(|report| report.frame)
    }

    fn report_at(&self, frame: FrameId) -> Option<Checkpoint> {
        self.reports.iter().chain(&self.finish).copied().find(|report| report.frame == frame)
    }
}

#[derive(Clone, Copy)]
struct Inquiry {
    from: FrameId,
    witness: Option<u8>,
    deadline: Instant,
}

#[derive(Default)]
pub(super) struct Audit {
    verdicts: heapless::HistoryBuf<(Checkpoint, Ruling), REMEMBERED>,
    /// The next checkpoint to vote on.
    next: FrameId,
    inquiry: Option<Inquiry>,
    findings: u8,
}

impl Audit {
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.inquiry.map(|inquiry| inquiry.deadline)
    }

    pub(super) fn has_agreed(&self, at: Checkpoint) -> bool {
        self.verdicts.iter().any(|&(agreed, _)| agreed == at)
    }
}

fn record<A>(member: &Member<A>) -> Option<&Record> {
    member.fed().map(|fed| &fed.record)
}

impl<A: Clone + PartialEq, M: Memory> Room<A, M> {
    pub(super) fn compare_hashes(&mut self, now: Instant) {
        self.hold_votes();
        self.apply_verdicts();
        self.pursue_inquiry(now);
        self.open_inquiry(now);
    }

    /// The players who have not gone wrong, each with its lowest seat.
    fn voters(&self) -> impl Iterator<Item = (u8, &Record)> + Clone {
        let voter = |(_, member)| Some((Member::<A>::lowest_seat(member)?, record(member)?));
        self.members
            .iter()
            .filter_map(voter)
            .filter(|(_, record)| record.standing == Standing::Good)
    }

    fn hold_votes(&mut self) {
        let interval = u32::from(self.settings.checkpoint_interval);
        let newest = self.voters().filter_map(|(_, record)| record.latest()).max();
        while let Some(newest) = newest.filter(|&newest| newest >= self.audit.next) {
            let frame = self.audit.next.max(newest - (REMEMBERED as u32 - 1) * interval);
            let is_behind = |record: &Record| {
                record.first <= frame
                    && record.latest().is_none_or(|latest| latest < frame)
                    && record.finish.is_none()
            };
            if newest < frame + VOTE_PATIENCE * interval
                && self.voters().any(|(_, record)| is_behind(record))
            {
                break;
            }
            let electorate = self
                .voters()
                .filter(|(_, record)| record.first <= frame && !is_behind(record))
                .count();
            self.audit.verdicts.extend(self.vote(frame, electorate));
            self.audit.next = frame + interval;
        }
        if let Phase::Ended(last) = self.phase
            && self.audit.next <= last + interval
        {
            let electorate = self.voters().filter(|(_, record)| record.finish.is_some()).count();
            self.audit.verdicts.extend(self.vote(last, electorate));
            self.audit.next = FrameId(u32::MAX);
        }
    }

    /// A report can be overtaken by the next and never arrive. Then only a majority of the whole
    /// `electorate` decides; otherwise a later checkpoint will.
    fn vote(&self, frame: FrameId, electorate: usize) -> Option<(Checkpoint, Ruling)> {
        let ballots =
            self.voters().filter_map(|(seat, record)| Some((seat, record.report_at(frame)?)));
        let support = |hash| ballots.clone().filter(|&(_, other)| other == hash).count();
        let (_, winner) = ballots
            .clone()
            .max_by_key(|&(seat, hash)| (support(hash), core::cmp::Reverse(seat)))?;
        let is_tie =
            ballots.clone().any(|(_, hash)| hash != winner && support(hash) == support(winner));
        let is_decided = ballots.clone().count() >= electorate || support(winner) * 2 > electorate;
        is_decided.then_some((winner, if is_tie { Ruling::LowestSeat } else { Ruling::Majority }))
    }

    fn apply_verdicts(&mut self) {
        for member in self.members.iter_mut() {
            let Some(record) = member.fed_mut().map(|fed| &mut fed.record) else { continue };
            let before = record.agreed;
            for &(agreed, ruling) in self.audit.verdicts.oldest_ordered() {
                if record.standing != Standing::Good || agreed.frame < record.unproven {
                    continue;
                }
                match record.report_at(agreed.frame) {
                    Some(report) if report == agreed => {
                        (record.agreed, record.unproven) = (Some(agreed.frame), agreed.frame + 1)
                    }
                    Some(_) => record.standing = Standing::Suspect(ruling),
                    None => {}
                }
            }
            if record.agreed != before {
                member.announce(Topic::Agreed);
            }
        }
    }

    /// Takes together all the suspects who last agreed at the same frame.
    fn open_inquiry(&mut self, now: Instant) -> Option<()> {
        if self.audit.inquiry.is_some() {
            return None;
        }
        let is_suspect = |record: &Record| matches!(record.standing, Standing::Suspect(_));
        let records =
            self.members.iter().filter_map(|(index, member)| Some((index, record(member)?)));
        let from = records
            .clone()
            .filter(|(_, record)| is_suspect(record))
            .map(|(_, record)| record.unproven)
            .min()?;
        let witnesses = records.filter(|(_, record)| record.can_vouch() && record.first <= from);
        let witness = witnesses.max_by_key(|(_, record)| record.unproven).map(|(index, _)| index);
        self.audit.inquiry = Some(Inquiry {
            from,
            witness,
            deadline: if witness.is_some() { now + INQUIRY_PATIENCE } else { now },
        });
        for index in self.members.indices() {
            let Some(member) = self.members.get_mut(index) else { continue };
            let Some(record) = member.fed_mut().map(|fed| &mut fed.record) else { continue };
            let is_asked =
                Some(index) == witness || (is_suspect(record) && record.unproven == from);
            (record.trace_wanted, record.trace) = (is_asked.then_some(from), None);
            if is_asked {
                member.announce(Topic::TraceWanted);
            }
        }
        Some(())
    }

    fn pursue_inquiry(&mut self, now: Instant) -> Option<()> {
        let Inquiry { from, witness, deadline } = self.audit.inquiry?;
        let reference =
            witness.and_then(|witness| record(self.members.get(witness)?)?.trace.clone());
        let mut is_open = false;
        for index in self.members.indices() {
            let Some(record) =
                self.members.get_mut(index).and_then(Member::fed_mut).map(|fed| &mut fed.record)
            else {
                continue;
            };
            let (Standing::Suspect(ruling), Some(_)) = (record.standing, record.trace_wanted)
            else {
                continue;
            };
            let Some((own, reference)) = record.trace.as_ref().zip(reference.as_ref()) else {
                // Without the hashes, the earliest frame that it can be has to do.
                if now >= deadline {
                    self.convict(index, from, ruling)
                } else {
                    is_open = true
                }
                continue;
            };
            let pairs = own.chunks(4).zip(reference.chunks(4));
            let (compared, same) =
                (pairs.len() as u32, pairs.take_while(|(own, other)| own == other).count() as u32);
            if same == compared && compared > 0 {
                (record.unproven, record.trace_wanted) = (from + same, None);
            } else {
                self.convict(index, from + same, ruling);
            }
        }
        self.audit.inquiry.take_if(|_| !is_open).map(drop)
    }

    fn convict(&mut self, index: u8, frame: FrameId, ruling: Ruling) {
        self.audit.findings = self.audit.findings.wrapping_add(1);
        let finding = Finding { number: self.audit.findings ^ self.match_id as u8, frame, ruling };
        let Some(member) = self.members.get_mut(index) else { return };
        member
            .fed_mut()
            .into_iter()
            .for_each(|fed| fed.record.standing = Standing::Diverged(finding));
        member.announce(Topic::Diverged);
        self.events.push(RoomEvent::Desync { user: member.user.clone(), frame });
        let seats = member.seats;
        self.update_holders(seats, |holder| holder.finding = Some(finding));
    }
}
