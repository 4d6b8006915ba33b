//! Interpolation, prediction and rewinding. The others are drawn 4.25 frames behind the clock.

use super::*;
use crate::Seat;
use crate::replication::{Past, ViewTime};

impl WorldPair {
    /// The view at a frame of the client's clock. Each frame's input moves the own entity by one.
    fn view(&mut self, frame: u32) -> View<'_, Bead, Heap> {
        self.client.advance(Position::frames(frame));
        self.prediction.update(&mut self.client, FrameId(frame), |group, run| {
            let own = group.own_mut().unwrap();
            *own = Bead::at(own.x() + Fixed::from_int(run.through.since(run.after) as i32));
        });
        View::predicted(&mut self.client, &self.prediction, Fixed::ONE)
    }

    /// Where the one other entity is drawn, in quarters, and the events up to then.
    fn drawn(&mut self, frame: u32) -> (Option<i32>, Vec<ViewEvent>) {
        let mut view = self.view(frame);
        let place = view.others().next().map(|(_, bead)| bead.x().to_bits() >> 14);
        (place, core::iter::from_fn(|| view.poll_event()).collect())
    }

    fn own(&mut self, frame: u32) -> Fixed {
        self.view(frame).own().unwrap().1.x()
    }
}

const ID: EntityId = EntityId(0);

/// Entity 0 has been at its frame's number in the updates of frames 4, 8 and 12.
fn moving(sight: Sight) -> WorldPair {
    let mut pair = WorldPair::new(sight);
    [4, 8, 12].into_iter().for_each(|x| _ = pair.step(&[(0, x)]));
    pair
}

#[test]
fn an_entity_enters_moves_and_leaves_as_the_drawn_time_reaches_its_updates() {
    let mut pair = moving(Sight::EVERYTHING);
    pair.step(&[]);
    assert_eq!(pair.drawn(8), (None, vec![]));
    assert_eq!(pair.drawn(9), (Some(19), vec![ViewEvent::Entered(ID)]));
    assert_eq!(pair.drawn(14), (Some(39), vec![]));
    assert_eq!(pair.drawn(20), (Some(48), vec![]));
    assert_eq!(pair.drawn(21), (None, vec![ViewEvent::Left(ID)]));
}

#[test]
fn without_news_an_entity_goes_on_up_to_the_limit_then_stands_and_later_snaps() {
    let mut pair = moving(Sight::EVERYTHING);
    assert_eq!(pair.drawn(20).0, Some(63));
    assert_eq!(pair.drawn(30), (Some(4 * 18), vec![]));
    [16, 20, 24].into_iter().for_each(|x| _ = pair.publish(&[(0, x)]));
    pair.step(&[(0, 28)]);
    assert_eq!(pair.drawn(30), (Some(103), vec![ViewEvent::Snapped(ID)]));
}

#[test]
fn an_entity_that_has_rested_for_long_sets_off_only_in_the_update_before_it_moved() {
    let mut pair = WorldPair::new(Sight::EVERYTHING);
    // The state that it rests in and its first move have the same place in the history.
    (1..18).for_each(|_| _ = pair.step(&[(0, 0)]));
    assert_eq!(pair.step(&[(0, 4)]).update, FrameId(72));
    assert_eq!([72, 73, 76].map(|frame| pair.drawn(frame).0), [Some(0), Some(3), Some(15)]);
}

#[test]
fn a_prediction_that_the_room_confirms_is_not_corrected() {
    let mut pair = moving(Sight::of(ID, Fixed::MAX));
    assert_eq!(pair.own(20), Fixed::from_int(20));
    pair.step(&[(0, 16)]);
    assert_eq!(pair.own(21), Fixed::from_int(21));
    assert_eq!(pair.view(21).stats().corrections, 0);
}

#[test]
fn a_small_correction_fades_in_over_the_smoothing_time() {
    let mut pair = moving(Sight::of(ID, Fixed::MAX));
    pair.own(20);
    pair.step(&[(0, 16 + 12)]);
    for (frame, shift) in (21..).zip([2, 4, 6, 8, 10, 12, 12]) {
        let error = pair.own(frame) - Fixed::from_int(frame as i32 + shift);
        assert!(error.to_bits().abs() < 100, "off by {error:?} at {frame}");
    }
    let stats = pair.view(28).stats();
    assert_eq!((stats.corrections, stats.snaps), (1, 0));
}

#[test]
fn a_large_correction_is_shown_at_once_and_announced() {
    let mut pair = moving(Sight::of(ID, Fixed::MAX));
    assert_eq!(pair.drawn(20).1, [ViewEvent::Entered(ID)]);
    pair.step(&[(0, 16 + 51)]);
    assert_eq!(pair.own(21), Fixed::from_int(21 + 51));
    assert_eq!(pair.drawn(21).1, [ViewEvent::Snapped(ID)]);
}

#[test]
fn the_world_that_is_rewound_is_the_one_that_was_drawn() {
    let mut pair = WorldPair::new(Sight::EVERYTHING);
    [7, -30, 101, 3].into_iter().for_each(|x| _ = pair.step(&[(0, x), (5, x * x)]));
    for frame in 9..=20 {
        let view = pair.view(frame);
        let (time, mut drawn) = (view.time(), view.others().collect::<Vec<_>>());
        drawn.sort_by_key(|&(id, _)| id);
        let past = Past::new(pair.entities.history(), FrameId(16), &|_| Position::frames(99));
        assert_eq!(drawn.len(), 2);
        assert_eq!(past.seen_by(Seat(0), time).entities().collect::<Vec<_>>(), drawn);
    }
}

#[test]
fn a_shot_reaches_no_further_back_than_its_seat_can_have_seen_and_not_into_the_future() {
    let pair = moving(Sight::EVERYTHING);
    let past = Past::new(pair.entities.history(), FrameId(12), &|_| Position::frames(7));
    let seen_at = |frame| past.seen_by(Seat(0), ViewTime::at(FrameId(frame))).get(ID);
    assert_eq!([4, 7, 99].map(seen_at), [6, 7, 12].map(|x| Some(bead(x))));
}
