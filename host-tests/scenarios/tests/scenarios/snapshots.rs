//! States that cannot travel, and donors that cannot be trusted.

use std::collections::HashMap;

use fdsync_scenarios::tamper;
use serde::{Deserialize, Serialize};

use super::handshake::assert_turned_away;
use super::prelude::*;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Bag<const FROM: u32>(HashMap<u32, u32>);

impl<const FROM: u32> Game for Bag<FROM> {
    type Input = ();
    const NAME: &'static str = "bag 1";

    fn step(&mut self, frame: &mut Frame<Self>) {
        if frame.id().0 == FROM {
            self.0.extend((0..30).map(|key| (key, key)));
        }
    }
}

fn statuses<S: Simulation<Assets: Clone + Default>>(players: u8) -> (Vec<Status>, u32) {
    let mut game = Match::<S>::players(players).with_link(rtt(60)).start();
    game.run_for(secs(20));
    let clients = (0..players.into()).map(|index| game.peek(index));
    let restores = clients.clone().map(|client| client.stats().restores).max().unwrap();
    (clients.map(|client| client.status()).collect(), restores)
}

#[test]
fn a_hash_map_in_the_state_is_one_error_that_names_it() {
    let named = Status::Disconnected(Disconnect::StateNotDeterministic);
    assert!(Disconnect::StateNotDeterministic.to_string().contains("HashMap"));
    for (statuses, restores) in [statuses::<Bag<1>>(2), statuses::<Bag<300>>(4)] {
        assert_eq!(statuses.iter().filter(|&&it| it == named).count(), statuses.len() - 1);
        assert_eq!(restores, 1);
    }
}

/// Its state encodes the same every time, but its step does not do the same twice.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Dice(u32);

impl Game for Dice {
    type Input = ();
    const NAME: &'static str = "dice 1";

    fn step(&mut self, frame: &mut Frame<Self>) {
        let faces = HashMap::<u32, ()>::from_iter((0..8).map(|face| (face, ())));
        self.0 ^= faces.keys().fold(0, |all, face| all * 8 + face) * u32::from(frame.id().0 > 99);
    }
}

#[test]
fn a_step_that_follows_the_order_of_a_hash_map_is_not_healed_for_ever() {
    let (statuses, restores) = statuses::<Dice>(2);
    assert_eq!(statuses, [Status::Playing, Status::Disconnected(Disconnect::KeepsDiverging)]);
    assert!(restores <= 4 && Disconnect::KeepsDiverging.to_string().contains("HashMap"));
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Unreadable {
    Number(u32),
}

impl Default for Unreadable {
    fn default() -> Self {
        Self::Number(1)
    }
}

impl Game for Unreadable {
    type Input = ();
    const NAME: &'static str = "unreadable 1";

    fn step(&mut self, _: &mut Frame<Self>) {}
}

#[test]
fn a_state_that_nobody_could_read_is_refused_as_the_match_starts() {
    let mut game = Match::<Unreadable>::players(1).lobby();
    game.client(0).ready(&()).unwrap();
    game.run_for(secs(1));
    assert_eq!(game.peek(0).status(), Status::Disconnected(Disconnect::StateNotSerializable));
}

/// Has client 0, the nearest, report and offer digests that are not those of the agreed state, as
/// one must who has forged a snapshot with the agreed hash. Returns the bytes that each client sent
/// while a spectator joined, and whether it did.
fn join_beside_a_forger(players: u8) -> (Vec<u64>, bool) {
    let mut game = Table::players(players).with_clients(0).with_link(rtt(60)).lobby();
    game.add(|guest| guest.with_link(rtt(2)));
    let forged = tamper(&mut game, 0, Direction::Up, |body| {
        // The notice, its epoch or transfer, and for an offer that there is one; then a frame.
        let at = body.windows(2).skip(5).take(8).position(|it| it == [1, 2] || it == [1, 5])? + 5;
        let frame = at + 3 + usize::from(body[at + 1] == 5);
        let hash = frame + body.get(frame..)?.iter().position(|byte| byte & 0x80 == 0)? + 1;
        (body[at - 2] == 0).then_some(())?;
        body.get_mut(hash + 8).map(|digest| *digest ^= 1)
    });
    let run = |game: &mut Table, ms| {
        for _ in 0..ms {
            game.run_for(millis(1));
            forged.take().iter().for_each(|bytes| game.link(0).inject(Direction::Up, bytes));
        }
    };
    run(&mut game, 50);
    (1..players).for_each(|_| _ = game.add_player());
    run(&mut game, 2_000);
    game.client(1).command(&Order::Grow(60_000)).unwrap();
    run(&mut game, 11_000);
    let sent = |game: &mut Table, index| game.link(index).traffic().wire_bytes_sent;
    let before = Vec::from_iter((0..players.into()).map(|index| sent(&mut game, index)));
    let spectator = game.add_spectator();
    run(&mut game, 2_000);
    let since = before.iter().enumerate().map(|(index, before)| sent(&mut game, index) - before);
    (since.collect(), game.peek(spectator).stats().restores > 0)
}

#[test]
fn a_snapshot_is_taken_only_if_most_players_vouch_for_its_digest() {
    let (sent, has_joined) = join_beside_a_forger(3);
    assert!(has_joined && sent[0] < 40_000 && sent[1].max(sent[2]) > 60_000, "{sent:?}");
    assert!(!join_beside_a_forger(2).1, "one word against another");
}

#[test]
fn a_state_that_nearly_fills_its_limit_is_still_compressed() {
    let config = |it: ClientConfig| it.with_max_snapshot(16_000).with_snapshot_compression(true);
    let mut game = Table::players(2).with_client_config(config).with_link(rtt(60)).start();
    game.client(0).command(&Order::Load(vec![0; 15_800])).unwrap();
    game.run_for(secs(11));
    game.device(1).restart();
    let mut in_transit = 0;
    game.run_until(secs(1), |game| {
        in_transit = game.peek(1).catch_up().map_or(in_transit, |it| it.bytes_total);
        game.peek(1).status() == Status::Playing
    });
    assert!((1..1_000).contains(&in_transit), "{in_transit} bytes");
}

#[test]
fn the_only_donor_may_be_slow() {
    let mut game = Table::players(2).with_link(rtt(60)).start();
    game.client(0).command(&Order::Grow(20_000)).unwrap();
    game.run_for(secs(11));
    game.link(0).set(rtt(60).with_kbps_one_way(Direction::Up, 80));
    game.device(1).restart();
    assert!(reaches(&mut game, 1, Status::Playing, secs(10)));
}

#[test]
fn a_link_on_which_no_snapshot_arrives_in_time_ends_in_an_error_that_says_so() {
    let room = |room: RoomConfig| room.with_history(128).with_max_growth(0);
    let mut game = Table::players(2).with_room_config(room).start();
    game.client(0).command(&Order::Grow(200_000)).unwrap();
    game.run_for(secs(3));
    game.link(1).set(rtt(60).with_kbps(200));
    game.device(1).restart();
    assert_turned_away(&mut game, 1, Disconnect::TooSlowToCatchUp, secs(120));
}
