use super::prelude::*;

/// Its first client owns it, and all may add players.
fn lobby(settings: fn(RoomSettings) -> RoomSettings, users: &[&str]) -> Table {
    let mut game = Table::players(4)
        .with_settings(settings)
        .with_link(rtt(60).with_loss_percent(10))
        .with_clients(0)
        .lobby();
    users.iter().for_each(|user| _ = join(&mut game, user));
    game
}

fn join(game: &mut Table, user: &str) -> Status {
    let grant = game.grant(user).adding_players();
    let grant = if user == "ann" { grant.owning() } else { grant };
    let index = game.add(|guest| guest.with_grant(grant).unready());
    game.run_for(secs(2));
    game.client(index).status()
}

#[test]
fn the_owner_starts_with_whoever_is_there_and_nobody_else_can() {
    let mut game = lobby(|it| it, &["ann", "bob"]);
    assert_eq!(game.client(1).owner(), Some(Seat(0)));
    assert_eq!(game.client(1).start_now(), Err(LobbyError::NotOwner));
    game.client(0).start_now().unwrap();
    game.run_for(secs(2));
    assert_eq!(game.agreed_state().joins.len(), 2);
    assert_eq!(game.client(0).start_now(), Err(LobbyError::Playing));

    game.client(0).command(&Order::End).unwrap();
    game.run_for(secs(3));
    assert_eq!(game.client(1).status(), Status::Lobby, "one request starts one match");
}

#[test]
fn a_kicked_user_stays_out_and_a_lock_keeps_out_only_newcomers() {
    let mut game = lobby(|it| it, &["ann", "bob", "cyd"]);
    game.client(0).kick(&"cyd".parse().unwrap()).unwrap();
    game.run_for(secs(1));
    assert_eq!(game.client(2).status(), Status::Disconnected(Disconnect::Kicked));
    assert_eq!(join(&mut game, "cyd"), Status::Disconnected(Disconnect::Kicked));

    game.client(0).set_locked(true).unwrap();
    game.run_for(secs(1));
    assert!(game.client(1).is_locked());
    assert_eq!(join(&mut game, "dan"), Status::Disconnected(Disconnect::RoomLocked));
    game.device(1).restart();
    assert!(reaches(&mut game, 1, Status::Lobby, secs(2)));
    game.client(0).set_locked(false).unwrap();
    game.run_for(secs(1));
    assert_eq!(join(&mut game, "dan"), Status::Lobby);
}

#[test]
fn another_player_follows_an_owner_who_leaves() {
    let mut game = lobby(|it| it, &["ann", "bob", "cyd"]);
    game.client(0).leave();
    game.run_for(secs(2));
    assert!(game.client(1).is_owner() && !game.client(2).is_owner());
    assert!(count(&game, 2, |it| matches!(it, Event::LobbyChanged)) >= 2);
}

#[test]
fn a_second_local_player_joins_in_the_lobby_and_in_a_match_without_a_reconnect() {
    let mut game = lobby(|it| it.with_late_join(3), &["ann", "bob"]);
    game.client(0).add_player(&5).unwrap();
    game.run_for(secs(1));
    assert_eq!(game.client(0).seats().len(), 2);
    game.client(0).start_now().unwrap();
    game.run_for(secs(2));
    game.client(1).add_player(&6).unwrap();
    game.run_for(secs(2));
    let choices = Vec::from_iter(
        game.agreed_state().joins.iter().map(|it| (it.1.0, it.2, it.0 > FrameId(0))),
    );
    assert_eq!(choices, [(0, 0, false), (1, 0, false), (2, 5, false), (3, 6, true)]);
    assert_eq!(game.client(0).add_player(&7), Err(LobbyError::NoSeat));
    assert_eq!(game.client(0).stats().reconnects + game.client(1).stats().reconnects, 0);
    assert_eq!(game.client(1).status(), Status::Playing);
}

#[test]
fn of_two_who_ask_for_the_last_seat_one_is_told_that_it_is_gone() {
    let mut game = lobby(|it| it, &["ann", "bob", "cyd"]);
    (0..2).for_each(|index| game.client(index).add_player(&0).unwrap());
    game.run_for(secs(2));
    let mut outcomes = [0, 1].map(|it| {
        (game.client(it).seats().len(), count(&game, it, |it| matches!(it, Event::PlayerNotAdded)))
    });
    outcomes.sort();
    assert_eq!(outcomes, [(1, 1), (2, 0)]);
}

#[test]
fn a_token_that_does_not_allow_it_adds_no_player() {
    let mut game = Table::players(4).with_clients(1).lobby();
    game.run_for(secs(1));
    assert_eq!(game.client(0).add_player(&0), Err(LobbyError::NotPermitted));
}

#[test]
fn the_idle_are_put_out_only_where_the_settings_say_so() {
    for (idle_secs, status) in [(0, Status::Playing), (10, Status::Disconnected(Disconnect::Idle))]
    {
        let mut game = Table::players(2)
            .with_settings(|it| it.with_idle_secs(idle_secs))
            .with_link(rtt(60))
            .start();
        game.device(0).script(change_every_frame);
        game.run_for(secs(9));
        assert_eq!(game.client(1).status(), Status::Playing);
        game.run_for(secs(3));
        assert_eq!([0, 1].map(|it| game.client(it).status()), [Status::Playing, status]);
    }
}

#[test]
fn one_who_keeps_a_ready_player_waiting_is_idle() {
    let mut game = lobby(|it| it.with_idle_secs(10).with_late_join(3), &["ann", "bob"]);
    game.client(0).ready(&0).unwrap();
    game.run_for(secs(30));
    assert_eq!(game.client(1).status(), Status::Lobby, "no match could start");
    join(&mut game, "cyd");
    game.run_for(secs(12));
    assert_eq!(
        [0, 1].map(|it| game.client(it).status()),
        [Status::Lobby, Status::Disconnected(Disconnect::Idle)]
    );
}

#[test]
fn everyone_is_told_who_has_paused() {
    let mut game = Table::players(3).with_link(rtt(60).with_loss_percent(10)).start();
    game.client(2).set_paused(true);
    game.run_for(secs(2));
    (0..3)
        .for_each(|index| assert_eq!(count(&game, index, |it| *it == Event::PausedBy(Seat(2))), 1));
}

#[test]
fn an_added_player_never_gets_a_seat_that_would_renumber_the_others() {
    let mut game = lobby(|it| it, &["ann", "bob", "cyd", "dan"]);
    game.client(0).leave();
    game.run_for(secs(2));
    game.client(3).add_player(&0).unwrap();
    game.run_for(secs(2));
    assert_eq!(
        (game.client(3).seat(), count(&game, 3, |it| matches!(it, Event::PlayerNotAdded))),
        (Some(Seat(3)), 1)
    );
}

fn served_lobby() -> Table {
    let mut game = served(4).with_settings(|it| it.with_late_join(4)).with_clients(0).lobby();
    ["ann", "bob"].iter().for_each(|user| _ = join(&mut game, user));
    game
}

#[test]
fn the_owner_the_lock_and_those_inside_outlast_a_takeover() {
    let mut game = served_lobby();
    let watcher = game.add_spectator();
    game.run_for(secs(1));
    game.client(0).set_locked(true).unwrap();
    game.run_for(secs(1));
    game.link(0).cut_for(secs(3));
    game.crash_server();
    game.run_for(secs(2));
    assert!(!game.client(1).is_owner());
    assert_eq!(join(&mut game, "cyd"), Status::Disconnected(Disconnect::RoomLocked));
    game.run_for(secs(2));
    assert!(game.client(0).is_owner() && game.client(0).is_locked());
    assert_eq!(game.client(watcher).status(), Status::Lobby);
}

#[test]
fn a_request_for_a_seat_waits_through_a_takeover() {
    let mut game = served_lobby();
    game.client(0).start_now().unwrap();
    game.run_for(secs(2));
    game.link(0).cut_for(secs(1));
    game.client(1).add_player(&0).unwrap();
    game.crash_server();
    game.run_for(secs(6));
    assert_eq!(game.agreed_state().joins.len(), 3);
}
