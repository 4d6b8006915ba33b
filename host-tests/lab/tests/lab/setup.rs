//! Who is in a match, and with what.

use fdsync_core::{Disconnect, Event, Key, Seat, Status, millis, secs};
use fdsync_lab::{Capacity, Conditions, Heap, Match};

use crate::counter::{Counter, Rules};

#[test]
fn clients_are_seated_in_order_however_bad_the_link() {
    let link = Conditions::new().with_jitter(millis(80)).with_loss_percent(30);
    let mut game = Match::<Counter>::players(6).with_link(link).lobby();
    for index in 0..6 {
        assert_eq!(game.client(index).status(), Status::Lobby);
        assert!(game.client(index).seats().contains(Seat(index as u8)));
    }
}

#[test]
fn local_players_share_a_client_and_its_choice() {
    let mut game = Match::<Counter>::players(3)
        .with_guest(0, |guest| guest.with_local_players(2).with_choice(10))
        .with_guest(1, |guest| guest.with_choice(1))
        .start();
    assert_eq!((game.clients(), game.client(0).seats().len()), (2, 2));
    assert_eq!(game.agreed_state().total, 21);
}

#[test]
fn players_and_spectators_can_be_added_to_a_running_match() {
    let mut game = Match::<Counter>::players(3)
        .with_settings(|room| room.with_late_join(2))
        .with_clients(2)
        .start();
    let (player, spectator) = (game.add_player(), game.add_spectator());
    game.run_for(secs(3));
    assert!(game.client(player).seats().contains(Seat(2)));
    assert!(game.client(spectator).seats().is_empty());
    assert!(game.hashes(player).len() > 60 && game.hashes(spectator).len() > 60);
    assert_eq!(game.hash_agreement(), 1.0);
}

#[test]
fn an_added_client_brings_its_own_grant_key_or_game() {
    let mut game = Match::<Counter>::players(4).with_clients(1).lobby();
    let expired = game.grant("late").with_expiry(game.unix_secs());
    let late = game.add(|guest| guest.with_grant(expired));
    let other = game.add(|guest| guest.with_assets(Rules { edition: 2, ..Rules::default() }));
    let forger = game.add(|guest| guest.with_key(Key::from_bytes([1; 32])));
    game.run_for(secs(12));
    assert_eq!(game.client(late).status(), Status::Disconnected(Disconnect::TokenExpired));
    assert_eq!(game.client(other).status(), Status::Disconnected(Disconnect::OtherGame));
    assert!(matches!(game.events(forger), [Event::Disconnected(_)]));
}

#[test]
fn a_second_holder_of_a_token_is_the_same_user() {
    let mut game = Match::<Counter>::players(2).lobby();
    game.run_for(secs(1));
    let token = game.token(1);
    let twin = game.add(|guest| guest.with_token(token).unready());
    game.run_for(secs(1));
    assert!(game.client(twin).seats().contains(Seat(1)));
    assert_eq!(game.client(1).status(), Status::Disconnected(Disconnect::Replaced));
}

#[test]
fn the_small_capacity_is_enough_for_two_players() {
    let link = Conditions::new().with_rtt(millis(100));
    let mut game = Match::<Counter>::players_in(Heap, 2, Rules::default()).with_link(link).start();
    game.run_for(secs(10));
    assert!(game.agreement().compared > 550);
    assert_eq!(game.agreement().differing, 0);
}

#[test]
#[should_panic(expected = "over 2 datagrams are in flight")]
fn a_full_network_is_a_failure_and_not_a_loss() {
    let link = Conditions::new().with_rtt(millis(100));
    let capacity = Capacity::LARGE.with_datagrams(2);
    Match::<Counter>::players(2).with_link(link).with_capacity(capacity).start().run_for(secs(1));
}

#[test]
#[should_panic(expected = "client 0 did not get in")]
fn a_match_that_cannot_start_says_who_is_missing() {
    Match::<Counter>::players(2).with_link(Conditions::new().with_loss_percent(100)).start();
}
