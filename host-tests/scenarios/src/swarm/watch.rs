//! What the players do, and the rules that must hold whatever happens to them.

use std::collections::BTreeMap;

use fdsync_core::math::Rng;
use fdsync_core::{CommandError, Event, FrameId, RoomSettings, Status, StoreError, StoreEvent};
use fdsync_lab::Match;

use super::game::{Brawl, Order, Purse};

/// One run of a client, from its start or its last restart.
#[derive(Default)]
struct Life {
    number: u32,
    commands: u32,
    commands_landed: u64,
    last_frame: Option<FrameId>,
    /// By key, the effects that are predicted and not yet confirmed or cancelled.
    undecided: BTreeMap<u64, u32>,
    commits_unanswered: u32,
    /// The frame that it is to be corrupted at, until it has been restored after that.
    corrupt_at: Option<FrameId>,
}

#[derive(Default)]
struct Member {
    life: Life,
    /// A client that goes wrong more often than twice is rightly removed.
    corruptions: u32,
    /// How much of the lab's logs has been checked.
    events_read: usize,
    hashes_read: usize,
}

pub(super) struct Watch {
    players: usize,
    members: Vec<Member>,
    settings: RoomSettings,
    has_store: bool,
    hashes: BTreeMap<FrameId, u64>,
}

impl Watch {
    pub(super) fn new(
        players: usize,
        honest: usize,
        settings: RoomSettings,
        has_store: bool,
    ) -> Self {
        let members = std::iter::repeat_with(Member::default).take(honest).collect();
        Self { players, members, settings, has_store, hashes: BTreeMap::new() }
    }

    pub(super) fn act(&mut self, game: &mut Match<Brawl>, index: usize, rng: &mut Rng) {
        if rng.chance(1, 12) {
            self.command(game, index, rng.below(40));
        }
        if rng.chance(1, 6) {
            self.commit(game, index, rng);
        }
    }

    /// Gives commands and commits until each is refused for lack of room.
    pub(super) fn fill_tables(&mut self, game: &mut Match<Brawl>, index: usize, rng: &mut Rng) {
        while self.command(game, index, 60) {}
        while self.commit(game, index, rng) {}
    }

    fn command(&mut self, game: &mut Match<Brawl>, index: usize, padding: u32) -> bool {
        let life = &mut self.members[index].life;
        let order =
            Order { life: life.number, number: life.commands, padding: vec![7; padding as usize] };
        let result = game.client(index).command(&order);
        assert!(matches!(result, Ok(_) | Err(CommandError::Backlog | CommandError::NotPlaying)));
        life.commands += u32::from(result.is_ok());
        result.is_ok()
    }

    /// Moves gold from one purse to another, and scribbles on a third.
    fn commit(&mut self, game: &mut Match<Brawl>, index: usize, rng: &mut Rng) -> bool {
        if !self.has_store {
            return false;
        }
        let (mut store, amount) = (game.client(index).store(), i64::from(rng.below(99)));
        for (name, amount) in [("a", amount), ("b", -amount)] {
            store.get_or_create::<Purse>(name);
            store.merge(name, Purse::GOLD, &amount);
        }
        let name = rng.below(14).to_string();
        store.get_or_create::<Purse>(&name);
        match rng.below(3) {
            0 => store.delete::<Purse>(&name),
            1 => store.set(&name, Purse::NOTE, &vec![1; rng.below(60) as usize]),
            _ => store.set(&name, Purse::SPOT, &(rng.next_u32() as u16)),
        }
        let result = store.commit();
        assert!(matches!(result, Ok(Some(_)) | Err(StoreError::Backlog)), "{result:?}");
        self.members[index].life.commits_unanswered += u32::from(result.is_ok());
        result.is_ok()
    }

    pub(super) fn restart(&mut self, game: &mut Match<Brawl>, index: usize) {
        self.check(game);
        game.device(index).restart();
        let life = &mut self.members[index].life;
        *life = Life { number: life.number + 1, ..Life::default() };
    }

    pub(super) fn corrupt(&mut self, game: &mut Match<Brawl>, index: usize) {
        let (Member { life, corruptions, .. }, client) =
            (&mut self.members[index], game.client(index));
        if *corruptions < 2 && life.corrupt_at.is_none() && client.status() == Status::Playing {
            *corruptions += 1;
            let frame = *life.corrupt_at.insert(client.frame() + 2);
            client.rehearse_desync(frame, |state| state.checksum ^= 1);
        }
    }

    pub(super) fn check(&mut self, game: &mut Match<Brawl>) {
        for (index, Member { life, events_read, hashes_read, .. }) in
            self.members.iter_mut().enumerate()
        {
            for &(frame, hash) in &game.hashes(index)[*hashes_read..] {
                assert!(
                    life.last_frame.replace(frame) < Some(frame),
                    "{index} confirmed {frame} again"
                );
                if life.corrupt_at.is_none_or(|corrupt_at| frame < corrupt_at) {
                    let agreed = *self.hashes.entry(frame).or_insert(hash);
                    assert_eq!(hash, agreed, "{index} differs at frame {frame}");
                }
            }
            game.events(index)[*events_read..].iter().for_each(|event| life.hear(index, event));
            (*events_read, *hashes_read) = (game.events(index).len(), game.hashes(index).len());

            let state = game.client(index).confirmed_state();
            let out_of_order = state.map_or(&[][..], |state| &state.out_of_order[..self.players]);
            assert!(!out_of_order.contains(&true), "commands are out of order: {out_of_order:?}");
            let mut store = game.client(index).store();
            while let Some(event) = store.poll_event() {
                life.commits_unanswered = match event {
                    StoreEvent::Committed(_) | StoreEvent::Refused(..) => {
                        life.commits_unanswered.saturating_sub(1)
                    }
                    StoreEvent::Missed => 0,
                    _ => life.commits_unanswered,
                };
            }
            let gold = |name| store.get(name, Purse::GOLD).unwrap_or(0);
            assert_eq!(gold("a") + gold("b"), 0, "{index} sees half a commit");
        }
    }

    pub(super) fn all_are_sound(&self) -> bool {
        self.members.iter().all(|member| member.life.corrupt_at.is_none())
    }

    pub(super) fn effects_are_decided(&self) -> bool {
        self.members.iter().all(|member| member.life.undecided.values().all(|&count| count == 0))
    }

    pub(super) fn is_settled(&self, game: &mut Match<Brawl>) -> bool {
        let hash = game.room().store().hash();
        let is_settled = |(index, Member { life, .. }): (usize, &Member)| {
            let store = game.client(index).store();
            let has_store =
                store.is_settled() && store.hash() == hash && life.commits_unanswered == 0;
            has_store && life.commands_landed == u64::from(life.commands)
        };
        self.all_are_sound() && self.members.iter().enumerate().all(is_settled)
    }

    pub(super) fn assert_complete(&self, game: &mut Match<Brawl>) {
        let state = game.client(0).confirmed_state().cloned().unwrap_or_default();
        for (index, Member { life, .. }) in self.members.iter().enumerate() {
            if life.commands > 0 {
                assert_eq!(
                    state.landed[index],
                    (life.number, life.commands),
                    "the commands of {index}"
                );
            }
            let largest = game.link(index).traffic().largest_datagram;
            assert!(largest <= self.settings.max_datagram(), "a datagram of {largest} bytes");
        }
    }
}

impl Life {
    fn hear(&mut self, index: usize, event: &Event<Brawl>) {
        match *event {
            Event::EffectPredicted { key, .. } => *self.undecided.entry(key).or_default() += 1,
            Event::EffectConfirmed { key, .. } | Event::EffectCancelled { key, .. } => {
                let count = self.undecided.entry(key).or_default();
                *count = count.checked_sub(1).expect("an effect is decided once");
            }
            Event::CommandLanded { id, .. } => {
                assert_eq!(id.0, self.commands_landed, "{index} is told of each command once");
                self.commands_landed += 1;
            }
            Event::Restored(frame) => {
                self.corrupt_at =
                    self.corrupt_at.filter(|&at| frame < at && self.last_frame < Some(at))
            }
            Event::Desync { frame, seat: None, .. } => {
                assert!(self.corrupt_at.is_some(), "{index} is blamed for frame {frame}");
            }
            Event::Disconnected(reason) => panic!("{index} is out: {reason}"),
            Event::MatchEnded { frame, .. } => panic!("{index} saw the match end at {frame}"),
            Event::Lost(count) => panic!("{index} lost {count} events"),
            _ => {}
        }
    }
}
