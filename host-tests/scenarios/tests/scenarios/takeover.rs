//! A match goes on when its server is killed or replaced.

use fdsync_lab::{ServerEvent, Storage, StorageError, StoredKind};

use super::prelude::*;

fn furthest(game: &Table) -> FrameId {
    (0..game.clients()).map(|index| game.peek(index).confirmed_frame()).max().unwrap()
}

/// How long it takes until each of `clients` has confirmed a frame that nobody had.
#[track_caller]
fn goes_on(game: &mut Table, clients: &[usize]) -> Span {
    let began = game.now();
    let terms = Vec::from_iter(clients.iter().map(|&it| game.peek(it).stats().reconnects));
    let are_back = |game: &mut Table| {
        clients.iter().zip(&terms).all(|(&it, &old)| game.peek(it).stats().reconnects > old)
    };
    assert!(game.run_until(secs(10), are_back), "somebody is not back");
    let last = furthest(game);
    let all_play =
        |game: &mut Table| clients.iter().all(|&it| game.peek(it).confirmed_frame() > last);
    assert!(game.run_until(secs(10), all_play), "{:?}", game.peek_room().stats());
    game.now() - began
}

/// No frame was skipped, undone or confirmed twice, and nobody left the match.
#[track_caller]
fn assert_seamless(game: &Table, index: usize) {
    let frames = game.hashes(index).iter().map(|(frame, _)| frame.0);
    assert!(frames.eq(0..=game.peek(index).confirmed_frame().0), "{:?}", game.events(index));
    assert_eq!(count(game, index, |it| matches!(it, Event::Undone(_) | Event::Left { .. })), 0);
}

fn has_journal(game: &mut Table) -> bool {
    game.disk().load(StoredKind::Journal, &"lab".parse().unwrap()).unwrap().is_some()
}

#[test]
fn a_match_goes_on_after_a_crash_with_every_frame_and_each_command_once() {
    for_seeds(6, |seed| {
        let mut game = served(3).with_seed(seed).with_link(rtt(100).with_loss_percent(10)).start();
        all_fidget(&mut game);
        for round in 0..3 {
            game.run_for(millis(700));
            for step in 0..5 {
                (0..3).for_each(|it| _ = game.client(it).command(&Order::Add(1)).unwrap());
                game.run_for(millis(20 + round + step));
            }
            game.crash_server();
            assert!(goes_on(&mut game, &[0, 1, 2]) < millis(1_500));
        }
        game.run_for(secs(1));
        assert_eq!(game.agreed_state().total, 45);
        (0..3).for_each(|index| assert_seamless(&game, index));
        assert_eq!(game.peek(0).stats().takeovers, 3);
        assert_eq!(game.peek_room().stats().violations, 0);
    });
}

#[test]
fn members_who_lag_are_filled_in_from_a_spectator_who_is_furthest() {
    let mut game = served(2).with_settings(|it| it.with_pacing(Pacing::Optimistic)).start();
    let spectator = game.add_spectator();
    all_fidget(&mut game);
    game.run_for(secs(3));
    (0..2).for_each(|index| game.link(index).cut_one_way_for(Direction::Down, millis(400)));
    game.run_for(millis(400));
    assert!(game.peek(spectator).confirmed_frame() > game.peek(0).confirmed_frame() + 10);
    game.link(spectator).cut_for(millis(900));
    game.crash_server();
    goes_on(&mut game, &[0, 1, spectator]);
    (0..2).for_each(|index| assert_seamless(&game, index));
    assert_eq!(count(&game, spectator, |it| matches!(it, Event::Undone(_))), 0);
    game.agreed_state();
}

#[test]
fn players_who_have_both_restarted_go_on_from_a_spectator_whose_snapshot_was_never_agreed() {
    let mut game = served(2).with_settings(|it| it.with_pacing(Pacing::Optimistic)).start();
    let spectator = game.add_spectator();
    all_fidget(&mut game);
    game.run_for(secs(12));
    // So the room never hears of its later checkpoints.
    game.link(spectator).cut_one_way_for(Direction::Up, millis(950));
    game.run_for(millis(950));
    game.crash_server();
    (0..2).for_each(|index| game.device(index).restart());
    game.run_for(secs(5));
    (0..2).for_each(|index| assert_full_rate(&mut game, index));
    assert_eq!(count(&game, spectator, |it| matches!(it, Event::Undone(_) | Event::MatchLost)), 0);
    game.agreed_state();
}

#[test]
fn a_second_crash_at_any_moment_of_a_takeover_changes_no_frame() {
    for_seeds(16, |seed| {
        let mut game = served(3).with_seed(seed).with_guest(2, |it| it.with_link(rtt(200))).start();
        game.disk().set_sync_time(millis(30));
        all_fidget(&mut game);
        game.run_for(secs(1));
        game.client(1).command(&Order::Add(7)).unwrap();
        game.link(1).cut_one_way_for(Direction::Down, millis(200));
        game.run_for(millis(200));
        game.crash_server();
        game.run_for(millis(300 + 50 * (seed % 16)));
        game.crash_server();
        goes_on(&mut game, &[0, 1, 2]);
        game.run_for(secs(1));
        assert_eq!(game.agreed_state().total, 7);
        (0..3).for_each(|index| assert_seamless(&game, index));
    });
}

#[test]
fn one_who_comes_after_the_grace_with_further_frames_is_told_and_healed() {
    let mut game = served(2).with_settings(|it| it.with_pacing(Pacing::Optimistic)).start();
    all_fidget(&mut game);
    game.run_for(secs(3));
    game.link(1).cut_one_way_for(Direction::Down, millis(400));
    game.client(0).command(&Order::Add(1)).unwrap();
    game.run_for(millis(400));
    let shared = game.peek(1).confirmed_frame();
    game.link(0).cut_for(secs(4));
    game.crash_server();
    game.client(0).command(&Order::Add(10)).unwrap();
    game.run_for(secs(8));

    let undone = game.events(0).iter().filter_map(|it| match it {
        Event::Undone(last) => Some(last.since(shared)),
        _ => None,
    });
    assert!(matches!(Vec::from_iter(undone)[..], [0..5]), "{:?}", game.events(0));
    assert_eq!(count(&game, 1, |it| matches!(it, Event::Restored(_) | Event::Desync { .. })), 0);
    // The first landed only in frames that are undone.
    assert_eq!([0, 1].map(|it| game.peek(it).confirmed_state().unwrap().total), [10, 10]);
    assert_full_rate(&mut game, 0);
}

#[test]
fn a_log_with_inputs_that_their_owner_never_sent_falls() {
    // Two runs that differ only in what seat 1 has sent, and not yet seen settled.
    let [mut game, mut fiction] = [1, 3].map(|held| {
        let mut game = served(2).with_settings(|it| it.with_pacing(Pacing::Optimistic)).start();
        game.run_for(secs(2));
        game.link(1).cut_one_way_for(Direction::Down, millis(200));
        game.device(1).script(move |cue| cue.client.input(holding(held)));
        game.run_for(millis(200));
        game
    });
    assert!(fiction.peek(0).confirmed_state().unwrap().positions[1] >= 3);
    std::mem::swap(game.client(0), fiction.client(0));
    game.crash_server();
    game.run_for(secs(4));

    assert_seamless(&game, 1);
    assert_eq!(count(&game, 0, |it| matches!(it, Event::Undone(_))), 1);
    assert_eq!(count(&game, 1, |it| matches!(it, Event::Restored(_))), 0);
    let [liar, owner] = [0, 1].map(|it| *game.hashes(it).last().unwrap());
    assert!(game.hashes(1).contains(&liar) || game.hashes(0).contains(&owner));
}

#[test]
fn a_pause_outlasts_a_crash_and_a_player_can_restart_in_it() {
    let mut game = served(2).start();
    game.run_for(secs(12));
    game.client(0).set_paused(true);
    game.run_for(secs(1));
    let paused_at = furthest(&game);
    game.crash_server();
    game.run_for(secs(2));
    game.device(1).restart();
    game.run_for(secs(2));
    for index in 0..2 {
        let client = game.peek(index);
        assert_eq!((client.status(), client.confirmed_frame()), (Status::Paused, paused_at));
    }
    game.client(1).set_paused(false);
    game.run_for(secs(1));
    assert_full_rate(&mut game, 1);
    game.agreed_state();
}

#[test]
fn a_server_that_is_down_for_a_minute_still_finds_the_frames_with_its_members() {
    let mut game = served(2).start();
    all_fidget(&mut game);
    game.run_for(secs(2));
    game.link(1).cut_one_way_for(Direction::Down, millis(150));
    game.run_for(millis(150));
    game.crash_server();
    (0..2).for_each(|index| game.link(index).cut_for(secs(60)));
    game.run_for(secs(60));
    assert!(goes_on(&mut game, &[0, 1]) < millis(1_200));
    (0..2).for_each(|index| assert_seamless(&game, index));
}

#[test]
fn a_suspended_match_goes_on_at_the_successor_and_its_players_are_told() {
    let mut game = served(2).start();
    all_fidget(&mut game);
    game.run_for(secs(2));
    game.client(1).command(&Order::Add(3)).unwrap();
    let now = game.now();
    game.server().suspend(now, secs(8));
    assert!(game.run_until(secs(1), |game| game.server().is_finished()));
    game.run_for(secs(1));
    game.crash_server();
    assert!(goes_on(&mut game, &[0, 1]) < millis(700));
    game.run_for(secs(1));
    assert_eq!(game.agreed_state().total, 3);
    for index in 0..2 {
        assert_seamless(&game, index);
        assert_eq!(count(&game, index, |it| *it == Event::Retrying(Disconnect::Suspended)), 1);
    }
}

#[test]
fn a_kick_outlasts_a_crash() {
    let mut game = served(3).start();
    let now = game.now();
    game.link(2).cut_for(secs(2));
    game.server().kick(now, &"lab".parse().unwrap(), &"client-2".parse().unwrap());
    game.run_for(millis(500));
    game.crash_server();
    goes_on(&mut game, &[0, 1]);
    assert!(reaches(&mut game, 2, Status::Disconnected(Disconnect::Kicked), secs(5)));
}

#[test]
fn everyone_is_told_of_a_match_whose_journal_or_state_is_gone_and_can_start_another() {
    for loses_journal in [true, false] {
        let mut game = served(2).start();
        game.run_for(secs(1));
        game.crash_server();
        if loses_journal {
            game.disk().storage = Default::default();
        } else {
            (0..2).for_each(|index| game.device(index).restart());
        }
        game.run_for(secs(1));
        let told = [0, 1].map(|index| count(&game, index, |it| *it == Event::MatchLost));
        assert_eq!(told, [1, 1]);
        if loses_journal {
            game.start_match();
        }
        game.run_for(secs(1));
        assert_full_rate(&mut game, 0);
    }
}

#[test]
fn a_match_that_only_a_spectator_who_never_returns_could_have_is_lost() {
    let mut game = served(2).start();
    let spectator = game.add_spectator();
    game.run_for(secs(2));
    game.crash_server();
    game.device(spectator).vanish();
    (0..2).for_each(|index| game.device(index).restart());
    game.run_for(secs(6));
    assert_eq!([0, 1].map(|index| count(&game, index, |it| *it == Event::MatchLost)), [1, 1]);
}

#[test]
fn a_match_that_has_started_before_its_journal_came_still_outlives_a_crash() {
    let mut game = served(2).lobby();
    (0..2).for_each(|index| game.client(index).leave());
    game.run_for(secs(2));
    game.disk().set_sync_time(secs(2));
    (0..2).for_each(|index| game.device(index).restart());
    game.run_for(secs(1));
    assert_eq!(game.peek(0).settings().map(RoomSettings::seats), Some(2));
    game.disk().set_sync_time(Span::ZERO);
    game.start_match();
    game.run_for(secs(3));
    game.crash_server();
    goes_on(&mut game, &[0, 1]);
    assert_eq!(game.peek(0).stats().takeovers, 1);
}

#[test]
fn a_journal_that_nobody_comes_back_to_gives_way_to_strangers() {
    let mut game = served(2).start();
    game.run_for(secs(1));
    game.crash_server();
    (0..2).for_each(|index| game.device(index).vanish());
    let settings = RoomSettings::new(1).with_rate(30);
    let grant = Grant::new("lab".parse().unwrap(), "stranger".parse().unwrap(), settings);
    let stranger = game.add(|guest| guest.with_grant(grant));
    assert!(reaches(&mut game, stranger, Status::Playing, secs(4)));
    assert_eq!(game.peek(stranger).settings(), Some(&settings));
}

#[test]
fn a_room_that_cannot_store_its_term_says_nothing_and_then_lets_a_new_match_start() {
    let mut game = served(2).start();
    game.run_for(secs(1));
    game.crash_server();
    game.disk().fail_writes(Some(StorageError::new(StorageFault::DiskFull, "planted")));
    game.run_for(secs(3));
    assert_eq!([0, 1].map(|it| game.peek(it).status()), [Status::Reconnecting; 2]);
    game.run_for(secs(2));
    assert_eq!([0, 1].map(|index| count(&game, index, |it| *it == Event::MatchLost)), [1, 1]);
    game.start_match();
    assert!(game.server_events().iter().any(|it| matches!(it, ServerEvent::StorageFailed { .. })));
}

#[test]
fn a_holder_that_a_stale_disk_has_given_an_old_term_is_refused() {
    let mut game = served(2).start();
    game.run_for(secs(1));
    let backup = game.disk().storage.clone();
    for _ in 0..2 {
        game.crash_server();
        goes_on(&mut game, &[0, 1]);
    }
    game.crash_server();
    game.disk().storage = backup;
    game.run_for(secs(3));
    let client = game.peek(0);
    assert_eq!((client.status(), client.term()), (Status::Reconnecting, Some(3)));
}

#[test]
fn a_room_that_is_left_takes_its_journal_with_it() {
    let mut game = served(2).start();
    assert!(has_journal(&mut game));
    (0..2).for_each(|index| game.client(index).leave());
    game.run_for(secs(2));
    assert!(!has_journal(&mut game));
}

#[test]
fn an_outage_is_not_taken_for_a_restart() {
    let mut game = served(2).start();
    game.link(0).cut_for(secs(2));
    game.stall_room(&"lab".parse().unwrap(), secs(3));
    game.run_for(secs(5));
    assert_eq!([0, 1].map(|it| game.peek(it).stats().reconnects), [0, 0]);
}

#[test]
fn a_recording_goes_on_in_the_same_file_with_every_frame() {
    for (seed, has_referee) in [(0, false), (1, true), (2, false), (3, true)] {
        let prepare = move |server: &mut fdsync_lab::ServerCore<_>| {
            server.start_recording();
            if has_referee {
                server.add_referee(fdsync_lab::Referee::<Counter>::new(Rules::default())).unwrap();
            }
        };
        let mut game = served(2).with_seed(seed).with_server(Default::default(), prepare).start();
        all_fidget(&mut game);
        for is_planned in [false, false, true, false] {
            game.run_for(millis(1_500 + 70 * seed));
            if is_planned {
                let now = game.now();
                game.server().suspend(now, secs(8));
                game.run_for(secs(1));
            }
            game.crash_server();
            prepare(game.server());
            goes_on(&mut game, &[0, 1]);
        }
        game.run_for(secs(1));
        game.client(0).command(&Order::End).unwrap();
        game.run_for(secs(2));

        let [file] = Vec::from_iter(game.recordings())[..] else { panic!("not one recording") };
        let reader = ReplayReader::open(&mut Heap, file, 1 << 20).unwrap();
        let mut replay = Replay::<Counter, _, _>::new(&mut Heap, reader, Rules::default()).unwrap();
        let played = std::iter::from_fn(|| {
            replay.step(|_, _| {}).unwrap();
            replay.frame().map(|frame| (frame.id(), frame.hash()))
        });
        assert!(played.take(game.hashes(0).len()).eq(game.hashes(0).iter().copied()), "{seed}");
    }
}
