//! Deltas, and the baselines that they are against.

use super::*;
use crate::math::Rng;
use crate::replication::{MAX_LARGE_ENTITY, UpdateError};
use crate::store::Resync;
use crate::violation::Violation;
use crate::wire::entity::{Flags, MAX_AGE};

#[test]
fn a_delta_is_against_the_newest_acknowledged_update_until_that_is_too_old() {
    let mut pair = WorldPair::new(Sight::EVERYTHING);
    assert!(matches!(pair.publish(&[(3, 1)]).deltas()[..], [EntityDelta::Whole { id: 3, .. }]));
    assert!(matches!(pair.step(&[(3, 2)]).deltas()[..], [EntityDelta::Whole { .. }]));
    for lost in 1..=MAX_AGE {
        let packet = pair.publish(&[(3, 2 + i32::from(lost))]);
        assert!(matches!(packet.deltas()[..], [EntityDelta::Changed { age, .. }] if age == lost));
    }
    assert!(matches!(pair.step(&[(3, 99)]).deltas()[..], [EntityDelta::Whole { .. }]));
    assert_eq!(pair.seen(), [(3, 99)]);
}

#[test]
fn a_resting_entity_is_sent_until_the_client_knows_that_it_rests() {
    let mut pair = WorldPair::new(Sight::EVERYTHING);
    pair.step(&[(0, 5)]);
    assert_eq!(pair.publish(&[(0, 5)]).tracks.len(), 1);
    assert_eq!(pair.step(&[(0, 5)]).tracks.len(), 1);
    assert_eq!(pair.step(&[(0, 5)]).tracks.len(), 0);
    assert_eq!(pair.step(&[(0, 6)]).tracks.len(), 1);
}

#[test]
fn a_late_packet_does_not_bring_back_an_entity_that_has_gone() {
    let mut pair = WorldPair::new(Sight::EVERYTHING);
    let late = pair.publish(&[(0, 5)]);
    assert_eq!(pair.step(&[]).deltas(), [EntityDelta::Gone]);
    pair.deliver(&late);
    assert_eq!(pair.seen(), []);
}

#[test]
fn the_final_update_is_queued_again_until_all_of_it_is_acknowledged() {
    let mut pair = WorldPair::new(Sight::EVERYTHING);
    let arrived = pair.publish_some(&[(0, 1), (1, 2)], 1);
    let lost = pair.send(1);
    pair.deliver(&arrived);
    assert!(!pair.interest.has_unsent(0) && !pair.interest.has_delivered(0, &pair.entities));
    pair.interest.requeue(0);
    let again = pair.send(9);
    assert_eq!(again.tracks, lost.tracks);
    pair.deliver(&again);
    assert!(pair.interest.has_delivered(0, &pair.entities));
}

#[test]
fn a_missing_baseline_is_no_violation_but_a_track_or_a_length_beyond_the_limits_is() {
    let take = |track, bytes: &[u8], baseline| {
        let mut buffer = [0; MAX_LARGE_ENTITY + 99];
        let mut out = Writer::new(&mut buffer);
        entity::write(&mut out, (track, Flags::default()), (0, bytes), baseline).unwrap();
        WorldPair::new(Sight::EVERYTHING).client.handle_update(FrameId(8), out.written(), None)
    };
    assert_eq!(take(5, &[1; 8], None), Ok(()));
    assert_eq!(
        take(5, &[1], Some((1, &[0][..]))),
        Err(UpdateError::OutOfStep(Resync::MissingBaseline))
    );
    assert_eq!(take(6, &[1], None), Err(Violation::OverLimit.into()));
    assert_eq!(take(5, &[1; MAX_LARGE_ENTITY], None), Ok(()));
    assert_eq!(take(5, &[1; MAX_LARGE_ENTITY + 1], None), Err(UpdateError::TooLarge));
}

#[test]
fn under_loss_duplication_and_reordering_a_client_holds_only_states_that_were_published() {
    for seed in 0..20 {
        let (mut rng, mut pair) = (Rng::new(seed), WorldPair::new(Sight::EVERYTHING));
        let (mut world, mut published, mut on_the_way) = (vec![], vec![vec![]], vec![]);
        for _ in 0..150 {
            let id = rng.below(4);
            world.retain(|&(other, _)| other != id);
            world.extend(rng.chance(5, 6).then(|| (id, rng.range(-300..300))));
            published.push(world.clone());
            on_the_way.push(pair.publish(&world));
            on_the_way.retain(|it| (it.update.0 / INTERVAL) as usize + 4 >= published.len());
            for _ in 0..rng.below(3) {
                pair.deliver(rng.pick(&on_the_way).unwrap());
            }
            for (id, state, time) in View::<Bead, _>::at_rest(&mut pair.client).newest() {
                let then = &published[(time.frame().0 / INTERVAL) as usize];
                assert!(then.iter().any(|&(it, x)| (it, bead(x)) == (id.0, state)), "seed {seed}");
            }
        }
        (0..20).for_each(|_| _ = pair.step(&world));
        world.sort_unstable();
        assert_eq!(pair.seen(), world, "seed {seed}");
    }
}
