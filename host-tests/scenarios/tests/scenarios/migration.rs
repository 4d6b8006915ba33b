//! Players with no server, whose host quits or dies.

use fdsync_lab::Party;
use fdsync_scenarios::{Board, Doodle, Editor, migrate};

use super::prelude::*;

fn settings(players: usize) -> RoomSettings {
    RoomSettings::new(players as u8).with_late_join(players as u8).with_store(1 << 20)
}

#[track_caller]
fn wait_for<S: Syncable>(party: &mut Party<S>, is_done: impl FnMut(&mut Party<S>) -> bool) -> Span {
    party.run_until(secs(20), is_done).unwrap_or_else(|| panic!("it never came to that: {party:?}"))
}

#[track_caller]
fn wait_for_voters<S: Syncable>(party: &mut Party<S>, voters: &[usize]) {
    wait_for(party, |party| voters.iter().all(|&it| party.voters(it) == voters.len()));
}

fn playing(players: usize, settings: RoomSettings, link: Conditions, seed: u64) -> Party<Doodle> {
    let mut party = Party::<Doodle>::new(players, settings, link, seed);
    (0..players).for_each(|index| party.client(index).ready(&()).unwrap());
    wait_for_voters(&mut party, &Vec::from_iter(0..players));
    until_all_play(&mut party, None);
    party.run_for(millis(500 + seed * 37 % 100));
    party
}

/// How long it takes until each confirms a frame that a term after `old` has settled.
#[track_caller]
fn until_all_play(party: &mut Party<Doodle>, old: Option<u32>) -> Span {
    let (mut unsettled, mut has_begun) = (FrameId(0), false);
    wait_for(party, |party| {
        let running = party.running();
        running.iter().for_each(|&index| party.client(index).input(index as u8));
        if !has_begun {
            let open = party.room().map(|room| room.stats().open_frame);
            let confirmed = running.iter().map(|&it| party.client(it).confirmed_frame() + 1);
            unsettled = confirmed.chain(open).fold(unsettled, Ord::max);
            has_begun = party.holder().is_some_and(|it| party.client(it).term() > old);
        }
        has_begun && running.iter().all(|&it| party.client(it).confirmed_frame() >= unsettled)
    })
}

fn has_event<S: Syncable>(party: &Party<S>, index: usize, is_it: fn(&Event<S>) -> bool) -> bool {
    party.events(index).iter().any(is_it)
}

/// The slowest of a few takeovers at a round trip of 100 ms.
fn slowest_takeover(players: usize, end: fn(&mut Party<Doodle>, usize)) -> Span {
    let times = (0..5).map(|seed| {
        let mut party = playing(players, settings(players), rtt(100), seed);
        let open = party.room().unwrap().stats().open_frame;
        end(&mut party, 0);
        let time = until_all_play(&mut party, Some(1))
            + wait_for(&mut party, |party| {
                (1..players).all(|it| party.client(it).confirmed_frame() >= open)
            });
        party.run_for(secs(1));
        assert_eq!(party.assert_hashes_agree() > 60, players > 2);
        for index in 1..players {
            assert_eq!(party.client(index).stats().takeovers, 1);
            assert!(!has_event(&party, index, |it| matches!(
                it,
                Event::Undone(_) | Event::HostLost
            )));
        }
        time
    });
    let slowest = times.max().unwrap();
    println!("{players} players: {} ms", slowest.as_millis());
    slowest
}

#[test]
fn all_play_again_soon_after_the_hosts_goodbye() {
    let times = [2, 3, 4, 8].map(|players| slowest_takeover(players, Party::quit));
    assert!(times.iter().all(|&it| it <= millis(500)), "{times:?}");
}

#[test]
fn all_play_again_soon_after_the_hosts_death() {
    let times = [3, 4, 8].map(|players| slowest_takeover(players, Party::kill));
    assert!(times.iter().all(|&it| it <= millis(2_500)), "{times:?}");
}

#[test]
fn the_first_host_comes_back_as_a_guest_and_hosts_again_when_its_successors_have_gone() {
    let mut party = playing(3, settings(3), rtt(60).with_loss_percent(5), 1);
    party.kill(0);
    until_all_play(&mut party, Some(1));
    party.join(0, party.holder().unwrap());
    wait_for_voters(&mut party, &[0, 1, 2]);
    until_all_play(&mut party, Some(1));
    assert_eq!(party.client(0).seat(), Some(Seat(0)));
    for _ in 0..2 {
        let holder = party.holder().unwrap();
        let term = party.client(holder).term();
        party.quit(holder);
        until_all_play(&mut party, term);
        let running = party.running();
        wait_for_voters(&mut party, &running);
    }
    assert_eq!(party.holder(), Some(0));
}

#[test]
fn of_two_players_the_guest_is_told_of_a_silent_host_and_plays_on_if_that_returns() {
    let mut party = playing(2, settings(2), rtt(100), 1);
    party.cut(0, 1, secs(4));
    party.run_for(millis(3_900));
    assert!(has_event(&party, 1, |it| matches!(it, Event::HostLost)));
    assert_eq!(party.holder(), Some(0));
    wait_for_voters(&mut party, &[0, 1]);
    until_all_play(&mut party, None);
    assert!(party.assert_hashes_agree() > 0);
}

#[test]
fn a_host_who_wakes_after_a_takeover_settles_nothing_and_becomes_a_guest() {
    let mut party = playing(3, settings(3), rtt(100), 2);
    party.freeze(0, secs(4));
    party.run_for(secs(4));
    let holder = party.holder();
    wait_for_voters(&mut party, &[0, 1, 2]);
    until_all_play(&mut party, Some(1));
    assert_eq!(party.holder(), holder.filter(|&it| it != 0));
    assert!(party.assert_hashes_agree() > 0);
}

#[test]
fn a_death_at_any_moment_of_an_election_is_made_up_for_by_the_old_hosts_return() {
    for delay in (1_100..1_500).step_by(50) {
        let mut party = playing(4, settings(4).with_rate(20), rtt(100), 0);
        party.freeze(0, secs(4));
        party.run_for(millis(delay));
        party.kill(3);
        party.run_for(secs(3));
        until_all_play(&mut party, Some(1));
    }
}

#[test]
fn a_host_who_leaves_waits_for_a_successor_who_lags_and_a_transient_store_goes_along() {
    let settings = RoomSettings::new(0).with_transient_store(1 << 20);
    let mut party = Party::<Editor>::new(2, settings, rtt(400), 8);
    wait_for_voters(&mut party, &[0, 1]);
    for card in 0..2_000 {
        Board::add(&mut party.client(0).store(), &format!("card {card}")).unwrap();
        party.run_for(millis(1));
    }
    wait_for(&mut party, |party| party.client(0).store().is_settled());
    party.quit(0);
    assert!(wait_for(&mut party, |party| party.holder() == Some(1)) > secs(2));
    assert_eq!(Board::cards(&mut party.room().unwrap().store()).len(), 2_000);
}

#[test]
fn a_guest_who_is_cut_off_unseats_no_host() {
    let mut party = playing(3, settings(3), rtt(100), 3);
    party.cut(0, 1, secs(4));
    party.run_for(secs(4));
    wait_for_voters(&mut party, &[0, 1, 2]);
    until_all_play(&mut party, None);
    assert_eq!((party.holder(), party.client(1).term()), (Some(0), Some(1)));
}

#[test]
fn a_spectator_follows_the_room_and_has_no_vote() {
    let mut party = playing(3, settings(3).with_spectators(1), rtt(100), 4);
    party.watch(3, 0);
    until_all_play(&mut party, None);
    party.run_for(secs(1));
    assert_eq!((party.voters(0), party.voters(3)), (3, 0));
    party.kill(0);
    until_all_play(&mut party, Some(1));
    assert!(party.assert_hashes_agree() > 0);
}

#[test]
fn a_successor_keeps_out_the_kicked_and_without_the_key_admits_no_newcomer() {
    let mut party = playing(4, settings(4), rtt(60), 5);
    let now = party.now();
    assert!(party.room().unwrap().kick(now, &"player3".parse().unwrap()));
    wait_for_voters(&mut party, &[0, 1, 2]);
    [0, 3].into_iter().for_each(|index| party.kill(index));
    until_all_play(&mut party, Some(1));
    let holder = party.holder().unwrap();
    [3, 4].into_iter().for_each(|index| party.join(index, holder));
    party.run_for(secs(11));
    assert_eq!(party.client(3).status(), Status::Disconnected(Disconnect::Kicked));
    assert_eq!(party.client(4).status(), Status::Disconnected(Disconnect::WrongKey));
}

#[test]
fn a_host_who_closes_the_room_ends_it_for_all() {
    let mut party = playing(3, settings(3), rtt(100), 6);
    let now = party.now();
    party.room().unwrap().close(now);
    party.quit(0);
    party.run_for(secs(5));
    assert_eq!(party.holder(), None);
    for index in 1..3 {
        assert_eq!(party.client(index).status(), Status::Disconnected(Disconnect::Closed));
    }
}

#[test]
fn a_guest_of_a_dead_host_joins_the_new_room_that_it_opens() {
    let mut party = playing(2, settings(2), rtt(50), 7);
    party.host(0);
    wait_for_voters(&mut party, &[0, 1]);
    party.quit(0);
    wait_for(&mut party, |party| party.holder() == Some(1));
}

#[test]
fn a_commit_waits_for_a_quorum_and_a_large_store_outlives_its_host_in_small_datagrams() {
    let settings = RoomSettings::store_only(1 << 20).with_max_datagram(200);
    let mut party = Party::<Editor>::new(3, settings, rtt(40).with_loss_percent(3), 8);
    wait_for_voters(&mut party, &[0, 1, 2]);
    for card in 0..400 {
        Board::add(&mut party.client(0).store(), &format!("card {card}")).unwrap();
        party.run_for(millis(5));
    }
    wait_for(&mut party, |party| party.client(0).store().is_settled());
    (1..3).for_each(|guest| party.cut(0, guest, secs(60)));
    Board::add(&mut party.client(0).store(), "on the host alone").unwrap();
    party.run_for(millis(600));
    assert!(!party.client(0).store().is_settled());
    party.kill(0);
    Board::add(&mut party.client(2).store(), "sent again").unwrap();
    wait_for(&mut party, |party| party.client(2).store().is_settled());
    let cards = Board::cards(&mut party.room().unwrap().store());
    assert_eq!(cards.len(), 401);
    assert!(cards.contains(&"sent again".into()) && party.largest_datagram() <= 200);
}

#[test]
fn parties_hold_through_random_faults() {
    for_seeds(20, migrate);
}
