//! Raft's rules for one voter: terms, votes, leases, commits and changes of the roster. It sees of
//! the log only where it ends, takes no memory, and sends nothing.

mod leadership;
#[cfg(test)]
mod model;

use serde::{Deserialize, Serialize};

use self::leadership::Leadership;
use super::voters::{LeaderHandover, MAX_VOTERS, Quorum, VoterChange, VoterId, VoterList, Voters};
use crate::time::{Instant, Span, millis, secs};
use crate::trace::trace;

pub(super) const FIRST_TERM: u32 = 1;
/// How long after an append a follower elects nobody.
pub(super) const PROMISE: Span = secs(1);
/// How much of that a leader relies on. The rest is for clocks that run at different rates.
const LEASE: Span = millis(800);
/// How long a leader outlasts its lease, and a candidate waits for votes.
const PATIENCE: Span = secs(1);
/// From one candidate to the next in the order of succession.
const STAGGER: Span = millis(300);

/// A record's place. Of two logs, the one that ends in the greater is the newer.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(super) struct LogPosition {
    pub(super) term: u32,
    pub(super) index: u64,
}

/// A pre-vote binds nobody, so a candidate who cannot win disturbs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Ballot {
    pub(super) term: u32,
    pub(super) is_pre_vote: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AppendVerdict {
    Accept,
    /// Its term is over for this voter.
    Refuse,
    /// This voter is still bound to another leader, or stands itself.
    Ignore,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "it takes no heap")]
enum ElectionRole {
    Follower,
    Candidate(Ballot, VoterList),
    Leader(Leadership),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Election {
    id: VoterId,
    term: u32,
    /// Whom it has voted for, or follows, in `term`.
    chosen: Option<VoterId>,
    /// The highest term that a voter has claimed, which the next ballot must pass.
    highest_term: u32,
    last: LogPosition,
    voters: Voters,
    promised_until: Instant,
    /// When the present role began, or a follower last heard its leader or voted.
    since: Instant,
    role: ElectionRole,
}

impl Election {
    /// One with an empty log, who votes once a leader has added it.
    pub(super) fn new(now: Instant, id: VoterId) -> Self {
        Self {
            id,
            term: 0,
            chosen: None,
            highest_term: 0,
            last: LogPosition::default(),
            voters: Voters::default(),
            promised_until: Instant::ZERO,
            since: now,
            role: ElectionRole::Follower,
        }
    }

    /// The leader of the first term, and its only voter.
    pub(super) fn founding(now: Instant, id: VoterId) -> Self {
        let mut election = Self { voters: Voters::of(id), ..Self::new(now, id) };
        election.enter(now, FIRST_TERM, id);
        election.lead(now);
        election
    }

    pub(super) fn id(&self) -> VoterId {
        self.id
    }

    pub(super) fn term(&self) -> u32 {
        self.term
    }

    pub(super) fn last(&self) -> LogPosition {
        self.last
    }

    pub(super) fn voters(&self) -> &Voters {
        &self.voters
    }

    pub(super) fn is_leader(&self) -> bool {
        self.leadership().is_some()
    }

    fn leadership(&self) -> Option<&Leadership> {
        if let ElectionRole::Leader(leadership) = &self.role { Some(leadership) } else { None }
    }

    /// The index through which a leader's records are certain to be in every later leader's log.
    pub(super) fn committed(&self) -> u64 {
        self.leadership().map_or(0, |it| it.committed)
    }

    /// Before this time nobody else can be elected.
    pub(super) fn lease(&self) -> Instant {
        let leadership = self.leadership().filter(|it| it.committed > 0);
        let leadership = leadership.filter(|_| self.voters.handover.is_none());
        leadership.map_or(Instant::ZERO, |it| it.promised_until)
    }

    /// Whether it relies on a leader, or is one with a lease.
    pub(super) fn is_bound(&self, now: Instant) -> bool {
        now < self.promised_until.max(self.lease())
    }

    pub(super) fn has_left(&self, id: VoterId) -> bool {
        self.leadership().is_some_and(|it| it.has_left(id))
    }

    /// What a candidate asks of the voters.
    pub(super) fn ballot(&self) -> Option<Ballot> {
        if let ElectionRole::Candidate(ballot, _) = self.role { Some(ballot) } else { None }
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        match &self.role {
            // Its vote is given, so it must never take part in an election again.
            _ if self.has_handed_over() || self.voters.are_dismissed() => None,
            ElectionRole::Follower if self.inherited_vote().is_some() => {
                Some(self.since.max(self.promised_until))
            }
            ElectionRole::Follower => {
                let mut order = self.voters.ids.iter().filter(|&&id| Some(id) != self.chosen);
                let rank = order.position(|&id| id == self.id).unwrap_or(0) as u32;
                self.voters.contains(self.id).then(|| self.since + PROMISE + STAGGER * rank)
            }
            ElectionRole::Candidate(ballot, _) => {
                (!ballot.is_pre_vote).then(|| self.since + PATIENCE)
            }
            ElectionRole::Leader(it) => Some(it.promised_until.max(self.since + LEASE) + PATIENCE),
        }
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) {
        self.advance(now);
        if self.poll_timeout().is_some_and(|due| now >= due) {
            self.stand(now);
        }
    }

    /// Becomes a candidate. That is safe at any time when it is not bound.
    fn stand(&mut self, now: Instant) {
        let place = self.voters.ids.iter().position(|&id| id == self.id);
        let Some(place) = place.filter(|_| !self.is_bound(now) && !self.has_handed_over()) else {
            return;
        };
        // Each place has terms of its own, so that no vote is split.
        let round = self.highest_term / MAX_VOTERS as u32 + 1;
        let Some(first) = round.checked_mul(MAX_VOTERS as u32) else {
            (self.role, self.since) = (ElectionRole::Follower, now + PATIENCE);
            return;
        };
        // A successor that was named asks for no pre-vote, once.
        let is_named = self.inherited_vote().is_some() && self.highest_term == self.last.term;
        self.open_ballot(now, Ballot { term: first + place as u32, is_pre_vote: !is_named });
    }

    /// It enters the ballot's term only by winning. One who loses can then go on following a leader
    /// who was only out of reach, and need not be removed while that may be short of voters.
    fn open_ballot(&mut self, now: Instant, ballot: Ballot) {
        trace!("standing for election", ballot = ballot);
        if !ballot.is_pre_vote {
            (self.highest_term, self.since) = (self.highest_term.max(ballot.term), now);
        }
        let votes = self.inherited_vote().into_iter().collect();
        self.role = ElectionRole::Candidate(ballot, votes);
        self.count_vote(now, self.id, ballot);
    }

    /// Whether others may be voting for it in a later term than this.
    fn stands_above(&self, term: u32) -> bool {
        self.ballot().is_some_and(|ballot| !ballot.is_pre_vote && ballot.term > term)
    }

    /// The leader who has handed over to this voter.
    fn inherited_vote(&self) -> Option<VoterId> {
        self.voters.handover.filter(|it| it.to == self.id).map(|it| it.from)
    }

    pub(super) fn has_handed_over(&self) -> bool {
        self.voters.handover.is_some_and(|it| it.from == self.id)
    }

    fn enter(&mut self, now: Instant, term: u32, chosen: VoterId) {
        (self.term, self.chosen, self.since) = (term, Some(chosen), now);
        (self.highest_term, self.role) = (self.highest_term.max(term), ElectionRole::Follower);
    }

    /// Returns whether the vote is granted.
    pub(super) fn handle_vote_request(
        &mut self,
        now: Instant,
        from: VoterId,
        ballot: Ballot,
        last: LogPosition,
    ) -> bool {
        let is_repeat = ballot.term == self.term && self.chosen == Some(from);
        let is_free = !self.is_bound(now) && !self.is_leader();
        let is_granted = is_free
            && (ballot.term > self.term || is_repeat)
            && last >= self.last
            && !self.stands_above(ballot.term.saturating_sub(1));
        if is_granted && !ballot.is_pre_vote && !is_repeat {
            trace!("voted", term = ballot.term);
            self.enter(now, ballot.term, from);
        }
        is_granted
    }

    pub(super) fn count_vote(&mut self, now: Instant, from: VoterId, ballot: Ballot) {
        let ElectionRole::Candidate(asked, votes) = &mut self.role else { return };
        if *asked != ballot || !self.voters.contains(from) || votes.contains(&from) {
            return;
        }
        if votes.push(from).is_ok() && self.voters.have(Quorum::Majority, |id| votes.contains(&id))
        {
            match ballot.is_pre_vote {
                true => self.open_ballot(now, Ballot { is_pre_vote: false, ..ballot }),
                false => {
                    self.enter(now, ballot.term, self.id);
                    self.lead(now);
                }
            }
        }
    }

    /// The caller must [append](Self::append) the term's first record, with the voters, at once.
    fn lead(&mut self, now: Instant) {
        trace!("elected", term = self.term);
        let mut leadership = Leadership::new(self.last.index.saturating_add(1));
        leadership.track(&self.voters);
        self.inherited_vote().into_iter().for_each(|id| leadership.note_goodbye(id));
        self.voters.handover = None;
        (self.role, self.since) = (ElectionRole::Leader(leadership), now);
    }

    /// Whether it leads, and has yet to append its first record.
    pub(super) fn is_newly_elected(&self) -> bool {
        self.is_leader() && self.last.term < self.term
    }

    /// Takes a voter's refusal of a ballot or an append, with the term that the voter is in.
    pub(super) fn handle_refusal(&mut self, now: Instant, term: u32) {
        if self.is_bound(now) || self.has_handed_over() {
            return;
        }
        self.highest_term = self.highest_term.max(term);
        let is_overtaken = match &self.role {
            ElectionRole::Follower => false,
            // Two whose rosters differ can pick the same term.
            ElectionRole::Candidate(ballot, _) if ballot.is_pre_vote => term >= ballot.term,
            ElectionRole::Candidate(ballot, _) => term > ballot.term,
            ElectionRole::Leader(_) => term > self.term,
        };
        if is_overtaken {
            trace!("overtaken", term = term);
            (self.role, self.since) = (ElectionRole::Follower, now);
        }
    }

    /// Takes the header of an append that is newer than any before from that leader.
    pub(super) fn handle_append(
        &mut self,
        now: Instant,
        from: VoterId,
        term: u32,
    ) -> AppendVerdict {
        if term < self.term {
            return AppendVerdict::Refuse;
        }
        let is_other = term > self.term;
        if (is_other && self.is_bound(now))
            || self.stands_above(term)
            || (!is_other && self.is_leader())
            || self.has_handed_over()
        {
            return AppendVerdict::Ignore;
        }
        let has_stopped = self.voters.handover.is_some() && self.last.term == term;
        if !has_stopped {
            self.enter(now, term, from);
            self.promised_until = now + PROMISE;
        }
        AppendVerdict::Accept
    }

    /// Notes that a follower's log now ends at `last`, and has these voters.
    pub(super) fn handle_applied(&mut self, now: Instant, last: LogPosition, voters: &Voters) {
        (self.last, self.voters) = (last, voters.clone());
        if voters.handover.is_some() && last.term == self.term {
            (self.promised_until, self.since) = (now, now);
        }
    }

    /// Takes a follower's acknowledgement, in this term, of an append that was sent at `echo`.
    pub(super) fn handle_ack(
        &mut self,
        now: Instant,
        from: VoterId,
        last: LogPosition,
        echo: Instant,
    ) {
        // What it has of an older term may be about to be replaced.
        let index = if last.term == self.term { last.index.min(self.last.index) } else { 0 };
        if let ElectionRole::Leader(leadership) = &mut self.role {
            leadership.acknowledge(from, index, echo.min(now));
        }
        self.advance(now);
    }

    /// Takes the goodbye of a voter who was then in `term`.
    pub(super) fn handle_goodbye(&mut self, now: Instant, from: VoterId, term: u32) {
        // One who has voted in a later term may have helped to elect another.
        if let ElectionRole::Leader(leadership) = &mut self.role
            && term <= self.term
        {
            leadership.note_goodbye(from);
        }
        self.advance(now);
    }

    /// The voters of the next step towards `wanted`, if the last step has been committed.
    pub(super) fn next_voters(&self, now: Instant, wanted: Option<VoterChange>) -> Option<Voters> {
        self.leadership().filter(|it| it.committed >= it.voters_index && now < self.lease())?;
        match self.voters.change {
            Some(_) => Some(self.voters.finished_by(self.id)),
            None => self.voters.beginning(wanted.filter(|&it| it != VoterChange::Remove(self.id))?),
        }
    }

    /// The voters of a leader's last record.
    pub(super) fn handing_over(&self, to: VoterId) -> Voters {
        Voters { handover: Some(LeaderHandover { from: self.id, to }), ..self.voters.clone() }
    }

    /// Gives a leader's next record its place. New voters count from this record on.
    pub(super) fn append(&mut self, now: Instant, voters: Option<Voters>) -> LogPosition {
        self.last = LogPosition { term: self.term, index: self.last.index.saturating_add(1) };
        if let (ElectionRole::Leader(leadership), Some(voters)) = (&mut self.role, voters) {
            leadership.track(&voters);
            (leadership.voters_index, self.voters) = (self.last.index, voters);
        }
        self.advance(now);
        self.last
    }

    fn advance(&mut self, now: Instant) {
        if let ElectionRole::Leader(leadership) = &mut self.role {
            leadership.acknowledge(self.id, self.last.index, now);
            leadership.advance(&self.voters);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_who_loses_follows_its_old_leader_again() {
        let ([leader, own, other], at) =
            ([0, 1, 2].map(|it| VoterId([it; 8])), |ms| Instant::ZERO + millis(ms));
        let mut election = Election::new(at(0), own);
        election.handle_append(at(0), leader, FIRST_TERM);
        let voters = Voters { ids: [leader, own, other].into(), ..Voters::default() };
        election.handle_applied(at(0), LogPosition { term: FIRST_TERM, index: 1 }, &voters);

        election.handle_timeout(at(1_000));
        election.count_vote(at(1_050), other, election.ballot().unwrap());
        let ballot = election.ballot().filter(|it| !it.is_pre_vote).unwrap();
        assert_eq!(election.handle_append(at(1_100), leader, FIRST_TERM), AppendVerdict::Ignore);
        election.handle_timeout(at(2_050));
        assert_eq!(election.handle_append(at(2_100), leader, FIRST_TERM), AppendVerdict::Accept);
        election.count_vote(at(2_150), other, ballot);
        assert_eq!((election.is_leader(), election.term()), (false, FIRST_TERM));
    }
}
