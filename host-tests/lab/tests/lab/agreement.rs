//! The check that clients agree, and that it can fail.

use fdsync_core::{FrameId, millis, secs};
use fdsync_lab::Match;

use crate::counter::{Counter, Rules};

fn with_a_miscount_at(frame: u32) -> Match<Counter> {
    let faulty = Rules { miscounts_at: Some(FrameId(frame)), ..Rules::default() };
    let mut game = Match::players(3).with_guest(2, |guest| guest.with_assets(faulty)).start();
    game.run_for(secs(3));
    game
}

#[test]
fn sound_clients_agree_on_every_frame() {
    let mut game = Match::<Counter>::players(2).start();
    game.link(0).cut_for(millis(300));
    game.client(0).command(&5).unwrap();
    game.run_for(secs(2));
    assert_eq!(game.agreed_state().total, 5);
    assert_eq!(game.hash_agreement(), 1.0);
    let common = game.hashes(0).len().min(game.hashes(1).len());
    assert!(common > 80);
    assert_eq!(game.agreement().compared, common as u64);
    assert_eq!(game.hashes(0)[..common], game.hashes(1)[..common]);
}

#[test]
fn a_diverging_client_lowers_the_agreement() {
    let game = with_a_miscount_at(50);
    let disagreement = game.agreement().first_disagreement.unwrap();
    assert_eq!(disagreement.frame, FrameId(50));
    assert!(disagreement.clients.contains(&2));
    assert!(game.hash_agreement() < 1.0);
}

#[test]
#[should_panic(expected = "differ at frame 50 of match 1")]
fn there_is_no_agreed_state_after_a_difference() {
    with_a_miscount_at(50).agreed_state();
}

#[test]
fn a_match_that_never_ran_does_not_count_as_agreeing() {
    assert_eq!(Match::<Counter>::players(2).lobby().hash_agreement(), 0.0);
}

#[test]
fn frames_of_different_matches_are_not_compared() {
    let short = |settings: fdsync_core::RoomSettings| settings.with_last_frame(FrameId(30));
    let mut game = Match::<Counter>::players(2).with_settings(short).start();
    game.run_for(secs(2));
    let compared = game.agreement().compared;
    game.start_match();
    game.run_for(secs(2));
    assert_eq!(game.agreement().compared, 2 * compared);
    assert_eq!(game.hash_agreement(), 1.0);
}
