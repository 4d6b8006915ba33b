//! Games in turns that last for weeks.

use fdsync_lab::{RoomChange, RoomHold, RoomWrite, Storage, StorageError, StoredKind};

use super::prelude::*;

fn correspondence() -> Table {
    let settings = |it: RoomSettings| it.with_pacing(Pacing::Turns).with_endless_hold();
    served(2).with_settings(settings).with_room_config(|it| it.with_history(64)).start()
}

#[track_caller]
fn make_move(game: &mut Table, index: usize, pad: Pad) {
    assert!(game.run_until(secs(5), |game| game.peek(index).awaits_move(0)), "no turn for {index}");
    game.client(index).input(pad);
    game.run_for(millis(400));
}

/// The player quits, and the room leaves the server's memory.
#[track_caller]
fn quit(game: &mut Table, index: usize) {
    game.client(index).leave();
    assert!(game.run_until(secs(5), |game| game.server().stats().rooms == 0));
}

fn is_stored(game: &mut Table) -> bool {
    game.disk().load(StoredKind::Journal, &"lab".parse().unwrap()).unwrap().is_some()
}

#[test]
fn players_who_are_never_there_together_play_a_long_game_to_its_end() {
    let mut game = correspondence();
    make_move(&mut game, 1, holding(2));
    game.client(1).leave();
    // Each finds the other's move waiting, answers it, and leaves one of their own.
    for visit in 0..50 {
        let index = visit % 2;
        if visit > 0 {
            game.device(index).restart();
        }
        for _ in 0..2 {
            make_move(&mut game, index, holding(1 + index as i8));
        }
        quit(&mut game, index);
        if visit % 3 == 0 {
            game.crash_server();
        }
    }
    game.device(0).restart();
    make_move(&mut game, 0, holding(1));
    assert_eq!(game.agreed_state().positions[..2], [51, 102]);
    game.client(0).command(&Order::End).unwrap();
    make_move(&mut game, 0, holding(0));
    quit(&mut game, 0);

    for index in [1, 0] {
        assert!(is_stored(&mut game));
        game.device(index).restart();
        if index == 1 {
            make_move(&mut game, 1, holding(0));
        }
        game.run_for(secs(1));
        let is_end = |it: &Event<_>| matches!(it, Event::MatchEnded { outcome: Some(0), .. });
        assert_eq!(count(&game, index, is_end), 1, "{index}");
        quit(&mut game, index);
    }
    assert!(!is_stored(&mut game));
    assert!(game.agreed_state().leaves.is_empty());
}

#[test]
fn a_player_who_looks_in_again_has_not_taken_their_move_back() {
    let mut game = correspondence();
    make_move(&mut game, 0, holding(3));
    game.crash_server();
    game.device(0).restart();
    game.run_for(secs(3));
    assert_eq!((game.peek(0).status(), game.peek(0).awaits_move(0)), (Status::Playing, false));
    make_move(&mut game, 1, holding(4));
    assert_eq!(game.peek(0).confirmed_state().unwrap().positions[..2], [3, 4]);
}

#[test]
fn a_game_stays_stored_for_one_who_was_there_at_a_crash_and_has_not_seen_its_end() {
    let mut game = correspondence();
    make_move(&mut game, 1, holding(1));
    game.crash_server();
    game.device(1).vanish();
    game.run_for(millis(2_900));
    game.client(0).command(&Order::End).unwrap();
    make_move(&mut game, 0, holding(0));
    assert_eq!(count(&game, 0, |it| matches!(it, Event::MatchEnded { .. })), 1);
    game.client(0).leave();
    game.run_for(secs(200));
    assert!(is_stored(&mut game));
}

#[test]
fn no_move_is_revealed_before_it_is_stored() {
    let mut game = correspondence();
    game.disk().fail_writes(Some(StorageError::new(StorageFault::DiskFull, "planted")));
    (0..2).for_each(|index| make_move(&mut game, index, holding(1)));
    game.run_for(secs(2));
    assert_eq!(game.peek(0).confirmed_frame(), FrameId(0));
    game.disk().fail_writes(None);
    game.run_for(secs(1));
    assert_eq!(game.agreed_state().positions[..2], [1, 1]);
}

#[test]
fn a_shutdown_leaves_the_game_stored_and_an_expired_token_still_finds_it() {
    let mut game = correspondence();
    (0..2).for_each(|index| make_move(&mut game, index, holding(1)));
    game.server().shut_down();
    assert!(game.run_until(secs(3), |game| game.server().is_finished()));
    game.crash_server();
    let [own, others] = ["client-0", "stranger"].map(|user| {
        let grant = game.grant(user).with_expiry(game.unix_secs() - 1);
        game.add(|guest| guest.with_grant(grant))
    });
    game.run_for(secs(4));
    assert_eq!(game.peek(own).confirmed_state().unwrap().positions[..2], [1, 1]);
    assert_eq!(game.peek(others).status(), Status::Disconnected(Disconnect::TokenExpired));
}

/// It has a hundred turns of 1 and 2, with a snapshot, and a move of 5 that waits for seat 1's.
#[test]
fn the_golden_journal_goes_on() {
    let mut game = correspondence();
    game.crash_server();
    game.disk().storage = Default::default();
    let hold = RoomHold::new(StoredKind::Journal, "lab".parse().unwrap(), None, 1);
    let change = RoomChange::Replace(include_bytes!("../golden/turns-v1.journal").into());
    assert_eq!(game.disk().storage.write(&[RoomWrite { hold, change }]).unwrap(), [Ok(())]);
    game.device(0).vanish();
    game.device(1).restart();
    game.run_for(secs(3));
    make_move(&mut game, 1, holding(7));
    assert_eq!(game.peek(1).confirmed_state().unwrap().positions[..2], [105, 207]);
}
