//! A server is killed at any moment, whatever has become of its members. Some then miss the grace.
//!
//! In the end all have the same frames. Only one who was late may have had any undone, and is told.

use std::collections::BTreeMap;

use fdsync_core::math::Rng;
use fdsync_core::{Event, FrameId, Pacing, Seat, Status, millis, secs};
use fdsync_lab::{Conditions, Direction, Match, ServerConfig};

use super::plan::one_of;
use crate::{Counter, Order, Pad};

/// What one client has confirmed and given, less what it was told is undone.
#[derive(Default)]
struct Witness {
    hashes: BTreeMap<FrameId, u64>,
    given: i64,
    /// The frame at which it was told that each command landed.
    landed: Vec<(i64, FrameId)>,
    undone: Vec<i64>,
    was_late: bool,
    read: (usize, usize),
}

impl Witness {
    fn read(&mut self, game: &Match<Counter>, index: usize) {
        let (events, hashes) = (game.events(index), game.hashes(index));
        self.hashes.extend(hashes[self.read.1..].iter().copied());
        for event in &events[self.read.0..] {
            match *event {
                Event::CommandLanded { id, frame, .. } => self.landed.push((id.0 as i64, frame)),
                Event::Undone(last) => {
                    assert!(self.was_late, "{index} was in time, and has frames undone");
                    self.hashes.split_off(&(last + 1));
                    self.undone.extend(self.landed.extract_if(.., |it| it.1 > last).map(|it| it.0));
                }
                Event::MatchLost | Event::Disconnected(_) | Event::Desync { .. } => {
                    panic!("{index} is told {event:?}")
                }
                _ => {}
            }
        }
        self.read = (events.len(), hashes.len());
    }
}

pub(super) fn come_late(seed: u64) {
    let rng = &mut Rng::new(seed ^ 0x1a7e);
    let (players, pacing) =
        (2 + rng.below(2) as usize, one_of(rng, [Pacing::Optimistic, Pacing::default()]));
    let settings = fdsync_core::RoomSettings::new(players as u8).with_spectators(0).with_rate(20);
    let settings = settings.with_pacing(pacing).with_input_budget(16).with_max_command(16);
    let mut game =
        Match::<Counter>::players_in(fdsync_lab::Heap, players as u8, Default::default())
            .with_capacity(fdsync_lab::Capacity::SMALL.with_datagrams(256))
            .with_seed(seed)
            .with_settings(|_| settings)
            .with_room_config(|it| it.with_max_snapshot(8_000))
            .with_client_config(|it| {
                it.with_room_limits(settings).with_max_snapshot(8_000).with_max_local_players(1)
            })
            .with_link(Conditions::new().with_rtt(millis(60)).with_loss_percent(5))
            .with_server(ServerConfig::new(), |_| {})
            .start();
    game.disk().set_sync_time(millis(one_of(rng, [0, 20])));
    let mut witnesses = Vec::from_iter((0..players).map(|_| Witness::default()));
    let mut cut_until = vec![game.now(); players];
    let play = |game: &mut Match<Counter>, witnesses: &mut [Witness], steps: u32, is_busy: bool| {
        let mut rng = Rng::new(game.now().as_micros());
        for _ in 0..steps {
            for (index, witness) in witnesses.iter_mut().enumerate().filter(|_| is_busy) {
                game.client(index).input(Pad { held: rng.range(0..4) as i8, ..Pad::default() });
                if rng.chance(1, 6)
                    && game.client(index).command(&Order::Add(witness.given)).is_ok()
                {
                    witness.given += 1;
                }
            }
            // Frames that are undone must be read before the event that says so.
            let end = game.now() + millis(50);
            game.run_until(end - game.now(), |game| {
                witnesses.iter_mut().enumerate().for_each(|(index, it)| it.read(game, index));
                false
            });
        }
    };
    for _ in 0..4 {
        play(&mut game, &mut witnesses, 5 + rng.below(40), true);
        let behind = rng.below(players as u32) as usize;
        game.link(behind).cut_one_way_for(Direction::Down, millis(500));
        play(&mut game, &mut witnesses, rng.below(10), true);
        game.crash_server();
        for index in 0..players {
            if rng.chance(1, 4) {
                let span = millis(one_of(rng, [1_800, 2_600, 4_000]));
                cut_until[index] = cut_until[index].max(game.now() + span);
                let left = cut_until[index] - game.now();
                game.link(index).cut_for(left);
            }
            witnesses[index].was_late |= cut_until[index] > game.now();
        }
    }
    play(&mut game, &mut witnesses, (secs(9).as_millis() / 50) as u32, false);

    let mut agreed = BTreeMap::new();
    for (index, witness) in witnesses.iter().enumerate() {
        assert_eq!(game.peek(index).status(), Status::Playing, "{index}");
        for (&frame, &hash) in &witness.hashes {
            assert_eq!(*agreed.entry(frame).or_insert(hash), hash, "{index} differs at {frame}");
        }
        let state = game.peek(index).confirmed_state().expect("it plays");
        let own = state.additions.iter().filter(|it| it.1 == Seat(index as u8)).map(|it| it.2);
        let (own, told) =
            (Vec::from_iter(own), Vec::from_iter(witness.landed.iter().map(|it| it.0)));
        assert!(own.is_sorted_by(|a, b| a < b), "{index} has a command twice: {own:?}");
        assert!(
            told.iter().all(|it| own.contains(it)),
            "{index} was told {told:?}, and has {own:?}"
        );
        assert_eq!(told.len() + witness.undone.len(), witness.given as usize, "{index}");
    }
}
