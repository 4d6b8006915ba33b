use super::prelude::*;

fn detour(players: u8) -> fdsync_lab::MatchBuilder<Counter, Heap> {
    Table::players(players)
        .with_settings(|it| it.with_direct_paths(true))
        .with_link(rtt(100))
        .with_peer_links(rtt(40))
}

/// How many frames a client simulates again in the next 5 s.
fn resimulated(game: &mut Table, index: usize) -> u64 {
    let before = game.client(index).stats().resimulated_frames;
    game.run_for(secs(5));
    game.client(index).stats().resimulated_frames - before
}

fn peers(game: &mut Table) -> Vec<u8> {
    (0..game.clients()).map(|index| game.client(index).stats().direct_peers).collect()
}

#[test]
fn a_path_comes_and_goes_in_mid_match_and_only_rollbacks_differ() {
    let mut game = detour(2).lobby();
    game.peer_link(0, 1).cut_for(secs(3));
    game.start_match();
    all_fidget(&mut game);
    game.run_for(secs(1));
    assert_eq!(peers(&mut game), [0, 0]);
    game.run_for(secs(9));
    assert_eq!((peers(&mut game), resimulated(&mut game, 0)), (vec![1, 1], 0));
    assert_eq!(game.client(0).direct_rtt(Seat(1)).map(|it| it.as_millis() / 5), Some(8));

    game.peer_link(0, 1).cut_for(secs(20));
    assert!(resimulated(&mut game, 0) > 500);
    assert_eq!(peers(&mut game), [0, 0]);
    assert_full_rate(&mut game, 0);
    game.run_for(secs(18));
    assert_eq!((peers(&mut game), resimulated(&mut game, 1)), (vec![1, 1], 0));
    game.agreed_state();
}

#[test]
fn the_player_who_is_nearer_the_room_runs_level_with_the_other() {
    let mut game = detour(2)
        .with_guest(0, |it| it.with_link(rtt(20)))
        .with_guest(1, |it| it.with_link(rtt(120)))
        .start();
    all_fidget(&mut game);
    game.run_for(secs(10));
    assert_eq!([resimulated(&mut game, 0), resimulated(&mut game, 1)], [0, 0]);
    assert_full_rate(&mut game, 0);
}

#[test]
fn a_peer_that_lies_once_loses_its_path_until_the_next_match() {
    let mut game = detour(3).start();
    all_fidget(&mut game);
    game.run_for(secs(2));
    assert_eq!(peers(&mut game), [2, 2, 2]);
    // Each input takes 7 bytes, of which the third is its length and the fifth what it holds.
    game.client(2).lie_to_peers(|body| {
        body.rchunks_exact_mut(7).filter(|it| it[2] == 3).for_each(|it| it[4] ^= 1)
    });
    game.run_for(secs(1));
    game.client(2).lie_to_peers(|_| {});
    game.run_for(secs(5));
    assert_eq!(peers(&mut game), [1, 1, 0]);
    assert_eq!(game.client(0).stats().direct_seats, Seats::from_iter([Seat(1)]));
    game.agreed_state();

    game.client(0).command(&Order::End).unwrap();
    game.run_for(secs(1));
    (0..3).for_each(|index| game.client(index).ready(&0).unwrap());
    game.run_for(secs(6));
    assert_eq!(peers(&mut game), [2, 2, 2]);
}

#[test]
fn an_input_that_came_too_late_for_the_room_is_no_lie() {
    let mut game = detour(2).with_settings(|it| it.with_pacing(Pacing::Optimistic)).start();
    all_fidget(&mut game);
    game.run_for(secs(2));
    game.link(1).cut_one_way_for(Direction::Up, millis(400));
    game.run_for(secs(3));
    assert!(game.room().stats().missing_inputs > 10);
    assert_eq!(peers(&mut game), [1, 1]);
    game.agreed_state();
}

#[test]
fn a_path_follows_a_new_address_and_a_restart() {
    let mut game = detour(2).start();
    all_fidget(&mut game);
    game.run_for(secs(2));
    game.link(1).change_address();
    game.run_for(secs(4));
    assert_eq!((peers(&mut game), resimulated(&mut game, 0)), (vec![1, 1], 0));
    game.device(1).restart();
    game.run_for(secs(6));
    assert_eq!((peers(&mut game), resimulated(&mut game, 0)), (vec![1, 1], 0));
}

/// The datagrams of a client that did not go to the room.
fn sent_to_peers(game: &mut Table, index: usize, span: Span) -> u64 {
    let to_room = std::rc::Rc::new(std::cell::Cell::new(0));
    let counter = to_room.clone();
    game.tap(move |it| {
        counter.set(
            counter.get()
                + u64::from(it.address.client() == index && it.direction == Direction::Up),
        )
    });
    let before = game.link(index).traffic().datagrams_sent;
    game.run_for(span);
    game.link(index).traffic().datagrams_sent - before - to_room.get()
}

#[test]
fn nobody_is_sent_anything_unless_the_room_asks_and_both_players_agree() {
    let refusing =
        |it: fdsync_lab::Guest<Counter>| it.with_client_config(|it| it.with_direct_paths(false));
    for builder in [
        detour(2).with_settings(|it| it.with_direct_paths(false)),
        detour(2).with_settings(|it| it.with_pacing(Pacing::Turns)),
        detour(2).with_guest(1, refusing),
        detour(2).with_guest(0, refusing),
    ] {
        let mut game = builder.lobby();
        game.add_spectator();
        assert_eq!(sent_to_peers(&mut game, 0, secs(5)), 0);
        assert_eq!(peers(&mut game), [0, 0, 0]);
    }
}

#[test]
fn an_address_that_never_answers_gets_a_few_probes() {
    let mut game = detour(2).lobby();
    game.peer_link(0, 1).cut_for(secs(600));
    assert!((1..=8).contains(&sent_to_peers(&mut game, 0, secs(120))));
}

#[test]
fn a_peer_that_is_far_from_the_room_does_not_make_the_other_stall() {
    let mut game = detour(2)
        .with_guest(1, |it| {
            it.with_link(rtt(400)).with_client_config(|it| it.with_prediction_window(32))
        })
        .start();
    all_fidget(&mut game);
    game.run_for(secs(15));
    assert_eq!(peers(&mut game), [1, 1]);
    assert_full_rate(&mut game, 0);
}
