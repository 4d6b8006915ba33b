//! Searches every state that three [`Election`]s can reach within small bounds.
//!
//! An append carries its leader's whole log, as a snapshot does. Any message may be lost, and one
//! at a time may be held back for any time. Clocks move in steps of one promise.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use super::*;

const NODES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum PlantedBug {
    NoLogCheck,
    NoLease,
    NoPromise,
    NoJointQuorum,
    StaleGoodbye,
}

/// How many more times each thing may happen.
#[derive(Clone, Copy, Default, Hash)]
struct ModelBounds {
    ticks: u8,
    candidacies: u8,
    writes: u8,
    changes: u8,
    goodbyes: u8,
    delays: u8,
}

#[derive(Clone, Hash)]
enum ModelMessage {
    Request(Ballot, LogPosition),
    Vote(Ballot),
    Refusal(u32),
    Append { term: u32, sent_at: Instant, log: Vec<u32>, voters: Box<Voters> },
    Ack { term: u32, last: LogPosition, echo: Instant },
    Goodbye(u32),
}

type ModelLetter = (usize, usize, ModelMessage);

#[derive(Clone, Hash)]
struct ModelState {
    now: Instant,
    nodes: [Election; NODES],
    /// The term of each record.
    logs: [Vec<u32>; NODES],
    has_left: [bool; NODES],
    held: Option<ModelLetter>,
    committed: Vec<u32>,
    /// The highest term in which a leader has settled.
    settled_in: u32,
    left: ModelBounds,
}

fn id(node: usize) -> VoterId {
    VoterId([node as u8; 8])
}

impl ModelState {
    /// Node 0 leads the first `voters` nodes, who have all of its log.
    fn new(voters: usize, left: ModelBounds) -> Self {
        let now = Instant::ZERO;
        let mut state = Self {
            now,
            nodes: [
                Election::founding(now, id(0)),
                Election::new(now, id(1)),
                Election::new(now, id(2)),
            ],
            logs: Default::default(),
            has_left: [false; NODES],
            held: None,
            committed: Vec::new(),
            settled_in: 0,
            left,
        };
        state.append(0, Some(Voters { ids: (0..voters).map(id).collect(), ..Voters::default() }));
        for to in 1..voters {
            let mut letter = state.letter(0, to);
            while let Some(it) = letter {
                letter = state.deliver(it, None);
            }
        }
        state
    }

    fn append(&mut self, node: usize, voters: Option<Voters>) {
        self.logs[node].push(self.nodes[node].append(self.now, voters).term);
    }

    /// What one node has to say to another.
    fn letter(&self, from: usize, to: usize) -> Option<ModelLetter> {
        let (node, log) = (&self.nodes[from], self.logs[from].clone());
        let message = match node.ballot() {
            _ if self.has_left[from] => ModelMessage::Goodbye(node.term),
            Some(ballot) => ModelMessage::Request(ballot, node.last),
            None if node.is_leader() => {
                let voters = Box::new(node.voters.clone());
                ModelMessage::Append { term: node.term, sent_at: self.now, log, voters }
            }
            None => return None,
        };
        Some((from, to, message))
    }

    /// Returns the answer.
    fn deliver(&mut self, letter: ModelLetter, bug: Option<PlantedBug>) -> Option<ModelLetter> {
        let (from, to, message) = letter;
        let (now, node) = (self.now, &mut self.nodes[to]);
        let mut answer = None;
        match message {
            _ if self.has_left[to] => {}
            ModelMessage::Request(ballot, last) => {
                let last = if bug == Some(PlantedBug::NoLogCheck) { node.last } else { last };
                answer = Some(match node.handle_vote_request(now, id(from), ballot, last) {
                    true => ModelMessage::Vote(ballot),
                    false => ModelMessage::Refusal(node.term),
                });
            }
            ModelMessage::Vote(ballot) => node.count_vote(now, id(from), ballot),
            ModelMessage::Refusal(term) => node.handle_refusal(now, term),
            ModelMessage::Append { term, sent_at, log, voters } => {
                match node.handle_append(now, id(from), term) {
                    AppendVerdict::Accept => {
                        let last = LogPosition { term, index: log.len() as u64 };
                        if last > node.last {
                            node.handle_applied(now, last, &voters);
                            self.logs[to] = log;
                        }
                        answer = Some(ModelMessage::Ack { term, last: node.last, echo: sent_at });
                    }
                    AppendVerdict::Refuse => answer = Some(ModelMessage::Refusal(node.term)),
                    AppendVerdict::Ignore => {}
                }
            }
            ModelMessage::Ack { term, last, echo } if term == node.term => {
                node.handle_ack(now, id(from), last, echo)
            }
            ModelMessage::Ack { .. } => {}
            ModelMessage::Goodbye(term) => {
                let term = if bug == Some(PlantedBug::StaleGoodbye) { 0 } else { term };
                node.handle_goodbye(now, id(from), term);
            }
        }
        if bug == Some(PlantedBug::NoPromise) {
            self.nodes[to].promised_until = Instant::ZERO;
        }
        answer.map(|message| (to, from, message))
    }

    /// The letter is held back, or it arrives, and then its answer is lost or goes the same ways.
    fn post(&self, letter: ModelLetter, bug: Option<PlantedBug>, next: &mut Vec<Self>) {
        if self.held.is_none() && self.left.delays > 0 {
            let left = ModelBounds { delays: self.left.delays - 1, ..self.left };
            next.push(Self { held: Some(letter.clone()), left, ..self.clone() });
        }
        let mut state = self.clone();
        if let Some(answer) = state.deliver(letter, bug) {
            state.post(answer, bug, next);
        }
        next.push(state);
    }

    fn successors(&self, bug: Option<PlantedBug>) -> Vec<Self> {
        let (now, mut next) = (self.now, Vec::new());
        let mut spend = |bound: fn(&mut ModelBounds) -> &mut u8, act: &dyn Fn(&mut Self)| {
            if *bound(&mut { self.left }) > 0 {
                let mut state = self.clone();
                *bound(&mut state.left) -= 1;
                act(&mut state);
                next.push(state);
            }
        };
        spend(|it| &mut it.ticks, &|it| it.now += PROMISE);
        for (at, node) in self.nodes.iter().enumerate().filter(|&(at, _)| !self.has_left[at]) {
            if !node.is_bound(now) && !node.has_handed_over() {
                spend(|it| &mut it.candidacies, &|it| it.nodes[at].stand(now));
            }
            if !node.is_leader() {
                spend(|it| &mut it.goodbyes, &|it| it.has_left[at] = true);
            } else if !node.has_handed_over() {
                spend(|it| &mut it.writes, &|it| it.append(at, None));
                for other in (0..NODES).filter(|&other| other != at).map(id) {
                    let is_voter = node.voters.contains(other);
                    if is_voter {
                        let voters = node.handing_over(other);
                        spend(|it| &mut it.goodbyes, &|it| it.append(at, Some(voters.clone())));
                    }
                    let change = if is_voter { VoterChange::Remove } else { VoterChange::Add };
                    if let Some(mut voters) = node.next_voters(now, Some(change(other))) {
                        if bug == Some(PlantedBug::NoJointQuorum) {
                            voters = voters.finished_by(id(at));
                        }
                        spend(|it| &mut it.changes, &|it| it.append(at, Some(voters.clone())));
                    }
                }
            }
        }
        for (from, to) in (0..NODES).flat_map(|from| (0..NODES).map(move |to| (from, to))) {
            if let Some(letter) = self.letter(from, to).filter(|_| from != to) {
                self.post(letter, bug, &mut next);
            }
        }
        if let Some(letter) = self.held.clone() {
            Self { held: None, ..self.clone() }.post(letter, bug, &mut next);
        }
        next
    }

    /// Does what a driver does after every step, and checks the rules.
    fn check(&mut self, bug: Option<PlantedBug>) -> Result<(), &'static str> {
        let mut settling = 0;
        for at in 0..NODES {
            if self.nodes[at].is_newly_elected() {
                self.append(at, Some(self.nodes[at].voters.clone()));
            }
            self.nodes[at].advance(self.now);
            let (node, log) = (&self.nodes[at], &self.logs[at]);
            let committed = &log[..node.committed() as usize];
            if committed.starts_with(&self.committed) {
                self.committed = committed.to_vec();
            } else if !self.committed.starts_with(committed) {
                return Err("a committed record is lost");
            }
            let is_unfenced = bug == Some(PlantedBug::NoLease) && node.committed() > 0;
            if self.now < node.lease() || (is_unfenced && !node.has_handed_over()) {
                settling += 1;
                if settling > 1 || node.term < self.settled_in {
                    return Err("two leaders settle");
                }
                if !log.starts_with(&self.committed) {
                    return Err("a committed record is lost");
                }
                self.settled_in = node.term;
            }
        }
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }
}

/// Returns how many states there are, and in how many a later leader has settled.
fn search(first: ModelState, bug: Option<PlantedBug>) -> Result<(usize, usize), &'static str> {
    let (mut seen, mut stack, mut takeovers) = (HashSet::new(), vec![first], 0);
    while let Some(state) = stack.pop() {
        for mut next in state.successors(bug) {
            next.check(bug)?;
            if seen.insert(next.fingerprint()) {
                takeovers += usize::from(next.settled_in > FIRST_TERM);
                stack.push(next);
            }
        }
    }
    Ok((seen.len(), takeovers))
}

fn assert_safe(voters: usize, bounds: ModelBounds) {
    let (states, takeovers) = search(ModelState::new(voters, bounds), None).unwrap();
    println!("{states} states, {takeovers} after a takeover");
    assert!(takeovers > 0, "the bounds allow no takeover");
}

const ONE_ELECTION: ModelBounds =
    ModelBounds { ticks: 1, candidacies: 1, writes: 0, changes: 0, goodbyes: 0, delays: 0 };

#[test]
fn rival_candidates_never_both_settle_or_lose_a_commit() {
    assert_safe(3, ModelBounds { candidacies: 2, writes: 1, ..ONE_ELECTION });
    assert_safe(3, ModelBounds { delays: 1, ..ONE_ELECTION });
}

#[test]
fn a_roster_shrinks_and_grows_safely_during_an_election() {
    assert_safe(3, ModelBounds { changes: 2, ..ONE_ELECTION });
    assert_safe(2, ModelBounds { changes: 2, ..ONE_ELECTION });
}

#[test]
fn goodbyes_and_handovers_are_safe() {
    assert_safe(3, ModelBounds { goodbyes: 1, ..ONE_ELECTION });
    assert_safe(2, ModelBounds { goodbyes: 1, changes: 1, ..ONE_ELECTION });
}

#[test]
#[ignore = "it takes minutes"]
fn wider_bounds_are_safe() {
    let delayed = ModelBounds { delays: 1, ..ONE_ELECTION };
    assert_safe(3, ModelBounds { candidacies: 2, writes: 1, ..delayed });
    assert_safe(3, ModelBounds { changes: 3, ..delayed });
    assert_safe(2, ModelBounds { changes: 3, ..delayed });
    assert_safe(3, ModelBounds { goodbyes: 2, changes: 1, ..ONE_ELECTION });
    assert_safe(2, ModelBounds { goodbyes: 1, changes: 2, writes: 1, ..delayed });
}

#[test]
fn planted_bugs_are_found() {
    for (bug, bounds) in [
        (PlantedBug::NoLogCheck, ModelBounds { writes: 1, ..ONE_ELECTION }),
        (PlantedBug::NoLease, ONE_ELECTION),
        (PlantedBug::NoPromise, ONE_ELECTION),
        (PlantedBug::StaleGoodbye, ModelBounds { goodbyes: 1, ..ONE_ELECTION }),
        (PlantedBug::NoJointQuorum, ModelBounds { changes: 1, ..ONE_ELECTION }),
    ] {
        assert!(search(ModelState::new(3, bounds), Some(bug)).is_err(), "{bug:?} is not found");
    }
}
