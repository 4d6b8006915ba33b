//! The sequencer alone, with two seats at 100 frames a second.

use super::*;
use crate::heap::Heap;
use crate::inputs::entries::{InputStatus, stream_of};
use crate::settings::Pacing;
use crate::wire::{Writer, entry};

const ANN: Seat = Seat(0);
const BOB: Seat = Seat(1);

fn at(ms: u64) -> Instant {
    Instant::ZERO + millis(ms)
}

/// Frame `n` is due at `10 * n` ms.
fn started(pacing: Pacing) -> InputSequencer<Heap> {
    let settings = RoomSettings::new(2).with_rate(100).with_pacing(pacing);
    let mut sequencer = InputSequencer::new(&mut Heap, settings, 64).unwrap();
    sequencer.start(at(0), Roster::new(Seats::first(2), false), [0; 8], millis(10));
    sequencer
}

fn coded(base: Option<&[u8]>, input: &[u8]) -> Vec<u8> {
    let mut buffer = [0; 32];
    let mut out = Writer::new(&mut buffer);
    entry::write(&mut out, base, input, None).unwrap();
    out.written().to_vec()
}

fn play(sequencer: &mut InputSequencer<Heap>, ms: u64, seat: Seat, frame: u32) {
    sequencer.offer(at(ms), seat, FrameId(frame), &coded(None, &[7]));
    sequencer.settle(at(ms));
}

/// For how long the room waits for an input of Bob's, when Ann's is in time.
fn wait_for_bob(sequencer: &mut InputSequencer<Heap>, frame: u32, due_ms: u64) -> u64 {
    play(sequencer, due_ms - 1, ANN, frame);
    let mut waits = 0..1_000;
    let is_settled = |&wait: &u64| {
        sequencer.settle(at(due_ms + wait));
        sequencer.first_open() > FrameId(frame)
    };
    waits.find(is_settled).unwrap()
}

#[test]
fn each_pacing_gives_up_on_a_late_input_when_its_rule_says() {
    for (pacing, wait) in [
        (Pacing::Optimistic, 0),
        (Pacing::Wait { timeout_ms: 300 }, 300),
        (Pacing::WaitForAll { timeout_ms: 300 }, 300),
        (Pacing::Hybrid { grace_ms: 40, timeout_ms: 300 }, 40),
    ] {
        let mut sequencer = started(pacing);
        assert_eq!(wait_for_bob(&mut sequencer, 1, 10), wait, "{pacing:?}");
        assert_eq!(sequencer.log().bytes(stream_of(BOB), FrameId(1)), entry::MISSING);
        assert_eq!((sequencer.waited(), sequencer.totals()), (millis(wait), (2, 1)));
    }
}

#[test]
fn a_seat_that_has_made_others_wait_gets_less_unless_the_pacing_has_no_budget() {
    let second_wait = |pacing| {
        let mut sequencer = started(pacing);
        play(&mut sequencer, 10, ANN, 1);
        play(&mut sequencer, 110, BOB, 1);
        wait_for_bob(&mut sequencer, 2, 120)
    };
    // 300 ms, less twice the first wait, and a little that it has earned since.
    assert_eq!(second_wait(Pacing::Wait { timeout_ms: 300 }), 101);
    assert_eq!(second_wait(Pacing::WaitForAll { timeout_ms: 300 }), 300);
}

#[test]
fn an_input_that_builds_on_a_missing_one_is_coded_afresh() {
    let mut sequencer = started(Pacing::Optimistic);
    wait_for_bob(&mut sequencer, 1, 10);
    sequencer.offer(at(11), BOB, FrameId(1), &coded(None, b"left"));
    sequencer.offer(at(11), BOB, FrameId(2), entry::SAME);
    sequencer.settle(at(11));
    let settled = |frame| sequencer.log().get(stream_of(BOB), FrameId(frame)).unwrap();
    assert_eq!(settled(1), (InputStatus::Amended, entry::MISSING));
    assert_eq!(settled(2), (InputStatus::Amended, &coded(None, b"left")[..]));
}

#[test]
fn a_move_stays_hidden_until_all_have_moved_even_if_a_seat_is_held() {
    let mut sequencer = started(Pacing::Turns);
    sequencer.hold(Seats::only(BOB));
    play(&mut sequencer, 60_000, ANN, 1);
    assert!(!sequencer.log().is_final(stream_of(ANN), FrameId(1)));
    play(&mut sequencer, 60_001, BOB, 1);
    assert_eq!((sequencer.first_open(), sequencer.totals()), (FrameId(2), (2, 0)));
}

#[test]
fn the_move_of_a_player_who_leaves_still_counts() {
    let mut sequencer = started(Pacing::Turns);
    play(&mut sequencer, 1, BOB, 1);
    sequencer.vacate(Seats::only(BOB));
    play(&mut sequencer, 2, ANN, 1);
    assert_eq!(sequencer.log().bytes(stream_of(BOB), FrameId(1)), coded(None, &[7]));
    play(&mut sequencer, 3, ANN, 2);
    assert_eq!(sequencer.first_open(), FrameId(3));
}

#[test]
fn the_match_stands_still_rather_than_forget_a_kept_frame() {
    let mut sequencer = started(Pacing::Optimistic);
    sequencer.keep(FrameId(1));
    (1..200).for_each(|frame| play(&mut sequencer, 10 * u64::from(frame) - 1, ANN, frame));
    assert_eq!((sequencer.oldest(), sequencer.next_tick(at(2_000))), (FrameId(1), None));
}
