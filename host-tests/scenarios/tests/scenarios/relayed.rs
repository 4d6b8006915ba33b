use super::guests::*;
use super::prelude::*;

fn hosted(players: usize, is_direct: bool) -> (Town, RoomCode) {
    let mut town = Town::new(LobbyConfig::new(), rtt(60).with_loss_percent(2), 3);
    let code = open(
        &mut town,
        0,
        Host(RoomSettings::new(players as u8).with_direct_paths(is_direct).into()),
    );
    (1..players)
        .for_each(|index| assert_eq!(ask(&mut town, index, Join(code.clone())), Status::Lobby));
    play(&mut town, &Vec::from_iter(0..players));
    town.run_until(secs(5), |town| (0..players).all(|it| town.voters(it) == players)).unwrap();
    (town, code)
}

fn relayed_in_a_second(town: &mut Town) -> u64 {
    let before = town.server().stats().relayed_bytes;
    town.run_for(secs(1));
    town.server().stats().relayed_bytes - before
}

#[test]
fn without_direct_paths_no_player_sends_another_anything() {
    let (mut town, _) = hosted(3, false);
    town.tap(|from, to, _| assert!(from == Town::SERVER || to == Town::SERVER));
    assert!(relayed_in_a_second(&mut town) > 5_000 && town.guest(1).uses_relay());
    assert_eq!(town.server().stats().rooms, 0);
}

#[test]
fn a_room_leaves_the_relay_when_a_hole_opens_and_comes_back_when_that_closes() {
    let (mut town, _) = hosted(2, true);
    assert_eq!((relayed_in_a_second(&mut town), town.guest(1).uses_relay()), (0, false));
    town.cut(0, 1, secs(10));
    play(&mut town, &[0, 1]);
    assert!(relayed_in_a_second(&mut town) > 0 && town.guest(1).uses_relay());
    town.run_for(secs(15));
    assert_eq!(relayed_in_a_second(&mut town), 0);
    play(&mut town, &[0, 1]);
    assert_eq!(town.client(1).stats().reconnects, 0);
}

#[test]
fn a_direct_room_plays_on_without_the_server() {
    let (mut town, _) = hosted(3, true);
    (0..3).for_each(|index| town.cut(index, Town::SERVER, secs(60)));
    town.run_for(secs(40));
    play(&mut town, &[0, 1, 2]);
    town.run_for(secs(30));
    play(&mut town, &[0, 1, 2]);
}

#[test]
fn a_spectator_is_shown_no_address_and_shows_none() {
    let (mut town, code) = hosted(2, true);
    town.tap(|from, to, _| {
        assert!(from != 5 && to != 5 || from == Town::SERVER || to == Town::SERVER)
    });
    town.visit(5, Watch(code));
    play(&mut town, &[0, 1, 5]);
}

#[test]
fn the_code_follows_the_room_to_each_new_host() {
    for is_direct in [false, true] {
        let (mut town, code) = hosted(3, is_direct);
        town.kill(0);
        play(&mut town, &[1, 2]);
        town.visit(0, Join(code.clone()));
        play(&mut town, &[0, 1, 2]);
        assert_eq!(town.client(0).seat(), Some(Seat(0)));
        town.run_until(secs(5), |town| (0..3).all(|it| town.voters(it) == 3)).unwrap();
        let [second] = town.holders()[..] else { panic!("{town:?}") };
        town.quit(second);
        town.visit(5, Watch(code));
        play(&mut town, &[0, 3 - second, 5]);
    }
}

#[test]
fn a_relayed_room_outlives_the_server_and_its_code_ends_with_its_last_player() {
    let (mut town, code) = hosted(2, false);
    town.crash_server();
    play(&mut town, &[0, 1]);
    town.visit(1, Join(code.clone()));
    play(&mut town, &[0, 1]);
    town.quit(1);
    town.run_for(secs(2));
    town.quit(0);
    town.run_for(secs(4));
    assert_eq!(ask(&mut town, 2, Join(code)), refused(Disconnect::WrongCode));
}

#[test]
fn guests_come_through_every_fault() {
    for_seeds(30, fdsync_scenarios::visit);
}

#[test]
fn one_whom_the_host_has_not_let_in_is_told_no_address() {
    let (mut town, code) = hosted(2, true);
    town.tap(|from, to, _| {
        assert!(from != 5 && to != 5 || from == Town::SERVER || to == Town::SERVER)
    });
    town.visit(5, Join(code));
    town.guest_mut(5).open_direct_paths(&[]);
    for _ in 0..300 {
        town.run_for(millis(10));
        town.guest_mut(5).open_direct_paths(&[]);
    }
    assert_eq!(town.client(5).status(), refused(Disconnect::RoomFull));
}

#[test]
fn one_who_finds_the_host_dead_is_told_that_it_is_the_host() {
    let (mut town, code) = hosted(2, false);
    town.kill(0);
    assert_eq!(ask(&mut town, 0, Join(code)), refused(Disconnect::HostSilent));
}
