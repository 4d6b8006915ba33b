//! Movement, rounds, joins and leaves.

use fdsync_core::math::{Fixed, Rng, Vec2, fixed};
use fdsync_core::{Input, Seat, Seats};

use super::Table;
use crate::arena::ball::{Ball, COOLDOWN, RADIUS, WALL};
use crate::arena::rules::Phase;
use crate::arena::{Controls, Direction, Effect, RATE, settings};

const RIGHT: Controls = Controls { direction: Direction::Right, dash: false };
const DASH_RIGHT: Controls = Controls { dash: true, ..RIGHT };

#[test]
fn a_tap_survives_merging_and_is_never_predicted() {
    let mut controls = DASH_RIGHT;
    controls.merge(Controls { direction: Direction::Up, dash: false });
    assert_eq!(controls, Controls { direction: Direction::Up, dash: true });
    assert_eq!(DASH_RIGHT.predict(), RIGHT);
}

#[test]
fn keys_steer_the_way_they_point() {
    for keys in 0..16 {
        let [left, right, up, down] = [1, 2, 4, 8].map(|key| keys & key != 0);
        let Vec2 { x, y } = Direction::from_keys(left, right, up, down).vector();
        let expected = (i32::from(right) - i32::from(left), i32::from(down) - i32::from(up));
        assert_eq!((x.round_to_int(), y.round_to_int()), expected);
    }
}

#[test]
fn a_dash_knocks_an_opponent_further_than_a_push() {
    let distance_knocked = |opening: Controls| {
        let mut table = Table::fighting(2, 1);
        for ((_, ball), x) in table.arena.balls_mut().zip([-50, -20]) {
            *ball = Ball::at(Vec2::new(Fixed::from_int(x), fixed!(30)));
        }
        for frame in 0..30 {
            let attack = if frame == 0 { opening } else { RIGHT };
            table.step(|seat| if seat == Seat(0) { attack } else { Controls::default() });
        }
        assert!(table.effects.iter().any(|effect| matches!(effect, Effect::Bump { .. })));
        table.arena.position(Seat(1)).unwrap().x + fixed!(20)
    };
    assert!(distance_knocked(DASH_RIGHT) > fixed!(50));
    assert!(distance_knocked(RIGHT) < fixed!(25));
}

#[test]
fn a_dash_must_recharge() {
    let mut ball = Ball::at(Vec2::ZERO);
    let dashes: Vec<u8> = (0..200).filter(|_| ball.roll(DASH_RIGHT)).collect();
    assert_eq!(dashes, [0, COOLDOWN, 2 * COOLDOWN]);
}

#[test]
fn balls_on_the_same_spot_part() {
    let [mut first, mut second] = [Ball::at(Vec2::ZERO); 2];
    first.collide(&mut second);
    assert_eq!(first.position.distance(second.position), RADIUS * 2);
}

#[test]
fn balls_stay_inside_whatever_is_pressed() {
    let (mut table, mut rng) = (Table::new(8, 2), Rng::new(2));
    let (mut held, mut furthest) = ([Direction::Neutral; 8], Fixed::ZERO);
    for _ in 0..20_000 {
        if rng.chance(1, 6) {
            held[rng.below(8) as usize] = *rng.pick(&Direction::COMPASS).unwrap();
        }
        table.step(|seat| Controls { direction: held[seat.index()], dash: rng.chance(1, 9) });
        for (_, Ball { position, .. }) in table.arena.balls() {
            furthest = furthest.max(position.x.abs()).max(position.y.abs());
        }
    }
    assert_eq!(furthest, WALL - RADIUS);
}

#[test]
fn nobody_starts_in_danger_and_idle_rounds_end_within_twenty_seconds() {
    for (players, seed) in (1..=8).flat_map(|players| (0..4).map(move |seed| (players, seed))) {
        let mut table = Table::fighting(players, seed);
        (0..8 * RATE).for_each(|_| table.step_idle());
        assert_eq!(table.arena.balls().count(), usize::from(players));
        assert_eq!(table.effects, []);
        (0..12 * RATE).for_each(|_| table.step_idle());
        assert_eq!(table.arena.round(), 2);
    }
}

#[test]
fn each_round_gives_its_last_ball_one_point() {
    let (mut table, mut wins) = (Table::new(4, 3), [0; 4]);
    while table.arena.round() <= 10 {
        let was_fighting = table.is_fighting();
        table.step_bots();
        if was_fighting && !table.is_fighting() {
            assert!(table.arena.balls().count() <= 1);
            table.arena.balls().for_each(|(seat, _)| wins[seat.index()] += 1);
        }
    }
    assert_eq!([0, 1, 2, 3].map(|seat| table.arena.score(Seat(seat))), wins);
    let told = table.effects.iter().filter(|effect| matches!(effect, Effect::RoundWon { .. }));
    assert_eq!(told.count() as u16, wins.iter().sum::<u16>());
    assert!(wins.iter().sum::<u16>() >= 8);
}

#[test]
fn the_last_two_out_in_one_frame_score_nothing() {
    let mut table = Table::fighting(2, 4);
    let saws = table.arena.hazards.saws();
    table.arena.balls_mut().zip(saws).for_each(|((_, ball), saw)| ball.position = saw);
    table.step_idle();
    assert!(matches!(table.arena.phase, Phase::Result { winner: None, .. }));
    assert_eq!([0, 1].map(|seat| table.arena.score(Seat(seat))), [0, 0]);
}

#[test]
fn a_newcomer_waits_for_the_next_round() {
    let mut table = Table::fighting(2, 5);
    table.arena.join(Seat(5));
    while table.arena.round() == 1 {
        assert_eq!(table.arena.position(Seat(5)), None);
        table.step_bots();
    }
    assert!(table.arena.position(Seat(5)).is_some());
}

#[test]
fn a_newcomer_to_a_lone_player_plays_at_once() {
    let mut table = Table::fighting(1, 6);
    table.arena.join(Seat(1));
    assert!(matches!(table.arena.phase, Phase::Countdown { .. }));
    assert_eq!(table.arena.balls().count(), 2);
}

#[test]
fn leaving_forfeits_the_round_but_keeps_the_score() {
    let mut table = Table::fighting(2, 7);
    table.arena.leave(Seat(0));
    table.step_idle();
    table.arena.leave(Seat(1));
    (0..10 * RATE).for_each(|_| table.step_idle());
    assert_eq!((table.arena.seats(), table.arena.round()), (Seats::NONE, 2));
    table.arena.join(Seat(1));
    assert_eq!(table.arena.score(Seat(1)), 1);
}

#[test]
fn seats_past_the_eighth_are_ignored() {
    let mut table = Table::new(32, 8);
    table.arena.join(Seat(9));
    table.arena.leave(Seat(255));
    assert_eq!(table.arena, Table::new(8, 8).arena);
}

#[test]
fn the_state_and_the_controls_fit_a_small_device() {
    let (mut table, mut buffer) = (Table::new(4, 9), [0; 200]);
    for _ in 0..60 * RATE {
        table.step_bots();
        let bytes = postcard::to_slice(&table.arena, &mut buffer).unwrap();
        assert_eq!(postcard::from_bytes(bytes).as_ref(), Ok(&table.arena));
    }
    assert_eq!(postcard::to_slice(&DASH_RIGHT, &mut buffer).unwrap().len(), 2);
    assert!((1..=8).all(|players| settings(players).check().is_ok()));
}
