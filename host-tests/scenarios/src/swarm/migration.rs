//! Players with no server play and edit while hosts die, quit, freeze and are cut off. The party
//! itself checks that two never settle. No commit that anyone was told of may be lost or doubled.

use std::collections::{BTreeMap, BTreeSet};

use fdsync_core::math::Rng;
use fdsync_core::{
    CommitId, Event, Frame, Instant, Pacing, RoomSettings, Schema, Setup, Simulation, Span, Status,
    StoreApp, StoreEvent, millis, secs,
};
use fdsync_lab::{Conditions, Party};
use serde::{Deserialize, Serialize};

use super::story::Story;
use crate::board::Board;

const FAULTS: usize = 3;
const STEP: Span = millis(100);

/// A game beside a board, whose state depends on every input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Doodle(u32);

impl Simulation for Doodle {
    type Input = u8;
    type Command = ();
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "doodle 1";
    const SCHEMA: Schema = Board::SCHEMA;

    fn start(_: &Setup<'_, Self>, (): &()) -> Self {
        Self::default()
    }

    fn step(&mut self, frame: &mut Frame<'_, Self>, (): &()) {
        self.0 = frame.inputs().fold(self.0, |sum, (_, &it)| sum.rotate_left(3) ^ u32::from(it));
    }
}

struct Friends {
    party: Party<Doodle>,
    rng: Rng,
    story: Story,
    /// The cards of the commits that each machine's program has made and not had answered.
    waiting: Vec<BTreeMap<CommitId, String>>,
    promised: BTreeSet<String>,
    cards: u32,
    /// When the last freeze or cut ends.
    outage_ends: Instant,
}

/// Plays the party of one seed, and panics if it breaks a rule.
pub fn migrate(seed: u64) {
    let mut friends = Friends::new(seed);
    friends.converge();
    for _ in 0..FAULTS {
        // One of three may go at a time, and two of five.
        let mut may_lose = (friends.waiting.len() - 1) / 2;
        friends.inflict(&mut may_lose);
        // Of two, a goodbye that is lost is a death.
        while friends.party.running().len() > 1 && friends.rng.chance(1, 2) {
            (0..friends.rng.below(18)).for_each(|_| friends.step(true));
            friends.inflict(&mut may_lose);
        }
        (0..friends.rng.below(25)).for_each(|_| friends.step(true));
        friends.converge();
    }
    assert!(friends.party.assert_hashes_agree() > 0);
}

impl Friends {
    fn new(seed: u64) -> Self {
        let (mut rng, mut story) = (Rng::new(seed.rotate_left(24) ^ 3), Story::default());
        let players = [2, 3, 3, 3, 4, 5][rng.below(6) as usize];
        let mut settings = RoomSettings::new(players)
            .with_spectators(0)
            .with_rate(10)
            .with_store(64 << 10)
            .with_late_join(players);
        if rng.chance(1, 4) {
            settings = settings.with_max_datagram(200 + rng.below(400) as u16);
        }
        if rng.chance(1, 6) {
            settings = settings.with_pacing(Pacing::Turns);
        }
        let link = Conditions::new()
            .with_rtt(millis(rng.below(150).into()))
            .with_jitter(millis(rng.below(30).into()))
            .with_duplicate_percent(rng.below(3) as u8)
            .with_loss_percent(rng.below(8) as u8);
        story.tell(Default::default(), format_args!("{players} friends, {settings:?}, {link:?}"));
        let party = Party::new(players.into(), settings, link, seed);
        let waiting = vec![BTreeMap::new(); players.into()];
        Self {
            party,
            rng,
            story,
            waiting,
            promised: BTreeSet::new(),
            cards: 0,
            outage_ends: Instant::ZERO,
        }
    }

    fn inflict(&mut self, may_lose: &mut usize) {
        let (running, machines) = (self.party.running(), self.waiting.len());
        let anyone = running[self.rng.below(running.len() as u32) as usize];
        let holder = self.party.holder().filter(|it| running.contains(it));
        let victim = holder.filter(|_| self.rng.chance(3, 4)).unwrap_or(anyone);
        let span = millis(self.rng.below(3_500).into());
        let is_calm = self.party.now() > self.outage_ends + secs(1)
            && running.iter().all(|&it| self.party.voters(it) == machines);
        let fault = match self.rng.below(7) {
            // An outage may shrink the roster, and then a death is one too many.
            0..=2 if *may_lose > 0 => {
                self.party.kill(victim);
                *may_lose -= 1;
                self.story.tell(self.party.now(), format_args!("{victim} is killed"));
                return;
            }
            3 if *may_lose > 0 || (machines == 2 && is_calm) => {
                self.party.quit(victim);
                self.story.tell(self.party.now(), format_args!("{victim} quits"));
                return *may_lose = may_lose.saturating_sub(1);
            }
            0 | 4 => {
                self.party.freeze(victim, span);
                "freezes"
            }
            1 | 5 => {
                let side = self.rng.next_u32() & self.rng.next_u32() | 1 << victim;
                for (from, to) in pairs(machines).filter(|(a, b)| side >> a & 1 != side >> b & 1) {
                    self.party.cut(from, to, span);
                }
                "is in a partition"
            }
            _ => {
                let is_deaf = self.rng.chance(1, 2);
                for (from, to) in
                    pairs(machines).filter(|it| victim == if is_deaf { it.1 } else { it.0 })
                {
                    if self.rng.chance(3, 4) {
                        self.party.cut(from, to, span);
                    }
                }
                "loses datagrams one way"
            }
        };
        (*may_lose, self.outage_ends) = (0, self.outage_ends.max(self.party.now() + span));
        self.story.tell(self.party.now(), format_args!("{victim} {fault} for {span:?}"));
    }

    fn step(&mut self, is_busy: bool) {
        for index in self.party.running() {
            let client = self.party.client(index);
            if client.status() == Status::Lobby {
                client.ready(&()).expect("an empty choice fits");
            }
            client.input(self.rng.below(4) as u8);
            let mut store = client.store();
            while let Some(event) = store.poll_event() {
                match event {
                    StoreEvent::Committed(id) => {
                        self.promised.extend(self.waiting[index].remove(&id))
                    }
                    StoreEvent::Refused(..) | StoreEvent::Diverged => panic!("{index}: {event:?}"),
                    _ => {}
                }
            }
            if is_busy && self.rng.chance(1, 6) {
                self.cards += 1;
                let card = format!("c{}", self.cards);
                let id = Board::add(&mut store, &card).expect("there is space");
                self.waiting[index].extend(id.map(|id| (id, card)));
            }
        }
        self.party.run_for(STEP);
    }

    /// Brings back whoever has gone, and waits until all vote, play and have the same cards.
    fn converge(&mut self) {
        let (machines, end) = (self.waiting.len(), self.party.now() + secs(40));
        let mut frames = None;
        loop {
            assert!(self.party.now() < end, "no convergence: {:?}", self.party);
            self.step(false);
            if self.party.now() < self.outage_ends + secs(1) {
                continue;
            }
            // One who was sent to a host that has been replaced since must be told the new address.
            for index in self.party.running() {
                let client = self.party.client(index);
                if client.term().is_none() && client.status() != Status::Connecting {
                    self.party.kill(index);
                }
            }
            let running = self.party.running();
            let is_playing =
                |party: &mut Party<Doodle>, it: usize| party.client(it).status() == Status::Playing;
            let Some(holder) = self.party.holder().filter(|it| running.contains(it)) else {
                continue;
            };
            let term = self.party.client(holder).term();
            if !running.iter().all(|&it| {
                self.party.voters(it) == running.len() && self.party.client(it).term() == term
            }) {
                continue;
            }
            for index in (0..machines).filter(|it| !running.contains(it)) {
                self.story.tell(self.party.now(), format_args!("{index} comes back to {holder}"));
                self.party.join(index, holder);
                self.waiting[index].clear();
            }
            if running.len() < machines
                || !running.iter().all(|&it| is_playing(&mut self.party, it))
            {
                continue;
            }
            let confirmed =
                Vec::from_iter(running.iter().map(|&it| self.party.client(it).confirmed_frame()));
            let goal = *frames.get_or_insert(*confirmed.iter().max().expect("some run") + 2);
            if confirmed.iter().all(|&it| it > goal) && self.have_same_cards() {
                break;
            }
        }
        let cards = BTreeSet::from_iter(Board::cards(&mut self.party.client(0).store()));
        assert_eq!(self.promised.difference(&cards).next(), None, "no card is lost");
        self.party.assert_hashes_agree();
        let is_loss =
            |event: &Event<Doodle>| matches!(event, Event::MatchLost | Event::Desync { .. });
        assert!(
            !(0..machines).any(|it| self.party.events(it).iter().any(is_loss)),
            "the match goes on"
        );
    }

    fn have_same_cards(&mut self) -> bool {
        let hash = self.party.client(0).store().hash();
        self.waiting.iter().enumerate().all(|(index, waiting)| {
            let store = self.party.client(index).store();
            waiting.is_empty() && store.is_settled() && store.hash() == hash
        })
    }
}

fn pairs(machines: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..machines).flat_map(move |from| (0..machines).map(move |to| (from, to)))
}
