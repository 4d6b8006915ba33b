//! States of megabytes, with default settings.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use fdsync_core::math::Rng;
use serde::{Deserialize, Serialize, Serializer};

use super::prelude::*;

thread_local! {
    static CLONES: Cell<u32> = const { Cell::new(0) };
    static SERIALIZATIONS: Cell<u32> = const { Cell::new(0) };
}

/// Counts what is done to the state that it is a part of.
#[derive(Default, Deserialize)]
struct Meter;

impl Clone for Meter {
    fn clone(&self) -> Self {
        CLONES.set(CLONES.get() + 1);
        Self
    }
}

impl Serialize for Meter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SERIALIZATIONS.set(SERIALIZATIONS.get() + 1);
        serializer.serialize_unit_struct("Meter")
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    first: usize,
    growth: usize,
    has_checksum: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Pile {
    sum: u64,
    meter: Meter,
    /// It does not compress.
    noise: String,
}

fn noise(rng: &mut Rng, len: usize) -> String {
    let bytes = (0..len.div_ceil(4)).flat_map(|_| (rng.next_u32() & 0x7f7f_7f7f).to_le_bytes());
    String::from_utf8(bytes.collect()).unwrap()
}

impl Simulation for Pile {
    type Input = u8;
    type Command = ();
    type Effect = ();
    type Assets = Size;
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "pile 3";

    fn start(_: &Setup<Self>, size: &Size) -> Self {
        Self { noise: noise(&mut Rng::new(1), size.first), ..Self::default() }
    }

    fn step(&mut self, frame: &mut Frame<Self>, size: &Size) {
        let pushed: u64 = frame.inputs().map(|(_, &input)| u64::from(input)).sum();
        self.sum = self.sum.wrapping_mul(31).wrapping_add(pushed);
        self.noise += &noise(frame.rng(), size.growth);
    }

    fn checksum(&self, size: &Size) -> Option<u64> {
        size.has_checksum.then_some(self.sum)
    }
}

fn of(bytes: usize) -> Size {
    Size { first: bytes, ..Size::default() }
}

fn builder(players: u8, size: Size, window: u8) -> fdsync_lab::MatchBuilder<Pile, Heap> {
    Match::<Pile>::players(players)
        .with_assets(size)
        .with_link(rtt(100).with_jitter(millis(20)).with_loss_percent(2))
        .with_client_config(move |config| config.with_prediction_window(window))
}

fn play(builder: fdsync_lab::MatchBuilder<Pile, Heap>) -> Match<Pile> {
    let mut game = builder.start();
    for index in 0..game.clients() {
        let mut calls = 0_u32;
        game.device(index).script(move |cue| {
            calls += 1;
            cue.client.input((calls / 5) as u8);
        });
    }
    game
}

fn confirmed(game: &Match<Pile>, index: usize) -> u32 {
    game.peek(index).confirmed_frame().0
}

fn assert_all_agree(game: &mut Match<Pile>) {
    game.client(0).set_paused(true);
    game.run_for(secs(2));
    let sum = game.peek(0).confirmed_state().unwrap().sum;
    for index in 0..game.clients() {
        assert_eq!(game.peek(index).confirmed_state().map(|it| it.sum), Some(sum), "{index}");
    }
}

/// Clones and serializations for each frame of a client.
fn costs(size: Size, window: u8) -> (f64, f64) {
    let mut game = play(builder(2, size, window));
    game.run_for(secs(1));
    let (first, _, _) = (confirmed(&game, 0), CLONES.take(), SERIALIZATIONS.take());
    game.run_for(secs(5));
    let frames = f64::from(2 * (confirmed(&game, 0) - first));
    (f64::from(CLONES.take()) / frames, f64::from(SERIALIZATIONS.take()) / frames)
}

#[test]
fn lockstep_neither_clones_a_large_state_nor_serializes_it_between_checkpoints() {
    let (clones, serializations) = costs(of(300_000), 0);
    assert!(clones == 0.0 && (0.01..0.1).contains(&serializations), "{clones} {serializations}");
    assert!(costs(of(200_000), 0).1 >= 1.0, "a small one is hashed on every frame");
    assert!(costs(Size { has_checksum: true, ..of(200_000) }, 0).1 < 0.1);
}

#[test]
fn rollback_saves_every_other_frame_of_a_large_state_unless_a_checksum_needs_all() {
    let (clones, serializations) = costs(of(300_000), 8);
    assert!((0.5..1.3).contains(&clones) && serializations < 0.1, "{clones} {serializations}");
    let of_all = costs(Size { has_checksum: true, ..of(300_000) }, 8).0;
    assert!((1.6 * clones..2.5).contains(&of_all), "{clones} {of_all}");
}

#[test]
fn the_confirmed_state_is_that_of_the_confirmed_frame_though_few_are_saved() {
    // An odd interval has checkpoints on odd frames, and a short ring loses saved states.
    for (interval, ring, has_checksum) in
        [(20, 9, false), (15, 9, false), (11, 2, false), (20, 9, true)]
    {
        let builder = builder(3, Size { has_checksum, ..of(300_000) }, 8)
            .with_settings(|it| it.with_checkpoint_interval(interval))
            .with_guest(0, |it| it.with_client_config(|it| it.with_prediction_window(0)))
            .with_guest(1, |it| it.with_client_config(|it| it.with_rollback_ring(ring)));
        let mut game = play(builder);
        game.device(2).set_render_rate(144);
        let mut sums = BTreeMap::new();
        for turn in 0..1_000 {
            game.run_for(millis(5));
            if turn == 500 {
                game.link(1).cut_for(millis(400));
            }
            for index in 0..3 {
                let sum = game.peek(index).confirmed_state().unwrap().sum;
                assert_eq!(*sums.entry(confirmed(&game, index)).or_insert(sum), sum);
            }
        }
        assert!(sums.len() > 240 && game.peek(2).stats().rollbacks > 20);
        assert_all_agree(&mut game);
        assert_eq!(game.hash_agreement(), 1.0);
    }
}

#[test]
fn a_state_that_grows_past_its_first_buffers_plays_on_and_can_be_joined() {
    let mut game = play(builder(2, Size { growth: 4_000, ..of(200_000) }, 8));
    game.run_for(secs(5));
    let spectator = game.add_spectator();
    game.run_for(secs(7));
    assert_all_agree(&mut game);
    assert!(game.peek(spectator).confirmed_state().unwrap().noise.len() > 2 << 20);
    assert_eq!(game.peek(0).stats().restores + game.peek(1).stats().restores, 0);
}

#[test]
fn a_state_past_the_limit_that_a_client_has_set_ends_with_that_cause() {
    let builder = builder(1, Size { growth: 10_000, ..of(100_000) }, 8);
    let mut game = play(builder.with_client_config(|config| config.with_max_snapshot(400_000)));
    game.run_for(secs(2));
    assert_eq!(game.peek(0).status(), Status::Disconnected(Disconnect::StateTooLarge));
}

#[test]
fn sixteen_megabytes_are_joined_over_a_slow_link_while_the_others_play_on() {
    let builder = builder(2, of(16 << 20), 0).with_settings(|it| it.with_checkpoint_interval(24));
    let mut game = play(builder.with_client_config(|it| it.with_input_delay(InputDelay::Fixed(8))));
    game.run_for(secs(3));
    let (first, began) = (confirmed(&game, 0), game.now());
    let spectator = game.add_spectator();
    game.link(spectator).set(rtt(100).with_kbps(5_000));
    while game.peek(spectator).status() != Status::Playing {
        assert!(game.now() < began + secs(45), "{:?}", game.peek(spectator).status());
        game.run_for(millis(500));
    }
    let due = (game.now() - began).as_millis() * 60 / 1_000;
    assert!(u64::from(confirmed(&game, 0) - first) > due * 95 / 100);
    assert_all_agree(&mut game);
    assert_eq!(game.peek(spectator).stats().restores, 1);
}

#[test]
fn lost_pieces_slow_a_long_transfer_little() {
    let millis_at = |loss| {
        let link = rtt(100).with_jitter(millis(20)).with_loss_percent(loss).with_kbps(5_000);
        let join = |seed| {
            let mut game = play(builder(1, of(1_500_000), 0).with_link(link).with_seed(seed));
            game.run_for(secs(2));
            let (began, spectator) = (game.now(), game.add_spectator());
            assert!(game.run_until(secs(20), |game| game.peek(spectator).state().is_some()));
            (game.now() - began).as_millis()
        };
        (0..4).map(join).sum::<u64>()
    };
    let (clean, lossy) = (millis_at(0), millis_at(5));
    assert!(lossy < clean * 13 / 10, "{clean} {lossy}");
}

#[test]
fn a_transfer_that_outlasts_the_longest_history_ends_with_that_cause() {
    let builder = builder(1, of(900_000), 0).with_room_config(|it| it.with_max_growth(1_500_000));
    let mut game = play(builder);
    game.run_for(secs(3));
    let spectator = game.add_spectator();
    game.link(spectator).set(rtt(100).with_kbps(150));
    game.run_for(secs(40));
    assert_eq!(game.peek(spectator).status(), Status::Disconnected(Disconnect::TooSlowToCatchUp));
    assert_eq!(game.peek(0).status(), Status::Playing);
}

#[test]
fn a_desync_between_checkpoints_is_found_healed_and_reported() {
    for has_checksum in [false, true] {
        let mut game = play(builder(3, Size { has_checksum, ..of(2 << 20) }, 0));
        game.client(2).rehearse_desync(FrameId(67), |pile| pile.sum ^= 1);
        game.run_for(secs(12));
        assert_all_agree(&mut game);
        assert_eq!([0, 1, 2].map(|index| game.peek(index).stats().restores), [0, 0, 1]);
        let found = if has_checksum { 67 } else { 80 };
        assert_eq!(game.client(2).poll_desync_report().unwrap().first_frame(), FrameId(found));
    }
}

#[test]
fn a_replay_names_its_game_spaces_its_snapshots_by_size_and_verifies() {
    let mut game = builder(1, of(400_000), 8).lobby();
    let tape = Rc::<RefCell<(Recorder, Vec<u8>)>>::default();
    let shared = tape.clone();
    game.device(0).script(move |cue| {
        let (recorder, bytes) = &mut *shared.borrow_mut();
        cue.client.record(recorder, |more| bytes.extend(more));
    });
    game.start_match();
    game.run_for(secs(20));
    let bytes = tape.take().1;
    let reader = ReplayReader::open(&mut Heap, &bytes[..], 1 << 20).unwrap();
    assert_eq!(reader.game_name(), Some("pile 3"));
    let mut replay = Replay::<Pile, _, _>::new(&mut Heap, reader, of(400_000)).unwrap();
    assert_eq!(replay.info().snapshots, 1);
    let mut hashes = Vec::new();
    while replay.step(|_, _| {}).unwrap() {
        hashes.extend(replay.frame().map(|frame| (frame.id(), frame.hash())));
    }
    assert!(hashes.len() > 1_100 && game.hashes(0).starts_with(&hashes));
    replay.seek(FrameId(1_000)).unwrap();
    assert!(replay.step(|_, _| {}).unwrap());
    assert!(hashes.contains(&replay.frame().map(|frame| (frame.id(), frame.hash())).unwrap()));
}

#[test]
fn a_delayed_spectator_finishes_a_slow_transfer_at_the_first_try() {
    let builder =
        builder(1, of(400_000), 0).with_room_config(|it| it.with_spectator_delay_secs(20));
    let mut game = play(builder);
    game.run_for(secs(35));
    let spectator = game.add_spectator();
    game.link(spectator).set(rtt(100).with_kbps(300));
    game.run_for(secs(55));
    assert_eq!(
        (game.peek(spectator).status(), game.peek(spectator).stats().restores),
        (Status::Playing, 1)
    );
}

#[test]
fn a_late_join_fills_a_slow_link_with_few_repeats_and_hardly_holds_the_others_up() {
    let link = rtt(100).with_jitter(millis(20)).with_loss_percent(5).with_kbps(5_000);
    for seed in 0..3 {
        let builder = builder(4, of(1_200_000), 8).with_settings(|it| it.with_late_join(3));
        let mut game = play(builder.with_clients(3).with_link(link).with_seed(seed));
        game.run_for(secs(3));
        let (stalled, newcomer) = (game.peek(0).stats().stalled_ticks, game.add_player());
        // The noise deflates to 1.06 MB, which take 1.9 s at the link's rate.
        assert!(game.run_until(millis(3_400), |game| game.peek(newcomer).state().is_some()));
        assert!(game.peek(newcomer).stats().bytes_received < 1_190_000);
        assert!(game.peek(0).stats().stalled_ticks - stalled < 35);
    }
}
