//! The whiteboard's drawing, through outages, restarts and refusals.

use std::cell::RefCell;
use std::rc::Rc;

use embedded_graphics::prelude::Point;
use fdsync_core::{RoomSettings, Status, StorageFault, millis, secs};
use fdsync_games::whiteboard::{
    CLIENT_CONFIG, Hand, Ink, Notice, Pointer, Sheet, Spot, Stroke, Whiteboard, settings,
};
use fdsync_lab::{Guest, MemoryStorage, ServerConfig, StorageError};

use crate::whiteboard::{Board, CLEAR_BUTTON, LOSSY, RED_BUTTON, click, drag, hand_of};

const PUT_BACK_BUTTON: Point = Point::new(240, 33);
const DROP_BUTTON: Point = Point::new(298, 33);
/// As a token of release 1 asks for.
const SMALL: RoomSettings = settings(1).with_store(16 << 10);

type Shared = Rc<RefCell<Box<Hand>>>;

/// Ann, client 0, has a saved copy and draws in blue. Bob, client 1, has none.
fn served(settings: RoomSettings) -> (Board, Shared, Shared) {
    let mut game = Board::players(1)
        .with_clients(0)
        .with_settings(|_| settings)
        .with_client_config(|_| CLIENT_CONFIG)
        .with_link(LOSSY)
        .with_server(ServerConfig::new(), |_| {})
        .lobby();
    let (ann, bob) = (join(&mut game, Guest::with_saved_copy), join(&mut game, |guest| guest));
    game.run_for(secs(2));
    assert_eq!(game.peek(1).status(), Status::Playing);
    (game, ann, bob)
}

fn join(game: &mut Board, change: fn(Guest<Whiteboard>) -> Guest<Whiteboard>) -> Shared {
    let index = game.add(change);
    game.client(index).ready(&()).unwrap();
    hand_of(game, index)
}

fn line(hand: &Shared, y: i32) {
    drag(hand, &[(10, y), (300, y)]);
}

fn inks<const N: usize>(hand: &Shared, rows: [u8; N]) -> [Ink; N] {
    rows.map(|y| hand.borrow().sheet().ink_at(Spot { x: 100, y }))
}

/// Each in a place of its own, ten a frame. Returns where.
fn dots(game: &mut Board, hand: &Shared, count: u16) -> Vec<Spot> {
    let spots = Vec::from_iter((0..count).map(|n| Spot { x: n % 80 * 4, y: (n / 80 * 4) as u8 }));
    for spots in spots.chunks(10) {
        spots.iter().for_each(|spot| drag(hand, &[(spot.x.into(), spot.y.into())]));
        game.run_for(millis(17));
    }
    spots
}

fn shows_all(hand: &Shared, spots: &[Spot]) -> bool {
    spots.iter().all(|&spot| hand.borrow().sheet().ink_at(spot) == Ink::Blue)
}

fn stored(game: &mut Board, index: usize) -> usize {
    game.client(index).store().objects::<Stroke>().count()
}

#[test]
fn the_drawing_outlasts_a_night_with_nobody_there_and_a_later_visit_adds_to_it() {
    let (mut game, ann, _) = served(settings(1));
    line(&ann, 50);
    game.run_for(secs(1));
    (0..2).for_each(|index| game.client(index).leave());
    game.run_for(secs(200));
    assert_eq!(game.server().stats().rooms, 0);
    game.crash_server();
    game.device(0).restart();
    line(&hand_of(&mut game, 0), 60);
    let cyd = join(&mut game, |guest| guest);
    game.run_for(secs(2));
    assert_eq!((inks(&cyd, [50, 60]), stored(&mut game, 2)), ([Ink::Blue; 2], 2));
}

#[test]
fn everyone_goes_on_drawing_through_a_crash_and_through_a_shutdown() {
    for is_orderly in [false, true] {
        let (mut game, ann, bob) = served(settings(1));
        line(&ann, 50);
        game.run_for(secs(1));
        if is_orderly {
            game.server().shut_down();
            game.run_for(secs(200));
        }
        game.crash_server();
        line(&ann, 60);
        line(&bob, 70);
        game.run_for(secs(25));
        for index in (0..2).filter(|_| is_orderly) {
            assert!(
                game.events(index).iter().any(|it| matches!(it, fdsync_core::Event::MatchLost))
            );
            game.client(index).ready(&()).unwrap();
        }
        game.run_for(secs(2));
        for (index, hand) in [ann, bob].iter().enumerate() {
            assert_eq!(inks(hand, [50, 60, 70]), [Ink::Blue, Ink::Blue, Ink::Red]);
            assert_eq!((stored(&mut game, index), hand.borrow().notice()), (3, None));
            assert_eq!(game.peek(index).status(), Status::Playing);
            assert_eq!(game.client(index).store().objects::<Pointer>().count(), 2);
        }
    }
}

#[test]
fn strokes_from_an_outage_outlast_a_restart_of_the_device_and_arrive_once() {
    let (mut game, ann, bob) = served(settings(1));
    line(&ann, 50);
    game.run_for(secs(3));
    game.link(0).cut_for(secs(200));
    line(&ann, 60);
    game.run_for(secs(10));
    game.device(0).restart();
    let ann = hand_of(&mut game, 0);
    line(&ann, 70);
    assert_eq!(
        (inks(&ann, [50, 60, 70]), ann.borrow().notice()),
        ([Ink::Blue; 3], Some(Notice::Offline))
    );
    game.run_for(secs(200));
    assert_eq!((inks(&bob, [50, 60, 70]), stored(&mut game, 1)), ([Ink::Blue; 3], 3));
}

#[test]
fn more_strokes_than_can_wait_for_the_room_all_arrive() {
    let (mut game, ann, bob) = served(settings(1));
    game.link(0).cut_for(secs(20));
    let spots = dots(&mut game, &ann, 3000);
    assert_eq!(ann.borrow().notice(), Some(Notice::Unsaved));
    game.run_for(secs(40));
    assert!(shows_all(&ann, &spots) && shows_all(&bob, &spots));
    assert_eq!(ann.borrow().notice(), None);

    click(&bob, CLEAR_BUTTON);
    game.run_for(secs(20));
    assert!(stored(&mut game, 0) == 0 && ann.borrow().sheet().is_blank());
}

#[test]
fn strokes_that_a_failing_disk_refuses_stay_and_are_stored_when_it_works() {
    let (mut game, ann, bob) = served(settings(1));
    game.disk().fail_writes(Some(StorageError::new(StorageFault::DiskFull, "full")));
    line(&ann, 50);
    game.run_for(secs(15));
    assert_eq!((inks(&ann, [50]), inks(&bob, [50])), ([Ink::Blue], [Ink::Eraser]));
    assert_eq!(ann.borrow().notice(), Some(Notice::Unsaved));
    game.disk().fail_writes(None);
    game.run_for(secs(15));
    assert_eq!(
        (inks(&bob, [49, 50, 51, 52]), ann.borrow().notice()),
        ([Ink::Blue, Ink::Blue, Ink::Blue, Ink::Eraser], None)
    );
}

#[test]
fn a_full_board_says_so_and_takes_the_strokes_that_waited_once_another_has_cleared_it() {
    let (mut game, ann, bob) = served(SMALL);
    let spots = dots(&mut game, &ann, 230);
    game.run_for(secs(90));
    line(&ann, 100);
    game.run_for(secs(5));
    assert!(shows_all(&ann, &spots));
    assert_eq!((ann.borrow().notice(), inks(&bob, [100])), (Some(Notice::Full), [Ink::Eraser]));
    click(&bob, CLEAR_BUTTON);
    game.run_for(secs(90));
    assert_eq!((ann.borrow().notice(), inks(&bob, [0, 100])), (None, [Ink::Eraser, Ink::Blue]));
}

#[test]
fn clearing_leaves_what_was_drawn_meanwhile_in_an_outage() {
    let (mut game, ann, bob) = served(settings(1));
    line(&ann, 50);
    game.run_for(secs(1));
    game.link(0).cut_for(secs(10));
    line(&ann, 60);
    click(&bob, CLEAR_BUTTON);
    game.run_for(secs(15));
    assert_eq!([&ann, &bob].map(|hand| inks(hand, [50, 60])), [[Ink::Eraser, Ink::Blue]; 2]);
}

#[test]
fn a_line_is_seen_as_it_grows_and_all_agree_on_which_is_on_top() {
    let (mut game, ann, bob) = served(settings(1));
    for x in 0..120 {
        [&ann, &bob]
            .into_iter()
            .for_each(|hand| hand.borrow_mut().handle_pointer(Point::new(x, 74), true));
        game.run_for(millis(17));
    }
    ann.borrow_mut().handle_pointer(Point::new(119, 174), true);
    game.run_for(secs(1));
    assert_eq!(bob.borrow().sheet().ink_at(Spot { x: 119, y: 140 }), Ink::Blue);
    let mut sheet = Box::new(Sheet::blank());
    sheet.paint_store(&game.client(0).store());
    assert!(ann.borrow().sheet() == &*sheet && bob.borrow().sheet() == &*sheet);
    assert_eq!(stored(&mut game, 0), 6);

    ann.borrow_mut().lift();
    click(&ann, RED_BUTTON);
    line(&ann, 140);
    game.run_for(secs(1));
    assert_eq!(bob.borrow().sheet().ink_at(Spot { x: 119, y: 140 }), Ink::Red);
}

#[test]
fn when_the_server_has_lost_the_drawing_one_user_puts_it_back_and_another_drops_theirs() {
    let (mut game, ann, bob) = served(settings(1));
    line(&ann, 50);
    game.run_for(secs(1));
    game.disk().storage = MemoryStorage::default();
    game.crash_server();
    game.run_for(secs(10));
    for hand in [&ann, &bob] {
        assert_eq!(
            (hand.borrow().notice(), inks(hand, [50])),
            (Some(Notice::Diverged), [Ink::Blue])
        );
    }
    click(&bob, DROP_BUTTON);
    game.run_for(secs(2));
    assert!(bob.borrow().sheet().is_blank() && bob.borrow().notice().is_none());
    line(&ann, 60);
    click(&ann, PUT_BACK_BUTTON);
    game.run_for(secs(3));
    for hand in [&ann, &bob] {
        assert_eq!((hand.borrow().notice(), inks(hand, [50, 60])), (None, [Ink::Blue; 2]));
    }
}

#[test]
fn a_vanished_users_cursor_goes() {
    let (mut game, ann, _) = served(settings(1));
    line(&ann, 50);
    game.run_for(secs(1));
    let name = game.client(0).store().user().unwrap().clone();
    let seen = |game: &mut Board| game.client(1).store().get(name.as_str(), Pointer::AT);
    assert_eq!(seen(&mut game), Some(Some(Spot { x: 300, y: 50 })));
    game.device(0).vanish();
    game.run_for(secs(7));
    assert_eq!(seen(&mut game), None);
}
