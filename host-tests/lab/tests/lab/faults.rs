//! What a test can do to links and devices.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use fdsync_core::{FrameId, Ruling, Seat, Span, Status, millis, secs};
use fdsync_lab::{Conditions, Direction, Match};

use crate::counter::Counter;

fn playing() -> Match<Counter> {
    let mut game = Match::players(2).with_link(Conditions::new().with_rtt(millis(40))).start();
    game.run_for(secs(1));
    game
}

/// Whether client 0 sent anything during the next `span`, and whether it heard anything.
fn sends_and_hears(game: &mut Match<Counter>, span: Span) -> (bool, bool) {
    let before = game.client(0).stats();
    game.run_for(span);
    let after = game.client(0).stats();
    (after.bytes_sent > before.bytes_sent, after.bytes_received > before.bytes_received)
}

fn count_renders(game: &mut Match<Counter>) -> Rc<Cell<u32>> {
    let renders = Rc::new(Cell::new(0));
    let counter = renders.clone();
    game.device(0).script(move |_| counter.set(counter.get() + 1));
    renders
}

#[test]
fn a_run_ends_at_its_limit_or_as_soon_as_it_is_done() {
    let mut game = playing();
    let (start, goal) = (game.now(), game.client(0).frame() + 10);
    assert!(game.run_until(secs(1), |game| game.client(0).frame() >= goal));
    assert_eq!(game.client(0).frame(), goal);
    assert!(game.now() - start < millis(200));
    let start = game.now();
    assert!(!game.run_until(secs(1), |_| false));
    assert_eq!(game.now() - start, secs(1));
}

#[test]
#[should_panic(expected = "busy loop")]
fn work_that_never_lets_time_pass_is_a_failure() {
    let mut game = Match::<Counter>::players(2).with_clients(0).lobby();
    let hello = Rc::new(OnceCell::new());
    let first_seen = hello.clone();
    game.tap(move |datagram| _ = first_seen.set(datagram.bytes.to_vec()));
    game.add_player();
    // Each hello is answered, and on a perfect link the answer is due at once.
    game.run_until(secs(1), |game| {
        game.link(0).inject_from_stranger(hello.get().unwrap());
        false
    });
}

#[test]
fn watching_a_match_does_not_change_it() {
    let (mut watched, mut unwatched) = (playing(), playing());
    watched.run_until(secs(2), |game| game.client(0).seats().len() > game.room().stats().members);
    unwatched.run_for(secs(2));
    assert_eq!(watched.client(0).stats(), unwatched.client(0).stats());
}

#[test]
fn traffic_is_the_clients_own_count_and_the_headers() {
    let mut game = playing();
    let (before, traffic_before) = (game.client(0).stats(), game.link(0).traffic());
    game.run_for(secs(1));
    let (after, traffic) = (game.client(0).stats(), game.link(0).traffic());
    let wire = |stats: fdsync_core::ClientStats| {
        let datagrams = stats.datagrams_sent + stats.datagrams_received;
        stats.bytes_sent + stats.bytes_received + 28 * datagrams
    };
    assert_eq!(traffic.wire_bytes() - traffic_before.wire_bytes(), wire(after) - wire(before));
    assert!(traffic.datagrams_sent > 60 && traffic.largest_datagram > 100);
}

#[test]
fn a_cut_lasts_as_long_as_it_says_and_in_its_direction() {
    let mut game = playing();
    game.link(0).cut_one_way_for(Direction::Up, millis(300));
    assert_eq!(sends_and_hears(&mut game, millis(300)), (true, true));
    game.link(0).cut_for(millis(300));
    assert_eq!(sends_and_hears(&mut game, millis(299)), (true, false));
    assert_eq!(sends_and_hears(&mut game, millis(300)), (true, true));
}

#[test]
fn new_conditions_show_in_the_round_trip() {
    let mut game = playing();
    game.link(0).set(Conditions::new().with_rtt(millis(120)));
    game.run_for(secs(5));
    assert!((115..140).contains(&game.client(0).stats().rtt_p50.as_millis()));
}

#[test]
fn the_room_follows_a_change_of_address() {
    let mut game = playing();
    let old = game.link(0).address();
    game.link(0).change_address();
    assert_ne!(game.link(0).address(), old);
    assert_eq!(sends_and_hears(&mut game, millis(40)), (true, false));
    assert_eq!(sends_and_hears(&mut game, secs(1)), (true, true));
}

#[test]
fn a_tap_can_hold_datagrams_back_to_inject_them() {
    let mut game = playing();
    let held = Rc::new(RefCell::new(Vec::new()));
    let (store, address) = (held.clone(), game.link(0).address());
    game.tap(move |datagram| {
        if (datagram.address, datagram.direction) == (address, Direction::Down) {
            store.borrow_mut().push(datagram.bytes.to_vec());
            datagram.lose();
        }
    });
    game.run_for(millis(30));
    assert_eq!(sends_and_hears(&mut game, millis(100)), (true, false));
    let (heard, held) = (game.client(0).stats().datagrams_received, held.take());
    held.iter().for_each(|bytes| game.link(0).inject(Direction::Down, bytes));
    assert_eq!(game.client(0).stats().datagrams_received, heard + held.len() as u64);
}

#[test]
fn a_script_runs_once_a_tick_or_at_the_render_rate() {
    let mut game = playing();
    let renders = count_renders(&mut game);
    game.run_for(secs(2));
    assert!((118..=122).contains(&renders.take()));
    game.device(0).set_render_rate(144);
    game.run_for(secs(2));
    assert!((287..=290).contains(&renders.take()));
}

#[test]
fn a_held_input_counts_in_every_frame() {
    let mut game = playing();
    game.device(0).hold(3);
    game.run_for(secs(1));
    let before = game.agreed_state().total;
    game.run_for(secs(1));
    assert!((3 * 58..=3 * 62).contains(&(game.agreed_state().total - before)));
}

#[test]
fn a_frozen_device_talks_and_a_suspended_one_does_nothing() {
    let mut game = playing();
    let renders = count_renders(&mut game);
    game.device(0).freeze_for(millis(1001));
    assert_eq!(sends_and_hears(&mut game, secs(1)), (true, true));
    game.device(0).suspend_for(millis(1001));
    assert_eq!(sends_and_hears(&mut game, secs(1)), (false, false));
    assert_eq!(renders.get(), 0);
    assert_eq!(sends_and_hears(&mut game, secs(1)), (true, true));
    assert!(renders.get() > 0);
}

#[test]
fn a_clock_drifts_and_jumps_as_told() {
    let mut game = playing();
    let before = game.device(0).now();
    game.device(0).set_drift_ppm(-1000);
    game.run_for(secs(2));
    game.device(0).jump_clock(millis(500));
    game.device(0).rewind_clock(millis(100));
    assert_eq!(game.device(0).now() - before, millis(1998 + 400));
}

#[test]
fn a_restarted_client_has_its_seat_and_no_memory() {
    let mut game = playing();
    game.device(0).vanish();
    assert_eq!(sends_and_hears(&mut game, secs(1)), (false, false));
    game.device(0).restart();
    assert!(game.client(0).state().is_none());
    assert!(game.run_until(secs(5), |game| game.client(0).status() == Status::Playing));
    assert!(game.client(0).seats().contains(Seat(0)));
}

#[test]
fn steps_that_cost_more_than_a_tick_hold_a_client_back() {
    let frames_in_two_seconds = |cost| {
        let mut game = Match::<Counter>::players(1).start();
        let spectator = game.add_spectator();
        game.run_for(secs(1));
        game.device(spectator).set_step_cost(cost);
        let before = game.client(spectator).frame();
        game.run_for(secs(2));
        game.client(spectator).frame().since(before)
    };
    assert!(frames_in_two_seconds(millis(10)) > 110);
    // The frames of the last `advance`, at most 16, show before they have been paid for.
    assert!((50..=66).contains(&frames_in_two_seconds(millis(40))));
}

#[test]
fn a_stepping_client_sends_nothing_and_what_arrives_waits() {
    let mut game = playing();
    game.device(0).set_step_cost(millis(300));
    let before = game.client(0).frame();
    assert!(game.run_until(secs(1), |game| game.client(0).frame() > before));
    game.device(0).set_step_cost(Span::ZERO);
    assert_eq!(sends_and_hears(&mut game, millis(299)), (false, false));
    let heard = game.client(0).stats().datagrams_received;
    assert_eq!(sends_and_hears(&mut game, millis(1)), (true, true));
    assert!(game.client(0).stats().datagrams_received > heard + 10);
}

#[test]
fn a_referee_takes_no_seat_and_rules_on_desyncs() {
    let mut game = playing();
    let referee = game.add_referee();
    game.client(0).rehearse_desync(FrameId(200), |state| state.total += 1);
    game.run_for(secs(4));
    assert!(game.client(referee).seats().is_empty());
    assert_eq!(game.client(0).poll_desync_report().unwrap().ruling(), Ruling::Referee);
}
