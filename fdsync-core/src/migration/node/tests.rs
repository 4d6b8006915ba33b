//! Nodes with no room, and datagrams that no honest peer sends.

use proptest::prelude::*;

use super::*;
use crate::link::grant::Grant;
use crate::link::token::tests::KEY;
use crate::migration::election::{FIRST_TERM, PROMISE};
use crate::migration::message::{AppendAck, AppendHeader, PeerHello, Redirect};
use crate::settings::RoomSettings;
use crate::time::secs;

struct Trio {
    now: Instant,
    nodes: [RaftNode; 3],
    /// Each datagram so far, with its sender and its addressee.
    sent: Vec<(usize, usize, Vec<u8>)>,
}

fn address(node: usize) -> SocketAddr {
    ([10, 0, 0, 1], node as u16).into()
}

impl Trio {
    /// Node 0 leads, and all vote.
    fn new() -> Self {
        let now = Instant::ZERO;
        let users = ["ann", "bob", "cat"].map(|user| {
            let grant =
                Grant::new("den".parse().unwrap(), user.parse().unwrap(), RoomSettings::new(3));
            let token = KEY.mint(&grant, [0; 32]).unwrap();
            (Verifier { token_id: token.id(), secret: token.verifier_secret(), grant }, token)
        });
        let mut nodes = [0, 1, 2].map(|at| {
            let origin = (at > 0).then(|| address(0));
            let address = NodeAddress { port: Some(at as u16), advertised: None, origin };
            RaftNode::joining(now, &users[at].1, FIRST_TERM, address, Entropy::new([at as u8; 32]))
        });
        nodes[0].found(now, users[0].0.clone());
        for (verifier, token) in &users[1..] {
            nodes[0].admit(now, verifier.clone(), &token.secret(), &|_| true);
        }
        let mut trio = Self { now, nodes, sent: Vec::new() };
        trio.run_for(millis(500), &[0, 1, 2]);
        assert!(trio.nodes.iter().all(|it| it.election.voters().ids.len() == 3));
        trio
    }

    fn deliver(&mut self, from: usize, to: usize, mut bytes: Vec<u8>) {
        if let (Some(node), Some(header)) = (self.nodes.get_mut(to), PeerHeader::parse(&bytes)) {
            node.handle_datagram(self.now, address(from), header, &mut bytes, &|_| true);
        }
    }

    fn run_for(&mut self, span: Span, alive: &[usize]) {
        let end = self.now + span;
        while self.now < end {
            self.now += millis(20);
            for &from in alive {
                self.nodes[from].handle_timeout(self.now);
                self.nodes[from].send_all(self.now, &|_| true);
                while let Some((to, bytes)) = self.nodes[from].poll_transmit() {
                    self.sent.push((from, to.port().into(), bytes.clone()));
                    if alive.contains(&to.port().into()) {
                        self.deliver(from, to.port().into(), bytes);
                    }
                }
            }
        }
    }

    /// Has `to` get a message that claims to be `from`'s, and newer than any that that has sent.
    fn forge(
        &mut self,
        (from, to): (usize, usize),
        key: PeerKey,
        message: PeerMessage,
        data: &[u8],
    ) {
        let mut outbox = PeerOutbox::new(self.id(from), &mut Entropy::new([0; 32]));
        outbox.skip_to(u64::MAX / 2 + self.sent.len() as u64);
        outbox.send(address(to), &key, &message, data);
        let bytes = outbox.poll().unwrap().1;
        self.sent.push((from, to, bytes.clone()));
        self.deliver(from, to, bytes);
    }

    fn id(&self, node: usize) -> VoterId {
        self.nodes[node].election.id()
    }

    fn terms(&self) -> [u32; 3] {
        self.nodes.each_ref().map(|it| it.election.term())
    }
}

#[test]
fn a_guest_who_has_the_verifiers_can_pose_as_nobody_while_the_first_host_lives() {
    let mut trio = Trio::new();
    let (to, key) = (
        trio.id(1),
        trio.nodes[2].key(KeyKind::Verifier, trio.nodes[1].token_key.token_id).unwrap(),
    );
    let last = LogPosition { term: 99, index: 99 };
    for term in [FIRST_TERM, 99] {
        let append = AppendHeader { to, term, sent_at: 0, stream: 99, offset: 0 };
        trio.forge((0, 1), key, PeerMessage::Append(append), &[0xff; 4]);
        let ballot = Ballot { term, is_pre_vote: false };
        trio.forge((2, 1), key, PeerMessage::RequestVote { to, ballot, last }, &[]);
        trio.forge((1, 0), key, PeerMessage::Refusal { to: trio.id(0), term }, &[]);
        trio.forge((1, 0), key, PeerMessage::Goodbye { term }, &[]);
    }
    let before = trio.nodes[0].log.last();
    trio.run_for(secs(3), &[0, 1, 2]);
    assert_eq!((trio.terms(), trio.nodes[0].log.last()), ([FIRST_TERM; 3], before));
}

#[test]
fn a_guest_cannot_speak_for_another_voter_under_its_own_key() {
    let mut trio = Trio::new();
    let (key, before) = (trio.nodes[2].token_key, trio.nodes[0].log.last());
    let (founder, term) = (Some(trio.id(0)), FIRST_TERM);
    let hello = PeerHello { founder, term, sent_at: 0, port: Some(9), advertised: None };
    trio.forge((1, 0), key, PeerMessage::Hello(hello), &[]);
    trio.forge((1, 0), key, PeerMessage::Goodbye { term }, &[]);
    trio.run_for(secs(1), &[0, 1, 2]);
    assert_eq!(trio.nodes[0].log.last(), before);
}

#[test]
fn replayed_appends_do_not_keep_a_dead_host_alive() {
    let mut trio = Trio::new();
    let recorded = Vec::from_iter(trio.sent.iter().filter(|it| it.0 == 0).cloned());
    for _ in 0..3 {
        recorded.iter().for_each(|(from, to, bytes)| trio.deliver(*from, *to, bytes.clone()));
        trio.run_for(PROMISE / 2, &[1, 2]);
    }
    assert!(trio.now < trio.nodes[1].election.lease());
}

#[test]
fn a_voter_in_a_higher_term_joins_afresh_and_the_host_stays() {
    let mut trio = Trio::new();
    trio.run_for(millis(1_100), &[0, 2]);
    let (old, last) = (trio.id(1), trio.nodes[1].log.last());
    let request =
        PeerMessage::RequestVote { to: old, ballot: Ballot { term: 34, is_pre_vote: false }, last };
    trio.forge((2, 1), trio.nodes[1].verifier_key, request, &[]);
    assert_eq!(trio.terms(), [1, 34, 1]);
    trio.run_for(secs(3), &[0, 1, 2]);
    let voters = trio.nodes[0].election.voters();
    assert!(voters.contains(trio.id(1)) && !voters.contains(old));
    assert_eq!(trio.terms(), [FIRST_TERM; 3]);
}

fn extreme() -> impl Strategy<Value = u64> {
    prop_oneof![0..4u64, 30..40u64, Just(u32::MAX.into()), Just(u64::MAX)]
}

proptest! {
    #![proptest_config(crate::seeded_cases(40))]
    #[test]
    fn whatever_a_guest_with_a_key_says_nobody_panics(
        lies in prop::collection::vec(
            (0..8, (0..3usize, 0..3usize), [extreme(), extreme(), extreme()], prop::collection::vec(0..3u8, 0..30)),
            30,
        ),
    ) {
        let mut trio = Trio::new();
        for (kind, (from, at), [a, b, c], data) in lies {
            let (to, term, stream) = (trio.id(at), a as u32, b as u32);
            let (last, ballot) = (LogPosition { term: stream, index: c }, Ballot { term, is_pre_vote: c == 0 });
            let message = match kind {
                0 => PeerMessage::Hello(PeerHello { founder: None, term, sent_at: b, port: Some(1), advertised: None }),
                1 => PeerMessage::Redirect(Redirect { to, term, echo: b, must_rejoin: c == 0, successors: [None; 4] }),
                2 => PeerMessage::Append(AppendHeader { to, term, sent_at: b, stream, offset: c }),
                3 => PeerMessage::Ack(AppendAck { term, echo: c, stream, received: c, last }),
                4 => PeerMessage::RequestVote { to, ballot, last },
                5 => PeerMessage::Vote { to, ballot, last },
                6 => PeerMessage::Refusal { to, term },
                _ => PeerMessage::Goodbye { term },
            };
            let follower = if matches!(kind, 1 | 2 | 4) { at } else { from };
            trio.forge((from, at), trio.nodes[follower].own_key(KeyKind::of_term(term)), message, &data);
            trio.run_for(millis(100), &[1, 2]);
            prop_assert!(trio.nodes.iter().all(|it| it.election.last() == it.log.last()));
        }
    }
}
