//! A match outlasts its members.

use super::prelude::*;

#[test]
fn a_lone_player_who_restarts_finds_the_match() {
    for age in [3, 9, 11, 14, 40] {
        let mut game = Table::players(1).with_link(rtt(100)).start();
        game.client(0).command(&Order::Add(5)).unwrap();
        game.run_for(secs(age));
        let before = game.peek(0).confirmed_frame();
        game.device(0).suspend_for(secs(20));
        game.run_for(secs(20));
        game.device(0).restart();
        assert!(reaches(&mut game, 0, Status::Playing, secs(3)), "after {age} s");
        assert!(game.peek(0).frame() >= before);
        assert_eq!(game.agreed_state().total, 5);
    }
}

#[test]
fn a_player_whose_only_partner_does_not_update_can_restart() {
    for hidden_for in [1, 8, 30] {
        let mut game = Table::players(2).with_link(rtt(20)).start();
        game.client(0).command(&Order::Add(5)).unwrap();
        game.run_for(secs(15));
        game.device(1).freeze_for(secs(600));
        game.run_for(secs(hidden_for));
        let before = game.peek(0).confirmed_frame();
        game.device(0).restart();
        assert!(reaches(&mut game, 0, Status::Playing, secs(3)), "hidden for {hidden_for} s");
        assert!(game.peek(0).frame() >= before);
        game.device(1).freeze_for(Span::ZERO);
        game.run_for(secs(3));
        assert_full_rate(&mut game, 1);
        assert_eq!(game.agreed_state().total, 5);
    }
}

#[test]
fn two_who_keep_up_are_asked_for_no_snapshot() {
    let mut game = Table::players(2).start();
    game.client(0).command(&Order::Grow(1_000)).unwrap();
    game.run_for(secs(12));
    assert!((0..2).all(|index| game.link(index).traffic().largest_datagram < 500));
}

#[test]
fn all_who_restart_together_are_told_that_the_match_is_lost() {
    let mut game = Table::players(2).with_link(rtt(20)).start();
    game.run_for(secs(15));
    (0..2).for_each(|index| game.device(index).restart());
    game.run_for(secs(3));
    assert_eq!([0, 1].map(|index| count(&game, index, |it| *it == Event::MatchLost)), [1, 1]);
    assert!(game.room_events().contains(&RoomEvent::MatchLost));
}

/// For each seat that joins, whether its player is the one who had it.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Guestbook(Vec<(u8, bool)>);

impl Game for Guestbook {
    type Input = ();
    const NAME: &'static str = "guestbook 1";

    fn step(&mut self, frame: &mut Frame<'_, Self>) {
        self.0.extend(frame.joined().map(|(seat, ())| (seat.0, frame.returned().contains(seat))));
    }
}

#[test]
fn step_tells_a_returning_player_from_a_stranger_in_the_same_seat_also_after_a_crash() {
    let mut game = Match::<Guestbook>::players(2)
        .with_settings(|it| it.with_late_join(1))
        .with_server(fdsync_lab::ServerConfig::new(), |_| {})
        .start();
    let mut last = 1;
    for user in ["client-1", "stranger", "stranger", "client-1"] {
        game.client(last).leave();
        game.run_for(millis(500));
        game.crash_server();
        game.run_for(secs(1));
        let grant = game.grant(user);
        last = game.add(|guest| guest.with_grant(grant));
        game.run_for(secs(2));
    }
    assert_eq!(game.agreed_state().0, [(1, true), (1, false), (1, true), (1, false)]);
}
