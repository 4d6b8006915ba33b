use fdsync_core::{FrameId, RoomSettings, Status, millis, secs};
use fdsync_lab::{Conditions, Match};
use tumble::rapier2d::prelude::Vector;
use tumble::{PEBBLES, SEATS, Tumble, bot, pit};

const LINK: Conditions =
    Conditions::new().with_rtt(millis(100)).with_jitter(millis(20)).with_loss_percent(5);

fn seat_a_bot(game: &mut Match<Tumble>, index: usize) {
    game.device(index).script(|cue| {
        if let (Some(state), Some(seat)) = (cue.client.state(), cue.client.seat()) {
            cue.client.input(bot(state, seat));
        }
    });
}

fn bots(players: u8, settings: RoomSettings) -> Match<Tumble> {
    let builder = Match::<Tumble>::players(players).with_settings(|_| settings);
    let mut game = builder.with_link(LINK).start();
    (0..players.into()).for_each(|index| seat_a_bot(&mut game, index));
    game
}

#[test]
fn four_players_agree_on_a_full_pit_whether_they_roll_back_or_wait() {
    let mut game = Match::<Tumble>::players(SEATS)
        .with_link(LINK)
        .with_guest(3, |guest| guest.with_client_config(|it| it.with_prediction_window(0)))
        .start();
    (0..4).for_each(|index| seat_a_bot(&mut game, index));
    game.run_for(secs(5));

    let state = game.agreed_state();
    assert!(state.pebbles.len() > PEBBLES - 50);
    assert!(state.players.iter().map(|player| player.unwrap().score).sum::<u32>() > 10);
    let mut places = state.physics.bodies.iter().map(|(_, body)| body.translation());
    assert!(places.all(|at| at.x.abs() < pit::WIDTH / 2.0 && (0.0..pit::HEIGHT).contains(&at.y)));
    assert!(game.peek(0).stats().rollbacks > 10);
    assert_eq!(game.peek(3).stats().rollbacks, 0);
}

#[test]
fn a_newcomer_gets_the_whole_world_over_a_slow_link_and_a_leaver_takes_their_ball() {
    let mut game = bots(1, RoomSettings::new(SEATS).with_late_join(1));
    game.run_for(secs(4));
    let newcomer = game.add(|guest| guest.with_link(LINK.with_kbps(5_000)));
    game.run_until(secs(10), |game| game.peek(newcomer).status() == Status::Playing);
    game.run_for(secs(1));

    let ball = game.agreed_state().players[1].expect("the newcomer plays").body;
    assert!(game.hashes(newcomer)[0].0 > FrameId(200), "it did not start from a snapshot");
    assert!(game.agreement().compared > 60);

    game.client(newcomer).leave();
    game.run_for(secs(1));
    assert!(game.agreed_state().physics.bodies.get(ball).is_none());
}

#[test]
fn a_world_that_is_off_by_one_nudge_is_healed() {
    let mut game = bots(3, RoomSettings::new(3));
    game.client(2).rehearse_desync(FrameId(105), |state| {
        state.physics.bodies[state.pebbles[0]].apply_impulse(Vector::X * 0.001, true);
    });
    game.run_for(secs(6));

    let desyncs = [0, 1, 2].map(|index| game.peek(index).stats().desyncs);
    assert_eq!(desyncs[2], 1, "{desyncs:?}");
    // A large state is hashed only at checkpoints.
    assert_eq!(game.agreement().first_disagreement.unwrap().frame, FrameId(120));
    assert_eq!(game.peek(2).status(), Status::Playing);
    let newest = game.hashes(2).iter().rev().take(60).next_back().unwrap();
    assert!(newest.0 > FrameId(240) && game.hashes(0).contains(newest));
}
