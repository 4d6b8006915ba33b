//! One seed picks the settings and a run of faults. Then the faults stop, and all must be well.

use fdsync_core::math::Rng;

use crate::prelude::*;

fn any_link(rng: &mut Rng) -> Conditions {
    rtt(rng.below(250).into())
        .with_jitter(millis(rng.below(80).into()))
        .with_loss_percent(rng.below(25) as u8)
        .with_burst(1 + rng.below(3) as u16)
        .with_duplicate_percent(rng.below(10) as u8)
}

fn any_table(seed: u64, rng: &mut Rng) -> Table {
    let pacings =
        [Pacing::default(), Pacing::Optimistic, Pacing::Hybrid { grace_ms: 40, timeout_ms: 300 }];
    let settings = RoomSettings::new(2 + rng.below(4) as u8)
        .with_rate(*rng.pick(&[10, 20, 30, 60, 120]).unwrap())
        .with_pacing(*rng.pick(&pacings).unwrap())
        .with_max_datagram(*rng.pick(&[200, 1_200]).unwrap())
        .with_input_budget(*rng.pick(&[16, 256]).unwrap());
    let mut builder = Table::players(settings.seats()).seed(seed).settings(|_| settings);
    for index in 0..settings.seats().into() {
        let config = ClientConfig::new()
            .with_room_limits(settings)
            .with_max_snapshot(50_000)
            .with_connect_timeout(secs(60))
            .with_prediction_window(*rng.pick(&[0, 2, 8, 16]).unwrap())
            .with_rollback_ring(*rng.pick(&[1, 4, 32]).unwrap())
            .with_buffered_frames(*rng.pick(&[48, 128]).unwrap())
            .with_input_delay(InputDelay::Fixed(rng.below(5) as u8));
        builder = builder.client(index, |guest| guest.config(|_| config).link(any_link(rng)));
    }
    builder.start()
}

/// The first player is never restarted, so that someone always has the state.
fn inflict(game: &mut Table, rng: &mut Rng) {
    let index = rng.below(game.room().settings().seats().into()) as usize;
    let span = millis(*rng.pick(&[50, 400, 1_500, 7_000, 15_000]).unwrap());
    match rng.below(10) {
        0 => game.link(index).cut_for(span),
        1 => game
            .link(index)
            .cut_one_way_for(*rng.pick(&[Direction::Up, Direction::Down]).unwrap(), span),
        2 => game.link(index).set(any_link(rng)),
        3 => game.link(index).change_address(),
        4 => game.device(index).freeze_for(span),
        5 => game.device(index).suspend_for(span),
        6 => game.device(index).jump_clock(span),
        7 => game.device(index).set_drift_ppm(rng.range(-10_000..10_000)),
        8 => game.client(index).set_paused(rng.chance(1, 3)),
        _ => game.device(index.max(1)).restart(),
    }
}

#[test]
fn after_any_faults_everyone_agrees_and_each_command_has_landed_once() {
    for_seeds(12, |seed| {
        let mut rng = Rng::new(seed);
        let mut game = any_table(seed, &mut rng);
        let players = game.clients();
        game.add_spectator();
        assert!(reaches(&mut game, players, Status::Playing, secs(10)));
        all_fidget(&mut game);
        for amount in 0..30 {
            game.client(0).command(&Order::Add(amount)).unwrap();
            game.client(0).command(&Order::Load(vec![1; 20])).unwrap();
            inflict(&mut game, &mut rng);
            game.run_for(millis(rng.below(1_500).into()));
        }

        (0..=players).for_each(|index| game.link(index).set(rtt(30)));
        game.run_for(secs(22));
        game.client(0).set_paused(false);
        game.run_for(secs(15));
        (0..players)
            .for_each(|index| game.device(index).script(|cue| cue.client.input(holding(1))));
        game.run_for(secs(3));
        let (before, rate) =
            (game.agreed_state().clone(), i32::from(game.room().settings().rate()));
        game.run_for(secs(2));
        let after = game.agreed_state().clone();
        let clients: Vec<_> = (0..=players)
            .map(|index| (game.client(index).status(), game.client(index).frame().0))
            .collect();
        let story = format!("seed {seed}: {clients:?} in {:?}", game.room().stats());
        assert!(clients.iter().all(|client| client.0 == Status::Playing), "{story}");
        assert!(after.additions.iter().map(|addition| addition.2).eq(0..30), "{story}");
        assert_eq!(after.cargo.len(), 600);
        for index in 0..=players {
            assert_eq!(game.client(index).stats().desyncs, 0, "{story}");
            assert!(
                index == players || after.positions[index] - before.positions[index] > rate * 3 / 2,
                "{story}"
            );
        }
    });
}
