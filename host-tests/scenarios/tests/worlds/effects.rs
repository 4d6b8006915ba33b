//! Effects and outcomes of a world.

use super::convoy::*;
use super::prelude::*;

/// P for predicted, C for confirmed and X for cancelled, with the key.
fn told(game: &Road, index: usize) -> Vec<(char, u64)> {
    let told = game.events(index).iter().filter_map(|event| match *event {
        Event::EffectPredicted { key, .. } => Some(('P', key)),
        Event::EffectConfirmed { key, .. } => Some(('C', key)),
        Event::EffectCancelled { key, .. } => Some(('X', key)),
        Event::Missed(_) => Some(('M', 0)),
        _ => None,
    });
    told.collect()
}

#[test]
fn a_shooter_hears_a_shot_at_once_and_the_others_when_they_draw_it() {
    let mut game = under_way(convoy(2));
    game.client(0).command(&()).unwrap();
    game.run_for(millis(34));
    assert_eq!([told(&game, 0), told(&game, 1)], [vec![('P', 1)], vec![]]);
    game.run_until(secs(1), |game| !told(game, 1).is_empty());
    let Some(Event::EffectConfirmed { effect, frame, .. }) = game.events(1).last().cloned() else {
        panic!()
    };
    assert!(game.client(1).view().time().frame().0.abs_diff(frame.0) <= 1);
    assert_eq!(effect.read(), Some(1_u32));
    game.run_for(secs(1));
    assert_eq!([0, 1].map(|index| told(&game, index)), [[('P', 1), ('C', 1)]; 2]);
}

#[test]
fn a_predicted_effect_that_the_server_does_not_emit_is_cancelled() {
    let mut game = under_way(convoy(1));
    game.world().is_jammed = true;
    game.client(0).command(&()).unwrap();
    game.run_for(secs(1));
    assert_eq!(told(&game, 0), [('P', 1), ('X', 1)]);
}

#[test]
fn an_effect_is_told_only_to_those_who_can_see_it() {
    let mut game = under_way(convoy(3));
    game.world().units.get_mut(&2).unwrap().x = fixed!(5000);
    game.world().units.insert(FIRST_PROP, Unit::default());
    game.world().hidden = Some(FIRST_PROP);
    game.run_for(secs(1));
    let (near, of_prop) =
        (WorldEffect::at(place(Fixed::ZERO), &()), WorldEffect::of(EntityId(FIRST_PROP), &()));
    game.world().to_emit = vec![(1, WorldEffect::everywhere(&())), (2, near), (3, of_prop.clone())];
    game.run_for(secs(1));
    game.world().units.remove(&FIRST_PROP);
    game.world().to_emit = vec![(4, of_prop)];
    game.run_for(secs(1));
    let keys =
        |index| Vec::from_iter(told(&game, index).iter().filter(|it| it.0 == 'C').map(|it| it.1));
    assert_eq!([0, 1, 2].map(keys), [vec![1, 2, 3, 4], vec![1, 2], vec![1]]);
}

#[test]
fn every_effect_is_told_once_over_a_bad_link_and_so_are_the_last_ones_and_the_outcome() {
    for seed in 0..6 {
        let link = rtt(120).with_jitter(millis(60)).with_loss_percent(20).with_duplicate_percent(5);
        let mut game = under_way(convoy(1).with_seed(seed).with_link(link));
        for key in 0..300 {
            game.world().to_emit.push((key, WorldEffect::everywhere(&[7_u8; 20])));
            game.world().to_end_with = (key == 299).then(|| "the convoy got through".into());
            game.run_for(millis(10));
        }
        game.run_until(secs(3), |game| {
            game.events(0).iter().any(|it| matches!(it, Event::MatchEnded { .. }))
        });
        assert_eq!(game.client(0).outcome::<String>().as_deref(), Some("the convoy got through"));
        game.run_for(secs(2));
        let mut told = told(&game, 0);
        told.sort_unstable();
        let each = |letter| (0..300).map(move |key| (letter, key));
        assert!(told.iter().copied().eq(each('C').chain(each('P'))), "seed {seed}: {told:?}");
    }
}

#[test]
fn more_effects_than_can_be_on_their_way_are_told_as_missed() {
    let mut game = under_way(convoy(1));
    game.world().to_emit = (0..200).map(|key| (key, WorldEffect::everywhere(&()))).collect();
    game.run_for(secs(1));
    let count = |game: &Road, letter| told(game, 0).iter().filter(|it| it.0 == letter).count();
    assert_eq!((count(&game, 'C'), count(&game, 'M')), (128, 1));
    let unseen = (0..2_000).map(|key| (key, WorldEffect::at(Vec3::ZERO, &())));
    game.world().to_emit = [(0, WorldEffect::everywhere(&()))].into_iter().chain(unseen).collect();
    game.run_for(secs(1));
    assert_eq!((count(&game, 'C'), count(&game, 'M')), (128, 2));
}

#[test]
fn an_entity_that_hides_and_then_dies_tells_nothing() {
    let mut game = under_way(convoy(2).with_link(rtt(400)));
    game.world().units.insert(FIRST_PROP, Unit::default());
    game.run_for(secs(1));
    game.world().hidden = Some(FIRST_PROP);
    game.run_for(millis(100));
    game.world().units.remove(&FIRST_PROP);
    game.world().to_emit = vec![(4, WorldEffect::of(EntityId(FIRST_PROP), &()))];
    game.run_for(secs(2));
    assert_eq!([told(&game, 0).len(), told(&game, 1).len()], [2, 0]);
}

#[test]
fn the_last_effect_is_not_told_again_after_a_reconnect() {
    let mut game = under_way(convoy(1));
    game.world().to_emit = vec![(4, WorldEffect::everywhere(&()))];
    game.world().to_end_with = Some(String::new());
    game.run_for(secs(1));
    game.link(0).cut_for(secs(7));
    game.run_for(secs(10));
    assert_eq!(told(&game, 0), [('P', 4), ('C', 4)]);
}

#[test]
fn an_effect_that_is_too_large_is_told_to_the_rooms_owner() {
    let mut game = under_way(convoy(1));
    game.world().to_emit = vec![(1, WorldEffect::everywhere(&vec![0_u8; MAX_EFFECT]))];
    game.run_for(secs(1));
    assert_eq!(game.room_events().last(), Some(&RoomEvent::EffectRefused(ValueError::TooLarge)));
    assert_eq!(told(&game, 0), []);
}
