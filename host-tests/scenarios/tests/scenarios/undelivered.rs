//! What cannot reach `step` is refused or reported, and leaving delivers the rest.

use serde::{Deserialize, Serialize};

use super::prelude::*;
use super::samples::Changes;

/// The commands that a client has reported as lost, and whether each may have landed.
fn lost_commands(game: &Table, index: usize) -> Vec<(u64, bool)> {
    let lost = |event: &Event<Counter>| match *event {
        Event::CommandLost { id, may_have_landed, .. } => Some((id.0, may_have_landed)),
        _ => None,
    };
    game.events(index).iter().filter_map(lost).collect()
}

fn lost_taps(game: &Table, index: usize) -> usize {
    count(game, index, |event| matches!(event, Event::InputLost { input, .. } if input.0.tap))
}

#[test]
fn leaving_delivers_the_last_tap_and_commands() {
    for pacing in [Pacing::default(), Pacing::Optimistic] {
        let mut game = Table::players(2)
            .with_settings(|room| room.with_pacing(pacing))
            .with_link(rtt(80).with_loss_percent(20))
            .start();
        game.run_for(secs(1));
        let client = game.client(0);
        client.input(tap());
        client.command(&Order::Load(vec![1; 4_000])).unwrap();
        client.command(&Order::Add(7)).unwrap();
        client.leave();
        assert!(game.run_until(secs(1), |game| !game.peek(0).is_leaving()));
        game.run_for(secs(1));
        let state = game.agreed_state();
        assert_eq!((state.taps.len(), state.cargo.len(), state.total), (1, 4_000, 7));
        assert_eq!(count(&game, 0, |event| matches!(event, Event::CommandLanded { .. })), 2);
        assert_eq!((lost_commands(&game, 0), lost_taps(&game, 0)), (vec![], 0));
    }
}

#[test]
fn leaving_waits_for_a_long_command_while_the_room_confirms_its_chunks() {
    let mut game = Table::players(2).with_link(rtt(40)).start();
    game.run_for(secs(1));
    game.client(0).command(&Order::Load(vec![1; 16_380])).unwrap();
    game.client(0).leave();
    game.run_for(millis(2_050));
    assert!(game.peek(0).is_leaving(), "the command is too short to show anything");
    game.run_for(secs(1));
    assert_eq!(game.events(0).last(), Some(&Event::Disconnected(Disconnect::Left)));
    assert_eq!((lost_commands(&game, 0), game.agreed_state().cargo.len()), (vec![], 16_380));
}

#[test]
fn leaving_on_a_dead_link_tells_what_it_could_not_deliver_before_it_ends() {
    let mut game = Table::players(2).with_link(rtt(40)).start();
    game.run_for(secs(1));
    game.link(0).cut_for(secs(9));
    game.client(0).input(tap());
    game.client(0).command(&Order::Add(1)).unwrap();
    game.client(0).leave();
    game.run_for(millis(2_100));
    assert_eq!((lost_commands(&game, 0), lost_taps(&game, 0)), (vec![(0, true)], 1));
    assert_eq!(game.events(0).last(), Some(&Event::Disconnected(Disconnect::Left)));
}

#[test]
fn a_leaving_client_that_reconnects_counts_no_draft_as_landed() {
    let mut game = Table::players(2).with_link(rtt(40)).start();
    game.run_for(secs(1));
    game.client(0).command(&Order::Load(vec![1; 16_380])).unwrap();
    game.client(0).command(&Order::Add(7)).unwrap();
    game.client(0).leave();
    // By then the confirmed frame's inputs have made way for later ones.
    game.run_for(millis(1_500));
    let now = game.now();
    game.client(0).redial(now);
    assert!(game.run_until(secs(9), |game| !game.peek(0).is_leaving()));
    game.run_for(secs(1));
    assert_eq!(count(&game, 0, |event| matches!(event, Event::CommandLanded { .. })), 2);
    assert_eq!((game.agreed_state().cargo.len(), game.agreed_state().total), (16_380, 7));
}

#[test]
fn a_last_move_is_played_although_its_player_has_left() {
    for is_seat_freed in [false, true] {
        let turns = |room: RoomSettings| {
            room.with_pacing(Pacing::Turns).with_late_join(if is_seat_freed { 2 } else { 0 })
        };
        let mut game = Table::players(2).with_settings(turns).with_link(rtt(40)).start();
        game.client(0).input(holding(3));
        game.client(0).command(&Order::Add(7)).unwrap();
        game.client(0).leave();
        for _ in 0..3 {
            game.run_for(secs(3));
            game.client(1).input(holding(1));
        }
        let state = game.agreed_state();
        assert_eq!((&state.positions[..2], state.total), (&[3, 2][..], 7));
        assert_eq!(state.leaves, [(FrameId(2), Seat(0))]);
    }
}

#[test]
fn what_the_end_of_a_match_cuts_off_is_reported_and_stays_out_of_the_next() {
    let mut game = Table::players(2).with_link(rtt(100)).start();
    game.run_for(secs(1));
    game.client(1).command(&Order::End).unwrap();
    game.run_for(millis(50));
    game.client(0).input(tap());
    game.client(0).command(&Order::Add(1)).unwrap();
    game.run_for(secs(1));
    assert_eq!((lost_commands(&game, 0), lost_taps(&game, 0)), (vec![(0, false)], 1));
    game.start_match();
    assert_eq!(game.client(0).command(&Order::Add(2)), Ok(CommandId(1)));
    game.run_for(secs(1));
    assert_eq!((game.agreed_state().total, game.agreed_state().taps.len()), (2, 0));
}

#[test]
fn a_client_that_is_out_for_good_reports_its_commands() {
    let mut game = Table::players(2).with_settings(|room| room.with_hold_secs(1)).start();
    game.link(0).cut_for(secs(60));
    assert!(reaches(&mut game, 0, Status::Reconnecting, secs(6)));
    game.client(0).command(&Order::Add(1)).unwrap();
    game.run_for(secs(3));
    assert_eq!(lost_commands(&game, 0), [(0, false)]);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    #[default]
    Nothing,
    Number(u8),
}

impl Input for Untagged {}

/// Only what is inside cannot be read back, so the default can.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Wrapped(Option<Untagged>);

impl Input for Wrapped {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Orders(u32);

impl Simulation for Orders {
    type Input = Wrapped;
    type Command = Wrapped;
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();
    const NAME: &'static str = "orders";

    fn start(_: &Setup<Self>, (): &()) -> Self {
        Self(0)
    }

    fn step(&mut self, frame: &mut Frame<Self>, (): &()) {
        self.0 += frame.commands().count() as u32;
    }
}

#[test]
fn a_command_or_an_input_that_cannot_be_read_back_is_refused_with_the_cause() {
    let mut game = Match::<Orders>::players(2).start();
    let (bad, cause) = (Wrapped(Some(Untagged::Number(1))), ValueError::NotDecodable);
    assert_eq!(game.client(0).command(&bad), Err(CommandError::NotDeserializable(cause)));
    game.client(0).command(&Wrapped(None)).unwrap();
    game.client(0).input(bad);
    game.run_for(secs(1));
    let refusal = Event::InputNotSerializable { seat: Seat(0), cause };
    assert_eq!(game.events(0).iter().filter(|&event| *event == refusal).count(), 1);
    assert_eq!(game.agreed_state().0, 1);
}

#[test]
#[should_panic = "the game's `Input` cannot be sent: postcard cannot decode it again"]
fn a_client_whose_default_input_cannot_be_read_back_is_not_set_up() {
    Match::<Changes<Untagged>>::players(1).start();
}

#[test]
fn a_command_that_is_given_in_a_pause_before_leaving_lands_when_the_match_goes_on() {
    for (start_with, paused_for) in [(0, 0), (0, 10), (2, 10)] {
        let mut game = Table::players(2)
            .with_settings(|room| room.with_late_join(start_with))
            .with_link(rtt(60).with_loss_percent(10))
            .start();
        game.run_for(secs(1));
        game.client(1).set_paused(true);
        game.run_for(secs(1));
        game.client(0).command(&Order::Add(7)).unwrap();
        game.client(0).leave();
        game.run_for(secs(paused_for));
        game.client(1).set_paused(false);
        game.run_for(secs(2));
        assert_eq!((game.agreed_state().total, game.agreed_state().leaves.len()), (7, 1));
    }
}
