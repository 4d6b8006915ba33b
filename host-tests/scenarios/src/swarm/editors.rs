//! Writers edit a board while their server, its disk, their links and their own processes fail.
//! Nothing that anyone was told of may be lost, nothing refused may be there, and nothing counts twice.

use std::collections::{BTreeMap, BTreeSet};

use fdsync_core::math::Rng;
use fdsync_core::{
    ChangeKind, CommitId, RoomSettings, Status, StorageFault, StoreError, StoreEvent, millis, secs,
};
use fdsync_lab::{Capacity, Conditions, Match, ServerConfig, ServerEvent, StorageError};

use super::story::Story;
use crate::board::{Board, Card, Cursor, Editor, Tally};

const FAULTS: usize = 12;

struct Writer {
    is_saved: bool,
    /// The cards of the commits that this process has made and not had answered.
    waiting: BTreeMap<CommitId, String>,
}

struct Editors {
    game: Match<Editor>,
    rng: Rng,
    story: Story,
    writers: Vec<Writer>,
    may_refuse: bool,
    /// Cards that must be in the store in the end, and cards that must not.
    promised: BTreeSet<String>,
    refused: BTreeSet<String>,
    named: BTreeSet<String>,
}

pub(super) fn edit(seed: u64) {
    let mut editors = Editors::new(seed);
    for _ in 0..FAULTS {
        editors.inflict();
        let steps = if editors.rng.chance(1, 3) { 90 } else { 12 };
        (0..editors.rng.below(steps)).for_each(|_| editors.step(true));
    }
    editors.game.disk().fail_writes(None);
    editors.game.disk().set_sync_time(millis(5));
    editors.converge();
    // What everyone has must be on the disk too.
    editors.game.run_for(secs(2));
    let cards = Board::cards(&mut editors.game.client(0).store());
    editors.game.crash_server();
    editors.game.run_for(secs(6));
    editors.converge();
    assert_eq!(Board::cards(&mut editors.game.room().store()), cards);
    let cards = BTreeSet::from_iter(cards);
    assert_eq!(editors.promised.difference(&cards).next(), None, "no card is lost");
    assert_eq!(editors.refused.intersection(&cards).next(), None, "no refused card is there");
    let is_failure = |event: &&ServerEvent| matches!(event, ServerEvent::Failed { .. });
    assert_eq!(editors.game.server_events().iter().find(is_failure), None);
}

impl Editors {
    fn new(seed: u64) -> Self {
        let (mut rng, mut story) = (Rng::new(seed.rotate_left(16) ^ 2), Story::default());
        let (count, bytes) =
            (2 + rng.below(3) as u8, if rng.chance(1, 2) { 64 << 10 } else { 1 << 20 });
        let settings = if rng.chance(1, 4) {
            RoomSettings::new(count).with_store(bytes)
        } else {
            RoomSettings::store_only(bytes).with_writers(8)
        };
        let link = Conditions::new()
            .with_rtt(millis(rng.below(150).into()))
            .with_loss_percent(rng.below(12) as u8);
        let writers = Vec::from_iter(
            (0..count).map(|_| Writer { is_saved: rng.chance(1, 2), waiting: BTreeMap::new() }),
        );
        story.tell(Default::default(), format_args!("{count} editors, {settings:?}, {link:?}"));
        let mut builder = Match::players(count)
            .with_seed(seed)
            .with_settings(|_| settings.with_spectators(0))
            .with_client_config(|config| {
                config.with_room_limits(RoomSettings::new(4).with_store(1 << 20))
            })
            .with_capacity(Capacity::SMALL.with_datagrams(512))
            .with_link(link)
            .with_server(ServerConfig::new(), |_| {});
        for index in (0..writers.len()).filter(|&index| writers[index].is_saved) {
            builder = builder.with_guest(index, |guest| guest.with_saved_copy());
        }
        let (mut game, may_refuse) = (builder.lobby(), rng.chance(1, 2));
        (0..writers.len()).for_each(|index| game.device(index).set_render_rate(1));
        let (promised, refused, named) = Default::default();
        Self { game, rng, story, writers, may_refuse, promised, refused, named }
    }

    fn inflict(&mut self) {
        let (index, span) = (
            self.rng.below(self.writers.len() as u32) as usize,
            millis(self.rng.below(8_000).into()),
        );
        let fault = match self.rng.below(8) {
            0..3 => {
                self.game.crash_server();
                "the server is killed".into()
            }
            3 => {
                let sync_time = if self.may_refuse { span } else { span / 8 };
                self.game.disk().set_sync_time(sync_time);
                format!("a sync takes {sync_time:?}")
            }
            4 => {
                let is_in_doubt = !self.may_refuse || self.rng.chance(1, 3);
                let error = StorageError {
                    is_in_doubt,
                    ..StorageError::new(StorageFault::DiskFull, "planted")
                };
                let error = self.rng.chance(2, 3).then_some(error);
                self.game.disk().fail_writes(error.clone());
                format!("writes end in {error:?}")
            }
            5 => {
                self.game.link(index).cut_for(span * 2);
                format!("{index} is cut off for {:?}", span * 2)
            }
            _ => {
                let Writer { is_saved, waiting } = &mut self.writers[index];
                // The next process may be refused them, under other ids.
                let is_promised = *is_saved && !self.may_refuse;
                self.promised.extend(std::mem::take(waiting).into_values().filter(|_| is_promised));
                self.game.device(index).restart();
                format!("{index} is killed")
            }
        };
        self.story.tell(self.game.now(), fault);
    }

    fn step(&mut self, is_busy: bool) {
        for index in 0..self.writers.len() {
            let (mut store, user) = (self.game.client(index).store(), format!("client-{index}"));
            store.create::<Cursor>(&user);
            if is_busy && self.rng.chance(1, 4) {
                let card = store.unique_name().to_string();
                assert!(self.named.insert(card.clone()), "{index} draws the name {card} again");
                store.set(&user, Cursor::AT, &(self.rng.next_u32() as u8));
                let id = Board::add(&mut store, &card)
                    .expect("few commits wait")
                    .expect("it is reliable");
                store.set("tally", Tally::LAST, &(index as u8));
                self.writers[index].waiting.insert(id, card);
            }
            store.commit().expect("few commits wait");
        }
        self.game.run_for(millis(100));
        (0..self.writers.len()).for_each(|index| self.check(index));
        // So that a commit which counts twice fails where it does.
        if self.game.has_room() {
            Board::cards(&mut self.game.room().store());
        }
    }

    fn check(&mut self, index: usize) {
        let status = self.game.peek(index).status();
        assert!(!matches!(status, Status::Disconnected(_)), "{index} has given up: {status:?}");
        let (mut store, waiting) =
            (self.game.client(index).store(), &mut self.writers[index].waiting);
        while let Some(event) = store.poll_event() {
            match event {
                StoreEvent::Changed(changes) => {
                    let cards =
                        changes.filter(|it| it.kind() == ChangeKind::Created && it.is_of::<Card>());
                    self.promised.extend(cards.map(|it| it.object().into()));
                }
                StoreEvent::Committed(id) => self.promised.extend(waiting.remove(&id)),
                StoreEvent::Refused(id, StoreError::Storage(_)) if self.may_refuse => {
                    self.refused.extend(waiting.remove(&id))
                }
                StoreEvent::Loaded => {}
                other => panic!("{index} is told {other:?}"),
            }
        }
    }

    /// Runs until all are in, have had their answers, and hold the same store with everyone's cursor.
    #[track_caller]
    fn converge(&mut self) {
        let count = self.writers.len();
        let mut standings = Vec::new();
        for _ in 0..600 {
            self.step(false);
            standings = Vec::from_iter((0..count).map(|index| {
                let client = self.game.client(index);
                let (status, store) = (client.status(), client.store());
                (
                    status,
                    store.is_settled() && store.loading().is_none(),
                    store.objects::<Cursor>().count(),
                    store.hash(),
                )
            }));
            if standings.iter().all(|&it| it == (Status::Lobby, true, count, standings[0].3)) {
                return assert!(
                    self.writers.iter().all(|it| it.waiting.is_empty()),
                    "each commit is answered"
                );
            }
        }
        panic!("no convergence: {standings:?}");
    }
}
