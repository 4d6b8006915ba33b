//! The range in whole matches, on virtual time.

use std::cell::RefCell;
use std::rc::Rc;

use embedded_graphics::framebuffer::{Framebuffer, buffer_size};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::pixelcolor::raw::{LittleEndian, RawU16};
use fdsync_core::math::{Fixed, Vec2, fixed};
use fdsync_core::{Disconnect, Entity, Event, RoomEvent, StateSync, Status, millis, secs};
use fdsync_games::arena::Direction;
use fdsync_games::range::{self, Bot, Gunner, Intent, Layout, Range, Scene, Sighting, Thing};
use fdsync_lab::{Conditions, Match};

type Table = Match<StateSync<Range>>;

fn table(players: u8, link: Conditions) -> Table {
    let builder = Table::players(players).with_settings(|_| range::settings(players));
    let builder = builder.with_room_config(|it| it.with_rewind_window(range::REWIND_WINDOW));
    builder.with_assets(Layout::default()).with_link(link).with_authority().start()
}

fn seat_bot(game: &mut Table, index: usize) -> Rc<RefCell<Gunner>> {
    let (gunner, mut bot) = (Rc::<RefCell<Gunner>>::default(), Bot::new(index as u64));
    let shared = Rc::clone(&gunner);
    game.device(index).script(move |cue| bot.play(&mut shared.borrow_mut(), cue.client));
    gunner
}

fn scores(game: &mut Table) -> Vec<u16> {
    let score = |(_, thing)| if let Thing::Shooter(it) = thing { Some(it.score()) } else { None };
    game.world().things().filter_map(score).collect()
}

fn pixels(scene: Scene<'_>) -> Vec<u8> {
    const BYTES: usize = buffer_size::<Rgb565>(320, 240);
    let mut buffer = Framebuffer::<Rgb565, RawU16, LittleEndian, 320, 240, BYTES>::new();
    scene.draw(&mut buffer).unwrap();
    buffer.data().to_vec()
}

#[test]
fn a_round_on_a_perfect_link_has_no_correction_and_the_next_starts_from_zero() {
    let mut game = table(3, Conditions::new());
    let gunners = [0, 1, 2].map(|index| seat_bot(&mut game, index));
    game.run_for(secs(61));
    let final_scores = scores(&mut game);
    assert!(final_scores.iter().all(|&score| score > 10), "{final_scores:?}");
    game.run_for(secs(2));
    assert_eq!(scores(&mut game), final_scores, "nothing counts in the break");
    game.run_until(secs(2), |game| game.world().frame().0 == 64 * 60);
    assert!(scores(&mut game).iter().all(|&score| score <= 3));
    for (index, gunner) in gunners.iter().enumerate() {
        assert_eq!(game.client(index).view().stats().corrections, 0);
        let tally = gunner.borrow().tally();
        assert!(tally.hits_seen > 20 && tally.hits_seen - tally.hits_confirmed <= 1, "{tally:?}");
    }
    assert!(!game.room_events().iter().any(|it| matches!(it, RoomEvent::EntityRefused(_))));
}

#[test]
fn a_held_trigger_fires_four_times_a_second() {
    let mut game = table(1, Conditions::new().with_rtt(millis(100)));
    game.run_for(secs(1));
    let gunner = Rc::<RefCell<Gunner>>::default();
    let shared = Rc::clone(&gunner);
    game.device(0).script(move |cue| {
        shared.borrow_mut().look(cue.client);
        shared.borrow_mut().act(cue.client, Intent { is_firing: true, ..Intent::default() });
    });
    game.run_for(secs(5));
    assert!(gunner.borrow().tally().shots.abs_diff(20) <= 1);
}

#[test]
fn the_picture_tells_each_aid_and_the_overlay() {
    let mut game = table(2, Conditions::new().with_rtt(millis(100)));
    let gunner = seat_bot(&mut game, 0);
    game.run_for(secs(4));
    let (gunner, newest) = (gunner.borrow(), Sighting::default());
    let mut pictures = vec![pixels(Scene::playing(&gunner).with_overlay(Some(&newest)))];
    for off in 0..4 {
        let mut gunner = gunner.clone();
        let aids = &mut gunner.aids;
        (aids.prediction, aids.interpolation, aids.compensation) = (off != 1, off != 2, off != 3);
        pictures.push(pixels(Scene::playing(&gunner)));
    }
    pictures.sort();
    pictures.dedup();
    assert_eq!(pictures.len(), 5);
}

#[test]
fn a_room_whose_first_player_has_another_layout_than_its_authority_does_not_start() {
    let builder = Table::players(1).with_settings(|_| range::settings(1));
    let mut game = builder.with_authority().with_clients(0).lobby();
    game.run_for(secs(1));
    game.add(|guest| guest.with_assets(Layout::default().with_targets(1)));
    game.run_for(secs(1));
    assert_eq!(game.client(0).status(), Status::Disconnected(Disconnect::NoAuthority));
}

/// Has a player act for so many frames, and shows `watch` what they draw in each.
fn play(
    game: &mut Table,
    (index, gunner): (usize, &mut Gunner),
    frames: u32,
    intent: Intent,
    mut watch: impl FnMut(&Gunner),
) {
    for _ in 0..frames {
        gunner.act(game.client(index), intent);
        let frame = game.client(index).frame();
        game.run_until(secs(1), |game| game.client(index).frame() > frame);
        gunner.look(game.client(index));
        watch(gunner);
    }
}

fn things<'a>(gunner: &'a Gunner, kind: &'a str) -> impl Iterator<Item = Thing> {
    gunner.sighting().things().map(|(_, thing)| thing).filter(move |thing| thing.kind() == kind)
}

/// With no targets, at a round trip of 150 ms.
fn empty_range(players: u8) -> Table {
    let builder = Table::players(players).with_settings(|_| range::settings(players));
    let builder = builder.with_assets(Layout::default().with_targets(0));
    let mut game =
        builder.with_link(Conditions::new().with_rtt(millis(150))).with_authority().start();
    game.run_for(secs(2));
    game
}

#[test]
fn a_rocket_shows_at_once_flies_as_predicted_and_bursts_once() {
    let (mut game, mut gunner, mut counts) = (empty_range(1), Gunner::default(), Vec::new());
    play(&mut game, (0, &mut gunner), 1, Intent::default(), |_| {});
    for (frames, is_launching) in [(1, true), (70, false)] {
        let intent = Intent { is_launching, ..Intent::default() };
        play(&mut game, (0, &mut gunner), frames, intent, |it| {
            counts.push(things(it, "rocket").count())
        });
    }
    assert_eq!(counts[1], 1);
    counts.dedup();
    assert!(counts == [1, 0] || counts == [0, 1, 0], "{counts:?}");
    assert_eq!(game.client(0).view().stats().corrections, 0);
    let is_effect = |it: &&Event<_>| {
        matches!(
            it,
            Event::EffectPredicted { .. }
                | Event::EffectConfirmed { .. }
                | Event::EffectCancelled { .. }
        )
    };
    let told = Vec::from_iter(game.events(0).iter().filter(is_effect));
    assert!(
        matches!(told[..], [Event::EffectPredicted { .. }, Event::EffectConfirmed { .. }]),
        "{} effects",
        told.len()
    );
}

#[test]
fn the_driver_and_a_passenger_both_see_the_riders_on_the_truck() {
    let (mut game, mut gunners) = (empty_range(2), [Gunner::default(), Gunner::default()]);
    let goal = game.world().things().find(|it| it.1.kind() == "truck").unwrap().1.position();
    for (index, gunner) in gunners.iter_mut().enumerate() {
        let mut direction = Direction::Neutral;
        for _ in 0..120 {
            play(&mut game, (index, gunner), 1, Intent { direction, ..Intent::default() }, |_| {});
            let at = gunner.sighting().own().unwrap().1.position();
            direction = Direction::nearest_to(Vec2::new(goal.x, goal.y) - at);
        }
        play(
            &mut game,
            (index, gunner),
            40,
            Intent { is_mounting: true, ..Intent::default() },
            |_| {},
        );
    }
    let east = Intent {
        direction: Direction::nearest_to(Vec2::new(Fixed::ONE, Fixed::ZERO)),
        ..Intent::default()
    };
    let corrections = game.client(0).view().stats().corrections;
    for (index, gunner) in gunners.iter_mut().enumerate() {
        play(&mut game, (index, gunner), 50, east, |gunner| {
            let truck =
                things(gunner, "truck").max_by_key(|it| it.position().x - it.position().y).unwrap();
            let gaps = Vec::from_iter(
                things(gunner, "shooter").map(|it| it.position().distance(truck.position())),
            );
            assert!(
                gaps.len() == 2 && gaps.iter().all(|&gap| gap < fixed!(14)),
                "{index}: {gaps:?}"
            );
        });
    }
    assert!(gunners[1].sighting().own().unwrap().1.position().x > fixed!(250));
    assert_eq!(game.client(0).view().stats().corrections, corrections);
}
