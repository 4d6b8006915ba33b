//! Changes go at once, and unchanged inputs on every other tick while everyone can afford that.

use std::cell::Cell;
use std::rc::Rc;

use super::prelude::*;

/// Each player draws a new input on one tick in `one_in`.
fn playing(players: u8, one_in: u32, link: Conditions) -> Table {
    let mut game = Table::players(players).with_link(link).start();
    for index in 0..game.clients() {
        let mut held = 0_i8;
        game.device(index).script(move |cue| {
            held = held.wrapping_add(cue.rng.chance(1, one_in).into());
            cue.client.input(holding(held));
        });
    }
    game
}

/// Datagrams a second from the first player, and to them.
fn rates(game: &mut Table) -> (u64, u64) {
    game.run_for(secs(5));
    let before = game.link(0).traffic();
    game.run_for(secs(10));
    let after = game.link(0).traffic();
    let sent = after.datagrams_sent - before.datagrams_sent;
    (sent / 10, (after.datagrams_received - before.datagrams_received) / 10)
}

#[test]
fn buttons_take_two_datagrams_for_three_ticks_and_sticks_no_more_than_one_a_tick() {
    for (players, one_in, most) in
        [(2, 8, (42, 42)), (4, 8, (42, 54)), (2, 1, (61, 63)), (4, 1, (61, 61))]
    {
        let mut game = playing(players, one_in, rtt(50).with_loss_percent(5));
        let (up, down) = rates(&mut game);
        assert!(up <= most.0 && down <= most.1, "{players} players, 1 in {one_in}: {up}, {down}");
        assert!(game.peek(0).stats().stalled_ticks < 5, "{:?}", game.peek(0).stats());
        assert_eq!(game.room().stats().missing_inputs, 0);
    }
}

#[test]
fn a_change_waits_for_no_tick_of_the_room() {
    let mut game = Table::players(2).with_link(rtt(40)).start();
    game.run_for(secs(3));
    let arrived = Rc::new(Cell::new(0));
    let (largest, address) = (arrived.clone(), game.link(1).address());
    game.tap(move |datagram| {
        if datagram.bytes.len() > 120 {
            let hop = 1 + u8::from(datagram.address == address);
            largest.set(largest.get().max(hop));
        }
    });
    for turn in 0..20 {
        game.run_for(millis(307));
        arrived.set(0);
        game.device(0).hold(Pad { extra: vec![turn; 100], ..Pad::default() });
        let sent_after = |game: &mut Table, hop| {
            (0..).take_while(|_| arrived.get() < hop).map(|_| game.run_for(millis(1))).count()
        };
        assert!(sent_after(&mut game, 1) <= 35, "the next tick sends it");
        assert!(sent_after(&mut game, 2) <= 21, "the room passes it on as it comes");
    }
}

#[test]
fn every_tick_is_sent_while_any_player_could_not_wait() {
    let lockstep = Table::players(2)
        .with_guest(1, |it| it.with_client_config(|it| it.with_prediction_window(0)))
        .start();
    let distant = Table::players(2).with_guest(1, |it| it.with_link(rtt(220))).start();
    // The room sees the same bytes in each frame, and the other player predicts others.
    let mut tapping = Table::players(2).start();
    tapping.device(1).script(|cue| cue.client.input(tap()));
    for mut game in [lockstep, distant, tapping] {
        let (up, down) = rates(&mut game);
        assert!(up >= 59 && down >= 59, "{up}, {down}");
    }
    assert!(matches!(rates(&mut Table::players(2).start()), (..=31, ..=31)));
}
