//! How bots play.

use fdsync_core::{Input, Seat};

use super::Table;
use crate::arena::{Controls, RATE};

#[test]
fn a_bot_changes_its_controls_a_few_times_a_second() {
    let (mut table, mut held) = (Table::new(4, 1), Controls::default());
    let (mut frames, mut changes) = (0, 0);
    while frames < 60 * RATE {
        let is_playing = table.is_fighting() && table.arena.position(Seat(0)).is_some();
        let [controls, ..] = table.step_bots();
        frames += u16::from(is_playing);
        changes += u16::from(is_playing && controls != held.predict());
        held = controls;
    }
    assert!((2..=6).contains(&(changes / 60)), "{changes} changes in a minute");
}

#[test]
fn a_bot_plays_the_same_however_often_it_is_asked() {
    let (mut once, mut thrice) = (Table::new(2, 2), Table::new(2, 2));
    for _ in 0..20 * RATE {
        once.step_bots();
        let (arena, mut bots) = (thrice.arena.clone(), thrice.bots.clone());
        thrice.step(|seat| {
            let mut controls = Controls::default();
            (0..3).for_each(|_| controls.merge(bots[seat.index()].play(&arena, seat)));
            controls
        });
        thrice.bots = bots;
    }
    assert_eq!(once.arena, thrice.arena);
}

#[test]
fn a_bot_beats_a_player_who_does_nothing() {
    let mut table = Table::new(2, 3);
    let mut bot = table.bots[0].clone();
    while table.arena.round() <= 20 {
        let controls = bot.play(&table.arena, Seat(0));
        table.step(|seat| if seat == Seat(0) { controls } else { Controls::default() });
    }
    assert!(table.arena.score(Seat(0)) >= 17, "{:?}", table.arena);
}

#[test]
fn a_lone_bot_mostly_outlasts_the_hazards() {
    let mut table = Table::new(1, 4);
    while table.arena.round() <= 10 {
        table.step_bots();
    }
    assert!(table.arena.score(Seat(0)) >= 7, "{:?}", table.arena);
}
