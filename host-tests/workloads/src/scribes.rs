//! Who writes the store in `soak`: each client on its ticks, and the room whatever is left to do.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use fdsync_core::math::Rng;
use fdsync_core::{ChangeKind, CommitId, Instant, Simulation, Span, Store, StoreEvent, millis};
use fdsync_lab::{Heap, Match};

use crate::records::{OBJECTS, Unit, converge, counter_of, room_on_disk, write_at_random};
use crate::{Contention, Stored};

const WRITES_PER_SEC: u64 = 1_000;
/// Eight clients at 20 Hz thus make four fifths of the writes.
const WRITES_PER_TICK: u64 = 5;
const ROOM_INTERVAL: Span = millis(50);
/// One write in ten goes to the first so many objects, where it meets others.
const CONTESTED: usize = 8;

/// What the writers share.
#[derive(Default)]
pub(crate) struct Scribes {
    /// When writing began, and when the room writes next. Nothing before and after.
    shift: Cell<Option<(Instant, Instant)>>,
    writes: Cell<u64>,
    overruled: Cell<u64>,
    refused: Cell<u64>,
    /// One for each player where commits are counted, and otherwise none.
    counts: RefCell<Vec<CommitCount>>,
}

/// Each commit of a player writes its number, so that a disk shows how many it has.
#[derive(Clone, Default)]
struct CommitCount {
    made: u16,
    unanswered: BTreeMap<CommitId, u16>,
    committed: u16,
}

impl Scribes {
    pub(crate) fn counting_commits(players: usize) -> Self {
        Self { counts: RefCell::new(vec![CommitCount::default(); players]), ..Self::default() }
    }

    /// Of those that the players were told are committed.
    pub(crate) fn count_unstored<S: Simulation>(&self, game: &mut Match<S>) -> u64 {
        let mut room = room_on_disk(game);
        let unstored = |(player, count): (usize, &CommitCount)| {
            let stored = room.store().get(counter_of(player), Unit::AMMO).unwrap_or_default();
            count.committed.wrapping_sub(u16::from_le_bytes(stored)).cast_signed().max(0) as u64
        };
        self.counts.borrow().iter().enumerate().map(unstored).sum()
    }

    pub(crate) fn begin(&self, now: Instant) {
        self.shift.set(Some((now, now)));
    }

    /// A client that is loading the store waits for it, as a game would.
    pub(crate) fn tick(&self, player: usize, mut store: Store<'_, Heap>, rng: &mut Rng) {
        self.read_events(Some(player), &mut store);
        if self.shift.get().is_some() && store.loading().is_none() {
            self.write(Some(player), store, WRITES_PER_TICK, rng);
        }
    }

    pub(crate) fn let_the_room_write<S: Simulation>(&self, game: &mut Match<S>, rng: &mut Rng) {
        let now = game.now();
        let Some((began, _)) = self.shift.get().filter(|&(_, due)| now >= due) else { return };
        self.shift.set(Some((began, now + ROOM_INTERVAL)));
        let owed = (now - began).as_micros() * WRITES_PER_SEC / 1_000_000;
        let mut store = game.room().store();
        self.read_events(None, &mut store);
        self.write(None, store, owed.saturating_sub(self.writes.get()).min(100), rng);
    }

    pub(crate) fn finish<S: Simulation>(
        &self,
        game: &mut Match<S>,
        patience: Span,
    ) -> (Stored, Contention) {
        self.shift.set(None);
        let stored = Stored {
            store_converged: converge(game, patience) == 1.0,
            objects: game.room().store().objects::<Unit>().count(),
            writes: self.writes.get(),
        };
        let (overruled_writes, refused_commits) = (self.overruled.get(), self.refused.get());
        (stored, Contention { overruled_writes, refused_commits })
    }

    fn write(&self, player: Option<usize>, mut store: Store<'_, Heap>, count: u64, rng: &mut Rng) {
        let counts = &mut *self.counts.borrow_mut();
        for _ in 0..count {
            let among = if rng.chance(1, 10) { CONTESTED } else { OBJECTS - counts.len() };
            write_at_random::<Unit, _>(&mut store, among, rng);
        }
        let mut own = player.and_then(|player| Some((player, counts.get_mut(player)?)));
        if let Some((player, count)) = &mut own {
            count.made = count.made.wrapping_add(1);
            store.set(counter_of(*player), Unit::AMMO, &count.made.to_le_bytes());
        }
        let made = store.commit();
        if let (Some((_, count)), Ok(Some(id))) = (own, made) {
            count.unanswered.insert(id, count.made);
        }
        match made {
            Ok(_) => self.writes.update(|writes| writes + count),
            Err(_) => self.refused.update(|refused| refused + 1),
        }
    }

    fn read_events(&self, player: Option<usize>, store: &mut Store<'_, Heap>) {
        while let Some(event) = store.poll_event() {
            match event {
                StoreEvent::Changed(changes) => {
                    let lost = changes.filter(|it| it.kind() == ChangeKind::Overruled).count();
                    self.overruled.update(|overruled| overruled + lost as u64);
                }
                StoreEvent::Committed(id) => {
                    let counts = &mut *self.counts.borrow_mut();
                    if let Some(count) = player.and_then(|player| counts.get_mut(player)) {
                        count.committed = count.unanswered.remove(&id).unwrap_or(count.committed);
                    }
                }
                StoreEvent::Refused(..) => self.refused.update(|refused| refused + 1),
                _ => {}
            }
        }
    }
}
