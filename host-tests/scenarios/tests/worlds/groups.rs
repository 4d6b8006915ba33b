//! Predicted groups and spawns, attachments and jumps.

use super::convoy::*;
use super::prelude::*;

fn shoot(game: &mut Road) -> Vec<Shown> {
    Shown::now(game, 0);
    game.client(0).command(&()).unwrap();
    film(game, 0, 70)
}

/// The places of the one bullet, which is drawn in one stretch of frames.
fn flight(film: &[Shown]) -> Vec<Fixed> {
    let from_first = film.iter().map(Shown::bullets).skip_while(Vec::is_empty);
    let flight = Vec::from_iter(from_first.take_while(|it| it.len() == 1).flatten());
    assert_eq!(flight.len(), film.iter().map(|shown| shown.bullets().len()).sum::<usize>());
    flight
}

fn longest_step(places: impl IntoIterator<Item = Fixed>) -> i32 {
    let places = Vec::from_iter(places);
    places.windows(2).map(|pair| (pair[1] - pair[0]).abs()).max().unwrap().round_to_int()
}

#[test]
fn a_bullet_shows_within_two_frames_and_is_matched_with_no_double_and_no_jump() {
    for seed in 0..8 {
        let link = rtt(100).with_loss_percent(if seed < 4 { 0 } else { 3 });
        let mut game = under_way(convoy(2).with_seed(seed).with_link(link));
        game.run_for(millis(17 * seed));
        let film = shoot(&mut game);
        assert_eq!(film[1].bullets().len(), 1, "seed {seed}");
        let flight = flight(&film);
        assert!(flight.len() >= 37 && flight.is_sorted(), "seed {seed}: {flight:?}");
        assert!(longest_step(flight) <= 2 * BULLET_SPEED);
        let [
            ViewEvent::Entered(first),
            ViewEvent::Matched { provisional, id },
            ViewEvent::Left(last),
        ] = events_of(&film)[..]
        else {
            panic!("seed {seed}: {:?}", events_of(&film))
        };
        assert!(
            first == provisional && first.is_provisional() && id == last && !id.is_provisional()
        );
        assert!(seed >= 4 || game.client(0).view().stats().corrections == 0);
    }
}

#[test]
fn a_bullet_that_the_server_does_not_spawn_is_withdrawn() {
    let mut game = under_way(convoy(1));
    game.world().is_jammed = true;
    let film = shoot(&mut game);
    assert!((5..16).contains(&flight(&film).len()));
    assert!(matches!(events_of(&film)[..], [ViewEvent::Entered(a), ViewEvent::Left(b)] if a == b));
}

#[test]
fn a_predicted_bullet_stops_at_a_wall_that_is_not_predicted_and_its_past_is_not_drawn() {
    let mut game = under_way(convoy(1));
    game.world().units.insert(FIRST_PROP, Unit::at(102, Sort::Wall));
    game.run_for(secs(1));
    let flight = flight(&shoot(&mut game));
    assert!((fixed!(90)..=fixed!(102)).contains(flight.last().unwrap()) && flight.is_sorted());
}

#[test]
fn a_bullet_gets_a_track_at_once_in_a_crowd() {
    let pacing = Pacing::StateSync { updates_per_sec: 15, max_visible: 8, max_entity: 32 };
    let mut game = under_way(convoy(1).with_settings(|it| it.with_pacing(pacing)));
    game.world().units.extend((0..20).map(|it| (FIRST_PROP + it, Unit::at(it as i32, Sort::Prop))));
    game.run_for(secs(1));
    assert!(flight(&shoot(&mut game)).len() >= 37);
}

fn with_truck(players: u8) -> Road {
    let mut game = under_way(convoy(players));
    game.world().units.values_mut().for_each(|trooper| trooper.is_riding = true);
    game.world().units.insert(TRUCK, Unit::default());
    game.world().has_driver = true;
    game.run_for(secs(1));
    game.device(0).hold(3);
    game.run_for(secs(1));
    game
}

#[test]
fn riders_are_drawn_with_the_truck_by_its_driver_by_a_rider_and_by_a_spectator() {
    let mut game = with_truck(2);
    let spectator = game.add_spectator();
    game.run_for(secs(1));
    let mut lags = Vec::new();
    for index in [0, 1, spectator] {
        let film = film(&mut game, index, 20);
        for Shown { units, .. } in &film {
            assert_eq!([units[&0].x, units[&1].x], [units[&TRUCK].x + Fixed::ONE; 2], "{index}");
        }
        lags.push((game.world().units[&TRUCK].x - film[19].units[&TRUCK].x).round_to_int());
    }
    assert!(lags[0] < 0 && lags[1] > 0, "only the driver is ahead of the server: {lags:?}");
    assert_eq!(game.client(1).view().stats().snaps, 0);
}

#[test]
fn a_truck_glides_between_the_past_and_the_prediction_as_it_changes_hands() {
    let mut game = with_truck(1);
    Shown::now(&mut game, 0);
    for has_driver in [false, true] {
        game.world().has_driver = has_driver;
        let film = film(&mut game, 0, 60);
        assert!(longest_step(film.iter().map(|it| it.units[&TRUCK].x)) <= 9, "{has_driver}");
        assert_eq!(events_of(&film), []);
        assert_eq!(game.client(0).view().is_predicted(EntityId(TRUCK)), has_driver);
    }
}

#[test]
fn a_published_jump_is_never_drawn_on_its_way_by_its_player_or_by_another() {
    for (index, far) in [(0, 30), (0, 600), (1, 600)] {
        let mut game = under_way(convoy(2));
        Shown::now(&mut game, index);
        let trooper = game.world().units.get_mut(&0).unwrap();
        (trooper.x, trooper.jumps) = (Fixed::from_int(far), 1);
        let film = film(&mut game, index, 40);
        let mut places = Vec::from_iter(film.iter().map(|it| it.units[&0].x));
        places.dedup();
        assert_eq!(places, [0, far].map(Fixed::from_int));
        assert_eq!(events_of(&film), [ViewEvent::Snapped(EntityId(0))]);
    }
}

#[test]
fn a_parked_truck_that_leaves_the_group_during_a_hitch_is_still_drawn() {
    let mut game = with_truck(1);
    game.device(0).hold(0);
    game.run_for(secs(1));
    Shown::now(&mut game, 0);
    game.world().has_driver = false;
    game.device(0).set_render_rate(1);
    game.run_for(secs(2));
    let shown = Shown::now(&mut game, 0);
    assert!(
        shown.units.contains_key(&TRUCK)
            && !shown.events.contains(&ViewEvent::Left(EntityId(TRUCK)))
    );
}
