//! More entities than fit, and more players than frame sync holds.

use super::convoy::*;
use super::prelude::*;

#[test]
fn an_important_entity_wins_over_nearer_ones() {
    let pacing = Pacing::StateSync { updates_per_sec: 15, max_visible: 6, max_entity: 32 };
    let mut game = under_way(convoy(1).with_settings(|it| it.with_pacing(pacing)));
    game.world()
        .units
        .extend((1..=9).map(|it| (FIRST_PROP + it, Unit::at(it as i32 * 100, Sort::Prop))));
    for (important, seen) in [(None, [1, 2, 3, 4]), (Some(FIRST_PROP + 9), [1, 2, 3, 9])] {
        game.world().important = important;
        game.run_for(secs(2));
        assert!(Shown::now(&mut game, 0).units.keys().skip(1).map(|id| id - FIRST_PROP).eq(seen));
    }
}

#[test]
fn a_hundred_players_play_with_default_clients_and_the_last_can_come_back() {
    let pacing = Pacing::StateSync { updates_per_sec: 5, max_visible: 128, max_entity: 32 };
    let builder =
        convoy(100).with_settings(|it| it.with_rate(20).with_pacing(pacing).with_silence_secs(2));
    let mut game = under_way(builder.with_link(rtt(60).with_loss_percent(2)));
    game.link(99).cut_for(secs(3));
    game.device(98).hold(1);
    game.run_for(secs(5));
    game.device(98).hold(0);
    game.client(99).command(&()).unwrap();
    game.run_for(secs(4));
    let mut bytes = Vec::new();
    game.room().record(&mut Recorder::new(), |more| bytes.extend(more));
    let reader = ReplayReader::open(&mut Heap, &bytes[..], 1 << 20).unwrap();
    let mut replay = WorldReplay::<Convoy, _, _>::new(&mut Heap, reader, &()).unwrap();
    assert!(replay.step().unwrap() && replay.entities(Fixed::ONE).count() == 100);
    let seat = game.client(99).seat().unwrap().0;
    assert_eq!(game.world().units[&seat.into()].kind, Sort::Trooper { seat, shots: 1 });
    for index in [0, 40, 99] {
        let units = game.world().units.clone();
        assert!(units.len() == 100 && Shown::now(&mut game, index).units == units, "{index}");
        assert_eq!(game.peek(index).players().count(), 100);
    }
}

#[test]
fn only_state_sync_has_more_than_32_seats() {
    let of = |seats| RoomSettings::new(seats).with_pacing(Pacing::STATE_SYNC);
    assert!(of(128).check().is_ok() && of(129).check().is_err());
    assert!(
        RoomSettings::new(33).check().is_err() && of(33).with_input_budget(16).check().is_err()
    );
}

/// Shots can be traced on other threads.
const _: fn(Rewound<'static, Unit>) -> Box<dyn Send + Sync> = |it| Box::new(it);
