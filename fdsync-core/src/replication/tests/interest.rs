//! Which entities a member is sent, and which first.

use super::*;

#[test]
fn an_entity_leaves_sight_further_out_than_it_enters() {
    let mut pair = WorldPair::new(around_zero(80));
    for (x, is_seen) in [(81, false), (80, true), (90, true), (91, false), (85, false)] {
        pair.step(&[(0, x)]);
        assert_eq!(!pair.seen().is_empty(), is_seen, "at {x}");
    }
}

#[test]
fn nothing_is_sent_of_a_hidden_entity_but_that_it_is_gone() {
    let mut pair = WorldPair::new(around_zero(80));
    pair.step(&[(0, 1)]);
    pair.hidden = Some(EntityId(0));
    assert_eq!(pair.step(&[(0, 2)]).deltas(), [EntityDelta::Gone]);
    assert_eq!(pair.step(&[(0, 3)]).deltas(), []);
}

#[test]
fn with_too_few_tracks_the_furthest_entity_gives_way_to_one_that_is_clearly_nearer() {
    let mut pair = WorldPair::new(around_zero(200));
    let mut ids_with_fifth_at = |x| {
        (0..12).for_each(|_| _ = pair.step(&[(0, 10), (1, 100), (2, 20), (3, 30), (4, x)]));
        pair.seen().into_iter().map(|(id, _)| id).collect::<Vec<_>>()
    };
    assert_eq!(ids_with_fifth_at(150), [0, 1, 2, 3]);
    assert_eq!(ids_with_fifth_at(95), [0, 1, 2, 3]);
    assert_eq!(ids_with_fifth_at(50), [0, 2, 3, 4]);
}

#[test]
fn the_own_entity_gets_a_track_at_once_and_is_first_in_every_update_even_at_rest() {
    let mut pair = WorldPair::new(around_zero(200));
    let world = |x| [(0, x), (1, x), (2, x), (3, x), (9, 150)];
    pair.step(&world(0));
    pair.sight = Sight::of(EntityId(9), Fixed::from_int(200));
    for x in 1..9 {
        let packet = pair.publish_some(&world(x), 1);
        pair.deliver(&packet);
        assert_eq!(packet.tracks, [0]);
    }
    assert_eq!(View::at_rest(&mut pair.client).own(), Some((EntityId(9), &bead(150))));
}

#[test]
fn on_a_narrow_path_a_near_entity_is_sent_more_often_and_a_far_one_is_not_starved() {
    let (mut pair, mut counts) = (WorldPair::new(around_zero(200)), [0; 2]);
    for step in 0..90 {
        let packet = pair.publish_some(&[(0, step % 2), (1, 190 + step % 2)], 1);
        pair.deliver(&packet);
        let view = View::<Bead, _>::at_rest(&mut pair.client);
        let (id, ..) = view.newest().find(|(.., time)| time.frame() == packet.update).unwrap();
        counts[id.0 as usize] += 1;
    }
    // Their weights are 8 and 2.
    let [near, far] = counts;
    assert!(far >= 18 && near >= 3 * far, "{near} and {far}");
}
